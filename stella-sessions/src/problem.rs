//! What could not be read, as a value beside what could.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

/// Something that could not be read. The rest of the answer stands without it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// What sort of trouble it is.
    pub kind: ProblemKind,
    /// The file or folder at fault.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// The line at fault, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The cause, as a sentence that does not repeat the path.
    pub message: String,
}

impl Problem {
    /// A problem with a whole file or folder.
    pub fn new(kind: ProblemKind, path: &Path, message: impl fmt::Display) -> Self {
        Self { kind, path: path.to_owned(), line: None, message: message.to_string() }
    }

    /// The same problem, placed on a line.
    #[must_use]
    pub fn on_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

impl std::error::Error for Problem {}

/// What sort of trouble a [`Problem`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// A file or folder could not be opened or read.
    Unreadable,
    /// A record could not be understood.
    Malformed,
    /// The last line is half written.
    Torn,
    /// A record or file is past a limit.
    TooLarge,
    /// Something that the records refer to, or a table or column, is not there.
    Missing,
    /// An id or a path would lead outside the agent's folders and the workspace.
    Unsafe,
}

pub(crate) fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
