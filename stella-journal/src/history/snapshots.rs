//! The history of a session whose agent records git trees of the work tree.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use stella_sessions::model::{Checkpoint, Event, EventKind, Fidelity, Session, Turn};

use super::delta::{Author, Delta, Deltas, Later, Record, Side, Wanted, has_checked_out};
use super::delta::{BETWEEN_TURNS, NOT_ITS_OWN, writes};
use super::edits::Replayed;
use super::project::SessionProject;
use super::trees::{Trees, snapshot_in};
use super::{ChangeSource, FileAt};
use crate::{Change, State};

const FOUND_LATER: &str =
    "The next turn's snapshot shows this change, so a person may have made it in between.";
const TAKEN_LATE: &str = "The turn's first snapshot was taken after this edit.";

pub struct Snapshotted<'a> {
    session: &'a Session,
    project: Rc<SessionProject<'a>>,
    edits: Replayed<'a>,
    /// The edits with each turn's recorded diff in their place, for when its trees are gone.
    diffs: OnceCell<Replayed<'a>>,
}

/// The snapshots of a turn's start and end.
#[derive(Clone, Copy, Default)]
struct Ends<'a> {
    start: Option<&'a str>,
    end: Option<&'a str>,
}

impl<'a> Ends<'a> {
    /// The first snapshot, if nothing can have changed a file before it, and the last one likewise.
    fn of(turn: &'a Turn) -> Self {
        let events = || turn.events.iter().enumerate();
        let mut taken =
            events().filter(|(_, event)| event.actor.is_none() && snapshot_in(event).is_some());
        let Some(first) = taken.next() else { return Self::default() };
        let last = taken.next_back().unwrap_or(first);
        // Only its time says where a sub-agent's work belongs.
        let is_after =
            |(index, event): (usize, &Event), (at, snapshot): (usize, &Event)| match event.actor {
                Some(_) => event.at > snapshot.at,
                None => index > at,
            };
        let writers = || events().filter(|(_, event)| may_write(event));
        let is_start = writers().all(|writer| writer.1.actor.is_some() || is_after(writer, first));
        let is_end = !writers().any(|writer| is_after(writer, last));
        let hash = |event: &'a Event| Some(snapshot_in(event)?.0);
        Self { start: hash(first.1).filter(|_| is_start), end: hash(last.1).filter(|_| is_end) }
    }
}

fn may_write(event: &Event) -> bool {
    event.tool().is_some_and(writes)
}

/// Whether a tool of the turn may have changed files that it does not name.
fn is_opaque(turn: &Turn) -> bool {
    turn.tools().any(|(_, tool)| super::delta::is_opaque(tool) && writes(tool))
}

fn has_diff(turn: &Turn) -> bool {
    turn.events.iter().any(|event| {
        matches!(&event.kind, EventKind::Checkpoint(kept) if matches!(**kept, Checkpoint::Diff { .. }))
    })
}

impl<'a> Snapshotted<'a> {
    pub fn new(session: &'a Session, project: Rc<SessionProject<'a>>) -> Self {
        let edits = Replayed::new(session, Rc::clone(&project));
        Self { session, project, edits, diffs: OnceCell::new() }
    }

    fn trees(&self) -> Option<&Trees> {
        self.project.trees.as_ref()
    }

    /// The best record of a turn but for its trees.
    fn fallback(&self, turns: &[Turn]) -> &Replayed<'a> {
        if !turns.iter().any(has_diff) {
            return &self.edits;
        }
        self.diffs
            .get_or_init(|| Replayed::new(self.session, Rc::clone(&self.project)).with_turn_diffs())
    }

    fn next_start(&self, turn: &Turn) -> Option<&'a str> {
        Ends::of(self.session.turn(turn.number + 1)?).start
    }

    /// The changes between two snapshots with their contents, unless something has been pruned.
    fn between(&self, from: &str, to: &str, wanted: Wanted<'_>) -> Option<Vec<Delta>> {
        let trees = self.trees()?;
        let side = |state: &State| Side::stored(&trees.objects, state).ok();
        let delta = |change: Change| {
            let (before, after) = (side(&change.before)?, side(&change.after)?);
            Some(Delta {
                path: change.path,
                before,
                after,
                fidelity: Fidelity::Exact,
                ..Delta::default()
            })
        };
        trees
            .changes(from, to)?
            .into_iter()
            .filter(|change| wanted(&change.path))
            .map(delta)
            .collect()
    }

    fn of_turn(&self, turn: &Turn, wanted: Wanted<'_>) -> Deltas {
        let (turns, ends) = (std::slice::from_ref(turn), Ends::of(turn));
        if let Some((start, end)) = ends.start.zip(ends.end)
            && let Some(mut files) = self.between(start, end, wanted)
        {
            self.check_against_edits(turn, (start, end), wanted, &mut files);
            return Deltas { source: Some(ChangeSource::Snapshots), files, gaps: Vec::new() };
        }
        let mut deltas = self.fallback(turns).deltas(turns, wanted);
        if !deltas.gaps.is_empty()
            && let Some((start, next)) = ends.start.zip(self.next_start(turn))
            && let Some(found) = self.between(start, next, wanted)
        {
            let is_exact = |own: &Delta| own.fidelity == Fidelity::Exact || own.outside;
            deltas
                .files
                .retain(|own| is_exact(own) || found.iter().all(|other| other.path != own.path));
            for delta in found {
                if deltas.files.iter().all(|own| own.path != delta.path) {
                    let reason = Some(FOUND_LATER.to_owned());
                    let (fidelity, author) = (Fidelity::Approximate, Author::Presumed);
                    deltas.files.push(Delta { fidelity, reason, author, ..delta });
                }
            }
            deltas.files.sort_by(|a, b| a.path.cmp(&b.path));
            (deltas.source, deltas.gaps) = (Some(ChangeSource::Snapshots), Vec::new());
        }
        deltas
    }

    /// Notes the changes that no tool can have made, and adds the edits that the snapshots miss.
    fn check_against_edits(
        &self,
        turn: &Turn,
        ends: (&str, &str),
        wanted: Wanted<'_>,
        files: &mut Vec<Delta>,
    ) {
        let touched: Vec<String> = self.project.tree.touched(turn).map(|(_, path)| path).collect();
        let is_touched = |delta: &Delta| touched.iter().any(|path| path.as_bytes() == delta.path);
        if !is_opaque(turn) && (!touched.is_empty() || !turn.events.iter().any(may_write)) {
            for delta in files.iter_mut().filter(|delta| !is_touched(delta)) {
                (delta.author, delta.reason) = (Author::Other, Some(NOT_ITS_OWN.to_owned()));
            }
        }
        let is_missing = |path: &[u8]| wanted(path) && files.iter().all(|delta| delta.path != path);
        let mut missed = self.edits.deltas(std::slice::from_ref(turn), &is_missing).files;
        // An edit comes to nothing if the first snapshot already has it.
        let is_unseen =
            |path: &[u8]| is_missing(path) && missed.iter().all(|delta| delta.path != path);
        missed.extend(self.edits.tool_deltas(std::slice::from_ref(turn), &is_unseen).files);
        missed.retain_mut(|delta| {
            let path = String::from_utf8_lossy(&delta.path);
            let is_held =
                |hex| self.trees().and_then(|trees| trees.file(hex, &path)).flatten().is_some();
            if delta.outside || delta.worktree.is_some() {
                return true;
            }
            if !is_held(ends.0) && !is_held(ends.1) {
                // Git ignores it, unless a command removed it again.
                return !is_opaque(turn)
                    || self.project.tree.read(&path).is_ok_and(|now| now.is_some());
            }
            // Unless a command put it back, the snapshot was late.
            (delta.fidelity, delta.reason) =
                (delta.fidelity.min(Fidelity::Approximate), Some(TAKEN_LATE.to_owned()));
            !is_opaque(turn)
        });
        files.extend(missed);
        files.sort_by(|a, b| a.path.cmp(&b.path));
    }

    /// The net effect of one file's changes in several turns, if their ends are known.
    fn net(mut deltas: Vec<Delta>) -> Option<Delta> {
        let has_gap = deltas.windows(2).any(|pair| !pair[0].after.is_same_as(&pair[1].before));
        let fidelity = deltas.iter().map(|delta| delta.fidelity).min()?;
        let reason = deltas.iter().find_map(|delta| delta.reason.clone());
        let last = deltas.pop()?;
        let Some(first) = deltas.into_iter().next() else { return Some(last) };
        let is_known =
            !matches!(first.before, Side::Unknown) && !matches!(last.after, Side::Unknown);
        let reason = reason.or_else(|| has_gap.then(|| BETWEEN_TURNS.to_owned()));
        is_known.then_some(Delta { after: last.after, fidelity, reason, ..first })
    }
}

impl Record for Snapshotted<'_> {
    fn deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas {
        if let [turn] = turns {
            return self.of_turn(turn, wanted);
        }
        let mut by_path: BTreeMap<_, Vec<Delta>> = BTreeMap::new();
        let mut all = Deltas { source: Some(ChangeSource::Edits), ..Deltas::default() };
        for turn in turns {
            let Deltas { source, files, gaps } = self.of_turn(turn, wanted);
            if source == Some(ChangeSource::Snapshots) {
                all.source = source;
            }
            all.gaps.extend(gaps.into_iter().map(|gap| format!("Turn {}: {gap}", turn.number)));
            for delta in files {
                by_path
                    .entry((delta.path.clone(), delta.worktree.clone()))
                    .or_default()
                    .push(delta);
            }
        }
        if all.source == Some(ChangeSource::Edits) {
            return self.fallback(turns).deltas(turns, wanted);
        }
        for ((path, _), deltas) in by_path {
            match Self::net(deltas) {
                Some(net) => all.files.extend((!net.before.is_same_as(&net.after)).then_some(net)),
                None => all
                    .files
                    .extend(self.fallback(turns).deltas(turns, &|other| other == path).files),
            }
        }
        all
    }

    fn tool_deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas {
        self.edits.tool_deltas(turns, wanted)
    }

    fn file_after(&self, turn: &Turn, path: &str, later: Later<'_>) -> FileAt {
        let ends = Ends::of(turn);
        let stored = |hex: Option<&str>| {
            let trees = self.trees()?;
            Side::stored(&trees.objects, &State::from(trees.file(hex?, path)?)).ok()
        };
        // A file that is the same when the next turn starts did not change.
        let unchanged = || {
            let (start, next) = (stored(ends.start)?, stored(self.next_start(turn))?);
            start.is_same_as(&next).then_some(start)
        };
        let is_edited =
            |turn: &Turn| self.project.tree.touched(turn).any(|(_, other)| other == path);
        let found = stored(ends.end).or_else(|| unchanged().filter(|_| !is_edited(turn)));
        match found {
            // Git may ignore it.
            Some(Side::Absent)
                if self.session.turns.iter().any(is_edited) && self.is_ignored(path) =>
            {
                self.edits.file_after(turn, path, later)
            }
            Some(side) => FileAt::new(side, Fidelity::Exact, None),
            None => self.fallback(&self.session.turns).file_after(turn, path, later),
        }
    }

    fn revisions(&self, path: &str) -> Vec<(&Turn, Delta)> {
        let of_turn = |turn| {
            let deltas = self.of_turn(turn, &|other| other == path.as_bytes()).files;
            deltas.into_iter().map(move |delta| (turn, delta))
        };
        let (mixed, plain): (Vec<_>, Vec<_>) =
            self.session.own_turns().partition(|turn| has_checked_out(turn));
        let mut revisions: Vec<_> = plain.into_iter().flat_map(of_turn).collect();
        if !mixed.is_empty() {
            revisions.extend(
                self.edits.revisions(path).into_iter().filter(|(turn, _)| has_checked_out(turn)),
            );
        }
        revisions
    }
}

impl Snapshotted<'_> {
    /// Whether no snapshot of a turn's start or end holds the file.
    fn is_ignored(&self, path: &str) -> bool {
        let ends = self.session.turns.iter().map(Ends::of);
        let mut snapshots = ends.flat_map(|ends| [ends.start, ends.end]).flatten();
        snapshots
            .all(|hex| self.trees().and_then(|trees| trees.file(hex, path)).flatten().is_none())
    }
}
