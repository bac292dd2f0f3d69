//! Which of a project's work trees a recorded path is in.

use std::path::{Path, PathBuf};

use stella_sessions::Workspace;
use stella_sessions::edits::name_of;

use super::WorkTree;
use super::linked::{self, Linked, below};

/// How many parts the name of a worktree can have, as `feat/42/login` has three.
const MOST_NAME_PARTS: usize = 3;

/// A file in one of the project's work trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// Its path from the top of that work tree.
    pub path: String,
    /// That top as it was recorded, unless it is the session's own.
    pub worktree: Option<String>,
}

impl WorkTree {
    /// Where a recorded path is, unless it lies outside the project.
    pub(crate) fn place(&self, recorded: &Path) -> Option<Place> {
        if self.top().is_none() {
            let path = name_of(None, recorded);
            let is_inside = !linked::is_whole(&path) && !path.starts_with("..");
            return is_inside.then_some(Place { path, worktree: None });
        }
        let whole = linked::whole(&self.recorded, recorded);
        let own = self.recorded_top.as_deref().and_then(|top| below(top, &whole));
        // A worktree can lie inside the session's own, or the session's inside the project.
        let other = self.other_top(&whole, own).and_then(|top| Some((top, below(top, &whole)?)));
        match (own, other) {
            (_, Some((top, path))) if own.is_none_or(|own| path.len() < own.len()) => {
                Some(Place { path: path.to_owned(), worktree: Some(top.to_owned()) })
            }
            (Some(path), _) => Some(Place { path: path.to_owned(), worktree: None }),
            // The session is a visitor, and knows this work tree by another name.
            _ if self.recorded_top.is_none() => {
                let path = self.way_to(self.top()?, &whole)?;
                Some(Place { path, worktree: None })
            }
            _ => None,
        }
    }

    /// Where the top of the work tree of `place` is now, or was.
    pub(crate) fn top_of(&self, place: &Place) -> Option<PathBuf> {
        match &place.worktree {
            Some(top) => Some(self.locate(top)),
            None => self.top().map(Path::to_owned),
        }
    }

    /// Where a recorded folder is now.
    pub(crate) fn locate(&self, recorded: &str) -> PathBuf {
        self.environment.locate(Path::new(recorded))
    }

    /// Whether the session that sees it was started outside it.
    pub(crate) fn is_visited(&self) -> bool {
        self.top().is_some() && self.recorded_top.is_none()
    }

    /// The project's main work tree.
    pub(crate) fn project(&self) -> Option<&Path> {
        let is_main = |root: &&PathBuf| root.join(".git").is_dir();
        self.roots()
            .iter()
            .find(is_main)
            .map(PathBuf::as_path)
            .or(self.owner.as_deref())
            .or(self.top())
    }

    /// The tops of the work trees that the repository still lists.
    fn roots(&self) -> &[PathBuf] {
        self.roots.get_or_init(|| match self.owner.as_deref().or(self.top()) {
            Some(top) => Workspace::around(&self.environment, top).roots().to_vec(),
            None => Vec::new(),
        })
    }

    /// The recorded top of another of the project's work trees that holds `whole`. `own` is the way
    /// to it in the session's.
    fn other_top<'w>(&self, whole: &'w str, own: Option<&str>) -> Option<&'w str> {
        let recognised = linked::recognise(whole);
        // The command may have run in another project.
        let project = recognised.as_ref().and_then(|linked| linked.project.as_deref());
        if let Some(top) = self.added.iter().filter(|top| below(top, whole).is_some()).max()
            && project.is_none_or(|project| self.is_project(project))
        {
            return Some(&whole[..top.len()]);
        }
        let is_other = |root: &&PathBuf| Some(root.as_path()) != self.top();
        let way = |root: &PathBuf| match own {
            Some(own) => {
                let nested = root.strip_prefix(self.top()?).ok()?;
                Some(Path::new(own).strip_prefix(nested).ok()?.as_os_str().len())
            }
            None => Some(self.way_to(root, whole)?.len()),
        };
        let listed = self.roots().iter().filter(is_other).filter_map(way).min();
        let listed = listed.and_then(|length| whole.get(..whole.len().checked_sub(length + 1)?));
        let Some(Linked { top, project }) = recognised else { return listed };
        let is_ours = match project {
            Some(project) => self.is_project(&project),
            None => self
                .project()
                .is_some_and(|project| project.file_name() == Path::new(top).file_name()),
        };
        let is_own = |own: &str| own == top || below(top, own).is_some();
        if listed.is_some_and(|listed| listed.len() >= top.len()) || !is_ours {
            listed
        } else if own.is_some() && self.recorded_top.as_deref().is_some_and(is_own) {
            None
        } else {
            Some(whole_name(top, whole, self.project()).unwrap_or(top))
        }
    }

    fn is_project(&self, recorded: &Path) -> bool {
        let own = self.recorded_top.as_deref();
        own.is_some_and(|own| stella_sessions::native_path(Path::new(own)) == recorded)
            || own.and_then(linked::recognise).and_then(|linked| linked.project).as_deref()
                == Some(recorded)
            || self.project() == Some(&self.environment.locate(recorded))
    }

    /// The way from `top`, which is on this machine, to a recorded file.
    fn way_to(&self, top: &Path, whole: &str) -> Option<String> {
        // Only the folder is located: the file itself may be a link.
        let (folder, name) = whole.rsplit_once('/')?;
        super::work_tree::within(top, &self.locate(folder).join(name))
    }
}

/// The top of a worktree whose name may go on past `top`: it ends where `path` goes on with something
/// that is at the top of the `project` too.
pub(super) fn whole_name<'p>(top: &str, path: &'p str, project: Option<&Path>) -> Option<&'p str> {
    let mut length = top.len();
    for part in below(top, path)?.split('/').take(MOST_NAME_PARTS) {
        // Further down, a file's name shows nothing: a new folder can have a README too.
        let found = project?.join(part);
        if found.is_dir() || length == top.len() && found.exists() {
            return Some(&path[..length]);
        }
        length += 1 + part.len();
    }
    None
}
