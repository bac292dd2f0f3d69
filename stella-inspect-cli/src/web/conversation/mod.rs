//! What was said and done around one place in a session?
//!
//! A conversation is a list of entries, each with a key that stays the same while the session
//! grows. A reply holds so many entries before and after one of them, so any place in a session of
//! any length is one request away.

mod keys;
mod turn;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Depth, Turn};
use stella_tendencies::Tendencies;

use self::turn::{Entry, TurnEntries};
use crate::error::Result;
use crate::query::summary::TurnRow;
use crate::query::{MarkRow, Query, Request};

/// What `around` takes for the last entry.
const END: &str = "end";
const DEFAULT_AFTER: usize = 100;

/// The entries around one place of a session or a turn.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
pub struct ConversationQuery {
    /// A session or a turn. A call means its turn, around that call
    pub target: String,
    /// The sub-agent whose work is wanted; by default the session's own agent
    pub actor: Option<String>,
    /// The key of an entry, or `end`; by default the start
    pub around: Option<String>,
    /// In place of `around`, an index into the `events` of the turn
    pub event: Option<usize>,
    /// How many entries to give before that place
    #[serde(default)]
    pub before: usize,
    /// How many entries to give after it
    pub after: Option<usize>,
    /// Also give calls, injected text and usage that never came
    #[serde(default)]
    pub detailed: bool,
    /// The keys of the entries whose long texts are wanted whole
    #[serde(default)]
    pub whole: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Conversation {
    pub address: Address,
    pub session_turns: usize,
    /// The turn that the target names, if it names one.
    pub turn: Option<NamedTurn>,
    /// The key of the entry at the place. For a place in a sub-agent's work, it is the sub-agent's.
    pub around: Option<String>,
    pub entries: Vec<Entry>,
    pub earlier: LeftOut,
    pub later: LeftOut,
    /// The marks on the session and within it.
    pub marks: Vec<MarkRow>,
}

#[derive(Debug, Serialize)]
pub struct NamedTurn {
    #[serde(flatten)]
    pub row: TurnRow,
    pub tendencies: Tendencies,
}

/// What lies beyond one end of the entries that are given.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    /// The other entries of the turn at that end.
    pub entries: usize,
    /// The turns beyond that one.
    pub turns: usize,
}

impl Query for ConversationQuery {
    type Answer = Conversation;

    fn answer(&self, request: &Request<'_>) -> Result<Conversation> {
        let located = request.locate(&self.target)?;
        let session = match located.turn {
            Some(_) => located.open_turn()?.0,
            None => request.peek(located.found, Depth::Full),
        };
        request.report(session.problems.iter().cloned());
        let focus = located.select(&session)?;
        let of = |turn| TurnEntries::new(self, request, &session, turn);

        let (mut earlier, mut later) = focus.turns().split_at(self.turn_among(focus.turns()));
        let (mut entries, mut place) = (VecDeque::new(), 0);
        if let Some(turn) = later.split_off_first().map(of) {
            let (own, call) = (turn.entries(), focus.call.map(|at| at.call.number));
            place = turn.place_among(&own, call).unwrap_or_default();
            entries = own.into();
        }
        while place < self.before
            && let Some(turn) = earlier.split_off_last()
        {
            let more = of(turn).entries();
            place += more.len();
            more.into_iter().rev().for_each(|entry| entries.push_front(entry));
        }
        let end = (place + 1).saturating_add(self.after.unwrap_or(DEFAULT_AFTER));
        while entries.len() < end
            && let Some(turn) = later.split_off_first()
        {
            entries.extend(of(turn).entries());
        }
        let (start, end) = (place.saturating_sub(self.before), end.min(entries.len()));
        Ok(Conversation {
            address: focus.address_without_call(),
            session_turns: session.turns.len(),
            turn: focus.turn.map(|turn| NamedTurn {
                row: TurnRow::of(&session, turn, 0, request.prices()),
                tendencies: Tendencies::of_turn(&session, turn),
            }),
            around: entries.get(place).map(|entry| entry.key.clone()),
            earlier: LeftOut { entries: start, turns: earlier.len() },
            later: LeftOut { entries: entries.len() - end, turns: later.len() },
            entries: entries.drain(start..end).collect(),
            marks: request.marks_of(&session),
        })
    }
}

impl ConversationQuery {
    /// The index of the turn that the place is in. A key that names none means the first.
    fn turn_among(&self, turns: &[Turn]) -> usize {
        match self.around.as_deref() {
            Some(END) => turns.len().saturating_sub(1),
            key => {
                let number = key.and_then(keys::turn_of);
                turns.iter().position(|turn| Some(turn.number) == number).unwrap_or_default()
            }
        }
    }
}
