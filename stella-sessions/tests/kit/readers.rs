//! The readers that are built on the kit, compiled here as another crate would have to.

#[path = "../../src/readers/cline/mod.rs"]
mod cline;
#[path = "../../src/readers/continue_dev/mod.rs"]
mod continue_dev;
#[path = "../../src/readers/copilot/mod.rs"]
mod copilot;
#[path = "../../src/readers/cursor/mod.rs"]
mod cursor;
#[path = "../../src/readers/droid/mod.rs"]
mod droid;
#[path = "../../src/readers/editors/mod.rs"]
mod editors;
#[path = "../../src/readers/families.rs"]
mod families;
#[path = "../../src/readers/gemini/mod.rs"]
mod gemini;
#[path = "../../src/readers/kilo/mod.rs"]
mod kilo;
#[path = "../../src/readers/kiro/mod.rs"]
mod kiro;
#[path = "../../src/readers/omp/mod.rs"]
mod omp;
#[path = "../../src/readers/openclaw/mod.rs"]
mod openclaw;
#[path = "../../src/readers/opencode/mod.rs"]
mod opencode;
#[path = "../../src/readers/patches.rs"]
mod patches;
#[path = "../../src/readers/pi/mod.rs"]
mod pi;
#[path = "../../src/readers/qwen/mod.rs"]
mod qwen;
#[path = "../../src/readers/roo/mod.rs"]
mod roo;
#[path = "../../src/readers/vscode/mod.rs"]
mod vscode;
#[path = "../../src/readers/windsurf/mod.rs"]
mod windsurf;

use stella_sessions::{Scope, SourceState};

use crate::support::Home;

#[test]
fn an_absent_agent_has_one_place_among_the_sources() {
    let outside = Home::new().catalog().with_agents(|_| false);
    let outside = outside.with_reader(gemini::GeminiReader).with_reader(pi::PiReader);
    let outside = outside.with_reader(omp::OmpReader).with_reader(openclaw::OpenClawReader);
    let outside = outside.with_reader(opencode::READER).with_reader(kilo::KiloReader);
    let outside = outside.with_reader(qwen::QwenReader).with_reader(copilot::CopilotReader);
    let outside = outside.with_reader(cline::ClineReader).with_reader(droid::DroidReader);
    let outside = outside.with_reader(continue_dev::ContinueReader).with_reader(roo::RooReader);
    let outside = outside.with_reader(cursor::CursorReader).with_reader(kiro::KiroReader);
    let outside = outside.with_reader(vscode::VsCodeReader).with_reader(windsurf::WindsurfReader);
    let found = outside.discover(&Scope::All);
    let sources = Vec::from_iter(found.sources.iter().map(|it| (it.agent, it.state)));
    assert_eq!(sources, Vec::from_iter(outside.agents().map(|it| (it.name, SourceState::Absent))));
    assert_eq!(found.problems, []);
}
