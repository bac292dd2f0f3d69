//! Making turns of the records of one conversation: a session's own, or a sub-agent's.

mod branches;
mod notices;
mod outcomes;
mod prompts;
mod queue;
mod replies;
mod retries;
mod tools;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use self::branches::Branches;
pub(super) use self::notices::injected_texts;
use self::queue::Queue;
use self::replies::Reply;
use self::retries::Attempts;
pub(super) use self::tools::Spawn;
use self::tools::Started;
use super::key::{Key, KeyMap};
use super::record::{Kind, Record, is_branch};
use super::reply_keys::ReplyKeys;
use super::residue::Board;
use crate::model::{
    Depth, Event, EventKind, LimitReached, Note, Origin, Outcome, Text, Trigger, Turn,
};

/// A conversation that has been read.
#[derive(Debug, Default)]
pub(super) struct Conversation {
    pub turns: Vec<Turn>,
    /// What happened in a conversation that has no turn.
    pub loose_events: Vec<Event>,
    /// The tool calls that started sub-agents.
    pub spawns: Vec<Spawn>,
    /// How each background task was said to have ended, by its id.
    pub task_ends: HashMap<String, (String, Option<Timestamp>)>,
    pub board: Board,
    /// The limits that were reached, and where that is recorded.
    pub limits: Vec<(Origin, LimitReached)>,
    /// How many calls name the record of their request, and how many do not.
    pub calls_with_request: usize,
    pub calls_without_request: usize,
}

/// Where an event is among the turns.
#[derive(Clone, Copy, Debug)]
struct Place {
    turn: usize,
    event: usize,
}

/// How the current turn would end if nothing more came.
#[derive(Debug, Default)]
enum Ending {
    #[default]
    Open,
    /// The model answered in prose, and older versions write no stop reason to say that it is done.
    Answered,
    Recorded(Outcome),
}

/// A conversation that is being read.
#[derive(Debug)]
pub(super) struct Thread {
    depth: Depth,
    /// The current line, and its time.
    path: Arc<Path>,
    line: u64,
    at: Option<Timestamp>,
    /// The time of the latest message. An attachment can be dated outside its turn.
    message_at: Option<Timestamp>,
    read: Conversation,
    ending: Ending,
    /// When the current turn last moved.
    active_at: Option<Timestamp>,
    /// A command that becomes a turn if a model answers it.
    command: Option<prompts::Command>,
    /// Events that wait for the turn that they lead into.
    held: Vec<Event>,
    branches: Branches,
    /// The git branch of the latest turn, which the next can share.
    git_branch: Option<Arc<str>>,
    /// Whether the lines so far of this file are those that an earlier copy of it has too.
    is_in_shared_start: bool,
    queue: Queue,
    reply_keys: ReplyKeys,
    replies: KeyMap<Reply>,
    /// The reply that may still get more lines.
    latest_reply: Option<Key>,
    tools: KeyMap<Started>,
    compaction: Option<Place>,
    attempts: Attempts,
}

impl Thread {
    pub fn new(path: &Arc<Path>, depth: Depth) -> Self {
        Self {
            depth,
            path: Arc::clone(path),
            line: 0,
            at: None,
            message_at: None,
            read: Conversation::default(),
            ending: Ending::Open,
            active_at: None,
            command: None,
            held: Vec::new(),
            branches: Branches::default(),
            git_branch: None,
            is_in_shared_start: false,
            queue: Queue::default(),
            reply_keys: ReplyKeys::default(),
            replies: KeyMap::default(),
            latest_reply: None,
            tools: KeyMap::default(),
            compaction: None,
            attempts: Attempts::default(),
        }
    }

    /// Goes on in the file at `path`. Another than the current one is a copy that went its own way.
    pub fn move_to(&mut self, path: &Arc<Path>) {
        if !Arc::ptr_eq(&self.path, path)
            && std::mem::replace(&mut self.path, Arc::clone(path)) != *path
        {
            self.is_in_shared_start = true;
            self.branches.keep_latest();
        }
    }

    /// Takes the next record. A line that `is_repeat` of an earlier one can only raise its usage.
    pub fn take(&mut self, record: &Record<'_>, line: u64, is_repeat: bool) {
        if is_repeat {
            if record.kind.is_message() && !self.is_in_shared_start {
                self.branches.repeat(record);
            }
            return self.recount(record);
        }
        (self.line, self.at) = (line, record.at);
        if record.kind.is_message() {
            self.message_at = record.at.or(self.message_at);
            self.is_in_shared_start = false;
        }
        if record.kind.is_chained() {
            self.branches.arrive(record);
        }
        if let Some(reply) = self.reply_keys.take(record, line) {
            self.assistant(record, reply);
        }
        match record.kind {
            Kind::User => self.user(record),
            Kind::QueueOperation if self.depth.wants_every_event() && !self.is_in_shared_start => {
                self.queue_operation(record);
            }
            Kind::System => self.system(record),
            Kind::Attachment if self.depth.wants_every_event() => self.attachment(record),
            Kind::Request if self.depth.wants_every_event() => {
                self.attempts.sent(record, self.origin())
            }
            _ => {}
        }
        if record.kind.is_message() {
            self.branches.leave(record);
        }
    }

    /// Ends the read. If the process `was_working`, its last reply may have had more to come.
    pub fn finish(mut self, was_working: bool) -> Conversation {
        self.drop_command();
        if was_working {
            self.latest_reply = None;
            if matches!(self.ending, Ending::Answered) {
                self.ending = Ending::Open;
            }
        }
        self.close_turn();
        let last = self.read.turns.last_mut();
        last.map_or(&mut self.read.loose_events, |turn| &mut turn.events).append(&mut self.held);
        self.branches.mark_abandoned(&mut self.read.turns);
        self.attempts.add_silent_retries(&mut self.read.turns);
        self.read
    }

    /// A turn that the current line would start.
    fn draft(&mut self, record: &Record<'_>, trigger: Trigger, prompt: &str) -> Turn {
        let branch = record.git_branch.text().filter(|name| is_branch(name));
        if branch.as_deref() != self.git_branch.as_deref() {
            self.git_branch = branch.map(Arc::from);
        }
        Turn {
            branch: self.git_branch.clone(),
            id: record.uuid.string(),
            trigger,
            prompt: self.keep(prompt),
            origin: Some(self.origin()),
            started_at: self.at,
            ..Turn::default()
        }
    }

    fn open_turn(&mut self, mut turn: Turn) {
        self.close_turn();
        self.read.turns.last_mut().into_iter().for_each(Turn::trim);
        turn.follows = self.branches.open(self.read.turns.len());
        turn.events = std::mem::take(&mut self.held);
        self.active_at = turn.started_at;
        self.read.turns.push(turn);
    }

    fn close_turn(&mut self) {
        self.end_reply(false);
        self.compaction = None;
        let ending = std::mem::take(&mut self.ending);
        let Some(turn) = self.read.turns.last_mut() else { return };
        turn.outcome = match ending {
            Ending::Open => None,
            Ending::Answered => Some(Outcome::Completed),
            Ending::Recorded(outcome) => Some(outcome),
        };
        turn.finished_at = turn.outcome.as_ref().and(self.active_at);
    }

    /// Whether a turn is under way.
    fn is_running(&self) -> bool {
        !self.read.turns.is_empty() && matches!(self.ending, Ending::Open)
    }

    /// Notes that the current line is work of the current turn, which then stands as `ending` says.
    fn advance(&mut self, ending: Ending) {
        self.ending = ending;
        self.active_at = self.active_at.max(self.at);
    }

    /// Makes sure that there is a turn for work that a model did.
    fn ensure_turn(&mut self, record: &Record<'_>) {
        self.answer_command();
        if self.read.turns.is_empty() {
            let turn = self.draft(record, Trigger::Notification, "");
            self.open_turn(turn);
        }
        self.branches.stay_in(self.read.turns.len() - 1);
    }

    /// Adds an event to the current turn, if there is one that it is sure to belong to.
    fn emit(&mut self, kind: EventKind) -> Option<Place> {
        let event = Event::new(self.at, self.origin(), kind);
        let turn = self.read.turns.len().checked_sub(1).filter(|_| self.command.is_none());
        let Some(turn) = turn else {
            self.held.push(event);
            return None;
        };
        let events = &mut self.read.turns[turn].events;
        events.push(event);
        Some(Place { turn, event: events.len() - 1 })
    }

    fn emit_text(&mut self, kind: fn(Note) -> EventKind, label: &str, text: &str) {
        if self.depth.wants_every_event() {
            self.emit(kind(Note::labelled(label, self.keep(text))));
        }
    }

    fn event(&mut self, place: Place) -> &mut Event {
        &mut self.read.turns[place.turn].events[place.event]
    }

    fn origin(&self) -> Origin {
        Origin::line(&self.path, self.line)
    }

    fn keep(&self, text: &str) -> Text {
        self.depth.keep(self.message_at, text)
    }
}
