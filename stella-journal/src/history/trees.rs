//! The git trees that an agent recorded of a work tree.

use std::collections::HashMap;

use stella_sessions::model::{Checkpoint, Event, EventKind, FileHistory, Session};

use super::WorkTree;
use crate::git::{Difference, Objects};
use crate::{Change, File, Id, Repository, State};

/// A session's snapshots, each known by the hash in its record.
pub(super) struct Trees {
    pub objects: Objects,
    /// Whether each was made by `git stash`.
    recorded: HashMap<String, bool>,
    /// The way from the top to the session's folder.
    folder: Vec<u8>,
}

/// One snapshot: a tree, and for a stash the tree of its untracked files.
#[derive(Clone, Copy)]
struct Snapshot {
    tracked: Id,
    untracked: Option<Id>,
}

/// The hash of the snapshot that `event` is, and whether it is a stash.
pub(super) fn snapshot_in(event: &Event) -> Option<(&str, bool)> {
    let EventKind::Checkpoint(checkpoint) = &event.kind else { return None };
    match &**checkpoint {
        Checkpoint::Tree { id } => Some((id, false)),
        Checkpoint::Stash { commit } => Some((commit, true)),
        _ => None,
    }
}

impl Trees {
    /// An agent's store can borrow the repository's objects by a path that has since changed, so
    /// both are searched.
    pub fn of(session: &Session, tree: &WorkTree, repository: Option<&Repository>) -> Option<Self> {
        let FileHistory::Snapshots(stores) = &session.file_history else { return None };
        let stores = stores
            .iter()
            .map(|store| store.as_path())
            .filter(|store| store.join("objects").is_dir());
        let open = |git_dir| Objects::open(git_dir).map_err(|error| tree.problems.add(error)).ok();
        let all = stores.chain(repository.map(Repository::common_dir)).filter_map(open);
        let events = session.turns.iter().flat_map(|turn| &turn.events);
        Some(Self {
            objects: all.reduce(Objects::and)?,
            recorded: events
                .filter_map(snapshot_in)
                .map(|(hex, stash)| (hex.to_owned(), stash))
                .collect(),
            folder: tree.at_top(b""),
        })
    }

    pub fn holds(&self, hex: &str) -> bool {
        self.recorded.contains_key(hex)
    }

    /// What a snapshot has at `path`, which is counted from the top, if it can still be read.
    pub fn file(&self, hex: &str, path: &str) -> Option<Option<File>> {
        let snapshot = self.snapshot(hex)?;
        self.file_in(snapshot, path.as_bytes().strip_prefix(self.root(snapshot))?)
    }

    /// What differs between two snapshots, by its paths from the top, if all of it can be read.
    pub fn changes(&self, from: &str, to: &str) -> Option<Vec<Change>> {
        let (from, to) = (self.snapshot(from)?, self.snapshot(to)?);
        let mut paths = Vec::new();
        for (old, new) in [(Some(from.tracked), Some(to.tracked)), (from.untracked, to.untracked)] {
            let Difference { changes, problems } = self.objects.difference(old, new);
            problems.is_empty().then(|| paths.extend(changes))?;
        }
        let mut changes = paths;
        if from.untracked.or(to.untracked).is_some() {
            // A file that became tracked went from one tree to the other.
            changes.sort_by(|a, b| a.path.cmp(&b.path));
            changes.dedup_by(|a, b| a.path == b.path);
            for change in &mut changes {
                change.before = State::from(self.file_in(from, &change.path)?);
                change.after = State::from(self.file_in(to, &change.path)?);
            }
            changes.retain(|change| change.before != change.after);
        }
        if !self.root(from).is_empty() && !self.root(to).is_empty() {
            changes
                .iter_mut()
                .for_each(|change| drop(change.path.splice(..0, self.folder.clone())));
        }
        Some(changes)
    }

    fn file_in(&self, snapshot: Snapshot, path: &[u8]) -> Option<Option<File>> {
        match (self.objects.file(snapshot.tracked, path).ok()?, snapshot.untracked) {
            (None, Some(untracked)) => self.objects.file(untracked, path).ok(),
            (file, _) => Some(file),
        }
    }

    /// The way from the top to what a snapshot is of. An agent that keeps a repository of its own
    /// may take only the session's folder, which the snapshot then does not hold.
    fn root(&self, snapshot: Snapshot) -> &[u8] {
        let Some(folder) = self.folder.strip_suffix(b"/") else { return b"" };
        let mut trees = snapshot.untracked.into_iter().chain([snapshot.tracked]);
        if trees.any(|tree| self.objects.has_folder(tree, folder)) { b"" } else { &self.folder }
    }

    fn snapshot(&self, hex: &str) -> Option<Snapshot> {
        let id = Id::from_hex(hex)?;
        if self.objects.is_tree(id) {
            return Some(Snapshot { tracked: id, untracked: None });
        }
        let commit = self.objects.commit(id).ok()?;
        let untracked =
            match commit.parents.get(2).filter(|_| self.recorded.get(hex) == Some(&true)) {
                Some(parent) => Some(self.objects.commit(*parent).ok()?.tree),
                None => None,
            };
        Some(Snapshot { tracked: commit.tree, untracked })
    }
}
