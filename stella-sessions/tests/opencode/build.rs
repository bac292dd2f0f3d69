//! Writing sessions the way that OpenCode does.

use rusqlite::{Connection, params};
use serde_json::{Value, json};
use stella_sessions::model::{Depth, Session};
use stella_sessions::reader;

pub use crate::support::Home;

pub const ROOT: &str = ".local/share/opencode";
const START: i64 = 1_700_000_000_000;

const SCHEMA: &str = "
    CREATE TABLE session (id, project_id, parent_id, directory, title, version, revert, time_created, time_updated);
    CREATE TABLE session_v2 (id, project_id, parent_id, directory, title, time_created, time_updated);
    CREATE TABLE message (id, session_id, data);
    CREATE TABLE part (id, message_id, session_id, data);
    CREATE TABLE session_message (id, session_id, type, seq, data);
    CREATE TABLE event (aggregate_id, seq INTEGER PRIMARY KEY, type, data);
    -- Selecting from it fails.
    CREATE VIEW credential AS SELECT no_such_function() AS value;";

pub fn ms(second: i64) -> i64 {
    START + second * 1000
}

/// A message of OpenCode 1, and its parts.
#[derive(Clone)]
pub struct Message(pub Value, pub Vec<Value>);

impl Message {
    pub fn id(&self) -> String {
        format!("msg_{}", self.0["time"]["created"])
    }

    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.0[key] = value;
        self
    }
}

pub fn user(second: i64, text: &str) -> Message {
    let message = json!({"role": "user", "time": {"created": ms(second)}});
    Message(message, vec![json!({"type": "text", "text": text})])
}

pub fn tokens(output: u64, reasoning: u64, total: u64) -> Value {
    let cache = json!({"read": 900, "write": 0});
    json!({"input": 100, "output": output, "reasoning": reasoning, "cache": cache, "total": total})
}

/// A step of two seconds with ten tokens of output. It ends the turn unless it calls `tools`.
pub fn step(second: i64, tools: &[Value]) -> Message {
    let finish = if tools.is_empty() { "stop" } else { "tool-calls" };
    let time = json!({"created": ms(second), "completed": ms(second + 2)});
    let message =
        json!({"role": "assistant", "modelID": "m", "time": time, "finish": finish, "cost": 9});
    let end = json!({"type": "step-finish", "reason": finish, "tokens": tokens(10, 0, 1010), "cost": 0.5});
    let start = [json!({"type": "step-start"}), json!({"type": "text", "text": "On it."})];
    Message(message, start.into_iter().chain(tools.iter().cloned()).chain([end]).collect())
}

pub fn tool(id: &str, name: &str, state: Value) -> Value {
    json!({"type": "tool", "callID": id, "tool": name, "state": state})
}

/// A home with a database.
pub struct Store {
    pub home: Home,
    pub database: Connection,
}

impl Store {
    pub fn new() -> Self {
        let home = Home::new();
        let database = Connection::open(home.write(&format!("{ROOT}/opencode.db"), "")).unwrap();
        database.execute_batch(SCHEMA).unwrap();
        Self { home, database }
    }

    /// Adds a session that was made at this second.
    pub fn session(&self, id: &str, parent: Option<&str>, second: i64, messages: &[Message]) {
        let sql = "INSERT INTO session VALUES (?1, 'p', ?2, '/work/shop', 'New session - 1', '1.19.5', NULL, ?3, ?4)";
        self.database.execute(sql, params![id, parent, ms(second), ms(1000)]).unwrap();
        for message in messages {
            let name = format!("{}{}", message.id(), id.trim_start_matches("ses_a"));
            let row = params![name, id, message.0.to_string()];
            self.database.execute("INSERT INTO message VALUES (?1, ?2, ?3)", row).unwrap();
            for (index, part) in message.1.iter().enumerate() {
                let row = params![format!("{name}-{index}"), name, id, part.to_string()];
                self.database.execute("INSERT INTO part VALUES (?1, ?2, ?3, ?4)", row).unwrap();
            }
        }
    }

    /// Logs `messages` of `ses_a` as made, and then as deleted.
    pub fn undo(&self, messages: &[Message]) {
        let log = |kind: &str, data: Value| {
            let sql = "INSERT INTO event VALUES ('ses_a', NULL, ?1, ?2)";
            self.database.execute(sql, params![kind, data.to_string()]).unwrap();
        };
        for message in messages {
            log(
                "message.updated.1",
                json!({"info": message.clone().with("id", message.id().into()).0}),
            );
            for (index, mut part) in message.1.iter().cloned().enumerate() {
                (part["id"], part["messageID"]) = (index.to_string().into(), message.id().into());
                log("message.part.updated.1", json!({"part": part}));
            }
        }
        messages.iter().for_each(|it| log("message.removed.1", json!({"messageID": it.id()})));
    }

    /// Reads a session whole, once the home has passed the laws of every reader.
    pub fn read(&self, id: &str) -> Session {
        reader::check(&self.home.catalog()).unwrap();
        self.home.find(id).read(Depth::Full)
    }
}

/// The output of each call that counts in `session`.
pub fn outputs(session: &Session) -> Vec<u64> {
    session.own_events().filter_map(|event| Some(event.call()?.usage?.output_tokens)).collect()
}

pub fn prompts(session: &Session) -> Vec<&str> {
    session.turns.iter().map(|turn| turn.prompt.as_str()).collect()
}
