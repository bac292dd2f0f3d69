//! Where a session worked, and the one spelling of each path there.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use stella_diff::MAX_FILE_SIZE;
use stella_sessions::model::{Event, EventKind, ToolCall, ToolKind, ToolOutcome, Turn};
use stella_sessions::{Environment, Workspace};

use super::loader::Problems;
use super::{Loader, PathError};
use crate::Repository;

/// The work tree of a session. A session that started in a sub-folder records paths from there,
/// while patches and people count them from the top.
#[derive(Clone, Debug)]
pub struct WorkTree {
    environment: Environment,
    pub(crate) problems: Problems,
    top: Option<PathBuf>,
    /// The session's folder as it was recorded.
    recorded: PathBuf,
    /// The way from the top to that folder: empty, or ending in `/`.
    prefix: String,
}

impl WorkTree {
    /// The work tree of a session that was started in the `recorded` folder.
    pub(super) fn of(loader: &Loader<'_>, recorded: Option<&Path>) -> Self {
        let Some(recorded) = recorded else {
            return Self { top: None, ..Self::at(loader, Path::new("")) };
        };
        let folder = loader.environment.locate(recorded);
        let roots = loader.workspace.filter(|here| here.contains(recorded)).map(Workspace::roots);
        let known = roots.into_iter().flatten().filter(|root| folder.starts_with(root)).max();
        let around = || Workspace::around(loader.environment, &folder).root().to_owned();
        let top = known.cloned().unwrap_or_else(around);
        let prefix = within(&top, &folder).filter(|way| !way.is_empty());
        let prefix = prefix.map(|way| way + "/").unwrap_or_default();
        Self { recorded: recorded.to_owned(), prefix, ..Self::at(loader, &top) }
    }

    /// The work tree whose top is now at `top`.
    pub(super) fn at(loader: &Loader<'_>, top: &Path) -> Self {
        Self {
            environment: loader.environment.clone(),
            problems: loader.problems.clone(),
            top: Some(top.to_owned()),
            recorded: top.to_owned(),
            prefix: String::new(),
        }
    }

    /// Its top on this machine, if the session records a folder.
    pub fn top(&self) -> Option<&Path> {
        self.top.as_deref()
    }

    /// The session's own folder on this machine.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        Some(self.top.as_ref()?.join(&self.prefix))
    }

    /// The repository of the work tree, if it has one that can be read.
    pub fn repository(&self) -> Option<Repository> {
        let locate = |recorded: &Path| self.environment.locate(recorded);
        let opened = Repository::open_moved(self.top.as_ref()?, locate);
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
        self.recorded_top().join(path)
    }

    /// A recorded path counted from the top, unless it lies outside the work tree.
    pub(crate) fn name(&self, recorded: impl AsRef<Path>) -> Option<String> {
        within(self.recorded_top(), &self.recorded.join(recorded))
    }

    fn recorded_top(&self) -> &Path {
        self.recorded.ancestors().nth(self.prefix.matches('/').count()).unwrap_or(&self.recorded)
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
fn within(top: &Path, path: &Path) -> Option<String> {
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
