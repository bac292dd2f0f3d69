//! Names for the entries of a conversation that stay the same while it grows.
//!
//! An event's index and a call's number will not do: those of a running sub-agent come in ahead of
//! later ones. A key is the turn's number, and then what the event is among those of its own actor.

use std::collections::HashMap;

use stella_sessions::model::EventKind;

/// The key of the start of a turn.
pub fn of_turn(turn: u32) -> String {
    turn.to_string()
}

/// The key of what set a turn off.
pub fn of_opening(turn: u32) -> String {
    format!("{turn}/prompt")
}

/// The number of the turn that `key` is in.
pub fn turn_of(key: &str) -> Option<u32> {
    key.split('/').next()?.parse().ok()
}

/// Whether `key` is among the entries of this sub-agent.
pub fn is_of_actor(key: &str, actor: &str) -> bool {
    let within = key.split_once('/').and_then(|(_turn, rest)| rest.strip_prefix(actor));
    within.is_some_and(|rest| rest.starts_with('/'))
}

/// Names the events of one actor in one turn, which it must be given in order.
pub struct Keys {
    start: String,
    counts: HashMap<String, usize>,
}

impl Keys {
    pub fn new(turn: u32, actor: Option<&str>) -> Self {
        let start = actor.map_or_else(|| of_turn(turn), |actor| format!("{turn}/{actor}"));
        Self { start, counts: HashMap::new() }
    }

    pub fn of_event(&mut self, kind: &EventKind) -> String {
        match kind {
            EventKind::SubAgent(sub) => self.of_sub_agent(&sub.id),
            EventKind::Tool(tool) => self.next(&format!("tool-{}", tool.id)),
            EventKind::Call(_) => self.next("call"),
            EventKind::Reply(_) => self.next("reply"),
            EventKind::Reasoning(_) => self.next("reasoning"),
            EventKind::Steering(_) => self.next("steering"),
            // These come with a tool's result, which can be written after later events.
            EventKind::Edit(_) | EventKind::Sighting(_) | EventKind::Checkpoint(_) => {
                self.next("file")
            }
            _ => self.next("event"),
        }
    }

    pub fn of_sub_agent(&mut self, id: &str) -> String {
        self.next(&format!("agent-{id}"))
    }

    /// Even an id is counted, since some providers use one again.
    fn next(&mut self, name: &str) -> String {
        let count = self.counts.entry(name.to_owned()).or_default();
        *count += 1;
        format!("{}/{name}-{count}", self.start)
    }
}
