//! How much each turn changed, by the same reckoning as `inspect changes`.

use std::collections::HashMap;

use stella_sessions::SessionRef;
use stella_sessions::model::{Depth, Fidelity, FileHistory, Session};

use super::{Changes, Place, needs_whole_text, open, patches};
use crate::query::{LineSource, LineTotals, Request};

/// Replaying edits holds a whole session in memory, which a list of its turns is not worth.
const MOST_REPLAYED_BYTES: u64 = 16 << 20;

/// The files and lines that each own turn changed, by its number, and their sum. A turn whose
/// changes cannot be counted has no entry, and there is then no sum.
pub fn line_totals(
    request: &Request<'_>,
    found: &SessionRef,
    outline: &Session,
) -> (HashMap<u32, LineTotals>, Option<LineTotals>) {
    let bytes = found.files().iter().filter_map(|file| file.metadata().ok()).map(|file| file.len());
    if outline.file_history == FileHistory::Edits && bytes.sum::<u64>() > MOST_REPLAYED_BYTES {
        return (HashMap::new(), None);
    }
    let whole = needs_whole_text(outline).then(|| request.read(found, Depth::Full));
    let session = whole.as_ref().unwrap_or(outline);
    let place = Place::of(request, session.workspace.as_deref());
    let history = open(request, session, &place);
    let by_turn: HashMap<u32, Count> = session
        .own_turns()
        .filter_map(|turn| {
            Some((turn.number, Count::of(&history.changes(std::slice::from_ref(turn), &|_| true))?))
        })
        .collect();
    let all = session.own_turns().map(|turn| by_turn.get(&turn.number).copied());
    let sum = all.reduce(|a, b| Some(a?.plus(b?))).flatten().map(Count::totals);
    (by_turn.into_iter().map(|(number, count)| (number, count.totals())).collect(), sum)
}

#[derive(Clone, Copy)]
struct Count {
    files: u64,
    added: u64,
    removed: u64,
    is_sure: bool,
}

impl Count {
    fn of(changes: &Changes) -> Option<Self> {
        let complete = changes.gaps.is_empty();
        // With no file known and some unrecorded, zero would be a guess.
        let nothing = (complete || !changes.files.is_empty()).then_some(Self {
            files: 0,
            added: 0,
            removed: 0,
            is_sure: complete,
        })?;
        patches(&changes.files, 0, true).iter().try_fold(nothing, |count, file| {
            // A file that has a patch and no counts is binary, and has no lines.
            let (added, removed) = file.line_counts().or(file.patches.first().map(|_| (0, 0)))?;
            let mut sides = file.source.into_iter().chain([file.delta]);
            let is_sure = sides.all(|delta| delta.fidelity == Fidelity::Exact);
            Some(count.plus(Self { files: 1, added, removed, is_sure }))
        })
    }

    fn plus(self, other: Self) -> Self {
        Self {
            files: self.files + other.files,
            added: self.added.saturating_add(other.added),
            removed: self.removed.saturating_add(other.removed),
            is_sure: self.is_sure && other.is_sure,
        }
    }

    fn totals(self) -> LineTotals {
        let source = if self.is_sure { LineSource::Changes } else { LineSource::PartialChanges };
        LineTotals {
            files_touched: Some(self.files),
            lines_added: Some(self.added),
            lines_removed: Some(self.removed),
            line_counts_source: Some(source),
        }
    }
}
