//! Walking an execution's events, and placing its calls and tool calls among them.

mod raw;
mod tool_calls;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;

pub(super) use raw::any_raw;

use super::payload::Payload;
use super::tables;
use super::turns::{TurnReader, usage};
use crate::ProblemKind;
use crate::model::{Call, Depth, Event, EventKind, Note, Origin, Steering, SubAgent, ToolKind};
use crate::records::json;

/// The events that a walk reads.
const READ: [&str; 19] = [
    "text",
    "reasoning",
    "tool_start",
    "tool_result",
    "step_usage",
    "usage_incomplete",
    "retry",
    "retries_exhausted",
    "loop_detected",
    "steered",
    "budget_denied",
    "policy_decision",
    "speculation_discarded",
    "provider_fallback",
    "compaction",
    "file_change",
    "sub_agent",
    "error",
    "goal_verdict",
];
/// The events that repeat others, describe a context, or only drive Stella's display.
const PASSED_OVER: [&str; 9] = [
    "block_registered",
    "step_manifest",
    "text_delta",
    "stage",
    "budget_tick",
    "context_recall",
    "task_update",
    "turn_complete",
    "run_complete",
];

/// How many rows of tool calls are searched for the next one. It bounds the work on a store whose
/// rows and events disagree.
const LOOK_AHEAD: usize = 16;

/// An execution's calls and tool calls as its tables have them, with their sequence numbers.
pub(super) struct Ledger {
    pub calls: Vec<(i64, Event)>,
    pub tools: Vec<(Option<i64>, Event)>,
}

impl Ledger {
    /// Both in one sequence. Every tool call must have its number.
    pub fn into_events(self) -> Vec<Event> {
        let tools = self.tools.into_iter().map(|(_, event)| event);
        let mut events: Vec<_> =
            self.calls.into_iter().map(|(_, event)| event).chain(tools).collect();
        events.sort_by_key(|event| event.origin.row);
        events
    }
}

/// Where and when an event was recorded.
#[derive(Clone, Copy)]
struct Mark {
    seq: i64,
    at: Option<Timestamp>,
}

/// The state of a walk. At [`Depth::Totals`] it reads only what orders and attributes the ledger.
pub(super) struct Walk<'a, 'r> {
    reader: &'a mut TurnReader<'r>,
    execution: i64,
    depth: Depth,
    events: Vec<Event>,
    /// The rows that are not among the events yet.
    calls: VecDeque<(i64, Event)>,
    tools: VecDeque<(Option<i64>, Event)>,
    /// Whether the execution has such rows at all. If not, they are made from its events.
    call_rows: bool,
    tool_rows: bool,
    /// Whether some of those rows do not say which event started them.
    has_unnumbered_tools: bool,
    /// For each id, where the tool calls that await their result are among the events.
    awaited: HashMap<String, Vec<usize>>,
    /// The sub-agents at work, the innermost last: Stella's name, ours, and where its start is.
    actors: Vec<(String, Arc<str>, usize)>,
    /// Reasoning is streamed before its call is recorded, and waits here to follow it.
    reasoning: Option<(Mark, String)>,
    /// The summariser's reply, for the compaction that comes next.
    summary: Option<String>,
    loop_pending: bool,
}

impl<'a, 'r> Walk<'a, 'r> {
    pub fn run(
        reader: &'a mut TurnReader<'r>,
        execution: i64,
        depth: Depth,
        ledger: Ledger,
    ) -> Vec<Event> {
        let store = reader.store;
        let mut walk = Self {
            reader,
            execution,
            depth,
            events: Vec::new(),
            call_rows: !ledger.calls.is_empty(),
            tool_rows: !ledger.tools.is_empty(),
            has_unnumbered_tools: ledger.tools.iter().any(|(seq, _)| seq.is_none()),
            calls: ledger.calls.into(),
            tools: ledger.tools.into(),
            awaited: HashMap::new(),
            actors: Vec::new(),
            reasoning: None,
            summary: None,
            loop_pending: false,
        };
        store.each(&tables::EVENTS, &[execution.into()], |[seq, at, name]| {
            let (Some(seq), name) = (seq.int(), name.text()) else { return };
            walk.reader.tally.total += 1;
            if walk.reads(&name) {
                walk.place_rows(i64::saturating_sub(seq, 1));
                walk.read(&name, Mark { seq, at: at.time() });
            } else if !PASSED_OVER.contains(&&*name) && !READ.contains(&&*name) {
                walk.reader.tally.unknown += 1;
            }
        });
        walk.place_rows(i64::MAX);
        while walk.place_tool().is_some() {}
        walk.place_reasoning();
        walk.events
    }

    fn reads(&self, name: &str) -> bool {
        if self.depth.wants_events() {
            return READ.contains(&name);
        }
        match name {
            "sub_agent" => true,
            "step_usage" | "usage_incomplete" => !self.call_rows,
            "tool_start" | "tool_result" => !self.tool_rows || self.has_unnumbered_tools,
            _ => false,
        }
    }

    fn read(&mut self, name: &str, mark: Mark) {
        let (store, execution) = (self.reader.store, self.execution);
        store.search(&tables::PAYLOAD, &[execution.into(), mark.seq.into()], |[payload]| {
            let mut repaired = Vec::new();
            let parsed = payload.bytes().map(|bytes| json::parse(bytes, &mut repaired));
            let payload = parsed.transpose().unwrap_or_else(|error| {
                self.reader.tally.malformed += 1;
                let why = format!(
                    "event {} of execution {execution} is {}",
                    mark.seq,
                    json::describe(&error)
                );
                store.report(ProblemKind::Malformed, why);
                None
            });
            self.apply(name, mark, &payload.unwrap_or_default());
            Some(())
        });
    }

    fn apply(&mut self, name: &str, mark: Mark, payload: &Payload<'_>) {
        match name {
            "step_usage" => self.call(mark, payload, None),
            "usage_incomplete" if payload.partial.raw().is_some() => {
                self.call(mark, payload, Some(payload.partial.object()));
            }
            "tool_start" => self.start_tool(mark, &payload.call.object()),
            "tool_result" => self.finish_tool(mark, payload),
            "sub_agent" => self.sub_agent(mark, &payload.phase.object()),
            "reasoning" => {
                self.reasoning.get_or_insert((mark, String::new())).1.push_str(&payload.text());
            }
            "steered" => {
                let by_person = !std::mem::take(&mut self.loop_pending);
                let text = self.depth.keep(mark.at, &payload.text());
                self.push(mark, EventKind::Steering(Steering { text, by_person }));
            }
            _ => {}
        }
        let depth = self.depth;
        let kind = payload.event(name, |text| depth.keep(mark.at, text));
        let Some(mut kind) = kind.filter(|_| depth.wants_events()) else { return };
        match &mut kind {
            EventKind::Loop(found) => self.loop_pending = !found.aborted,
            EventKind::Compaction(compaction) => {
                compaction.summary = depth.keep(mark.at, &self.summary.take().unwrap_or_default());
            }
            EventKind::Reply(_) | EventKind::UsageIncomplete(_) => self.place_reasoning(),
            _ => {}
        }
        self.push(mark, kind);
    }

    fn event(&self, mark: Mark, kind: EventKind) -> Event {
        Event::new(mark.at, Origin::row(self.reader.path, self.execution, mark.seq), kind)
    }

    fn push(&mut self, mark: Mark, kind: EventKind) {
        self.place(self.event(mark, kind));
    }

    fn place(&mut self, event: Event) {
        if let Some(tool) = event.tool() {
            self.awaited.entry(tool.id.clone()).or_default().push(self.events.len());
        }
        self.loop_pending &= event.call().is_none_or(|call| call.role != Call::WORKER);
        self.events.push(Event { actor: self.actor().cloned(), ..event });
    }

    fn actor(&self) -> Option<&Arc<str>> {
        self.actors.last().map(|(_, id, _)| id)
    }

    /// Places the rows whose sequence numbers are at most `through`.
    fn place_rows(&mut self, through: i64) {
        loop {
            let due = |seq: Option<i64>| seq.filter(|&seq| seq <= through);
            let call = due(self.calls.front().map(|(seq, _)| *seq));
            let tool = due(self.tools.iter().take(LOOK_AHEAD).find_map(|(seq, _)| *seq));
            if tool.is_some_and(|tool| call.is_none_or(|call| tool < call)) {
                self.place_tool();
            } else if let Some((_, event)) = self.calls.pop_front_if(|_| call.is_some()) {
                self.place(event);
            } else {
                return;
            }
        }
    }

    /// Places the next row of the tool calls, and says where.
    fn place_tool(&mut self) -> Option<usize> {
        let (_, event) = self.tools.pop_front()?;
        self.place(event);
        Some(self.events.len() - 1)
    }

    fn place_reasoning(&mut self) {
        if let Some((mark, text)) = self.reasoning.take() {
            self.push(mark, EventKind::Reasoning(Note::new(self.depth.keep(mark.at, &text))));
        }
    }

    /// A call's usage event. A reply that was cut has its figures under `partial`.
    fn call(&mut self, mark: Mark, payload: &Payload<'_>, partial: Option<Payload<'_>>) {
        let row = self.calls.pop_front_if(|(seq, _)| *seq == mark.seq).map(|(_, event)| event);
        let from_event = || self.event(mark, EventKind::Call(Box::new(call_of(payload, partial))));
        let Some(mut event) = row.or_else(|| (!self.call_rows).then(from_event)) else {
            return;
        };
        let mut summarises = false;
        if let EventKind::Call(call) = &mut event.kind {
            call.finish_reason = payload.finish_reason.string();
            summarises = call.role == Call::COMPACTION;
        }
        self.place(event);
        self.place_reasoning();
        // Only a call that is no part of the conversation has its reply here.
        match payload.output_text.string().filter(|_| self.depth.wants_events()) {
            Some(text) if summarises => self.summary = Some(text),
            Some(text) => {
                self.push(mark, EventKind::Reply(Note::new(self.depth.keep(mark.at, &text))))
            }
            None => {}
        }
    }

    fn sub_agent(&mut self, mark: Mark, phase: &Payload<'_>) {
        let name = phase.agent_id.text();
        match &*phase.phase.text() {
            "started" => {
                let count = self.reader.sub_agents.entry(name.to_string()).or_default();
                *count += 1;
                let id = if *count == 1 { name.to_string() } else { format!("{name}#{count}") };
                let actor = (name.to_string(), Arc::from(id.as_str()), self.events.len());
                let started = SubAgent {
                    id,
                    name: phase.agent_id.string(),
                    tool_call: self.delegating_call(),
                    brief: self.depth.keep(mark.at, &phase.instruction_preview.text()),
                    ..SubAgent::default()
                };
                self.push(mark, EventKind::SubAgent(Box::new(started)));
                self.actors.push(actor);
            }
            "finished" => {
                self.place_reasoning();
                let Some(open) = self.actors.iter().rposition(|(known, ..)| *known == name) else {
                    return;
                };
                let (.., index) = self.actors.remove(open);
                if let EventKind::SubAgent(sub) = &mut self.events[index].kind {
                    (sub.status, sub.finished_at) = (phase.status.string(), mark.at);
                    sub.summary = self.depth.keep(mark.at, &phase.summary.text());
                }
            }
            _ => {}
        }
    }

    /// The id of the delegating tool call that was started since the last model call.
    fn delegating_call(&self) -> Option<String> {
        let recent = self.events.iter().rev().take_while(|event| event.call().is_none());
        let mut tools = recent.filter_map(Event::tool);
        tools.find(|tool| tool.kind == ToolKind::SubAgent).map(|tool| tool.id.clone())
    }
}

/// A call from its usage event, for a store that has no table of calls.
fn call_of(payload: &Payload<'_>, partial: Option<Payload<'_>>) -> Call {
    let cut_counts = partial.as_ref().map(|partial| partial.usage.object());
    let counts = cut_counts.as_ref().unwrap_or(payload);
    Call {
        role: payload.role.string().unwrap_or_else(|| Call::WORKER.to_owned()),
        provider: payload.provider.string(),
        model: payload.model.string(),
        usage: usage(
            counts.input_tokens.get(),
            counts.cached_input_tokens.get(),
            counts.cache_write_tokens.get(),
            counts.output_tokens.get(),
        ),
        cost_usd: partial.as_ref().unwrap_or(payload).cost_usd.get(),
        duration_ms: payload.duration_ms.get(),
        retries: payload.retries.get(),
        cut: partial.is_some(),
        output_is_partial: partial.is_some(),
        ..Call::default()
    }
}
