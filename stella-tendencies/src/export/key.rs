//! The keys of rows. They are stored in other people's databases, so how they are made never changes
//! within a [version](super::VERSION).

use std::collections::HashMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use stella_sessions::model::{Call, Event, Session, ToolCall, Turn};
use stella_sessions::reader::sha256_hex;

/// A shorter id of a tool call, such as `call_0`, is unique within its session at best.
const SHORTEST_UNIQUE_ID: usize = 16;

/// The first 128 bits of the SHA-256 of some parts, with a NUL between each two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(u128);

impl Key {
    fn of(parts: &[&str]) -> Self {
        let digest = sha256_hex(parts.join("\0").as_bytes());
        Self(u128::from_str_radix(&digest[..32], 16).expect("a digest is in hex"))
    }

    /// Its first 16 digits, as the id of a span.
    pub fn span_id(self) -> String {
        format!("{:016x}", self.0 >> 64)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Gives the keys of one session's records, which it must be asked for in their order.
pub(super) struct Keys<'s> {
    agent: &'s str,
    session: &'s str,
    /// How often each key has come up. Records that look alike are told apart by their order.
    seen: HashMap<Key, u32>,
}

impl<'s> Keys<'s> {
    pub fn new(session: &'s Session) -> Self {
        Self { agent: session.agent.name, session: session.agents_id(), seen: HashMap::new() }
    }

    pub fn session(&self, id: &str) -> Key {
        Key::of(&["session", self.agent, id])
    }

    /// A sub-agent's id can be a name that the model chose, so only its key is exported.
    pub fn sub_agent(&self, id: &str) -> Key {
        Key::of(&["sub_agent", self.agent, self.session, id])
    }

    pub fn turn(&mut self, turn: &Turn) -> Key {
        let id = turn.id.as_deref().filter(|_| turn.started_at.is_none()).unwrap_or_default();
        self.unique(&["turn", self.agent, self.session, &time(turn.started_at), id])
    }

    /// Calls have one key exactly if [`once`](crate::once) takes them for one call.
    pub fn call(&mut self, event: &Event, call: &Call) -> Key {
        if let Some(identity) = call.lasting_identity() {
            let usage = if call.usage.is_some() { "usage" } else { "" };
            return self.unique(&["reply", self.agent, &identity, usage]);
        }
        // A sum of calls is written again, at a later time, as it grows.
        let when = match call.is_aggregate {
            true => format!("sum {}", call.model.as_deref().unwrap_or_default()),
            false => time(event.at),
        };
        let actor = event.actor.as_deref().unwrap_or_default();
        self.unique(&["call", self.agent, self.session, actor, &when])
    }

    pub fn tool(&mut self, event: &Event, tool: &ToolCall) -> Key {
        let is_unique = tool.id.len() >= SHORTEST_UNIQUE_ID && event.at.is_some();
        let session = if is_unique { "" } else { self.session };
        self.unique(&["tool", self.agent, session, &tool.id, &time(event.at)])
    }

    pub fn file(&mut self, turn: Key, path: &str) -> Key {
        self.unique(&["file", &turn.to_string(), path])
    }

    fn unique(&mut self, parts: &[&str]) -> Key {
        let key = Key::of(parts);
        let count = self.seen.entry(key).or_default();
        *count += 1;
        if *count == 1 { key } else { Key::of(&[&key.to_string(), &count.to_string()]) }
    }
}

fn time(at: Option<Timestamp>) -> String {
    at.map(|at| at.as_millisecond().to_string()).unwrap_or_default()
}
