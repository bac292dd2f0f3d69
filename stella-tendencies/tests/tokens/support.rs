//! Events with text, and contexts to go with them.

use std::collections::HashMap;

use stella_sessions::context::{Context, Contexts, Message, Role, ToolDefinition};
use stella_sessions::model::*;
use stella_tendencies::tokens::{Attribution, Breakdown, By, Row};

use crate::build::*;

/// The contexts of some calls, by turn and call. Any other is unknown.
#[derive(Default)]
pub struct Sent {
    contexts: HashMap<(u32, u32), Context>,
    pub rebuilds: usize,
}

impl Sent {
    pub fn with(mut self, at: (u32, u32), tools: &[&str], messages: Vec<Message>) -> Self {
        let define = |name: &&str| ToolDefinition::new(*name, "d".repeat(370 - name.len()));
        let context = with(|context: &mut Context| {
            context.system_recorded = messages.iter().any(|message| message.role == Role::System);
            context.tools = (!tools.is_empty()).then(|| tools.iter().map(define).collect());
            (context.messages, context.fidelity) = (messages, Fidelity::Approximate);
        });
        self.contexts.insert(at, context);
        self
    }
}

impl Contexts for Sent {
    fn rebuild(&mut self, at: CallRef<'_>) -> Context {
        self.rebuilds += 1;
        self.contexts.get(&(at.turn.number, at.call.number)).cloned().unwrap_or_default()
    }
}

/// A call that wrote to the cache whatever it did not read from there, and has no output count.
pub fn sent(input: u64, read: u64) -> Event {
    let call =
        call(input, read).with_usage(|it| it.cache_write_tokens = input.saturating_sub(read));
    call.with_call(|call| (call.has_context, call.output_is_partial) = (true, true))
}

/// As [`sent`], with a reply of `output` tokens.
pub fn answered(input: u64, read: u64, output: u64) -> Event {
    let call = sent(input, read).with_usage(|usage| usage.output_tokens = output);
    call.with_call(|call| call.output_is_partial = false)
}

/// A read of `path`. With framing, its input weighs 200 bytes and its result four for each token.
pub fn read(path: &str, tokens: usize) -> Event {
    tool("read", ToolOutcome::Ok).with_tool(|tool| {
        let input = format!(r#"{{"path": "{path}"}}"#);
        (tool.id, tool.kind, tool.subject) = (path.into(), ToolKind::Read, path.into());
        (tool.input, tool.output) = (format!("{input:86}").into(), content(tokens).into());
    })
}

pub fn content(tokens: usize) -> String {
    "x".repeat((4 * tokens).saturating_sub(90))
}

/// The two messages of a [`read`].
pub fn exchange(path: &str, output: &str) -> Vec<Message> {
    let [mut asked, mut got] = [Role::Assistant, Role::Tool].map(|role| Message::new(role, ""));
    asked.push_tool_call(path, "read", "{}");
    got.push_tool_result(path, output, false);
    vec![asked, got]
}

pub fn reply(text: &str) -> Event {
    event(EventKind::Reply(Note::new(text.into())))
}

pub fn summary(text: &str) -> Event {
    event(EventKind::Compaction(with(|it: &mut Box<Compaction>| it.summary = text.into())))
}

/// A session whose turns have the prompts `Task 1`, `Task 2` and so on.
pub fn prompted(turns: Vec<Vec<Event>>) -> Session {
    let mut session = session("s", turns);
    session.turns.iter_mut().for_each(|turn| turn.prompt = format!("Task {}", turn.number).into());
    session
}

/// The rows of the session's last call.
pub fn last(session: &Session, sent: &mut Sent, by: By) -> Vec<Row> {
    let at = session.calls().next_back().unwrap();
    Attribution::up_to(at, sent).context(at, &prices()).by(by, usize::MAX).rows
}

pub fn cost(session: &Session, by: By) -> Breakdown {
    Attribution::of(session, &mut Sent::default()).cost(&prices(), |_| true).by(by, usize::MAX)
}

pub fn sizes(rows: &[Row]) -> Vec<(&str, u64)> {
    rows.iter().map(|row| (&*row.label, row.tokens)).collect()
}

/// The largest row with this label.
pub fn row<'a>(rows: &'a [Row], label: &str) -> &'a Row {
    rows.iter().find(|row| row.label == label).unwrap_or_else(|| panic!("no {label} in {rows:#?}"))
}
