//! Merging the events of agents that worked side by side.

use jiff::Timestamp;

use crate::model::{Event, EventKind};

/// An event, and the time that orders it among those of other agents.
pub(crate) type Clocked = (Option<Timestamp>, Event);

/// Gives `events` their [`clocks`].
pub(crate) fn clocked(from: Option<Timestamp>, events: Vec<Event>) -> Vec<Clocked> {
    clocks(from, events.iter()).into_iter().zip(events).collect()
}

/// The times to merge `events` by, which never go backwards. Leaving out the events of a deeper
/// [`Level`] changes no other event's time, so every depth orders them alike.
pub(crate) fn clocks<'a>(
    from: Option<Timestamp>,
    events: impl Iterator<Item = &'a Event>,
) -> Vec<Option<Timestamp>> {
    let mut clock = from;
    let timed = events.map(|event| {
        let (time, level) = (clock.max(event.at), Level::of(event));
        if level == Level::Totals {
            clock = time;
        }
        (time, level)
    });
    let mut timed: Vec<_> = timed.collect();
    // For each level, the time of the next event that it has.
    let mut next = [Some(Timestamp::MAX); 3];
    for (time, level) in timed.iter_mut().rev() {
        *time = next[*level as usize].min(*time);
        next[*level as usize..].fill(*time);
    }
    let mut latest = None;
    let in_order = timed.into_iter().map(|(time, _)| {
        latest = latest.max(time);
        latest
    });
    in_order.collect()
}

/// The least [depth](crate::model::Depth) that is sure to have an event.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Totals,
    Actions,
    Outline,
}

impl Level {
    fn of(event: &Event) -> Self {
        match event.kind {
            EventKind::Call(_) | EventKind::Tool(_) => Self::Totals,
            EventKind::Compaction(_) => Self::Actions,
            _ => Self::Outline,
        }
    }
}

/// Merges [`clocked`] events of other agents into a turn's own `events`.
pub(crate) fn interleave(events: &mut Vec<Event>, others: Vec<Clocked>) {
    let mut timed = clocked(None, std::mem::take(events));
    timed.extend(others);
    timed.sort_by_key(|(clock, _)| *clock);
    events.extend(timed.into_iter().map(|(_, event)| event));
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::{Note, Origin};

    fn event((sort, second): (u8, Option<i64>)) -> Event {
        let kind = match sort {
            0 => EventKind::Call(Box::default()),
            1 => EventKind::Compaction(Box::default()),
            _ => EventKind::Reply(Note::new("".into())),
        };
        let at = second.map(|second| Timestamp::constant(second, 0));
        Event::new(at, Origin::line(&Path::new("").into(), 1), kind)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn what_a_depth_leaves_out_moves_no_other_event(
            drawn in prop::collection::vec((0..3_u8, prop::option::of(0..9_i64)), 0..12),
            deepest in 0..2_u8,
        ) {
            let all = Vec::from_iter(drawn.iter().copied().map(event));
            let times = clocks(None, all.iter());
            prop_assert!(times.is_sorted());
            let kept = || (0..all.len()).filter(|&at| drawn[at].0 <= deepest);
            let alone = clocks(None, kept().map(|at| &all[at]));
            prop_assert_eq!(alone, Vec::from_iter(kept().map(|at| times[at])));
        }
    }
}
