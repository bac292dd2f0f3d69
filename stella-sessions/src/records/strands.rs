//! Merging the events of agents that worked side by side.

use jiff::Timestamp;

use crate::model::{Event, EventKind};

/// An event, and the time that orders it among those of other agents.
pub(crate) type Clocked = (Option<Timestamp>, Event);

/// Gives `events` times to merge them by, which never go backwards. Calls and tool calls get the
/// same times whichever other events were read, so every depth numbers them alike.
pub(crate) fn clocked(from: Option<Timestamp>, events: Vec<Event>) -> Vec<Clocked> {
    let ticks = |event: &Event| matches!(event.kind, EventKind::Call(_) | EventKind::Tool(_));
    let mut clock = from;
    let mut timed = Vec::with_capacity(events.len());
    for event in events {
        let time = clock.max(event.at);
        if ticks(&event) {
            clock = time;
        }
        timed.push((time, event));
    }
    let mut next = Some(Timestamp::MAX);
    for (time, _) in timed.iter_mut().rev() {
        next = next.min(*time);
        *time = next;
    }
    timed
}

/// Merges [`clocked`] events of other agents into a turn's own `events`.
pub(crate) fn interleave(events: &mut Vec<Event>, others: Vec<Clocked>) {
    let mut timed = clocked(None, std::mem::take(events));
    timed.extend(others);
    timed.sort_by_key(|(clock, _)| *clock);
    events.extend(timed.into_iter().map(|(_, event)| event));
}
