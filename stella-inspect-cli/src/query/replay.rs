//! What happened in one turn?

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::{CallRef, Depth, Event, EventKind, Origin, Session, Text, Turn};
use stella_sessions::{Address, Position};
use stella_tendencies::{Prices, Spend, Tendencies, Usd};

use super::summary::TurnRow;
use super::target::Located;
use super::{Query, Request};
use crate::error::Result;

/// The replay of one turn: its prompt, calls, tool calls and results, sub-agents and tendencies.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema))]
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
        let session = with_turn_whole(request, &located)?;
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

/// Reads the session so that the located turn is whole, and if it can, no more than that.
pub(super) fn with_turn_whole(request: &Request<'_>, located: &Located<'_>) -> Result<Session> {
    let is_whole = |turn: &Turn| {
        turn.prompt.is_whole() && turn.events.iter().flat_map(Event::texts).all(Text::is_whole)
    };
    let (mut session, _) = request.open(located.found, Depth::Outline);
    let during = located.turn_in(&session)?.span().map(|(from, to)| Depth::During(from, to));
    for depth in during.into_iter().chain([Depth::Full]) {
        if is_whole(located.turn_in(&session)?) {
            break;
        }
        (session, _) = request.open(located.found, depth);
    }
    Ok(session)
}
