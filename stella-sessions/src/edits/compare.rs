//! From what is known at each point to what turns changed, and how sure that is.

use std::ops::RangeInclusive;

use super::activity::any_within;
use super::paths::is_inside;
use super::solve::Point;
use super::state::{State, Trust};
use super::timeline::{Edited, Mark, Track, Visit};
use super::{ChangedFile, Content, Doubt, FileAt, Gap, GapKind, Replay, sketch};
use crate::model::{Edit, EditAction, Fidelity};

pub(super) enum Net {
    Changed(ChangedFile),
    /// The file was written and then removed, which is no change unless one was there before.
    Scratch(Gap),
}

/// A file at the start or the end of a turn.
struct Side {
    state: Option<State>,
    doubt: Option<Doubt>,
}

impl Side {
    fn at(point: &Point) -> Self {
        let doubt = match &point.state {
            None => Some(Doubt::NoContent),
            Some(_) if point.disputed => Some(Doubt::Contradicted),
            Some(state) if state.is_proved() => None,
            Some(state) if state.text == Trust::Proved => Some(Doubt::LineEndings),
            Some(_) => Some(Doubt::Unconfirmed),
        };
        Self { state: point.state.clone(), doubt }
    }

    fn doubting(self, doubt: Option<Doubt>) -> Self {
        Self { doubt: self.doubt.max(doubt), ..self }
    }

    fn has_proved_text(&self) -> bool {
        self.doubt <= Some(Doubt::LineEndings)
    }

    fn is_absent(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.bytes.is_none())
    }

    fn content(&self) -> Content {
        self.state.as_ref().map_or(Content::Unknown, State::content)
    }
}

impl Replay<'_> {
    /// What a run of turns did to `path`.
    pub(super) fn net(&self, path: &str, turns: &RangeInclusive<u32>) -> Option<Net> {
        let track = self.timeline.files.get(path)?;
        let from = track.visits.partition_point(|visit| visit.turn < *turns.start());
        let within = track.visits[from..].iter().take_while(|visit| visit.turn <= *turns.end());
        let visits: Vec<(&Visit<'_>, &Edited<'_>)> =
            within.filter_map(|visit| Some((visit, visit.edited.as_ref()?))).collect();
        let (&(first, opening), &(last, _)) = (visits.first()?, visits.last()?);
        let before = self.start_of(path, first);
        let after = self.left_by(track, last, *turns.end());
        let may_be_new = opening.may_have_created && before.content().bytes().is_none();
        if may_be_new && before.doubt.is_some() && after.is_absent() {
            let subject = Some(path.to_owned());
            return Some(Net::Scratch(Gap { turn: first.turn, kind: GapKind::Overwrite, subject }));
        }
        let doubt = [
            before.doubt,
            after.doubt,
            self.doubt_between(path, &visits),
            self.doubt_around(track, turns, (first.turn, &before), (last.turn, &after)),
        ];
        let edits: Vec<&Edit> =
            visits.iter().flat_map(|(_, edited)| &edited.edits).copied().collect();
        let (before, after) = contents(before, after, &edits)?;
        let is_known = before != Content::Unknown && after != Content::Unknown;
        let mut file = ChangedFile {
            path: path.to_owned(),
            outside: !is_inside(path),
            moved_from: visits
                .iter()
                .find_map(|(_, edited)| edited.moved_from.as_deref())
                .map(Into::into),
            before,
            after,
            fidelity: Fidelity::Approximate,
            doubt: doubt.into_iter().max().flatten(),
            hunks: None,
            line_counts: None,
        };
        if file.doubt.is_none() {
            file.fidelity = Fidelity::Exact;
        } else if !is_known {
            return sketched(ChangedFile { doubt: Some(Doubt::NoContent), ..file }, &edits)
                .map(Net::Changed);
        }
        Some(Net::Changed(file))
    }

    pub(super) fn tracked_after(&self, track: &Track<'_>, turn: u32) -> FileAt {
        let side = self.after(track, turn);
        FileAt::new(side.content(), side.doubt)
    }

    /// A file that the session's records never show.
    pub(super) fn untracked_after(&self, path: &str, turn: u32) -> FileAt {
        let (base, now) = (self.sources.at_start(path), self.sources.now(path));
        let ended_at =
            self.timeline.turns_in(&(turn..=turn)).first().and_then(|turn| turn.ended_at);
        if ended_at.is_some_and(|end| now.is_as_old_as(end)) {
            // A file keeps its time when it is moved into place, so that alone is no proof.
            let doubt = (base != now.content).then_some(Doubt::Unconfirmed);
            return FileAt::new(now.content, doubt);
        }
        let content = if base.bytes().is_some() { base } else { now.content };
        FileAt::new(content, Some(Doubt::Unconfirmed))
    }

    fn after(&self, track: &Track<'_>, turn: u32) -> Side {
        let (earlier, later) =
            track.visits.split_at(track.visits.partition_point(|v| v.turn <= turn));
        let (since, idle) = match earlier.last() {
            Some(visit) if visit.turn == turn => return self.end_of(visit),
            Some(visit) => (visit.turn + 1, visit.idle),
            None => (0, track.opening),
        };
        let until = later.first().map_or(u32::MAX, |visit| visit.turn);
        let may_be_stashed = any_within(&self.timeline.erasing_turns, &(since..until));
        Side::at(self.point(idle)).doubting(may_be_stashed.then_some(Doubt::Command))
    }

    fn start_of(&self, path: &str, visit: &Visit<'_>) -> Side {
        let Some(edited) = &visit.edited else { return Side::at(self.point(visit.start)) };
        let found = Side::at(self.point(edited.before_first));
        let was_created = found.is_absent() && found.doubt.is_none() && edited.unheard_of;
        let side = if was_created && self.sources.at_start(path).bytes().is_none() {
            let start = Side::at(self.point(visit.start));
            if start.has_proved_text() { start } else { found }
        } else {
            self.edge(visit.start, edited.before_first)
        };
        match side.doubt {
            Some(Doubt::Unconfirmed) if side.is_absent() => {
                Side { doubt: Some(Doubt::MayHaveExisted), ..side }
            }
            _ => side,
        }
    }

    fn end_of(&self, visit: &Visit<'_>) -> Side {
        let Some(edited) = &visit.edited else { return Side::at(self.point(visit.end)) };
        self.edge(visit.end, edited.after_last).doubting(edited.late.then_some(Doubt::Overlap))
    }

    /// The file as `last` left it, unless a turn up to `until` shows that it changed again, as it
    /// does when files are rewound.
    fn left_by(&self, track: &Track<'_>, last: &Visit<'_>, until: u32) -> Side {
        let left = self.end_of(last);
        let seen = &track.visits[..track.visits.partition_point(|visit| visit.turn <= until)];
        let later = seen.iter().rev().take_while(|visit| visit.turn > last.turn);
        let mut sides =
            later.flat_map(|visit| [visit.end, visit.start]).map(|at| Side::at(self.point(at)));
        let differs = |side: &Side| {
            side.state.as_ref().zip(left.state.as_ref()).is_some_and(|(a, b)| !a.same_text(b))
        };
        match sides.find(Side::has_proved_text).filter(differs) {
            Some(changed) => changed.doubting(Some(Doubt::ChangedBetweenTurns)),
            None => left,
        }
    }

    /// The file at a turn's `edge` if that is proved. Otherwise it is the file beside the nearest
    /// edit, so that what others did is not shown as the turn's.
    fn edge(&self, edge: Mark, beside_edit: Mark) -> Side {
        let (edge, near) = (Side::at(self.point(edge)), Side::at(self.point(beside_edit)));
        if edge.has_proved_text() || near.state.is_none() {
            let is_unrelated = near.state.is_none() && !edge.has_proved_text();
            return if is_unrelated { near } else { edge };
        }
        let doubt = if near.has_proved_text() { Some(Doubt::Command) } else { edge.doubt };
        near.doubting(doubt.filter(|doubt| *doubt != Doubt::NoContent).or(Some(Doubt::Unconfirmed)))
    }

    /// Whether each of the turns found the file as the one before left it.
    fn doubt_between(&self, path: &str, visits: &[(&Visit<'_>, &Edited<'_>)]) -> Option<Doubt> {
        let doubts = visits.windows(2).map(|pair| {
            let (left, found) = (self.end_of(pair[0].0), self.start_of(path, pair[1].0));
            match left.state.zip(found.state) {
                Some((left, found)) if !left.same_text(&found) => Some(Doubt::ChangedBetweenTurns),
                Some(_) => pair[0].1.late.then_some(Doubt::Overlap),
                None => Some(Doubt::Unconfirmed),
            }
        });
        doubts.max().flatten()
    }

    /// Whether commands in the run's other turns may have changed the file before its first edit
    /// or after its last.
    fn doubt_around(
        &self,
        track: &Track<'_>,
        turns: &RangeInclusive<u32>,
        (first, before): (u32, &Side),
        (last, after): (u32, &Side),
    ) -> Option<Doubt> {
        let ends = [
            (*turns.start()..first, turns.start().saturating_sub(1), before),
            (last + 1..turns.end().saturating_add(1), *turns.end(), after),
        ];
        let is_unsure = ends.into_iter().any(|(others, outer_turn, inner)| {
            any_within(&self.timeline.writing_turns, &others) && {
                let outer = self.after(track, outer_turn);
                outer.doubt.is_some() || outer.content() != inner.content()
            }
        });
        is_unsure.then_some(Doubt::Command)
    }
}

/// The contents before and after `edits`, unless those surely came to nothing.
fn contents(before: Side, after: Side, edits: &[&Edit]) -> Option<(Content, Content)> {
    let (old, new) = matching_endings(&before, &after);
    if old != new || old == Content::Unknown {
        return Some((old, new));
    }
    // Edits to lines that undo each other do so whatever else the file held. Any other edit can
    // give a guessed side back and still have changed the true one.
    let is_to_lines = |edit: &&Edit| {
        edit.moved_to.is_none()
            && !matches!(
                edit.action,
                EditAction::Write { .. } | EditAction::Delete | EditAction::Opaque
            )
    };
    let is_guess = |side: &Side| side.doubt == Some(Doubt::Unconfirmed);
    match (is_guess(&before), is_guess(&after)) {
        _ if edits.iter().all(is_to_lines) => None,
        (true, _) => Some((Content::Unknown, new)),
        (_, true) if new != Content::Absent => Some((old, Content::Unknown)),
        _ => None,
    }
}

/// The two contents, with guessed line endings made to agree so that they show no change.
fn matching_endings(before: &Side, after: &Side) -> (Content, Content) {
    let (Some(old), Some(new)) = (&before.state, &after.state) else {
        return (before.content(), after.content());
    };
    if (new.endings, new.is_crlf()) > (old.endings, old.is_crlf()) {
        (old.clone().dressed_like(new).content(), new.content())
    } else {
        (old.content(), new.clone().dressed_like(old).content())
    }
}

/// Fills in what the edits themselves say of a file whose content is unknown.
fn sketched(mut file: ChangedFile, edits: &[&Edit]) -> Option<ChangedFile> {
    let is_in_place = file.before != Content::Absent && file.after != Content::Absent;
    let is_unmoved = edits.iter().all(|edit| edit.moved_to.is_none());
    match sketch::compose(edits).filter(|_| is_in_place || file.moved_from.is_some()) {
        Some(net) if net.hunks.is_empty() && is_unmoved => return None,
        Some(net) => (file.hunks, file.line_counts) = (Some(net.hunks), Some(net.line_counts)),
        None if is_in_place => file.line_counts = sketch::sum_counts(edits),
        None => {}
    }
    if file.line_counts.is_none() {
        file.fidelity = Fidelity::Unknown;
    }
    Some(file)
}
