//! What happened in one turn?

use std::collections::HashMap;
use std::sync::Arc;

use anstyle::Style;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::{Call, CallRef, EventKind, Origin, ToolCall, ToolOutcome};
use stella_sessions::{Address, Position};
use stella_tendencies::{Prices, Spend, Tendencies, Tendency, Usd};

use super::Command;
use super::tendencies::label;
use crate::error::Result;
use crate::query::summary::TurnRow;
use crate::query::{Query, Request};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, incident, style};

pub const COMMAND: Command = Command::reached_by_target::<ReplayQuery>("turn", &["rows", "events"]);

/// The replay of one turn: its prompt, calls, tool calls and results, sub-agents and tendencies.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
pub struct ReplayQuery {
    /// The turn: SESSION:TURN, or a Stella execution id. A session means its last turn
    pub target: String,
}

#[derive(Debug, Serialize)]
pub struct Replay {
    #[serde(flatten)]
    pub turn: TurnRow,
    pub session: String,
    pub agent: &'static str,
    /// How many turns the session has.
    pub session_turns: usize,
    pub tendencies: Tendencies,
    /// Its calls, in order.
    pub rows: Vec<CallRow>,
    pub events: Vec<EventRow>,
}

/// A call with its figures.
#[derive(Clone, Debug, Serialize)]
pub struct CallRow {
    pub address: Address,
    pub at: Option<Timestamp>,
    /// The sub-agent that made it.
    pub actor: Option<Arc<str>>,
    pub call_role: String,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub response_id: Option<String>,
    pub turn_instance: Option<u32>,
    pub step: Option<u32>,
    pub call_seq: Option<u32>,
    pub estimated_input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiled_frame_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame_hash: Option<String>,
    pub input_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub duration_ms: Option<u64>,
    pub cut: bool,
    pub has_context: bool,
    pub inherited: bool,
}

impl CallRow {
    pub fn of(at: CallRef<'_>, prices: &Prices) -> Self {
        let (call, receipt) = (at.call, at.call.receipt.as_ref());
        Self {
            address: at.address(),
            at: at.event.at,
            actor: at.event.actor.clone(),
            call_role: call.role.clone(),
            provider: call.provider.clone(),
            model: call.model.clone(),
            response_id: call.response_id.clone(),
            turn_instance: receipt.map(|receipt| receipt.turn_instance),
            step: receipt.map(|receipt| receipt.step),
            call_seq: receipt.map(|receipt| receipt.call_seq),
            estimated_input_tokens: receipt.and_then(|receipt| receipt.estimated_input_tokens),
            compiled_frame_id: receipt.and_then(|receipt| receipt.compiled_frame_id.clone()),
            frame_hash: receipt.and_then(|receipt| receipt.frame_hash.clone()),
            input_tokens: call.usage.map(|usage| usage.input_tokens),
            cache_read_tokens: call.usage.map(|usage| usage.cache_read_tokens),
            cache_write_tokens: call.usage.map(|usage| usage.cache_write_tokens),
            output_tokens: call.usage.map(|usage| usage.output_tokens),
            cost_usd: call.usage.and(Spend::of_call(call, prices).cost_usd()).map(Usd::dollars),
            duration_ms: call.duration_ms,
            cut: call.cut,
            has_context: call.has_context,
            inherited: at.event.inherited,
        }
    }
}

/// An event, with where it stands and where it is written.
#[derive(Debug, Serialize)]
pub struct EventRow {
    /// The call that it is or follows; the turn, before the first.
    pub address: Address,
    pub at: Option<Timestamp>,
    pub actor: Option<Arc<str>>,
    #[serde(flatten)]
    pub kind: EventKind,
    pub source: Source,
}

/// The record that something was read from.
#[derive(Debug, Serialize)]
pub struct Source {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The execution and the sequence number of a row in Stella's store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<(i64, i64)>,
}

impl From<&Origin> for Source {
    fn from(origin: &Origin) -> Self {
        Self {
            path: origin.path.to_string_lossy().into_owned(),
            line: origin.line,
            row: origin.row,
        }
    }
}

impl Query for ReplayQuery {
    type Answer = Replay;

    fn answer(&self, request: &Request<'_>) -> Result<Replay> {
        let mut located = request.locate(&self.target)?;
        located.turn = located.turn.or(Some(Position::Last));
        let (session, _) = located.open_turn()?;
        request.report(session.problems.iter().cloned());
        let (turn, prices) = (located.turn_in(&session)?, request.prices());
        let events = turn.events_by_call().map(|(call, event)| EventRow {
            address: Address::call(&session.id, turn.number, call),
            at: event.at,
            actor: event.actor.clone(),
            kind: event.kind.clone(),
            source: Source::from(&event.origin),
        });
        Ok(Replay {
            turn: TurnRow::of(&session, turn, usize::MAX, prices),
            session: session.id.clone(),
            agent: session.agent.name,
            session_turns: session.turns.len(),
            tendencies: Tendencies::of_turn(&session, turn),
            rows: session.calls_of(turn).map(|at| CallRow::of(at, prices)).collect(),
            events: events.collect(),
        })
    }
}

/// The lines that are shown without `--full`: of what is said, and of a tool's input or output.
const PROSE_LINES: usize = 30;
const TOOL_LINES: usize = 6;
/// Margins stop growing here, so that text keeps its room.
const DEEPEST: usize = 8;

impl Render for Replay {
    fn text(&self, screen: &mut Screen<'_>) {
        let head = &self.turn.head;
        let took = head.started_at.zip(head.finished_at);
        let took =
            took.and_then(|(from, to)| to.0.duration_since(from.0).as_millis().try_into().ok());
        let mut facts = vec![
            Some(format!("turn {} of {}", head.turn, self.session_turns)),
            head.execution_id.map(|id| format!("execution {id}")),
            head.started_at.map(|at| screen.time(at.0)),
            took.filter(|&ms| ms > 0).map(format::duration),
        ];
        facts.extend(heads::marks(head).into_iter().map(|mark| Some(mark.to_owned())));
        screen.cells(&[
            Cell::address(&head.address).styled(style::ADDRESS.bold()),
            Cell::text(self.agent).styled(style::ACCENT),
            heads::outcome(head),
            Cell::text(format::dotted(facts)).styled(style::FAINT),
        ]);
        screen.wrapped(style::PLAIN, &heads::spend_line(&self.turn.figures.totals));
        if let Some(strip) = strip(&self.tendencies) {
            screen.wrapped(style::WARNING, &strip);
        }
        let prompt = head.notification.as_ref().unwrap_or(&head.prompt);
        if !prompt.is_empty() {
            screen.newline();
            screen.block("> ", style::STRONG, prompt, PROSE_LINES);
        }
        self.write_events(screen);
        if let Some(last) = self.rows.last() {
            let call = screen.address(&last.address);
            screen.suggest(format!(
                "what a call was sent: inspect {call} · what changed: add --diff"
            ));
        }
    }

    fn table(&self) -> Option<Table> {
        let keys = ["address", "at", "actor", "call_role", "model", "response_id"].into_iter();
        let tokens = ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"];
        let keys = keys.chain(tokens).chain(["cost_usd", "duration_ms"]);
        let mut table = Table::new(keys.map(Column::csv).collect::<Vec<_>>());
        for row in &self.rows {
            table.row([
                Cell::address(&row.address),
                Cell::time(row.at),
                Cell::known(row.actor.as_deref()),
                Cell::text(&row.call_role),
                Cell::known(row.model.clone()),
                Cell::known(row.response_id.clone()),
                Cell::count(row.input_tokens),
                Cell::count(row.cache_read_tokens),
                Cell::count(row.cache_write_tokens),
                Cell::count(row.output_tokens),
                Cell::money(row.cost_usd),
                Cell::count(row.duration_ms),
            ]);
        }
        Some(table)
    }
}

impl Replay {
    fn write_events(&self, screen: &mut Screen<'_>) {
        let mut depths: HashMap<&str, usize> = HashMap::new();
        let mut calls = self.rows.iter();
        for EventRow { actor, kind, .. } in &self.events {
            let depth = actor.as_deref().map_or(0, |actor| depths.get(actor).map_or(1, |d| *d));
            let outer = "  ┃ ".repeat(depth.min(DEEPEST));
            let margin = format!("{outer}  ");
            let mut say = |mark: &str, style: Style, text: &str, most| {
                if !text.trim().is_empty() {
                    screen.block(&format!("{margin}{mark}"), style, text, most);
                }
            };
            match kind {
                EventKind::Call(_) => {
                    screen.line(style::FAINT, outer.trim_end());
                    screen.cells_after(&outer, &calls.next().map(call_cells).unwrap_or_default());
                }
                EventKind::Reply(note) => say("", style::PLAIN, note.text.as_str(), PROSE_LINES),
                EventKind::Reasoning(note) => {
                    say("~ ", style::FAINT, note.text.as_str(), TOOL_LINES)
                }
                EventKind::Steering(steering) if steering.by_person => {
                    say("> ", style::STRONG, steering.text.as_str(), PROSE_LINES);
                }
                EventKind::Tool(tool) => {
                    let nesting = if tool.parent.is_some() { "    " } else { "" };
                    write_tool(screen, &format!("{margin}{nesting}"), tool);
                }
                _ => incident::write(screen, &margin, kind),
            }
            if let EventKind::SubAgent(sub) = kind {
                depths.insert(&sub.id, depth + 1);
            }
        }
    }
}

/// A call's address and figures, for a heading.
pub(super) fn call_cells(row: &CallRow) -> Vec<Cell> {
    let input = row.input_tokens.map(|input| match row.cache_read_tokens {
        Some(cached @ 1..) => {
            format!("{} in ({} cached)", format::compact(input), format::compact(cached))
        }
        _ => format!("{} in", format::compact(input)),
    });
    let step = row.step.map(|step| match (row.turn_instance, row.call_seq) {
        (Some(turn @ 1..), _) => format!("turn {turn} step {step}"),
        (_, Some(seq @ 1..)) => format!("step {step} seq {seq}"),
        _ => format!("step {step}"),
    });
    let facts = format::dotted([
        (row.call_role != Call::WORKER).then(|| row.call_role.clone()),
        step,
        row.model.clone(),
        input.or_else(|| Some("usage not recorded".to_owned())),
        row.output_tokens.map(|output| format!("{} out", format::compact(output))),
        row.cost_usd.map(format::money),
        row.duration_ms.map(format::duration),
    ]);
    let cut = Cell::text(if row.cut { "cut" } else { "" }).styled(style::WARNING);
    vec![Cell::address(&row.address), cut, Cell::text(facts).styled(style::FAINT)]
}

fn write_tool(screen: &mut Screen<'_>, margin: &str, tool: &ToolCall) {
    let (word, style) = match tool.outcome {
        ToolOutcome::Ok => ("", style::PLAIN),
        ToolOutcome::Failed => ("failed", style::BAD),
        ToolOutcome::Denied => ("denied", style::BAD),
        ToolOutcome::Abandoned => ("abandoned", style::WARNING),
        _ => ("no result", style::WARNING),
    };
    let exit = tool.exit_code.filter(|&code| code != 0).map(|code| format!(" (exit {code})"));
    // The subject goes beside the name if it fits there, and is otherwise listed with the rest.
    let room = screen.width().unwrap_or(120).saturating_sub(margin.len() + tool.name.len() + 30);
    let subject = Some(tool.subject.as_str()).filter(|s| !s.contains('\n') && s.len() <= room);
    screen.cells_after(
        margin,
        &[
            Cell::text(format!("→ {}", tool.name)).styled(style::ACCENT),
            Cell::text(subject.unwrap_or_default()),
            Cell::text(format!("{word}{}", exit.unwrap_or_default())).styled(style),
            Cell::text(tool.duration_ms.map(format::duration).unwrap_or_default())
                .styled(style::FAINT),
        ],
    );
    for (name, value) in tool.arguments() {
        if Some(value.as_str()) == subject || value.is_empty() && name.is_empty() {
            continue;
        }
        if name.is_empty() || value.contains('\n') {
            if !name.is_empty() {
                screen.line(style::FAINT, format!("{margin}  {name}:"));
            }
            screen.block(&format!("{margin}    "), style::PLAIN, &value, TOOL_LINES);
        } else {
            screen.block(&format!("{margin}  {name}: "), style::PLAIN, &value, TOOL_LINES);
        }
    }
    if !tool.output.as_str().trim().is_empty() {
        screen.block(&format!("{margin}  │ "), style::FAINT, tool.output.as_str(), TOOL_LINES);
    }
}

/// The tendencies that are not zero, on one line.
fn strip(tendencies: &Tendencies) -> Option<String> {
    let shown = Tendency::ALL.iter().filter(|&&tendency| tendency != Tendency::Policy);
    let counts = shown.map(|&tendency| {
        let count = tendencies.count(tendency).filter(|&count| count > 0)?;
        Some(format!("{} {}", label(tendency), format::grouped(count)))
    });
    Some(format::dotted(counts)).filter(|strip| !strip.is_empty())
}
