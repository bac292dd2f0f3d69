-- The tables of a Stella store, version 29, with the columns that are read.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 29;

CREATE TABLE executions (
    id INTEGER PRIMARY KEY, kind TEXT, prompt TEXT, provider TEXT, model TEXT, started_at TEXT,
    finished_at TEXT, outcome TEXT, cost_usd REAL DEFAULT 0, session_id TEXT, journal_era INTEGER
);
CREATE INDEX by_session ON executions (session_id, id);
CREATE TABLE events (
    execution_id INTEGER, seq INTEGER, ts TEXT, event_type TEXT, payload TEXT,
    UNIQUE (execution_id, seq)
);
CREATE TABLE telemetry (
    execution_id INTEGER, step INTEGER, ts TEXT, provider TEXT, model TEXT, call_role TEXT,
    input_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER,
    output_tokens INTEGER, cost_usd REAL, duration_ms INTEGER, retries INTEGER,
    usage_complete INTEGER, UNIQUE (execution_id, step)
);
CREATE TABLE tool_calls (
    execution_id INTEGER, seq INTEGER, event_seq INTEGER, ts TEXT, call_id TEXT, name TEXT,
    args_json TEXT, ok INTEGER, state TEXT, error TEXT, error_class TEXT, bytes_out INTEGER,
    duration_ms INTEGER, UNIQUE (execution_id, seq)
);
CREATE TABLE files_touched (
    execution_id INTEGER, path TEXT, ops TEXT, lines_added INTEGER, lines_removed INTEGER,
    UNIQUE (execution_id, path)
);

CREATE TABLE step_receipt (
    execution_id INTEGER, turn_instance INTEGER, step INTEGER, call_seq INTEGER, call_role TEXT,
    estimated_input_tokens INTEGER, compiled_frame_id TEXT, frame_hash TEXT,
    PRIMARY KEY (execution_id, turn_instance, step, call_seq)
);
CREATE TABLE step_manifest (
    execution_id INTEGER, turn_instance INTEGER, step INTEGER, call_seq INTEGER, ordinal INTEGER,
    block_id TEXT, message_index INTEGER, call_id TEXT,
    PRIMARY KEY (execution_id, turn_instance, step, call_seq, ordinal)
);
CREATE TABLE context_blocks (
    execution_id INTEGER, block_id TEXT, kind TEXT, content_digest TEXT, call_id TEXT, content TEXT,
    PRIMARY KEY (execution_id, block_id)
);

CREATE TABLE execution_reflection (
    execution_id INTEGER PRIMARY KEY, delivered INTEGER, self_rating INTEGER
);
CREATE TABLE reflections (
    execution_id INTEGER, kind TEXT, content TEXT, domains TEXT, occurred_at INTEGER
);
CREATE TABLE skill_usage (execution_id INTEGER, skill TEXT, version INTEGER, ts TEXT);
CREATE TABLE agent_uses (execution_id INTEGER, agent TEXT, version INTEGER, ts TEXT);
CREATE TABLE mcp_usage (
    execution_id INTEGER, seq INTEGER, server TEXT, tool TEXT, called_at_ms INTEGER
);
CREATE TABLE memory_citations (
    execution_id INTEGER, memory_id TEXT, useful_score INTEGER, truthful INTEGER
);
CREATE TABLE tasks (
    session_id TEXT, task_id TEXT, subject TEXT, status TEXT, owner TEXT, updated_at INTEGER
);
CREATE TABLE pull_requests (
    session_id TEXT, url TEXT, number INTEGER, status TEXT, ci_status TEXT, updated_at INTEGER
);
