//! One model's rates, and the arithmetic of a bill.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::Serialize;
use stella_sessions::model::{Call, Usage};

use crate::Usd;

/// What each part of one call costs at the rates of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Bill {
    /// The input that was neither read from the cache nor written to it.
    pub uncached: Usd,
    /// The input that was read from the cache.
    pub cache_read: Usd,
    /// The input that was written to the cache, for any length of time.
    pub cache_write: Usd,
    /// The reply.
    pub output: Usd,
    /// The web searches that the provider ran.
    pub searches: Usd,
    /// Whether the call may have cost more: the table has no fee for its searches, or it is a
    /// [sum of calls](Call::is_aggregate) of which some may have had a long context.
    pub is_lower_bound: bool,
}

impl Bill {
    /// What the whole prompt costs.
    pub fn input(&self) -> Usd {
        self.uncached + self.cache_read + self.cache_write
    }

    /// What the whole call costs.
    pub fn total(&self) -> Usd {
        self.input() + self.output + self.searches
    }
}

/// What one token of each kind costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rates {
    input: Usd,
    cache_read: Usd,
    cache_write: Usd,
    cache_write_1h: Usd,
    output: Usd,
}

/// The rates of a table, in dollars per token, before the absent ones are filled in.
pub(super) struct Listed {
    pub input: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub cache_write_1h: Option<f64>,
    pub output: f64,
}

impl Listed {
    /// `None` if a rate is negative.
    pub(super) fn complete(self) -> Option<Rates> {
        Some(Rates {
            input: Usd::new(self.input)?,
            cache_read: Usd::new(self.cache_read.unwrap_or(self.input))?,
            cache_write: Usd::new(self.cache_write.unwrap_or(self.input))?,
            // Only Anthropic keeps a write for an hour, and this is its rule for every model.
            cache_write_1h: Usd::new(self.cache_write_1h.unwrap_or(self.input * 2.0))?,
            output: Usd::new(self.output)?,
        })
    }
}

impl Rates {
    /// What the first `tokens` of the input that was not read from the cache cost above a read.
    pub(crate) fn premium(&self, usage: &Usage, mut tokens: u64) -> Usd {
        let premiums = self.unread(usage).map(|(rate, count)| {
            let taken = count.min(tokens);
            tokens -= taken;
            rate.saturating_sub(self.cache_read).times(taken)
        });
        premiums.into_iter().sum()
    }

    pub(super) fn of_input(&self, usage: &Usage) -> [(Usd, u64); 4] {
        let [for_an_hour, written, uncached] = self.unread(usage);
        [(self.cache_read, usage.cache_read_tokens), for_an_hour, written, uncached]
    }

    /// The input that was not read from the cache, by rate, in the order that a prompt holds it:
    /// what is cached longer comes first.
    fn unread(&self, usage: &Usage) -> [(Usd, u64); 3] {
        let for_an_hour = usage.cache_write_1h_tokens.min(usage.cache_write_tokens);
        [
            (self.cache_write_1h, for_an_hour),
            (self.cache_write, usage.cache_write_tokens - for_an_hour),
            (self.input, usage.uncached_tokens()),
        ]
    }

    fn scaled(self, Factor(millionths): Factor) -> Self {
        let scaled = |rate: Usd| rate.fraction(millionths, Factor::ONE);
        Self {
            input: scaled(self.input),
            cache_read: scaled(self.cache_read),
            cache_write: scaled(self.cache_write),
            cache_write_1h: scaled(self.cache_write_1h),
            output: scaled(self.output),
        }
    }
}

/// What rates are multiplied by, in millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Factor(u64);

impl Factor {
    const ONE: u64 = 1_000_000;

    /// `None` if it is negative.
    pub(super) fn new(factor: f64) -> Option<Self> {
        (factor >= 0.0).then(|| Self((factor * Self::ONE as f64).round() as u64))
    }
}

/// The rates of one service tier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Card {
    pub short: Rates,
    /// The rates for the whole of a call with more input tokens than each size, smallest first.
    pub long: Vec<(u64, Rates)>,
}

impl Card {
    fn long_rates(&self, input_tokens: u64) -> Option<Rates> {
        self.long.iter().rfind(|(above, _)| input_tokens > *above).map(|(_, rates)| *rates)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ModelPrice {
    pub standard: Card,
    pub tiers: BTreeMap<String, Card>,
    /// The regions in which tokens cost more.
    pub regions: BTreeMap<String, Factor>,
    /// The fee for one search.
    pub web_search: Option<Usd>,
    pub context_window: Option<NonZeroU64>,
}

impl ModelPrice {
    /// The rates for the tier, the size and the region of `call`.
    pub(super) fn rates(&self, call: &Call) -> Option<Rates> {
        let card = match call.tier.as_deref() {
            None => &self.standard,
            // OpenAI's priority tier is also sold as "fast".
            Some("fast") => self.tiers.get("fast").or_else(|| self.tiers.get("priority"))?,
            Some(tier) => self.tiers.get(tier)?,
        };
        let size = if call.is_aggregate { 0 } else { call.usage?.input_tokens };
        if card.long.is_empty() && self.standard.long_rates(size).is_some() {
            // A long context costs more, and the table does not say how much on this tier.
            return None;
        }
        let rates = card.long_rates(size).unwrap_or(card.short);
        let factor = call.region.as_deref().and_then(|region| self.regions.get(region));
        Some(factor.map_or(rates, |factor| rates.scaled(*factor)))
    }

    pub(super) fn bill(&self, call: &Call) -> Option<Bill> {
        let (usage, rates) = (call.usage?, self.rates(call)?);
        let [for_an_hour, written, uncached] = rates.unread(&usage).map(|(rate, n)| rate.times(n));
        let may_be_long =
            call.is_aggregate && self.standard.long_rates(usage.input_tokens).is_some();
        Some(Bill {
            uncached,
            cache_read: rates.cache_read.times(usage.cache_read_tokens),
            cache_write: for_an_hour + written,
            output: rates.output.times(usage.output_tokens),
            searches: self.web_search.unwrap_or_default().times(call.web_searches.into()),
            is_lower_bound: may_be_long || call.web_searches > 0 && self.web_search.is_none(),
        })
    }
}
