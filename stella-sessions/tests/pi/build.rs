//! Short ways to write a session.

use serde_json::{Value, json};
use stella_sessions::model::{Depth, Session};

pub use crate::support::Home;

pub const LOG: &str = ".pi/agent/sessions/--work-shop--/2026_abc.jsonl";

impl Home {
    /// A home with the session `abc`, started in `/work/shop`.
    pub fn with(entries: &[Value]) -> Self {
        let home = Self::new();
        home.write(LOG, log(header("abc", 0), entries));
        home
    }

    pub fn read(&self) -> Session {
        self.find("abc").read(Depth::Full)
    }
}

fn time(second: usize) -> String {
    jiff::Timestamp::from_second(second as i64).unwrap().to_string()
}

pub fn header(id: &str, second: usize) -> Value {
    json!({"type": "session", "id": id, "timestamp": time(second), "cwd": "/work/shop"})
}

/// A header and these entries. Entry N has the id `eN`, the time N, and the entry before as its
/// parent, unless it says otherwise.
pub fn log(header: Value, entries: &[Value]) -> String {
    let entries = entries.iter().zip(1..).map(|(own, number)| {
        let parent = (number > 1).then(|| format!("e{}", number - 1));
        let mut entry =
            json!({"id": format!("e{number}"), "parentId": parent, "timestamp": time(number)});
        entry.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        entry
    });
    [header].into_iter().chain(entries).map(|entry| format!("{entry}\n")).collect()
}

/// `value` with what is at `pointer`, whose parent is there, set.
pub fn with(mut value: Value, pointer: &str, new: impl Into<Value>) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    value.pointer_mut(parent).unwrap()[key] = new.into();
    value
}

pub fn message(message: Value) -> Value {
    json!({"type": "message", "message": message})
}

pub fn user(text: &str) -> Value {
    message(json!({"role": "user", "content": [{"type": "text", "text": text}]}))
}

/// 10 tokens in besides 100 from the cache, and 5 out.
pub fn usage() -> Value {
    json!({"input": 10, "cacheRead": 100, "cacheWrite": 0, "output": 5, "cost": {"total": 0.25}})
}

fn assistant(stop: &str, content: Value) -> Value {
    message(json!({
        "role": "assistant", "content": content, "provider": "p", "model": "m", "usage": usage(),
        "stopReason": stop,
    }))
}

pub fn reply(text: &str) -> Value {
    assistant("stop", json!([{"type": "text", "text": text}]))
}

/// A reply that calls a tool, under the id `t`.
pub fn ask(name: &str, arguments: Value) -> Value {
    assistant(
        "toolUse",
        json!([{"type": "toolCall", "id": "t", "name": name, "arguments": arguments}]),
    )
}

pub fn result(name: &str, text: &str, details: Value) -> Value {
    message(json!({
        "role": "toolResult", "toolCallId": "t", "toolName": name, "details": details,
        "content": [{"type": "text", "text": text}], "isError": false,
    }))
}

/// A request that stopped so before anything came back.
pub fn blank(stop: &str, error: &str) -> Value {
    let nothing =
        with(assistant(stop, json!([])), "/message/usage", json!({"input": 0, "output": 0}));
    with(nothing, "/message/errorMessage", error)
}

pub fn own_calls(session: &Session) -> usize {
    session.own_events().filter(|event| event.call().is_some()).count()
}
