//! What a file held when a turn ended, and never what it came to hold later.

use jiff::{SignedDuration, Timestamp};

use super::compare::Side;
use super::sources::RECORDING_DELAY;
use super::state::State;
use super::{Content, Doubt, FileAt, Replay, apply};
use crate::model::{Edit, EditAction};

/// A transcript whose time is this far from that of its last record was copied without its time.
const MOST_WRITING_DELAY: SignedDuration = SignedDuration::from_hours(1);

impl Replay<'_> {
    /// As [`file_after`](Self::file_after), with the work of other sessions undone. If it is needed,
    /// `others` is given the end of the turn, and answers with the edits that other sessions have
    /// made to the file since, each with its time.
    pub fn file_after_undoing(
        &self,
        number: u32,
        path: &str,
        others: impl FnOnce(Timestamp) -> Vec<(Timestamp, Edit)>,
    ) -> FileAt {
        let ended_at =
            self.timeline.turns_in(&(number..=number)).first().and_then(|turn| turn.ended_at);
        let track = self.timeline.files.get(path);
        let side = track.map(|track| self.after(track, number));
        let is_seen =
            track.is_some_and(|track| track.visits.iter().any(|visit| visit.turn <= number));
        if let Some(side) = &side
            && (side.has_proved_text() || is_seen && side.state.is_some() && !side.is_from_later)
        {
            return FileAt::new(side.content(), side.doubt);
        }
        let Some(ended_at) = ended_at else { return FileAt::new(Content::Unknown, None) };
        let head = self.sources.head_at(path, ended_at);
        let committed = head.map_or_else(
            || self.sources.at_start(path),
            |head| self.sources.committed(&head, path),
        );
        let now = self.sources.now(path);
        if track.is_none() && now.is_as_old_as(ended_at) {
            // A file keeps its time when it is moved into place, so that alone is no proof.
            let doubt = (committed != now.content).then_some(Doubt::Unconfirmed);
            return FileAt::new(now.content, doubt);
        }

        let others = others(ended_at);
        let visits =
            track.into_iter().flat_map(|track| &track.visits).filter(|visit| visit.turn > number);
        let own = visits.flat_map(|visit| &visit.edited).flat_map(|edited| &edited.edits);
        let mut later: Vec<_> = own.map(|made| (made.at.unwrap_or(ended_at), made.edit)).collect();
        later.extend(others.iter().map(|(at, edit)| (*at, edit)));
        later.sort_by_key(|(at, _)| *at);
        let last_change = later.last().map_or(ended_at, |(at, _)| *at);
        let is_explained =
            last_change.checked_add(RECORDING_DELAY).is_ok_and(|at| now.is_as_old_as(at));
        // With neither git nor the file's time to tell of other changes, none is assumed.
        let is_usable = is_explained || committed.bytes().is_none() && !self.are_file_times_true();
        let latest = State::proved(now.content)
            .filter(|state| is_usable && (state.bytes.is_some() || !later.is_empty()));
        let edits = later.iter().rev().map(|(_, edit)| *edit);
        let content = match (edits.fold(latest, undo), side) {
            (Some(state), _) => state.content(),
            // The next thing that the session did to the file was to read it.
            (None, Some(side))
                if !is_seen && others.is_empty() && self.is_read_next(path, &side) =>
            {
                side.content()
            }
            _ if !is_seen && committed.bytes().is_some() => committed,
            _ => Content::Unknown,
        };
        FileAt::new(content, Some(Doubt::Unconfirmed))
    }

    /// Whether `side` is the file as the session's first visit found it, which that proves.
    fn is_read_next(&self, path: &str, side: &Side) -> bool {
        let first = self.timeline.files.get(path).and_then(|track| track.visits.first());
        let found = first.map(|visit| Side::at(self.point(visit.start)));
        found.is_some_and(|found| found.has_proved_text() && found.content() == side.content())
    }

    /// Whether files here have the times at which they were written, which a copy can lose.
    fn are_file_times_true(&self) -> bool {
        let last = self.session.turns.iter().rev().find_map(|turn| turn.events.last());
        let written = last.and_then(|event| event.origin.path.metadata().ok()?.modified().ok());
        let written = written.and_then(|time| Timestamp::try_from(time).ok());
        let times = written.zip(self.session.updated_at);
        times.is_some_and(|(written, recorded)| {
            written.duration_since(recorded).abs() <= MOST_WRITING_DELAY
        })
    }
}

/// The file before `edit`, by the edit's own record or else from the file `after` it.
fn undo(after: Option<State>, edit: &Edit) -> Option<State> {
    if matches!(edit.action, EditAction::Write { existed: Some(false), .. }) {
        return Some(State::ABSENT);
    }
    let recorded = edit.before.as_ref().and_then(State::recorded);
    match (recorded, after) {
        (Some(recorded), Some(after)) => Some(recorded.dressed_like(&after)),
        (Some(recorded), None) => Some(recorded),
        (None, after) => apply::backwards(edit, after.as_ref()).state,
    }
}
