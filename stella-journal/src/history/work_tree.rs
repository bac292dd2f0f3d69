//! Where a session worked, and the one spelling of each path there.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use stella_diff::MAX_FILE_SIZE;
use stella_sessions::model::{Event, EventKind, Session, ToolCall, ToolKind, ToolOutcome, Turn};
use stella_sessions::{Environment, Workspace};

use super::linked;
use super::loader::Problems;
use super::places::whole_name;
use super::{Loader, PathError};
use crate::Repository;
use crate::repository::log::Logs;

/// The work tree of a session. A session that started in a sub-folder records paths from there,
/// while patches and people count them from the top. A path in another work tree of the project is
/// counted from the top of that one, even if it has since been removed.
#[derive(Clone, Debug)]
pub struct WorkTree {
    pub(super) environment: Environment,
    pub(crate) problems: Problems,
    pub(crate) logs: Logs,
    top: Option<PathBuf>,
    /// The session's folder as it was recorded.
    pub(super) recorded: PathBuf,
    /// The top as the session spelt it, unless the session was started outside it.
    pub(super) recorded_top: Option<String>,
    /// The way from the top to the session's folder: empty, or ending in `/`.
    prefix: String,
    /// For a linked worktree that has been removed, the top of its project.
    pub(super) owner: Option<PathBuf>,
    /// The recorded tops of the worktrees that the session added.
    pub(super) added: Vec<String>,
    /// The tops of the work trees that the repository lists, once they are needed.
    pub(super) roots: Arc<OnceLock<Vec<PathBuf>>>,
}

impl WorkTree {
    /// The work tree of a session that was started in the `recorded` folder.
    pub(super) fn of(loader: &Loader<'_>, recorded: Option<&Path>) -> Self {
        let Some(recorded) = recorded else {
            return Self { top: None, recorded_top: None, ..Self::at(loader, Path::new("")) };
        };
        let folder = loader.environment.locate(recorded);
        let here = loader.workspace.filter(|here| here.contains(recorded));
        let roots = here.into_iter().flat_map(Workspace::roots);
        let known = roots.filter(|root| folder.starts_with(root)).max();
        let around = || Workspace::around(loader.environment, &folder).root().to_owned();
        let mut top = known.cloned().unwrap_or_else(around);
        let spelt = linked::whole(recorded, recorded);
        let mut way = within(&top, &folder).unwrap_or_default();
        let mut owner = None;
        if let Some((linked_way, project)) = removed_worktree(loader, &spelt, &top, &way) {
            let depth = Path::new(linked_way).components().count();
            top = folder.ancestors().nth(depth).unwrap_or(&folder).to_owned();
            (way, owner) = (linked_way.to_owned(), Some(project));
        } else if !top.exists() {
            owner = here.map(|here| here.root().to_owned()).filter(|root| *root != top);
        }
        let depth = Path::new(&way).components().count();
        Self {
            recorded: recorded.to_owned(),
            recorded_top: spelt.rsplitn(depth + 1, '/').last().map(str::to_owned),
            prefix: if way.is_empty() { way } else { way + "/" },
            owner,
            ..Self::at(loader, &top)
        }
    }

    /// The work tree whose top is now at `top`.
    pub(super) fn at(loader: &Loader<'_>, top: &Path) -> Self {
        Self {
            environment: loader.environment.clone(),
            problems: loader.problems.clone(),
            logs: loader.logs.clone(),
            top: Some(top.to_owned()),
            recorded: top.to_owned(),
            recorded_top: Some(linked::whole(top, top)),
            prefix: String::new(),
            owner: None,
            added: Vec::new(),
            roots: Arc::default(),
        }
    }

    /// This work tree as a session sees it that was started outside it, in the `recorded` folder.
    pub(crate) fn visited_from(&self, recorded: &Path) -> Self {
        Self {
            recorded: recorded.to_owned(),
            recorded_top: None,
            prefix: String::new(),
            ..self.clone()
        }
    }

    /// The same, knowing of the worktrees that `session` added.
    pub(super) fn with_worktrees_of(self, session: &Session) -> Self {
        let is_own = self.recorded_top.is_some();
        Self { added: if is_own { linked::added_by(session) } else { Vec::new() }, ..self }
    }

    /// Whether it is a linked worktree that is no longer there.
    pub(super) fn is_removed(&self) -> bool {
        self.owner.is_some()
    }

    /// Its top on this machine, if the session records a folder.
    pub fn top(&self) -> Option<&Path> {
        self.top.as_deref()
    }

    /// The repository of the work tree, if it has one that can be read. That of a worktree which has
    /// been removed is its project's.
    pub fn repository(&self) -> Option<Repository> {
        self.repository_at(self.owner.as_deref().or(self.top())?)
    }

    /// As [`repository`](Self::repository), for one whose problems are not the asker's.
    pub(crate) fn repository_quietly(&self) -> Option<Repository> {
        Self { problems: Problems::default(), ..self.clone() }.repository()
    }

    pub(super) fn repository_at(&self, top: &Path) -> Option<Repository> {
        let opened = Repository::open_moved(top, |recorded| self.environment.locate(recorded));
        opened.map_err(|error| self.problems.add(error)).ok()?
    }

    /// A path within the session's folder, counted from the top.
    pub(crate) fn at_top(&self, path: &[u8]) -> Vec<u8> {
        [self.prefix.as_bytes(), path].concat()
    }

    /// A path from the top, counted from the session's folder if it is in there.
    pub(crate) fn in_folder<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.prefix)
    }

    /// A path from the top, as the session would have recorded it in full.
    pub(crate) fn as_recorded(&self, path: &str) -> PathBuf {
        self.recorded_top.as_ref().map_or_else(|| path.into(), |top| format!("{top}/{path}").into())
    }

    /// A recorded path counted from the top of its work tree, unless it lies outside the project.
    pub(crate) fn name(&self, recorded: impl AsRef<Path>) -> Option<String> {
        Some(self.place(recorded.as_ref())?.path)
    }

    /// A path that a person typed, counted from the top. As in git it starts from the `current`
    /// folder, but one that names nothing there is taken to start from the top.
    ///
    /// # Errors
    ///
    /// If it lies [outside](PathError::Outside) the work tree.
    pub fn resolve(&self, current: &Path, path: &str) -> Result<String, PathError> {
        let environment = &self.environment;
        let (top, typed) = (self.top.as_deref().unwrap_or(Path::new("")), Path::new(path));
        let current = environment.locate(current);
        let is_explicit = typed.starts_with(".") || typed.starts_with("..");
        let found = if typed.has_root() {
            // Only the folder is located: the file itself may be a link.
            let located = || Some(environment.locate(typed.parent()?).join(typed.file_name()?));
            within(top, typed).or_else(|| self.name(typed)).or_else(|| within(top, &located()?))
        } else if current.starts_with(top)
            && (is_explicit || current.join(typed).symlink_metadata().is_ok())
        {
            within(top, &current.join(typed))
        } else {
            within(top, &top.join(typed))
        };
        found.ok_or_else(|| PathError::Outside { path: path.to_owned(), top: top.to_owned() })
    }

    /// The file at `path` now, if there is one.
    pub(crate) fn read(&self, path: &str) -> Result<Option<Vec<u8>>, PathError> {
        let (top, path) = (self.top().unwrap_or(Path::new("")), path.to_owned());
        match within(top, &top.join(&path)) {
            Some(way) => {
                read_below(top, &way).map_err(|source| PathError::Unreadable { path, source })
            }
            None => Err(PathError::Outside { path, top: top.to_owned() }),
        }
    }

    /// The files that a turn's own events say it changed, even if to no net effect.
    pub fn touched<'a>(&'a self, turn: &'a Turn) -> impl Iterator<Item = (&'a Event, String)> {
        turn.own_events().flat_map(move |event| {
            let paths: Vec<&Path> = match &event.kind {
                EventKind::FileChange(change) => vec![Path::new(&change.path)],
                EventKind::Edit(edit) => {
                    edit.moved_to.as_deref().into_iter().chain([&*edit.path]).collect()
                }
                EventKind::Tool(tool) if edited(tool) => {
                    tool.subject.as_str().lines().map(Path::new).collect()
                }
                _ => Vec::new(),
            };
            paths.into_iter().filter_map(move |path| Some((event, self.name(path)?)))
        })
    }

    /// The file within the work tree that `path` now leads to, if a link on its way makes that
    /// another. A tool that edits `path` changes that file.
    pub(crate) fn linked(&self, path: &str) -> Option<String> {
        let top = self.top.as_deref()?;
        within(top, &top.join(path).canonicalize().ok()?).filter(|target| target != path)
    }

    /// When a turn last changed `path`.
    pub(crate) fn last_touched(&self, turn: &Turn, path: &str) -> Option<Timestamp> {
        self.touched(turn).filter(|(_, touched)| touched == path).filter_map(|(e, _)| e.at).max()
    }
}

/// If the folder that is `spelt` so was in a linked worktree that has been removed: the way to it
/// from that worktree's top, and the top of the project. It would otherwise be taken to lie that
/// `way` below `top`.
fn removed_worktree<'s>(
    loader: &Loader<'_>,
    spelt: &'s str,
    top: &Path,
    way: &str,
) -> Option<(&'s str, PathBuf)> {
    let found = linked::recognise(spelt)?;
    let rest = linked::below(found.top, spelt).unwrap_or_default();
    if way.len() <= rest.len() && top.exists() {
        return None;
    }
    let project = match &found.project {
        Some(project) => loader.environment.locate(project),
        None => {
            let is_its = |here: &&Workspace| {
                here.contains(Path::new(spelt))
                    || here.root().file_name() == Path::new(found.top).file_name()
            };
            loader.workspace.filter(is_its).map_or(top, Workspace::root).to_owned()
        }
    };
    // What the project does not have is more of the worktree's name.
    let unknown = if project.exists() { spelt } else { found.top };
    let linked_top = whole_name(found.top, spelt, Some(&project)).unwrap_or(unknown);
    Some((linked::below(linked_top, spelt).unwrap_or_default(), project))
}

/// Whether it is a call of an editing tool that succeeded.
pub(super) fn edited(tool: &ToolCall) -> bool {
    tool.kind == ToolKind::Edit && tool.outcome == ToolOutcome::Ok
}

/// The file at `path` below `top`, if there is one. No link is followed: as in git, a link's
/// content is its target.
fn read_below(top: &Path, path: &str) -> io::Result<Option<Vec<u8>>> {
    let whole = top.join(path);
    let mut folders = whole.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    if folders.any(|folder| folder != top && folder.is_symlink()) {
        return Err(io::Error::other("it is beyond a symbolic link"));
    }
    match whole.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok(found) if found.is_symlink() => {
            Ok(Some(whole.read_link()?.into_os_string().into_encoded_bytes()))
        }
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a file")),
        Ok(found) if found.len() > MAX_FILE_SIZE as u64 => Err(io::Error::other("it is too large")),
        Ok(_) => {
            let mut bytes = Vec::new();
            std::fs::File::open(whole)?.take(MAX_FILE_SIZE as u64).read_to_end(&mut bytes)?;
            Ok(Some(bytes))
        }
    }
}

/// The way from `top` to `path`, with `/` between its parts. It looks at no file, so a link cannot
/// lead it elsewhere.
pub(super) fn within(top: &Path, path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir {
            parts.pop().filter(|last| matches!(last, Component::Normal(_)))?;
        } else {
            parts.push(part);
        }
    }
    let top: Vec<_> = top.components().collect();
    let names = parts.strip_prefix(&top[..])?.iter().map(|part| match part {
        Component::Normal(name) => Some(name.to_string_lossy()),
        _ => None,
    });
    Some(names.collect::<Option<Vec<_>>>()?.join("/"))
}
