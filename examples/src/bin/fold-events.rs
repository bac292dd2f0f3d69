//! Folds events that no reader produced, as a running agent could fold its own.

use std::path::Path;
use std::sync::Arc;

use stella_sessions::model::{Agent, Event, EventKind, Fact, Facts, Origin, Retry, Session};
use stella_tendencies::{Tendencies, Tendency};

static AGENT: Agent = Agent::new("mine", "My agent", Facts::of(&[Fact::Retries]), Facts::of(&[]));

fn main() {
    let session = Session::new(&AGENT, "today");
    let log: Arc<Path> = Path::new("agent.log").into();
    let mut tendencies = Tendencies::new(&session);
    for line in 1..=2 {
        let retry = EventKind::Retry(Retry::default());
        tendencies.observe(&session, &Event::new(None, Origin::line(&log, line), retry));
    }
    // The agent does not declare that it records compactions, so their count is unknown, not zero.
    for tendency in [Tendency::Retries, Tendency::Compactions] {
        println!("{}: {:?}", tendency.as_str(), tendencies.count(tendency));
    }
}
