//! Telling what is new in a session from what was already given.
//!
//! Things are known by what they say and not by where they are written, which a rewrite changes.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use super::Update;
use crate::model::{Event, EventKind, History, Session, Text, ToolCall, ToolOutcome, Turn};
use crate::{Problem, ProblemKind};

/// What was given of a session.
#[derive(Debug, Default)]
pub(super) struct Reported {
    turns: Vec<ReportedTurn>,
    problems: HashSet<Problem>,
}

#[derive(Debug)]
struct ReportedTurn {
    key: u64,
    is_abandoned: bool,
    /// The key of each event, and how many before it in the turn have that key.
    events: HashSet<(u64, usize)>,
}

impl ReportedTurn {
    fn new(turn: &Turn) -> Self {
        Self {
            key: turn_key(turn),
            is_abandoned: turn.history == History::Abandoned,
            events: HashSet::new(),
        }
    }
}

impl Reported {
    /// As if the turns before this index had been given.
    pub fn up_to(session: &Session, first: usize) -> Self {
        let given =
            |turn| ReportedTurn { events: event_keys(turn).collect(), ..ReportedTurn::new(turn) };
        Self { turns: session.turns.iter().take(first).map(given).collect(), ..Self::default() }
    }

    /// The index of the first turn of `session` that may still have something to give.
    pub fn open_from(&self, session: &Session) -> usize {
        self.first_replaced(session, 0).unwrap_or(self.turns.len().saturating_sub(1))
    }

    fn first_replaced(&self, session: &Session, from: usize) -> Option<usize> {
        let mut pairs = self.turns.iter().zip(&session.turns).enumerate().skip(from);
        pairs.find(|(_, (given, turn))| given.key != turn_key(turn)).map(|(index, _)| index)
    }

    /// What is new in `session`, whose turns before the index `from` are as they were.
    pub fn updates(&mut self, session: &Session, from: usize) -> Vec<Update> {
        let mut updates = Vec::new();
        let mut rewound = self.first_replaced(session, from);
        self.turns.truncate(rewound.unwrap_or(usize::MAX));
        for (index, (given, turn)) in self.turns.iter_mut().zip(&session.turns).enumerate().rev() {
            if turn.history == History::Abandoned
                && !std::mem::replace(&mut given.is_abandoned, true)
            {
                rewound = Some(index);
            }
        }
        updates.extend(rewound.map(|index| Update::Rewound(session.turns[index].number)));
        for (index, turn) in session.turns.iter().enumerate().skip(from.min(self.turns.len())) {
            let is_last = index + 1 == session.turns.len();
            if index == self.turns.len() {
                // Some agents announce a turn before they write its prompt.
                if is_last && turn.prompt.is_empty() && turn.calls().next().is_none() {
                    break;
                }
                self.turns.push(ReportedTurn::new(turn));
                updates.push(Update::Turn(turn.number));
            }
            let each = turn.events_by_call().zip(event_keys(turn)).zip(settled(turn, is_last));
            for (((call, event), key), is_settled) in each {
                if is_settled && self.turns[index].events.insert(key) {
                    updates.push(Update::Event {
                        turn: turn.number,
                        call,
                        event: Box::new(event.clone()),
                    });
                }
            }
        }
        let lasting = session.problems.iter().filter(|problem| problem.kind != ProblemKind::Torn);
        let new = lasting.filter(|problem| self.problems.insert((*problem).clone()));
        updates.extend(new.cloned().map(Update::Problem));
        updates
    }
}

/// For each event of `turn`, whether later records are unlikely to change it.
fn settled(turn: &Turn, is_last: bool) -> impl Iterator<Item = bool> {
    // The actors that have a later call, and those that have a later result.
    let (mut called, mut answered) = (HashSet::new(), HashSet::new());
    let has_ended = turn.outcome.is_some();
    let backwards = turn.events.iter().rev().map(|event| match &event.kind {
        EventKind::Call(call) => {
            let is_over =
                has_ended || call.finish_reason.is_some() || answered.contains(&event.actor);
            !called.insert(&event.actor) || !is_last || is_over && call.usage.is_some()
        }
        EventKind::Tool(tool) if has_result(event, tool) => {
            answered.insert(&event.actor);
            true
        }
        EventKind::Tool(tool) if tool.outcome == ToolOutcome::Unfinished => {
            !is_last && event.actor.is_none()
        }
        EventKind::Tool(_) => !is_last || has_ended || called.contains(&event.actor),
        EventKind::SubAgent(sub) => sub.status.is_some() || !is_last,
        EventKind::Reply(note) | EventKind::Reasoning(note) => !note.text.is_empty(),
        _ => true,
    });
    backwards.collect::<Vec<_>>().into_iter().rev()
}

/// Whether the result of a tool call is written. Some agents say how it ended before they do that.
pub(super) fn has_result(event: &Event, tool: &ToolCall) -> bool {
    tool.outcome != ToolOutcome::Unfinished && (tool.finished_at.is_some() || event.at.is_none())
}

fn turn_key(turn: &Turn) -> u64 {
    hash((turn.started_at, turn.prompt.fingerprint()))
}

fn event_keys(turn: &Turn) -> impl Iterator<Item = (u64, usize)> {
    let mut counts = HashMap::new();
    turn.events.iter().map(event_key).map(move |key| {
        let count = counts.entry(key).or_insert(0);
        *count += 1;
        (key, *count - 1)
    })
}

fn event_key(event: &Event) -> u64 {
    let content = match &event.kind {
        EventKind::Tool(tool) => hash(&tool.id),
        EventKind::SubAgent(sub) => hash(&sub.id),
        EventKind::Edit(edit) => hash((&edit.path, &edit.tool_call)),
        // Its summary can be a later record.
        EventKind::Compaction(_) => 0,
        _ => hash(event.texts().next().map(Text::fingerprint)),
    };
    hash((&event.actor, discriminant(&event.kind), content))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
