//! Which commits came out of which turns, for the sessions of any agent.
//!
//! ```
//! use stella_journal::commits::Linker;
//! use stella_journal::history::Loader;
//! use stella_sessions::{Catalog, Environment, Scope};
//!
//! # let backup = tempfile::tempdir()?;
//! let environment = Environment::at(&backup);
//! let found = Catalog::new(environment.clone()).discover(&Scope::All);
//! let loader = Loader::new(&environment);
//! for link in Linker::new(&loader, &found.sessions).all().links {
//!     println!("{:.7} {} {}", link.commit.id, link.address, link.evidence.as_str());
//! }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! What could not be read is among the [loader's problems](Loader::take_problems).

mod survival;
mod turns;
mod written;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::{SignedDuration, Timestamp};
use stella_sessions::model::{Agent, Depth, Session};
use stella_sessions::{Address, SessionRef, map_parallel};

use crate::history::{Loader, WorkTree};
use crate::{Commit, Evidence, Link, LinkOptions};
pub use survival::{FileWork, file_work};
use turns::Candidate;

/// Links the commits of the repositories that some sessions ran in to their turns.
pub struct Linker<'a> {
    loader: &'a Loader<'a>,
    sessions: &'a [SessionRef],
    options: LinkOptions,
    progress: Box<dyn Fn(usize, usize) + Sync + 'a>,
}

/// Commits, and the turns that they came out of.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Commits {
    /// Newest first. A commit that several sessions are tied for has a link for each.
    pub links: Vec<TurnCommit>,
    /// How many links each session that was asked about has, by its id. A session with no
    /// repository to look in has no entry: its count is unknown.
    pub counts: HashMap<String, u64>,
}

/// One commit, and one turn that it is linked to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TurnCommit {
    /// The commit.
    pub commit: Commit,
    /// The paths that it changed.
    pub paths: Vec<Vec<u8>>,
    /// The turn.
    pub address: Address,
    /// The agent whose turn it is.
    pub agent: &'static Agent,
    /// What the turn has to show for it.
    pub evidence: Evidence,
    /// How many of the commit's lines the session wrote, where the link rests on them.
    pub matching_lines: Option<u64>,
    /// The turns of other sessions that have the same evidence.
    pub tied_with: Vec<Address>,
    /// From the start of the session to the committer's date. It is never negative.
    pub time_to_commit: SignedDuration,
    /// Whether it is the earliest of the commits linked to the session.
    pub is_first: bool,
}

/// A session's work tree and repository.
struct Checkout {
    work_tree: WorkTree,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

impl<'a> Linker<'a> {
    /// A linker among `sessions`. A commit goes to the turn with the best claim, so pass every
    /// agent's sessions in the workspace, even to ask about one.
    pub fn new(loader: &'a Loader<'a>, sessions: &'a [SessionRef]) -> Self {
        Self { loader, sessions, options: LinkOptions::default(), progress: Box::new(|_, _| {}) }
    }

    /// The same, with other limits than the defaults.
    #[must_use]
    pub fn with_options(self, options: LinkOptions) -> Self {
        Self { options, ..self }
    }

    /// The same, telling `progress` how many sessions it has read, and of how many.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(usize, usize) + Sync + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// The commits of every session.
    pub fn all(&self) -> Commits {
        self.matching(None, |_| true)
    }

    /// The commits of the sessions that are `wanted`. If none of those ended before `since`,
    /// saying so spares reading the sessions that are too old to compete with them.
    pub fn matching(
        &self,
        since: Option<Timestamp>,
        wanted: impl Fn(&Session) -> bool + Sync,
    ) -> Commits {
        counted(self.link(None, since, &wanted))
    }

    /// The commits of one session, or of its turn with this number.
    pub fn of_session(&self, found: &SessionRef, turn: Option<u32>) -> Commits {
        let since = self.loader.read_at(found, Depth::Totals).started_at;
        let mut commits = self.link(Some(found), since, &|session| session.id == found.id);
        commits.links.retain(|link| turn.is_none() || turn == link.address.turn);
        counted(commits)
    }

    /// With `named`, only its repository is looked at. The counts are left at 0.
    fn link(
        &self,
        named: Option<&SessionRef>,
        since: Option<Timestamp>,
        wanted: &(dyn Fn(&Session) -> bool + Sync),
    ) -> Commits {
        let sessions = self.rivals(named, since);
        let mut checkouts: HashMap<&Path, Option<Checkout>> = HashMap::new();
        for folder in sessions.iter().filter_map(|found| found.workspace.as_deref()) {
            checkouts.entry(folder).or_insert_with(|| self.checkout(folder));
        }
        let checkout = |found: &SessionRef| checkouts.get(found.workspace.as_deref()?)?.as_ref();
        let mut sessions: Vec<_> =
            sessions.into_iter().filter_map(|found| Some((found, checkout(found)?))).collect();
        if let Some(named) = named {
            let repository = checkout(named).map(|checkout| &checkout.common_dir);
            sessions.retain(|(_, checkout)| repository == Some(&checkout.common_dir));
        }

        let done = AtomicUsize::new(0);
        let read = map_parallel(&sessions, |&(found, checkout)| {
            let session = turns::read(self.loader, found);
            (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, sessions.len());
            (wanted(&session), turns::describe(&session, checkout))
        });
        let mut commits = Commits::default();
        let mut repositories: BTreeMap<&Path, (&WorkTree, (Vec<_>, Vec<_>))> = BTreeMap::new();
        for ((found, checkout), (is_wanted, turns)) in sessions.iter().zip(read) {
            if is_wanted {
                commits.counts.insert(found.id.clone(), 0);
            }
            let empty = (&checkout.work_tree, Default::default());
            repositories.entry(&checkout.common_dir).or_insert(empty).1.extend(turns);
        }
        for (work_tree, (candidates, activities)) in repositories.into_values() {
            let Some(repository) = work_tree.repository() else { continue };
            let links = repository.links(&activities, &self.options);
            links.problems.into_iter().for_each(|problem| self.loader.problems.add(problem));
            commits.links.extend(by_turn(&links.items, &candidates));
        }
        commits.links.retain(|link| commits.counts.contains_key(&link.address.session));
        commits.links.sort_by_key(|link| link.commit.committed_at);
        commits.links.reverse();
        commits
    }

    /// The sessions that can have a claim to a commit made after `since`, `named` among them.
    fn rivals<'s>(
        &'s self,
        named: Option<&'s SessionRef>,
        since: Option<Timestamp>,
    ) -> Vec<&'s SessionRef> {
        let reach = self.options.same_lines_within.max(self.options.same_files_within);
        let oldest = since.and_then(|at| at.checked_sub(reach).ok());
        let is_rival = |found: &&SessionRef| {
            found.listed
                && named.is_none_or(|named| named.id != found.id)
                && (oldest.is_none() || found.last_active() >= oldest)
        };
        self.sessions.iter().filter(is_rival).chain(named).collect()
    }

    fn checkout(&self, folder: &Path) -> Option<Checkout> {
        let work_tree = self.loader.work_tree(Some(folder));
        let repository = work_tree.repository()?;
        let (git_dir, common_dir) = (repository.git_dir().into(), repository.common_dir().into());
        Some(Checkout { work_tree, git_dir, common_dir })
    }
}

impl fmt::Debug for Linker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Linker").field("options", &self.options).finish_non_exhaustive()
    }
}

fn counted(mut commits: Commits) -> Commits {
    for link in &commits.links {
        *commits.counts.entry(link.address.session.clone()).or_default() += 1;
    }
    commits
}

/// One entry for each turn of each link, in the same order.
fn by_turn(links: &[Link], candidates: &[Candidate]) -> Vec<TurnCommit> {
    let (mut found, mut have_committed) = (Vec::new(), HashSet::new());
    for link in links {
        for (&index, &matching_lines) in link.turns.iter().zip(&link.matching_lines) {
            let Candidate { address, agent, session_start } = &candidates[index];
            let others = link.turns.iter().filter(|&&other| other != index);
            // An amended commit keeps the author date of the one that it replaces.
            let delay = link.commit.committed_at.as_second() - session_start.as_second();
            found.push(TurnCommit {
                commit: link.commit.clone(),
                paths: link.paths.clone(),
                address: address.clone(),
                agent,
                evidence: link.evidence,
                matching_lines,
                tied_with: others.map(|&other| candidates[other].address.clone()).collect(),
                time_to_commit: SignedDuration::from_secs(delay.max(0)),
                is_first: have_committed.insert(&address.session),
            });
        }
    }
    found
}
