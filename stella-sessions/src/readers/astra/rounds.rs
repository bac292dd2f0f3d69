//! Model calls, which Astra calls rounds.

use std::collections::HashSet;

use jiff::Timestamp;

use super::record::Record;
use super::tools;
use crate::model::{Call, Depth, Event, EventKind, EventReport, Origin, ReportDetail};

/// An `llm_round` line.
#[derive(Debug)]
pub(super) struct Round {
    /// When it ended.
    pub at: Option<Timestamp>,
    pub origin: Origin,
    pub call: Box<Call>,
    pub report: Box<EventReport>,
    pub child: Option<Box<Child>>,
    pub tools: Vec<Event>,
}

/// The child run that wrote a line.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Child {
    pub run: String,
    pub parent_run: Option<String>,
    pub agent: Option<String>,
}

impl Child {
    pub fn of(record: &Record<'_>) -> Option<Self> {
        let noted = |key| record.metadata().get(key).string();
        let named =
            |agent: Option<String>| agent.filter(|agent| !["root", "main"].contains(&&**agent));
        let Some(scope) = &record.producer_scope else {
            // Older builds name a child only here.
            let agent = named(noted("agent_id"))?;
            let run = noted("run_id").unwrap_or_else(|| agent.clone());
            return Some(Self { run, parent_run: None, agent: Some(agent) });
        };
        let agent = named(scope.agent_id.clone());
        // A run with a parent is a child too, unless it says that it works on a root turn.
        let is_child = agent.is_some()
            || scope.parent_run_id.is_some() && scope.agent_id.is_none() && record.turn.is_none()
            || noted("purpose").as_deref() == Some("sub_agent")
            || noted("source").as_deref() == Some("child_agent");
        let agent = agent.or_else(|| noted("agent_id")).filter(|_| is_child);
        let run = scope.run_id.clone().or_else(|| agent.clone()).filter(|_| is_child)?;
        Some(Self { run, parent_run: scope.parent_run_id.clone(), agent })
    }
}

impl Round {
    pub fn read(
        record: &Record<'_>,
        filing: EventReport,
        depth: Depth,
        at: Option<Timestamp>,
        origin: Origin,
    ) -> Self {
        let noted = |key| record.metadata().get(key).string();
        let tokens = record.tokens();
        let call = Call {
            role: Call::WORKER.to_owned(),
            provider: noted("provider"),
            model: record.model.clone(),
            usage: tokens.usage(),
            duration_ms: record.duration_ms,
            finish_reason: noted("finish_reason"),
            ..Call::default()
        };
        let tools_requested = record.tool_calls_returned;
        let detail = ReportDetail::Call { source: noted("source"), tokens, tools_requested };
        let mut tools = tools::events(record, depth, at, &origin);
        tools.retain(|event| !tools::is_placeholder(event));
        Self {
            at,
            origin,
            call: Box::new(call),
            report: Box::new(EventReport { detail, ..filing }),
            child: Child::of(record).map(Box::new),
            tools,
        }
    }

    pub fn tools_requested(&self) -> Option<u64> {
        match self.report.detail {
            ReportDetail::Call { tools_requested, .. } => tools_requested,
            _ => None,
        }
    }

    /// Its event, and those of the tool calls on its own line.
    pub fn into_events(self) -> (Event, Vec<Event>) {
        let event = Event::new(self.at, self.origin, EventKind::Call(self.call));
        (Event { report: Some(self.report), ..event }, self.tools)
    }

    fn has_facts_of(&self, other: &Self) -> bool {
        (&self.call, &self.report.detail) == (&other.call, &other.report.detail)
    }
}

/// Keeps one of equal copies of a round, and none of copies that contradict each other. Returns
/// how many rounds are lost that way.
///
/// A round with no run id is told from the same round of another attempt by `attempts_before`.
pub(super) fn reconcile(rounds: &mut Vec<Round>, attempts_before: impl Fn(&Round) -> usize) -> u64 {
    let mut firsts = foldhash::HashMap::default();
    let (mut copies, mut conflicts) = (HashSet::new(), HashSet::new());
    for (index, round) in rounds.iter().enumerate() {
        let EventReport { run, turn, run_turn, round: number, .. } = &*round.report;
        let child = round.child.as_ref().map(|child| &child.run);
        let attempt = run.is_none().then(|| attempts_before(round));
        // With no number, or no run to count it in, only its time can show that it is a copy.
        let unnumbered = number.is_none() || run.is_none() && (child.is_some() || turn.is_none());
        let identity =
            (run, child, turn, run_turn, number, attempt, round.at.filter(|_| unnumbered));
        let first = *firsts.entry(identity).or_insert(index);
        if first == index {
            continue;
        }
        if round.has_facts_of(&rounds[first]) {
            copies.insert(index);
        } else if !unnumbered {
            copies.insert(index);
            conflicts.insert(first);
        }
    }
    let mut indexes = 0..;
    rounds.retain(|_| {
        indexes.next().is_some_and(|i| !copies.contains(&i) && !conflicts.contains(&i))
    });
    conflicts.len() as u64
}
