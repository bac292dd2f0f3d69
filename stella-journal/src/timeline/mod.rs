//! What each turn of a session changed.

mod marks;
mod report;
mod snapshots;
mod undo;

pub use report::{ChangeKind, FileReport, TurnReport};

use crate::{Change, Journal, Listing, Mark, Point};

/// What the journal holds of one turn.
///
/// These are the changes since the session last looked, whoever made them: an edit that a person
/// makes between two turns is in the second.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TurnChanges {
    /// The net changes, sorted by path.
    pub changes: Vec<Change>,
    /// The snapshots that it took, oldest first.
    pub snapshots: Vec<Point>,
    /// The latest point before its changes.
    pub base: Option<Point>,
    /// The latest point when it ended. That is its base if it changed nothing.
    pub target: Option<Point>,
    /// How much of the turn this covers.
    pub coverage: Coverage,
}

/// How much of a turn the journal covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coverage {
    /// Snapshots of the whole workspace account for every change that the turn reported. One
    /// that takes no snapshots, such as a goal run, reports none: the caller must know of those.
    Workspace,
    /// Its snapshots and its reports disagree, or some could not be read.
    Partial,
    /// An old journal's marks, which hold only the files that editing tools wrote.
    EditedFiles,
    /// Nothing: the journal has no point before it, or no mark for it.
    #[default]
    Nothing,
}

impl Journal {
    /// What each of a session's turns changed: one item for each of `turns`, which must be all of
    /// them, in order. The session's history is read once.
    ///
    /// A snapshot belongs to the turn whose next events name the same paths, kinds and blobs.
    /// Turns from before snapshots existed are read from their marks. There a file's first
    /// change has no earlier content: it is recovered by undoing the reported patches, or else
    /// is [unknown](crate::State::Unknown).
    pub fn timeline(&self, session: &str, turns: &[TurnReport<'_>]) -> Listing<TurnChanges> {
        let mut problems = Vec::new();
        let refs = self.refs(session).report_to(&mut problems);
        let points = self.snapshots_among(&refs, &mut problems);
        let history_is_whole = problems.is_empty();
        let mut items = snapshots::assign(self, &points, turns, history_is_whole, &mut problems);
        if items.iter().any(|turn| turn.coverage == Coverage::Nothing) {
            let marks = self.marks_among(&refs, &mut problems);
            let holds_files = |mark: &Mark| !self.difference(None, mark.point).changes.is_empty();
            // Beside snapshots, marks are empty unless an older Stella began the session.
            if (points.is_empty() && history_is_whole) || marks.iter().any(holds_files) {
                let marked = marks::assign(self, &marks, turns, &mut problems);
                for (turn, marked) in items.iter_mut().zip(marked) {
                    if turn.coverage == Coverage::Nothing && marked.target.is_some() {
                        *turn = marked;
                    }
                }
            }
        }
        problems.dedup();
        Listing { items, problems }
    }
}
