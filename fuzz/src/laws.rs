//! Asking everything of a home's sessions, and checking what must hold whatever the records say.

use std::hint::black_box;

use jiff::tz::{Offset, TimeZone};
use serde::Serialize;
use stella_sessions::context::{Baseline, Contexts, Part};
use stella_sessions::edits::Replay;
use stella_sessions::model::{Depth, Session};
use stella_sessions::reader::{self, Violation};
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

/// Reads `input`, a home folder, with every reader.
pub fn check_home(input: &[u8]) {
    let home = home::unpack(input);
    let catalog = Catalog::new(Environment::at(&home));
    if let Err(violation) = reader::check(&catalog)
        && !is_stellas_own_contradiction(&violation)
    {
        panic!("{violation}");
    }
    for found in &catalog.discover(&Scope::All).sessions {
        PRICES.with(|prices| check_session(found, catalog.environment(), prices));
    }
    black_box(catalog.discover_around(&home.path().join("shop")));
}

/// Stella writes each fact to a table and as an event, and a mutation changes only one. Totals then
/// follow the tables, and a deeper read the events.
fn is_stellas_own_contradiction(Violation { subject, law, .. }: &Violation) -> bool {
    subject.starts_with("stella ") && law.starts_with("Totals differs from Full")
}

fn check_session(found: &SessionRef, environment: &Environment, prices: &Prices) {
    let (session, mut contexts) = found.open(Depth::Full);
    rebuild(&session, &mut *contexts, prices);
    replay(&session, environment);
    fold(&session, prices);
}

fn rebuild(session: &Session, contexts: &mut dyn Contexts, prices: &Prices) {
    for call in session.calls() {
        let context = contexts.rebuild(call);
        black_box([Part::Messages, Part::Tools].map(|part| context.document(part)));
        black_box([Baseline::Prev, Baseline::First].map(|baseline| baseline.resolve(call)));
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
