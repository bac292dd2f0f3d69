//! Every query of a store, and what a store can tell given the tables and columns that it has.

use std::collections::BTreeSet;

use super::AGENT;
use crate::ProblemKind;
use crate::model::{Fact, Facts};
use crate::reader::sqlite::{Query, Transaction};

const fn select<const N: usize>(
    table: &'static str,
    columns: [&'static str; N],
    clauses: &'static str,
) -> Query<N> {
    Query::new(table, columns, clauses).with_large(&[
        "prompt",
        "payload",
        "args_json",
        "error",
        "content",
    ])
}

const OF_EXECUTION: &str = "WHERE execution_id = ?1";
const IN_SEQUENCE: &str = "WHERE execution_id = ?1 ORDER BY seq";
const TURN: [&str; 9] = [
    "id",
    "kind",
    "prompt",
    "provider",
    "model",
    "started_at",
    "finished_at",
    "outcome",
    "cost_usd",
];

pub static ALL_EXECUTIONS: Query<4> =
    select("executions", ["id", "session_id", "started_at", "finished_at"], "ORDER BY id");
pub static SESSION_OF: Query<1> = select("executions", ["session_id"], "WHERE id = ?1");
pub static SESSION_TURNS: Query<9> =
    select("executions", TURN, "WHERE session_id = ?1 ORDER BY id");
pub static ERA: Query<1> = select("executions", ["journal_era"], "WHERE id = ?1");
pub static LONE_TURN: Query<9> = select("executions", TURN, "WHERE id = ?1");

/// `step` here is the sequence number of the call's usage event.
pub static CALLS: Query<13> = select(
    "telemetry",
    [
        "step",
        "ts",
        "provider",
        "model",
        "call_role",
        "input_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "output_tokens",
        "cost_usd",
        "duration_ms",
        "retries",
        "usage_complete",
    ],
    "WHERE execution_id = ?1 ORDER BY step",
);
pub static CALL_TIMES: Query<2> = select("telemetry", ["execution_id", "ts"], "");
pub static TOOLS: Query<9> = select(
    "tool_calls",
    [
        "event_seq",
        "ts",
        "call_id",
        "name",
        "ok",
        "state",
        "error_class",
        "bytes_out",
        "duration_ms",
    ],
    IN_SEQUENCE,
);
pub static TOOL_TEXTS: Query<2> = select("tool_calls", ["args_json", "error"], IN_SEQUENCE);
pub static FILES: Query<4> =
    select("files_touched", ["execution_id", "ops", "lines_added", "lines_removed"], "");
pub static REVIEW: Query<2> =
    select("execution_reflection", ["delivered", "self_rating"], OF_EXECUTION);

pub static EVENTS: Query<3> = select("events", ["seq", "ts", "event_type"], IN_SEQUENCE);
/// Without the bulkiest of the types that a walk passes over, which are most of a store.
pub static SAID: Query<2> = select(
    "events",
    ["event_type", "payload"],
    "WHERE execution_id = ?1 AND event_type <> 'block_registered' \
     AND event_type <> 'step_manifest' AND event_type <> 'budget_tick' \
     AND event_type <> 'context_recall' ORDER BY seq",
);
pub static EVENTS_BETWEEN: Query<2> = select(
    "events",
    ["seq", "event_type"],
    "WHERE execution_id = ?1 AND seq > ?2 AND seq < ?3 ORDER BY seq",
);
pub static EVENTS_BACKWARDS: Query<2> = select(
    "events",
    ["seq", "event_type"],
    "WHERE execution_id = ?1 AND seq > ?2 AND seq < ?3 ORDER BY seq DESC",
);
pub static EVENT_TYPE: Query<1> =
    select("events", ["event_type"], "WHERE execution_id = ?1 AND seq = ?2");
pub static PAYLOAD: Query<1> =
    select("events", ["payload"], "WHERE execution_id = ?1 AND seq = ?2");

pub static RECEIPTS: Query<7> = select(
    "step_receipt",
    [
        "turn_instance",
        "step",
        "call_seq",
        "call_role",
        "estimated_input_tokens",
        "compiled_frame_id",
        "frame_hash",
    ],
    OF_EXECUTION,
);
pub static MANIFEST: Query<5> = select(
    "step_manifest",
    ["call_seq", "ordinal", "block_id", "message_index", "call_id"],
    "WHERE execution_id = ?1 AND turn_instance = ?2 AND step = ?3 ORDER BY ordinal",
);
pub static BLOCK: Query<4> = select(
    "context_blocks",
    ["kind", "content_digest", "call_id", "content"],
    "WHERE execution_id = ?1 AND block_id = ?2",
);

pub static SKILL_USES: Query<4> =
    select("skill_usage", ["execution_id", "skill", "version", "ts"], "");
pub static AGENT_USES: Query<4> =
    select("agent_uses", ["execution_id", "agent", "version", "ts"], "");
pub static MCP_USES: Query<4> =
    select("mcp_usage", ["execution_id", "server", "tool", "called_at_ms"], "");
pub static LESSONS: Query<5> =
    select("reflections", ["execution_id", "kind", "content", "domains", "occurred_at"], "");
pub static CITATIONS: Query<3> =
    select("memory_citations", ["memory_id", "useful_score", "truthful"], OF_EXECUTION);
pub static TASKS: Query<5> = select(
    "tasks",
    ["task_id", "subject", "status", "owner", "updated_at"],
    "WHERE session_id = ?1",
);
/// Only some old releases wrote these rows, so a store without the table lacks nothing.
pub static JOURNAL_TURNS: Query<2> =
    select("session_turn_diffs", ["execution_id", "turn"], "WHERE session_id = ?1");
pub static PULL_REQUESTS: Query<6> = select(
    "pull_requests",
    ["session_id", "url", "number", "status", "ci_status", "updated_at"],
    "",
);

/// What must be in a store for it to tell each fact.
const NEEDS: [(&str, &[&str], &[Fact]); 12] = [
    (
        "telemetry",
        &["execution_id", "step", "input_tokens", "output_tokens", "cache_read_tokens"],
        &[Fact::Usage],
    ),
    ("telemetry", &["duration_ms"], &[Fact::CallDurations]),
    ("telemetry", &["usage_complete"], &[Fact::IncompleteUsage]),
    (
        "tool_calls",
        &["execution_id", "seq", "name"],
        &[Fact::ToolCalls, Fact::ToolDurations, Fact::Denials],
    ),
    ("tool_calls", &["duration_ms"], &[Fact::ToolDurations]),
    ("tool_calls", &["error_class"], &[Fact::Denials]),
    ("skill_usage", &["execution_id", "skill"], &[Fact::Skills]),
    ("mcp_usage", &["execution_id", "server"], &[Fact::McpCalls]),
    ("executions", &["outcome"], &[Fact::Interrupts]),
    ("context_blocks", &["content_digest"], &[Fact::Requests]),
    ("context_blocks", &["content"], &[Fact::SystemPrompt]),
    (
        "events",
        &["execution_id", "seq", "event_type", "payload"],
        &[
            Fact::Retries,
            Fact::FailedCalls,
            Fact::IncompleteUsage,
            Fact::Loops,
            Fact::BudgetDenials,
            Fact::Compactions,
            Fact::PolicyVerdicts,
            Fact::Speculation,
            Fact::Steering,
            Fact::ProviderFallbacks,
            Fact::SubAgents,
        ],
    ),
];

/// What a store's tables can tell.
#[derive(Clone, Copy, Debug)]
pub(super) struct Abilities {
    pub facts: Facts,
    /// Whether executions name their session.
    pub sessions: bool,
    pub line_counts: bool,
}

impl Abilities {
    pub fn of(store: &Transaction<'_>) -> Self {
        *store.derived(|store| {
            let told = NEEDS.iter().flat_map(|(_, _, facts)| facts.iter().copied());
            let mut facts = told.fold(AGENT.always, Facts::with);
            for (table, columns, lost) in NEEDS {
                if !store.has(table, columns) {
                    facts = lost.iter().copied().fold(facts, Facts::without);
                }
            }
            let call_rows = store.has("telemetry", &["execution_id", "step"]);
            let (table, column) =
                if call_rows { ("telemetry", "cost_usd") } else { ("events", "payload") };
            if !store.has(table, &[column]) {
                facts = facts.without(Fact::Cost);
            }
            let line_counts = store.lacks(&FILES).is_empty();
            let sessions = store.has("executions", &["id", "session_id"]);
            Self { facts, sessions, line_counts }
        })
    }
}

/// Reports, as one problem, every table and column that is read and that the store lacks.
pub(super) fn report_gaps(store: &Transaction<'_>) {
    if !store.has("executions", &["id"]) {
        let why = "it has no table `executions`, so it is not a store of Stella's or is still empty; \
                   run Stella in this workspace first";
        return store.report(ProblemKind::Missing, why);
    }
    let gaps = [
        store.lacks(&SESSION_TURNS),
        store.lacks(&ERA),
        store.lacks(&CALLS),
        store.lacks(&TOOLS),
        store.lacks(&TOOL_TEXTS),
        store.lacks(&FILES),
        store.lacks(&REVIEW),
        store.lacks(&EVENTS),
        store.lacks(&PAYLOAD),
        store.lacks(&RECEIPTS),
        store.lacks(&MANIFEST),
        store.lacks(&BLOCK),
        store.lacks(&SKILL_USES),
        store.lacks(&AGENT_USES),
        store.lacks(&MCP_USES),
        store.lacks(&LESSONS),
        store.lacks(&CITATIONS),
        store.lacks(&TASKS),
        store.lacks(&PULL_REQUESTS),
    ];
    let names: BTreeSet<_> = gaps.iter().flatten().map(String::as_str).collect();
    if !names.is_empty() {
        let names = Vec::from_iter(names).join(", ");
        let why = format!(
            "the store lacks {names}, so the figures kept there are unknown; \
             a current Stella records them from its next run on"
        );
        store.report(ProblemKind::Missing, why);
    }
}
