//! Rows as spans, by OpenTelemetry's conventions for generative AI. A turn is a trace.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde::Serialize;
use stella_sessions::model::{Outcome, ToolOutcome};

use super::key::Key;
use super::otlp::{Attributes, KIND_CLIENT, KIND_INTERNAL, Request, Span, Status};
use super::rows::{CallRow, Head, SessionRow, Text, ToolRow, TurnRow};
use super::walk::Part;
use crate::Usd;

/// Collectors limit the size of a request, and of a line that they read.
const SPANS_PER_REQUEST: usize = 100;

/// The requests that hold `part`, with the day that its trace began on.
pub(super) fn requests<'s>(session: &SessionRow<'s>, part: Part<'s>) -> Vec<(Date, Request<'s>)> {
    let turn = part.turn.as_ref();
    let recorded = [turn.and_then(|turn| turn.started_at), session.started_at, session.updated_at];
    let Some(began) = recorded.into_iter().flatten().next() else { return Vec::new() };
    let trace = Trace { session, turn: turn.map(|turn| turn.head.key), began: began.0 };
    let calls = part.calls.into_iter().map(|call| trace.call(call));
    let mut spans: Vec<_> = calls.chain(part.tools.into_iter().map(|it| trace.tool(it))).collect();
    spans.sort_by_key(|span| span.start);
    if let Some(turn) = part.turn {
        spans.insert(0, trace.turn(turn, &spans));
    }
    let resource = Attributes::default()
        .text("service.name", Some(session.head.agent))
        .text("service.version", session.agent_version);
    let (day, mut spans) = (Offset::UTC.to_datetime(began.0).date(), spans.into_iter());
    let next = || {
        let some: Vec<_> = spans.by_ref().take(SPANS_PER_REQUEST).collect();
        (!some.is_empty()).then(|| (day, Request::new(resource.clone(), some)))
    };
    std::iter::from_fn(next).collect()
}

struct Trace<'a, 's> {
    session: &'a SessionRow<'s>,
    /// `None` for what happened outside any turn.
    turn: Option<Key>,
    /// The time of what has none of its own.
    began: Timestamp,
}

impl<'s> Trace<'_, 's> {
    /// It has no token counts, since a backend would add them to those of its calls.
    fn turn(&self, row: TurnRow<'s>, within: &[Span<'_>]) -> Span<'s> {
        let start = within.iter().map(|span| span.start).fold(self.began, Timestamp::min);
        let ends = within.iter().map(|span| span.end).chain(row.finished_at.map(|at| at.0));
        let error = row.outcome.filter(|&outcome| outcome == Outcome::Failed.as_str());
        let mut span = self.span(&row.head, ("invoke_agent", row.head.agent), None, error);
        (span.start, span.end) = (start, ends.fold(self.began, Timestamp::max));
        span.parent_span_id = None;
        span.attributes = (span.attributes)
            .text("gen_ai.agent.name", Some(row.head.agent))
            .text("gen_ai.request.model", row.model)
            .text("gen_ai.input.messages", messages("user", &[("text", &row.prompt)], None))
            .text("vcs.ref.head.name", row.branch)
            .text("inspect.workspace", self.session.workspace.clone())
            .text("inspect.outcome", row.outcome);
        span
    }

    fn call(&self, row: CallRow<'s>) -> Span<'s> {
        // Some agents record a call when it starts and others when it ends. Either way it began
        // after what came before it.
        let (at, took) = (row.at.map_or(self.began, |at| at.0), milliseconds(row.duration_ms));
        let earliest = at.checked_sub(took).unwrap_or(at);
        let start = row.not_before.map_or(earliest, |before| earliest.max(before.min(at)));
        let operation = ("chat", row.model.unwrap_or_default());
        let mut span = self.span(&row.head, operation, row.parent_key, row.cut.then_some("cut"));
        (span.kind, span.start) = (KIND_CLIENT, start);
        span.end = start.checked_add(took).unwrap_or(start);
        let parts = [("reasoning", &row.reasoning), ("text", &row.reply)];
        let output = messages("assistant", &parts, Some(row.finish_reason.unwrap_or_default()));
        span.attributes = (span.attributes)
            .text("gen_ai.provider.name", row.provider.or_else(|| maker(row.model?)))
            .text("gen_ai.request.model", row.model)
            .text("gen_ai.response.model", row.model)
            .text("gen_ai.response.id", row.response_id)
            .list_of("gen_ai.response.finish_reasons", row.finish_reason)
            .count("gen_ai.usage.input_tokens", row.tokens.input_tokens)
            .count("gen_ai.usage.cache_read.input_tokens", row.tokens.cache_read_tokens)
            .count("gen_ai.usage.cache_creation.input_tokens", row.tokens.cache_write_tokens)
            .count("gen_ai.usage.output_tokens", row.tokens.output_tokens)
            .text("gen_ai.agent.id", row.sub_agent_key.map(|key| key.to_string()))
            .text("gen_ai.output.messages", output)
            .real("inspect.cost_usd", row.cost_usd.map(Usd::dollars))
            .flag("inspect.cost_is_lower_bound", row.cost_is_lower_bound)
            .real("inspect.credits", row.credits)
            .flag("inspect.is_aggregate", row.is_aggregate)
            .flag("inspect.time_is_unknown", row.at.is_none())
            .text("inspect.role", Some(row.role));
        span
    }

    fn tool(&self, row: ToolRow<'s>) -> Span<'s> {
        let error = match row.outcome {
            ToolOutcome::Denied => Some("denied"),
            outcome => outcome.is_error().then(|| row.error_class.unwrap_or("failed")),
        };
        let mut span = self.span(&row.head, ("execute_tool", &row.name), row.parent_key, error);
        span.start = row.at.map_or(self.began, |at| at.0);
        let by_duration = span.start.checked_add(milliseconds(row.duration_ms)).ok();
        span.end = row.finished_at.map(|at| at.0).max(by_duration).unwrap_or(span.start);
        span.attributes = (span.attributes)
            .text("gen_ai.tool.name", Some(row.name))
            .text("gen_ai.tool.call.id", Some(row.tool_call_id))
            .text("gen_ai.agent.id", row.sub_agent_key.map(|key| key.to_string()))
            .text("gen_ai.tool.call.arguments", row.input)
            .text("gen_ai.tool.call.result", row.output)
            .integer("process.exit.code", row.exit_code.map(i64::from))
            .flag("inspect.time_is_unknown", row.at.is_none());
        span
    }

    /// What every span has. It lies under `parent`, or else under its turn.
    fn span(
        &self,
        head: &Head,
        (operation, subject): (&'static str, &str),
        parent: Option<Key>,
        error: Option<&'s str>,
    ) -> Span<'s> {
        Span {
            trace_id: self.turn.unwrap_or(head.session_key).to_string(),
            span_id: head.key.span_id(),
            parent_span_id: parent.or(self.turn).map(Key::span_id),
            name: format!("{operation} {subject}").trim_end().to_owned(),
            kind: KIND_INTERNAL,
            start: self.began,
            end: self.began,
            attributes: Attributes::default()
                .text("gen_ai.operation.name", Some(operation))
                .text("gen_ai.conversation.id", Some(self.session.session_id))
                .text("error.type", error)
                .text("inspect.address", Some(head.address.to_string())),
            status: error.map(|_| Status::ERROR),
        }
    }
}

fn milliseconds(count: Option<u64>) -> Duration {
    Duration::from_millis(count.unwrap_or(0))
}

/// The conventions ask for a provider, which some agents do not record. This is the model's maker.
fn maker(model: &str) -> Option<&'static str> {
    let makers = [("claude", "anthropic"), ("gpt", "openai"), ("gemini", "gcp.gen_ai")];
    makers.into_iter().find(|(start, _)| model.starts_with(start)).map(|(_, maker)| maker)
}

/// One message in the conventions' schema, as JSON, unless all its parts are empty.
fn messages(
    role: &str,
    parts: &[(&str, &Text<'_>)],
    finish_reason: Option<&str>,
) -> Option<String> {
    #[derive(Serialize)]
    struct Message<'a> {
        role: &'a str,
        parts: Vec<MessagePart<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        finish_reason: Option<&'a str>,
    }
    #[derive(Serialize)]
    struct MessagePart<'a> {
        r#type: &'a str,
        content: &'a str,
    }

    let parts = parts.iter().filter_map(|&(r#type, text)| {
        Some(MessagePart { r#type, content: text.as_deref().filter(|text| !text.is_empty())? })
    });
    let message = Message { role, parts: parts.collect(), finish_reason };
    (!message.parts.is_empty()).then(|| serde_json::to_string(&[message]).ok())?
}
