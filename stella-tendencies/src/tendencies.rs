//! How often an agent retried, looped, compacted or was refused.

use std::collections::BTreeMap;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use stella_sessions::model::{Event, EventKind, Fact, Facts, Session, ToolOutcome, Turn};

use crate::coverage::Coverage;

/// One of the things that [`Tendencies`] counts. It serialises as [one word](Self::as_str).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Tendency {
    /// Requests that failed and were sent again.
    Retries,
    /// Requests that failed for good.
    RetriesExhausted,
    /// Requests that ended before their usage arrived.
    UsageIncomplete,
    /// Switches to another provider.
    ProviderFallback,
    /// Loops that the agent itself detected.
    Loops,
    /// Those of the loops that ended their turn.
    LoopAborts,
    /// Work refused for want of budget.
    BudgetDenied,
    /// Tool calls refused by a rule or a person.
    ToolDenials,
    /// A policy engine's verdicts, routine ones included.
    Policy,
    /// Compactions of the context.
    Compactions,
    /// The tokens that compactions removed, where both sizes are recorded.
    TokensReclaimed,
    /// Tool calls started early and thrown away.
    SpeculationDiscarded,
    /// Messages that arrived in mid-turn, from a person or a loop detector.
    Steered,
    /// Turns that a person stopped.
    Interrupts,
}

impl Tendency {
    /// Every tendency, with related ones side by side.
    pub const ALL: &[Self] = &[
        Self::Retries,
        Self::RetriesExhausted,
        Self::UsageIncomplete,
        Self::ProviderFallback,
        Self::Loops,
        Self::LoopAborts,
        Self::BudgetDenied,
        Self::ToolDenials,
        Self::Policy,
        Self::Compactions,
        Self::TokensReclaimed,
        Self::SpeculationDiscarded,
        Self::Steered,
        Self::Interrupts,
    ];

    /// The word as it is serialised, which is also its key in [`Tendencies`].
    pub fn as_str(self) -> &'static str {
        self.describe().0
    }

    /// What a session must record for it to be counted.
    pub fn fact(self) -> Fact {
        self.describe().1
    }

    fn describe(self) -> (&'static str, Fact) {
        match self {
            Self::Retries => ("retries", Fact::Retries),
            Self::RetriesExhausted => ("retries_exhausted", Fact::FailedCalls),
            Self::UsageIncomplete => ("usage_incomplete", Fact::IncompleteUsage),
            Self::ProviderFallback => ("provider_fallback", Fact::ProviderFallbacks),
            Self::Loops => ("loops", Fact::Loops),
            Self::LoopAborts => ("loop_aborts", Fact::Loops),
            Self::BudgetDenied => ("budget_denied", Fact::BudgetDenials),
            Self::ToolDenials => ("tool_denials", Fact::Denials),
            Self::Policy => ("policy", Fact::PolicyVerdicts),
            Self::Compactions => ("compactions", Fact::Compactions),
            Self::TokensReclaimed => ("tokens_reclaimed", Fact::Compactions),
            Self::SpeculationDiscarded => ("speculation_discarded", Fact::Speculation),
            Self::Steered => ("steered", Fact::Steering),
            Self::Interrupts => ("interrupts", Fact::Interrupts),
        }
    }

    /// The tendency that `event` is one case of.
    fn of(event: &Event) -> Option<Self> {
        Some(match &event.kind {
            EventKind::Retry(_) => Self::Retries,
            EventKind::RetriesExhausted(_) => Self::RetriesExhausted,
            EventKind::UsageIncomplete(_) => Self::UsageIncomplete,
            EventKind::ProviderFallback(_) => Self::ProviderFallback,
            EventKind::Loop(_) => Self::Loops,
            EventKind::BudgetDenied(_) => Self::BudgetDenied,
            EventKind::Tool(tool) if tool.outcome == ToolOutcome::Denied => Self::ToolDenials,
            EventKind::Policy(_) => Self::Policy,
            EventKind::Compaction(_) => Self::Compactions,
            EventKind::SpeculationDiscarded(_) => Self::SpeculationDiscarded,
            EventKind::Steering(_) => Self::Steered,
            EventKind::Interrupt(_) => Self::Interrupts,
            _ => return None,
        })
    }
}

impl Serialize for Tendency {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// The part of a count that the records cannot tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// How many sessions do not record every case, and so are left out of the count.
    pub sessions: usize,
    /// How many cases those sessions show all the same.
    pub at_least: u64,
}

/// The counts of each [`Tendency`] in a turn, a session or any number of sessions.
///
/// Folding parts and [merging](Self::merge) them equals folding the whole. Inherited events never
/// count. A session read at `Depth::Totals` lacks the events, so all of its counts are unknown.
///
/// It serialises as a map from each tendency's key to its count, or to `null` if no session can
/// tell; `loops` and `policy` hold counts by kind. `not_recorded` maps keys to their [`Gap`]s.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tendencies {
    counted: Counts,
    /// What was seen in sessions that do not record every case.
    glimpsed: Counts,
    loops: BTreeMap<String, u64>,
    policy: BTreeMap<String, u64>,
    routine_verdicts: u64,
    unsized_compactions: u64,
    coverage: Coverage,
}

type Counts = [u64; Tendency::ALL.len()];

impl Tendencies {
    /// The counts of `session` before any of its events is [observed](Self::observe).
    pub fn new(session: &Session) -> Self {
        let mut tendencies = Self::default();
        tendencies.coverage.add(session, told(session));
        tendencies
    }

    /// The counts of one turn of `session`.
    pub fn of_turn(session: &Session, turn: &Turn) -> Self {
        Self::fold(session, turn.own_events())
    }

    /// The counts of all of `session`.
    pub fn of_session(session: &Session) -> Self {
        Self::fold(session, session.own_events())
    }

    fn fold<'a>(session: &Session, events: impl Iterator<Item = &'a Event>) -> Self {
        let mut tendencies = Self::new(session);
        events.for_each(|event| tendencies.observe(session, event));
        tendencies
    }

    /// Counts one event of `session`.
    pub fn observe(&mut self, session: &Session, event: &Event) {
        let Some(tendency) = Tendency::of(event).filter(|_| !event.inherited) else { return };
        let facts = told(session);
        self.coverage.add(session, facts);
        let recorded = facts.has(tendency.fact());
        let counts = if recorded { &mut self.counted } else { &mut self.glimpsed };
        let mut add = |tendency: Tendency, more| grow(&mut counts[tendency as usize], more);
        add(tendency, 1);
        self.routine_verdicts +=
            u64::from(matches!(&event.kind, EventKind::Policy(v) if v.routine));
        match &event.kind {
            EventKind::Loop(found) if recorded => {
                add(Tendency::LoopAborts, found.aborted.into());
                add_kind(&mut self.loops, &found.kind, 1);
            }
            EventKind::Loop(found) => add(Tendency::LoopAborts, found.aborted.into()),
            EventKind::Policy(verdict) if recorded => add_kind(&mut self.policy, &verdict.kind, 1),
            EventKind::Compaction(compaction) => {
                match compaction.before_tokens.zip(compaction.after_tokens) {
                    Some((from, to)) => add(Tendency::TokensReclaimed, from.saturating_sub(to)),
                    None => self.unsized_compactions += u64::from(recorded),
                }
            }
            _ => {}
        }
    }

    /// Adds the counts of `other`, which covers other events.
    pub fn merge(&mut self, other: &Self) {
        for (sums, more) in
            [(&mut self.counted, other.counted), (&mut self.glimpsed, other.glimpsed)]
        {
            sums.iter_mut().zip(more).for_each(|(sum, more)| grow(sum, more));
        }
        for (kinds, more) in [(&mut self.loops, &other.loops), (&mut self.policy, &other.policy)] {
            more.iter().for_each(|(kind, count)| add_kind(kinds, kind, *count));
        }
        self.routine_verdicts += other.routine_verdicts;
        self.unsized_compactions += other.unsized_compactions;
        self.coverage.merge(&other.coverage);
    }

    /// The count over the sessions that record `tendency`; `None` if none does. Tokens reclaimed
    /// are also `None` if there were compactions and all are [unsized](Self::unsized_compactions).
    pub fn count(&self, tendency: Tendency) -> Option<u64> {
        let compactions = self.counted[Tendency::Compactions as usize];
        let lacks_sizes = compactions > 0 && self.unsized_compactions == compactions;
        let is_known = !(tendency == Tendency::TokensReclaimed && lacks_sizes);
        (is_known && self.coverage.tells(tendency.fact()))
            .then_some(self.counted[tendency as usize])
    }

    /// How many compactions lack a size before or after, and so add nothing to tokens reclaimed.
    pub fn unsized_compactions(&self) -> u64 {
        self.unsized_compactions
    }

    /// The count by kind, for [`Tendency::Loops`] and [`Tendency::Policy`] where it is known.
    pub fn kinds(&self, tendency: Tendency) -> Option<&BTreeMap<String, u64>> {
        let kinds = match tendency {
            Tendency::Loops => &self.loops,
            Tendency::Policy => &self.policy,
            _ => return None,
        };
        self.count(tendency).map(|_| kinds)
    }

    /// What the [count](Self::count) leaves out, if some session does not record `tendency`.
    pub fn gap(&self, tendency: Tendency) -> Option<Gap> {
        let sessions = self.coverage.lacking(tendency.fact());
        (sessions > 0).then_some(Gap { sessions, at_least: self.glimpsed[tendency as usize] })
    }

    /// Every case that was seen, even in a session that does not record them all, less the policy
    /// verdicts that only note that a check ran.
    pub fn notable(&self, tendency: Tendency) -> u64 {
        let seen = self.counted[tendency as usize].saturating_add(self.glimpsed[tendency as usize]);
        seen - if tendency == Tendency::Policy { self.routine_verdicts } else { 0 }
    }

    /// How many events were [notable](Self::notable). It is 0 for a clean turn.
    pub fn incidents(&self) -> u64 {
        let counts_events = |t: &&_| !matches!(t, Tendency::LoopAborts | Tendency::TokensReclaimed);
        Tendency::ALL.iter().filter(counts_events).map(|&tendency| self.notable(tendency)).sum()
    }

    /// How many sessions the counts cover.
    pub fn sessions(&self) -> usize {
        self.coverage.sessions()
    }
}

impl Serialize for Tendencies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(Tendency::ALL.len() + 2))?;
        let mut gaps = BTreeMap::new();
        for &tendency in Tendency::ALL {
            match self.kinds(tendency) {
                Some(kinds) => map.serialize_entry(&tendency, kinds)?,
                None => map.serialize_entry(&tendency, &self.count(tendency))?,
            }
            gaps.extend(self.gap(tendency).map(|gap| (tendency, gap)));
        }
        map.serialize_entry("unsized_compactions", &self.unsized_compactions)?;
        map.serialize_entry("not_recorded", &gaps)?;
        map.end()
    }
}

/// What the events of `session` can tell, as far as it was read.
fn told(session: &Session) -> Facts {
    if session.depth.wants_events() { session.records } else { Facts::default() }
}

fn grow(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

fn add_kind(kinds: &mut BTreeMap<String, u64>, kind: &str, more: u64) {
    *kinds.entry(kind.to_owned()).or_default() += more;
}
