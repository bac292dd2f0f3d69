//! From what is known at each point to what turns changed, and how sure that is.

use std::ops::RangeInclusive;

use super::activity::any_within;
use super::paths::is_inside;
use super::solve::Point;
use super::state::{State, Trust};
use super::timeline::{Edited, Mark, Track, Visit};
use super::{ChangedFile, Content, Doubt, Gap, GapKind, Replay, apply, fragments, sketch};
use crate::model::{Edit, EditAction, Fidelity, FileText};

pub(super) enum Net {
    Changed(ChangedFile),
    /// The file was written and then removed, which is no change unless one was there before.
    Scratch(Gap),
}

/// A file at the start or the end of a turn.
pub(super) struct Side {
    pub state: Option<State>,
    pub doubt: Option<Doubt>,
    /// Whether only what came later tells of it.
    pub is_from_later: bool,
}

impl Side {
    pub fn at(point: &Point) -> Self {
        let doubt = match &point.state {
            None => Some(Doubt::NoContent),
            Some(_) if point.disputed => Some(Doubt::Contradicted),
            Some(state) if state.is_proved() => None,
            Some(state) if state.text == Trust::Proved => Some(Doubt::LineEndings),
            Some(_) => Some(Doubt::Unconfirmed),
        };
        Self { state: point.state.clone(), doubt, is_from_later: point.is_from_later }
    }

    /// The same, or no file if nothing is known of one.
    pub fn or_absent(self) -> Self {
        if self.state.is_some() {
            return self;
        }
        let state = Some(State::ABSENT.at_most(Trust::Guess));
        Self { state, doubt: Some(Doubt::MayHaveExisted), ..self }
    }

    fn doubting(self, doubt: Option<Doubt>) -> Self {
        Self { doubt: self.doubt.max(doubt), ..self }
    }

    pub fn has_proved_text(&self) -> bool {
        self.doubt <= Some(Doubt::LineEndings)
    }

    pub fn is_absent(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.bytes.is_none())
    }

    pub fn content(&self) -> Content {
        self.state.as_ref().map_or(Content::Unknown, State::content)
    }
}

impl Replay<'_> {
    /// What a run of turns did to `path`. With `as_committed`, an end that is not proved is shown as
    /// the last turn committed it.
    pub(super) fn net(
        &self,
        path: &str,
        turns: &RangeInclusive<u32>,
        as_committed: bool,
    ) -> Option<Net> {
        let track = self.timeline.files.get(path)?;
        let visits = track.editing(turns);
        let (&(first, opening), &(last, _)) = (visits.first()?, visits.last()?);
        let mut before = self.start_of(path, first);
        let mut after = self.left_by(track, last, *turns.end());
        if !after.has_proved_text()
            && let Some(committed) = self.committed_by(last).filter(|_| as_committed)
        {
            after = committed;
            // A guessed start may lack what was already there, which the commit then shows as new.
            if let Some(undone) = &self.point(opening.before_first).rival
                && before.doubt == Some(Doubt::Unconfirmed)
            {
                before.state = Some(undone.clone());
            }
        }
        let may_be_new = opening.may_have_created && before.content().bytes().is_none();
        if may_be_new && before.doubt.is_some() && after.is_absent() {
            let subject = Some(path.to_owned());
            return Some(Net::Scratch(Gap { turn: first.turn, kind: GapKind::Overwrite, subject }));
        }
        let before = if may_be_new { before.or_absent() } else { before };
        let doubt = [
            before.doubt,
            after.doubt,
            self.doubt_between(path, &visits),
            self.doubt_around(track, turns, (first.turn, &before), (last.turn, &after)),
        ];
        let edits: Vec<&Edit> =
            visits.iter().flat_map(|(_, edited)| &edited.edits).map(|made| made.edit).collect();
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
            return sketched(file, &edits).map(Net::Changed);
        } else if file.doubt == Some(Doubt::LineEndings)
            && edits.iter().any(|edit| is_decoded(edit))
        {
            file.doubt = Some(Doubt::ByteOrderMark);
        }
        Some(Net::Changed(file))
    }

    pub(super) fn after(&self, track: &Track<'_>, turn: u32) -> Side {
        let (earlier, later) =
            track.visits.split_at(track.visits.partition_point(|v| v.turn <= turn));
        let (since, idle) = match earlier.last() {
            Some(visit) if visit.turn == turn => {
                let end = self.end_of(visit);
                return self.committed_by(visit).filter(|_| !end.has_proved_text()).unwrap_or(end);
            }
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

    /// The file as the turn itself committed it, if that is not as its edits left it.
    fn committed_by(&self, visit: &Visit<'_>) -> Option<Side> {
        let edited = visit.edited.as_ref()?;
        let (left, staged) = (self.point(edited.after_last), self.point(edited.staged?));
        let both = staged.state.as_ref().zip(left.state.as_ref());
        let is_other = left.is_from_later || both.is_some_and(|(a, b)| !a.same_text(b));
        (is_other && !staged.is_from_later && staged.state.is_some())
            .then(|| Side::at(staged).doubting(Some(Doubt::Command)))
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
    let is_guess = |side: &Side| side.doubt == Some(Doubt::Unconfirmed);
    match (is_guess(&before), is_guess(&after)) {
        _ if edits.iter().all(|edit| edit.is_to_lines()) => None,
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

fn is_decoded(edit: &Edit) -> bool {
    matches!(edit.before, Some(FileText::Decoded(_)))
        || matches!(edit.action, EditAction::Write { content: FileText::Decoded(_), .. })
}

/// Fills in what the edits themselves say of a file whose content is unknown.
pub(super) fn sketched(mut file: ChangedFile, edits: &[&Edit]) -> Option<ChangedFile> {
    (file.fidelity, file.doubt) = (Fidelity::Approximate, Some(Doubt::NoContent));
    let is_in_place = file.before != Content::Absent && file.after != Content::Absent;
    let is_unmoved = edits.iter().all(|edit| edit.moved_to.is_none());
    let mut composed = None;
    if is_in_place || file.moved_from.is_some() {
        composed = sketch::compose(edits).or_else(|| {
            let composed = fragments::compose(edits)?;
            file.doubt = Some(Doubt::NoLineNumbers);
            Some(composed)
        });
    }
    match composed {
        Some(net) if net.hunks.is_empty() && is_unmoved => return None,
        Some(net) => (file.hunks, file.line_counts) = (Some(net.hunks), Some(net.line_counts)),
        None if is_in_place => file.line_counts = sketch::sum_counts(edits),
        None if file.before == Content::Absent => {
            // A command changed the new file, so that a later edit does not fit what was written.
            let apply = |state: State, edit: &&Edit| {
                apply::forwards(edit, Some(&state)).state.unwrap_or(state)
            };
            if let after @ Content::Bytes(_) = edits.iter().fold(State::ABSENT, apply).content() {
                return Some(ChangedFile { after, doubt: Some(Doubt::Command), ..file });
            }
        }
        None => {}
    }
    if file.line_counts.is_none() {
        file.fidelity = Fidelity::Unknown;
    }
    Some(file)
}
