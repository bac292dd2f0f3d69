//! Reading a SQLite database that another program writes, so that no byte changes and no file
//! appears.

mod cell;
mod link;
mod transaction;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(super) use cell::Cell;
use link::{Failure, Files, Link};
pub(super) use transaction::{Query, Transaction};

use crate::Problem;

/// How long to wait, in all, for a writer that has the database to itself.
const PATIENCE: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// A database, and the connections to it that are not in use. Any number of threads can read.
#[derive(Debug)]
pub(super) struct Database {
    path: Arc<Path>,
    files: Files,
    idle: Mutex<Vec<Link>>,
    /// Held by whoever reads a private copy, so that threads share one copy and make no more.
    copy: Mutex<Option<Link>>,
}

impl Database {
    /// The database at `path`, which is not opened yet.
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.into(),
            files: Files::of(path),
            idle: Mutex::default(),
            copy: Mutex::default(),
        }
    }

    pub fn path(&self) -> &Arc<Path> {
        &self.path
    }

    /// The files that hold its rows.
    pub fn files(&self) -> Vec<PathBuf> {
        vec![self.path.to_path_buf(), self.files.log().to_owned()]
    }

    /// Runs `read` in one transaction, and again if a writer made its answer unsafe. There is no
    /// answer if the database cannot be opened. What could not be read is added to `problems`.
    pub fn read<T>(
        &self,
        problems: &mut Vec<Problem>,
        mut read: impl FnMut(&Transaction<'_>) -> T,
    ) -> Option<T> {
        let (mut waited, mut pause) = (Duration::ZERO, SHORTEST_PAUSE);
        // Kept between attempts: while its lock is held, a writer cannot come and go again.
        let mut link = locked(&self.idle).pop();
        if let Some((answer, more)) =
            link.as_mut().and_then(|link| link.read_unchanged(&self.files, &self.path, &mut read))
        {
            locked(&self.idle).extend(link);
            problems.extend(more);
            return Some(answer);
        }
        loop {
            match self.attempt(&mut link, &mut read) {
                Ok((answer, more)) => {
                    locked(&self.idle).extend(link.map(Link::rest));
                    problems.extend(more);
                    return Some(answer);
                }
                Err(failure) if failure.may_pass() && waited < PATIENCE => {
                    std::thread::sleep(pause);
                    waited += pause;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                Err(failure) => {
                    problems.push(failure.problem(&self.path));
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
            return link.read(&self.files, &self.path, read);
        }
        let mut copy = locked(&self.copy);
        let answer = self.locked_link(&mut copy)?.read(&self.files, &self.path, read);
        *copy = copy.take().map(Link::rest);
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
