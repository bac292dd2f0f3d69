//! The shape of a journal's lines. Every type of event shares one flat set of keys.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::tools::{Outcomes, ToolRecord};
use crate::model::ReportedTokens;
use crate::records::json;
use crate::records::scan::Raw;

#[derive(Debug, Deserialize)]
pub(super) struct Record<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    ts: Option<String>,
    pub session_id: Option<String>,
    pub model: Option<String>,
    pub turn: Option<u32>,
    pub round: Option<u32>,
    pub agentic_step: Option<u32>,
    pub producer_scope: Option<ProducerScope>,
    #[serde(borrow, default)]
    tokens_in: Raw<'a>,
    #[serde(default)]
    cache_read_tokens: Raw<'a>,
    #[serde(default)]
    cache_creation_tokens: Raw<'a>,
    #[serde(default)]
    tokens_out: Raw<'a>,
    pub duration_ms: Option<u64>,
    pub ttft_ms: Option<u64>,
    pub git_head: Option<String>,
    pub git_branch: Option<String>,
    #[serde(borrow)]
    metadata: Option<Raw<'a>>,

    pub user_input: Option<String>,
    pub assistant_output: Option<String>,
    #[serde(borrow)]
    pub error: Option<Raw<'a>>,
    #[serde(borrow)]
    pub tool_calls: Option<Vec<ToolRecord<'a>>>,
    pub tool_count: Option<u64>,
    #[serde(default, deserialize_with = "json::lenient")]
    pub tool_outcomes: Option<Outcomes>,
    pub tool_calls_returned: Option<u64>,
    pub visible_tools: Option<Vec<IgnoredAny>>,
    pub tools_used: Option<Vec<IgnoredAny>>,
    #[serde(default, deserialize_with = "json::lenient")]
    pub selected_skills: Vec<String>,
    pub llm_rounds: Option<u64>,
    pub total_llm_ms: Option<u64>,
    pub total_tool_ms: Option<u64>,
    pub context_ms: Option<u64>,
    pub memoria_ms: Option<u64>,
    pub budget_pressure: Option<f64>,
    pub routing_domain_hint: Option<String>,
    pub entity_learn_skipped_no_domain: Option<bool>,
    #[serde(borrow, default, deserialize_with = "json::lenient")]
    pub conversation_commit: Option<Commit<'a>>,

    pub turns_compacted: Option<u64>,
    pub facts_stored: Option<u64>,
    pub stall_type: Option<String>,
    pub config_key: Option<String>,
    #[serde(borrow)]
    pub config_value: Option<Raw<'a>>,
    #[serde(default, deserialize_with = "json::lenient")]
    pub session_lineage: Option<Lineage>,
    #[serde(borrow, default, deserialize_with = "json::lenient")]
    pub transcript_item: Option<TranscriptItem<'a>>,
}

impl<'a> Record<'a> {
    pub fn time(&self) -> Option<Timestamp> {
        json::timestamp(self.ts.as_deref()?)
    }

    /// Its token counts. All are unknown if one [cannot be read](Self::has_bad_count).
    pub fn tokens(&self) -> ReportedTokens {
        if self.has_bad_count() {
            return ReportedTokens::default();
        }
        ReportedTokens {
            uncached: self.tokens_in.number(),
            cache_read: self.cache_read_tokens.number(),
            cache_write: self.cache_creation_tokens.number(),
            output: self.tokens_out.number(),
        }
    }

    /// Whether a count is written, and not as a whole number. A cache's may be `null`.
    pub fn has_bad_count(&self) -> bool {
        let is_bad = |count: Raw<'_>| !count.bytes().is_empty() && count.number().is_none();
        let cached = [self.cache_read_tokens, self.cache_creation_tokens];
        is_bad(self.tokens_in)
            || is_bad(self.tokens_out)
            || cached.into_iter().any(|count| is_bad(count) && !count.is_null())
    }

    /// Its metadata, whose keys depend on its type.
    pub fn metadata(&self) -> Raw<'a> {
        self.metadata.unwrap_or_default()
    }
}

/// A value that should be a string, as its text, or else as JSON.
pub(super) fn words(raw: Option<Raw<'_>>) -> String {
    raw.map(|raw| raw.text().unwrap_or_else(|| raw.source()).into_owned()).unwrap_or_default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    SessionStart,
    SessionEnd,
    SessionFork,
    Turn,
    TurnError,
    LlmRound,
    LlmRequestFull,
    LlmResponseFull,
    TranscriptItem,
    Compact,
    StallDetected,
    Error,
    ToolCallError,
    InterruptionRecorded,
    ConfigChange,
    ApprovalDecision,
    #[serde(other)]
    Other,
}

/// Whether Astra is known to write lines of this type, of those that are [of no use](Kind::Other).
pub(super) fn is_known(r#type: &str) -> bool {
    const NAMES: [&str; 16] = [
        "agent_spawned",
        "agent_terminated",
        "bootstrap",
        "checkpoint",
        "compaction_retry",
        "context_assembly_recorded",
        "drift_detected",
        "goal_steered",
        "permission_audit",
        "session_memory_extraction",
        "sync_marker",
        "task_lifecycle",
        "trace_span",
        "turn_evaluation",
        "turn_guard_verdict",
        "verification_completed",
    ];
    const FAMILIES: [&str; 8] = [
        "adaptive_",
        "approval_",
        "ask_user_",
        "delegation_",
        "execution_boundary_",
        "pipeline_",
        "plan_",
        "subsystem_",
    ];
    NAMES.contains(&r#type) || FAMILIES.iter().any(|family| r#type.starts_with(family))
}

/// The run that wrote a line.
#[derive(Debug, Default, Deserialize)]
pub(super) struct ProducerScope {
    pub run_id: Option<String>,
    pub parent_run_id: Option<String>,
    pub agent_id: Option<String>,
    pub local_turn: Option<u32>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Commit<'a> {
    #[serde(borrow)]
    pub delta: Delta<'a>,
}

/// What a turn did to the conversation.
#[derive(Debug, Deserialize)]
pub(super) struct Delta<'a> {
    kind: String,
    #[serde(borrow, default)]
    pub messages: Vec<Raw<'a>>,
}

impl Delta<'_> {
    pub fn replaces(&self) -> bool {
        self.kind == "replace"
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Lineage {
    pub parent_session_id: String,
    pub forked_after_turn: Option<u32>,
}

#[derive(Debug, Deserialize)]
pub(super) struct TranscriptItem<'a> {
    pub run_id: String,
    pub item_seq: Option<i64>,
    pub source_event_id: Option<String>,
    #[serde(borrow)]
    pub message: Raw<'a>,
}
