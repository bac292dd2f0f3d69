//! The rows of the store.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, Params, params};
use serde::Deserialize;

use crate::Result;
use crate::stella::conversation::Conversation;
use crate::stella::event::{Event, Output, ToolCall, Usage};
use crate::stella::journal::FileChange;

const SCHEMA: &str = include_str!("../../../../../stella-sessions/tests/stella/store/schema.sql");
const PROVIDER: &str = "openai";
const MODEL: &str = "gpt-5.2";

pub struct Store(Connection);

impl Store {
    pub fn create(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch("PRAGMA page_size = 1024; PRAGMA synchronous = OFF")?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    pub fn close(self) -> Result {
        self.0.execute_batch("VACUUM")?;
        self.0.close().map_err(|(_, error)| error.into())
    }

    /// Starts an execution.
    pub fn begin(
        &self,
        session: Option<&str>,
        kind: &str,
        prompt: &str,
        now: Timestamp,
    ) -> Result<Execution<'_>> {
        let mut execution = Execution { db: &self.0, id: 0, seq: 0, tools: 0, now };
        let row = params![kind, prompt, PROVIDER, MODEL, execution.time(), session];
        execution
            .run("INSERT INTO executions VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL, 0, ?, 1)", row)?;
        execution.id = self.0.last_insert_rowid();
        Ok(execution)
    }
}

/// An execution that is being recorded, and its clock.
pub struct Execution<'a> {
    db: &'a Connection,
    id: i64,
    /// The sequence number of the next event, and of the next tool call.
    seq: u32,
    tools: u32,
    pub now: Timestamp,
}

impl Execution<'_> {
    pub fn wait(&mut self, milliseconds: u32) {
        self.now += SignedDuration::from_millis(milliseconds.into());
    }

    pub fn event(&mut self, event: &Event<'_>) -> Result {
        #[derive(Deserialize)]
        struct Tag<'a> {
            r#type: &'a str,
        }
        let payload = serde_json::to_string(event)?;
        let name = serde_json::from_str::<Tag<'_>>(&payload)?.r#type;
        self.run(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
            params![self.id, self.seq, self.time(), name, payload],
        )?;
        self.seq += 1;
        Ok(())
    }

    /// Records what a call was sent. It replaces the rows of an earlier call with the same step.
    pub fn receipt(&mut self, usage: &Usage, sent: &Conversation) -> Result {
        let Usage { step, role, input_tokens, .. } = *usage;
        let blocks = sent.manifest();
        self.run("DELETE FROM step_manifest WHERE execution_id = ? AND step = ?", (self.id, step))?;
        for ((block, entry), ordinal) in sent.blocks.iter().zip(&blocks).zip(0u32..) {
            let row =
                params![self.id, block.id, block.kind, block.digest, block.call_id, block.inline()];
            self.run("INSERT OR IGNORE INTO context_blocks VALUES (?, ?, ?, ?, ?, ?)", row)?;
            let row = params![self.id, step, ordinal, block.id, entry.message_index, block.call_id];
            self.run("INSERT INTO step_manifest VALUES (?, 0, ?, 0, ?, ?, ?, ?)", row)?;
        }
        self.run(
            "REPLACE INTO step_receipt VALUES (?, 0, ?, 0, ?, ?, NULL, NULL)",
            (self.id, step, role, input_tokens),
        )?;
        let estimated_input_tokens = input_tokens;
        self.event(&Event::StepManifest {
            turn_instance: 0,
            step,
            call_seq: 0,
            role,
            blocks,
            estimated_input_tokens,
        })
    }

    pub fn bill(&mut self, usage: &Usage) -> Result {
        let Usage {
            role,
            input_tokens,
            cached_input_tokens,
            output_tokens,
            cost_usd,
            duration_ms,
            retries,
            ..
        } = usage;
        let call = params![
            self.id,
            self.seq,
            self.time(),
            PROVIDER,
            MODEL,
            role,
            input_tokens,
            cached_input_tokens,
            output_tokens,
            cost_usd,
            duration_ms,
            retries,
        ];
        self.run("INSERT INTO telemetry VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, 1)", call)?;
        self.run(
            "UPDATE executions SET cost_usd = cost_usd + ? WHERE id = ?",
            (cost_usd, self.id),
        )?;
        self.event(&Event::StepUsage(usage))
    }

    pub fn start_tool(&mut self, call: &ToolCall<'_>) -> Result {
        let input = serde_json::to_string(&call.input)?;
        let row =
            params![self.id, self.tools, self.seq, self.time(), call.call_id, call.name, input];
        self.run(
            "INSERT INTO tool_calls VALUES (?, ?, ?, ?, ?, ?, ?, 0, 'running', '', '', 0, 0)",
            row,
        )?;
        self.tools += 1;
        self.event(&Event::ToolStart { call })
    }

    pub fn finish_tool(&mut self, call_id: &str, output: &Output<'_>, duration_ms: u32) -> Result {
        let (state, text, error) = match *output {
            Output::Ok { content } => ("ok", content, ""),
            Output::Error { message } => ("error", message, message),
        };
        self.run(
            "UPDATE tool_calls SET ok = (?1 = 'ok'), state = ?1, bytes_out = octet_length(?2), error = ?3,
             duration_ms = ?4 WHERE execution_id = ?5 AND call_id = ?6",
            (state, text, error, duration_ms, self.id, call_id),
        )?;
        self.event(&Event::ToolResult { call_id, output, duration_ms })
    }

    pub fn file_change(&mut self, change: &FileChange) -> Result {
        let operation = if change.kind == "created" { "C" } else { "U" };
        let row = params![self.id, change.path, operation, change.added, change.removed];
        self.run("INSERT OR IGNORE INTO files_touched VALUES (?, ?, ?, ?, ?)", row)?;
        self.event(&Event::FileChange(change))
    }

    pub fn sub_agent_used(&self, name: &str) -> Result {
        self.run("INSERT INTO agent_uses VALUES (?, ?, 1, ?)", (self.id, name, self.time()))
    }

    pub fn task(&self, session: &str, id: &str, subject: &str, status: &str) -> Result {
        self.run("DELETE FROM tasks WHERE session_id = ? AND task_id = ?", (session, id))?;
        let row = (session, id, subject, status, self.now.as_millisecond());
        self.run("INSERT INTO tasks VALUES (?, ?, ?, ?, NULL, ?)", row)
    }

    pub fn review(&self, rating: u8, lesson: &str) -> Result {
        self.run("INSERT INTO execution_reflection VALUES (?, 1, ?)", (self.id, rating))?;
        self.run(
            "INSERT INTO reflections VALUES (?, 'domain', ?, '[]', ?)",
            (self.id, lesson, self.now.as_second()),
        )
    }

    pub fn finish(&self, outcome: &str) -> Result {
        self.run(
            "UPDATE executions SET finished_at = ?, outcome = ? WHERE id = ?",
            (self.time(), outcome, self.id),
        )
    }

    fn time(&self) -> String {
        self.now.strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    fn run(&self, sql: &str, row: impl Params) -> Result {
        self.db.execute(sql, row)?;
        Ok(())
    }
}
