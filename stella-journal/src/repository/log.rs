//! A repository's history, read once for all the sessions that ask about it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use jiff::Timestamp;

use super::{Commit, Repository};
use crate::Id;
use crate::git::{CommitData, read_file};

/// What has been read of each repository. Its clones share that.
#[derive(Clone, Debug, Default)]
pub(crate) struct Logs {
    commits: Arc<Mutex<HashMap<PathBuf, Arc<Log>>>>,
    heads: Arc<Mutex<HashMap<PathBuf, Head>>>,
}

/// The commits since some time, oldest first.
#[derive(Debug)]
pub(crate) struct Log {
    since: Timestamp,
    pub entries: Vec<Entry>,
}

/// A commit, and once they are asked for the paths that it changed.
#[derive(Debug)]
pub(crate) struct Entry {
    pub id: Id,
    pub parents: Vec<Id>,
    pub authored_at: Timestamp,
    pub committed_at: Timestamp,
    /// The git directory of the work tree where it was made, if a reflog says.
    pub made_in: Option<PathBuf>,
    /// Whether it was committed later than it was written, or by someone else.
    pub is_rewritten: bool,
    tree: Id,
    /// That of its first parent, if that has been read already.
    parent_tree: Option<Id>,
    paths: OnceLock<Vec<Vec<u8>>>,
}

/// Where one work tree's `HEAD` has been.
#[derive(Debug)]
struct Head {
    /// Its reflog: the second of each move, and where it led.
    moves: Vec<(i64, Id)>,
    /// Its first parents as far as they have been read, newest first, and the next one.
    ancestors: Vec<(Timestamp, Id)>,
    next: Option<Id>,
}

impl Logs {
    /// At least the commits since that time.
    pub fn since(&self, repository: &Repository, since: Timestamp) -> Arc<Log> {
        let mut logs = lock(&self.commits);
        let mut since = since;
        if let Some(log) = logs.get(repository.common_dir()) {
            if log.since <= since {
                return Arc::clone(log);
            }
            // Each new reading goes at least twice as far, so that all of them cost as much as two.
            let newest = log.entries.last().map_or(log.since, |entry| entry.committed_at);
            since =
                since.min(log.since.checked_sub(newest.duration_since(log.since)).unwrap_or(since));
        }
        // Damage is one witness fewer, and `commits` reports it.
        let commits = repository.commits(since, []).items;
        let trees: HashMap<Id, Id> =
            commits.iter().map(|commit| (commit.id, commit.tree)).collect();
        let entry = |commit: Commit| Entry {
            parent_tree: commit.parents.first().and_then(|parent| trees.get(parent)).copied(),
            ..commit.into()
        };
        let entries = commits.into_iter().map(entry).collect();
        let log = Arc::new(Log { since, entries });
        logs.insert(repository.common_dir().to_owned(), Arc::clone(&log));
        log
    }

    /// Where the reflog of the repository's work tree says that `HEAD` was at that time.
    pub fn logged_head(&self, repository: &Repository, time: Timestamp) -> Option<Id> {
        self.with_head(repository, |head| {
            head.moves.iter().rfind(|(second, _)| *second <= time.as_second()).map(|(_, id)| *id)
        })
    }

    /// As [`Repository::head_at`].
    pub fn head_at(&self, repository: &Repository, time: Timestamp) -> Option<Id> {
        self.logged_head(repository, time).or_else(|| {
            self.with_head(repository, |head| {
                let known = head.ancestors.iter().find(|(at, _)| *at <= time).copied();
                let mut more = std::iter::from_fn(|| head.read_next(repository));
                known.or_else(|| more.find(|(at, _)| *at <= time)).map(|(_, id)| id)
            })
        })
    }

    /// The commit that is so many first parents back from `HEAD`.
    pub fn ancestor(&self, repository: &Repository, back: usize) -> Option<Id> {
        self.with_head(repository, |head| {
            while head.ancestors.len() <= back {
                head.read_next(repository)?;
            }
            Some(head.ancestors[back].1)
        })
    }

    fn with_head<R>(&self, repository: &Repository, work: impl FnOnce(&mut Head) -> R) -> R {
        let mut heads = lock(&self.heads);
        let git_dir = repository.git_dir();
        work(heads.entry(git_dir.to_owned()).or_insert_with(|| Head {
            moves: moves(git_dir),
            ancestors: Vec::new(),
            next: repository.head_at(Timestamp::MAX),
        }))
    }
}

impl Head {
    fn read_next(&mut self, repository: &Repository) -> Option<(Timestamp, Id)> {
        let commit = repository.objects.commit(self.next.take()?).ok()?;
        self.next = commit.parents.first().copied();
        self.ancestors.push((commit.committed_at, commit.id));
        self.ancestors.last().copied()
    }
}

fn moves(git_dir: &Path) -> Vec<(i64, Id)> {
    let log = read_file(&git_dir.join("logs/HEAD")).ok().flatten().unwrap_or_default();
    let entries = gix_ref::file::log::iter::forward(&log).flatten();
    entries.map(|entry| (entry.signature.seconds(), Id(entry.new_oid()))).collect()
}

impl Entry {
    /// Whether the file at `path` is not as any of the commit's parents has it.
    pub fn changes(&self, repository: &Repository, path: &[u8]) -> bool {
        let objects = &repository.objects;
        let tree_of = |commit: &Id| Some(objects.commit(*commit).ok()?.tree);
        if let [parent] = &self.parents[..] {
            let paths = self.paths.get_or_init(|| {
                let old = self.parent_tree.or_else(|| tree_of(parent));
                let found = old.map(|old| objects.difference(Some(old), Some(self.tree)));
                found
                    .into_iter()
                    .flat_map(|found| found.changes)
                    .map(|change| change.path)
                    .collect()
            });
            return paths.iter().any(|changed| changed == path);
        }
        let Ok(Some(file)) = objects.file(self.tree, path) else { return false };
        let differs =
            |tree: Id| objects.file(tree, path).is_ok_and(|old| old.as_ref() != Some(&file));
        self.parents.iter().all(|parent| tree_of(parent).is_some_and(differs))
    }
}

impl From<Commit> for Entry {
    fn from(commit: Commit) -> Self {
        let is_rewritten =
            (commit.authored_at, &commit.author) != (commit.committed_at, &commit.committer);
        let Commit { id, parents, authored_at, committed_at, made_in, tree, .. } = commit;
        Self {
            id,
            parents,
            authored_at,
            committed_at,
            made_in,
            is_rewritten,
            tree,
            parent_tree: None,
            paths: OnceLock::new(),
        }
    }
}

impl From<CommitData> for Entry {
    fn from(commit: CommitData) -> Self {
        let is_rewritten =
            (commit.authored_at, &commit.author) != (commit.committed_at, &commit.committer);
        let CommitData { id, parents, authored_at, committed_at, tree, .. } = commit;
        Self {
            id,
            parents,
            authored_at,
            committed_at,
            made_in: None,
            is_rewritten,
            tree,
            parent_tree: None,
            paths: OnceLock::new(),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
