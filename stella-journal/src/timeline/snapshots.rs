//! Matching snapshots to the turns that took them.

use super::{Coverage, FileReport, TurnChanges, TurnReport};
use crate::journal::is_reserved;
use crate::{Change, Error, Journal, Point, State};

/// A snapshot after the first, with what it found changed.
struct Step {
    parent: Point,
    point: Point,
    changes: Vec<Change>,
    damaged: bool,
    /// An index into the turns.
    owner: Option<usize>,
    /// How many of its owner's events it accounts for.
    events: usize,
}

/// A place among the session's events: a turn, and an index into its events.
type Cursor = (usize, usize);

pub(super) fn assign(
    journal: &Journal,
    points: &[Point],
    turns: &[TurnReport<'_>],
    history_is_whole: bool,
    problems: &mut Vec<Error>,
) -> Vec<TurnChanges> {
    let step = |pair: &[Point]| {
        let mut found = journal.difference(Some(pair[0]), pair[1]);
        let damaged = !found.problems.is_empty();
        problems.append(&mut found.problems);
        let changes = found.changes;
        Step { parent: pair[0], point: pair[1], changes, damaged, owner: None, events: 0 }
    };
    let mut steps: Vec<Step> = points.windows(2).map(step).collect();
    let events: Vec<Vec<&FileReport<'_>>> = turns
        .iter()
        .map(|turn| turn.files.iter().filter(|file| !is_reserved(file.path.as_bytes())).collect())
        .collect();
    let matcher = Matcher { turns, events: &events };
    matcher.by_events(&mut steps);
    matcher.by_time(&mut steps);
    matcher.summarise(points.first().copied(), &steps, history_is_whole)
}

struct Matcher<'a> {
    turns: &'a [TurnReport<'a>],
    events: &'a [Vec<&'a FileReport<'a>>],
}

impl Matcher<'_> {
    fn by_events(&self, steps: &mut [Step]) {
        let mut cursor = (0, 0);
        for index in 0..steps.len() {
            let Some(next) = self.places_from(cursor).next() else { return };
            let found = self.claim(&steps[index], steps.get(index + 1), next);
            let Some(((turn, event), changes)) = found else { continue };
            cursor = (turn, event + changes.len());
            let step = &mut steps[index];
            (step.owner, step.events, step.changes) = (Some(turn), changes.len(), changes);
        }
    }

    /// The place of the events that describe `step`, with one change for each of them.
    fn claim(
        &self,
        step: &Step,
        after: Option<&Step>,
        next: Cursor,
    ) -> Option<(Cursor, Vec<Change>)> {
        let fit = |step: &Step, (turn, event): Cursor| pair_up(step, &self.events[turn][event..]);
        let at = step.point.at;
        let starts_later =
            |turn: usize| self.turns[turn].seconds().is_some_and(|(from, _)| at.as_second() < from);
        // Events whose snapshot is lost must not hold up all the rest.
        let further_on = || {
            (next.0..self.turns.len())
                .take_while(|&turn| !starts_later(turn))
                .filter(|&turn| self.turns[turn].span.is_none() || self.turns[turn].was_running(at))
                .flat_map(|turn| (0..self.events[turn].len()).map(move |event| (turn, event)))
                .filter(|&place| place > next)
                .find_map(|place| Some((place, fit(step, place)?)))
        };
        let Some(changes) = fit(step, next) else { return further_on() };
        // Without blob ids, snapshots of one file look alike: a resume's like the turn's own after
        // it, and a later turn's like one that is lost.
        if starts_later(next.0) && after.is_some_and(|after| fit(after, next).is_some()) {
            return None;
        }
        let long_over = self.turns[next.0].seconds().is_some_and(|(_, to)| to + 1 < at.as_second());
        long_over.then(further_on).flatten().or(Some((next, changes)))
    }

    fn places_from(&self, (first, skip): Cursor) -> impl Iterator<Item = Cursor> {
        self.events.iter().enumerate().skip(first).flat_map(move |(turn, events)| {
            (if turn == first { skip } else { 0 }..events.len()).map(move |event| (turn, event))
        })
    }

    /// Gives a snapshot whose events are lost to the one turn that was running. A resume's
    /// snapshot is taken between turns, so it can share a second with one only at either end.
    fn by_time(&self, steps: &mut [Step]) {
        let mut unused: Vec<usize> = self.events.iter().map(Vec::len).collect();
        for step in steps.iter() {
            step.owner.into_iter().for_each(|owner| unused[owner] -= step.events);
        }
        let mut earliest = 0;
        for index in 0..steps.len() {
            if steps[index].owner.is_none() && !steps[index].changes.is_empty() {
                let latest = steps[index..].iter().find_map(|step| step.owner);
                let step = &mut steps[index];
                let at = step.point.at;
                let took_it = |&turn: &usize| {
                    let named =
                        |change: &Change| self.events[turn].iter().any(|e| e.names(&change.path));
                    let inside = |(from, to)| from < at.as_second() && at.as_second() < to;
                    self.turns[turn].was_running(at)
                        && (self.turns[turn].seconds().is_some_and(inside)
                            || (unused[turn] > 0 && step.changes.iter().any(named)))
                };
                let mut running =
                    (earliest..latest.map_or(self.turns.len(), |t| t + 1)).filter(took_it);
                step.owner = running.next().filter(|_| running.next().is_none());
            }
            earliest = steps[index].owner.unwrap_or(earliest);
        }
    }

    fn summarise(&self, root: Option<Point>, steps: &[Step], whole: bool) -> Vec<TurnChanges> {
        let mut last_step = vec![None; self.turns.len()];
        for (index, step) in steps.iter().enumerate() {
            step.owner.into_iter().for_each(|owner| last_step[owner] = Some(index));
        }
        let mut next = 0;
        let summary = |(turn, last): (usize, Option<usize>)| {
            let started = self.turns[turn].seconds().map(|(from, _)| from);
            let precedes = |point: Point| started.is_none_or(|from| point.at.as_second() <= from);
            let between_turns =
                |step: &&Step| step.owner.is_none() && (last.is_some() || precedes(step.point));
            next += steps[next..].iter().take_while(between_turns).count();
            let base = next.checked_sub(1).map(|index| steps[index].point).or_else(|| {
                root.filter(|&root| {
                    last.is_some() || (precedes(root) && (whole || started.is_some()))
                })
            });
            let own = last.map_or(&[][..], |last| &steps[next..=last]);
            next += own.len();
            let found = self.turn_changes(turn, base, own);
            // Some versions of Stella took the first snapshot when the first turn ended.
            let first = root.filter(|root| self.turns[turn].was_running(root.at));
            TurnChanges { target: found.target.or(first), ..found }
        };
        last_step.into_iter().enumerate().map(summary).collect()
    }

    fn turn_changes(&self, turn: usize, base: Option<Point>, own: &[Step]) -> TurnChanges {
        let accounted: usize = own.iter().map(|step| step.events).sum();
        let sound = |step: &Step| !step.damaged && (step.events > 0 || step.changes.is_empty());
        let coverage = match base {
            None => Coverage::Nothing,
            Some(_) if accounted == self.events[turn].len() && own.iter().all(sound) => {
                Coverage::Workspace
            }
            Some(_) => Coverage::Partial,
        };
        TurnChanges {
            changes: Change::net(own.iter().flat_map(|step| &step.changes)),
            snapshots: own.iter().map(|step| step.point).collect(),
            base: own.first().map(|step| step.parent).or(base),
            target: own.last().map(|step| step.point).or(base),
            coverage,
        }
    }
}

/// One change for each of the first `events`, if they describe just what `step` changed. A folder
/// that could not be read stands for the events inside it.
fn pair_up(step: &Step, events: &[&FileReport<'_>]) -> Option<Vec<Change>> {
    let mut events = events.iter().peekable();
    let mut paired = Vec::new();
    for change in &step.changes {
        if change.after == State::Unknown {
            // A snapshot's events are sorted, so the next snapshot's start where the order breaks.
            let mut previous = "";
            while let Some(event) = events.next_if(|event| {
                event.path.as_bytes().starts_with(&change.path) && event.path > previous
            }) {
                previous = event.path;
                paired.push(Change::unknown(event.path));
            }
        } else {
            events.next_if(|event| event.describes(change))?;
            paired.push(change.clone());
        }
    }
    (!paired.is_empty()).then_some(paired)
}
