//! One conversation with an agent.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::{Agent, CallRef, Depth, Event, EventKind, Facts, History, Liveness, Outcome, Residue};
use super::{FileHistory, Status, ToolKind, ToolOutcome, Turn, Use, UseKind};
use super::{Limits, UnknownTypes, title};
use crate::records::is_safe_id;
use crate::{Problem, ProblemKind};

/// One conversation with an agent. It can span files, and share history with other sessions.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Session {
    /// The agent that wrote it.
    pub agent: &'static Agent,
    /// What this session's records can tell. For any other fact, no event means "unknown".
    pub records: Facts,
    /// How much of it was read.
    pub depth: Depth,
    /// Whether it is only a [brief](crate::SessionRef::brief), in which turns can lack their
    /// prompts, outcomes and events.
    pub is_brief: bool,
    /// The name in its addresses: the [id](crate::SessionRef::id) that it was found under.
    pub id: String,
    /// The agent's id of it, if that is not [`id`](Self::id).
    pub recorded_id: Option<String>,
    /// The version of the agent that last wrote to it.
    pub version: Option<String>,
    /// The folder that it was started in, as recorded. See [`Environment::locate`].
    ///
    /// [`Environment::locate`]: crate::Environment::locate
    pub workspace: Option<PathBuf>,
    /// The home that it was read from, if several were read as one.
    pub home: Option<Arc<Path>>,
    /// The state of the workspace's repository when it started.
    pub checkout: Checkout,
    /// The id of the session that it was forked from.
    pub forked_from: Option<String>,
    /// Its recorded title, unless that is an error. Else the start of its first prompt that names a
    /// subject, without any preamble or markup.
    pub title: Option<String>,
    /// Its recorded summary, or else the start of its latest prompt.
    pub summary: Option<String>,
    /// The command that resumes it from its workspace, where the agent has one. It is safe to paste
    /// into any shell.
    pub resume_command: Option<String>,
    /// How it stands.
    pub status: Option<Status>,
    /// Whether its process runs.
    pub liveness: Liveness,
    /// Whether the agent's registry of sessions has a record of it.
    pub registered: bool,
    /// Whether it runs detached, under a supervisor.
    pub supervised: bool,
    /// When it started. Inherited history does not count.
    pub started_at: Option<Timestamp>,
    /// When it was last written to.
    pub updated_at: Option<Timestamp>,
    /// Its turns in the order they happened, inherited and abandoned ones included.
    pub turns: Vec<Turn>,
    /// What happened outside any turn, such as a warm-up call.
    pub loose_events: Vec<Event>,
    /// What it left behind.
    pub residue: Residue,
    /// Where to learn what it did to files.
    pub file_history: FileHistory,
    /// How many records were read. Not counted at [`Depth::Totals`](super::Depth::Totals).
    pub lines: LineTally,
    /// The types of the records that [`LineTally::unknown`] counts.
    pub unknown_types: UnknownTypes,
    /// What it recorded of its account's usage limits.
    pub limits: Limits,
    /// How far the records cover its work, where they can tell.
    pub coverage: Option<super::Coverage>,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

impl Session {
    /// An empty session, for a reader to fill.
    pub fn new(agent: &'static Agent, id: impl Into<String>) -> Self {
        Self {
            agent,
            records: agent.always,
            depth: Depth::Full,
            is_brief: false,
            id: id.into(),
            recorded_id: None,
            version: None,
            workspace: None,
            home: None,
            checkout: Checkout::default(),
            forked_from: None,
            title: None,
            summary: None,
            resume_command: None,
            status: None,
            liveness: Liveness::Unknown,
            registered: false,
            supervised: false,
            started_at: None,
            updated_at: None,
            turns: Vec::new(),
            loose_events: Vec::new(),
            residue: Residue::default(),
            file_history: FileHistory::Unrecorded,
            lines: LineTally::default(),
            unknown_types: UnknownTypes::default(),
            limits: Limits::default(),
            coverage: None,
            problems: Vec::new(),
        }
    }

    /// The agent's id of it, whatever name it was read under.
    pub fn agents_id(&self) -> &str {
        self.recorded_id.as_deref().unwrap_or(&self.id)
    }

    /// Whether it has no turn, and some record that could have been one was not read. Its counts
    /// are then unknown, and not 0.
    pub fn is_unreadable(&self) -> bool {
        use ProblemKind::{Malformed, TooLarge, Torn, Unreadable};
        let loses_record =
            |problem: &Problem| matches!(problem.kind, Unreadable | Malformed | Torn | TooLarge);
        self.turns.is_empty() && self.problems.iter().any(loses_record)
    }

    /// The turn with this number.
    pub fn turn(&self, number: u32) -> Option<&Turn> {
        self.turns.get(usize::try_from(number).ok()?.checked_sub(1)?)
    }

    /// The turns that count here: all but the inherited ones.
    pub fn own_turns(&self) -> impl DoubleEndedIterator<Item = &Turn> {
        self.turns.iter().filter(|turn| turn.history != History::Inherited)
    }

    /// The events that count here, in or outside a turn.
    pub fn own_events(&self) -> impl Iterator<Item = &Event> {
        let loose = self.loose_events.iter().filter(|event| !event.inherited);
        self.turns.iter().flat_map(Turn::own_events).chain(loose)
    }

    /// The calls of `turn`, in order.
    pub fn calls_of<'a>(&'a self, turn: &'a Turn) -> impl DoubleEndedIterator<Item = CallRef<'a>> {
        turn.calls().map(move |(event, call)| CallRef { session: self, turn, event, call })
    }

    /// The calls of every turn, in order, inherited ones included.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = CallRef<'_>> {
        self.turns.iter().flat_map(|turn| self.calls_of(turn))
    }

    /// Counts a record of a type that the reader does not know.
    pub fn count_unknown(&mut self, record_type: &str) {
        self.lines.unknown += 1;
        self.unknown_types.add(record_type);
    }

    /// Sets the [resume command](Self::resume_command) to `command` and then the agent's id of the
    /// session. An id that a shell or the command could take for anything else gives none.
    ///
    /// ```
    /// use stella_sessions::model::{Agent, Facts, Session};
    ///
    /// static AGENT: Agent = Agent::new("parrot", "Parrot", Facts::of(&[]), Facts::of(&[]));
    /// let command = |id| {
    ///     let mut session = Session::new(&AGENT, id);
    ///     session.set_resume_command("parrot --resume");
    ///     session.resume_command
    /// };
    /// assert_eq!(command("a-1").unwrap(), "parrot --resume a-1");
    /// assert_eq!([command("a; reboot"), command("--yolo")], [None, None]);
    /// ```
    pub fn set_resume_command(&mut self, command: &str) {
        let id = self.agents_id();
        let is_plain = is_safe_id(id) && !id.starts_with('-');
        self.resume_command = is_plain.then(|| format!("{command} {id}"));
    }

    /// Adds to each turn the [uses](Turn::uses) that its tool calls show. A reader calls this if
    /// its agent keeps no list of its own.
    pub fn derive_uses(&mut self) {
        for turn in &mut self.turns {
            let uses = turn.tools().filter_map(|(event, tool)| {
                let kind = match (tool.kind, tool.outcome) {
                    (_, ToolOutcome::Denied) => return None,
                    (ToolKind::Mcp, _) => {
                        let (server, name) = tool.mcp()?;
                        let tool = Some(name.to_owned());
                        return Some(Use { tool, ..Use::new(UseKind::Mcp, server, event.at) });
                    }
                    (_, ToolOutcome::Failed) => return None,
                    (ToolKind::Skill, _) => UseKind::Skill,
                    (ToolKind::SubAgent, _) => UseKind::SubAgent,
                    _ => return None,
                };
                let name = if tool.subject.is_empty() { &tool.name } else { tool.subject.as_str() };
                Some(Use::new(kind, name, event.at))
            });
            let uses: Vec<Use> = uses.collect();
            turn.uses.extend(uses);
        }
    }

    /// Sets the [status](Self::status) that the liveness and the last turn's outcome imply. A
    /// reader calls this if its agent records no status.
    pub fn derive_status(&mut self) {
        let last = self.own_turns().next_back().map(|turn| turn.outcome.as_ref());
        self.status = match (self.liveness, last) {
            (Liveness::Crashed, _) => Some(Status::Error),
            (Liveness::Live, Some(None)) => Some(Status::InProgress),
            (Liveness::Live, _) => Some(Status::NeedsInput),
            (_, Some(Some(Outcome::Cancelled))) => Some(Status::Cancelled),
            (_, Some(Some(Outcome::Failed))) => Some(Status::Error),
            (_, Some(Some(Outcome::Aborted))) => Some(Status::Stopped),
            (_, Some(Some(outcome))) if outcome.is_resolved() => Some(Status::Complete),
            (Liveness::Ended, None) => Some(Status::Complete),
            _ => None,
        };
    }

    /// Fills in what follows from the turns, so that every reader agrees on it: numbers, the mark
    /// on inherited events, and a title, summary, times and models where none is recorded.
    pub(crate) fn settle(&mut self) {
        for (turn, number) in self.turns.iter_mut().zip(1..) {
            turn.number = number;
            let mut calls = 0;
            for event in &mut turn.events {
                event.inherited |= turn.history == History::Inherited;
                if let EventKind::Call(call) = &mut event.kind {
                    calls += 1;
                    call.number = calls;
                    if turn.model.is_none() && event.actor.is_none() {
                        turn.model.clone_from(&call.model);
                    }
                    if turn.provider.is_none() {
                        turn.provider.clone_from(&call.provider);
                    }
                }
            }
        }
        if self.turns.iter().all(|turn| turn.branch.is_none()) {
            let branch = self.checkout.branch.as_deref().filter(|branch| *branch != "HEAD");
            let branch = branch.map(Arc::from);
            self.turns.iter_mut().for_each(|turn| turn.branch.clone_from(&branch));
        }
        let started = self.own_turns().find_map(|turn| turn.started_at);
        let updated = self.turns.iter().filter_map(|turn| Some(turn.span()?.1)).max();
        self.title = title::title(self);
        self.summary = title::summary(self);
        self.started_at = self.started_at.or(started);
        self.updated_at = self.updated_at.or(updated);
    }
}

/// The state of a repository.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checkout {
    /// The commit that was checked out, in hex.
    pub commit: Option<String>,
    /// The branch.
    pub branch: Option<String>,
    /// The URL of its remote.
    pub remote: Option<String>,
}

/// How many records a session's files hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineTally {
    /// The records seen. Blank lines are not records.
    pub total: u64,
    /// Those that could not be parsed.
    pub malformed: u64,
    /// Those of a type that this version does not know.
    pub unknown: u64,
}
