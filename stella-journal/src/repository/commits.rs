//! Listing a repository's recent commits, and what became of them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use gix_object::Kind;
use jiff::{SignedDuration, Timestamp};

use super::Repository;
use super::reflog::{self, Reflogs};
use crate::error::or_report;
use crate::git::{CommitData, read_file, refs};
use crate::{Change, Error, Id, Listing};

/// A child can be dated before its parent, so a walk goes this much further than it was asked to.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);

/// The first parts of the names of branches on which tools keep checkpoints and data of their own.
const TOOL_BRANCHES: &[&str] =
    &["beads-metadata", "beads-sync", "dura", "entire", "gh-pages", "git-annex", "gitbutler"];
/// What `git revert` writes before the hash.
const REVERTS: &str = "This reverts commit ";

/// A commit of a workspace's repository.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// Its hash.
    pub id: Id,
    /// The first line of its message.
    pub subject: String,
    /// Its author's name.
    pub author: String,
    /// When it was first made. An amend or a rebase keeps this.
    pub authored_at: Timestamp,
    /// When it was made in this form.
    pub committed_at: Timestamp,
    /// Whether a branch, a remote's branch, a tag or any work tree's `HEAD` leads to it.
    pub reachable: bool,
    /// The reachable commit whose message says that it reverts this one, unless that was
    /// reverted in turn.
    pub reverted_by: Option<Id>,
    pub(crate) parents: Vec<Id>,
    pub(crate) tree: Id,
    /// The git directory of the work tree where it was made, if a reflog says.
    pub(crate) made_in: Option<PathBuf>,
    /// Whether a reflog says that it was first made in this clone.
    pub(crate) made_here: bool,
    pub(crate) from_elsewhere: bool,
    pub(crate) author_email: String,
    /// Its committer's name.
    pub(crate) committer: String,
    /// Whether only a tool's own branch leads to it.
    pub(crate) is_checkpoint: bool,
    pub(crate) is_revert: bool,
}

impl Repository {
    /// The commits committed at or after `since`, oldest first.
    ///
    /// Those that no ref reaches any more are found through the reflogs, and through `named`:
    /// hashes, perhaps abbreviated, that the caller has seen. One that names no commit is ignored.
    pub fn commits<'a>(
        &self,
        since: Timestamp,
        named: impl IntoIterator<Item = &'a str>,
    ) -> Listing<Commit> {
        let mut walk = Walk::new(self, since);
        let branches = refs::list(self.common_dir(), "refs/heads/").report_to(&mut walk.problems);
        let remote = refs::list(self.common_dir(), "refs/remotes/").report_to(&mut walk.problems);
        let remote =
            remote.iter().map(|(name, id)| (name.split_once('/').map_or("", |n| n.1), *id));
        let all = branches.iter().map(|(name, id)| (name.as_str(), *id)).chain(remote);
        let (of_tools, of_people): (Vec<_>, Vec<_>) = all.partition(|(name, _)| is_tools(name));
        let tips = self.other_tips(&mut walk.problems);
        walk.extend(of_people.iter().map(|&(_, id)| id).chain(tips), true);
        let work = walk.found.len();
        walk.extend(of_tools.iter().map(|&(_, id)| id), true);
        let reachable = walk.found.len();

        let names = branches.iter().map(|(name, _)| name.as_str()).filter(|name| !is_tools(name));
        let mut logs = Reflogs::read(self, names, since, &mut walk.problems);
        let named = named.into_iter().filter_map(|hex| self.objects.resolve(hex, Kind::Commit));
        walk.extend(logs.visited.drain(..).chain(named), false);

        let reverts = self.reverts(&walk.found[..work]);
        let describe = |(index, commit): (usize, CommitData)| Commit {
            id: commit.id,
            subject: commit.message.lines().next().unwrap_or_default().to_owned(),
            authored_at: commit.authored_at,
            committed_at: commit.committed_at,
            reachable: index < reachable,
            reverted_by: reverted_by(commit.id, &reverts),
            made_in: logs.made_in.remove(&commit.id),
            from_elsewhere: logs.came_from_elsewhere(&commit),
            made_here: logs.made_here.contains(&commit.id),
            is_checkpoint: (work..reachable).contains(&index)
                && !logs.made_here.contains(&commit.id),
            is_revert: commit.message.contains(REVERTS),
            author_email: commit.author_email,
            committer: commit.committer,
            tree: commit.tree,
            author: commit.author,
            parents: commit.parents,
        };
        let mut items: Vec<Commit> = walk.found.into_iter().enumerate().map(describe).collect();
        items.retain(|commit| commit.committed_at.as_second() >= since.as_second());
        sort_oldest_first(&mut items);
        Listing { items, problems: walk.problems }
    }

    /// What a commit changed, in git's order. A merge has no changes of its own.
    pub(crate) fn changes_of(&self, commit: &Commit) -> Listing<Change> {
        let parent = match commit.parents[..] {
            [] => None,
            [parent] => match self.objects.commit(parent) {
                Ok(parent) => Some(parent.tree),
                Err(error) => return Listing { items: Vec::new(), problems: vec![error] },
            },
            _ => return Listing::default(),
        };
        let found = self.objects.difference(parent, Some(commit.tree));
        Listing { items: found.changes, problems: found.problems }
    }

    /// The commit that this work tree had checked out at that time, by its reflog. Where the
    /// reflog does not reach, it is the latest ancestor of `HEAD` that is no newer.
    pub fn head_at(&self, time: Timestamp) -> Option<Id> {
        reflog::head_at(self.git_dir(), time).or_else(|| {
            let read = |id: Option<Id>| self.objects.commit(id?).ok();
            std::iter::successors(read(self.head()), |commit| read(commit.parents.first().copied()))
                .find_map(|commit| (commit.committed_at <= time).then_some(commit.id))
        })
    }

    fn head(&self) -> Option<Id> {
        let head = String::from_utf8(read_file(&self.git_dir().join("HEAD")).ok()??).ok()?;
        let Some(branch) = head.trim_end().strip_prefix("ref: refs/heads/") else {
            return Id::from_hex(head.trim_end());
        };
        let mut branches = refs::list(self.common_dir(), "refs/heads/").items.into_iter();
        branches.find_map(|(name, id)| (name == branch).then_some(id))
    }

    /// Each commit that `git revert`'s message names, with the commits that say so. With
    /// `--reference` the hash is abbreviated.
    fn reverts(&self, commits: &[CommitData]) -> HashMap<Id, Vec<Id>> {
        let mut reverts: HashMap<Id, Vec<Id>> = HashMap::new();
        for commit in commits {
            for rest in commit.message.split(REVERTS).skip(1) {
                let hex = rest.split(|c: char| !c.is_ascii_hexdigit()).next().unwrap_or_default();
                if let Some(reverted) = self.objects.resolve(hex, Kind::Commit) {
                    reverts.entry(reverted).or_default().push(commit.id);
                }
            }
        }
        reverts
    }

    /// The commits of tags and detached heads. Stashes and notes are not work.
    fn other_tips(&self, problems: &mut Vec<Error>) -> Vec<Id> {
        let mut tips = Vec::new();
        for (_, id) in refs::list(self.common_dir(), "refs/tags/").report_to(problems) {
            tips.extend(or_report(self.objects.peel(id), problems).flatten());
        }
        for git_dir in self.git_dirs() {
            let head = or_report(read_file(&git_dir.join("HEAD")), problems).flatten();
            tips.extend(ids_in(&head.unwrap_or_default()));
        }
        tips
    }
}

struct Walk<'a> {
    repository: &'a Repository,
    oldest: Timestamp,
    /// In a shallow clone, the commits whose parents were not fetched.
    shallow: HashSet<Id>,
    seen: HashSet<Id>,
    found: Vec<CommitData>,
    problems: Vec<Error>,
}

impl<'a> Walk<'a> {
    fn new(repository: &'a Repository, since: Timestamp) -> Self {
        let mut problems = Vec::new();
        let shallow = or_report(read_file(&repository.common_dir().join("shallow")), &mut problems);
        Self {
            repository,
            oldest: since.checked_sub(CLOCK_SKEW).unwrap_or(Timestamp::MIN),
            shallow: ids_in(&shallow.flatten().unwrap_or_default()).collect(),
            seen: HashSet::new(),
            found: Vec::new(),
            problems,
        }
    }

    /// What no ref reaches may have been collected, so only `must_exist` makes a gap a problem.
    fn extend(&mut self, tips: impl Iterator<Item = Id>, must_exist: bool) {
        let mut pending: Vec<Id> = tips.collect();
        while let Some(id) = pending.pop() {
            if !self.seen.insert(id) {
                continue;
            }
            match self.repository.objects.commit(id) {
                Ok(commit) if commit.committed_at < self.oldest => {}
                Ok(mut commit) => {
                    if self.shallow.contains(&id) {
                        commit.parents.clear();
                    }
                    pending.extend(&commit.parents);
                    self.found.push(commit);
                }
                Err(error) if must_exist => self.problems.push(error),
                Err(_) => {}
            }
        }
    }
}

fn ids_in(lines: &[u8]) -> impl Iterator<Item = Id> {
    lines.split(|&byte| byte == b'\n').filter_map(|line| Id::from_hex(str::from_utf8(line).ok()?))
}

fn is_tools(branch: &str) -> bool {
    let first = branch.split('/').next().unwrap_or_default();
    TOOL_BRANCHES.contains(&first)
        || branch.split('/').any(|part| matches!(part, "checkpoint" | "checkpoints"))
}

/// A revert stands if the chain of reverts after it has an even length. Abbreviated hashes can
/// close the chain into a ring, so its length is limited.
fn reverted_by(id: Id, reverts: &HashMap<Id, Vec<Id>>) -> Option<Id> {
    let stands = |revert: &Id| {
        let chain = std::iter::successors(Some(revert), |id| reverts.get(id)?.first());
        chain.take(reverts.len()).count() % 2 == 1
    };
    reverts.get(&id)?.iter().copied().find(stands)
}

/// Commits of one second are put after their parents.
fn sort_oldest_first(commits: &mut [Commit]) {
    commits.sort_by_key(|commit| (commit.committed_at, commit.id));
    for same_second in commits.chunk_by_mut(|a, b| a.committed_at == b.committed_at) {
        let parents: HashMap<Id, Id> =
            same_second.iter().filter_map(|c| Some((c.id, *c.parents.first()?))).collect();
        same_second.sort_by_cached_key(|commit| {
            std::iter::successors(Some(&commit.id), |id| parents.get(id)).count()
        });
    }
}
