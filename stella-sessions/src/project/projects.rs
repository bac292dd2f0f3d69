//! The one rule that gathers recorded folders into projects.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::Worktree;
use super::git::{CommonDir, remote_key, work_tree};
use super::spelling::{is_common_ground, key, native_folder};
use crate::environment::possible_ancestors;
use crate::model::Checkout;
use crate::{Environment, Found, SessionRef};

/// A project, with its sub-folders and worktrees. It need not exist any more.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Project {
    /// Where its top folder [is now](Environment::locate).
    pub root: PathBuf,
    /// That folder as the records spell it.
    pub recorded: PathBuf,
}

/// The project of each folder that sessions were recorded in. The first of these rules decides:
///
/// 1. A folder in a git work tree belongs to the repository's main work tree.
/// 2. A removed worktree belongs to the project that [its path names](Worktree::around), that still
///    lists it, or that has the remote or the commit which its sessions recorded.
/// 3. Any other folder belongs to the outermost folder around it in which a session started. That
///    is never a home folder, and for a session in a repository it is never known to be outside one.
///
/// A relative path names no folder, and has no project.
///
/// ```no_run
/// use stella_sessions::{Catalog, Environment, Projects, Scope};
///
/// let catalog = Catalog::new(Environment::current());
/// let found = catalog.discover(&Scope::All);
/// let projects = Projects::new(catalog.environment(), &found);
/// for session in &found.sessions {
///     let project = session.workspace.as_deref().and_then(|folder| projects.of(folder));
///     println!("{} {:?}", session.id, project.map(|project| &project.root));
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Projects(HashMap<PathBuf, Project>);

impl Projects {
    /// The projects of the sessions and the workspaces in `found`.
    pub fn new(environment: &Environment, found: &Found) -> Self {
        Self::with_folder(environment, found, None)
    }

    /// The same, and the project of one more folder.
    pub(crate) fn with_folder(
        environment: &Environment,
        found: &Found,
        more: Option<&Path>,
    ) -> Self {
        let mut folders = BTreeMap::new();
        for session in &found.sessions {
            let recorded = [&session.workspace, &session.moved_to].into_iter().flatten();
            for recorded in recorded.filter(|folder| native_folder(folder).has_root()) {
                let entry = folders.entry(recorded.as_path());
                let folder = entry.or_insert_with(|| Folder::new(environment, recorded));
                folder.has_sessions = true;
                folder.checkouts.extend(session.checkout.as_deref());
            }
        }
        for recorded in found.workspaces.iter().map(|known| known.path.as_path()).chain(more) {
            folders.entry(recorded).or_insert_with(|| Folder::new(environment, recorded));
        }
        let mut folders: Vec<_> = folders.into_values().collect();
        if folders.iter().any(|folder| folder.kind != Kind::Repository) {
            join_listed_worktrees(environment, &mut folders);
            join_outer_folders(environment, &mut folders);
            join_by_checkout(environment, &mut folders);
        }

        // A project is spelled as by a folder that has its name, and by its top before any other.
        folders.sort_by_cached_key(|folder| {
            let is_renamed =
                native_folder(&folder.project().recorded).file_name() != folder.root.file_name();
            let is_top = folder.located == folder.root;
            (
                folder.kind == Kind::Stray,
                !folder.located.starts_with(&folder.root),
                is_renamed,
                !is_top,
            )
        });
        let mut projects = HashMap::new();
        let each = folders.iter().map(|folder| {
            let project = projects.entry(key(&folder.root)).or_insert_with(|| folder.project());
            (folder.recorded.to_owned(), project.clone())
        });
        Self(each.collect())
    }

    /// The project of a folder that a session started in or moved to, as it is recorded.
    pub fn of(&self, recorded: &Path) -> Option<&Project> {
        self.0.get(recorded)
    }

    /// The projects that `session` belongs to: where it started, and where it moved to.
    pub fn of_session(&self, session: &SessionRef) -> impl Iterator<Item = &Project> {
        let [first, then] =
            [&session.workspace, &session.moved_to].map(|it| self.of(it.as_deref()?));
        first.into_iter().chain(then.filter(|then| Some(*then) != first))
    }
}

/// A recorded folder, on its way to a project.
struct Folder<'a> {
    recorded: &'a Path,
    located: PathBuf,
    /// The top of its project, as far as is known yet.
    root: PathBuf,
    kind: Kind,
    has_sessions: bool,
    checkouts: Vec<&'a Checkout>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Its root is a repository that exists.
    Repository,
    /// It is a removed worktree whose path names no project.
    Stray,
    /// It is outside any repository, or gone.
    Plain,
}

impl<'a> Folder<'a> {
    fn new(environment: &Environment, recorded: &'a Path) -> Self {
        let located = environment.locate(recorded);
        let worktree = Worktree::around_under(environment.home(), &native_folder(recorded));
        let (start, kind) = match worktree {
            Some(tree) if environment.locate(&tree.top).join(".git").exists() => {
                (located.clone(), Kind::Plain)
            }
            Some(Worktree { project: Some(project), .. }) => {
                (environment.locate(&project), Kind::Plain)
            }
            Some(Worktree { top, .. }) => (environment.locate(&top), Kind::Stray),
            None => (located.clone(), Kind::Plain),
        };
        let (root, kind) = match work_tree(environment, &start) {
            Some(top) => (CommonDir::of(environment, top).project().to_owned(), Kind::Repository),
            None => (start, kind),
        };
        Self { recorded, located, root, kind, has_sessions: false, checkouts: Vec::new() }
    }

    /// Whether its sessions were in a repository, if they recorded that.
    fn was_in_repository(&self) -> Option<bool> {
        let is_one = |checkout: &&Checkout| **checkout != Checkout::default();
        (!self.checkouts.is_empty()).then(|| self.checkouts.iter().any(is_one))
    }

    fn project(&self) -> Project {
        let root = self.root.clone();
        let (Ok(below), Some(text)) = (self.located.strip_prefix(&root), self.recorded.to_str())
        else {
            return Project { recorded: root.clone(), root };
        };
        let mut recorded = text;
        for _ in below {
            recorded = recorded.trim_end_matches(['/', '\\']);
            recorded = recorded.rsplit_once(['/', '\\']).map_or(recorded, |(above, _)| above);
        }
        Project { root, recorded: recorded.into() }
    }
}

/// The roots that are repositories.
fn repositories(folders: &[Folder<'_>]) -> BTreeSet<PathBuf> {
    let within = folders.iter().filter(|folder| folder.kind == Kind::Repository);
    within.map(|folder| folder.root.clone()).collect()
}

/// A worktree that was deleted without telling git is still on its repository's list.
fn join_listed_worktrees(environment: &Environment, folders: &mut [Folder<'_>]) {
    let mut listed = HashMap::new();
    for root in repositories(folders) {
        let tops = CommonDir::of(environment, &root).linked_work_trees(environment);
        listed.extend(tops.into_iter().map(|top| (top, root.clone())));
    }
    for folder in folders.iter_mut().filter(|folder| folder.kind != Kind::Repository) {
        if let Some(root) = possible_ancestors(&folder.located).find_map(|top| listed.get(top)) {
            (folder.root, folder.kind) = (root.clone(), Kind::Repository);
        }
    }
}

fn join_outer_folders(environment: &Environment, folders: &mut [Folder<'_>]) {
    // By key: the root, and whether it is known to be outside any repository.
    let mut outer = HashMap::<PathBuf, (PathBuf, bool)>::new();
    for folder in folders.iter().filter(|folder| folder.kind == Kind::Plain && folder.has_sessions)
    {
        if !is_common_ground(&folder.root, environment.home()) {
            let known = outer.entry(key(&folder.root)).or_insert((folder.root.clone(), true));
            known.1 &= folder.was_in_repository() == Some(false);
        }
    }
    for folder in folders.iter_mut().filter(|folder| folder.kind == Kind::Plain) {
        let (own, is_in_repository) = (key(&folder.root), folder.was_in_repository() == Some(true));
        let around = possible_ancestors(&own).filter_map(|above| outer.get(above));
        if let Some((root, _)) =
            around.filter(|(_, is_outside)| !(is_in_repository && *is_outside)).last()
        {
            folder.root.clone_from(root);
        }
    }
}

/// What tells one project's repository from another's.
#[derive(Default)]
struct Marks {
    git: Option<CommonDir>,
    remotes: Vec<String>,
    commits: String,
}

impl Marks {
    fn add(&mut self, checkouts: &[&Checkout]) {
        self.remotes.extend(checkouts.iter().filter_map(|it| it.remote.as_deref()).map(remote_key));
        self.commits.extend(checkouts.iter().filter_map(|it| it.commit.as_deref()));
    }

    /// Whether they have the remote of `checkout`, and whether they have its commit.
    fn fit(&self, checkout: &Checkout) -> (bool, bool) {
        let has_commit = |commit: &str| {
            commit.len() >= 40
                && (self.commits.contains(commit)
                    || self.git.iter().any(|git| git.has_loose(commit)))
        };
        let has_remote = |url: &str| self.remotes.contains(&remote_key(url));
        (
            checkout.remote.as_deref().is_some_and(has_remote),
            checkout.commit.as_deref().is_some_and(has_commit),
        )
    }
}

fn join_by_checkout(environment: &Environment, folders: &mut [Folder<'_>]) {
    let is_stray = |folder: &Folder<'_>| folder.kind == Kind::Stray && !folder.checkouts.is_empty();
    if !folders.iter().any(is_stray) {
        return;
    }
    let mut projects = BTreeMap::new();
    for root in repositories(folders) {
        let git = CommonDir::of(environment, &root);
        let remotes = git.remotes().iter().map(|url| remote_key(url)).collect();
        projects.insert(root, Marks { remotes, commits: git.named_commits(), git: Some(git) });
    }
    for folder in folders.iter().filter(|folder| folder.kind == Kind::Plain) {
        projects.entry(folder.root.clone()).or_default().add(&folder.checkouts);
    }
    for folder in folders.iter_mut().filter(|folder| is_stray(folder)) {
        // Of two clones, the one that the worktree was named after wins.
        let fits = projects.iter().filter_map(|(root, marks)| {
            let fit = folder.checkouts.iter().map(|checkout| marks.fit(checkout)).max()?;
            (fit != (false, false)).then_some((
                fit,
                root.file_name() == folder.root.file_name(),
                root,
            ))
        });
        match fits.max() {
            Some((_, _, root)) => folder.root = root.clone(),
            // The other worktrees of a project that is nowhere else can join this one.
            None => projects.entry(folder.root.clone()).or_default().add(&folder.checkouts),
        }
    }
}
