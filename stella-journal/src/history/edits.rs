//! The history of a session whose agent records its edits.

use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;

use stella_sessions::edits::{self, ChangedFile, Content, Replay, name_of};
use stella_sessions::model::{Fidelity, History, Session, Turn};

use super::delta::{Blob, Delta, Deltas, Later, Record, Side, Wanted};
use super::project::SessionProject;
use super::{ChangeSource, FileAt, WorkTree};

pub struct Replayed<'a> {
    session: &'a Session,
    project: Rc<SessionProject<'a>>,
    replay: Replay<'a>,
}

impl<'a> Replayed<'a> {
    pub fn new(session: &'a Session, project: Rc<SessionProject<'a>>) -> Self {
        let replay = Replay::in_project(session, project.clone());
        Self { session, project, replay }
    }

    pub fn with_turn_diffs(self) -> Self {
        Self { replay: self.replay.with_turn_diffs(), ..self }
    }

    fn tree(&self) -> &WorkTree {
        &self.project.tree
    }

    /// The replay's names for the edited files that are at `path` in some work tree.
    fn names(&self, path: &str) -> Vec<&str> {
        let file_name = path.rsplit('/').next().unwrap_or_default();
        let is_it = |name: &&str| self.tree().name(name).is_some_and(|placed| placed == path);
        let mut names: Vec<&str> = self
            .replay
            .edited_paths()
            .filter(|name| name.ends_with(file_name))
            .filter(is_it)
            .collect();
        names.sort_unstable();
        names
    }

    fn collect(
        &self,
        turns: &[Turn],
        wanted: Wanted<'_>,
        replay: impl FnOnce(RangeInclusive<u32>) -> edits::Changes,
    ) -> Deltas {
        let span = turns.first().zip(turns.last());
        let found =
            span.map(|(first, last)| replay(first.number..=last.number)).unwrap_or_default();
        let gaps = found.why_incomplete().into_iter().collect();
        let mut files: Vec<Delta> = found.files.into_iter().map(|file| self.delta(file)).collect();
        self.follow_links(&mut files);
        files.retain(|delta| wanted(&delta.path));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Deltas { source: Some(ChangeSource::Edits), files, gaps }
    }

    /// Gives an edit that went through a link the path of the file that it changed, unless that
    /// file has a change of its own.
    fn follow_links(&self, files: &mut [Delta]) {
        for index in 0..files.len() {
            let delta = &files[index];
            let is_edit = !delta.outside && !matches!(delta.after, Side::Absent);
            let target = is_edit.then(|| self.tree().linked(&String::from_utf8_lossy(&delta.path)));
            let is_free =
                |target: &String| files.iter().all(|other| other.path != target.as_bytes());
            if let Some(target) = target.flatten().filter(is_free) {
                let delta = &mut files[index];
                let link = std::mem::replace(&mut delta.path, target.into_bytes());
                let link = String::from_utf8_lossy(&link);
                delta.fidelity = delta.fidelity.min(Fidelity::Approximate);
                delta.reason = Some(format!("It was edited as {link}, which is now a link to it."));
            }
        }
    }

    fn delta(&self, file: ChangedFile) -> Delta {
        let place = self.tree().place(Path::new(&file.path));
        let outside = place.is_none();
        let (path, worktree) =
            place.map_or((file.path, None), |place| (place.path, place.worktree));
        Delta {
            path: path.into_bytes(),
            outside,
            worktree,
            before: side(file.before),
            after: side(file.after),
            fidelity: file.fidelity,
            reason: file.doubt.map(|doubt| doubt.to_string()),
            hunks: file.hunks,
            line_counts: file.line_counts,
            ..Delta::default()
        }
    }
}

impl Record for Replayed<'_> {
    fn deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas {
        self.collect(turns, wanted, |numbers| self.replay.turns(numbers))
    }

    fn tool_deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas {
        self.collect(turns, wanted, |numbers| self.replay.edits_alone(numbers))
    }

    /// Of several work trees, it is that in which the session last edited the file.
    fn file_after(&self, turn: &Turn, path: &str, later: Later<'_>) -> FileAt {
        let last_edit =
            |name: &str| self.replay.turns_editing(name).filter(|&n| n <= turn.number).last();
        let edited =
            self.names(path).into_iter().filter_map(|name| Some((last_edit(name)?, name))).max();
        let own = || name_of(self.session.workspace.as_deref(), &self.tree().as_recorded(path));
        let name = edited.map_or_else(own, |(_, name)| name.to_owned());
        let top = self.tree().place(Path::new(&name)).and_then(|place| self.tree().top_of(&place));
        let found = self.replay.file_after_undoing(turn.number, &name, |since| {
            top.map(|top| later(&top, since)).unwrap_or_default()
        });
        let reason = found.doubt.map(|doubt| doubt.to_string());
        FileAt::new(side(found.content), found.fidelity, reason)
    }

    fn revisions(&self, path: &str) -> Vec<(&Turn, Delta)> {
        let own = |(number, file)| {
            let turn = self.session.turn(number)?;
            (turn.history != History::Inherited).then(|| (turn, self.delta(file)))
        };
        self.names(path)
            .into_iter()
            .flat_map(|name| self.replay.writing(name))
            .filter_map(own)
            .collect()
    }
}

fn side(content: Content) -> Side {
    match content {
        Content::Bytes(bytes) => Side::Present(Blob { content: Some(bytes), ..Blob::default() }),
        Content::Absent => Side::Absent,
        Content::Unknown => Side::Unknown,
    }
}
