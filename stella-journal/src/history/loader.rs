//! Reading sessions for their file history.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use stella_sessions::model::{Checkpoint, Depth, EventKind, FileHistory, Session};
use stella_sessions::{Environment, Problem, ProblemKind, SessionRef, Workspace};

use super::{Files, WorkTree, journal};
use crate::repository::log::Logs;
use crate::{Error, ErrorKind};

type Read<'a> = Box<dyn Fn(&SessionRef, Depth) -> Session + Sync + 'a>;

/// Reads sessions, finds their work trees, and collects what could not be read on the way. Threads
/// can share one. It remembers what it has read of repositories, so make a new one to see new commits.
pub struct Loader<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) workspace: Option<&'a Workspace>,
    pub(crate) problems: Problems,
    pub(super) logs: Logs,
    read: Option<Read<'a>>,
}

impl<'a> Loader<'a> {
    /// A loader for sessions that were found in `environment`.
    pub fn new(environment: &'a Environment) -> Self {
        Self {
            environment,
            workspace: None,
            problems: Problems::default(),
            logs: Logs::default(),
            read: None,
        }
    }

    /// The same, for sessions that were found in `workspace`. Their paths are counted from its top
    /// even if it is no git repository.
    #[must_use]
    pub fn with_workspace(self, workspace: &'a Workspace) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// The same, reading sessions with `read`, which may cache them. A session's own problems are
    /// then left to `read`.
    #[must_use]
    pub fn with_reader(self, read: impl Fn(&SessionRef, Depth) -> Session + Sync + 'a) -> Self {
        Self { read: Some(Box::new(read)), ..self }
    }

    /// Reads a session as deeply as its file history needs.
    pub fn read(&self, found: &SessionRef) -> Session {
        let outline = self.read_at(found, Depth::Outline);
        if needs_whole_text(&outline) { self.read_at(found, Depth::Full) } else { outline }
    }

    /// The file history of a session that was [read](Self::read).
    pub fn files<'s>(&'s self, session: &'s Session) -> Files<'s> {
        let at_home = Loader {
            environment: &self.environment.of_session(session),
            workspace: self.workspace,
            problems: self.problems.clone(),
            logs: self.logs.clone(),
            read: None,
        };
        Files::open(self, session, at_home.work_tree(session.workspace.as_deref()))
    }

    /// The work tree of a session that was started in the `recorded` folder.
    pub fn work_tree(&self, recorded: Option<&Path>) -> WorkTree {
        WorkTree::of(self, recorded)
    }

    /// The work tree at the top of the [workspace](Self::with_workspace), or else the one around
    /// `folder`.
    pub fn work_tree_around(&self, folder: &Path) -> WorkTree {
        match self.workspace {
            Some(workspace) => WorkTree::at(self, workspace.root()),
            None => WorkTree::at(self, Workspace::around(self.environment, folder).root()),
        }
    }

    /// Takes out what could not be read so far, by this loader or by anything that it gave.
    pub fn take_problems(&self) -> Vec<Problem> {
        std::mem::take(&mut self.problems.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn read_at(&self, found: &SessionRef, depth: Depth) -> Session {
        if let Some(read) = &self.read {
            return read(found, depth);
        }
        let session = found.read(depth);
        session.problems.iter().for_each(|problem| self.problems.add(problem.clone()));
        session
    }
}

impl fmt::Debug for Loader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader").field("home", &self.environment.home()).finish_non_exhaustive()
    }
}

/// Whether an outline of a session is too little to work out its changes from.
pub(super) fn needs_whole_text(outline: &Session) -> bool {
    match &outline.file_history {
        FileHistory::Journal(git_dir) => journal::needs_whole_patches(git_dir, outline),
        FileHistory::Edits | FileHistory::Snapshots(_) => {
            outline.turns.iter().flat_map(|turn| &turn.events).any(|event| match &event.kind {
                EventKind::Checkpoint(kept) => matches!(**kept, Checkpoint::Diff { .. }),
                kind => matches!(kind, EventKind::Edit(_) | EventKind::Sighting(_)),
            })
        }
        _ => false,
    }
}

/// A list of problems that its clones share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Problems(Arc<Mutex<Vec<Problem>>>);

impl Problems {
    pub fn add(&self, problem: impl Into<Problem>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(problem.into());
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Malformed => ProblemKind::Malformed,
            ErrorKind::Missing => ProblemKind::Missing,
            ErrorKind::TooLarge => ProblemKind::TooLarge,
            ErrorKind::Unsafe => ProblemKind::Unsafe,
            ErrorKind::Unreadable | ErrorKind::Unsupported => ProblemKind::Unreadable,
        };
        Self::new(kind, &error.path, error.message)
    }
}
