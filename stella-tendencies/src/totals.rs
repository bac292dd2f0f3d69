//! The figures that a list shows beside a turn or a session.

use serde::{Serialize, Serializer};
use stella_sessions::model::{Call, Event, EventKind, Fact, History, Session, Turn};

use crate::spend::{SpendKeys, is_incomplete, is_turn_incomplete};
use crate::{CostSource, CreditSum, Prices, Spend, Usd};

/// What a turn or a session spent and did, at any depth of reading. Inherited work is left out.
///
/// A figure that the records lack is `None`, and so is any [merged](Self::merge) sum that it is
/// part of. It serialises as its fields, with those of the [`Spend`] in line, and
/// `cache_miss_tokens`: the input that was neither read from the cache nor written to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The calls, their tokens and their cost.
    pub spend: Option<Spend>,
    /// The requests that failed and were sent again. It is the agent's own count where it writes
    /// one beside each call's usage. Otherwise it needs events, and is `None` at `Depth::Totals`.
    pub retries: Option<u64>,
    /// The time spent waiting for the calls whose usage is recorded, if that is known of each.
    pub model_ms: Option<u64>,
    /// The tool calls, nested ones included.
    pub tool_calls: Option<u64>,
    /// Those that failed or were denied.
    pub tool_errors: Option<u64>,
    /// What agents charged in credits, whether or not usage is recorded.
    pub credits: CreditSum,
    /// The sum of the agent's own totals for the turns, if it keeps one for each.
    turns_cost: Option<Usd>,
}

impl Default for Totals {
    /// The totals of nothing, which change no sum that they are merged into.
    fn default() -> Self {
        let zero = Some(0);
        let spend = Some(Spend::default());
        let turns_cost = Some(Usd::default());
        Self {
            spend,
            retries: zero,
            model_ms: zero,
            tool_calls: zero,
            tool_errors: zero,
            credits: CreditSum::default(),
            turns_cost,
        }
    }
}

impl Totals {
    /// The totals of one turn of `session`.
    pub fn of_turn(session: &Session, turn: &Turn, prices: &Prices) -> Self {
        let totals = Self::fold(session, turn.own_events(), prices);
        Self {
            turns_cost: own_cost(turn),
            ..totals.incomplete_if(is_turn_incomplete(session, turn))
        }
    }

    /// The totals of all of `session`, calls outside any turn included.
    pub fn of_session(session: &Session, prices: &Prices) -> Self {
        let turns_cost = session.turns.iter().map(own_cost).sum::<Option<Usd>>();
        let turns_cost = turns_cost.filter(|_| !session.turns.is_empty());
        let totals = Self::fold(session, session.own_events(), prices);
        Self { turns_cost, ..totals.incomplete_if(is_incomplete(session)) }
    }

    /// The cost of the calls that have one. If none has, or their usage is not recorded, it is the
    /// agent's own total for the turns, where there is one.
    pub fn cost_usd(&self) -> Option<Usd> {
        self.spend.and_then(|spend| spend.cost_usd()).or(self.turns_cost)
    }

    /// Whether the true cost is, or may be, above [`cost_usd`](Self::cost_usd).
    pub fn cost_is_lower_bound(&self) -> bool {
        self.spend.is_some_and(|spend| spend.cost_is_lower_bound())
    }

    /// Adds the totals of other work.
    pub fn merge(&mut self, other: &Self) {
        match (&mut self.spend, &other.spend) {
            (Some(spend), Some(more)) => spend.merge(more),
            (spend, _) => *spend = None,
        }
        self.turns_cost = self.turns_cost.zip(other.turns_cost).map(|(sum, more)| sum + more);
        self.credits.merge(&other.credits);
        add(&mut self.retries, other.retries);
        add(&mut self.model_ms, other.model_ms);
        add(&mut self.tool_calls, other.tool_calls);
        add(&mut self.tool_errors, other.tool_errors);
    }

    fn incomplete_if(mut self, records_incomplete: bool) -> Self {
        if let Some(spend) = &mut self.spend {
            spend.records_incomplete = records_incomplete;
        }
        self
    }

    fn fold<'a>(
        session: &Session,
        events: impl Iterator<Item = &'a Event>,
        prices: &Prices,
    ) -> Self {
        let zero = |fact| session.records.has(fact).then_some(0);
        let mut totals = Self {
            spend: session.records.has(Fact::Usage).then(Spend::default),
            retries: zero(Fact::Retries),
            model_ms: zero(Fact::CallDurations),
            tool_calls: session.records.has_tool_calls().then_some(0),
            tool_errors: zero(Fact::ToolCalls),
            credits: CreditSum::default(),
            turns_cost: None,
        };
        let mut retry_events = totals.retries;
        for event in events {
            match &event.kind {
                EventKind::Call(call) => totals.add_call(call, prices),
                EventKind::Retry(_) => add(&mut retry_events, Some(1)),
                EventKind::Tool(tool) => {
                    add(&mut totals.tool_calls, Some(1));
                    add(&mut totals.tool_errors, Some(tool.outcome.is_error().into()));
                }
                _ => {}
            }
        }
        // Asked of the session, so that all of its turns count in one way.
        let has_own_count = session.calls().next().is_some_and(|at| at.call.retries.is_some());
        if session.depth.wants_events() && !has_own_count {
            totals.retries = retry_events;
        }
        totals
    }

    fn add_call(&mut self, call: &Call, prices: &Prices) {
        self.credits.merge(&CreditSum::of_call(call));
        if let Some(spend) = &mut self.spend {
            spend.merge(&Spend::of_call(call, prices));
        }
        if call.usage.is_some() {
            add(&mut self.model_ms, call.duration_ms);
            add(&mut self.retries, call.retries.map(u64::from));
        }
    }
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Keys {
            #[serde(flatten)]
            spend: SpendKeys,
            cache_miss_tokens: Option<u64>,
            retries: Option<u64>,
            model_ms: Option<u64>,
            tool_calls: Option<u64>,
            tool_errors: Option<u64>,
        }
        let Self { spend, retries, model_ms, tool_calls, tool_errors, .. } = *self;
        let cache_miss_tokens = spend.map(|spend| spend.usage.uncached_tokens());
        let mut spend = SpendKeys::of(spend.as_ref());
        spend.credits = self.credits;
        if spend.cost_usd.is_none() && self.turns_cost.is_some() {
            (spend.cost_usd, spend.cost_source) = (self.turns_cost, Some(CostSource::Recorded));
            spend.unpriced_tokens = Some(0);
        }
        Keys { spend, cache_miss_tokens, retries, model_ms, tool_calls, tool_errors }
            .serialize(serializer)
    }
}

fn own_cost(turn: &Turn) -> Option<Usd> {
    let cost = turn.cost_usd.and_then(Usd::new)?;
    Some(if turn.history == History::Inherited { Usd::default() } else { cost })
}

fn add(sum: &mut Option<u64>, more: Option<u64>) {
    *sum = sum.zip(more).map(|(sum, more)| sum.saturating_add(more));
}
