//! What can go wrong, and answers that survive it.

use std::fmt;
use std::path::{Path, PathBuf};

/// Something in a git directory could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", path.display())]
#[non_exhaustive]
pub struct Error {
    /// What sort of trouble it is.
    pub kind: ErrorKind,
    /// The git directory, or the file in it that is at fault.
    pub path: PathBuf,
    /// The cause. It names the object or ref, and does not repeat the path.
    pub message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, path: &Path, message: impl fmt::Display) -> Self {
        Self { kind, path: path.to_owned(), message: message.to_string() }
    }
}

/// What sort of trouble an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or folder could not be opened.
    Unreadable,
    /// An object or ref is damaged.
    Malformed,
    /// An object that something refers to is not there.
    Missing,
    /// An object is over [`stella_diff::MAX_FILE_SIZE`], or a tree is too deep or too wide.
    TooLarge,
    /// A name would lead outside the git directory or the workspace.
    Unsafe,
    /// The repository keeps its refs in a reftable.
    Unsupported,
}

/// What could be read of a list, and why the rest could not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing<T> {
    /// What was read.
    pub items: Vec<T>,
    /// What was not. With none, the list is whole.
    pub problems: Vec<Error>,
}

impl<T> Listing<T> {
    /// The items, if nothing is missing.
    ///
    /// # Errors
    ///
    /// The first of the problems.
    pub fn whole(self) -> Result<Vec<T>, Error> {
        self.problems.into_iter().next().map_or(Ok(self.items), Err)
    }

    /// The items, with the problems moved to the end of `problems`.
    pub(crate) fn report_to(mut self, problems: &mut Vec<Error>) -> Vec<T> {
        problems.append(&mut self.problems);
        self.items
    }
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { items: Vec::new(), problems: Vec::new() }
    }
}

/// The value of `result`, or `None` with its error added to `problems`.
pub(crate) fn or_report<T>(result: Result<T, Error>, problems: &mut Vec<Error>) -> Option<T> {
    result.map_err(|error| problems.push(error)).ok()
}
