//! Merging the events of agents that worked side by side.

use jiff::Timestamp;

use crate::model::{Event, EventKind};

/// An event, and the time that orders it among those of other agents.
pub(crate) type Clocked = (Option<Timestamp>, Event);

/// Gives `events` their [`clocks`].
pub(crate) fn clocked(from: Option<Timestamp>, events: Vec<Event>) -> Vec<Clocked> {
    clocks(from, events.iter()).into_iter().zip(events).collect()
}

/// The times to merge `events` by, which never go backwards. Calls and tool calls get the same
/// times whichever other events were read, so every depth numbers them alike.
pub(crate) fn clocks<'a>(
    from: Option<Timestamp>,
    events: impl ExactSizeIterator<Item = &'a Event>,
) -> Vec<Option<Timestamp>> {
    let mut clock = from;
    let mut times = Vec::with_capacity(events.len());
    for event in events {
        let time = clock.max(event.at);
        if matches!(event.kind, EventKind::Call(_) | EventKind::Tool(_)) {
            clock = time;
        }
        times.push(time);
    }
    let mut next = Some(Timestamp::MAX);
    for time in times.iter_mut().rev() {
        next = next.min(*time);
        *time = next;
    }
    times
}

/// Merges [`clocked`] events of other agents into a turn's own `events`.
pub(crate) fn interleave(events: &mut Vec<Event>, others: Vec<Clocked>) {
    let mut timed = clocked(None, std::mem::take(events));
    timed.extend(others);
    timed.sort_by_key(|(clock, _)| *clock);
    events.extend(timed.into_iter().map(|(_, event)| event));
}
