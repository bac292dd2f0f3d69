//! A Stella workspace: its store, its sessions' records in the registry, and its work journal.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Params, params};

use super::astra::invocation;
use super::journal::Journal;
use super::json::{Json, object, sha256, write_file};
use super::story::{Action, Call, Story, Tool, Turn};
use super::text::Random;
use crate::Result;

/// The tables, as the reader's own tests have them.
const SCHEMA: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../stella-sessions/tests/stella/store/schema.sql");
const WORKSPACE_ID: &str = "3f6b1c08-52d7-4e9a-b410-7a9e2c5d6f31";
const PROVIDER: &str = "zai";
const MODEL: &str = "glm-5.2";

pub struct Store {
    home: PathBuf,
    db: Connection,
    journal: Journal,
}

impl Store {
    pub fn create(home: &Path, workspace: &str) -> Result<Self> {
        let private = home.join(workspace).join(".stella/private");
        let marker = object! { "id": WORKSPACE_ID, "path": format!("/home/dev/{workspace}") };
        write_file(&private.join("local-id.json"), marker.0)?;
        let db = Connection::open(private.join("store.db"))?;
        db.execute_batch(
            &fs::read_to_string(SCHEMA).map_err(|error| format!("{SCHEMA}: {error}"))?,
        )?;
        db.execute_batch("PRAGMA synchronous = OFF; BEGIN")?;
        let journal = Journal::create(&home.join(format!(".stella/work/{WORKSPACE_ID}.git")))?;
        Ok(Self { home: home.to_owned(), db, journal })
    }

    pub fn write(&mut self, story: &mut Story) -> Result {
        let started_at = story.now.as_millisecond();
        let id = format!("ses-{started_at}-4242");
        self.journal.snapshot(&id, story.now, story.files())?;
        let blocks = vec![Block::new("system_prefix", Random::new(0).prose(6000), None, 0)];
        let mut session =
            Session { store: self, story, id, blocks, execution: 0, seq: 0, registered: 0 };
        while let Some(turn) = session.story.next_turn() {
            session.turn(&turn)?;
        }
        let Session { id, .. } = session;
        let record = object! {
            "id": id, "pid": 4242, "workspace": story.workspace, "title": "A benchmark", "summary": "",
            "status": "complete", "started_at_ms": started_at, "updated_at_ms": story.now.as_millisecond(),
        };
        write_file(&self.home.join(format!(".stella/sessions/{id}.json")), record.0)
    }

    pub fn close(self) -> Result {
        self.db.execute_batch("COMMIT")?;
        self.journal.close()
    }
}

/// A piece of the context, which the store names by its digest.
struct Block {
    id: String,
    kind: &'static str,
    digest: String,
    call_id: Option<String>,
    /// Its text, unless an event keeps that.
    content: Option<String>,
    message: u32,
}

impl Block {
    fn new(kind: &'static str, text: String, call_id: Option<&str>, message: u32) -> Self {
        Self {
            id: format!("blk_{:.24}", sha256(&format!("{kind}\0{text}"))),
            kind,
            digest: format!("sha256:{}", sha256(&text)),
            call_id: call_id.map(str::to_owned),
            content: matches!(kind, "system_prefix" | "user_goal" | "summary").then_some(text),
            message,
        }
    }
}

struct Session<'a> {
    store: &'a mut Store,
    story: &'a mut Story,
    id: String,
    blocks: Vec<Block>,
    execution: i64,
    /// The number of the execution's next event, and how many blocks it has registered.
    seq: u32,
    registered: usize,
}

impl Session<'_> {
    fn run(&self, sql: &str, row: impl Params) -> Result {
        self.store.db.prepare_cached(sql)?.execute(row)?;
        Ok(())
    }

    fn time(&self) -> String {
        self.story.now.strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    fn event(&mut self, kind: &str, fields: &Json) -> Result {
        let payload = object! { "type": kind }.and(fields).0;
        self.seq += 1;
        let row = (self.execution, self.seq - 1, self.time(), kind, payload);
        self.run("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row)
    }

    fn push(&mut self, kind: &'static str, text: String, call_id: Option<&str>) {
        let last = self.blocks.last().map_or(0, |block| block.message);
        self.blocks.push(Block::new(kind, text, call_id, last + u32::from(kind != "tool_call")));
    }

    fn turn(&mut self, turn: &Turn) -> Result {
        for _ in 0..10 {
            self.story.tick();
        }
        let row = (&turn.prompt, PROVIDER, MODEL, self.time(), &self.id);
        self.run(
            "INSERT INTO executions VALUES (NULL, 'chat', ?, ?, ?, ?, NULL, NULL, 0.005, ?, 1)",
            row,
        )?;
        (self.execution, self.seq, self.registered) = (self.store.db.last_insert_rowid(), 0, 0);
        if let Some(summary) = &turn.summary {
            self.blocks.truncate(1);
            self.push("summary", summary.clone(), None);
            self.event("compaction", &object! { "before_tokens": 90_000, "after_tokens": 13_000 })?;
        }
        self.push("user_goal", turn.prompt.clone(), None);
        for (call, step) in turn.calls.iter().zip(0..) {
            self.receipt(step)?;
            self.call(call, step)?;
            call.tool.iter().try_for_each(|tool| self.tool(tool, step))?;
        }
        for tool in turn.calls.iter().flat_map(|call| &call.tool) {
            let Action::Edit(edit) = &tool.action else { continue };
            self.store.journal.snapshot(&self.id, self.story.now, [(&edit.path, &edit.after)])?;
            self.run(
                "INSERT INTO files_touched VALUES (?, ?, 'U', 1, 1)",
                (self.execution, &edit.path),
            )?;
            let diff = format!("--- a/{0}\n+++ b/{0}\n{1}", edit.path, edit.hunk());
            let change = object! { "path": edit.path, "kind": "modified", "added": 1, "removed": 1, "diff": diff };
            self.event("file_change", &change)?;
        }
        self.event("turn_complete", &object! { "model": MODEL, "cost_usd": 0.005 })?;
        let row = (self.time(), self.execution);
        self.run("UPDATE executions SET finished_at = ?, outcome = 'completed' WHERE id = ?", row)
    }

    /// Records what a call is sent. Each execution registers its blocks anew.
    fn receipt(&mut self, step: i32) -> Result {
        for index in self.registered..self.blocks.len() {
            let Block { id, kind, digest, call_id, content, .. } = &self.blocks[index];
            let row = (self.execution, id, kind, digest, call_id, content);
            self.run("INSERT OR IGNORE INTO context_blocks VALUES (?, ?, ?, ?, ?, ?)", row)?;
            let fields = object! { "block_id": id, "kind": kind, "content_digest": digest, "content": content };
            self.event("block_registered", &fields)?;
        }
        self.registered = self.blocks.len();
        let mut entries = Vec::new();
        for (block, ordinal) in self.blocks.iter().zip(0u32..) {
            let row = (self.execution, step, ordinal, &block.id, block.message, &block.call_id);
            self.run("INSERT INTO step_manifest VALUES (?, 0, ?, 0, ?, ?, ?, ?)", row)?;
            entries.push(object! {
                "block_id": block.id, "cache_zone": "cacheable", "token_cost": 100,
                "message_index": i64::from(block.message), "call_id": block.call_id,
            });
        }
        let row = (self.execution, step);
        self.run("INSERT INTO step_receipt VALUES (?, 0, ?, 0, 'worker', 0, NULL, NULL)", row)?;
        let manifest = object! { "turn_instance": 0, "step": step, "call_seq": 0, "role": "worker", "blocks": entries };
        self.event("step_manifest", &manifest)
    }

    fn call(&mut self, call: &Call, step: i32) -> Result {
        self.story.tick();
        let usage = call.usage;
        let [input, cached, output] =
            [usage.input_tokens, usage.cache_read_tokens, usage.output_tokens]
                .map(u64::cast_signed);
        let row =
            params![self.execution, self.seq, self.time(), PROVIDER, MODEL, input, cached, output];
        self.run(
            "INSERT INTO telemetry VALUES (?, ?, ?, ?, ?, 'worker', ?, ?, 0, ?, 0.001, 600, 0, 1)",
            row,
        )?;
        let fields = object! {
            "step": step, "role": "worker", "provider": PROVIDER, "model": MODEL, "input_tokens": input,
            "output_tokens": output, "cached_input_tokens": cached, "cache_write_tokens": 0,
            "cost_usd": 0.001, "duration_ms": 600, "retries": 0, "complete": true,
        };
        self.event("step_usage", &fields)?;
        self.event(
            "budget_tick",
            &object! { "spent_usd": 0.001, "limit_usd": (), "mode": "observed" },
        )?;
        self.push("assistant_text", call.text.clone(), None);
        self.event("text", &object! { "text": call.text })
    }

    fn tool(&mut self, tool: &Tool, step: i32) -> Result {
        let (name, input) = invocation(tool);
        let bytes = u32::try_from(tool.output.len())?;
        let row =
            params![self.execution, step, self.seq, self.time(), tool.id, name, input.0, bytes];
        self.run(
            "INSERT INTO tool_calls VALUES (?, ?, ?, ?, ?, ?, ?, 1, 'ok', '', '', ?, 40)",
            row,
        )?;
        let call = object! { "call_id": tool.id, "name": name, "input": input };
        let output = object! { "ok": object! { "content": tool.output } };
        self.event("tool_start", &object! { "call": call })?;
        self.event(
            "policy_decision",
            &object! { "kind": "evaluated", "subject": "tool.call.requested" },
        )?;
        self.event(
            "tool_result",
            &object! { "call_id": tool.id, "output": output, "duration_ms": 40 },
        )?;
        self.push("tool_call", call.0, Some(&tool.id));
        self.push("tool_result", output.0, Some(&tool.id));
        Ok(())
    }
}
