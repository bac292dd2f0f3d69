//! Why a question has no answer, and what to try next.

use std::io;

/// The result of a query.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// One sentence, without a closing full stop.
    pub message: String,
    /// What to try next, a line each.
    pub hints: Vec<String>,
}

/// Whose fault an [`Error`] is, which sets the exit code and the HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The question is malformed.
    Usage,
    /// The question names something that the records do not hold.
    NotFound,
    /// The answer could not be worked out or delivered.
    Failed,
}

impl Error {
    fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hints: Vec::new() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// The same error, with one more thing to try.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::failed(error.to_string())
    }
}

impl From<clap::Error> for Error {
    fn from(error: clap::Error) -> Self {
        Self::usage(error.to_string())
    }
}

impl From<stella_sessions::Error> for Error {
    fn from(error: stella_sessions::Error) -> Self {
        use stella_sessions::Error::*;
        const MOST_CANDIDATES: usize = 10;

        let message = error.to_string();
        match error {
            BadTarget { .. } => Self::usage(message)
                .hint("a target is SESSION, SESSION:TURN or SESSION:TURN:CALL, such as `last:2:1`"),
            AmbiguousSession { candidates, .. } => {
                let more = candidates.len().saturating_sub(MOST_CANDIDATES);
                let shown = candidates.iter().take(MOST_CANDIDATES);
                let error =
                    shown.fold(Self::not_found(message), |e, id| e.hint(format!("try {id}")));
                if more > 0 { error.hint(format!("or one of {more} more")) } else { error }
            }
            NotATranscript { .. } => {
                Self::not_found(message).hint("`inspect sources` shows where transcripts are kept")
            }
            NothingRecorded { .. } => Self::not_found(message),
            AmbiguousExecution { .. } => Self::not_found(message).hint("name one with -C DIR"),
            UnreadableStore { .. } => Self::failed(message),
            OutOfRange { within, .. } => {
                Self::not_found(message).hint(format!("`inspect {within}` shows what it has"))
            }
            EmptySearch => Self::usage(message),
            BadPattern { .. } => {
                Self::usage(message).hint("without --regex it is searched for as it is")
            }
            _ => Self::not_found(message).hint("`inspect sessions --all` lists every session"),
        }
    }
}
