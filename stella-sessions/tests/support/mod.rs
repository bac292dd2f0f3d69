//! What the readers' tests share. Take it in with `#[path = "../support/mod.rs"] mod support;`.

// Each test binary uses its own share.
#![allow(dead_code, unused_imports)]

mod conformance;
mod fixture;
mod home;
mod ledger;
mod totals;

use std::collections::HashMap;

use proptest::test_runner::{Config, RngSeed};
use stella_sessions::model::{Call, Depth, Session, ToolOutcome};
use stella_sessions::process::{Process, ProcessProbe};
use stella_sessions::{Catalog, Scope, SessionRef};

pub use fixture::{Action, Fixture, Request, Sent};
pub use home::Home;
pub use totals::{Tokens, Totals};

/// A probe that knows only the processes that it is given.
#[derive(Debug, Default)]
pub struct Processes {
    pub running: HashMap<u32, Process>,
    pub domain: Option<String>,
}

impl ProcessProbe for Processes {
    fn process(&self, pid: u32) -> Process {
        self.running.get(&pid).copied().unwrap_or(Process::Gone)
    }

    fn pid_domain(&self) -> Option<String> {
        self.domain.clone()
    }
}

/// Every session that `catalog` finds, listed or not, in the order of their ids.
pub fn read_all(catalog: &Catalog, depth: Depth) -> Vec<Session> {
    let found = catalog.discover(&Scope::All);
    let mut sessions: Vec<_> = found.sessions.iter().map(|session| session.read(depth)).collect();
    sessions.sort_by(|a, b| a.id.cmp(&b.id));
    sessions
}

/// What every depth must agree on, a line for each turn, call and tool call.
pub fn skeleton(session: &Session) -> Vec<String> {
    let call = |call: &Call| {
        format!("call {} {} {:?} {:?}", call.number, call.role, call.model, call.usage)
    };
    let tool = |name: &str, outcome: ToolOutcome| format!("tool {name} {outcome:?}");
    let mut lines = Vec::new();
    let turns = session.turns.iter().map(|turn| (Some(turn), &turn.events));
    for (turn, events) in turns.chain([(None, &session.loose_events)]) {
        lines.extend(turn.map(|turn| {
            let (prompt, outcome) = (turn.prompt.headline(60), &turn.outcome);
            format!("turn {:?} {:?} {outcome:?} {prompt}", turn.trigger, turn.history)
        }));
        lines.extend(events.iter().filter_map(|event| {
            let what = event.call().map(call);
            let what = what.or_else(|| event.tool().map(|used| tool(&used.name, used.outcome)))?;
            Some(format!("{what} {:?} {}", event.actor, event.inherited))
        }));
    }
    lines
}

/// The messages of each call that has a context, as `role: content`.
pub fn sent(found: &SessionRef) -> Vec<Vec<String>> {
    let (session, mut contexts) = found.open(Depth::Totals);
    let each = session.calls().filter(|call| call.call.has_context).map(|call| {
        let messages = contexts.rebuild(call).messages.into_iter();
        messages.map(|message| format!("{}: {}", message.role.as_str(), message.content)).collect()
    });
    each.collect()
}

/// Settings for a property test that is quick, repeats exactly and writes no file.
pub fn repeatable(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
