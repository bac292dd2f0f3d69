//! The history of a session whose agent records its edits.

use stella_sessions::edits::{ChangedFile, Content, Replay};
use stella_sessions::model::{self, Session, Turn};

use super::delta::{Blob, Delta, Deltas, Record, Side};
use super::{ChangeSource, FileAt, WorkTree};

pub struct Replayed<'a> {
    session: &'a Session,
    tree: WorkTree,
    replay: Replay<'a>,
}

impl<'a> Replayed<'a> {
    pub fn new(session: &'a Session, tree: WorkTree) -> Self {
        let mut replay = Replay::new(session);
        if let Some(folder) = tree.folder() {
            replay = replay.with_workspace(folder);
        }
        if let Some(repository) = tree.repository() {
            if let Some(head) = session.started_at.and_then(|at| repository.head_at(at)) {
                replay = replay.with_starting_commit(head.to_string());
            }
            let tree = tree.clone();
            // A commit that has since been collected is one source fewer, and no problem.
            replay = replay.with_blobs(move |commit, path| {
                match repository.file(commit, tree.at_top(path.as_bytes())) {
                    Ok(Some(bytes)) => Content::Bytes(bytes.into()),
                    Ok(None) => Content::Absent,
                    Err(_) => Content::Unknown,
                }
            });
        }
        Self { session, tree, replay }
    }

    /// The replay's name for a path from the top.
    fn name(&self, path: &str) -> String {
        let whole = || self.tree.as_recorded(path).to_string_lossy().into_owned();
        self.tree.in_folder(path).map_or_else(whole, str::to_owned)
    }

    /// Gives an edit that went through a link the path of the file that it changed, unless that
    /// file has a change of its own.
    fn follow_links(&self, files: &mut [Delta]) {
        for index in 0..files.len() {
            let delta = &files[index];
            let is_edit = !delta.outside && !matches!(delta.after, Side::Absent);
            let target = is_edit.then(|| self.tree.linked(&String::from_utf8_lossy(&delta.path)));
            let is_free =
                |target: &String| files.iter().all(|other| other.path != target.as_bytes());
            if let Some(target) = target.flatten().filter(is_free) {
                let delta = &mut files[index];
                let link = std::mem::replace(&mut delta.path, target.into_bytes());
                let link = String::from_utf8_lossy(&link);
                delta.fidelity = delta.fidelity.min(model::Fidelity::Approximate);
                delta.reason = Some(format!("It was edited as {link}, which is now a link to it."));
            }
        }
    }

    fn delta(&self, file: ChangedFile) -> Delta {
        let from_top = match file.outside {
            true => self.tree.name(&file.path).map(String::into_bytes),
            false => Some(self.tree.at_top(file.path.as_bytes())),
        };
        Delta {
            outside: from_top.is_none(),
            path: from_top.unwrap_or_else(|| file.path.into_bytes()),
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
    fn deltas(&self, turns: &[Turn], wanted: &dyn Fn(&[u8]) -> bool) -> Deltas {
        let span = turns.first().zip(turns.last());
        let found = span.map(|(first, last)| self.replay.turns(first.number..=last.number));
        let found = found.unwrap_or_default();
        let gaps = found.why_incomplete().into_iter().collect();
        let deltas = found.files.into_iter().map(|file| self.delta(file));
        let mut files: Vec<Delta> = deltas.collect();
        self.follow_links(&mut files);
        files.retain(|delta| wanted(&delta.path));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Deltas { source: Some(ChangeSource::Edits), files, gaps }
    }

    fn file_after(&self, turn: &Turn, path: &str) -> FileAt {
        let found = self.replay.file_after(turn.number, &self.name(path));
        let reason = found.doubt.map(|doubt| doubt.to_string());
        FileAt::new(side(found.content), found.fidelity, reason)
    }

    fn revisions(&self, path: &str) -> Vec<(&Turn, Delta)> {
        let own = |(number, file)| {
            let turn = self.session.turn(number)?;
            (turn.history != model::History::Inherited).then(|| (turn, self.delta(file)))
        };
        self.replay.history(&self.name(path)).into_iter().filter_map(own).collect()
    }
}

fn side(content: Content) -> Side {
    match content {
        Content::Bytes(bytes) => Side::Present(Blob { content: Some(bytes), ..Blob::default() }),
        Content::Absent => Side::Absent,
        Content::Unknown => Side::Unknown,
    }
}
