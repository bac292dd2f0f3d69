//! What a turn's tool calls say about its snapshots: what they miss, and what is not the turn's.
//!
//! When a snapshot is taken, and of which turns, is part of the work journal's format.

use stella_sessions::model::{Event, EventKind, Outcome, ToolCall, ToolKind, ToolOutcome};
use stella_sessions::model::{Trigger, Turn};

use crate::history::delta::{Author, is_opaque, writes};
use crate::history::work_tree::edited;
use crate::{Coverage, TurnChanges};

/// Why the journal may lack changes that `turn` made, as the end of a sentence about it.
pub fn gap(turn: &Turn, found: &TurnChanges) -> Option<&'static str> {
    let tools = || turn.tools().map(|(_, tool)| tool);
    if found.snapshots.is_empty() && found.coverage != Coverage::EditedFiles {
        if turn.trigger == Trigger::Lane {
            return Some("ran as a lane, whose changes show up in the session's next turn");
        } else if turn.mode.as_deref() == Some("goal") {
            return Some("ran in goal mode, whose changes are not journalled");
        }
    }
    let has_events = turn.events.iter().any(|event| matches!(event.kind, EventKind::FileChange(_)));
    let (applies, why) = match found.coverage {
        Coverage::Workspace if found.snapshots.is_empty() && tools().any(edited) => (
            true,
            "edited a file, and no snapshot shows a change; ignored files are not journalled",
        ),
        Coverage::Workspace => {
            let last = tools().rfind(|tool| tool.may_write());
            let cut_off = !ran_to_its_end(turn) && last.is_some_and(|tool| !takes_snapshot(tool));
            (cut_off, "took no snapshot after the last tool that could change files")
        }
        Coverage::EditedFiles => (
            tools().any(is_opaque),
            "ran commands, and a journal of this age holds only what editing tools wrote",
        ),
        Coverage::Nothing => {
            (has_events || tools().any(ToolCall::may_write), "left nothing in the journal")
        }
        _ => (true, "reported changes that the journal does not bear out, or the other way round"),
    };
    applies.then_some(why)
}

pub fn ran_to_its_end(turn: &Turn) -> bool {
    !matches!(turn.outcome, None | Some(Outcome::Cancelled))
}

/// Who changed `path`, which `turn` found changed. A snapshot finds whatever happened since the one
/// before, so only the turn's tools can say. `unrecorded` are the turns since then whose changes
/// were not journalled, latest first.
pub fn author<'a>(
    turn: &Turn,
    path: &str,
    mut unrecorded: impl Iterator<Item = &'a Turn>,
) -> Author {
    let reports = |event: &Event| matches!(&event.kind, EventKind::FileChange(c) if c.path == path);
    let last_report = turn.events.iter().rposition(reports);
    let before = &turn.events[..last_report.unwrap_or(turn.events.len())];
    let mut writers = before.iter().filter_map(Event::tool).filter(|tool| writes(tool));
    // A snapshot follows a tool or the closing reply. With neither, the record has gaps.
    let is_told = |event: &Event| matches!(event.kind, EventKind::Tool(_) | EventKind::Reply(_));
    if !before.iter().any(is_told) || writers.clone().any(|tool| names(tool, path)) {
        return Author::Turn;
    }
    let named_it = |turn: &&Turn| turn.tools().any(|(_, tool)| writes(tool) && names(tool, path));
    if let Some(earlier) = unrecorded.find(named_it) {
        Author::Earlier(earlier.number)
    } else if last_report.is_none() || follows_a_snapshot(before) {
        Author::Turn
    } else if writers.any(is_opaque) {
        Author::Presumed
    } else {
        Author::Other
    }
}

/// For each snapshot of `turn` that found `path` changed, whether an editing tool that names it had
/// just run.
pub fn edited_by<'a>(turn: &'a Turn, path: &'a str) -> impl Iterator<Item = bool> {
    let mut last_tool = None;
    turn.events.iter().filter_map(move |event| {
        last_tool = event.tool().or(last_tool);
        let is_it = matches!(&event.kind, EventKind::FileChange(change) if change.path == path);
        is_it.then(|| last_tool.is_some_and(|tool| edited(tool) && names(tool, path)))
    })
}

/// Whether a snapshot was taken before the last tool among `events`, so that what the next one
/// finds happened within the turn.
fn follows_a_snapshot(events: &[Event]) -> bool {
    events.iter().filter_map(Event::tool).rev().skip(1).any(takes_snapshot)
}

/// A path can be spelled in many ways, but its last part in only one.
fn names(tool: &ToolCall, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let subject = tool.subject.as_str();
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    subject.match_indices(name).any(|(at, _)| {
        !subject[..at].ends_with(is_in_name) && !subject[at + name.len()..].starts_with(is_in_name)
    })
}

/// A snapshot follows each built-in writing tool that succeeds, and the end of the turn.
fn takes_snapshot(tool: &ToolCall) -> bool {
    tool.outcome == ToolOutcome::Ok && matches!(tool.kind, ToolKind::Edit | ToolKind::Shell)
}
