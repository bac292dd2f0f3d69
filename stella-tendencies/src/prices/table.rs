//! Reading a table of prices.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::rates::{Card, Listed, ModelPrice};
use super::{Prices, PricesError, litellm};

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
        Some(unit) if !is_usd_per_million(&unit) => Err(PricesError::Unit(unit)),
        _ if models.is_empty() && !top.contains_key("rates") => Err(PricesError::NoRates),
        _ => Ok(Prices { date: text("date"), source: text("source"), models }),
    }
}

fn object(json: &str) -> Result<Object<'_>, PricesError> {
    serde_json::from_str(json).map_err(|error| PricesError::Malformed(error.to_string()))
}

fn is_usd_per_million(unit: &str) -> bool {
    let unit = unit.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| unit.contains(word));
    says(&["usd", "$", "dollar"]) && says(&["million", "1m", "mtok", "1,000,000", "1e6"])
}

fn models(rates: &Object<'_>) -> Result<BTreeMap<String, Option<ModelPrice>>, PricesError> {
    let model = |(name, raw): (&String, &&RawValue)| match price(raw) {
        Ok(price) => Ok((name.clone(), price)),
        Err(why) => Err(PricesError::BadRates { model: name.clone(), why }),
    };
    rates.iter().map(model).collect()
}

fn price(raw: &RawValue) -> Result<Option<ModelPrice>, String> {
    let entry: Option<Entry> = serde_json::from_str(raw.get()).map_err(|error| {
        // The position is within this entry, and would mislead.
        let message = error.to_string();
        message
            .rsplit_once(" at line ")
            .map_or(message.as_str(), |(why, _)| why)
            .replace("f64", "a number")
    })?;
    let Some(entry) = entry else { return Ok(None) };
    let tiers = entry.tiers.iter().map(|(name, tier)| Ok((name.clone(), tier.card()?)));
    Ok(Some(ModelPrice { standard: entry.card()?, tiers: tiers.collect::<Result<_, String>>()? }))
}

/// The rates of a model, a tier or a long context, in dollars per million tokens.
#[derive(Deserialize)]
#[serde(expecting = "an object with `input` and `output`")]
struct Entry {
    input: f64,
    cache_read: Option<f64>,
    #[serde(alias = "cache_write_5m")]
    cache_write: Option<f64>,
    cache_write_1h: Option<f64>,
    output: f64,
    above: Option<u64>,
    long_context: Option<Box<Entry>>,
    #[serde(default)]
    tiers: BTreeMap<String, Entry>,
    /// Remarks are welcome, but a number under another key is a misspelt rate.
    #[serde(flatten)]
    other: BTreeMap<String, Other>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Other {
    Number(f64),
    Remark(serde::de::IgnoredAny),
}

impl Entry {
    fn card(&self) -> Result<Card, String> {
        let long = self.long_context.as_deref().map(|long| {
            Ok::<_, String>((long.above.ok_or("`long_context` needs `above`")?, long.rates()?))
        });
        Ok(Card { short: self.rates()?, long: long.transpose()? })
    }

    fn rates(&self) -> Result<super::Rates, String> {
        for (key, value) in &self.other {
            if let Other::Number(rate) = value {
                return Err(format!(
                    "`{key}` ({rate}) is none of `input`, `output`, `cache_read`, `cache_write` \
                     and `cache_write_1h`"
                ));
            }
        }
        let per_token = |per_million: f64| per_million / 1e6;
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
