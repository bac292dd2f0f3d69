//! A session's figures, turn by turn. The keys are those that the Astra agent prints in version 2
//! of its own digest, and each row also has an `address`.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::{Outcome, ReportedTokens};

use super::Focus;
use super::side::SideEvent;

/// A session's figures, to be serialised: totals in `aggregates`, a row for each turn, and lists
/// of failed tool calls, stalls, compactions and interruptions.
///
/// `tokens_in` is uncached input only, the work of sub-agents is in
/// `subruns` and in no turn, and empty lists and unknown values are left out. An unknown aggregate
/// is `null`. Where the agent [reports](stella_sessions::model::TurnReport) on a turn, those are
/// the turn's figures; elsewhere they are the sums of its events.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Digest {
    pub(super) schema_version: &'static str,
    pub(super) session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) journal_file: Option<String>,
    pub(super) journal_lines_non_empty: u64,
    pub(super) journal_lines_malformed: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) supplemental_journal_files: Vec<String>,
    pub(super) runtime_journal_coverage: &'static str,
    pub(super) usage_coverage: UsageCoverage,
    pub(super) conflicting_round_count: u64,
    pub(super) unattributed_root_round_count: u64,
    pub(super) aggregates: Aggregates,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) turns: Vec<Attempt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) turn_errors: Vec<Attempt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) subruns: Vec<Subrun>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) failed_tool_calls: Vec<FailedToolCall>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) compaction_events: Vec<SideEvent>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) stalls: Vec<SideEvent>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) interruptions: Vec<SideEvent>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) other_errors: Vec<SideEvent>,
}

impl Digest {
    /// Names the session's main file, which the model does not hold.
    pub fn set_file(&mut self, file: &Path) {
        self.journal_file = Some(file.to_string_lossy().into_owned());
    }

    pub(super) fn narrow(&mut self, focus: Focus) {
        use Focus::{All, Context, Errors, Flow, Summary, Tokens, Tools};
        fn keep<T>(rows: &mut Vec<T>, focus: Focus, wanted_by: &[Focus]) {
            if focus != All && !wanted_by.contains(&focus) {
                rows.clear();
            }
        }
        keep(&mut self.subruns, focus, &[Tokens, Flow]);
        keep(&mut self.failed_tool_calls, focus, &[Tools, Errors]);
        keep(&mut self.compaction_events, focus, &[Summary, Context, Tokens, Flow]);
        keep(&mut self.stalls, focus, &[Summary, Tools, Errors, Flow]);
        keep(&mut self.interruptions, focus, &[Summary, Errors, Flow]);
        keep(&mut self.other_errors, focus, &[Summary, Errors]);
        for attempt in self.turns.iter_mut().chain(&mut self.turn_errors) {
            keep(&mut attempt.llm_round_details, focus, &[Context, Tokens]);
            keep(&mut attempt.tool_groups, focus, &[Tools, Flow]);
            if focus == Summary {
                attempt.extras = Extras::default();
            }
        }
        for turn in self.turns.iter_mut().filter(|_| focus == Summary) {
            turn.attempt_run_id = None;
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct UsageCoverage {
    pub root_terminal_buckets_complete: bool,
    pub observed_child_round_buckets_complete: bool,
    pub account_journal_attached: bool,
    pub inclusive_totals_are_billing: bool,
    pub conflicting_rounds_excluded: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Aggregates {
    pub attempt_count: u64,
    pub turn_count: u64,
    pub turn_error_count: u64,
    pub compact_count: Option<u64>,
    pub stall_count: u64,
    pub error_event_count: u64,
    pub session_start_count: Option<u64>,
    pub session_end_count: Option<u64>,
    pub total_tokens_in: u64,
    pub total_tokens_out: u64,
    pub total_cache_read_tokens: u64,
    pub total_cache_creation_tokens: u64,
    pub total_provider_input_tokens: u64,
    pub total_duration_ms: u64,
    pub total_tool_calls: u64,
    pub total_fresh_tool_calls: u64,
    pub total_noop_or_cached_tool_calls: u64,
    pub tool_calls_failed: u64,
    pub safety_guard_blocks: u64,
    pub subrun_count: u64,
    pub subrun_total_tokens_in: u64,
    pub subrun_total_tokens_out: u64,
    pub subrun_total_cache_read_tokens: u64,
    pub subrun_total_cache_creation_tokens: u64,
    pub subrun_total_provider_input_tokens: u64,
    pub subrun_total_duration_ms: Option<u64>,
    pub subrun_total_tool_calls: u64,
    pub inclusive_total_tokens_in: u64,
    pub inclusive_total_tokens_out: u64,
    pub inclusive_total_cache_read_tokens: u64,
    pub inclusive_total_cache_creation_tokens: u64,
    pub inclusive_total_provider_input_tokens: u64,
    pub inclusive_total_tool_calls: u64,
    pub avg_tokens_in: f64,
    pub avg_tokens_out: f64,
    pub avg_duration_ms: f64,
    pub avg_llm_rounds: f64,
    pub avg_tool_calls_per_round: f64,
}

/// The four disjoint token counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(into = "TokenKeys")]
pub(super) struct Tokens(pub ReportedTokens);

#[derive(Serialize)]
struct TokenKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_in: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_read_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_creation_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_out: Option<u64>,
}

impl From<Tokens> for TokenKeys {
    fn from(Tokens(tokens): Tokens) -> Self {
        Self {
            tokens_in: tokens.uncached,
            cache_read_tokens: tokens.cache_read,
            cache_creation_tokens: tokens.cache_write,
            tokens_out: tokens.output,
        }
    }
}

/// A row of `turns` or of `turn_errors`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Attempt {
    pub address: Address,
    pub seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<u32>,
    /// What `turn_errors` calls the same number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt_run_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(flatten)]
    pub extras: Extras,
    #[serde(flatten)]
    pub tokens: Tokens,
    pub usage_source: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_round_usage: Option<Tokens>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttft_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_llm_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_tool_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_head: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_pressure: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llm_rounds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visible_tools_count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools_used_count: Option<u64>,
    pub tool_calls_ok: u64,
    pub tool_calls_fail: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub tool_calls_fresh: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub tool_calls_noop_or_cached: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub skill_reentry_calls: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub skill_locked_out_calls: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub llm_round_details: Vec<Round>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_groups: Vec<ToolGroup>,
}

/// The keys of a turn that a summary leaves out.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_input_preview: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub selected_skills: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routing_domain_hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entity_learn_skipped_no_domain: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memoria_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Round {
    pub address: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agentic_step: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_turn: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finish_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_calls_returned: Option<u64>,
    #[serde(flatten)]
    pub tokens: Tokens,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct ToolGroup {
    pub address: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel: Option<bool>,
    pub call_count: u64,
    pub ok_count: u64,
    pub fail_count: u64,
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Subrun {
    pub address: Address,
    pub run_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_run_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub llm_round_details: Vec<Round>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct FailedToolCall {
    pub address: Address,
    pub seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<u32>,
    pub tool: String,
    pub error_category: &'static str,
    pub error_preview: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args_preview: Option<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
