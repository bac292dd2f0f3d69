//! What came of the money: the cost of turns beside their lines, commits and pull requests.
//!
//! ```
//! use stella_sessions::Found;
//! use stella_sessions::model::Depth;
//! use stella_tendencies::Prices;
//! use stella_tendencies::outcomes::{By, Counter, Trace};
//!
//! // `stella_journal::commits` has what fills the trace.
//! fn print_models(found: &Found, prices: &Prices, trace: &Trace) {
//!     let counter = Counter::new(By::Model, prices, trace);
//!     for row in counter.count(&found.sessions, |found| found.read(Depth::Outline)).rows {
//!         println!("{:?}: {:?} a commit", row.name, row.figures.cost_per_commit_usd);
//!     }
//! }
//! ```

mod figures;
mod parts;
mod pulls;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use stella_sessions::model::Session;
use stella_sessions::{Address, SessionRef, Window};

use crate::{Prices, once, signals};
pub use figures::Figures;
use parts::Part;
pub use pulls::{PullRequest, Pulls, PullsError};

/// What a row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum By {
    /// A session.
    Session,
    /// A model. It has the cost of its calls, and what came of the turns that it led.
    Model,
    /// An agent.
    Agent,
    /// A file. A turn's cost cannot be split among files, so these rows have none.
    File,
}

/// What the workspace and its repository show of the turns.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trace {
    /// What each turn did to each file.
    pub files: Vec<TracedFile>,
    /// The commits that are linked to each turn.
    pub commits: Vec<TracedCommit>,
    /// The ids of the sessions whose repository was read. Any other's commits are unknown.
    pub searched: HashSet<String>,
}

/// What one turn did to one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TracedFile {
    /// The turn.
    pub address: Address,
    /// The file, from the top of its work tree.
    pub path: String,
    /// That top.
    pub top: Option<PathBuf>,
    /// When each call of an editing tool that succeeded was made.
    pub edits: Vec<Option<Timestamp>>,
    /// The calls of an editing tool that failed.
    pub failed_edits: u64,
    /// The lines that the turn wrote.
    pub lines_written: Option<u64>,
    /// Those that the file holds now.
    pub lines_surviving: Option<u64>,
}

impl TracedFile {
    /// A file that the turn changed, of which nothing more is known yet.
    pub fn new(address: Address, path: String) -> Self {
        let (lines_written, lines_surviving) = (None, None);
        Self {
            address,
            path,
            top: None,
            edits: Vec::new(),
            failed_edits: 0,
            lines_written,
            lines_surviving,
        }
    }
}

/// A commit, and one turn that it is linked to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TracedCommit {
    /// The turn.
    pub address: Address,
    /// Its hash, in hex.
    pub sha: String,
    /// The files that it changed.
    pub paths: Vec<String>,
    /// Whether a ref leads to it. One that was amended or squashed away is not counted.
    pub reachable: bool,
    /// Whether it was reverted.
    pub reverted: bool,
    /// Whether only its time links it.
    pub by_time_only: bool,
}

impl TracedCommit {
    /// A commit that is reachable and stands.
    pub fn new(address: Address, sha: String) -> Self {
        Self {
            address,
            sha,
            paths: Vec::new(),
            reachable: true,
            reverted: false,
            by_time_only: false,
        }
    }
}

/// The rows, and their total.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcomes {
    /// The costliest first; of files, the one that most sessions edited.
    pub rows: Vec<Row>,
    /// Of everything, with a commit or a pull request that several rows share counted once.
    pub totals: Figures,
}

/// One session, model, agent or file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// The session's id, the model, the agent or the path. It is `None` for calls that have none.
    pub name: Option<String>,
    /// The session, or else the latest turn in the row.
    pub address: Option<Address>,
    /// The agent, if there is only one.
    pub agent: Option<&'static str>,
    /// A session's title.
    pub title: Option<String>,
    /// The top of a file's work tree.
    pub top: Option<PathBuf>,
    /// The latest turn of each session that edited the file, newest first.
    pub edited_by: Vec<Address>,
    /// The counts.
    pub figures: Figures,
}

/// Sets the cost of sessions beside a [`Trace`]. Costs are those of [`usage`](crate::usage).
#[derive(Clone, Debug)]
pub struct Counter<'a> {
    by: By,
    prices: &'a Prices,
    trace: &'a Trace,
    window: Window,
    pulls: Option<&'a Pulls>,
    rework: signals::Options,
}

impl<'a> Counter<'a> {
    /// A counter of all turns.
    pub fn new(by: By, prices: &'a Prices, trace: &'a Trace) -> Self {
        let (window, rework) = Default::default();
        Self { by, prices, trace, window, pulls: None, rework }
    }

    /// The same, for the calls in `window` and the turns that started or made a call in it.
    #[must_use]
    pub fn window(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// The same, with what a forge says of pull requests.
    #[must_use]
    pub fn pulls(self, pulls: &'a Pulls) -> Self {
        Self { pulls: Some(pulls), ..self }
    }

    /// The same, with other thresholds for rework.
    #[must_use]
    pub fn rework(self, rework: signals::Options) -> Self {
        Self { rework, ..self }
    }

    /// Counts `sessions`, in parallel and each call [once]. `read` gives one at `Depth::Outline`.
    pub fn count(
        &self,
        sessions: &[SessionRef],
        read: impl Fn(&SessionRef) -> Session + Sync,
    ) -> Outcomes {
        let parts = |found: &SessionRef, session: &Session| self.parts(found, session);
        self.join(once::fold(sessions, self.window, read, parts).results.concat())
    }

    /// Counts one session, or its turn with this number. `session` was read from `found`, and its
    /// [repeats are marked](once::mark_repeats).
    pub fn count_one(&self, found: &SessionRef, session: &Session, turn: Option<u32>) -> Outcomes {
        let mut parts = self.parts(found, session);
        parts.retain(|part| turn.is_none() || part.turn == turn);
        self.join(parts)
    }

    fn join(&self, mut parts: Vec<Part<'a>>) -> Outcomes {
        self.attach(&mut parts);
        parts.sort_by_key(|part| part.started_at);
        let totals = Figures::of(&parts, &self.rework);
        if self.by == By::File {
            parts = parts.iter().flat_map(Part::by_file).collect();
        }
        let mut groups: BTreeMap<_, Vec<Part<'_>>> = BTreeMap::new();
        for part in parts {
            let key = match self.by {
                By::Session => (part.is_listed.then(|| part.session.clone()), None),
                By::Model => (part.model.clone(), None),
                By::Agent => (Some(part.agent.to_owned()), None),
                By::File => (Some(part.files[0].path.clone()), part.files[0].top.clone()),
            };
            groups.entry(key).or_default().push(part);
        }
        let mut rows: Vec<Row> =
            groups.into_iter().map(|((name, top), parts)| self.row(name, top, &parts)).collect();
        rows.sort_by_key(|Row { figures, .. }| {
            Reverse((
                figures.spend.and_then(|spend| spend.cost_usd()),
                figures.sessions,
                figures.edits,
            ))
        });
        Outcomes { rows, totals }
    }

    /// `parts` are oldest first, and there is at least one.
    fn row(&self, name: Option<String>, top: Option<PathBuf>, parts: &[Part<'_>]) -> Row {
        let mut turns = parts.iter().rev().filter_map(Part::address);
        let mut row = Row {
            address: turns.clone().next(),
            agent: Some(parts[0].agent).filter(|&one| parts.iter().all(|part| part.agent == one)),
            title: None,
            edited_by: Vec::new(),
            figures: Figures::of(parts, &self.rework),
            name,
            top,
        };
        if self.by == By::Session {
            row.address = row.name.as_deref().map(Address::session);
            row.title.clone_from(&parts[0].title);
        } else if self.by == By::File {
            let figures = &mut row.figures;
            (figures.spend, figures.cost_per_commit_usd, figures.cost_per_surviving_line_usd) =
                (None, None, None);
            let mut seen = HashSet::new();
            row.edited_by =
                turns.by_ref().filter(|turn| seen.insert(turn.session.clone())).collect();
        }
        row
    }
}
