//! Why a name leads to no session.

use std::path::PathBuf;

/// Why a name leads to no session. Trouble with the records themselves is a
/// [`Problem`](crate::Problem), and stops nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a target.
    #[error("`{target}` is not a target: {why}")]
    #[non_exhaustive]
    BadTarget {
        /// The text.
        target: String,
        /// What is wrong with it.
        why: &'static str,
    },
    /// No session has this id, or one that starts or ends so.
    #[error("no session is named `{name}`")]
    #[non_exhaustive]
    UnknownSession {
        /// The name.
        name: String,
    },
    /// Several sessions have an id that starts or ends so.
    #[error("`{name}` names {} sessions", candidates.len())]
    #[non_exhaustive]
    AmbiguousSession {
        /// The name.
        name: String,
        /// Their ids.
        candidates: Vec<String>,
    },
    /// No reader knows this file.
    #[error("{} is not a transcript of any known agent: {why}", path.display())]
    #[non_exhaustive]
    NotATranscript {
        /// The file.
        path: PathBuf,
        /// What stands in the way.
        why: String,
    },
}
