//! What happened in one turn?

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::{Call, CallRef, Event, EventKind, Origin};
use stella_sessions::{Address, Position};
use stella_tendencies::{Prices, Spend, Tendencies, Tendency, Usd};

use super::Command;
use super::tendencies::label;
use crate::error::Result;
use crate::query::summary::TurnRow;
use crate::query::{Query, Request};
use crate::terminal::conversation::{self, Composer, Detail, Document, Part};
use crate::terminal::{Cell, Column, Render, Screen, Table, format, heads, marks, style};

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
    #[serde(skip)]
    workspace: Option<String>,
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
    /// Whether the output was counted before the reply ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub output_is_lower_bound: bool,
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cost_is_lower_bound: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credits: Option<f64>,
    /// The size of its context, where the agent records that in place of usage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    pub duration_ms: Option<u64>,
    pub cut: bool,
    pub has_context: bool,
    pub inherited: bool,
}

impl CallRow {
    pub fn of(at: CallRef<'_>, prices: &Prices) -> Self {
        let (call, receipt) = (at.call, at.call.receipt.as_ref());
        let spend = call.usage.map(|_| Spend::of_call(call, prices));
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
            output_is_lower_bound: spend.is_some_and(|spend| spend.calls_with_partial_output > 0),
            cost_usd: spend.and_then(|spend| spend.cost_usd()).map(Usd::dollars),
            cost_is_lower_bound: spend.is_some_and(|spend| spend.cost_is_lower_bound()),
            credits: call.credits.map(|credits| credits.amount),
            context_tokens: call.context_tokens.map(u64::from),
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
    /// The hunks of an edit or a change of a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    pub source: Source,
}

impl EventRow {
    pub fn of(session: &str, turn: u32, call: Option<u32>, event: &Event) -> Self {
        Self {
            address: Address::call(session, turn, call),
            at: event.at,
            actor: event.actor.clone(),
            kind: event.kind.clone(),
            diff: conversation::diff_of(&event.kind),
            source: Source::from(&event.origin),
        }
    }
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
    /// The table and the key of a row in another agent's database.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl From<&Origin> for Source {
    fn from(origin: &Origin) -> Self {
        Self {
            path: origin.path.to_string_lossy().into_owned(),
            line: origin.line,
            row: origin.row,
            table: origin.key.as_ref().map(|row| row.table),
            key: origin.key.as_ref().map(|row| row.key.clone()),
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
        let events = turn
            .events_by_call()
            .map(|(call, event)| EventRow::of(&session.id, turn.number, call, event));
        let mut row = TurnRow::of(&session, turn, usize::MAX, prices);
        row.head = row.head.with_marks(&request.marks_of(&session));
        Ok(Replay {
            turn: row,
            session: session.id.clone(),
            agent: session.agent.name,
            session_turns: session.turns.len(),
            tendencies: Tendencies::of_turn(&session, turn),
            rows: session.calls_of(turn).map(|at| CallRow::of(at, prices)).collect(),
            events: events.collect(),
            workspace: super::log::workspace_of(&session),
        })
    }
}

impl Render for Replay {
    fn text(&self, screen: &mut Screen<'_>) {
        let head = &self.turn.head;
        screen.cells(&[
            Cell::address(&head.address).styled(style::ADDRESS.bold()),
            Cell::text(self.agent).styled(style::ACCENT),
            heads::outcome(head),
            Cell::text(self.facts(screen)).styled(style::FAINT),
        ]);
        screen.wrapped(style::PLAIN, &heads::spend_line(&self.turn.figures.totals));
        if let Some(strip) = strip(&self.tendencies) {
            screen.wrapped(style::WARNING, &strip);
        }
        marks::write(screen, &head.marks);
        conversation::write_parts(screen, &self.parts(screen));
        if let Some(last) = self.rows.last() {
            let call = screen.address(&last.address);
            screen.suggest(format!(
                "what a call was sent: inspect {call} · what changed: add --diff"
            ));
        }
    }

    fn document(&self, screen: &Screen<'_>, _: Detail) -> Option<Document> {
        Some(Document {
            title: screen.address(&self.turn.head.address),
            facts: vec![self.facts(screen), heads::spend_line(&self.turn.figures.totals)],
            resume: None,
            parts: self.parts(screen),
        })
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
    /// The line under its address.
    fn facts(&self, screen: &Screen<'_>) -> String {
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
        format::dotted(facts)
    }

    fn parts(&self, screen: &Screen<'_>) -> Vec<Part> {
        let call_facts = &|call: &Call| {
            let row = self.rows.get((call.number as usize).checked_sub(1)?)?;
            Some(format::dotted([row.cut.then(|| "cut".to_owned()), Some(call_facts(row))]))
        };
        let workspace = self.workspace.as_deref();
        let composer = Composer { screen, detail: Detail::Replay, workspace, call_facts };
        composer.opening(&self.turn.head).into_iter().chain(composer.events(&self.events)).collect()
    }
}

/// A call's address and figures, for a heading.
pub(super) fn call_cells(row: &CallRow) -> Vec<Cell> {
    let cut = Cell::text(if row.cut { "cut" } else { "" }).styled(style::WARNING);
    vec![Cell::address(&row.address), cut, Cell::text(call_facts(row)).styled(style::FAINT)]
}

fn call_facts(row: &CallRow) -> String {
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
    format::dotted([
        (row.call_role != Call::WORKER).then(|| row.call_role.clone()),
        step,
        row.model.clone(),
        input.or_else(|| Some("usage not recorded".to_owned())),
        row.output_tokens
            .map(|output| format!("{} out", heads::compact(row.output_is_lower_bound)(output))),
        row.cost_usd
            .map(|usd| format!("{}{}", at_least(row.cost_is_lower_bound), format::money(usd))),
        row.context_tokens.map(|size| format!("context of {}", format::compact(size))),
        row.credits.map(format::credits),
        row.duration_ms.map(format::duration),
    ])
}

fn at_least(is_lower_bound: bool) -> &'static str {
    if is_lower_bound { "≥" } else { "" }
}

/// The tendencies that are not zero, on one line. Where not every case is recorded, those that are
/// give a lower bound.
fn strip(tendencies: &Tendencies) -> Option<String> {
    let shown = Tendency::ALL.iter().filter(|&&tendency| tendency != Tendency::Policy);
    let counts = shown.map(|&tendency| {
        let bound = at_least(tendencies.gap(tendency).is_some());
        let count = tendencies.notable(tendency);
        (count > 0).then(|| format!("{} {bound}{}", label(tendency), format::grouped(count)))
    });
    Some(format::dotted(counts)).filter(|strip| !strip.is_empty())
}
