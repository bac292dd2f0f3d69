//! Writing transcripts the way that Claude Code does.

use jiff::Timestamp;
use serde_json::{Value, json};
use stella_sessions::context::Context;
use stella_sessions::model::{Depth, EventKind, Session};

pub use crate::support::Home;
use crate::support::{read_all, skeleton};

pub const PROJECT: &str = ".claude/projects/-work-shop";

pub fn time(second: i64) -> Timestamp {
    Timestamp::from_second(1_700_000_000 + second).unwrap()
}

/// A transcript. Each line of its chain comes a second after the last, and is that line's child.
#[derive(Clone, Debug)]
pub struct Script {
    pub id: String,
    pub lines: Vec<Value>,
    pub clock: i64,
    /// The parent of the next line.
    pub tip: Value,
    agent: Option<String>,
}

impl Script {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), lines: Vec::new(), clock: 0, tip: Value::Null, agent: None }
    }

    /// A sub-agent that starts now.
    pub fn sub_agent(&self, id: &str) -> Self {
        Self { clock: self.clock, agent: Some(id.into()), ..Self::new(&self.id) }
    }

    /// A copy of the chain under another id, a minute later and with no mark.
    pub fn fork(&self, id: &str) -> Self {
        let mut fork = Self { id: id.into(), clock: self.clock + 60, ..self.clone() };
        fork.lines.retain(|line| line.get("uuid").is_some());
        fork.set_all(json!({"sessionId": id}));
        fork
    }

    /// Puts the queueing of a prompt, now, at the top of the file.
    pub fn queued(&mut self) -> &mut Self {
        let queued = json!({"type": "queue-operation", "timestamp": time(self.clock)});
        self.lines.insert(0, queued);
        self
    }

    pub fn side(&mut self, record: Value) -> &mut Self {
        self.lines.push(record);
        self
    }

    pub fn chained(&mut self, fields: Value) -> &mut Self {
        self.clock += 1;
        let uuid = json!(format!("{}-{}", self.agent.as_ref().unwrap_or(&self.id), self.clock));
        self.lines.push(json!({
            "parentUuid": std::mem::replace(&mut self.tip, uuid.clone()), "uuid": uuid,
            "isSidechain": self.agent.is_some(), "agentId": self.agent, "sessionId": self.id,
            "timestamp": time(self.clock), "cwd": "/work/shop", "version": "2.1.300",
        }));
        self.set(fields)
    }

    /// Merges `fields` into the last line.
    pub fn set(&mut self, fields: Value) -> &mut Self {
        merge(self.lines.last_mut().unwrap(), &fields);
        self
    }

    pub fn set_all(&mut self, fields: Value) -> &mut Self {
        self.lines.iter_mut().for_each(|line| merge(line, &fields));
        self
    }

    pub fn user(&mut self, content: impl Into<Value>) -> &mut Self {
        self.chained(
            json!({"type": "user", "message": {"role": "user", "content": content.into()}}),
        )
    }

    /// One line of the reply `id`, which took 10 tokens and gave 5.
    pub fn block(&mut self, id: &str, block: Value, stop_reason: Option<&str>) -> &mut Self {
        self.chained(json!({"type": "assistant", "message": {
            "id": id, "role": "assistant", "model": "sonnet", "content": [block],
            "stop_reason": stop_reason, "usage": {"input_tokens": 10, "output_tokens": 5},
        }}))
    }

    pub fn reply(&mut self, id: &str, text: &str) -> &mut Self {
        self.block(id, json!({"type": "text", "text": text}), Some("end_turn"))
    }

    /// A prompt, and a reply whose id and text are `re` and the prompt.
    pub fn exchange(&mut self, prompt: &str) -> &mut Self {
        let answer = format!("re {prompt}");
        self.user(prompt).reply(&answer, &answer)
    }

    pub fn tool(&mut self, reply: &str, id: &str, name: &str, input: Value) -> &mut Self {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        self.block(reply, block, Some("tool_use"))
    }

    pub fn result(&mut self, id: &str, text: &str) -> &mut Self {
        self.user(json!([{"type": "tool_result", "tool_use_id": id, "content": text}]))
    }

    pub fn error(&mut self, id: &str, text: &str) -> &mut Self {
        self.result(id, text).lines.last_mut().unwrap()["message"]["content"][0]["is_error"] =
            json!(true);
        self
    }

    pub fn attachment(&mut self, attachment: Value) -> &mut Self {
        self.chained(json!({"type": "attachment", "attachment": attachment}))
    }

    pub fn system(&mut self, subtype: &str) -> &mut Self {
        self.chained(json!({"type": "system", "subtype": subtype}))
    }

    /// A compaction and its summary.
    pub fn compaction(&mut self, metadata: Value) -> &mut Self {
        self.tip = Value::Null;
        self.system("compact_boundary").set(json!({"compactMetadata": metadata}));
        self.user("the summary").set(json!({"isCompactSummary": true}))
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    /// The session that it is when it is alone.
    pub fn read(&self) -> Session {
        Home::with([self]).read(&self.id)
    }
}

fn merge(into: &mut Value, fields: &Value) {
    match (into.is_object(), fields.as_object()) {
        (true, Some(fields)) => fields.iter().for_each(|(key, value)| merge(&mut into[key], value)),
        _ => *into = fields.clone(),
    }
}

/// A home folder.
impl Home {
    pub fn with<'a>(scripts: impl IntoIterator<Item = &'a Script>) -> Self {
        let home = Self::new();
        for script in scripts {
            let name = match &script.agent {
                Some(agent) => format!("{}/subagents/agent-{agent}", script.id),
                None => script.id.clone(),
            };
            home.write(&format!("{PROJECT}/{name}.jsonl"), script.text());
        }
        home
    }

    /// Reads a session whole, having checked that its totals agree.
    pub fn read(&self, id: &str) -> Session {
        let found = self.find(id);
        let session = found.read(Depth::Full);
        assert_eq!(skeleton(&found.read(Depth::Totals)), skeleton(&session));
        session
    }

    /// The context of each call of a session.
    pub fn contexts(&self, id: &str) -> Vec<Context> {
        let (session, mut contexts) = self.find(id).open(Depth::Totals);
        session.calls().map(|call| contexts.rebuild(call)).collect()
    }

    /// `SESSION: REPLY` for each call, in the session that it counts in.
    pub fn counted(&self) -> Vec<String> {
        let sessions = read_all(&self.catalog(), Depth::Totals);
        let calls = sessions.iter().flat_map(|session| {
            let calls = session.own_events().filter_map(|event| event.call()?.response_id.as_ref());
            calls.map(|id| format!("{}: {id}", session.id))
        });
        calls.collect()
    }
}

pub fn prompts(session: &Session) -> Vec<&str> {
    session.turns.iter().map(|turn| turn.prompt.as_str()).collect()
}

pub fn kinds(session: &Session) -> impl Iterator<Item = &EventKind> {
    session.own_events().map(|event| &event.kind)
}
