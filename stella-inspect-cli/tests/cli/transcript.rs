//! Claude Code transcripts with just what the tests need.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::support::Home;

pub const SONNET: &str = "claude-sonnet-4-6";
pub const OPUS: &str = "claude-opus-4-6";

/// A home with two sessions: `aaaa…` has two turns and tool calls, and `bbbb…` is the later.
pub fn shop() -> Home {
    let home = Home::new();
    let cart = "def total(lines):\n    return sum(cents * count for cents, count in lines)\n";
    Transcript::new('a', "2026-03-01T08:00:00Z")
        .prompt("Add a total to the cart")
        .tool("Bash", json!({"command": "pytest"}), Some("Exit code 1\nNo module named cart"))
        .create("/home/dev/shop/cart.py", cart)
        .tool("Read", json!({"file_path": "/home/dev/shop/cart.py", "limit": 5}), None)
        .reply("a-first", SONNET, (1000, 400))
        .wait(2)
        .prompt("Is it tested?")
        .reply("a-second", SONNET, (1400, 50))
        .save(&home);
    Transcript::new('b', "2026-03-02T09:00:00Z")
        .prompt("Say hello")
        .reply("b", OPUS, (0, 900))
        .save(&home);
    home.write("shop/cart.py", cart);
    home
}

/// A transcript whose records are a second apart.
pub struct Transcript {
    id: String,
    folder: &'static str,
    now: Timestamp,
    lines: Vec<String>,
}

impl Transcript {
    /// A session whose id starts with `letter` eight times.
    pub fn new(letter: char, start: &str) -> Self {
        let id = format!("{}-0000-4000-8000-000000000000", letter.to_string().repeat(8));
        Self { id, folder: "shop", now: start.parse().unwrap(), lines: Vec::new() }
    }

    /// The same, started in another folder under the home.
    pub fn within(self, folder: &'static str) -> Self {
        Self { folder, ..self }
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
        self.tool_with(name, input, error, Value::Null)
    }

    /// A reply that replaces `old` in a file of the workspace that held `before`, and the result.
    #[cfg_attr(not(unix), allow(dead_code, reason = "the tests that call it are for Unix"))]
    pub fn edit(self, name: &str, before: &str, old: &str, new: &str) -> Self {
        let path = format!("/home/dev/shop/{name}");
        let input = json!({"file_path": path, "old_string": old, "new_string": new});
        let details =
            json!({"filePath": path, "oldString": old, "newString": new, "originalFile": before});
        self.tool_with("Edit", input, None, details)
    }

    /// A reply that makes a new file, and the result.
    pub fn create(self, path: &str, content: &str) -> Self {
        let details = json!({"type": "create", "filePath": path, "content": content});
        self.tool_with("Write", json!({"file_path": path, "content": content}), None, details)
    }

    /// As [`tool`](Self::tool), with the program's own account of the result.
    pub fn tool_with(self, name: &str, input: Value, error: Option<&str>, details: Value) -> Self {
        let id = format!("{}{}", &self.id[..1], self.lines.len());
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        let result = json!({
            "type": "tool_result", "tool_use_id": id,
            "content": error.unwrap_or("ok"), "is_error": error.is_some(),
        });
        self.assistant(&id, SONNET, (1000, 0), call, "tool_use")
            .record(json!({"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": details}))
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
        let slug = self.folder.replace('/', "-");
        home.write(&format!(".claude/projects/-home-dev-{slug}/{}.jsonl", self.id), self.text());
    }

    pub fn text(&self) -> String {
        self.lines.concat()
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
            "sessionId": self.id, "cwd": format!("/home/dev/{}", self.folder), "version": "2.1.112",
            "isSidechain": false, "timestamp": self.now,
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.lines.push(format!("{record}\n"));
        self
    }
}
