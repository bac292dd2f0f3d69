//! Short ways to write a journal.

use std::path::PathBuf;

use serde_json::{Value, json};
use stella_sessions::SessionRef;
use stella_sessions::model::{Depth, Session};

pub use crate::support::Home;

pub const LOCAL: &str = ".astra/sessions/v1/users/b64-bG9jYWw/sessions/abc.jsonl";
pub const ACCOUNT: &str = ".astra/sessions/v1/users/b64-YW5u/sessions/abc.jsonl";

impl Home {
    /// A home whose `file` holds these lines.
    pub fn at(file: &str, lines: &[Value]) -> Self {
        let home = Self::new();
        home.put(file, lines);
        home
    }

    pub fn with(lines: &[Value]) -> Self {
        Self::at(LOCAL, lines)
    }

    pub fn put(&self, file: &str, lines: &[Value]) -> PathBuf {
        self.write(file, String::from_iter(lines.iter().map(|line| format!("{line}\n"))))
    }

    pub fn found(&self) -> SessionRef {
        self.find("abc")
    }

    pub fn read(&self) -> Session {
        self.found().read(Depth::Full)
    }
}

pub fn line(kind: &str, second: i64, keys: Value) -> Value {
    let ts = jiff::Timestamp::from_second(second).unwrap().to_string();
    with(json!({"type": kind, "ts": ts}), keys)
}

pub fn with(mut line: Value, keys: Value) -> Value {
    line.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    line
}

/// Turn `number`, by the run `r<number>`, which ends at ten seconds a turn.
pub fn turn(number: i64, keys: Value) -> Value {
    let metadata = json!({"run_id": format!("r{number}")});
    let own =
        json!({"turn": number, "user_input": format!("Prompt {number}"), "metadata": metadata});
    with(line("turn", number * 10, own), keys)
}

/// A round of that turn.
pub fn round(turn: i64, round: i64, tokens_in: u64) -> Value {
    let scope = json!({"run_id": format!("r{turn}")});
    let keys =
        json!({"turn": turn, "round": round, "tokens_in": tokens_in, "producer_scope": scope});
    line("llm_round", turn * 10 - 8 + round * 2, keys)
}

/// The first round of a child run, in the first turn by its own count.
pub fn child(second: i64, run: &str, parent: &str) -> Value {
    let scope =
        json!({"run_id": run, "parent_run_id": parent, "agent_id": "scout", "local_turn": 1});
    line("llm_round", second, json!({"round": 0, "tokens_in": 5, "producer_scope": scope}))
}

/// The input of each call of each turn.
pub fn inputs(session: &Session) -> Vec<Vec<u64>> {
    let turns = session.turns.iter();
    turns
        .map(|turn| turn.calls().filter_map(|(_, c)| Some(c.usage?.input_tokens)).collect())
        .collect()
}
