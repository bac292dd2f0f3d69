//! Tool calls: their rows, and what Stella's tools are.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;

use super::tables;
use super::turns::TurnReader;
use crate::model::{Depth, Event, EventKind, Fact, Origin, ToolCall, ToolKind, ToolOutcome};
use crate::records::json;

/// The name of a tool call of which only the result is recorded.
pub(super) const UNKNOWN: &str = "(unknown)";

/// An execution's tool calls, each with the sequence number of its start if the row has it.
pub(super) fn rows(
    reader: &TurnReader<'_>,
    execution: i64,
    depth: Depth,
) -> Vec<(Option<i64>, Event)> {
    if !reader.abilities.facts.has(Fact::ToolCalls) {
        return Vec::new();
    }
    let mut rows = reader.store.collect(&tables::TOOLS, &[execution.into()], |row| {
        let [seq, at, id, name, ok, state, class, bytes, duration] = row;
        let seq = seq.int().filter(|&seq: &i64| seq >= 0);
        let mut tool = named(&id.text(), &name.text());
        tool.error_class = class.string();
        tool.outcome = match (&*state.text(), ok.flag()) {
            ("abandoned", _) => ToolOutcome::Abandoned,
            ("running", _) | ("", None) => ToolOutcome::Unfinished,
            ("error", _) => failure(tool.error_class.as_deref()),
            ("ok", _) | (_, Some(true)) => ToolOutcome::Ok,
            _ => failure(tool.error_class.as_deref()),
        };
        if !matches!(tool.outcome, ToolOutcome::Abandoned | ToolOutcome::Unfinished) {
            (tool.output_bytes, tool.duration_ms) = (bytes.int(), duration.int());
        }
        let origin = Origin::row(reader.path, execution, seq.unwrap_or(0));
        Some((seq, Event::new(at.time(), origin, EventKind::Tool(Box::new(tool)))))
    });
    if depth.wants_events() {
        let mut events = rows.iter_mut().map(|(_, event)| event);
        reader.store.each(&tables::TOOL_TEXTS, &[execution.into()], |[input, error]| {
            if let Some(Event { at, kind: EventKind::Tool(tool), .. }) = events.next() {
                set_input(tool, depth, *at, &input.text());
                tool.output = depth.keep(*at, &error.text());
            }
        });
    }
    if rows.iter().all(|(seq, _)| seq.is_some()) {
        rows.sort_by_key(|(seq, _)| *seq);
    }
    rows
}

/// A call of the tool `name`, of which nothing else is known yet.
pub(super) fn named(id: &str, name: &str) -> ToolCall {
    ToolCall { id: id.to_owned(), name: name.to_owned(), kind: kind(name), ..ToolCall::default() }
}

/// How a call ended that gave an error of this class.
pub(super) fn failure(class: Option<&str>) -> ToolOutcome {
    if class == Some("refused_by_policy") { ToolOutcome::Denied } else { ToolOutcome::Failed }
}

pub(super) fn set_input(tool: &mut ToolCall, depth: Depth, at: Option<Timestamp>, input: &str) {
    let arguments: Arguments<'_> = serde_json::from_str(input).unwrap_or_default();
    let Arguments { command, path, pattern, query, slug, title, name, subject, description } =
        arguments;
    let telling = [command, pattern, query, path, slug, title, name, subject, description];
    let subject = telling.into_iter().flatten().find_map(json::text);
    tool.subject = depth.keep(at, &subject.unwrap_or(Cow::Borrowed("")));
    tool.input = depth.keep(at, input);
    let for_people: &[&str] = if tool.kind == ToolKind::Mcp { &[] } else { &["reason"] };
    tool.signature = json::signature(input, for_people);
}

/// The status with which the shell tool ends its output.
pub(super) fn exit_code(output: &str) -> Option<i32> {
    let (_, code) = output.trim_end().strip_suffix(']')?.rsplit_once("[exit code: ")?;
    code.parse().ok()
}

/// The arguments that can say most about a call.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Arguments<'a> {
    command: Argument<'a>,
    path: Argument<'a>,
    pattern: Argument<'a>,
    query: Argument<'a>,
    slug: Argument<'a>,
    title: Argument<'a>,
    name: Argument<'a>,
    subject: Argument<'a>,
    description: Argument<'a>,
}

type Argument<'a> = Option<&'a serde_json::value::RawValue>;

fn kind(name: &str) -> ToolKind {
    match name {
        "bash" => ToolKind::Shell,
        "read_file" | "search" | "grep" | "glob" | "get_environment" => ToolKind::Read,
        "write_file" | "edit_file" | "delete_file" => ToolKind::Edit,
        "delegate" => ToolKind::SubAgent,
        "ask_question" | "save_memory" | "save_state" | "get_state" | "list_state"
        | "delete_state" => ToolKind::Plan,
        _ if name.starts_with("task_") => ToolKind::Plan,
        _ if name.starts_with("mcp__") => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}
