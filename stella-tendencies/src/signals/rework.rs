//! Files that were edited again and again.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::{Session, ToolKind, ToolOutcome, Turn};

use super::Options;
use crate::tokens::within;

/// The longest run of edits of one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rework {
    /// The file, relative to the workspace if it is inside it.
    pub path: String,
    /// How many successful calls of an editing tool the run has.
    pub edits: u64,
    /// The model call that began it.
    pub address: Address,
}

/// The files whose longest run meets the thresholds, by path.
pub(super) fn find(session: &Session, turns: &[&Turn], options: &Options) -> Vec<Rework> {
    let mut edits = BTreeMap::<&Path, Vec<(Option<Timestamp>, u32, Option<u32>)>>::new();
    for turn in turns {
        for (call, event) in turn.events_by_call().filter(|(_, event)| !event.inherited) {
            let edit = event.tool().filter(|tool| tool.kind == ToolKind::Edit);
            let Some(tool) = edit.filter(|tool| tool.outcome == ToolOutcome::Ok) else { continue };
            for path in tool.subject.as_str().lines() {
                let path = Path::new(within(session.workspace.as_deref(), path));
                edits.entry(path).or_default().push((event.at, turn.number, call));
            }
        }
    }
    let longest_runs = edits.into_iter().filter_map(|(path, mut edits)| {
        // A sub-agent's edits sit in the turn that started it, however late they came.
        edits.sort_unstable();
        let runs = edits.chunk_by(|earlier, later| {
            let times = earlier.0.zip(later.0);
            times.is_none_or(|(earlier, later)| later.duration_since(earlier) <= options.rework_gap)
        });
        let run = runs.max_by_key(|run| run.len())?;
        let &(_, turn, call) = run.first()?;
        let address = Address::call(&session.id, turn, call);
        Some(Rework { path: path.to_string_lossy().into(), edits: run.len() as u64, address })
    });
    longest_runs.filter(|rework| rework.edits >= options.rework_edits).collect()
}
