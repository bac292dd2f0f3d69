//! A session's repository and work trees, as a replay of its edits asks about them.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gix_object::Kind;
use jiff::{SignedDuration, Timestamp};
use stella_diff::FileMode;
use stella_sessions::edits::{Content, Project, Version};
use stella_sessions::model::{Session, ToolKind};

use super::WorkTree;
use super::places::Place;
use super::trees::Trees;
use crate::repository::log::{Entry, Log};
use crate::{Id, Repository};

/// How long before a session a commit may be what it worked on, without being its `HEAD`.
const BEFORE: SignedDuration = SignedDuration::from_hours(48);
/// How long after a session its work is looked for, and in how many commits.
const AFTER: SignedDuration = SignedDuration::from_hours(14 * 24);
const MOST_LATER_COMMITS: usize = 300;
/// So many later versions of one file are enough.
const MOST_LATER_VERSIONS: usize = 6;
/// How many commits that no ref reaches are followed from the hashes in a session.
const MOST_NAMED: usize = 200;
/// How a file starts that git keeps elsewhere or in cipher, and so does not show.
const STAND_INS: [&[u8]; 2] = [b"version https://git-lfs.", b"\0GITCRYPT"];

pub(super) struct SessionProject<'a> {
    session: &'a Session,
    pub tree: WorkTree,
    repository: Option<Rc<Repository>>,
    /// The session's snapshots, if it keeps any.
    pub trees: Option<Trees>,
    /// Each other work tree's own view of the repository, while it exists.
    linked: RefCell<HashMap<String, Option<Rc<Repository>>>>,
    named: OnceCell<Vec<Entry>>,
}

impl<'a> SessionProject<'a> {
    pub fn new(session: &'a Session, tree: WorkTree) -> Self {
        let repository = tree.repository().map(Rc::new);
        let trees = Trees::of(session, &tree, repository.as_deref());
        Self {
            session,
            tree,
            repository,
            trees,
            linked: RefCell::default(),
            named: OnceCell::new(),
        }
    }

    /// The repository as seen from the work tree of `place`, unless that has been removed.
    fn checkout(&self, place: &Place) -> Option<Rc<Repository>> {
        let Some(worktree) = &place.worktree else {
            return self.repository.clone().filter(|_| !self.tree.is_removed());
        };
        // A record can name any folder, and only this repository's are read.
        let open = || {
            let linked = self.tree.repository_at(&self.tree.top_of(place)?)?;
            (linked.common_dir() == self.repository.as_ref()?.common_dir()).then(|| Rc::new(linked))
        };
        self.linked.borrow_mut().entry(worktree.clone()).or_insert_with(open).clone()
    }

    /// The commits that the session names and the `log` lacks, with their recent ancestors.
    fn named(&self, repository: &Repository, log: &Log, since: Timestamp) -> &[Entry] {
        self.named.get_or_init(|| {
            let tools =
                self.session.turns.iter().flat_map(|turn| turn.tools()).map(|(_, tool)| tool);
            let of_git = tools.filter(|tool| {
                tool.kind == ToolKind::Wait || tool.subject.as_str().contains("git ")
            });
            let words = of_git.flat_map(|tool| {
                let lines = tool.output.as_str().lines().take(20);
                lines.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric()))
            });
            let is_hash =
                |word: &&str| word.len() >= 7 && word.bytes().all(|b| b.is_ascii_hexdigit());
            let mut hashes: Vec<&str> = words.filter(is_hash).collect();
            hashes.extend(self.session.checkout.commit.as_deref());
            hashes.sort_unstable();
            hashes.dedup();
            let resolve = |hex| repository.objects.resolve(hex, Kind::Commit);
            let mut pending: Vec<Id> = hashes.into_iter().filter_map(resolve).collect();
            let mut seen: HashSet<Id> = match pending.is_empty() {
                true => HashSet::new(),
                false => log.entries.iter().map(|entry| entry.id).collect(),
            };
            let mut entries = Vec::new();
            while let Some(id) = pending.pop().filter(|_| entries.len() < MOST_NAMED) {
                if seen.insert(id)
                    && let Ok(commit) = repository.objects.commit(id)
                    && commit.committed_at >= since
                {
                    pending.extend(&commit.parents);
                    entries.push(Entry::from(commit));
                }
            }
            entries
        })
    }

    fn find_versions(&self, path: &str) -> Option<Vec<Version>> {
        let (repository, place) = (self.repository.as_ref()?, self.tree.place(Path::new(path))?);
        let started = self.session.turns.iter().find_map(|turn| turn.started_at)?;
        let (since, ended) = (started.checked_sub(BEFORE).ok()?, self.session.updated_at?);
        let log = self.tree.logs.since(repository, since);
        let recent =
            &log.entries[log.entries.partition_point(|entry| entry.committed_at < since)..];
        let (during, later) =
            recent.split_at(recent.partition_point(|entry| entry.committed_at <= ended));
        let later = later.iter().take(MOST_LATER_COMMITS);
        let later = later.take_while(|entry| entry.committed_at.duration_since(ended) <= AFTER);
        let changes = |entry: &&Entry| entry.changes(repository, place.path.as_bytes());
        let entries = during.iter().chain(self.named(repository, &log, since)).filter(changes);
        let entries = entries.chain(later.filter(changes).take(MOST_LATER_VERSIONS));

        let own = self.checkout(&place);
        let version = |entry: &Entry| {
            let mut version =
                Version::new(entry.id.to_string(), entry.authored_at, entry.committed_at);
            version.parent = entry.parents.first().map(Id::to_string);
            version.is_rewritten = entry.is_rewritten;
            let places = entry.made_in.as_deref().zip(own.as_deref());
            version.made_elsewhere = places.is_some_and(|(made_in, own)| made_in != own.git_dir());
            version
        };
        let mut versions: Vec<Version> = entries.map(version).collect();
        versions.sort_by_key(|version| version.committed_at);
        Some(versions)
    }

    /// A commit that has since been collected is one source fewer, and no problem.
    fn find_committed(&self, commit: &str, path: &str) -> Option<Content> {
        let place = self.tree.place(Path::new(path))?;
        let (objects, file) = match &self.trees {
            Some(trees) if trees.holds(commit) && place.worktree.is_some() => return None,
            Some(trees) if trees.holds(commit) => {
                (&trees.objects, trees.file(commit, &place.path)?)
            }
            _ => {
                let objects = &self.repository.as_ref()?.objects;
                let id = Id::from_hex(commit).or_else(|| objects.resolve(commit, Kind::Commit))?;
                (objects, objects.file(objects.commit(id).ok()?.tree, place.path.as_bytes()).ok()?)
            }
        };
        let Some(file) = file else { return Some(Content::Absent) };
        let bytes = objects.blob(file.id).ok().filter(|_| file.mode != FileMode::Symlink)?;
        (!STAND_INS.iter().any(|start| bytes.starts_with(start)))
            .then(|| Content::Bytes(bytes.into()))
    }
}

impl Project for SessionProject<'_> {
    fn committed(&self, commit: &str, path: &str) -> Content {
        self.find_committed(commit, path).unwrap_or(Content::Unknown)
    }

    fn versions(&self, path: &str) -> Vec<Version> {
        self.find_versions(path).unwrap_or_default()
    }

    fn head_at(&self, path: &str, time: Timestamp) -> Option<String> {
        let repository = self.checkout(&self.tree.place(Path::new(path))?)?;
        Some(self.tree.logs.logged_head(&repository, time)?.to_string())
    }

    fn starting_commit(&self) -> Option<String> {
        let head = self.tree.logs.head_at(self.repository.as_ref()?, self.session.started_at?)?;
        Some(head.to_string())
    }

    fn has_hooks(&self) -> bool {
        self.repository.as_ref().is_none_or(|repository| repository.has_hooks())
    }

    fn locate(&self, path: &str) -> Option<(PathBuf, String)> {
        let place = self.tree.place(Path::new(path))?;
        // What is left where a worktree was is not its content.
        let is_there = match place.worktree {
            Some(_) => self.checkout(&place).is_some(),
            None => !self.tree.is_removed(),
        };
        is_there.then_some((self.tree.top_of(&place)?, place.path))
    }
}
