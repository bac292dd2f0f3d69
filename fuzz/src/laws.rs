//! Asking everything of a home's sessions, and checking what must hold whatever the records say.

use std::hint::black_box;

use jiff::tz::{Offset, TimeZone};
use serde::Serialize;
use stella_sessions::context::{Baseline, Contexts, Part};
use stella_sessions::edits::Replay;
use stella_sessions::model::{Depth, Event, Session};
use stella_sessions::{Catalog, Environment, Scope, SessionRef};
use stella_tendencies::cache::Loss;
use stella_tendencies::digest::Diagnosis;
use stella_tendencies::signals::Signals;
use stella_tendencies::tools::ToolStats;
use stella_tendencies::usage::{By, Ledger, Paid};
use stella_tendencies::{Prices, Tendencies, Totals};

use crate::home;

thread_local! {
    static PRICES: Prices = Prices::embedded();
}

/// Reads `input`, a home folder, with the reader of the agent that has this name.
pub fn check_reader(agent: &str, input: &[u8]) {
    let home = home::unpack(input);
    let catalog = Catalog::new(Environment::at(&home)).with_agents(|known| known.name == agent);
    for found in catalog.discover(&Scope::All).newest_first() {
        PRICES.with(|prices| check_session(found, catalog.environment(), prices));
    }
    black_box(catalog.discover_around(&home.path().join("shop")));
}

fn check_session(found: &SessionRef, environment: &Environment, prices: &Prices) {
    let (session, mut contexts) = found.open(Depth::Full);
    let whole = skeleton(&session);
    let span = session.turns.last().and_then(|turn| turn.span());
    let during = span.map(|(start, end)| Depth::During(start, end));
    for depth in [Depth::Totals, Depth::Outline].into_iter().chain(during) {
        let shallow = skeleton(&found.read(depth));
        let difference = shallow.iter().zip(&whole).find(|(shallow, whole)| shallow != whole);
        assert_eq!(difference, None, "{depth:?} differs from Full");
        assert_eq!(shallow.len(), whole.len(), "{depth:?} differs from Full");
    }
    rebuild(&session, &mut *contexts, prices);
    replay(&session, environment);
    fold(&session, prices);
}

/// What every depth must agree on: a line for each turn, call and tool call.
fn skeleton(session: &Session) -> Vec<String> {
    let describe = |event: &Event| {
        let what = match (event.call(), event.tool()) {
            (Some(call), _) => format!("call {} {:?} {:?}", call.role, call.model, call.usage),
            (_, Some(tool)) => format!("tool {} {:?}", tool.name, tool.outcome),
            _ => return None,
        };
        Some(format!("{what} {:?} {}", event.actor, event.inherited))
    };
    let mut lines: Vec<String> = session.loose_events.iter().filter_map(describe).collect();
    for turn in &session.turns {
        lines.push(format!("turn {:?} {:?} {:?}", turn.trigger, turn.history, turn.outcome));
        lines.extend(turn.events.iter().filter_map(describe));
    }
    lines
}

fn rebuild(session: &Session, contexts: &mut dyn Contexts, prices: &Prices) {
    let mut first = None;
    for call in session.calls() {
        let context = contexts.rebuild(call);
        black_box([Part::Messages, Part::Tools].map(|part| context.document(part)));
        black_box([Baseline::Prev, Baseline::First].map(|baseline| baseline.resolve(call)));
        first.get_or_insert((call, context));
    }
    if let Some((call, context)) = first {
        assert_eq!(contexts.rebuild(call), context, "a context depends on what was asked before");
    }
    for loss in Loss::in_session(session) {
        black_box(loss.explain(contexts, prices, &Default::default()));
    }
}

fn replay(session: &Session, environment: &Environment) {
    let mut replay = Replay::new(session);
    let workspace = session.workspace.as_ref().map(|recorded| environment.locate(recorded));
    if let Some(folder) = workspace.filter(|folder| folder.starts_with(environment.home())) {
        replay = replay.with_workspace(folder);
    }
    for turn in &session.turns {
        for file in replay.turn(turn.number).files {
            black_box((replay.file_after(turn.number, &file.path), replay.history(&file.path)));
        }
    }
    black_box(replay.turns(1..=u32::MAX).why_incomplete());
}

fn fold(session: &Session, prices: &Prices) {
    print(&Totals::of_session(session, prices));
    print(&Tendencies::of_session(session));
    print(&Signals::of_session(session, &Default::default()));
    print(&Diagnosis::of_session(session, &Default::default()));
    if let Some(turn) = session.turns.last() {
        print(&Diagnosis::of_turn(session, turn, &Default::default()));
    }
    let tools = ToolStats::of_turns(session, &session.turns, 2);
    black_box((tools.rows(), tools.sequences(1), tools.denials()));

    let zone = TimeZone::fixed(Offset::MIN);
    let calls = Paid::in_session(session).count() as u64;
    for by in [By::Week, By::Month, By::Model, By::Turn, By::Call] {
        let total = Ledger::of(Paid::in_session(session), by, &zone, prices).total();
        assert_eq!(
            total.calls + total.calls_without_usage,
            calls,
            "{by:?} loses or repeats a call"
        );
    }
}

fn print(answer: &impl Serialize) {
    serde_json::to_writer(std::io::sink(), answer).expect("every answer can be printed as JSON");
}
