//! Following a session while its agent writes it.
//!
//! ```no_run
//! use stella_sessions::follow::{Follower, Update};
//! use stella_sessions::{Catalog, Environment, Finder};
//!
//! let finder = Finder::new(Catalog::new(Environment::current()));
//! let mut follower = Follower::new(finder.catalog().clone(), finder.resolve("last")?.found.clone());
//! loop {
//!     for update in follower.wait() {
//!         if let Update::Event { turn, event, .. } = update {
//!             println!("turn {turn}: {:?}", event.kind);
//!         }
//!     }
//! }
//! # Ok::<(), stella_sessions::Error>(())
//! ```
//!
//! Of a transcript of JSON lines, a change costs a read of its last few calls and what was added,
//! for any reader that uses [`Lines`](crate::reader::Lines). The session is read whole at the start,
//! after a rewind, a compaction or a rewrite, and on every change of a database or a JSON document.

mod reported;
mod tail;
mod view;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use self::reported::{Reported, has_result};
use self::view::LineStarts;
pub(crate) use self::view::view_of;
use crate::model::{Call, Depth, Event, Session, ToolCall, ToolKind, Turn};
use crate::{Address, Catalog, Finder, Problem, SessionRef, Stamp};

/// The shortest and the longest time between two looks at the files.
const PAUSE: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(2));
/// The shortest time between two searches for new files of a session that seems idle.
const SEARCH_PAUSE: Duration = Duration::from_secs(5);
/// Waiting takes this many times as long as the look or the search before it.
const IDLE_RATIO: u32 = 400;

/// Something that a session gained. Each is given once.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update {
    /// The turn with this number began.
    Turn(u32),
    /// An event that has settled: a tool call has its result, and a call its usage.
    #[non_exhaustive]
    Event {
        /// The number of its turn.
        turn: u32,
        /// The number of the call that it is or follows.
        call: Option<u32>,
        /// The event.
        event: Box<Event>,
    },
    /// The conversation no longer holds the turn with this number, nor the later ones given so far.
    Rewound(u32),
    /// Something could not be read. A half-written last line is waited for instead.
    Problem(Problem),
}

/// A session that is being followed.
#[derive(Debug)]
pub struct Follower {
    catalog: Catalog,
    found: SessionRef,
    session: Session,
    /// Texts that were recorded before this are not held whole.
    whole_from: Timestamp,
    first_turn: Option<u32>,
    reported: Option<Reported>,
    /// The session's stamp and each file's, from just before the latest read.
    stamp: Option<Stamp>,
    files: HashMap<PathBuf, Stamp>,
    lines: LineStarts,
    next_search: Instant,
    whole_reads: usize,
}

impl Follower {
    /// Follows `found`, which `catalog` discovered, from the start of its last turn.
    pub fn new(catalog: Catalog, found: SessionRef) -> Self {
        Self {
            catalog,
            session: Session::new(found.agent, &found.id),
            found,
            whole_from: Timestamp::MAX,
            first_turn: None,
            reported: None,
            stamp: None,
            files: HashMap::new(),
            lines: LineStarts::default(),
            next_search: Instant::now() + SEARCH_PAUSE,
            whole_reads: 0,
        }
    }

    /// The same, from the start of the turn with this number.
    #[must_use]
    pub fn starting_at(self, turn: u32) -> Self {
        Self { first_turn: Some(turn), ..self }
    }

    /// The session as of the latest look, with all its turns and calls. Long texts from before the
    /// turn that was last given may be cut.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The latest tool call that has no result yet, unless its agent has gone on without one.
    pub fn tool_under_way(&self) -> Option<&ToolCall> {
        let turn = self.session.turns.last().filter(|turn| turn.outcome.is_none())?;
        let mut gone_on = HashSet::new();
        turn.events.iter().rev().find_map(|event| {
            gone_on.extend(event.call().map(|_| &event.actor));
            event.tool().filter(|tool| !has_result(event, tool) && !gone_on.contains(&event.actor))
        })
    }

    /// The tokens that the session's own agent sent in its latest call whose size is recorded.
    pub fn context_tokens(&self) -> Option<u64> {
        let own = self.session.calls().filter(|at| at.event.actor.is_none()).map(|at| at.call);
        own.filter(|call| call.role == Call::WORKER).rev().find_map(Call::context_size)
    }

    /// How often it had to read all of the session.
    pub fn whole_reads(&self) -> usize {
        self.whole_reads
    }

    /// Blocks until the records change, and gives what is new. That may be nothing while, say, the
    /// [tool under way](Self::tool_under_way) differs. The first call returns at once.
    pub fn wait(&mut self) -> Vec<Update> {
        loop {
            // A session can go on in a new file, and leave the old ones as they are.
            if Instant::now() >= self.next_search {
                self.search();
            }
            let started = Instant::now();
            if let Some(updates) = self.poll() {
                return updates;
            }
            std::thread::sleep((started.elapsed() * IDLE_RATIO).clamp(PAUSE.0, PAUSE.1));
        }
    }

    /// Gives what is new, or `None` if no known file has changed. It does not block.
    pub fn poll(&mut self) -> Option<Vec<Update>> {
        if self.stamp == Some(self.found.stamp()) {
            return None;
        }
        let is_in_files = self.files != self.file_stamps();
        if self.stamp.is_some() && (!is_in_files || self.may_gain_files()) {
            self.search();
        }
        let (stamp, files) = (self.found.stamp(), self.file_stamps());
        let is_unchanged = |file: &PathBuf| self.files.get(file) == files.get(file);
        let depth = self.depth();
        let added =
            tail::read(&self.found, &mut self.session, &mut self.lines, depth, is_unchanged);
        let first_changed = match added {
            Some(turn) => {
                (self.stamp, self.files) = (Some(stamp), files);
                turn
            }
            None => self.read_whole(),
        };
        let first_turn = self.first_index();
        let reported =
            self.reported.get_or_insert_with(|| Reported::up_to(&self.session, first_turn));
        Some(reported.updates(&self.session, first_changed))
    }

    /// Returns the index of the first turn that may have changed.
    fn read_whole(&mut self) -> usize {
        if self.stamp.is_some() {
            self.search();
        }
        (self.stamp, self.files) = (Some(self.found.stamp()), self.file_stamps());
        self.lines = LineStarts::default();
        self.whole_reads += 1;
        let session = self.found.read(self.depth());
        // A file that is being rewritten can be gone or empty for a moment.
        if session.turns.is_empty() && !self.session.turns.is_empty() {
            self.session.problems = session.problems;
            return self.session.turns.len();
        }
        self.session = session;
        let first =
            self.reported.as_ref().map_or(self.first_index(), |it| it.open_from(&self.session));
        let spans = self.session.turns.iter().skip(first).filter_map(Turn::span);
        if let Some(from) = spans.map(|(from, _)| from).min()
            && std::mem::replace(&mut self.whole_from, from) > from
        {
            self.session.turns = Vec::new();
            self.session = self.found.read(self.depth());
        }
        0
    }

    fn first_index(&self) -> usize {
        self.first_turn.map_or(self.session.turns.len(), |turn| turn as usize).saturating_sub(1)
    }

    fn depth(&self) -> Depth {
        let from = if self.session.turns.is_empty() && self.reported.is_some() {
            Timestamp::MIN
        } else {
            self.whole_from
        };
        Depth::During(from, Timestamp::MAX)
    }

    fn file_stamps(&self) -> HashMap<PathBuf, Stamp> {
        self.found.files().iter().map(|file| (file.clone(), Stamp::of([file]))).collect()
    }

    /// Whether one of its latest tool calls started a sub-agent, which may get a file.
    fn may_gain_files(&self) -> bool {
        const LATEST: usize = 4;

        let tools = self.session.turns.last().into_iter().flat_map(Turn::tools);
        tools.rev().take(LATEST).any(|(_, tool)| tool.kind == ToolKind::SubAgent)
    }

    /// Discovers the session again, with the files that it has now. If it is gone, it stays as it was.
    fn search(&mut self) {
        let started = Instant::now();
        let agent = self.found.agent.name;
        let mut finder = Finder::new(self.catalog.clone().with_agents(|other| other.name == agent));
        if let Some(workspace) = &self.found.workspace {
            finder = finder.around(self.catalog.environment().locate(workspace));
        }
        let named = finder.resolve(&Address::session(&self.found.id).to_string()).ok();
        let found = named.map(|located| located.found.clone()).filter(|it| it.id == self.found.id);
        let claimed = || finder.catalog().claim(self.found.files().first()?).ok();
        if let Some(mut found) = found.or_else(claimed) {
            found.id.clone_from(&self.found.id);
            self.found = found;
        }
        self.next_search = Instant::now() + SEARCH_PAUSE.max(started.elapsed() * IDLE_RATIO);
    }
}
