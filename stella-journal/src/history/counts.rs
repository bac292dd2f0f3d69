//! How much each turn changed.

use std::collections::HashMap;

use stella_sessions::SessionRef;
use stella_sessions::model::{Depth, Fidelity, FileHistory, Session};

use super::loader::needs_whole_text;
use super::{ChangeOptions, Changes, Loader};

/// Replaying edits holds a whole session in memory, which a list of its turns is not worth.
const MOST_REPLAYED_BYTES: u64 = 16 << 20;

/// How much each of a session's own turns changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionLineTotals {
    /// By the turn's number. One whose changes cannot be counted has no entry.
    pub turns: HashMap<u32, LineTotals>,
    /// Their sum, if every turn was counted.
    pub sum: Option<LineTotals>,
}

/// How many files and lines changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineTotals {
    /// The files.
    pub files: u64,
    /// The lines added.
    pub added: u64,
    /// The lines removed.
    pub removed: u64,
    /// Whether the changes that were counted are exact and complete.
    pub exact: bool,
}

impl Loader<'_> {
    /// Counts the changes of each own turn of `outline`, which is `found` read at
    /// [`Depth::Outline`]. Edits in over 16 MiB of records are not counted.
    pub fn line_totals(&self, found: &SessionRef, outline: &Session) -> SessionLineTotals {
        let sizes = found.files().iter().filter_map(|file| Some(file.metadata().ok()?.len()));
        if outline.file_history == FileHistory::Edits && sizes.sum::<u64>() > MOST_REPLAYED_BYTES {
            return SessionLineTotals::default();
        }
        let whole = needs_whole_text(outline).then(|| self.read_at(found, Depth::Full));
        let session = whole.as_ref().unwrap_or(outline);
        let files = self.files(session);
        let options = ChangeOptions { context: 0, ..ChangeOptions::default() };
        let count =
            |number| Some((number, LineTotals::of(&files.changes(Some(number), &options))?));
        let turns: HashMap<_, _> =
            session.own_turns().filter_map(|turn| count(turn.number)).collect();
        let all = session.own_turns().map(|turn| turns.get(&turn.number).copied());
        let sum = all.reduce(|a, b| Some(a?.plus(b?))).flatten();
        SessionLineTotals { turns, sum }
    }
}

impl LineTotals {
    fn of(changes: &Changes) -> Option<Self> {
        // With no file known and some unrecorded, zero would be a guess.
        if changes.files.is_empty() && !changes.is_complete() {
            return None;
        }
        let mut totals = Self { files: 0, added: 0, removed: 0, exact: changes.is_complete() };
        for file in &changes.files {
            // A file that has a patch and no counts is binary or too large, and has no lines.
            let (added, removed) = file.line_counts.or(file.patches.first().map(|_| (0, 0)))?;
            let exact = file.fidelity == Fidelity::Exact;
            totals = totals.plus(Self { files: 1, added, removed, exact });
        }
        Some(totals)
    }

    fn plus(self, other: Self) -> Self {
        Self {
            files: self.files + other.files,
            added: self.added.saturating_add(other.added),
            removed: self.removed.saturating_add(other.removed),
            exact: self.exact && other.exact,
        }
    }
}
