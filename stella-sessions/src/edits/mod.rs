//! What turns did to files, for agents that keep no snapshots: a replay of their recorded edits.
//!
//! ```
//! use stella_sessions::edits::Replay;
//! use stella_sessions::model::Depth;
//! use stella_sessions::{Catalog, Environment, Scope};
//!
//! # let home = tempfile::tempdir()?;
//! let environment = Environment::at(&home);
//! for found in Catalog::new(environment.clone()).discover(&Scope::All).newest_first() {
//!     let session = found.read(Depth::Full);
//!     let mut replay = Replay::new(&session);
//!     if let Some(recorded) = &session.workspace {
//!         replay = replay.with_workspace(environment.locate(recorded));
//!     }
//!     for turn in session.own_turns() {
//!         for file in replay.turn(turn.number).files {
//!             println!("{} {} ({})", turn.number, file.path, file.fidelity.as_str());
//!         }
//!     }
//! }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! # What counts as proof
//!
//! A file is [exact](crate::model::Fidelity::Exact) when its bytes at the turn's start and at its
//! end are both proved. True bytes come from a backup, a whole file in a record, a commit of the
//! work tree, or the workspace's file if it was last modified within the turn. Edits carry them
//! forwards and backwards.
//!
//! Anything can happen to a file between turns, or while a command runs that is not known to only
//! read. Bytes that were carried over such a stretch are proved only if the same bytes arrive from
//! the other direction. That is all the use that commits and an older file in the workspace have,
//! since the tree may have been dirty and may have changed since. A later commit tells of a file as
//! it was staged, and not of what a command did to it afterwards. Text in which CRLF was turned into
//! LF proves everything but the line endings, and a file that a command printed confirms the bytes
//! that it equals.
//!
//! `exact` assumes that none of these happened, since they leave no trace:
//!
//! - a change from outside the session in the middle of a turn, which no record contradicts;
//! - an unrecorded change that was undone to the byte before the file was next seen, or that was
//!   left out of the next commit by hand;
//! - a program that is not seen to be git putting a committed version of a file in place;
//! - a git hook, since removed, changing a file that was already staged;
//! - a program deleting a file, with no word of it on the command line, which a tool then created
//!   and which nothing shows to have existed.

mod activity;
mod answer;
mod apply;
mod compare;
mod endings;
mod file_after;
mod fragments;
mod loose;
pub(crate) mod patch;
mod paths;
mod project;
mod shell;
mod sketch;
mod solve;
mod sources;
mod staging;
mod state;
mod timeline;
mod tools;
mod witness;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::rc::Rc;

pub use answer::{ChangedFile, Changes, Content, Doubt, FileAt, Gap, GapKind};
pub use paths::name_of;
pub use project::{Project, Version};
pub use shell::only_reads;
pub use staging::checks_out;

use self::compare::Net;
use self::solve::Point;
use self::sources::Sources;
use self::timeline::{Mark, Plan, Timeline};
use crate::model::Session;

/// The edits of one session, ready to be asked about.
///
/// The session must have been read at [`Depth::Full`](crate::model::Depth::Full): an edit whose
/// text was cut cannot be replayed. A file is replayed when it is first asked about, and only once.
///
/// A path is relative to the session's [workspace](Session::workspace), with `/` between its parts.
pub struct Replay<'a> {
    session: &'a Session,
    plan: Plan,
    timeline: Timeline<'a>,
    sources: Sources<'a>,
    /// What is known at each point of each of the timeline's threads.
    solved: Vec<OnceCell<Vec<Point>>>,
}

impl<'a> Replay<'a> {
    /// Prepares to replay `session` from its records and backups alone. This reads no file.
    pub fn new(session: &'a Session) -> Self {
        Self::planned(session, Plan::default(), Sources::new(session.checkout.commit.clone()))
    }

    /// Prepares to replay `session` with all that its `project` can tell: the files in its work
    /// trees, and the commits from before and after each edit.
    pub fn in_project(session: &'a Session, project: Rc<dyn Project + 'a>) -> Self {
        let plan = Plan { has_project: true, has_hooks: project.has_hooks(), uses_diffs: false };
        let mut sources = Sources::new(session.checkout.commit.clone());
        sources.project = Some(project);
        Self::planned(session, plan, sources)
    }

    /// Takes a turn's recorded [diff](crate::model::Checkpoint::Diff), where it has one, in place of
    /// its edits and commands.
    #[must_use]
    pub fn with_turn_diffs(self) -> Self {
        Self::planned(self.session, Plan { uses_diffs: true, ..self.plan }, self.sources)
    }

    fn planned(session: &'a Session, plan: Plan, sources: Sources<'a>) -> Self {
        let timeline = Timeline::of(session, plan);
        let solved = timeline.threads.iter().map(|_| OnceCell::new()).collect();
        Self { session, plan, timeline, sources, solved }
    }

    /// Also uses the files in `folder`, which is where the session's workspace is now. Nothing is
    /// read from outside it, or through a symbolic link.
    #[must_use]
    pub fn with_workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sources.workspace = Some(folder.into());
        self.afresh()
    }

    /// Also uses the workspace's repository. `blob` is given a commit in hex and a path, and answers
    /// [`Content::Absent`] only if it could read the commit and the path is not in it. The path is
    /// relative to the session's workspace, which may lie below the repository's root.
    #[must_use]
    pub fn with_blobs(mut self, blob: impl Fn(&str, &str) -> Content + 'a) -> Self {
        self.sources.blob = Box::new(blob);
        self.afresh()
    }

    /// Takes `commit` as the one that the session started from, if the session records none. The
    /// last commit before it started will do, since a starting commit proves nothing by itself.
    #[must_use]
    pub fn with_starting_commit(mut self, commit: impl Into<String>) -> Self {
        self.sources.base.get_or_insert(commit.into());
        self.afresh()
    }

    /// What the turn with this number changed.
    pub fn turn(&self, number: u32) -> Changes {
        self.turns(number..=number)
    }

    /// The net change of a run of turns. For a whole session, start at its first
    /// [own](Session::own_turns) turn.
    pub fn turns(&self, numbers: RangeInclusive<u32>) -> Changes {
        let turns = self.timeline.turns_in(&numbers);
        let paths: BTreeSet<&str> =
            turns.iter().flat_map(|turn| &turn.edited).map(|path| &**path).collect();
        let mut changes = Changes::default();
        changes.gaps.extend(turns.iter().flat_map(|turn| &turn.gaps).cloned());
        for net in paths.into_iter().filter_map(|path| self.net(path, &numbers, true)) {
            match net {
                Net::Changed(file) => changes.files.push(file),
                Net::Scratch(gap) => changes.gaps.push(gap),
            }
        }
        changes.gaps.sort_by_key(|gap| gap.turn);
        changes
    }

    /// Only what the editing tools did in a run of turns, whatever commands or people did besides.
    ///
    /// A file is exact if the lines that the tools removed and added are proved, and then may have
    /// [hunks](ChangedFile::hunks) in place of its contents. Line endings that the records leave out
    /// are taken from a true copy of the file. Only an edit that may be missing is a gap.
    pub fn edits_alone(&self, numbers: RangeInclusive<u32>) -> Changes {
        let turns = self.timeline.turns_in(&numbers);
        let paths: BTreeSet<&str> =
            turns.iter().flat_map(|turn| &turn.edited).map(|path| &**path).collect();
        let hides_edits =
            |gap: &&Gap| matches!(gap.kind, GapKind::Edit | GapKind::SubAgent | GapKind::Damage);
        Changes {
            files: paths.into_iter().filter_map(|path| self.net_of_tools(path, &numbers)).collect(),
            gaps: turns.iter().flat_map(|turn| &turn.gaps).filter(hides_edits).cloned().collect(),
        }
    }

    /// The paths that were edited anywhere in the session, in no order.
    pub fn edited_paths(&self) -> impl Iterator<Item = &str> {
        let is_edited = |path: &&str| self.turns_editing(path).next().is_some();
        self.timeline.files.keys().map(|path| &**path).filter(is_edited)
    }

    /// The number of each turn that changed the file at `path`, with the change, oldest first.
    /// Inherited turns are among them.
    pub fn history(&self, path: &str) -> Vec<(u32, ChangedFile)> {
        let change = |turn| match self.net(path, &(turn..=turn), true)? {
            Net::Changed(file) => Some((turn, file)),
            Net::Scratch(_) => None,
        };
        self.turns_editing(path).filter_map(change).collect()
    }

    /// As [`history`](Self::history), with only what each turn wrote itself. A change that is not
    /// exact shows the recorded edits, even if the turn committed something else. A turn that
    /// [checked out](checks_out) files has an entry for each edit.
    pub fn writing(&self, path: &str) -> Vec<(u32, ChangedFile)> {
        let changes = |turn| {
            if self.timeline.turns_in(&(turn..=turn)).iter().any(|facts| facts.checks_out) {
                return self.each_edit(path, turn);
            }
            match self.net(path, &(turn..=turn), false) {
                Some(Net::Changed(file)) => vec![file],
                _ => Vec::new(),
            }
        };
        let numbered = |turn| changes(turn).into_iter().map(move |file| (turn, file));
        self.turns_editing(path).flat_map(numbered).collect()
    }

    /// The numbers of the turns in which a tool edited the file at `path`, even if to no net effect.
    /// This needs no text and reads no file, so any depth with events will do.
    pub fn turns_editing(&self, path: &str) -> impl Iterator<Item = u32> {
        let visits = self.timeline.files.get(path).into_iter().flat_map(|track| &track.visits);
        visits.filter(|visit| visit.edited.is_some()).map(|visit| visit.turn)
    }

    /// What was in the file at `path` when the turn with this number ended.
    pub fn file_after(&self, number: u32, path: &str) -> FileAt {
        self.file_after_undoing(number, path, |_| Vec::new())
    }

    fn point(&self, mark: Mark) -> &Point {
        let steps = &self.timeline.threads[mark.thread];
        &self.solved[mark.thread].get_or_init(|| solve::solve(steps, &self.sources))[mark.steps]
    }

    /// Forgets what was worked out from fewer sources.
    fn afresh(mut self) -> Self {
        self.solved.fill_with(OnceCell::new);
        self.sources.forget();
        self
    }
}

impl fmt::Debug for Replay<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("workspace", &self.sources.workspace)
            .field("files", &self.timeline.files.len())
            .finish_non_exhaustive()
    }
}
