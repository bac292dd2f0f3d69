//! What a session's turns did that bears on commits.

use jiff::{SignedDuration, Timestamp};
use stella_sessions::model::{Agent, Depth, Session, ToolCall, ToolKind, ToolOutcome, Turn};
use stella_sessions::{Address, SessionRef};

use super::{Checkout, written};
use crate::Activity;
use crate::history::Loader;

/// Up to this many bytes of records, reading all of the text once is quicker than reading twice.
const MOST_READ_WHOLE: u64 = 16 << 20;

/// A turn that commits can be linked to.
pub(super) struct Candidate {
    pub address: Address,
    pub agent: &'static Agent,
    pub session_start: Timestamp,
}

/// Reads a session with the whole text of the turns that edited or may have committed: a hook's
/// output can come before the hash, and a long script before `git commit`.
pub(super) fn read(loader: &Loader<'_>, found: &SessionRef) -> Session {
    let sizes = found.files().iter().filter_map(|file| Some(file.metadata().ok()?.len()));
    if (1..=MOST_READ_WHOLE).contains(&sizes.sum()) {
        return loader.read_at(found, Depth::Full);
    }
    let outline = loader.read_at(found, Depth::Outline);
    let is_cut = |tool: &ToolCall| {
        !tool.subject.is_whole()
            || (!tool.output.is_whole() && Activity::makes_commits(tool.subject.as_str()))
    };
    let has_cut = |turn: &&Turn| {
        turn.tools().any(|(_, tool)| is_command(tool) && is_cut(tool))
            || written::by(turn).iter().any(|(.., lines)| !lines.is_whole())
    };
    let spans = outline.own_turns().filter(has_cut).filter_map(Turn::span);
    match spans.reduce(|(a, b), (c, d)| (a.min(c), b.max(d))) {
        Some((from, to)) => loader.read_at(found, Depth::During(from, to)),
        None => outline,
    }
}

/// A command that runs long gives its output to the tool that waits for it.
fn is_command(tool: &ToolCall) -> bool {
    matches!(tool.kind, ToolKind::Shell | ToolKind::Wait | ToolKind::Mcp)
        && tool.outcome != ToolOutcome::Denied
}

pub(super) fn describe(session: &Session, checkout: &Checkout) -> Vec<(Candidate, Activity)> {
    let candidate = |turn: &Turn| {
        let (started, ended) = turn.span()?;
        let mut activity = Activity::new(&session.id, started, ended);
        activity.ran_in(&checkout.git_dir);
        checkout.work_tree.touched(turn).for_each(|(event, path)| activity.changed(path, event.at));
        for (event, path, lines) in written::by(turn) {
            let Some(path) = checkout.work_tree.name(path) else { continue };
            let (old, new) = lines.sides();
            activity.replaced(path, &old, &new, event.at);
        }
        for (event, tool) in
            turn.tools().filter(|(event, tool)| !event.inherited && is_command(tool))
        {
            let during = event.at.map(|at| (at, end_of(tool, at).unwrap_or(ended)));
            activity.ran(tool.subject.as_str(), tool.output.as_str(), during);
        }
        let address = Address::turn(&session.id, turn.number);
        let session_start = session.started_at.unwrap_or(started);
        Some((Candidate { address, agent: session.agent, session_start }, activity))
    };
    session.own_turns().filter_map(candidate).collect()
}

/// When a command that started `at` that time ended, which can be after its tool did.
fn end_of(tool: &ToolCall, at: Timestamp) -> Option<Timestamp> {
    if !tool.left_running {
        return tool.finished_at;
    }
    let duration = i64::try_from(tool.exit_code.and(tool.duration_ms)?).ok()?;
    at.checked_add(SignedDuration::from_millis(duration)).ok()
}
