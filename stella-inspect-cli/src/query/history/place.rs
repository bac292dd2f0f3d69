//! Where a session worked, and the one spelling of each path there.

use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use stella_journal::Repository;
use stella_sessions::Workspace;
use stella_sessions::model::{Event, EventKind, Turn};

use super::authorship::edited;
use super::problem;
use crate::error::{Error, Result};
use crate::query::Request;

/// The work tree of a session. A session that started in a sub-folder records paths from there,
/// while patches and people count them from the top.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// The top of the work tree on this machine, if the session records a folder.
    pub top: Option<PathBuf>,
    /// The session's folder as it was recorded.
    recorded: PathBuf,
    /// The way from the top to that folder: empty, or ending in `/`.
    prefix: String,
}

impl Place {
    /// The place of a session that was started in the `recorded` folder.
    pub fn of(request: &Request<'_>, recorded: Option<&Path>) -> Self {
        let Some(recorded) = recorded else { return Self::default() };
        let environment = request.catalog.environment();
        let folder = environment.locate(recorded);
        let roots =
            request.workspace().filter(|here| here.contains(recorded)).map(Workspace::roots);
        let known = roots.into_iter().flatten().filter(|root| folder.starts_with(root)).max();
        let around = || Workspace::around(environment, &folder).root().to_owned();
        let top = known.cloned().unwrap_or_else(around);
        let prefix = within(&top, &folder).filter(|way| !way.is_empty());
        let prefix = prefix.map(|way| way + "/").unwrap_or_default();
        Self { top: Some(top), recorded: recorded.to_owned(), prefix }
    }

    /// The top of the workspace that the question was asked in.
    pub fn here(request: &Request<'_>) -> Self {
        let around = || Workspace::around(request.catalog.environment(), &request.folder());
        let top =
            request.workspace().map_or_else(|| around().root().to_owned(), |w| w.root().into());
        Self { recorded: top.clone(), top: Some(top), prefix: String::new() }
    }

    /// The session's own folder on this machine.
    pub fn folder(&self) -> Option<PathBuf> {
        Some(self.top.as_ref()?.join(&self.prefix))
    }

    /// The repository of the work tree, if it has one that can be read.
    pub fn repository(&self, request: &Request<'_>) -> Option<Repository> {
        let locate = |recorded: &Path| request.catalog.environment().locate(recorded);
        let opened = Repository::open_moved(self.top.as_ref()?, locate);
        opened.map_err(|error| request.report([problem(error)])).ok()?
    }

    /// A path within the session's folder, counted from the top.
    pub fn at_top(&self, path: &[u8]) -> Vec<u8> {
        [self.prefix.as_bytes(), path].concat()
    }

    /// A path from the top, counted from the session's folder if it is in there.
    pub fn in_folder<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.prefix)
    }

    /// A path from the top, as the session would have recorded it in full.
    pub fn as_recorded(&self, path: &str) -> PathBuf {
        self.recorded_top().join(path)
    }

    /// A recorded path counted from the top, unless it lies outside the work tree.
    pub fn name(&self, recorded: impl AsRef<Path>) -> Option<String> {
        within(self.recorded_top(), &self.recorded.join(recorded))
    }

    fn recorded_top(&self) -> &Path {
        self.recorded.ancestors().nth(self.prefix.matches('/').count()).unwrap_or(&self.recorded)
    }

    /// A path that a person typed, counted from the top. As in git it starts from the current
    /// folder, but one that names nothing there is taken to start from the top.
    pub fn typed(&self, request: &Request<'_>, path: &str) -> Result<String> {
        let environment = request.catalog.environment();
        let (top, typed) = (self.top.as_deref().unwrap_or(Path::new("")), Path::new(path));
        let current = environment.locate(&request.folder());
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
        found.ok_or_else(|| {
            Error::not_found(format!("{path} is outside the workspace {}", top.display()))
                .hint("give a path within it, or name another workspace with -C DIR")
        })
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
    pub fn linked(&self, path: &str) -> Option<String> {
        let top = self.top.as_deref()?;
        within(top, &top.join(path).canonicalize().ok()?).filter(|target| target != path)
    }

    /// When a turn last changed `path`.
    pub fn last_touched(&self, turn: &Turn, path: &str) -> Option<Timestamp> {
        self.touched(turn).filter(|(_, touched)| touched == path).filter_map(|(e, _)| e.at).max()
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
