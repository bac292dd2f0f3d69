//! What the reflogs remember: commits that no ref reaches, and where and by whom they were made.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::Repository;
use crate::error::or_report;
use crate::git::{CommitData, read_file};
use crate::{Error, Id};

#[derive(Debug, Default)]
pub(super) struct Reflogs {
    /// The commits that a ref moved to or from since the time asked for.
    pub visited: Vec<Id>,
    /// The git directory of the work tree where a commit was made.
    pub made_in: HashMap<Id, PathBuf>,
    /// The commits that were first made in this clone, rather than fetched or rewritten.
    pub made_here: HashSet<Id>,
    /// The email addresses under which git was run here.
    users: HashSet<String>,
    /// The second of the oldest entry.
    reach: Option<i64>,
}

impl Reflogs {
    pub fn read<'a>(
        repository: &Repository,
        branches: impl Iterator<Item = &'a str>,
        since: Timestamp,
        problems: &mut Vec<Error>,
    ) -> Self {
        let mut logs = Self::default();
        let mut read = |path: PathBuf, git_dir: Option<&Path>| {
            let bytes = or_report(read_file(&path), problems).flatten().unwrap_or_default();
            logs.add(&bytes, git_dir, since);
        };
        for git_dir in repository.git_dirs() {
            read(git_dir.join("logs/HEAD"), Some(&git_dir));
        }
        for branch in branches {
            read(repository.common_dir().join("logs/refs/heads").join(branch), None);
        }
        logs
    }

    /// Whether someone who never ran git here committed it, while the logs were being kept.
    pub fn came_from_elsewhere(&self, commit: &CommitData) -> bool {
        self.reach.is_some_and(|oldest| oldest <= commit.committed_at.as_second())
            && !self.users.contains(&commit.committer_email)
    }

    fn add(&mut self, log: &[u8], git_dir: Option<&Path>, since: Timestamp) {
        for entry in gix_ref::file::log::iter::forward(log).flatten() {
            let second = entry.signature.seconds();
            self.reach = Some(self.reach.map_or(second, |oldest| oldest.min(second)));
            self.users.insert(entry.signature.email.to_string());
            if second < since.as_second() {
                continue;
            }
            let ids = [entry.previous_oid(), entry.new_oid()];
            self.visited.extend(ids.into_iter().filter(|id| !id.is_null()).map(Id));
            if makes_new_commit(entry.message) {
                self.made_here.insert(Id(entry.new_oid()));
            }
            if let Some(git_dir) = git_dir.filter(|_| entry.message.starts_with(b"commit")) {
                self.made_in.insert(Id(entry.new_oid()), git_dir.to_owned());
            }
        }
    }
}

/// Whether a reflog's message is that of a new commit or a true merge.
fn makes_new_commit(message: &[u8]) -> bool {
    let message = String::from_utf8_lossy(message);
    let (action, detail) = message.split_once(": ").unwrap_or((&message, ""));
    matches!(action, "commit" | "commit (initial)" | "commit (merge)" | "revert")
        || detail.starts_with("Merge made by")
}

/// Where the last move of `HEAD` up to `time` left it.
pub(super) fn head_at(git_dir: &Path, time: Timestamp) -> Option<Id> {
    let log = read_file(&git_dir.join("logs/HEAD")).ok()??;
    let entries = gix_ref::file::log::iter::forward(&log).flatten();
    let last = entries.filter(|entry| entry.signature.seconds() <= time.as_second()).last()?;
    Some(Id(last.new_oid()))
}
