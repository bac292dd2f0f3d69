//! An execution as a turn, from the store's tables.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::events::{Ledger, Walk};
use super::extras::Extras;
use super::tables::{self, Abilities};
use super::tools;
use crate::ProblemKind;
use crate::model::{Call, Depth, Event, EventKind, Incident, LineTally, Origin};
use crate::model::{Outcome, Reflection, ToolKind, Trigger, Turn, Usage, UseKind};
use crate::reader::sqlite::{Cell, Transaction};

/// The kinds of execution that are Stella's own housekeeping. Newer stores have only the first.
const HOUSEKEEPING: [&str; 6] = [
    "system",
    "reflection",
    "domain_inference",
    "agent_author",
    "skill_author",
    "ingest_extraction",
];
/// The roles that a turn's own agent has. A call in any other may be a sub-agent's.
const OWN_ROLES: [&str; 3] = [Call::WORKER, Call::COMPACTION, "reflection"];

/// Reads the turns of one session, in order.
pub(super) struct TurnReader<'a> {
    pub store: &'a Transaction<'a>,
    pub path: &'a Arc<Path>,
    pub abilities: Abilities,
    pub tally: LineTally,
    /// How many sub-agents have had each name.
    pub sub_agents: HashMap<String, u32>,
    extras: Arc<Extras>,
    depth: Depth,
}

impl<'a> TurnReader<'a> {
    pub fn new(
        store: &'a Transaction<'a>,
        path: &'a Arc<Path>,
        abilities: Abilities,
        depth: Depth,
    ) -> Self {
        Self {
            store,
            path,
            abilities,
            tally: LineTally::default(),
            sub_agents: HashMap::new(),
            extras: store.derived(Extras::read),
            depth,
        }
    }

    /// The turn of an execution's row.
    pub fn turn(&mut self, row: [Cell<'_>; 9]) -> Option<Turn> {
        let [id, kind, prompt, provider, model, started, finished, outcome, cost] = row;
        let execution: i64 = id.int()?;
        let (kind, started_at) = (kind.text(), started.time());
        let depth = if self.depth.keeps_whole(started_at) { Depth::Full } else { self.depth };
        let mut turn = Turn {
            id: Some(execution.to_string()),
            execution: Some(execution),
            mode: mode(&kind),
            trigger: trigger(&kind),
            prompt: depth.keep(started_at, &prompt.text()),
            origin: Some(Origin::row(self.path, execution, 0)),
            provider: provider.string(),
            model: model.string(),
            started_at,
            finished_at: finished.time(),
            outcome: outcome.string().map(|word| Outcome::from(word.as_str())),
            cost_usd: cost.real(),
            line_counts: self.abilities.line_counts.then(|| self.extras.line_counts(execution)),
            uses: self.extras.uses(execution),
            ..Turn::default()
        };
        let ledger =
            Ledger { calls: self.calls(execution), tools: tools::rows(self, execution, depth) };
        turn.events = if depth.wants_events() || self.needs_events(&turn, &ledger) {
            Walk::run(self, execution, depth, ledger)
        } else {
            ledger.into_events()
        };
        if depth.wants_events() {
            self.add_ending(execution, &mut turn);
        }
        self.check_cost(execution, &turn);
        Some(turn)
    }

    /// Whether the tables alone leave open which calls there were, whose, or in what order.
    fn needs_events(&self, turn: &Turn, ledger: &Ledger) -> bool {
        let mut calls = ledger.calls.iter().filter_map(|(_, event)| event.call());
        let delegates =
            |event: &Event| event.tool().is_some_and(|tool| tool.kind == ToolKind::SubAgent);
        // Old releases wrote the rows of tool calls only once a turn had ended, or never.
        let answered_at_once =
            ledger.calls.len() == 1 && turn.outcome.as_ref().is_some_and(Outcome::is_resolved);
        ledger.calls.is_empty()
            || ledger.tools.is_empty() && !answered_at_once
            || ledger.tools.iter().any(|(seq, event)| seq.is_none() || delegates(event))
            || turn.uses.iter().any(|used| used.kind == UseKind::SubAgent)
            || calls.any(|call| !OWN_ROLES.contains(&call.role.as_str()))
    }

    fn calls(&self, execution: i64) -> Vec<(i64, Event)> {
        self.store.collect(&tables::CALLS, &[execution.into()], |row| {
            let [
                seq,
                at,
                provider,
                model,
                role,
                input,
                read,
                written,
                output,
                cost,
                duration,
                retries,
                complete,
            ] = row;
            let seq = seq.int()?;
            // A whole reply can be without its usage too, and so is every row from before the flag.
            let cut = complete.flag() == Some(false) && self.is_failed_attempt(execution, seq);
            let call = Call {
                role: role.string().unwrap_or_else(|| Call::WORKER.to_owned()),
                provider: provider.string(),
                model: model.string(),
                usage: usage(input.int(), read.int(), written.int(), output.int()),
                cost_usd: cost.real(),
                duration_ms: duration.int(),
                retries: retries.int(),
                cut,
                output_is_partial: cut,
                ..Call::default()
            };
            let origin = Origin::row(self.path, execution, seq);
            Some((seq, Event::new(at.time(), origin, EventKind::Call(Box::new(call)))))
        })
    }

    fn is_failed_attempt(&self, execution: i64, seq: i64) -> bool {
        let failed = |[kind]: [Cell<'_>; 1]| Some(kind.text() == "usage_incomplete");
        self.store
            .search(&tables::EVENT_TYPE, &[execution.into(), seq.into()], failed)
            .unwrap_or(false)
    }

    fn add_ending(&self, execution: i64, turn: &mut Turn) {
        turn.reflection =
            self.store.search(&tables::REVIEW, &[execution.into()], |[delivered, rating]| {
                Some(Reflection { delivered: delivered.flag(), self_rating: rating.int() })
            });
        if turn.outcome == Some(Outcome::Cancelled) {
            let last = turn.events.last().map(|event| event.origin.clone());
            let origin = last.unwrap_or_else(|| Origin::row(self.path, execution, 0));
            let stop = EventKind::Interrupt(Incident::new("cancelled"));
            turn.events.push(Event::new(turn.finished_at, origin, stop));
        }
    }

    /// Reports spending that no call accounts for, since sums over calls leave it out.
    fn check_cost(&self, execution: i64, turn: &Turn) {
        const ROUNDING_USD: f64 = 1e-6;
        let calls: Option<f64> = turn.calls().map(|(_, call)| call.cost_usd).sum();
        if let (Some(total), Some(calls), Some(_)) = (turn.cost_usd, calls, turn.finished_at)
            && total - calls > ROUNDING_USD
        {
            let calls = calls.abs();
            let why = format!(
                "execution {execution} cost ${total:.6}, but its recorded calls add up to ${calls:.6}"
            );
            self.store.report(ProblemKind::Missing, why);
        }
    }
}

/// Stella's counts in the common meaning: its input includes cache reads, but not cache writes.
pub(super) fn usage(
    input: Option<u64>,
    read: Option<u64>,
    written: Option<u64>,
    output: Option<u64>,
) -> Option<Usage> {
    let cache_write_tokens = written.unwrap_or(0);
    Some(Usage {
        input_tokens: input?.saturating_add(cache_write_tokens),
        cache_read_tokens: read?,
        cache_write_tokens,
        output_tokens: output?,
        ..Usage::default()
    })
}

fn mode(kind: &str) -> Option<String> {
    (!kind.is_empty()).then(|| kind.to_owned())
}

fn trigger(kind: &str) -> Trigger {
    match kind {
        "deck-sub" => Trigger::Lane,
        _ if HOUSEKEEPING.contains(&kind) => Trigger::Housekeeping,
        _ => Trigger::Prompt,
    }
}
