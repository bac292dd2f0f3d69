//! Comparing the work in two copies of a session.

use std::hash::BuildHasher;

use foldhash::HashSet;
use jiff::Timestamp;

use crate::model::{Event, History, Session, Turn};

/// How many characters of its prompt help to tell a turn. Every depth keeps so many.
const PROMPT_START: usize = 24;

/// How long a copy is. The first field that differs decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Length {
    calls: usize,
    turns: usize,
    prompts: usize,
    tool_calls: usize,
    output_tokens: u64,
    end: Option<Timestamp>,
}

impl Length {
    pub fn of(session: &Session) -> Self {
        let calls = || events(session).filter_map(Event::call);
        let outputs = calls().filter_map(|call| Some(call.usage.as_ref()?.output_tokens));
        Self {
            calls: calls().count(),
            turns: session.turns.len(),
            prompts: session.turns.iter().filter(|turn| !turn.prompt.is_empty()).count(),
            tool_calls: events(session).filter_map(Event::tool).count(),
            output_tokens: outputs.fold(0, u64::saturating_add),
            end: session.updated_at,
        }
    }
}

/// The turns and calls of some copies. A call is known by its identity, or else by its turn.
#[derive(Clone, Debug, Default)]
pub(crate) struct Work {
    turns: HashSet<u64>,
    calls: HashSet<u64>,
    executions: HashSet<i64>,
}

impl Work {
    pub fn of(session: &Session) -> Self {
        let mut work = Self::default();
        work.add(session);
        work
    }

    pub fn add(&mut self, session: &Session) {
        self.turns.extend(session.turns.iter().enumerate().map(key));
        self.calls.extend(events(session).filter_map(|event| event.call()?.identity()));
        self.executions.extend(session.turns.iter().filter_map(|turn| turn.execution));
    }

    pub fn has_execution(&self, id: i64) -> bool {
        self.executions.contains(&id)
    }

    /// Whether `session` made a call that is not here.
    pub fn lacks_calls_of(&self, session: &Session) -> bool {
        let in_turns = session.turns.iter().enumerate().map(|it| (self.has_turn(it), &it.1.events));
        in_turns.chain([(true, &session.loose_events)]).any(|(has_turn, events)| {
            let mut own = events.iter().filter(|event| !event.inherited);
            own.any(|event| self.has_call(event, has_turn) == Some(false))
        })
    }

    /// Marks what `session` shares with this work, and says whether that is anything.
    pub fn mark_as_inherited(&self, session: &mut Session) -> bool {
        for (index, turn) in session.turns.iter_mut().enumerate() {
            let has_turn = self.has_turn((index, turn));
            self.mark_events(&mut turn.events, has_turn);
            let is_shared = match turn.calls().next() {
                Some(_) => turn.calls().all(|(event, _)| event.inherited),
                None => has_turn,
            };
            if is_shared {
                turn.history = History::Inherited;
            }
        }
        self.mark_events(&mut session.loose_events, true);
        session.turns.iter().flat_map(|turn| &turn.events).any(|event| event.inherited)
    }

    /// An event goes with the call before it.
    fn mark_events(&self, events: &mut [Event], has_turn: bool) {
        let mut is_shared = has_turn;
        for event in events {
            is_shared = self.has_call(event, has_turn).unwrap_or(is_shared);
            event.inherited |= is_shared;
        }
    }

    fn has_turn(&self, turn: (usize, &Turn)) -> bool {
        self.turns.contains(&key(turn))
    }

    /// `None` if the event is no call.
    fn has_call(&self, event: &Event, has_turn: bool) -> Option<bool> {
        Some(event.call()?.identity().map_or(has_turn, |identity| self.calls.contains(&identity)))
    }
}

fn events(session: &Session) -> impl Iterator<Item = &Event> {
    session.turns.iter().flat_map(|turn| &turn.events).chain(&session.loose_events)
}

/// What every copy of a turn has in common: its time or else its place, and how its prompt starts.
fn key((index, turn): (usize, &Turn)) -> u64 {
    let prompt = String::from_iter(turn.prompt.as_str().chars().take(PROMPT_START));
    foldhash::quality::FixedState::default().hash_one((turn.started_at.ok_or(index), prompt))
}
