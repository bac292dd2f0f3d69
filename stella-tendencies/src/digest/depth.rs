//! How much of a session must be read whole for its findings.

use std::cmp::Reverse;

use stella_sessions::model::{Depth, Event, EventKind, Session, ToolCall, Turn};

use super::failures::hides_status;

/// The most text that a second read keeps whole.
const MOST_BYTES: usize = 32 << 20;

/// The depth at which to read `session` again before diagnosing it, or only its `turn`.
///
/// `Depth::Outline` keeps the start of a long output, and an error is often further down. This is
/// `None` unless such an output was cut. It asks for at most 32 MiB of text, the latest.
pub fn depth_needed(session: &Session, turn: Option<&Turn>) -> Option<Depth> {
    let is_cut_short = |tool: &ToolCall| {
        let is_whole = tool.output.is_whole() && tool.subject.is_whole();
        !is_whole && (tool.outcome.is_error() || hides_status(tool))
    };
    let turns = turn.map_or(&session.turns[..], std::slice::from_ref);
    let times = turns.iter().flat_map(Turn::own_events).flat_map(|event| match &event.kind {
        EventKind::Tool(tool) if is_cut_short(tool) => [event.at, tool.finished_at],
        EventKind::Error(error) if !error.reason.is_whole() => [event.at, None],
        _ => [None, None],
    });
    let times: Vec<_> = times.flatten().collect();
    let (mut from, to) = (*times.iter().min()?, *times.iter().max()?);

    let bytes = |event: &Event| event.texts().map(|text| text.whole_len()).sum::<usize>();
    let events = session.turns.iter().flat_map(|turn| &turn.events);
    let mut sizes: Vec<_> = events.filter_map(|event| Some((event.at?, bytes(event)))).collect();
    sizes.retain(|(at, _)| (from..=to).contains(at));
    sizes.sort_unstable_by_key(|(at, _)| Reverse(*at));
    let mut kept = 0;
    for (at, bytes) in sizes {
        kept += bytes;
        if kept > MOST_BYTES {
            from = at;
            break;
        }
    }
    Some(Depth::During(from, to))
}
