//! The file history of one session.

use std::fmt;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use stella_diff::FileMode;
use stella_sessions::SessionRef;
use stella_sessions::model::{Fidelity, FileHistory, History, Session, Turn};

use super::delta::{Blob, Delta, Deltas, Later, Record, Side, Wanted};
use super::edits::Replayed;
use super::journal::Journalled;
use super::later::edits_since;
use super::patterns::Patterns;
use super::project::SessionProject;
use super::snapshots::Snapshotted;
use super::{ChangeOptions, Changes, Loader, WorkTree};
use crate::Journal;

/// What one session did to files. Each file is worked out once, however much is asked of it.
pub struct Files<'a> {
    loader: &'a Loader<'a>,
    pub(crate) session: &'a Session,
    work_tree: WorkTree,
    pub(crate) record: Box<dyn Record + 'a>,
}

impl<'a> Files<'a> {
    pub(crate) fn open(loader: &'a Loader<'a>, session: &'a Session, work_tree: WorkTree) -> Self {
        let work_tree = work_tree.with_worktrees_of(session);
        let project = || Rc::new(SessionProject::new(session, work_tree.clone()));
        let record: Box<dyn Record> = match &session.file_history {
            FileHistory::Journal(git_dir) => match Journal::open(git_dir) {
                Ok(Some(journal)) => Box::new(Journalled::new(session, work_tree.clone(), journal)),
                Ok(None) => Box::new(Unrecorded(format!(
                    "There is no work journal at {}, so no changes are known.",
                    git_dir.display()
                ))),
                Err(error) => {
                    work_tree.problems.add(error);
                    Box::new(Unrecorded("The work journal cannot be read.".to_owned()))
                }
            },
            FileHistory::Edits => Box::new(Replayed::new(session, project())),
            FileHistory::Snapshots(_) => Box::new(Snapshotted::new(session, project())),
            _ => Box::new(Unrecorded(format!(
                "{} kept no work journal or edits for this session, so no changes are known.",
                session.agent.title
            ))),
        };
        Self { loader, session, work_tree, record }
    }

    /// The work tree that its paths are counted in.
    pub fn work_tree(&self) -> &WorkTree {
        &self.work_tree
    }

    /// What the turn with this number changed, or with `None` the net change of the session's own
    /// turns.
    pub fn changes(&self, turn: Option<u32>, options: &ChangeOptions) -> Changes {
        let turns = match turn.map(|number| self.session.turn(number)) {
            Some(Some(turn)) => std::slice::from_ref(turn),
            Some(None) => return Changes::of(Deltas::none(NO_SUCH_TURN), options),
            None => self.own_turns(),
        };
        let patterns = Patterns::new(&options.paths);
        let wanted = |path: &[u8]| patterns.matches(path);
        let deltas = match options.edits_only {
            true => self.record.tool_deltas(turns, &wanted),
            false => self.record.deltas(turns, &wanted),
        };
        Changes::of(deltas, options)
    }

    /// What was at `path` when the turn with this number ended.
    ///
    /// Where only the file as it is now tells, the edits that `others` have made to it since are
    /// undone. Pass the workspace's sessions; this one may be among them. If anything else has
    /// changed it, it is unknown.
    pub fn file_after(&self, turn: u32, path: &str, others: &[SessionRef]) -> FileAt {
        let Some(turn) = self.session.turn(turn) else { return FileAt::unknown(NO_SUCH_TURN) };
        self.record.file_after(turn, path, &|top: &Path, since| {
            let others: Vec<_> =
                others.iter().filter(|other| other.id != self.session.id).collect();
            edits_since(self.loader, &others, (top, path), since)
        })
    }

    /// Inherited turns come before all others.
    fn own_turns(&self) -> &'a [Turn] {
        let turns = &self.session.turns;
        &turns[turns.iter().take_while(|turn| turn.history == History::Inherited).count()..]
    }
}

const NO_SUCH_TURN: &str = "The session has no such turn.";

impl fmt::Debug for Files<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Files").field("session", &self.session.id).finish_non_exhaustive()
    }
}

/// A file at the end of a turn.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileAt {
    /// What it held.
    pub contents: Contents,
    /// What kind of file it was. A link's contents are its target.
    pub mode: FileMode,
    /// How far the contents can be trusted.
    pub fidelity: Fidelity,
    /// Why it is not exact.
    pub reason: Option<String>,
}

impl FileAt {
    pub(super) fn new(side: Side, fidelity: Fidelity, reason: Option<String>) -> Self {
        let (contents, mode) = match side {
            Side::Present(Blob { content, mode, .. }) => {
                (content.map_or(Contents::TooLarge, Contents::Bytes), mode)
            }
            Side::Absent => (Contents::Absent, FileMode::default()),
            Side::Unknown => (Contents::Unknown, FileMode::default()),
        };
        Self { contents, mode, fidelity, reason }
    }

    pub(super) fn unknown(reason: &str) -> Self {
        Self::new(Side::Unknown, Fidelity::Unknown, Some(reason.to_owned()))
    }
}

/// What a file held.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contents {
    /// These bytes.
    Bytes(Arc<[u8]>),
    /// More than [`stella_diff::MAX_FILE_SIZE`] bytes, which were not read.
    TooLarge,
    /// There was no such file, or the snapshots leave it out because git ignores it.
    Absent,
    /// The records cannot tell.
    Unknown,
}

/// The record of a session that has none, with the reason.
struct Unrecorded(String);

impl Record for Unrecorded {
    fn deltas(&self, _: &[Turn], _: Wanted<'_>) -> Deltas {
        Deltas::none(&self.0)
    }

    fn tool_deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas {
        self.deltas(turns, wanted)
    }

    fn file_after(&self, _: &Turn, _: &str, _: Later<'_>) -> FileAt {
        FileAt::unknown(&self.0)
    }

    fn revisions(&self, _: &str) -> Vec<(&Turn, Delta)> {
        Vec::new()
    }
}
