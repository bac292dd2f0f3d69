//! What goes wrong in a turn, or is done about it.

use serde::Serialize;

use super::Text;

/// An event of which only the cause is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Incident {
    /// The cause, in the agent's words.
    pub reason: Text,
}

impl Incident {
    /// An incident with this cause.
    pub fn new(reason: impl Into<Text>) -> Self {
        Self { reason: reason.into() }
    }
}

/// A request that failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Retry {
    /// How many attempts had failed by then, this one included.
    pub attempt: Option<u32>,
    /// The HTTP status.
    pub status: Option<u16>,
    /// The cause, in the agent's words.
    pub reason: Text,
}

impl Retry {
    /// A request that failed with this HTTP status, if one is recorded, and this cause.
    pub fn new(status: Option<u16>, reason: Text) -> Self {
        Self { attempt: None, status, reason }
    }
}

/// A loop that the agent itself detected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Loop {
    /// The sort of loop, in the agent's word.
    pub kind: String,
    /// The tools that repeated.
    pub pattern: Vec<String>,
    /// How often they did.
    pub repeats: Option<u32>,
    /// What the agent saw.
    pub evidence: Text,
    /// Whether it ended the turn.
    pub aborted: bool,
}

impl Loop {
    /// A loop of this sort, and what the agent saw.
    pub fn new(kind: String, evidence: Text) -> Self {
        Self { kind, evidence, ..Self::default() }
    }
}

/// Work refused for want of budget.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BudgetDenial {
    /// What had been spent.
    pub spent_usd: Option<f64>,
    /// The budget.
    pub limit_usd: Option<f64>,
}

/// The context being made smaller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Compaction {
    /// Whether a person asked for it.
    pub manual: Option<bool>,
    /// The context's size before.
    pub before_tokens: Option<u64>,
    /// The context's size after.
    pub after_tokens: Option<u64>,
    /// The summary that took the place of what was dropped.
    pub summary: Text,
}

/// A policy engine's ruling.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The sort of ruling, in the agent's word, such as `blocked`.
    pub kind: String,
    /// What it was about.
    pub subject: String,
    /// What was decided.
    pub outcome: Text,
    /// Whether it only notes that a check ran, as is done for every tool call.
    pub routine: bool,
}

/// A switch from one provider or model to another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fallback {
    /// The provider or model that was left.
    pub from: String,
    /// The provider or model that took over.
    pub to: String,
    /// The cause, in the agent's words.
    pub reason: Text,
}
