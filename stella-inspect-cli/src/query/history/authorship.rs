//! What a turn's tool calls say about its snapshots: what they miss, and what is not the turn's.

use std::path::Path;

use stella_journal::{Coverage, TurnChanges};
use stella_sessions::model::{EventKind, Outcome, Session, ToolCall, ToolKind, ToolOutcome};
use stella_sessions::model::{Trigger, Turn};

use super::Author;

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
            // A snapshot follows each writing tool that succeeds, and the end of the turn.
            let last = tools().rfind(|tool| may_write(tool));
            let is_snapshotted = |tool: &ToolCall| {
                tool.outcome == ToolOutcome::Ok
                    && matches!(tool.kind, ToolKind::Edit | ToolKind::Shell)
            };
            let cut_off = !ran_to_its_end(turn) && last.is_some_and(|tool| !is_snapshotted(tool));
            (cut_off, "took no snapshot after the last tool that could change files")
        }
        Coverage::EditedFiles => (
            tools().any(is_opaque),
            "ran commands, and a journal of this age holds only what editing tools wrote",
        ),
        Coverage::Nothing => (has_events || tools().any(may_write), "left nothing in the journal"),
        _ => (true, "reported changes that the journal does not bear out, or the other way round"),
    };
    applies.then_some(why)
}

pub fn ran_to_its_end(turn: &Turn) -> bool {
    !matches!(turn.outcome, None | Some(Outcome::Cancelled))
}

/// Who changed `path`, which a snapshot of `turn` found changed. A snapshot finds whatever
/// happened since the one before, so the turn is cleared if none of its tools can have done it.
pub fn author(session: &Session, turn: &Turn, path: &str) -> Author {
    if could_have_changed(turn, path) {
        return Author::Turn;
    }
    let earlier = session.turns.iter().take_while(|other| other.number < turn.number);
    let mut author = Author::Other;
    for other in earlier {
        if reports(other, path).is_some() {
            author = Author::Other;
        } else if other.tools().any(|(_, tool)| edited(tool) && names(tool, path)) {
            author = Author::Earlier(other.number);
        }
    }
    author
}

fn could_have_changed(turn: &Turn, path: &str) -> bool {
    let Some(last_report) = reports(turn, path) else { return true };
    let before = &turn.events[..last_report];
    let mut tools = before.iter().filter_map(|event| event.tool());
    // A snapshot follows a tool or the closing reply. With neither, the record has gaps.
    let is_told = |kind: &EventKind| matches!(kind, EventKind::Tool(_) | EventKind::Reply(_));
    !before.iter().any(|event| is_told(&event.kind))
        || tools.any(|tool| is_opaque(tool) || (may_write(tool) && names(tool, path)))
}

/// The index of the last event in which `turn` reports a change to `path`.
fn reports(turn: &Turn, path: &str) -> Option<usize> {
    let names_it = |kind: &EventKind| matches!(kind, EventKind::FileChange(c) if c.path == path);
    turn.events.iter().rposition(|event| names_it(&event.kind))
}

/// A path can be spelled in many ways, but its last part in only one.
fn names(tool: &ToolCall, path: &str) -> bool {
    let name = Path::new(path).file_name();
    tool.subject.as_str().lines().any(|subject| Path::new(subject).file_name() == name)
}

/// Whether it is a call of an editing tool that succeeded.
pub fn edited(tool: &ToolCall) -> bool {
    tool.kind == ToolKind::Edit && tool.outcome == ToolOutcome::Ok
}

fn may_write(tool: &ToolCall) -> bool {
    !matches!(
        (tool.kind, tool.outcome),
        (_, ToolOutcome::Denied)
            | (ToolKind::Read | ToolKind::Plan | ToolKind::Skill, _)
            | (ToolKind::Edit, ToolOutcome::Failed)
    )
}

/// Whether it may have changed files that it does not name.
fn is_opaque(tool: &ToolCall) -> bool {
    may_write(tool) && (tool.kind != ToolKind::Edit || tool.subject.is_empty())
}
