//! The columns of the tables. They are a stored format, and so share no type with any reply.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Serialize, Serializer};
use stella_sessions::Address;
use stella_sessions::model::{Fidelity, History, Status, ToolKind, ToolOutcome, Trigger, Usage};

use super::key::Key;
use crate::{CostSource, Totals, Usd};

/// What a turn did to files. `stella-journal` works it out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TurnChanges {
    /// The files.
    pub files: Vec<ChangedFile>,
    /// Whether no other file can have changed.
    pub is_complete: bool,
}

/// The net change of one turn to one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedFile {
    /// Its path.
    pub path: String,
    /// The path that it was renamed from.
    pub old_path: Option<String>,
    /// `added`, `modified`, `deleted` or `renamed`.
    pub status: &'static str,
    /// The lines added and removed, unless it is binary or they are unknown.
    pub line_counts: Option<(u64, u64)>,
    /// How far the counts can be trusted.
    pub fidelity: Fidelity,
}

pub(super) type Text<'s> = Option<Cow<'s, str>>;

/// A time, always to the millisecond, since a database that guesses types wants one spelling.
#[derive(Clone, Copy, Debug)]
pub(super) struct Time(pub Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.3}", self.0))
    }
}

/// The columns of every table.
#[derive(Debug, Serialize)]
pub(super) struct Head {
    pub schema_version: u32,
    pub key: Key,
    pub revision: i64,
    pub day: Option<Date>,
    pub agent: &'static str,
    pub session_key: Key,
    pub address: Address,
}

#[derive(Debug, Serialize)]
pub(super) struct Tokens {
    pub input_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub cache_write_1h_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

impl From<Option<Usage>> for Tokens {
    fn from(usage: Option<Usage>) -> Self {
        Self {
            input_tokens: usage.map(|usage| usage.input_tokens),
            cache_read_tokens: usage.map(|usage| usage.cache_read_tokens),
            cache_write_tokens: usage.map(|usage| usage.cache_write_tokens),
            cache_write_1h_tokens: usage.map(|usage| usage.cache_write_1h_tokens),
            output_tokens: usage.map(|usage| usage.output_tokens),
        }
    }
}

/// What a session or a turn adds up to.
#[derive(Debug, Serialize)]
pub(super) struct Sums {
    calls: Option<u64>,
    #[serde(flatten)]
    tokens: Tokens,
    cost_usd: Option<Usd>,
    cost_is_lower_bound: bool,
    credits: Option<f64>,
    records_incomplete: bool,
    tool_calls: Option<u64>,
    tool_errors: Option<u64>,
}

impl From<Totals> for Sums {
    fn from(totals: Totals) -> Self {
        Self {
            calls: totals.spend.map(|spend| spend.calls),
            tokens: totals.spend.map(|spend| spend.usage).into(),
            cost_usd: totals.cost_usd(),
            cost_is_lower_bound: totals.cost_is_lower_bound(),
            credits: totals.credits.amount(),
            records_incomplete: totals.spend.is_some_and(|spend| spend.records_incomplete),
            tool_calls: totals.tool_calls,
            tool_errors: totals.tool_errors,
        }
    }
}

#[derive(Debug, Serialize)]
pub(super) struct SessionRow<'s> {
    #[serde(flatten)]
    pub head: Head,
    pub session_id: &'s str,
    pub agent_version: Option<&'s str>,
    pub workspace: Text<'s>,
    pub branch: Text<'s>,
    pub forked_from_key: Option<Key>,
    pub status: Option<Status>,
    pub started_at: Option<Time>,
    pub updated_at: Option<Time>,
    #[serde(flatten)]
    pub sums: Sums,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Text<'s>,
}

#[derive(Debug, Serialize)]
pub(super) struct TurnRow<'s> {
    #[serde(flatten)]
    pub head: Head,
    pub turn: u32,
    pub trigger: Trigger,
    pub history: History,
    pub outcome: Option<&'s str>,
    pub model: Option<&'s str>,
    pub branch: Text<'s>,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
    #[serde(flatten)]
    pub sums: Sums,
    pub changes_complete: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Text<'s>,
}

#[derive(Debug, Serialize)]
pub(super) struct CallRow<'s> {
    #[serde(flatten)]
    pub head: Head,
    pub turn_key: Option<Key>,
    pub sub_agent_key: Option<Key>,
    pub at: Option<Time>,
    pub role: &'s str,
    pub provider: Option<&'s str>,
    pub model: Option<&'s str>,
    pub response_id: Option<&'s str>,
    #[serde(flatten)]
    pub tokens: Tokens,
    pub cost_usd: Option<Usd>,
    pub cost_is_lower_bound: bool,
    pub cost_source: Option<CostSource>,
    pub credits: Option<f64>,
    pub context_tokens: Option<u64>,
    pub output_is_partial: bool,
    pub is_aggregate: bool,
    pub duration_ms: Option<u64>,
    pub finish_reason: Option<&'s str>,
    pub cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Text<'s>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Text<'s>,
    /// The tool call that started its sub-agent.
    #[serde(skip)]
    pub parent_key: Option<Key>,
    /// The end of what its agent did before it.
    #[serde(skip)]
    pub not_before: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub(super) struct ToolRow<'s> {
    #[serde(flatten)]
    pub head: Head,
    pub turn_key: Option<Key>,
    pub call_key: Option<Key>,
    pub parent_key: Option<Key>,
    pub sub_agent_key: Option<Key>,
    pub at: Option<Time>,
    pub finished_at: Option<Time>,
    pub tool_call_id: &'s str,
    pub name: Cow<'s, str>,
    pub kind: ToolKind,
    pub outcome: ToolOutcome,
    pub exit_code: Option<i32>,
    pub error_class: Option<&'s str>,
    pub duration_ms: Option<u64>,
    pub output_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Text<'s>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Text<'s>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Text<'s>,
}

#[derive(Debug, Serialize)]
pub(super) struct ChangeRow {
    #[serde(flatten)]
    pub head: Head,
    pub turn_key: Key,
    pub path: String,
    pub old_path: Option<String>,
    pub status: &'static str,
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    pub fidelity: Fidelity,
}
