//! Short ways to build a session.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use stella_sessions::model::*;
use stella_tendencies::{Prices, Tendency};

static AGENT: Agent = Agent::new("test", "Test", Facts::of(&[]), Facts::of(&[]));

/// The model `m` at $10 a million input tokens: reads $1, writes $12.50 or $20, output $50.
pub fn prices() -> Prices {
    let rates = r#"{"input": 10, "cache_read": 1, "cache_write": 12.5, "output": 50}"#;
    Prices::parse(&format!(r#"{{"rates": {{"m": {rates}}}}}"#)).unwrap()
}

/// A session that records everything, with a turn for each list of events.
pub fn session(id: &str, turns: Vec<Vec<Event>>) -> Session {
    let mut session = Session::new(&AGENT, id);
    let facts = Facts::of(&[Fact::Usage, Fact::CallDurations, Fact::ToolCalls, Fact::Skills]);
    session.records = Tendency::ALL.iter().fold(facts, |facts, t| facts.with(t.fact()));
    for (mut events, number) in turns.into_iter().zip(1..) {
        let calls = events.iter_mut().filter_map(|event| match &mut event.kind {
            EventKind::Call(call) => Some(call),
            _ => None,
        });
        calls.zip(1..).for_each(|(call, number)| call.number = number);
        session.turns.push(with(|turn: &mut Turn| (turn.number, turn.events) = (number, events)));
    }
    session
}

/// A default value, changed. The model's structs cannot be written as literals outside its crate.
pub fn with<T: Default>(change: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    change(&mut value);
    value
}

pub fn event(kind: EventKind) -> Event {
    Event::new(Some(Timestamp::UNIX_EPOCH), Origin::line(&Arc::from(Path::new("log")), 1), kind)
}

/// A call of the model `m`.
pub fn call(input: u64, cache_read: u64) -> Event {
    event(EventKind::Call(with(|call: &mut Box<Call>| {
        (call.role, call.model) = (Call::WORKER.into(), Some("m".into()));
        call.usage = Some(with(|usage: &mut Usage| {
            (usage.input_tokens, usage.cache_read_tokens) = (input, cache_read);
        }));
    })))
}

pub fn tool(name: &str, outcome: ToolOutcome) -> Event {
    event(EventKind::Tool(with(|tool: &mut Box<ToolCall>| {
        (tool.name, tool.outcome) = (name.into(), outcome);
    })))
}

/// A shell command with its output.
pub fn ran(command: &str, outcome: ToolOutcome, output: &str) -> Event {
    tool("sh", outcome).with_tool(|tool| {
        (tool.kind, tool.subject, tool.output) = (ToolKind::Shell, command.into(), output.into());
        tool.signature = tool.subject.fingerprint();
    })
}

pub fn compaction(before: u64, after: u64) -> Event {
    event(EventKind::Compaction(with(|compaction: &mut Box<Compaction>| {
        (compaction.before_tokens, compaction.after_tokens) = (Some(before), Some(after));
    })))
}

pub fn retry() -> Event {
    event(EventKind::Retry(Retry::default()))
}

pub fn verdict(kind: &str, routine: bool) -> Event {
    event(EventKind::Policy(with(|verdict: &mut Box<Verdict>| {
        (verdict.kind, verdict.routine) = (kind.into(), routine);
    })))
}

pub fn found_loop(kind: &str, aborted: bool) -> Event {
    event(EventKind::Loop(with(|found: &mut Box<Loop>| {
        (found.kind, found.aborted) = (kind.into(), aborted);
    })))
}

/// Changes to an event that chain.
pub trait Change {
    fn second(self, second: i64) -> Self;
    fn by(self, actor: &str) -> Self;
    fn inherited(self) -> Self;
    fn with_call(self, change: impl FnOnce(&mut Call)) -> Self;
    fn with_usage(self, change: impl FnOnce(&mut Usage)) -> Self;
    fn with_tool(self, change: impl FnOnce(&mut ToolCall)) -> Self;
}

impl Change for Event {
    fn second(mut self, second: i64) -> Self {
        self.at = Some(Timestamp::from_second(second).unwrap());
        self
    }

    fn by(mut self, actor: &str) -> Self {
        self.actor = Some(actor.into());
        self
    }

    fn inherited(mut self) -> Self {
        self.inherited = true;
        self
    }

    fn with_call(mut self, change: impl FnOnce(&mut Call)) -> Self {
        let EventKind::Call(call) = &mut self.kind else { panic!("not a call") };
        change(call);
        self
    }

    fn with_usage(self, change: impl FnOnce(&mut Usage)) -> Self {
        self.with_call(|call| change(call.usage.as_mut().unwrap()))
    }

    fn with_tool(mut self, change: impl FnOnce(&mut ToolCall)) -> Self {
        let EventKind::Tool(tool) = &mut self.kind else { panic!("not a tool call") };
        change(tool);
        self
    }
}
