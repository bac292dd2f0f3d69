//! Reading LiteLLM's table, in which a key spells out a kind of token, a size and a tier.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::names::is_maker;
use super::rates::{Card, Factor, Listed, ModelPrice, Rates};
use super::table::Object;
use crate::Usd;

pub(super) const INPUT: &str = "input_cost_per_token";

/// Each tier, and the ending of its keys.
const TIERS: [(&str, &str); 4] = [
    ("batch", "_batches"),
    ("flex", "_flex"),
    ("priority", "_priority"),
    ("ultrafast", "_ultrafast"),
];

/// The models that are priced by the token. The table holds much else, which is passed over.
pub(super) fn models(table: &Object<'_>) -> BTreeMap<String, Option<ModelPrice>> {
    let mut models = BTreeMap::new();
    let mut google = Vec::new();
    for (name, raw) in table {
        let entry = serde_json::from_str::<Entry<'_>>(raw.get());
        let Some(price) = entry.ok().and_then(|entry| entry.price()) else { continue };
        // Google's own API is listed under this prefix, which no agent records.
        google.extend(name.strip_prefix("gemini/").map(|name| (name.into(), Some(price.clone()))));
        let ignores_case = name.split_once('/').is_some_and(|(prefix, _)| is_maker(prefix));
        models.insert(if ignores_case { name.to_lowercase() } else { name.clone() }, Some(price));
    }
    models.extend(google);
    models
}

#[derive(Deserialize)]
struct Entry<'a>(#[serde(borrow)] Object<'a>);

impl<'a> Entry<'a> {
    fn price(&self) -> Option<ModelPrice> {
        let specific = |key| self.get::<Self>("provider_specific_entry")?.get::<f64>(key);
        let tiers = TIERS.into_iter().map(|(tier, ending)| (tier, self.card(ending, 1.0)));
        let fast = specific("fast").and_then(|factor| self.card("", factor));
        let tiers = tiers.chain([("fast", fast)]);
        let regions = ["us", "eu"].into_iter().filter_map(|region| {
            let uplift = self.get(&format!("regional_processing_uplift_multiplier_{region}"));
            Some((region.to_owned(), Factor::new(specific(region).or(uplift)?)?))
        });
        let fees = self.get::<Self>("search_context_cost_per_query");
        Some(ModelPrice {
            standard: self.banded_card().or_else(|| self.card("", 1.0))?,
            tiers: tiers.filter_map(|(tier, card)| Some((tier.to_owned(), card?))).collect(),
            regions: regions.collect(),
            web_search: fees.and_then(|fees| Usd::new(fees.get("search_context_size_medium")?)),
            context_window: self.get("max_input_tokens"),
        })
    }

    /// The rates of a model that has a list of them, each for a range of sizes.
    fn banded_card(&self) -> Option<Card> {
        let band = |band: &Self| {
            let (from, _): (f64, f64) = band.get("range")?;
            Some((from as u64, band.rates("", 1.0)?))
        };
        let bands: Vec<Self> = self.get("tiered_pricing")?;
        let bands: Vec<_> = bands.iter().map(band).collect::<Option<_>>()?;
        let ((_, short), long) = bands.split_first()?;
        Some(Card { short: *short, long: long.to_vec() })
    }

    fn card(&self, tier: &str, factor: f64) -> Option<Card> {
        let long = self.0.keys().filter_map(|key| {
            let band = key.strip_prefix(INPUT)?;
            let thousands = band.strip_prefix("_above_")?.strip_suffix("k_tokens")?;
            let above = thousands.parse::<u64>().ok()?.checked_mul(1000)?;
            Some((above, self.rates(&format!("{band}{tier}"), factor)?))
        });
        let mut long: Vec<_> = long.collect();
        long.sort_by_key(|(above, _)| *above);
        Some(Card { short: self.rates(tier, factor)?, long })
    }

    fn rates(&self, ending: &str, factor: f64) -> Option<Rates> {
        let rate = |kind: &str| Some(self.get::<f64>(&format!("{kind}{ending}"))? * factor);
        let listed = Listed {
            input: rate(INPUT)?,
            cache_read: rate("cache_read_input_token_cost"),
            // 0 says that a write costs nothing extra, not that those tokens are free.
            cache_write: rate("cache_creation_input_token_cost").filter(|&rate| rate > 0.0),
            cache_write_1h: rate("cache_creation_input_token_cost_above_1hr"),
            output: rate("output_cost_per_token")?,
        };
        listed.complete()
    }

    fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }
}
