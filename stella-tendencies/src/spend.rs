//! The tokens and the cost of calls.

use serde::{Serialize, Serializer};
use stella_sessions::model::{Call, Usage};

use crate::{Prices, Usd};

/// Where a cost comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CostSource {
    /// The agent wrote it down.
    Recorded,
    /// It is the tokens times a rate from the [`Prices`].
    Priced,
    /// The model has no price, so the cost is unknown.
    Unpriced,
    /// The calls differ in where theirs comes from.
    Mixed,
}

impl CostSource {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Recorded => "recorded",
            Self::Priced => "priced",
            Self::Unpriced => "unpriced",
            Self::Mixed => "mixed",
        }
    }
}

/// The tokens and the cost of any number of calls.
///
/// [Merging](Self::merge) is exact, so every grouping of the same calls adds up to the same total.
/// It serialises as its fields, with those of the usage in line, and `cost_usd`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spend {
    /// The calls whose usage is recorded.
    pub calls: u64,
    /// Their tokens.
    pub usage: Usage,
    /// Where the cost comes from; `None` if there is nothing to pay for.
    pub cost_source: Option<CostSource>,
    /// The input and output tokens that the cost leaves out for want of a price.
    pub unpriced_tokens: u64,
    /// The calls whose usage is not recorded, and so is in no figure here.
    pub calls_without_usage: u64,
    /// The calls whose output was counted before their reply ended, and so may be too low.
    pub calls_with_partial_output: u64,
    cost: Option<Usd>,
}

impl Spend {
    /// What one call spent. Its cost is the agent's own figure, or else comes from `prices`.
    pub fn of_call(call: &Call, prices: &Prices) -> Self {
        let usage = call.usage.unwrap_or_default();
        let recorded = call.cost_usd.and_then(Usd::new);
        let cost = recorded.or_else(|| prices.cost(call));
        let cost_source = match (recorded, cost) {
            (Some(_), _) => Some(CostSource::Recorded),
            (None, Some(_)) => Some(CostSource::Priced),
            (None, None) => call.usage.map(|_| CostSource::Unpriced),
        };
        let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        Self {
            calls: call.usage.is_some().into(),
            usage,
            cost_source,
            unpriced_tokens: if cost.is_some() { 0 } else { tokens },
            calls_without_usage: call.usage.is_none().into(),
            calls_with_partial_output: (call.usage.is_some() && call.output_is_partial).into(),
            cost,
        }
    }

    /// The cost of the calls that have one; `None` if there are calls and none has.
    pub fn cost_usd(&self) -> Option<Usd> {
        self.cost.or_else(|| (self.calls == 0 && self.calls_without_usage == 0).then(Usd::default))
    }

    /// Adds what other calls spent.
    pub fn merge(&mut self, other: &Self) {
        self.calls += other.calls;
        self.usage += other.usage;
        self.cost_source = match (self.cost_source, other.cost_source) {
            (Some(one), Some(other)) if one != other => Some(CostSource::Mixed),
            (one, other) => one.or(other),
        };
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        self.calls_without_usage += other.calls_without_usage;
        self.calls_with_partial_output += other.calls_with_partial_output;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|one, other| one + other);
    }
}

impl Serialize for Spend {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SpendKeys::of(Some(self)).serialize(serializer)
    }
}

/// The serialised form of a [`Spend`], in which an unknown one has every key and no value.
#[derive(Serialize)]
pub(crate) struct SpendKeys {
    calls: Option<u64>,
    input_tokens: Option<u64>,
    cache_read_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    cache_write_1h_tokens: Option<u64>,
    output_tokens: Option<u64>,
    pub cost_usd: Option<Usd>,
    pub cost_source: Option<CostSource>,
    pub unpriced_tokens: Option<u64>,
    calls_without_usage: Option<u64>,
    calls_with_partial_output: Option<u64>,
}

impl SpendKeys {
    pub(crate) fn of(spend: Option<&Spend>) -> Self {
        Self {
            calls: spend.map(|spend| spend.calls),
            input_tokens: spend.map(|spend| spend.usage.input_tokens),
            cache_read_tokens: spend.map(|spend| spend.usage.cache_read_tokens),
            cache_write_tokens: spend.map(|spend| spend.usage.cache_write_tokens),
            cache_write_1h_tokens: spend.map(|spend| spend.usage.cache_write_1h_tokens),
            output_tokens: spend.map(|spend| spend.usage.output_tokens),
            cost_usd: spend.and_then(Spend::cost_usd),
            cost_source: spend.and_then(|spend| spend.cost_source),
            unpriced_tokens: spend.map(|spend| spend.unpriced_tokens),
            calls_without_usage: spend.map(|spend| spend.calls_without_usage),
            calls_with_partial_output: spend.map(|spend| spend.calls_with_partial_output),
        }
    }
}
