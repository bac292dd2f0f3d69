//! Reading a SQLite database that another program writes, so that no byte changes, no file
//! appears and no writer is blocked. Rows that are only in the write-ahead log are read too.
//!
//! ```
//! use stella_sessions::reader::sqlite::{Database, Query};
//!
//! static TITLES: Query<2> = Query::new("session", ["id", "title"], "WHERE project = ?1");
//!
//! let mut problems = Vec::new();
//! let titles = Database::new("agent.db".as_ref()).read(&mut problems, |database| {
//!     database.collect(&TITLES, &["shop".into()], |[id, title]| id.string().zip(title.string()))
//! });
//! assert!(titles.is_none() && problems[0].path.ends_with("agent.db"));
//! ```

mod cell;
mod idle;
mod link;
mod query;
mod transaction;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use self::cell::Cell;
use self::idle::Idle;
use self::link::{Failure, Files, Link};
pub use self::query::{Parameter, Query};
pub use self::transaction::Transaction;
use crate::Problem;

/// How long to wait, in all, for a writer that has the database to itself.
const PATIENCE: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// A database that any number of threads can read. Share one among its sessions. Between reads, a
/// process keeps only a few connections open, however many databases it has.
#[derive(Debug)]
pub struct Database {
    path: Arc<Path>,
    files: Files,
    advice: Option<&'static str>,
    idle: Idle,
    /// Held by whoever reads a private copy, so that threads share one copy and make no more.
    copy: Mutex<Idle>,
}

impl Database {
    /// The database at `path`, which is not opened yet.
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.into(),
            files: Files::of(path),
            advice: None,
            idle: Idle::new(),
            copy: Mutex::new(Idle::new()),
        }
    }

    /// The same, with what to tell a person if it is damaged.
    #[must_use]
    pub fn with_advice(mut self, advice: &'static str) -> Self {
        self.advice = Some(advice);
        self
    }

    /// Its main file.
    pub fn path(&self) -> &Arc<Path> {
        &self.path
    }

    /// The files that hold its rows.
    pub fn files(&self) -> Vec<PathBuf> {
        vec![self.path.to_path_buf(), self.files.log().to_owned()]
    }

    /// Runs `read` in one transaction, which must start no other on this database, and again if a writer made its answer unsafe. There is no
    /// answer if the database cannot be opened. What could not be read is added to `problems`.
    pub fn read<T>(
        &self,
        problems: &mut Vec<Problem>,
        mut read: impl FnMut(&Transaction<'_>) -> T,
    ) -> Option<T> {
        let (mut waited, mut pause) = (Duration::ZERO, SHORTEST_PAUSE);
        // Kept between attempts: while its lock is held, a writer cannot come and go again.
        let mut link = self.idle.take();
        if let Some((answer, more)) =
            link.as_mut().and_then(|link| link.read_unchanged(self, &mut read))
        {
            self.idle.put(link);
            problems.extend(more);
            return Some(answer);
        }
        loop {
            match self.attempt(&mut link, &mut read) {
                Ok((answer, more)) => {
                    self.idle.put(link.map(Link::rest));
                    problems.extend(more);
                    return Some(answer);
                }
                Err(failure) if failure.may_pass() && waited < PATIENCE => {
                    std::thread::sleep(pause);
                    waited += pause;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                Err(failure) => {
                    problems.push(failure.problem(self));
                    return None;
                }
            }
        }
    }

    fn attempt<T>(
        &self,
        slot: &mut Option<Link>,
        read: &mut impl FnMut(&Transaction<'_>) -> T,
    ) -> Result<(T, Vec<Problem>), Failure> {
        let link = self.locked_link(slot)?;
        if !link.needs_copy() {
            return link.read(self, read);
        }
        let idle = locked(&self.copy);
        let mut copy = idle.take();
        let answer = self.locked_link(&mut copy)?.read(self, read);
        idle.put(copy.map(Link::rest));
        answer
    }

    fn locked_link<'a>(&self, slot: &'a mut Option<Link>) -> Result<&'a mut Link, Failure> {
        let link = match slot {
            Some(link) => link,
            None => slot.insert(Link::new(&self.files)?),
        };
        link.lock(&self.files)?;
        Ok(link)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
