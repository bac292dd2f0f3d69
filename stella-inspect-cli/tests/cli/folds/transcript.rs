//! Claude Code transcripts with just what the folds read.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::support::Home;

pub const SONNET: &str = "claude-sonnet-4-6";
pub const OPUS: &str = "claude-opus-4-6";

/// A transcript whose records are a second apart.
pub struct Transcript {
    id: String,
    now: Timestamp,
    lines: Vec<String>,
}

impl Transcript {
    /// A session whose id starts with `letter` eight times.
    pub fn new(letter: char, start: &str) -> Self {
        let id = format!("{}-0000-4000-8000-000000000000", letter.to_string().repeat(8));
        Self { id, now: start.parse().unwrap(), lines: Vec::new() }
    }

    pub fn wait(mut self, minutes: i64) -> Self {
        self.now += minutes.minutes();
        self
    }

    pub fn prompt(self, text: &str) -> Self {
        self.record(json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    /// A reply that ends the turn. Its prompt had these tokens read from the cache and written to it.
    pub fn reply(self, id: &str, model: &str, cache: (u64, u64)) -> Self {
        self.assistant(id, model, cache, json!({"type": "text", "text": "Done."}), "end_turn")
    }

    /// A reply that calls a tool, and the result: an error, if one is given.
    pub fn tool(self, name: &str, input: Value, error: Option<&str>) -> Self {
        let id = format!("{}{}", &self.id[..1], self.lines.len());
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        let result = json!({
            "type": "tool_result", "tool_use_id": id,
            "content": error.unwrap_or("ok"), "is_error": error.is_some(),
        });
        self.assistant(&id, SONNET, (1000, 0), call, "tool_use")
            .record(json!({"type": "user", "message": {"role": "user", "content": [result]}}))
    }

    pub fn compact(self, before: u64, after: u64) -> Self {
        let parent = self.uuid(self.lines.len());
        self.record(json!({
            "type": "system", "subtype": "compact_boundary",
            "parentUuid": null, "logicalParentUuid": parent,
            "compactMetadata": {"trigger": "auto", "preTokens": before, "postTokens": after},
        }))
        .record(json!({
            "type": "user", "isCompactSummary": true,
            "message": {"role": "user", "content": "So far: the cart is fixed."},
        }))
    }

    pub fn save(self, home: &Home) {
        let path = format!(".claude/projects/-home-dev-shop/{}.jsonl", self.id);
        home.write(&path, self.lines.concat());
    }

    fn assistant(self, id: &str, model: &str, cache: (u64, u64), block: Value, stop: &str) -> Self {
        let usage = json!({
            "input_tokens": 0, "output_tokens": 100,
            "cache_read_input_tokens": cache.0, "cache_creation_input_tokens": cache.1,
        });
        self.record(json!({"type": "assistant", "requestId": format!("req_{id}"), "message": {
            "id": format!("msg_{id}"), "role": "assistant", "model": model,
            "content": [block], "stop_reason": stop, "usage": usage,
        }}))
    }

    fn uuid(&self, line: usize) -> Option<String> {
        (line > 0).then(|| format!("{}-{line}", self.id))
    }

    fn record(mut self, fields: Value) -> Self {
        self.now += 1.second();
        let mut record = json!({
            "parentUuid": self.uuid(self.lines.len()), "uuid": self.uuid(self.lines.len() + 1),
            "sessionId": self.id, "cwd": "/home/dev/shop", "version": "2.1.112",
            "isSidechain": false, "timestamp": self.now,
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.lines.push(format!("{record}\n"));
        self
    }
}
