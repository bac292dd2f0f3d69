//! Which workspaces a question is about.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::git::{CommonDir, work_tree};
use super::spelling::{is_common_ground, key, native_folder};
use super::{Projects, Worktree};
use crate::environment::{Kind, resolve};
use crate::{Environment, Found};

/// Which workspaces to look in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Scope {
    /// Every one.
    All,
    /// One.
    Workspace(Workspace),
}

impl Scope {
    /// Whether a session that was started in the `recorded` folder is in scope.
    pub fn contains(&self, recorded: &Path) -> bool {
        self.workspace().is_none_or(|workspace| workspace.contains(recorded))
    }

    /// The workspace, unless every one is in scope.
    pub fn workspace(&self) -> Option<&Workspace> {
        match self {
            Self::All => None,
            Self::Workspace(workspace) => Some(workspace),
        }
    }
}

/// A project's folder, with its sub-folders and linked worktrees.
#[derive(Clone, Debug)]
pub struct Workspace {
    environment: Environment,
    start: PathBuf,
    /// The root first, then the repository's other worktrees.
    roots: Vec<PathBuf>,
    /// Whether it also takes in the folders that only their sessions can show to belong here.
    is_lenient: bool,
    /// Thousands of sessions share a few folders, and each answer costs system calls.
    answers: Arc<Mutex<HashMap<PathBuf, bool>>>,
}

impl Workspace {
    /// The workspace around `folder`: the nearest git work tree that holds it, or else the folder
    /// itself. `folder` may be spelled as it is now or as it was recorded, and need not exist.
    pub fn around(environment: &Environment, folder: &Path) -> Self {
        let start = environment.locate(&resolve(folder));
        let root = work_tree(environment, &start).unwrap_or(&start).to_owned();
        let git = CommonDir::of(environment, &root);
        let main = git.main_work_tree().map(Path::to_owned);
        let others = main.into_iter().chain(git.linked_work_trees(environment));
        let roots =
            [root.clone()].into_iter().chain(others.filter(|other| *other != root)).collect();
        let environment = environment.clone();
        Self { environment, start, roots, is_lenient: false, answers: Arc::default() }
    }

    /// The top folder.
    pub fn root(&self) -> &Path {
        &self.roots[0]
    }

    /// The top folder, then those of the repository's other worktrees.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// The folder that the workspace was found from: the root, or one inside it.
    pub fn start(&self) -> &Path {
        &self.start
    }

    /// Whether a session that was started in the `recorded` folder belongs here. One in a
    /// repository nested inside the workspace does not.
    pub fn contains(&self, recorded: &Path) -> bool {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = answers.get(recorded) {
            return known;
        }
        let folder = native_folder(recorded);
        let answer = folder.has_root() && self.holds(&folder);
        answers.insert(recorded.to_owned(), answer);
        answer
    }

    fn holds(&self, recorded: &Path) -> bool {
        let folder = self.environment.locate(recorded);
        if let Some(tree) = work_tree(&self.environment, &folder) {
            let is_it = |root: &PathBuf| key(root) == key(tree) || self.is_archived_as(root, tree);
            return self.roots.iter().any(is_it);
        }
        let is_below = |root: &PathBuf| {
            key(&folder).starts_with(key(root))
                || self.is_lost_copy_of(root, &folder)
                || self.is_archived_as(root, &folder)
        };
        self.roots.iter().any(is_below)
            || match Worktree::around_under(self.environment.home(), recorded) {
                Some(Worktree { project: Some(project), .. }) => self.holds(&project),
                Some(_) => self.is_lenient,
                None => self.is_lenient && self.may_be_inside(&folder),
            }
    }

    /// Whether `folder`, which is in no repository, may be the project that this is a part of.
    fn may_be_inside(&self, folder: &Path) -> bool {
        key(self.root()).starts_with(key(folder))
            && !is_common_ground(folder, self.environment.home())
            && !self.root().join(".git").exists()
    }

    /// The scope to look in so that [`settle`](Self::settle) has all that it needs.
    pub(crate) fn lenient(&self) -> Scope {
        Scope::Workspace(Self { is_lenient: true, answers: Arc::default(), ..self.clone() })
    }

    /// Keeps, of what a [lenient](Self::lenient) search found, the sessions of this project. If the
    /// project's top turns out to be another folder, it gives that folder's workspace to search.
    pub(crate) fn settle(&self, found: &mut Found) -> Option<Self> {
        let projects = Projects::with_folder(&self.environment, found, Some(self.root()));
        let own = projects.of(self.root())?;
        if !self.roots.iter().any(|root| key(root) == key(&own.root))
            && !self.root().join(".git").exists()
        {
            let start = self.start.clone();
            return Some(Self { start, ..Self::around(&self.environment, &own.root) });
        }
        // A folder that only holds projects stands for those of them that are in no repository.
        let is_project =
            found.sessions.iter().flat_map(|s| projects.of_session(s)).any(|p| p == own);
        found.sessions.retain(|session| match session.workspace.as_deref() {
            None => true,
            Some(_) if is_project => projects.of_session(session).any(|project| project == own),
            Some(folder) => {
                self.contains(folder) || session.moved_to.iter().any(|it| self.contains(it))
            }
        });
        None
    }

    /// Whether `root` is where `folder` would be under the home, had it not been deleted.
    fn is_lost_copy_of(&self, root: &Path, folder: &Path) -> bool {
        !root.exists() && self.has_place(root, folder, &[Kind::Own, Kind::Copy, Kind::Origin])
    }

    /// Whether `root` is where `folder` would be in an archive, which holds no workspaces.
    fn is_archived_as(&self, root: &Path, folder: &Path) -> bool {
        self.has_place(root, folder, &[Kind::Archive])
    }

    /// Whether `folder` ends with the way to `root` from a home of one of these `kinds`.
    fn has_place(&self, root: &Path, folder: &Path, kinds: &[Kind]) -> bool {
        let mut endings =
            self.environment.paths_of(kinds).filter_map(|it| root.strip_prefix(it).ok());
        endings.any(|ending| folder.ends_with(ending))
    }

    /// The workspace of the parent folder, where no repository says how far this one reaches. The
    /// home folder is never taken for the workspace of a folder inside it.
    pub(crate) fn wider(&self) -> Option<Self> {
        let (root, home) = (self.root(), self.environment.home());
        let parent =
            root.parent().filter(|it| !home.starts_with(it) && !self.environment.is_home(it))?;
        (root.is_dir() && !root.join(".git").exists()).then(|| Self {
            roots: vec![parent.to_owned()],
            answers: Arc::default(),
            ..self.clone()
        })
    }
}
