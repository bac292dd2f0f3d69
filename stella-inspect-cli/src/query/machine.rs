//! What a question is asked of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use stella_sessions::marks::Marks;
use stella_sessions::model::{Depth, Session};
use stella_sessions::redact::Redactor;
use stella_sessions::{Catalog, Environment, SessionRef};

use super::memo::Memo;
use crate::terminal::Bar;

/// The machine as queries see it. They consult nothing else, so every surface gets one answer.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Gives the readers for an environment.
    pub catalog: fn(Environment) -> Catalog,
    /// The homes to read as one. With none, that is the user's own.
    pub homes: Vec<PathBuf>,
    /// The folder whose workspace is meant by default, and that relative paths start from.
    pub folder: PathBuf,
    pub zone: TimeZone,
    /// Whether a question may name a file to read. One that comes over a socket may not.
    pub may_name_files: bool,
    /// For a server, the folder whose workspace it was started for.
    pub served: Option<PathBuf>,
    /// Whether the process ends with the answer.
    pub answers_once: bool,
    pub progress: Option<Arc<Bar>>,
    pub memo: Option<Arc<Memo>>,
    /// What masks the answer, with `--redact`.
    pub redactor: Option<Arc<Redactor>>,
}

impl Machine {
    /// The machine that this process runs on, or copies of homes on it.
    pub fn current(catalog: fn(Environment) -> Catalog, homes: Vec<PathBuf>) -> Self {
        Self {
            catalog,
            homes,
            folder: std::env::current_dir().unwrap_or_default(),
            zone: TimeZone::system(),
            may_name_files: true,
            served: None,
            answers_once: false,
            progress: None,
            memo: None,
            redactor: None,
        }
    }

    /// A fresh view of the agents' folders and of the processes that run.
    pub fn environment(&self) -> Environment {
        let each = self.homes.iter().map(|home| self.environment_at(home));
        each.reduce(|all, more| all.and(&more)).unwrap_or_else(Environment::current)
    }

    /// The file of marks, which belongs to the first home.
    pub fn marks_file(&self) -> PathBuf {
        Marks::path(
            &self.homes.first().map_or_else(Environment::current, |it| self.environment_at(it)),
        )
    }

    /// Beside other homes, the user's own is read with its variables.
    fn environment_at(&self, home: &Path) -> Environment {
        let (copy, own) =
            (Environment::at(home), (self.homes.len() > 1).then(Environment::current));
        own.filter(|own| own.home() == copy.home()).unwrap_or(copy)
    }

    /// Reads a session, unless a server remembers it.
    pub(super) fn read(&self, found: &SessionRef, depth: Depth) -> Session {
        match &self.memo {
            Some(memo) => memo.read(found, depth),
            None => found.read(depth),
        }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}
