//! What the editing tools did to a file, whatever else happened to it.

use std::ops::RangeInclusive;

use stella_diff::unified_diff;

use super::compare::{Side, sketched};
use super::paths::is_inside;
use super::state::{State, Trust};
use super::timeline::Made;
use super::{ChangedFile, Content, Doubt, Replay, apply, sketch};
use crate::model::{Edit, EditAction, Fidelity};

impl Replay<'_> {
    /// The net effect on `path` of the tools' edits in a run of turns.
    pub(super) fn net_of_tools(
        &self,
        path: &str,
        turns: &RangeInclusive<u32>,
    ) -> Option<ChangedFile> {
        let visits = self.timeline.files.get(path)?.editing(turns);
        let made = visits.iter().flat_map(|(_, edited)| &edited.edits);
        let mut file =
            self.net_of(path, &Vec::from_iter(made.filter(|made| !made.edit.by_command)))?;
        file.moved_from =
            visits.iter().find_map(|(_, edited)| edited.moved_from.as_deref()).map(Into::into);
        Some(file)
    }

    /// What each of a turn's edits did to `path` by itself.
    pub(super) fn each_edit(&self, path: &str, turn: u32) -> Vec<ChangedFile> {
        let visits = self.timeline.files.get(path).map(|track| track.editing(&(turn..=turn)));
        let made = visits.iter().flatten().flat_map(|(_, edited)| &edited.edits);
        let is_tools = |made: &&Made<'_>| !made.edit.by_command;
        made.filter(is_tools).filter_map(|made| self.net_of(path, &[made])).collect()
    }

    fn net_of(&self, path: &str, made: &[&Made<'_>]) -> Option<ChangedFile> {
        let (first, last) = (made.first()?, made.last()?);
        let edits: Vec<&Edit> = made.iter().map(|made| made.edit).collect();
        let (mut before, after) =
            (Side::at(self.point(first.before)), Side::at(self.point(last.after)));
        if first.edit.before.is_some() && before.doubt == Some(Doubt::Contradicted) {
            // Whatever else was said of the file, the tool found this.
            before.doubt = None;
        }
        let is_target = first.edit.moved_to.is_some() && !after.is_absent();
        if is_target || matches!(first.edit.action, EditAction::Write { existed: None, .. }) {
            before = before.or_absent();
        }
        let mut file = ChangedFile {
            path: path.to_owned(),
            outside: !is_inside(path),
            moved_from: None,
            before: before.content(),
            after: after.content(),
            fidelity: Fidelity::Exact,
            doubt: before.doubt.max(after.doubt),
            hunks: None,
            line_counts: None,
        };
        let is_moved = edits.iter().any(|edit| edit.moved_to.is_some());
        let redone =
            before.state.as_ref().filter(|_| !is_moved).and_then(|state| redo(state, &edits));
        let is_redone = redone.as_ref().is_some_and(|state| state.text == Trust::Proved);
        let is_numbered = |edit: &&Edit| matches!(edit.action, EditAction::Hunks { .. });
        let is_pictured = |edit: &&Edit| edit.is_to_lines() && edit.shown.is_some();
        if let Some(redone) = &redone {
            file.after = redone.content();
            file.doubt = before.doubt.max((!is_redone).then_some(Doubt::Unconfirmed));
        }
        if is_redone && before.has_proved_text() {
            file.doubt = self.doubt_of_endings(path, before.state.iter().chain(&redone));
        } else if !is_moved
            && edits.iter().all(is_numbered)
            && let Some(net) = sketch::compose(&edits)
        {
            return as_hunks(file, net.hunks, net.line_counts);
        } else if is_redone && edits.iter().all(is_pictured) {
            // The agent's pictures confirm the lines around each edit, and no others.
            let [old, new] =
                [&file.before, &file.after].map(|side| str::from_utf8(side.bytes()?).ok());
            let diff = unified_diff(old?, new?, 3);
            let (hunks, counts) = (diff.to_string(), (diff.added as u64, diff.removed as u64));
            return as_hunks(file, hunks, counts);
        } else if redone.is_none() && edits.len() > 1 {
            // The two ends would show what others did in between.
            let is_in_place = edits.iter().all(|edit| edit.is_to_lines());
            file.doubt = file.doubt.max(Some(Doubt::Command));
            file.after = if is_in_place { Content::Unknown } else { file.after };
        }
        if file.doubt.is_some() {
            file.fidelity = Fidelity::Approximate;
        }
        if file.before == Content::Unknown || file.after == Content::Unknown {
            return sketched(file, &edits);
        }
        (file.before != file.after).then_some(file)
    }

    /// Line endings that the records leave out are those of a true copy of the file, if there is one.
    fn doubt_of_endings<'s>(
        &self,
        path: &str,
        mut states: impl Iterator<Item = &'s State>,
    ) -> Option<Doubt> {
        let copies = || [self.sources.now(path).content, self.sources.at_start(path)];
        let is_sure = states.all(|state| {
            state.endings > Trust::Guess || copies().iter().any(|copy| state.ends_lines_as(copy))
        });
        (!is_sure).then_some(Doubt::LineEndings)
    }
}

/// What `edits` alone make of `start`. Its text is proved if each of them surely did just that.
fn redo(start: &State, edits: &[&Edit]) -> Option<State> {
    let start = State { text: Trust::Proved, ..start.clone() };
    edits.iter().try_fold(start, |state, edit| apply::forwards(edit, Some(&state)).state)
}

/// A change of which only the hunks are proved.
fn as_hunks(file: ChangedFile, hunks: String, line_counts: (u64, u64)) -> Option<ChangedFile> {
    (!hunks.is_empty()).then_some(ChangedFile {
        before: Content::Unknown,
        after: Content::Unknown,
        doubt: None,
        hunks: Some(hunks),
        line_counts: Some(line_counts),
        ..file
    })
}
