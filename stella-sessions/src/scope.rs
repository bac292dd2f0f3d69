//! Which workspaces a question is about.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::Environment;
use crate::environment::{possible_ancestors, resolve};
use crate::records::read_small;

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
    /// Thousands of sessions share a few folders, and each answer costs system calls.
    answers: Arc<Mutex<HashMap<PathBuf, bool>>>,
}

impl Workspace {
    /// The workspace around `folder`: the nearest git work tree that holds it, or else the folder
    /// itself. `folder` may be spelled as it is now or as it was recorded, and need not exist.
    pub fn around(environment: &Environment, folder: &Path) -> Self {
        let start = environment.locate(&resolve(folder));
        let root = work_tree(environment, &start).unwrap_or(&start).to_owned();
        let mut roots = vec![root.clone()];
        roots.extend(worktrees(environment, &root).into_iter().filter(|other| *other != root));
        Self { environment: environment.clone(), start, roots, answers: Arc::default() }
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
        let answer = recorded.has_root() && self.holds(&self.environment.locate(recorded));
        answers.insert(recorded.to_owned(), answer);
        answer
    }

    fn holds(&self, folder: &Path) -> bool {
        let tree = work_tree(&self.environment, folder);
        self.roots.iter().any(|root| match tree {
            Some(tree) => tree == root,
            None => folder.starts_with(root) || self.is_lost_copy_of(root, folder),
        })
    }

    /// Whether `root` is where `folder` would be under the home, had it not been deleted.
    fn is_lost_copy_of(&self, root: &Path, folder: &Path) -> bool {
        let ending = root.strip_prefix(self.environment.home());
        ending.is_ok_and(|ending| !root.exists() && folder.ends_with(ending))
    }

    /// The workspace of the parent folder, where no repository says how far this one reaches. The
    /// home folder is never taken for the workspace of a folder inside it.
    pub(crate) fn wider(&self) -> Option<Self> {
        let (root, home) = (self.root(), self.environment.home());
        let parent = root.parent().filter(|parent| !home.starts_with(parent))?;
        (root.is_dir() && !root.join(".git").exists()).then(|| Self {
            roots: vec![parent.to_owned()],
            answers: Arc::default(),
            ..self.clone()
        })
    }
}

/// The top of the git work tree that holds `folder`. The search stops short of the home folder,
/// since a repository of dotfiles there is not the workspace of everything under it.
fn work_tree<'a>(environment: &Environment, folder: &'a Path) -> Option<&'a Path> {
    let home = environment.home();
    let mut within =
        possible_ancestors(folder).take_while(|above| *above == folder || *above != home);
    within.find(|above| above.join(".git").exists())
}

/// Every work tree of the repository at `root`, from the files in which git links them.
fn worktrees(environment: &Environment, root: &Path) -> Vec<PathBuf> {
    let linked = |file: &Path, prefix: &str| {
        let text = String::from_utf8(read_small(file).ok()?).ok()?;
        let path = file.parent()?.join(text.strip_prefix(prefix)?.trim());
        Some(environment.locate(&path))
    };
    let own = root.join(".git");
    let common = linked(&own, "gitdir:").and_then(|git| linked(&git.join("commondir"), ""));
    let common = common.unwrap_or(own);
    let entries = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
    let links = entries.filter_map(|entry| {
        let text = String::from_utf8(read_small(&entry.path().join("gitdir")).ok()?).ok()?;
        Some(environment.locate(entry.path().join(text.trim()).parent()?))
    });
    let main = common.parent().filter(|_| common.ends_with(".git")).map(Path::to_owned);
    main.into_iter().chain(links).collect()
}
