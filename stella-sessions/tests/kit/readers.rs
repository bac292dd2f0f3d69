//! The readers that are built on the kit, compiled here as another crate would have to.

#[path = "../../src/readers/gemini/mod.rs"]
mod gemini;
#[path = "../../src/readers/kilo/mod.rs"]
mod kilo;
#[path = "../../src/readers/omp/mod.rs"]
mod omp;
#[path = "../../src/readers/openclaw/mod.rs"]
mod openclaw;
#[path = "../../src/readers/opencode/mod.rs"]
mod opencode;
#[path = "../../src/readers/pi/mod.rs"]
mod pi;

use stella_sessions::{Scope, SourceState};

use crate::support::Home;

#[test]
fn an_absent_agent_has_one_place_among_the_sources() {
    let outside = Home::new().catalog().with_agents(|_| false);
    let outside = outside.with_reader(gemini::GeminiReader).with_reader(pi::PiReader);
    let outside = outside.with_reader(omp::OmpReader).with_reader(openclaw::OpenClawReader);
    let outside = outside.with_reader(opencode::READER).with_reader(kilo::READER);
    let found = outside.discover(&Scope::All);
    let sources = Vec::from_iter(found.sources.iter().map(|it| (it.agent, it.state)));
    assert_eq!(sources, Vec::from_iter(outside.agents().map(|it| (it.name, SourceState::Absent))));
    assert_eq!(found.problems, []);
}
