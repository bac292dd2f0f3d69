//! Short ways to write a chat.

use serde_json::{Value, json};
use stella_sessions::SessionRef;
use stella_sessions::model::{Depth, Session};

pub use crate::support::Home;

pub const CHAT: &str = ".gemini/tmp/shop/chats/session-2026-01-01T00-00-abc.jsonl";
/// The SHA-256 of `/work/shop`.
pub const HASH: &str = "dbea7844263c6ce66006e75f3148ea36ea4d8a72e5da9660fcf609b9195c3e92";

impl Home {
    /// A home with the session `abc`, started in `/work/shop`.
    pub fn with(records: &[Value]) -> Self {
        let home = Self::new();
        home.write(".gemini/tmp/shop/.project_root", "/work/shop");
        home.write(CHAT, log("abc", records));
        home
    }

    pub fn found(&self) -> SessionRef {
        self.find("abc")
    }

    pub fn read(&self) -> Session {
        self.found().read(Depth::Full)
    }
}

pub fn time(second: usize) -> String {
    jiff::Timestamp::from_second(second as i64).unwrap().to_string()
}

pub fn header(id: &str) -> Value {
    json!({"sessionId": id, "projectHash": HASH, "startTime": time(0), "lastUpdated": time(0)})
}

/// A header and these records. A message with no time gets its place in seconds.
pub fn log(id: &str, records: &[Value]) -> String {
    let lines = [header(id)].into_iter().chain(records.iter().cloned()).enumerate();
    let timed = lines.map(|(place, mut record)| {
        if record.get("id").is_some() && record.get("timestamp").is_none() {
            record["timestamp"] = time(place).into();
        }
        format!("{record}\n")
    });
    timed.collect()
}

pub fn user(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "user", "content": [{"text": text}]})
}

/// A reply to 100 tokens, 40 of them cached, of 7 tokens and 3 more of thought.
pub fn reply(id: &str, text: &str, tools: &[Value]) -> Value {
    let tokens = json!({"input": 100, "cached": 40, "output": 7, "thoughts": 3, "tool": 0});
    json!({
        "id": id, "type": "gemini", "content": text, "model": "m", "tokens": tokens,
        "toolCalls": tools,
    })
}

/// A reply that a compression wrote.
pub fn canned(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "gemini", "content": [{"text": text}]})
}

pub fn scheduled(id: &str, name: &str, args: Value) -> Value {
    json!({"id": id, "name": name, "args": args, "status": "scheduled"})
}

pub fn finished(mut tool: Value, status: &str, text: &str) -> Value {
    let key = if status == "success" { "output" } else { "error" };
    let response = json!({"id": tool["id"], "name": tool["name"], "response": {key: text}});
    tool["status"] = status.into();
    tool["result"] = json!([{"functionResponse": response}]);
    tool
}

/// The message that hands the result of `tool` back.
pub fn result(id: &str, tool: &Value) -> Value {
    json!({"id": id, "type": "user", "content": tool["result"]})
}

pub fn remove(ids: &[&str]) -> Value {
    json!({"$patch": {"removeIds": ids}})
}

pub fn prompts(session: &Session) -> Vec<&str> {
    session.turns.iter().map(|turn| turn.prompt.as_str()).collect()
}
