//! Building a session from what its records say, one record after another.

mod branches;
mod finish;
mod records;
mod sent;
mod texts;
mod tools;
mod turns;

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use jiff::Timestamp;

use self::branches::Mark;
use self::records::Buffer;
pub use self::records::Record;
use self::tools::Asked;
pub use self::tools::ToolUse;
use super::Format;
use super::contexts::{Log, Position};
use crate::model::{Depth, Event, EventKind, History, Origin, Session};

/// Takes what a session's records say, in their order, and makes the [`Session`] and its contexts.
///
/// A reader describes everything at every [`Depth`], and the builder keeps what the depth asks
/// for. Text that is passed as [`Json`](super::Json) or made in a closure costs nothing otherwise.
///
/// | To describe | Call |
/// |---|---|
/// | where records are | [`each_line`](Self::each_line), [`document`](Self::document), [`parse`](Self::parse), [`at`](Self::at) |
/// | a turn | [`turn`](Self::turn), [`steering`](Self::steering), [`injection`](Self::injection), [`end`](Self::end) |
/// | a call | [`call`](Self::call), [`answer`](Self::answer), [`side_call`](Self::side_call), [`rest_of`](Self::rest_of) |
/// | a tool call | [`tool`](Self::tool), [`result`](Self::result), [`shell`](Self::shell) |
/// | a fork, a rewind or a tree | [`inherited`](Self::inherited), [`mark`](Self::mark), [`follow`](Self::follow), [`rewind_to`](Self::rewind_to) |
/// | other work | [`sub_agent`](Self::sub_agent), [`compaction`](Self::compaction), [`event`](Self::event) |
/// | what was sent, where that differs | [`system`](Self::system), [`unsent`](Self::unsent), [`send`](Self::send), [`restart_context`](Self::restart_context) |
#[derive(Clone, Debug)]
pub struct Builder {
    format: &'static Format,
    session: Session,
    depth: Depth,
    at: Option<Timestamp>,
    origin: Origin,
    buffer: Option<Buffer>,
    inherited: bool,
    /// Whether what is described is left out of contexts.
    unsent: bool,
    results_as_asked: bool,
    shares_reasoning: bool,
    /// The session's own agent, and then each sub-agent.
    threads: Vec<Thread>,
    thread: usize,
    thread_by_id: HashMap<Arc<str>, usize>,
    /// How many sub-agents the current one is inside.
    nesting: usize,
    /// The turn that each turn continues.
    parents: Vec<Option<usize>>,
    /// Events between two turns, which prepare the second.
    held: Vec<Event>,
    hasher: RandomState,
    marks: Vec<Mark>,
    mark_by_id: HashMap<u64, usize>,
    tool_by_id: HashMap<u64, Asked>,
    /// What was sent, if contexts are wanted.
    log: Option<Log>,
    calls: HashMap<Place, Position>,
}

/// One agent's conversation.
#[derive(Clone, Debug, Default)]
struct Thread {
    actor: Option<Arc<str>>,
    /// The turn that its events go into.
    turn: Option<usize>,
    tip: Tip,
    mark: Option<usize>,
    /// A sub-agent's own event.
    start: Option<Place>,
    latest_call: Option<Place>,
    /// The message of the log that the latest call's blocks are added to.
    reply: Option<usize>,
    has_prompt: bool,
    is_running: bool,
    /// Whether a call was made since its turn ended.
    called_since_end: bool,
}

/// A point in a conversation.
#[derive(Clone, Copy, Debug, Default)]
struct Tip {
    turn: Option<usize>,
    context: Position,
}

/// Where an event is: in a turn, or among the loose ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Place {
    turn: Option<usize>,
    index: usize,
}

impl Builder {
    pub(super) fn new(format: &'static Format, id: &str, depth: Depth, contexts: bool) -> Self {
        Self {
            format,
            session: Session::new(format.agent, id),
            depth,
            at: None,
            origin: Origin::file(&Path::new("").into()),
            buffer: None,
            inherited: false,
            unsent: false,
            results_as_asked: false,
            shares_reasoning: false,
            threads: vec![Thread::default()],
            thread: 0,
            thread_by_id: HashMap::default(),
            nesting: 0,
            parents: Vec::new(),
            held: Vec::new(),
            hasher: RandomState::default(),
            marks: Vec::new(),
            mark_by_id: HashMap::default(),
            tool_by_id: HashMap::default(),
            log: contexts.then(Log::default),
            calls: HashMap::default(),
        }
    }

    /// The session so far: for its title, version, file history, liveness and problems, and for
    /// the facts that it records. Its turns and events can be changed, but not added or removed.
    pub fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    /// Sets the time of what is described from now on.
    pub fn at(&mut self, time: Option<Timestamp>) {
        self.at = time;
        self.session.updated_at = self.session.updated_at.max(time);
    }

    /// The time of what is being described.
    pub fn time(&self) -> Option<Timestamp> {
        self.at
    }

    /// Sets whether what is described from now on is a fork's copy, which counts in its source.
    pub fn inherited(&mut self, inherited: bool) {
        self.inherited = inherited;
    }

    /// Runs `describe` unless the depth keeps only totals. It suits reading what no total needs,
    /// such as an index of backups, and must describe no turn, call, tool call or sent message.
    pub fn details(&mut self, describe: impl FnOnce(&mut Self)) {
        if self.depth.wants_events() {
            describe(self);
        }
    }

    /// Adds an event that has no method of its own, such as a retry or a checkpoint. It is made
    /// only if the depth keeps it, and its texts are cut as the depth asks.
    pub fn event(&mut self, kind: impl FnOnce() -> EventKind) {
        if self.depth.wants_events() {
            let mut kind = kind();
            texts::cut(&mut kind, self.depth, self.at);
            self.push(kind);
        }
    }

    fn current(&mut self) -> &mut Thread {
        &mut self.threads[self.thread]
    }

    /// What an id is known by. Ids are unique only within one conversation.
    fn key(&self, id: &str) -> u64 {
        self.hasher.hash_one((self.thread, id))
    }

    fn new_event(&self, kind: EventKind) -> Event {
        let actor = self.threads[self.thread].actor.clone();
        Event { actor, inherited: self.inherited, ..Event::new(self.at, self.origin.clone(), kind) }
    }

    /// Adds an event to the current conversation's turn.
    fn push(&mut self, kind: EventKind) -> Place {
        let event = self.new_event(kind);
        let turn = self.threads[self.thread].turn;
        // Every event of an inherited turn counts in another session, and this one must not.
        let turn = turn.filter(|&turn| self.inherited || !self.is_inherited(turn));
        let is_latest = turn.is_some_and(|turn| turn + 1 == self.session.turns.len());
        let events = match turn.and_then(|turn| self.session.turns.get_mut(turn)) {
            Some(turn) => &mut turn.events,
            None => &mut self.session.loose_events,
        };
        if self.thread == 0 && is_latest {
            events.append(&mut self.held);
        }
        events.push(event);
        Place { turn, index: events.len() - 1 }
    }

    fn is_inherited(&self, turn: usize) -> bool {
        self.session.turns.get(turn).is_some_and(|turn| turn.history == History::Inherited)
    }

    fn event_at(&mut self, place: Place) -> Option<&mut EventKind> {
        let events = match place.turn {
            Some(turn) => &mut self.session.turns.get_mut(turn)?.events,
            None => &mut self.session.loose_events,
        };
        Some(&mut events.get_mut(place.index)?.kind)
    }
}
