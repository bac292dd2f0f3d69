//! Reading only the end of a transcript, and joining that to what was read before.
//!
//! The reader sees the file's opening, the first line of recent turns, and everything from a little
//! before an *anchor*: a recent call that has settled. If it makes the same anchor of that as it did
//! of the whole file, it has the state that it needs, and what follows the anchor is taken from it.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::view::{self, LineStarts, View};
use crate::SessionRef;
use crate::model::{
    Call, Depth, Event, EventKind, Follows, History, Origin, Session, ToolOutcome, Turn,
};

/// A rewind is recognised by the first line of the turn that it returns to, this far back.
const RECENT_TURNS: usize = 32;

/// The index of a turn, and of an event in it.
type Place = (usize, usize);

/// Brings `session` up to date, and gives the index of the first turn that may have changed. `None`
/// if the session has to be read whole.
pub(super) fn read(
    found: &SessionRef,
    session: &mut Session,
    starts: &mut LineStarts,
    depth: Depth,
    is_unchanged: impl Fn(&PathBuf) -> bool,
) -> Option<usize> {
    let (lead_in, anchor) = choose_calls(session)?;
    let origin = &session.turns[anchor.0].events[anchor.1].origin;
    let (main, anchor_line) = (origin.path.clone(), origin.line?);
    main.extension().filter(|extension| *extension == "jsonl")?;
    starts.extend(&main)?;

    let mut views = HashMap::new();
    let before = session.turns[..anchor.0].iter().flat_map(|turn| &turn.events);
    let before =
        before.chain(&session.turns[anchor.0].events[..anchor.1]).chain(&session.loose_events);
    let mut paths: Vec<&Path> = before.map(|event| &*event.origin.path).collect();
    paths.dedup_by(|a, b| std::ptr::eq(*a, *b));
    let finished: HashSet<&Path> = paths.into_iter().filter(|path| **path != *main).collect();
    for file in found.files().iter().filter(|file| finished.contains(file.as_path())) {
        is_unchanged(file).then(|| views.insert(file.clone(), View::default()))?;
    }
    let rest =
        events_from(session, lead_in).filter_map(|event| line_in(&main, &event.origin)).min()?;
    views.insert(main.to_path_buf(), starts.view(openings(session, lead_in.0, &main), rest)?);

    let mut tail = view::through(views, || found.read(depth));
    let same = find_call(&tail, &session.turns[anchor.0].events[anchor.1])?;
    continues(session, anchor, &tail, same).then_some(())?;

    let is_new = |path: &Path, line: Option<u64>| *path == *main && line >= Some(anchor_line);
    session.loose_events.retain(|event| !is_new(&event.origin.path, event.origin.line));
    session
        .loose_events
        .extend(tail.loose_events.drain(..).filter(|it| is_new(&it.origin.path, it.origin.line)));
    session.problems.retain(|problem| !is_new(&problem.path, problem.line));
    session.problems.extend(tail.problems.drain(..).filter(|it| is_new(&it.path, it.line)));
    join(session, anchor, tail, same);
    Some(anchor.0)
}

/// The call from which the file is read, and the anchor after it. The anchor is not the latest
/// call, and comes before anything in the last turn that still runs.
fn choose_calls(session: &Session) -> Option<(Place, Place)> {
    let is_running = |event: &Event| match &event.kind {
        EventKind::Tool(tool) => tool.outcome == ToolOutcome::Unfinished,
        EventKind::SubAgent(sub) => sub.status.is_none(),
        _ => false,
    };
    let running = session.turns.last()?.events.iter().position(is_running);
    let running = (session.turns.len() - 1, running.unwrap_or(usize::MAX));
    let mut calls = session.turns.iter().enumerate().rev().flat_map(|(turn, it)| {
        let own = it.events.iter().enumerate().rev().filter(|(_, event)| is_own_call(event));
        own.map(move |(index, _)| (turn, index))
    });
    calls.next();
    let anchor = calls.find(|call| *call < running)?;
    Some((calls.next()?, anchor))
}

fn is_own_call(event: &Event) -> bool {
    event.actor.is_none()
        && !event.inherited
        && event.call().is_some_and(|call| call.role == Call::WORKER)
}

fn events_from(session: &Session, (turn, index): Place) -> impl Iterator<Item = &Event> {
    session.turns[turn..].iter().flat_map(|turn| &turn.events).skip(index)
}

fn line_in(file: &Path, origin: &Origin) -> Option<u64> {
    origin.line.filter(|_| *origin.path == *file)
}

/// The lines that open the file and the turn at index `current`, and the first of each recent turn.
fn openings(session: &Session, current: usize, file: &Path) -> Vec<Range<u64>> {
    let start = |turn: &Turn| line_in(file, turn.origin.as_ref()?);
    let first_call = |turn: &Turn| turn.calls().find_map(|(event, _)| line_in(file, &event.origin));
    let (earlier, turn) = (&session.turns[..current], &session.turns[current]);
    let recent = earlier.iter().rev().take(RECENT_TURNS).filter_map(start);
    let mut lines: Vec<_> = recent.map(|line| line..line + 1).collect();
    lines.extend(session.turns.iter().find_map(first_call).map(|end| 1..end));

    // A turn's settings can be written before its prompt.
    let events_before = earlier.last().into_iter().flat_map(|turn| &turn.events);
    let origins = events_before
        .map(|it| it.tool().and_then(|it| it.result_origin.as_ref()).unwrap_or(&it.origin));
    let after_previous =
        origins.filter_map(|origin| line_in(file, origin)).max().map(|line| line + 1);
    let from = after_previous.into_iter().chain(start(turn)).min();
    lines.extend(from.zip(first_call(turn)).map(|(from, end)| from..end));
    lines
}

/// Where `tail` has the call of `anchor`, the same in everything but its number.
fn find_call(tail: &Session, anchor: &Event) -> Option<Place> {
    let call = anchor.call()?;
    let is_same = |event: &Event| {
        let renumbered = |other: &Call| Call { number: call.number, ..other.clone() };
        (&event.origin, event.at, event.inherited) == (&anchor.origin, anchor.at, false)
            && event.call().is_some_and(|other| renumbered(other) == *call)
    };
    tail.turns
        .iter()
        .enumerate()
        .find_map(|(index, turn)| Some((index, turn.events.iter().position(is_same)?)))
}

/// Whether `tail` has all that `session` has after the anchor, and goes on from there with nothing
/// whose meaning could depend on the lines that it did not see.
fn continues(session: &Session, anchor: Place, tail: &Session, same: Place) -> bool {
    let key = |event: &Event| (event.origin.clone(), discriminant(&event.kind));
    let known: HashSet<_> = events_from(session, anchor).map(key).collect();
    let anchored_at = session.turns[anchor.0].events[anchor.1].at;
    // An agent can write old records again, above all around a compaction.
    let is_ordinary = |event: &Event| {
        let is_old = event.at.is_some() && event.at < anchored_at;
        !is_old && !event.inherited && !matches!(event.kind, EventKind::Compaction(_))
    };
    let (mut kept, mut all_ordinary) = (HashSet::new(), true);
    for event in events_from(tail, same) {
        if known.contains(&key(event)) {
            kept.insert(key(event));
        } else {
            all_ordinary &= is_ordinary(event);
        }
    }
    let (old, new) = (&session.turns[anchor.0..], &tail.turns[same.0..]);
    let goes_on = |turn: &Turn| {
        (turn.history, turn.follows) == (History::Own, Follows::Previous)
            && turn.started_at >= anchored_at
    };
    all_ordinary
        && kept.len() == known.len()
        && old.iter().zip(new).all(|(old, new)| old.history == new.history)
        && new.get(old.len()..).is_some_and(|added| added.iter().all(goes_on))
}

fn join(session: &mut Session, anchor: Place, mut tail: Session, same: Place) {
    let mut later = tail.turns.split_off(same.0 + 1);
    for (new, old) in later.iter_mut().zip(&session.turns[anchor.0 + 1..]) {
        new.follows = old.follows;
    }
    let (turn, end) = (&mut session.turns[anchor.0], &mut tail.turns[same.0]);
    turn.events.splice(anchor.1.., end.events.drain(same.1..));
    (turn.outcome, turn.finished_at) = (end.outcome.take(), end.finished_at);
    session.turns.splice(anchor.0 + 1.., later);
    (session.status, session.liveness) = (tail.status, tail.liveness);
    session.updated_at = session.updated_at.max(tail.updated_at);
    session.settle();
}
