//! Writing rollouts as each version of Codex does.

use std::path::PathBuf;

use serde_json::{Value, json};
use stella_sessions::model::{Depth, EventKind, History, Session, ToolCall};
use stella_sessions::{Found, Scope};

pub use crate::support::Home;
use crate::support::{read_all, skeleton};

/// The generations of the format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Numbered lines, `item_completed` events and usage records, as in 0.177.
    Paginated,
    /// Turn events, and a count after each call, as in 0.140.
    Legacy,
    /// No turn events, and a count before each call's items, as in 0.63.
    Early,
}

pub const LAYOUTS: [Layout; 3] = [Layout::Paginated, Layout::Legacy, Layout::Early];

/// A UUID of version 7 that was made at this second.
pub fn id(second: u64) -> String {
    format!("{second:08x}-0000-7000-8000-000000000000")
}

#[derive(Clone)]
pub struct Rollout {
    pub layout: Layout,
    pub name: String,
    pub lines: Vec<Value>,
    /// The time of the next line, in seconds.
    pub clock: u64,
    pub ordinal: u64,
    /// The running total of input tokens.
    pub total: u64,
    last_count: Value,
    pub turn: String,
}

impl Rollout {
    /// The thread `id(second)`.
    pub fn new(layout: Layout, second: u64) -> Self {
        Self::with_meta(layout, second, json!({}))
    }

    pub fn with_meta(layout: Layout, second: u64, more: Value) -> Self {
        let mut meta = json!({
            "id": id(second), "timestamp": time(second), "cwd": "/work/shop", "source": "cli",
            "cli_version": "0.1.0", "model_provider": "openai",
            "git": {"commit_hash": "c0ffee", "branch": "main"},
        });
        if layout != Layout::Early {
            meta["base_instructions"] = json!({"text": "Be useful."});
        }
        let mut rollout = Self {
            layout,
            name: format!("rollout-2026-01-02T03-04-05-{}.jsonl", id(second)),
            lines: Vec::new(),
            clock: second,
            ordinal: more["history_base"]["end_ordinal_exclusive"].as_u64().unwrap_or(0),
            total: 0,
            last_count: Value::Null,
            turn: String::new(),
        };
        meta.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        rollout.record("session_meta", meta);
        rollout
    }

    /// A sub-agent of the thread `parent`.
    pub fn sub_agent(layout: Layout, second: u64, parent: u64) -> Self {
        let spawn = json!({"parent_thread_id": id(parent), "agent_nickname": "Ada"});
        Self::with_meta(layout, second, json!({"source": {"subagent": {"thread_spawn": spawn}}}))
    }

    /// Goes on from the lines of `parent`, copied with new times.
    pub fn copy(&mut self, parent: &Self) -> &mut Self {
        for line in &parent.lines {
            self.lines.push(line.clone());
            self.lines.last_mut().unwrap()["timestamp"] = time(self.clock).into();
        }
        (self.total, self.last_count) = (parent.total, parent.last_count.clone());
        self
    }

    pub fn record(&mut self, r#type: &str, payload: Value) -> &mut Self {
        let mut line = json!({"timestamp": time(self.clock), "type": r#type, "payload": payload});
        if self.layout == Layout::Paginated {
            line["ordinal"] = self.ordinal.into();
        }
        (self.clock, self.ordinal) = (self.clock + 1, self.ordinal + 1);
        self.lines.push(line);
        self
    }

    pub fn event(&mut self, payload: Value) -> &mut Self {
        self.record("event_msg", payload)
    }

    pub fn item(&mut self, payload: Value) -> &mut Self {
        self.record("response_item", payload)
    }

    pub fn completed(&mut self, item: Value) -> &mut Self {
        self.event(json!({"type": "item_completed", "turn_id": self.turn, "item": item}))
    }

    pub fn message(&mut self, role: &str, text: &str) -> &mut Self {
        self.item(message(role, text))
    }

    pub fn start(&mut self) -> &mut Self {
        if self.layout == Layout::Early {
            return self;
        }
        self.turn = id(self.clock);
        self.event(json!({"type": "task_started", "turn_id": self.turn})).model("gpt-a")
    }

    pub fn model(&mut self, model: &str) -> &mut Self {
        self.record("turn_context", json!({"model": model, "cwd": "/work/shop"}))
    }

    pub fn typed(&mut self, text: &str) -> &mut Self {
        self.message("user", text);
        match self.layout {
            Layout::Paginated => self.completed(
                json!({"type": "UserMessage", "id": "u", "content": [{"type": "text", "text": text}]}),
            ),
            _ => self.event(json!({"type": "user_message", "message": text})),
        }
    }

    pub fn end(&mut self) -> &mut Self {
        if self.layout == Layout::Early {
            return self;
        }
        self.event(
            json!({"type": "task_complete", "turn_id": self.turn, "last_agent_message": "."}),
        )
    }

    pub fn abort(&mut self) -> &mut Self {
        self.message("user", "<turn_aborted>\nStopped.\n</turn_aborted>");
        self.event(json!({"type": "turn_aborted", "turn_id": self.turn, "reason": "interrupted"}))
    }

    /// The count of a call of this size.
    pub fn count(&mut self, input: u64) -> &mut Self {
        self.total += input;
        self.last_count =
            json!({"total_token_usage": tokens(self.total), "last_token_usage": tokens(input)});
        self.repeat_count()
    }

    pub fn repeat_count(&mut self) -> &mut Self {
        self.event(json!({"type": "token_count", "info": self.last_count}))
    }

    pub fn usage_record(&mut self, input: u64) -> &mut Self {
        let response = format!("resp_{}", self.clock);
        let record = json!({"response_id": response, "turn_id": self.turn, "usage": tokens(input)});
        self.record("token_usage_record", record)
    }

    /// One call of this size that made `items`, and got `outputs` for them.
    pub fn call(&mut self, input: u64, items: &[Value], outputs: &[Value]) -> &mut Self {
        if self.layout == Layout::Early {
            self.model("gpt-a").repeat_count().count(input);
        }
        for item in items {
            self.item(item.clone());
        }
        if self.layout == Layout::Paginated {
            self.usage_record(input);
        }
        for output in outputs {
            self.item(output.clone());
        }
        if self.layout == Layout::Early { self } else { self.count(input) }
    }

    pub fn reply(&mut self, input: u64, text: &str) -> &mut Self {
        self.call(input, &[message("assistant", text)], &[])
    }

    /// One call that used one tool.
    pub fn tool(&mut self, name: &str, arguments: &str, result: impl Into<Value>) -> &mut Self {
        let id = format!("call_{}", self.clock);
        self.call(10, &[function_call(&id, name, arguments)], &[output(&id, result)])
    }

    /// A whole turn with one call of this size.
    pub fn turn(&mut self, prompt: &str, input: u64) -> &mut Self {
        self.start().typed(prompt).reply(input, &format!("Re: {prompt}")).end()
    }

    /// A compaction, and the call of this size that wrote its summary.
    pub fn compact(&mut self, input: u64, kept: &str) -> &mut Self {
        if self.layout == Layout::Early {
            return self.call(input, &[], &[]).record("compacted", json!({"message": "Summary."}));
        }
        let history = [message("user", kept), message("user", "Summary.")];
        let compacted = json!({"message": "Summary.", "replacement_history": history});
        self.reply(input, "Summary.").record("compacted", compacted)
    }

    /// The file's text, with keys in Codex's order.
    pub fn text(&self) -> String {
        self.lines.iter().map(|line| in_order(line) + "\n").collect()
    }
}

fn in_order(value: &Value) -> String {
    let Value::Object(members) = value else { return value.to_string() };
    let rank = |key: &str| match key {
        "timestamp" | "ordinal" | "type" => 0,
        "base_instructions" => 2,
        "history_base" | "git" | "subagent_history_start_ordinal" => 3,
        _ => 1,
    };
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by_key(|(key, _)| rank(key));
    let members: Vec<_> = members.iter().map(|(k, v)| format!("{k:?}:{}", in_order(v))).collect();
    format!("{{{}}}", members.join(","))
}

pub fn time(second: u64) -> String {
    jiff::Timestamp::from_second(1_700_000_000 + second as i64).unwrap().to_string()
}

fn tokens(input: u64) -> Value {
    json!({
        "input_tokens": input, "cached_input_tokens": input / 2, "output_tokens": 5,
        "reasoning_output_tokens": 2, "total_tokens": input + 5,
    })
}

pub fn message(role: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})
}

pub fn function_call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
}

pub fn output(id: &str, output: impl Into<Value>) -> Value {
    json!({"type": "function_call_output", "call_id": id, "output": output.into()})
}

/// A command's output under the header that Codex gives it.
pub fn exited(code: i32, printed: &str) -> String {
    format!(
        "Chunk ID: 1f\nWall time: 0.2500 seconds\nProcess exited with code {code}\nOutput:\n{printed}"
    )
}

/// A home folder with rollouts in it.
impl Home {
    pub fn with(rollouts: &[&Rollout]) -> Self {
        let home = Self::new();
        for rollout in rollouts {
            home.put(&rollout.name, rollout.text());
        }
        home
    }

    /// Writes a file among the rollouts.
    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        self.write(&format!(".codex/sessions/2026/01/02/{name}"), bytes)
    }

    pub fn found(&self) -> Found {
        self.catalog().discover(&Scope::All)
    }

    /// Its sessions in full, having checked that the totals agree.
    pub fn sessions(&self) -> Vec<Session> {
        let [totals, full] = [Depth::Totals, Depth::Full].map(|d| read_all(&self.catalog(), d));
        let skeletons = |sessions: &[Session]| sessions.iter().map(skeleton).collect::<Vec<_>>();
        assert_eq!(skeletons(&totals), skeletons(&full));
        stella_sessions::reader::check(&self.catalog()).unwrap();
        full
    }

    pub fn session(&self) -> Session {
        let [session] = self.sessions().try_into().unwrap();
        session
    }
}

pub fn read(rollout: &Rollout) -> Session {
    Home::with(&[rollout]).session()
}

/// The input size of each call that counts in `session`.
pub fn sizes(session: &Session) -> Vec<u64> {
    session.own_events().filter_map(|event| Some(event.call()?.usage?.input_tokens)).collect()
}

pub fn prompts(session: &Session) -> Vec<(&str, History)> {
    session.turns.iter().map(|turn| (turn.prompt.as_str(), turn.history)).collect()
}

pub fn tools(session: &Session) -> Vec<&ToolCall> {
    session.own_events().filter_map(|event| event.tool()).collect()
}

/// What `pick` finds among the events that count in `session`.
pub fn picked<'a, T>(session: &'a Session, pick: impl Fn(&'a EventKind) -> Option<T>) -> Vec<T> {
    session.own_events().filter_map(|event| pick(&event.kind)).collect()
}
