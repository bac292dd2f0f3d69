//! The payloads of the records that are not items of the model's history.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::PathBuf;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::history::Change;
use crate::model::Checkout;
use crate::records::json::{lenient, shaped};
use crate::records::scan::Raw;

/// A short string, borrowed unless it has escapes.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Word<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Word<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// `session_meta`, or the first line of a file from before there were envelopes.
#[derive(Debug, Deserialize)]
pub(super) struct Meta {
    pub id: String,
    pub timestamp: Option<String>,
    pub cwd: Option<PathBuf>,
    pub cli_version: Option<String>,
    pub model_provider: Option<String>,
    pub source: Option<Source>,
    pub forked_from_id: Option<String>,
    pub parent_thread_id: Option<String>,
    pub base_instructions: Option<IgnoredAny>,
    #[serde(default, deserialize_with = "lenient")]
    pub history_base: Option<Base>,
    pub subagent_history_start_ordinal: Option<u64>,
    #[serde(default, deserialize_with = "lenient")]
    pub git: Git,
}

/// How a sub-agent came to be.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Spawn {
    #[serde(rename = "parent_thread_id")]
    pub parent: Option<String>,
    #[serde(rename = "agent_nickname")]
    pub name: Option<String>,
}

/// What started a thread, if it is a sub-agent's. For any other it is recorded as a word.
#[derive(Debug)]
pub(super) struct Source(pub Option<Spawn>);

impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let sub_agent = Raw::deserialize(deserializer)?.get("subagent");
        // Codex's own helpers are named by a word, such as `review`.
        let helper = || Spawn { parent: None, name: sub_agent.string() };
        let spawn = || shaped::<Option<_>>(sub_agent.get("thread_spawn")).unwrap_or_else(helper);
        Ok(Self(sub_agent.is_present().then(spawn)))
    }
}

/// The start of another rollout, which this one continues.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Hash)]
pub(super) struct Base {
    #[serde(rename = "thread_id")]
    pub rollout: String,
    pub end_ordinal_exclusive: Option<u64>,
    pub end_byte_offset: Option<u64>,
}

impl Base {
    /// Whether the line with this ordinal and offset is past the part that is continued.
    pub fn excludes(&self, ordinal: Option<u64>, offset: u64) -> bool {
        match (ordinal, self.end_ordinal_exclusive) {
            (Some(ordinal), Some(end)) => ordinal >= end,
            _ => self.end_byte_offset.is_some_and(|end| offset >= end),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Git {
    commit_hash: Option<String>,
    branch: Option<String>,
    repository_url: Option<String>,
}

impl From<Git> for Checkout {
    fn from(git: Git) -> Self {
        Self { commit: git.commit_hash, branch: git.branch, remote: git.repository_url }
    }
}

/// `thread_settings_applied`.
#[derive(Debug, Deserialize)]
pub(super) struct SettingsApplied<'a> {
    #[serde(borrow, default)]
    pub thread_settings: Raw<'a>,
}

/// `thread_goal_updated`.
#[derive(Debug, Deserialize)]
pub(super) struct GoalUpdate {
    pub goal: Option<Goal>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Goal {
    pub objective: Option<String>,
}

/// `entered_review_mode`, or the `item_completed` that took its place.
#[derive(Debug, Deserialize)]
pub(super) struct ReviewStart<'a> {
    pub turn_id: Option<String>,
    #[serde(borrow, default)]
    user_facing_hint: Raw<'a>,
    #[serde(default)]
    item: Raw<'a>,
}

impl ReviewStart<'_> {
    /// What is reviewed.
    pub fn hint(&self) -> Option<Cow<'_, str>> {
        self.user_facing_hint.text().or(self.item.get("user_facing_hint").text())
    }
}

/// An event for a web search, a look at an image or the work of an extension, or its item.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Lookup<'a> {
    #[serde(borrow)]
    pub item: Option<Box<Lookup<'a>>>,
    pub turn_id: Option<Word<'a>>,
    #[serde(alias = "call_id")]
    pub id: Word<'a>,
    pub kind: Raw<'a>,
    pub status: Raw<'a>,
    pub query: Raw<'a>,
    pub path: Raw<'a>,
    pub action: Raw<'a>,
}

/// `turn_context`.
#[derive(Debug, Default, Deserialize)]
pub(super) struct TurnContext {
    pub turn_id: Option<String>,
    pub model: Option<String>,
    pub cwd: Option<PathBuf>,
    #[serde(default, deserialize_with = "lenient")]
    pub service_tier: Option<String>,
}

/// `task_started`.
#[derive(Debug, Default, Deserialize)]
pub(super) struct TurnStart {
    pub turn_id: Option<String>,
    /// For a sub-agent, the turn of the session's own agent that it works for.
    pub root_turn_id: Option<String>,
    pub model_context_window: Option<u64>,
    pub collaboration_mode_kind: Option<String>,
}

/// `task_complete` and `turn_aborted`.
#[derive(Debug, Deserialize)]
pub(super) struct TurnEnd {
    pub turn_id: Option<String>,
    pub reason: Option<String>,
    /// `Some(None)` where it is recorded that there was none.
    #[serde(default, deserialize_with = "present")]
    pub last_agent_message: Option<Option<IgnoredAny>>,
    #[serde(default, deserialize_with = "lenient")]
    pub error: Option<Failure>,
}

fn present<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    T::deserialize(deserializer).map(Some)
}

/// The `error` event, and the error that ended a turn.
#[derive(Debug, Deserialize)]
pub(super) struct Failure {
    pub message: String,
    #[serde(default, deserialize_with = "lenient")]
    pub codex_error_info: Option<FailureClass>,
}

impl Failure {
    pub fn is_usage_limit(&self) -> bool {
        matches!(self.codex_error_info, Some(FailureClass::UsageLimitExceeded))
            || self.message.starts_with("You've hit your usage limit")
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FailureClass {
    ResponseTooManyFailedAttempts { http_status_code: Option<u16> },
    UsageLimitExceeded,
}

/// `compacted`.
#[derive(Debug, Deserialize)]
pub(super) struct Compacted<'a, History> {
    /// The summary. It is empty when the server compacted.
    #[serde(borrow, default)]
    pub message: Raw<'a>,
    pub replacement_history: Option<History>,
}

impl Compacted<'_, IgnoredAny> {
    /// What it does to the model's history.
    pub fn change(&self) -> Change {
        if self.replacement_history.is_some() { Change::Replace } else { Change::Summarise }
    }
}

/// `thread_rolled_back`.
#[derive(Debug, Deserialize)]
pub(super) struct RollBack {
    pub num_turns: u32,
}

/// The `user_message` event.
#[derive(Debug, Deserialize)]
pub(super) struct UserMessage {
    pub message: String,
    /// Early versions announce injected text too, and call only a person's `plain`.
    pub kind: Option<String>,
}

/// `item_completed`.
#[derive(Debug, Deserialize)]
pub(super) struct Completed<'a> {
    #[serde(borrow)]
    pub turn_id: Option<Word<'a>>,
    pub started_at_ms: Option<u64>,
    pub completed_at_ms: Option<u64>,
    pub item: Activity<'a>,
}

impl Completed<'_> {
    /// How long it ran.
    pub fn duration_ms(&self) -> Option<u64> {
        let own = |Elapsed { secs, nanos }| {
            secs.saturating_mul(1000).saturating_add(u64::from(nanos) / 1_000_000)
        };
        let spanned = || self.completed_at_ms?.checked_sub(self.started_at_ms?);
        self.item.duration.map(own).or_else(spanned)
    }
}

impl<'a> From<Activity<'a>> for Completed<'a> {
    fn from(mut item: Activity<'a>) -> Self {
        Self { turn_id: item.turn_id.take(), started_at_ms: None, completed_at_ms: None, item }
    }
}

/// What an event says of a prompt, a command, a patch, an MCP call or a sub-agent: the item of an
/// `item_completed`, or the payload of one of the `*_end` events that came before it.
#[derive(Debug, Deserialize)]
pub(super) struct Activity<'a> {
    #[serde(borrow, alias = "call_id", default)]
    pub id: Word<'a>,
    pub turn_id: Option<Word<'a>>,
    pub content: Option<Raw<'a>>,
    #[serde(default, deserialize_with = "lenient")]
    pub status: Word<'a>,
    pub success: Option<bool>,
    #[serde(default, deserialize_with = "lenient")]
    pub duration: Option<Elapsed>,
    #[serde(default, deserialize_with = "lenient")]
    pub source: Word<'a>,
    pub command: Option<Raw<'a>>,
    pub exit_code: Option<i32>,
    pub aggregated_output: Option<Raw<'a>>,
    pub changes: Option<Raw<'a>>,
    pub stdout: Option<Raw<'a>>,
    pub stderr: Option<Raw<'a>>,
    pub server: Option<Word<'a>>,
    pub tool: Option<Word<'a>>,
    pub arguments: Option<Raw<'a>>,
    pub invocation: Option<Invocation<'a>>,
    pub result: Option<McpResult<'a>>,
    pub error: Option<Raw<'a>>,
    pub agent_thread_id: Option<Word<'a>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Elapsed {
    secs: u64,
    nanos: u32,
}

#[derive(Debug, Deserialize)]
pub(super) struct Invocation<'a> {
    #[serde(borrow)]
    pub server: Word<'a>,
    pub tool: Word<'a>,
    pub arguments: Option<Raw<'a>>,
}

/// An MCP server's answer, which `mcp_tool_call_end` wraps in `Ok` or replaces by `Err`.
#[derive(Debug, Deserialize)]
pub(super) struct McpResult<'a> {
    #[serde(borrow)]
    pub content: Option<Raw<'a>>,
    #[serde(rename = "isError", alias = "is_error")]
    pub is_error: Option<bool>,
    #[serde(rename = "Ok")]
    pub ok: Option<Box<McpResult<'a>>>,
    #[serde(rename = "Err")]
    pub err: Option<Raw<'a>>,
}
