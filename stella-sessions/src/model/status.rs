//! The words for how a session stands and how far an answer can be trusted.

use serde::{Deserialize, Serialize};

/// How a session stands, in the same words for every agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// A turn is running.
    InProgress,
    /// The process waits for a person.
    NeedsInput,
    /// It was left with work queued.
    Paused,
    /// A person stopped its last turn.
    Cancelled,
    /// A budget or another policy ended it.
    Stopped,
    /// It ended normally.
    Complete,
    /// A person put it away.
    Archived,
    /// It ended in an error, or crashed.
    Error,
}

impl Status {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InProgress => "in_progress",
            Self::NeedsInput => "needs_input",
            Self::Paused => "paused",
            Self::Cancelled => "cancelled",
            Self::Stopped => "stopped",
            Self::Complete => "complete",
            Self::Archived => "archived",
            Self::Error => "error",
        }
    }
}

/// Whether a session's process runs, by the agent's own evidence and never by a file's age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Liveness {
    /// Its process runs.
    Live,
    /// The records claim a running process, and that process is gone.
    Crashed,
    /// Its process exited and cleaned up.
    Ended,
    /// The records or this platform cannot tell.
    #[default]
    Unknown,
}

/// How far a rebuilt context or file can be trusted. Ordered from least to most, so the fidelity
/// of a whole is the `min` of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fidelity {
    /// The records cannot tell.
    #[default]
    Unknown,
    /// Rebuilt from less than proof.
    Approximate,
    /// Proved by digest or by bytes.
    Exact,
}

impl Fidelity {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Approximate => "approximate",
            Self::Exact => "exact",
        }
    }
}
