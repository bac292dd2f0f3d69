//! Reading a table of prices.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::rates::{Card, Factor, Listed, ModelPrice};
use super::{Prices, PricesError, Table, litellm};
use crate::Usd;

/// A JSON object whose values are yet to be parsed.
pub(super) type Object<'a> = BTreeMap<String, &'a RawValue>;

pub(super) fn parse(json: &str) -> Result<Prices, PricesError> {
    let top = object(json.trim_start_matches('\u{feff}'))?;
    let text = |key| top.get(key).and_then(|raw| serde_json::from_str::<String>(raw.get()).ok());
    let models = match top.get("rates") {
        Some(rates) => models(&object(rates.get())?)?,
        None if json.contains(litellm::INPUT) => litellm::models(&top),
        None => return Err(PricesError::NoRates),
    };
    match text("unit") {
        Some(unit) if is_another_unit(&unit) => Err(PricesError::Unit { unit }),
        _ if models.is_empty() && !top.contains_key("rates") => Err(PricesError::NoRates),
        _ => Ok(Prices {
            date: text("date"),
            source: text("source"),
            tables: vec![Table::Given(models)],
        }),
    }
}

fn object(json: &str) -> Result<Object<'_>, PricesError> {
    serde_json::from_str(json).map_err(|error| PricesError::Malformed { why: error.to_string() })
}

/// The unit is free text, so it is refused only where it plainly says something else.
fn is_another_unit(unit: &str) -> bool {
    const OTHERS: &[&str] =
        &["1k", "thousand", "per token", "/token", "cents", "eur", "€", "gbp", "£", "cny", "¥"];
    let unit = unit.to_lowercase();
    OTHERS.iter().any(|other| unit.contains(other))
}

fn models(rates: &Object<'_>) -> Result<BTreeMap<String, Option<ModelPrice>>, PricesError> {
    let model = |(name, raw): (&String, &&RawValue)| match price(raw.get()) {
        Ok(price) => Ok((name.clone(), price)),
        Err(why) => Err(PricesError::BadRates { model: name.clone(), why }),
    };
    rates.iter().map(model).collect()
}

pub(super) fn price(json: &str) -> Result<Option<ModelPrice>, String> {
    let entry: Option<Entry> = serde_json::from_str(json).map_err(|error| {
        // The position is within this entry, and would mislead.
        let message = error.to_string();
        message.rsplit_once(" at line ").map_or(message.as_str(), |(why, _)| why).to_owned()
    })?;
    let Some(entry) = entry else { return Ok(None) };
    let tiers = entry.tiers.iter().map(|(name, tier)| Ok((name.clone(), tier.card()?)));
    let regions = entry.regions.iter().map(|(name, Number(factor))| {
        Ok((name.clone(), Factor::new(*factor).ok_or("a region's factor is negative")?))
    });
    let fee = entry.web_search.map(|Number(fee)| Usd::new(fee).ok_or("`web_search` is negative"));
    Ok(Some(ModelPrice {
        standard: entry.card()?,
        tiers: tiers.collect::<Result<_, String>>()?,
        regions: regions.collect::<Result<_, String>>()?,
        web_search: fee.transpose()?,
        context_window: entry.context_window,
    }))
}

/// The rates of a model, a tier or a long context, in dollars per million tokens.
#[derive(Deserialize)]
#[serde(expecting = "an object with `input` and `output`")]
struct Entry {
    input: Number,
    cache_read: Option<Number>,
    #[serde(alias = "cache_write_5m")]
    cache_write: Option<Number>,
    cache_write_1h: Option<Number>,
    output: Number,
    above: Option<u64>,
    long_context: Option<Box<Entry>>,
    #[serde(default)]
    tiers: BTreeMap<String, Entry>,
    #[serde(default)]
    regions: BTreeMap<String, Number>,
    /// In dollars for one search.
    web_search: Option<Number>,
    context_window: Option<NonZeroU64>,
    /// Remarks are welcome, but a number under another key is a misspelt rate.
    #[serde(flatten)]
    other: BTreeMap<String, Loose>,
}

/// A number, which a spreadsheet's export may have put in quotes.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Loose")]
struct Number(f64);

#[derive(Deserialize)]
#[serde(untagged)]
enum Loose {
    Number(f64),
    Text(String),
    Other(serde::de::IgnoredAny),
}

impl Loose {
    fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.trim().parse().ok(),
            Self::Other(_) => None,
        }
    }
}

impl TryFrom<Loose> for Number {
    type Error = String;

    fn try_from(value: Loose) -> Result<Self, String> {
        value.number().map(Self).ok_or_else(|| match value {
            Loose::Text(text) => format!("`{text}` is not a number such as 0.25"),
            _ => "a rate is not a number".to_owned(),
        })
    }
}

impl Entry {
    fn card(&self) -> Result<Card, String> {
        let bands = std::iter::successors(self.long_context.as_deref(), |band| {
            band.long_context.as_deref()
        });
        let mut long = Vec::new();
        for band in bands {
            long.push((band.above.ok_or("`long_context` needs `above`")?, band.rates()?));
        }
        long.sort_by_key(|(above, _)| *above);
        Ok(Card { short: self.rates()?, long })
    }

    fn rates(&self) -> Result<super::Rates, String> {
        for (key, value) in &self.other {
            if let Some(rate) = value.number() {
                return Err(format!(
                    "`{key}` ({rate}) is none of `input`, `output`, `cache_read`, `cache_write` \
                     and `cache_write_1h`"
                ));
            }
        }
        let per_token = |Number(dollars)| dollars / 1e6;
        let listed = Listed {
            input: per_token(self.input),
            cache_read: self.cache_read.map(per_token),
            cache_write: self.cache_write.map(per_token),
            cache_write_1h: self.cache_write_1h.map(per_token),
            output: per_token(self.output),
        };
        listed.complete().ok_or_else(|| "a rate is negative or too large".to_owned())
    }
}
