//! Writes a store as Stella does, and keeps what each call was sent.

use std::path::Path;

use rusqlite::{Connection, Params};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stella_sessions::context::{Message, Role};

use super::SESSION;

#[derive(Clone)]
struct Block {
    kind: &'static str,
    preimage: String,
    call_id: Option<String>,
    message: Message,
}

pub struct Writer {
    db: Connection,
    conversation: Vec<Block>,
    execution: i64,
    seq: i64,
    step: i64,
    second: i64,
    /// The messages of each call that has a receipt.
    pub sent: Vec<Vec<Message>>,
}

fn digest(text: &str) -> String {
    let hex: Vec<_> = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{}", hex.concat())
}

impl Writer {
    pub fn create(path: &Path) -> Self {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let db = Connection::open(path).unwrap();
        db.execute_batch("PRAGMA synchronous = OFF").unwrap();
        db.execute_batch(include_str!("schema.sql")).unwrap();
        Self {
            db,
            conversation: Vec::new(),
            execution: 0,
            seq: 0,
            step: 0,
            second: 0,
            sent: Vec::new(),
        }
    }

    pub fn sql(&mut self, sql: &str, params: impl Params) -> &mut Self {
        self.db.execute(sql, params).unwrap();
        self
    }

    fn now(&mut self) -> String {
        self.second += 1;
        let at = jiff::Timestamp::from_second(1_700_000_000 + self.second).unwrap();
        at.strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    fn hold(
        &mut self,
        kind: &'static str,
        preimage: &str,
        call_id: Option<&str>,
        role: Role,
        text: &str,
    ) {
        let (preimage, call_id) = (preimage.to_owned(), call_id.map(str::to_owned));
        self.conversation.push(Block {
            kind,
            preimage,
            call_id,
            message: Message::new(role, text),
        });
    }

    fn open_conversation(&mut self, system: &str, prompt: &str) {
        if self.conversation.is_empty() {
            self.hold("system_prefix", system, None, Role::System, system);
        }
        self.hold("user_goal", prompt, None, Role::User, prompt);
        self.step = 0;
    }

    /// Starts an execution of the tests' usual session.
    pub fn turn(&mut self, prompt: &str) -> &mut Self {
        self.execution(Some(SESSION), "chat", prompt)
    }

    pub fn execution(&mut self, session: Option<&str>, kind: &str, prompt: &str) -> &mut Self {
        (self.execution, self.seq) = (self.execution + 1, 0);
        self.open_conversation("Be brief.", prompt);
        let row = (self.execution, kind, prompt, self.now(), session);
        self.sql(
            "INSERT INTO executions VALUES (?, ?, ?, 'acme', 'm1', ?, NULL, NULL, 0, ?, 1)",
            row,
        );
        self
    }

    pub fn finish(&mut self, outcome: &str) -> &mut Self {
        let row = (self.now(), outcome, self.execution);
        self.sql("UPDATE executions SET finished_at = ?, outcome = ? WHERE id = ?", row)
    }

    pub fn event(&mut self, payload: &Value) -> &mut Self {
        self.raw_event(payload["type"].as_str().unwrap(), &payload.to_string())
    }

    pub fn raw_event(&mut self, name: &str, payload: &str) -> &mut Self {
        let row = (self.execution, self.seq, self.now(), name, payload);
        self.seq += 1;
        self.sql("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row)
    }

    /// A call that is sent the conversation so far. It costs $0.25, with 100 tokens of input of
    /// which 60 are cached, 10 more written to the cache, and 5 of output.
    pub fn call(&mut self) -> &mut Self {
        let (execution, step) = (self.execution, self.step);
        self.sql(
            "DELETE FROM step_manifest WHERE execution_id = ? AND step = ?",
            (execution, step),
        );
        let conversation = self.conversation.clone();
        let blocks: Vec<_> = conversation
            .iter()
            .zip(0..)
            .map(|(block, index)| self.register(block, index))
            .collect();
        self.sent.push(conversation.into_iter().map(|block| block.message).collect());
        self.sql(
            "REPLACE INTO step_receipt VALUES (?, 0, ?, 0, 'worker', 90, NULL, NULL)",
            (execution, step),
        );
        self.event(&json!({
            "type": "step_manifest", "turn_instance": 0, "step": step, "call_seq": 0,
            "role": "worker", "blocks": blocks, "estimated_input_tokens": 90,
        }));
        self.step += 1;
        self.bill(true).event(&json!({
            "type": "step_usage", "step": step, "role": "worker", "model": "m1", "input_tokens": 100,
            "cached_input_tokens": 60, "cache_write_tokens": 10, "output_tokens": 5, "cost_usd": 0.25,
            "finish_reason": "stop",
        }))
    }

    /// An attempt whose stream was cut, and which was paid for.
    pub fn cut_call(&mut self) -> &mut Self {
        let partial = json!({"usage": {"output_tokens": 5}, "cost_usd": 0.25});
        self.bill(false)
            .event(&json!({"type": "usage_incomplete", "reason": "timeout", "partial": partial}))
    }

    fn bill(&mut self, complete: bool) -> &mut Self {
        let row = (self.execution, self.seq, self.now(), complete);
        self.sql("INSERT INTO telemetry VALUES (?, ?, ?, 'acme', 'm1', 'worker', 100, 60, 10, 5, 0.25, 40, 0, ?)", row);
        self.sql("UPDATE executions SET cost_usd = cost_usd + 0.25 WHERE id = ?", [self.execution])
    }

    fn register(&mut self, block: &Block, index: i64) -> Value {
        let Block { kind, preimage, call_id, message } = block;
        let id = format!("blk_{}", &digest(&format!("{kind}\0{preimage}"))[7..31]);
        let content = matches!(message.role, Role::System | Role::User).then_some(preimage);
        let row = (self.execution, &id, kind, digest(preimage), call_id, content);
        if self
            .db
            .execute("INSERT OR IGNORE INTO context_blocks VALUES (?, ?, ?, ?, ?, ?)", row)
            .unwrap()
            > 0
        {
            self.event(&json!({
                "type": "block_registered", "block_id": id, "kind": kind,
                "content_digest": digest(preimage), "content": content,
            }));
        }
        let row = (self.execution, self.step, index, &id, index, call_id);
        self.sql("INSERT INTO step_manifest VALUES (?, 0, ?, 0, ?, ?, ?, ?)", row);
        json!({"block_id": id, "message_index": index, "call_id": call_id})
    }

    pub fn say(&mut self, text: &str) -> &mut Self {
        self.say_unrecorded(text).event(&json!({"type": "text", "text": text}))
    }

    /// Text that is in the conversation and in no event, as a sub-agent's is.
    pub fn say_unrecorded(&mut self, text: &str) -> &mut Self {
        self.hold("assistant_text", text, None, Role::Assistant, text);
        self
    }

    pub fn tool(
        &mut self,
        id: &str,
        name: &str,
        input: &Value,
        result: Result<&str, &str>,
    ) -> &mut Self {
        let start = self.start_tool(id, name, input);
        self.finish_tool(start, id, result)
    }

    pub fn bash(&mut self, id: &str, result: Result<&str, &str>) -> &mut Self {
        self.tool(id, "bash", &json!({"command": "make test"}), result)
    }

    pub fn start_tool(&mut self, id: &str, name: &str, input: &Value) -> i64 {
        // Stella's order of keys, which is not the sorted one.
        let call = format!(r#"{{"call_id":"{id}","name":"{name}","input":{input}}}"#);
        self.hold(
            "tool_call",
            &call,
            Some(id),
            Role::Assistant,
            &format!("→ tool_call {id} {name} {input}"),
        );
        let start = self.seq;
        let row = (self.execution, start, self.now(), id, name, input.to_string());
        self.sql("INSERT INTO tool_calls VALUES (?1, ?2, ?2, ?3, ?4, ?5, ?6, 0, 'running', '', '', 0, 0)", row);
        self.raw_event("tool_start", &format!(r#"{{"type":"tool_start","call":{call}}}"#));
        start
    }

    fn finish_tool(&mut self, start: i64, id: &str, result: Result<&str, &str>) -> &mut Self {
        let output = self.hold_result(id, result);
        let (state, error) = result.map_or_else(|error| ("error", error), |_| ("ok", ""));
        let row = (result.is_ok(), state, error, self.execution, start);
        self.sql("UPDATE tool_calls SET ok = ?, state = ?, error = ?, duration_ms = 7 WHERE execution_id = ? AND seq = ?", row);
        self.event(
            &json!({"type": "tool_result", "call_id": id, "output": output, "duration_ms": 7}),
        )
    }

    fn hold_result(&mut self, id: &str, result: Result<&str, &str>) -> Value {
        let (output, text) = match result {
            Ok(content) => (json!({"ok": {"content": content}}), content.to_owned()),
            Err(message) => (json!({"error": {"message": message}}), format!("error: {message}")),
        };
        self.hold(
            "tool_result",
            &output.to_string(),
            Some(id),
            Role::Tool,
            &format!("← tool_result {id}\n{text}"),
        );
        output
    }

    /// A sub-agent, which shares its parent's execution and counts steps from 0 again.
    pub fn delegate(&mut self, id: &str, work: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.start_tool(id, "delegate", &json!({"description": "Look around"}));
        let parent = (std::mem::take(&mut self.conversation), self.step);
        let phase =
            json!({"phase": "started", "agent_id": "scout", "instruction_preview": "Look."});
        self.event(&json!({"type": "sub_agent", "phase": phase}))
            .open_conversation("You scout.", "Look.");
        work(self);
        (self.conversation, self.step) = parent;
        let phase = json!({"phase": "finished", "agent_id": "scout", "status": "completed", "summary": "Seen."});
        self.event(&json!({"type": "sub_agent", "phase": phase})).finish_tool(
            start,
            id,
            Ok("Seen."),
        )
    }

    /// Replaces the latest tool result by a stub, which a current Stella logs.
    pub fn compact(&mut self, logged: bool) -> &mut Self {
        let mut rewrites = Vec::new();
        if let Some(index) = self.conversation.iter().rposition(|block| block.kind == "tool_result")
        {
            let id = self.conversation[index].call_id.clone().unwrap();
            let stub = self.hold_result(&id, Ok("[dropped]"));
            self.conversation.swap_remove(index);
            rewrites.extend(logged.then(|| json!({"content": stub.to_string()})));
        }
        self.event(&json!({"type": "compaction", "before_tokens": 900, "after_tokens": 400, "rewrites": rewrites}))
    }

    /// Two turns with a little of everything, and a reflection between them.
    pub fn history(&mut self) {
        self.turn("Fix the test")
            .call()
            .say("Running it.")
            .bash("c1", Err("boom\n\n[exit code: 2]"));
        self.cut_call().event(&json!({"type": "retry", "attempt": 1, "reason": "HTTP 429"}));
        self.call().bash("c2", Ok("passed")).call().say("Fixed.").finish("completed");
        self.sql("INSERT INTO files_touched VALUES (1, 'a.py', 'U', 3, 1)", []);
        self.sql("INSERT INTO skill_usage VALUES (1, 'testing', 2, '2023-11-14 22:13:21')", []);
        let conversation = std::mem::take(&mut self.conversation);
        self.execution(None, "system", "reflect").bill(true).finish("completed");
        self.conversation = conversation;
        self.turn("Who calls it?").call().delegate("c3", |sub| {
            sub.call().bash("c3", Ok("found")).call();
        });
        self.call().say("Nobody.").finish("completed");
    }
}
