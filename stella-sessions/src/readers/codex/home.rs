//! Codex's folder, and the rollouts in it.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::replay::ForkPoints;
use super::rollout::Rollout;
use crate::records::{Lines, list_folder};
use crate::{Environment, Found, Problem, Stamp, map_parallel};

pub(super) const SESSIONS: &str = "sessions";
pub(super) const ARCHIVE: &str = "archived_sessions";
/// Rollouts are filed by year, month and day. The bound ends a loop of symbolic links.
const DEEPEST_FOLDER: usize = 4;

/// Every rollout that a session might refer to.
#[derive(Debug)]
pub(super) struct Home {
    pub environment: Environment,
    /// `None` for rollouts that were taken out of Codex's folder.
    pub root: Option<PathBuf>,
    /// Each thread's rollouts together, oldest first.
    rollouts: Vec<Rollout>,
    /// The threads' names, and the stamp of the index that they were read from.
    titles: Mutex<(Stamp, HashMap<String, String>)>,
    pub fork_points: ForkPoints,
}

impl Home {
    /// The rollouts under Codex's `root`. Those that cannot be used are accounted for in `found`.
    pub fn at(environment: &Environment, root: &Path, found: &mut Found) -> Self {
        Self::new(environment, Some(root), identify_all(&files_under(root, found), found))
    }

    /// `rollout`, with those that are kept beside it, among which its relatives may be.
    pub fn around(environment: &Environment, rollout: Rollout) -> Self {
        let others = &mut Found::default();
        let path = rollout.path.clone();
        let mut folders = path.ancestors().skip(1).take(DEEPEST_FOLDER);
        let store = folders.find(|folder| folder.ends_with(SESSIONS) || folder.ends_with(ARCHIVE));
        let root = store.and_then(Path::parent);
        let mut files = Vec::new();
        match (root, path.parent()) {
            (Some(root), _) => files = files_under(root, others),
            (None, Some(folder)) => collect(folder, 1, &mut files, &mut others.problems),
            (None, None) => {}
        }
        files.retain(|file| *file != path && Rollout::is_named_as_one(file));
        let mut rollouts = vec![rollout];
        rollouts.extend(identify_all(&files, others));
        Self::new(environment, root, rollouts)
    }

    /// Of two files of one rollout, the earlier in `rollouts` is its main one.
    fn new(environment: &Environment, root: Option<&Path>, mut rollouts: Vec<Rollout>) -> Self {
        rollouts.sort_by(|a, b| a.order().cmp(&b.order()));
        rollouts.dedup_by(|later, kept| {
            let is_duplicate = later.order() == kept.order();
            // A link leads to the same file again.
            let real = |path: &PathBuf| path.canonicalize().ok();
            if is_duplicate && kept.paths().all(|path| real(path) != real(&later.path)) {
                kept.duplicates.push(std::mem::take(&mut later.path));
            }
            is_duplicate
        });
        let (environment, root) = (environment.clone(), root.map(Path::to_owned));
        Self {
            environment,
            root,
            rollouts,
            titles: Mutex::default(),
            fork_points: ForkPoints::default(),
        }
    }

    /// Where each thread's rollouts are, for [`thread_at`](Self::thread_at).
    pub fn threads(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        self.rollouts.chunk_by(|a, b| a.thread == b.thread).map(move |thread| {
            end += thread.len();
            end - thread.len()..end
        })
    }

    /// One thread's rollouts, oldest first. There is at least one.
    pub fn thread_at(&self, place: &Range<usize>) -> &[Rollout] {
        &self.rollouts[place.clone()]
    }

    /// The rollouts of the thread with this id, oldest first.
    pub fn thread(&self, id: &str) -> &[Rollout] {
        let from = &self.rollouts[self.rollouts.partition_point(|other| *other.thread < *id)..];
        &from[..from.partition_point(|other| other.thread == id)]
    }

    /// The rollout with this id. A thread's first rollout has the thread's id.
    pub fn rollout(&self, id: &str) -> Option<&Rollout> {
        self.thread(id).iter().chain(&self.rollouts).find(|rollout| rollout.id == id)
    }

    /// Whether the reviewer of a `/review` that `thread` began `at` that time has its rollout here.
    pub fn has_reviewer(&self, thread: &Rollout, at: Option<Timestamp>) -> bool {
        const SOON: SignedDuration = SignedDuration::from_mins(1);
        self.rollouts.iter().filter(|other| other.is_reviewer()).any(|reviewer| {
            // Older versions do not name a reviewer's parent.
            let Some(parent) = &reviewer.parent else {
                let apart = reviewer.reviews_at.zip(at).map(|(began, at)| began.duration_since(at));
                return reviewer.cwd == thread.cwd && apart.is_some_and(|apart| apart.abs() < SOON);
            };
            *parent == thread.thread
        })
    }

    /// The file that names the threads.
    pub fn index(&self) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join("session_index.jsonl"))
    }

    /// The name that a thread was last given.
    pub fn title(&self, thread: &str) -> Option<String> {
        let index = self.index()?;
        let stamp = Stamp::of([&index]);
        let mut titles = self.titles.lock().unwrap_or_else(PoisonError::into_inner);
        if titles.0 != stamp {
            *titles = (stamp, read_titles(&index).unwrap_or_default());
        }
        titles.1.get(thread).filter(|title| !title.is_empty()).cloned()
    }
}

fn read_titles(index: &Path) -> Option<HashMap<String, String>> {
    #[derive(Deserialize)]
    struct Naming {
        id: String,
        thread_name: String,
    }
    let mut lines = Lines::open(index).ok()?;
    let mut titles = HashMap::new();
    while let Some(line) = lines.next_line() {
        titles.extend(line.parse().map(|naming: Naming| (naming.id, naming.thread_name)));
    }
    Some(titles)
}

/// The files that may be rollouts. Of two copies, the plain or the unarchived one comes first.
fn files_under(root: &Path, found: &mut Found) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in [SESSIONS, ARCHIVE] {
        collect(&root.join(folder), DEEPEST_FOLDER, &mut files, &mut found.problems);
    }
    files
}

fn collect(folder: &Path, levels: usize, files: &mut Vec<PathBuf>, problems: &mut Vec<Problem>) {
    for entry in list_folder(folder, problems) {
        let name = entry.name.as_str();
        if entry.is_folder {
            if levels > 1 {
                collect(&entry.path, levels - 1, files, problems);
            }
        } else if name.ends_with(".jsonl")
            || name.ends_with(".jsonl.zst")
            || name.ends_with(".jsonl.gz")
            || name.ends_with(".json") && Rollout::is_named_as_one(&entry.path)
        {
            files.push(entry.path);
        }
    }
}

fn identify_all(files: &[PathBuf], found: &mut Found) -> Vec<Rollout> {
    let mut rollouts = Vec::with_capacity(files.len());
    for identified in map_parallel(files, |file| Rollout::identify(file)) {
        match identified {
            Ok(Some(rollout)) => rollouts.push(rollout),
            Ok(None) => found.damaged += 1,
            Err(problem) => {
                found.damaged += 1;
                found.problems.push(problem);
            }
        }
    }
    rollouts
}
