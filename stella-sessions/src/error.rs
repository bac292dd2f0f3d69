//! Why a name leads to no session.

use std::path::PathBuf;

use crate::{Address, Position, Problem};

/// Why a name leads to no session. Trouble with the records themselves is a
/// [`Problem`], and stops nothing.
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
    /// The sessions in scope have nothing that `last` or "the newest" could mean.
    #[error("{why}")]
    #[non_exhaustive]
    NothingRecorded {
        /// What is lacking.
        why: &'static str,
    },
    /// No session in scope holds this execution.
    #[error("there is no execution {id}")]
    #[non_exhaustive]
    UnknownExecution {
        /// Its id.
        id: i64,
    },
    /// The stores of several workspaces hold an execution with this id.
    #[error("{workspaces} workspaces have an execution {id}")]
    #[non_exhaustive]
    AmbiguousExecution {
        /// The id.
        id: i64,
        /// How many.
        workspaces: usize,
    },
    /// A store that may hold the execution cannot be read.
    #[error("cannot look for execution {id}: {problem}")]
    #[non_exhaustive]
    UnreadableStore {
        /// The execution's id.
        id: i64,
        /// What is wrong with the store.
        problem: Problem,
    },
    /// A session has no such turn, or a turn no such call.
    #[error("{within} has no {}", lacking(within, *position, *count))]
    #[non_exhaustive]
    OutOfRange {
        /// The session or the turn.
        within: Address,
        /// What was asked for.
        position: Position,
        /// How many it has.
        count: usize,
    },
    /// There is no text to search for.
    #[error("there is nothing to search for")]
    EmptySearch,
    /// The text to search for does not compile.
    #[error("`{pattern}` is not a regular expression: {why}")]
    #[non_exhaustive]
    BadPattern {
        /// The text.
        pattern: String,
        /// What is wrong with it.
        why: String,
    },
}

fn lacking(within: &Address, position: Position, count: usize) -> String {
    let what = if within.turn.is_some() { "call" } else { "turn" };
    match count {
        0 => format!("{what}s"),
        _ => format!("{what} {position}: its last is {count}"),
    }
}
