//! The tokens and the cost of calls.

use serde::{Serialize, Serializer};
use stella_sessions::model::{Call, Coverage, History, Session, Turn, Usage};
use stella_sessions::{Problem, ProblemKind};

use crate::{CreditSum, Prices, Usd};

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
/// It serialises as its fields, with those of the usage in line, `cost_usd` and
/// `cost_is_lower_bound`.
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
    /// How many of [`calls`](Self::calls) are sums of calls that are not recorded one by one.
    pub aggregate_calls: u32,
    /// Whether records that may have held more calls could not be read, or hold no usage. Every
    /// figure is then a lower bound.
    pub records_incomplete: bool,
    /// What agents charged in credits, which is no part of the cost.
    pub credits: CreditSum,
    /// Whether some of the calls are of a session that records no usage at all.
    pub(crate) is_unmetered: bool,
    cost: Option<Usd>,
    /// Whether some call cost, or may have cost, more than it adds to `cost`.
    lacks_cost: bool,
    has_recorded_cost: bool,
}

impl Spend {
    /// What one call spent. Its cost is the agent's own figure, or else comes from `prices`.
    /// Agents write 0 for a model that they have no price for, so 0 beside tokens is no figure.
    pub fn of_call(call: &Call, prices: &Prices) -> Self {
        let usage = call.usage.unwrap_or_default();
        let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        let recorded = call.cost_usd.filter(|&cost| cost > 0.0 || tokens == 0).and_then(Usd::new);
        let bill = if recorded.is_some() { None } else { prices.bill(call) };
        let cost = recorded.or(bill.map(|bill| bill.total()));
        let lacks_cost = match bill {
            Some(bill) => bill.is_lower_bound || call.output_is_partial,
            None => recorded.is_none() && (tokens > 0 || call.usage.is_none()),
        };
        let cost_source = match (recorded, cost) {
            (Some(_), _) => Some(CostSource::Recorded),
            (None, Some(_)) => Some(CostSource::Priced),
            (None, None) => call.usage.map(|_| CostSource::Unpriced),
        };
        Self {
            calls: call.usage.is_some().into(),
            usage,
            cost_source,
            unpriced_tokens: if cost.is_some() { 0 } else { tokens },
            calls_without_usage: call.usage.is_none().into(),
            calls_with_partial_output: (call.usage.is_some() && call.output_is_partial).into(),
            aggregate_calls: (call.usage.is_some() && call.is_aggregate).into(),
            records_incomplete: false,
            credits: CreditSum::of_call(call),
            is_unmetered: false,
            cost,
            lacks_cost,
            has_recorded_cost: recorded.is_some(),
        }
    }

    /// Whether any of the cost is an agent's own figure, which a mixed source does not tell.
    pub fn has_recorded_cost(&self) -> bool {
        self.has_recorded_cost
    }

    /// Whether the true cost is, or may be, above [`cost_usd`](Self::cost_usd): a call has no price
    /// or no usage, its output was counted early, a fee is not known, or records are incomplete.
    pub fn cost_is_lower_bound(&self) -> bool {
        self.cost_usd().is_some() && (self.lacks_cost || self.records_incomplete)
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
        self.aggregate_calls = self.aggregate_calls.saturating_add(other.aggregate_calls);
        self.records_incomplete |= other.records_incomplete;
        self.credits.merge(&other.credits);
        self.is_unmetered |= other.is_unmetered;
        self.has_recorded_cost |= other.has_recorded_cost;
        self.lacks_cost |= other.lacks_cost;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|one, other| one + other);
    }
}

/// Whether `problem` can have cost a call.
pub(crate) fn may_lose_calls(problem: &Problem) -> bool {
    problem.kind != ProblemKind::Unsafe
}

/// Whether `session` may have made calls that are not among its events.
pub(crate) fn is_incomplete(session: &Session) -> bool {
    let has_gaps = |coverage: &Coverage| {
        coverage.conflicting_calls > 0 || coverage.dropped_events > 0 || coverage.join_failed
    };
    session.problems.iter().any(may_lose_calls) || session.coverage.as_ref().is_some_and(has_gaps)
}

/// Whether a record that could not be read lies in `turn`, or in a file of one of its sub-agents.
pub(crate) fn is_turn_incomplete(session: &Session, turn: &Turn) -> bool {
    let Some(start) = turn.origin.as_ref().filter(|_| turn.history != History::Inherited) else {
        return false;
    };
    let next = session.turn(turn.number + 1).and_then(|next| next.origin.as_ref());
    let end = next.filter(|next| next.path == start.path).and_then(|next| next.line);
    session.problems.iter().filter(|problem| may_lose_calls(problem)).any(|problem| {
        if *problem.path != *start.path {
            return turn.own_events().any(|event| *event.origin.path == *problem.path);
        }
        problem.line.is_some()
            && problem.line >= start.line
            && (end.is_none() || problem.line < end)
    })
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
    pub cost_is_lower_bound: bool,
    pub cost_source: Option<CostSource>,
    pub unpriced_tokens: Option<u64>,
    calls_without_usage: Option<u64>,
    calls_with_partial_output: Option<u64>,
    aggregate_calls: Option<u32>,
    records_incomplete: Option<bool>,
    #[serde(flatten)]
    pub credits: CreditSum,
}

/// Serialises the keys of a spend that may be unknown.
pub(crate) fn spend_keys<S: Serializer>(
    spend: &Option<Spend>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    SpendKeys::of(spend.as_ref()).serialize(serializer)
}

impl SpendKeys {
    pub(crate) fn of(spend: Option<&Spend>) -> Self {
        let usage = spend.filter(|it| it.calls > 0 || !it.is_unmetered).map(|it| it.usage);
        Self {
            credits: spend.map(|spend| spend.credits).unwrap_or_default(),
            calls: spend.map(|spend| spend.calls),
            input_tokens: usage.map(|usage| usage.input_tokens),
            cache_read_tokens: usage.map(|usage| usage.cache_read_tokens),
            cache_write_tokens: usage.map(|usage| usage.cache_write_tokens),
            cache_write_1h_tokens: usage.map(|usage| usage.cache_write_1h_tokens),
            output_tokens: usage.map(|usage| usage.output_tokens),
            cost_usd: spend.and_then(Spend::cost_usd),
            cost_is_lower_bound: spend.is_some_and(Spend::cost_is_lower_bound),
            cost_source: spend.and_then(|spend| spend.cost_source),
            unpriced_tokens: spend.map(|spend| spend.unpriced_tokens),
            calls_without_usage: spend.map(|spend| spend.calls_without_usage),
            calls_with_partial_output: spend.map(|spend| spend.calls_with_partial_output),
            aggregate_calls: spend.map(|spend| spend.aggregate_calls),
            records_incomplete: spend.map(|spend| spend.records_incomplete),
        }
    }
}
