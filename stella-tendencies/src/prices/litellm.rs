//! Reading LiteLLM's table, in which a key spells out a kind of token, a size and a tier.

use std::collections::BTreeMap;

use super::rates::{Card, Listed, ModelPrice, Rates};
use super::table::Object;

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
        let entry = serde_json::from_str(raw.get()).map(Entry);
        let Some(price) = entry.ok().and_then(|entry| entry.price()) else { continue };
        // Google's own API is listed under this prefix, which no agent records.
        google.extend(name.strip_prefix("gemini/").map(|name| (name.into(), Some(price.clone()))));
        models.insert(name.clone(), Some(price));
    }
    models.extend(google);
    models
}

struct Entry<'a>(Object<'a>);

impl Entry<'_> {
    fn price(&self) -> Option<ModelPrice> {
        let tiers = TIERS.into_iter().map(|(tier, ending)| (tier, self.card(ending, 1.0)));
        let fast = self.fast_factor().and_then(|factor| self.card("", factor));
        let tiers = tiers.chain([("fast", fast)]);
        let tiers = tiers.filter_map(|(tier, card)| Some((tier.to_owned(), card?))).collect();
        Some(ModelPrice { standard: self.card("", 1.0)?, tiers })
    }

    fn fast_factor(&self) -> Option<f64> {
        let factors = serde_json::from_str(self.0.get("provider_specific_entry")?.get()).ok()?;
        Entry(factors).number("fast")
    }

    fn card(&self, tier: &str, factor: f64) -> Option<Card> {
        let long = self.0.keys().find_map(|key| {
            let band = key.strip_prefix(INPUT)?;
            let thousands = band.strip_prefix("_above_")?.strip_suffix("k_tokens")?;
            let above = thousands.parse::<u64>().ok()?.checked_mul(1000)?;
            Some((above, self.rates(&format!("{band}{tier}"), factor)?))
        });
        Some(Card { short: self.rates(tier, factor)?, long })
    }

    fn rates(&self, ending: &str, factor: f64) -> Option<Rates> {
        let rate = |kind: &str| Some(self.number(&format!("{kind}{ending}"))? * factor);
        let listed = Listed {
            input: rate(INPUT)?,
            cache_read: rate("cache_read_input_token_cost"),
            cache_write: rate("cache_creation_input_token_cost"),
            cache_write_1h: rate("cache_creation_input_token_cost_above_1hr"),
            output: rate("output_cost_per_token")?,
        };
        listed.complete()
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.0.get(key)?.get().parse().ok()
    }
}
