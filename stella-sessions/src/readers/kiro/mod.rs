//! Kiro's sessions, in the four layouts of its CLI and its editor. None has token counts.

mod classic;
mod cli;
mod events;
mod older_editor;
mod tools;

use std::collections::HashSet;
use std::path::Path;

use super::editors::asked_about;
use crate::model::{Agent, Credits, Fact, Facts};
use crate::reader::{Builder, Format, Json, Reader, Search, Storage};
use crate::{Environment, Found, Scope, SessionRef};

static AGENT: Agent = Agent::new(
    "kiro",
    "Kiro",
    Facts::of(&[]),
    Facts::of(&[
        Fact::SystemPrompt,
        Fact::ToolCalls,
        Fact::Compactions,
        Fact::Steering,
        Fact::Edits,
        Fact::Liveness,
    ]),
);

static FORMAT: Format = Format::new(&AGENT, tools::TOOLS)
    .with_subjects(&["path", "file"])
    .with_descriptions(&["__tool_use_purpose", "summary", "explanation"])
    .with_context_notes(&["Kiro adds steering files and the time, and does not record them."]);

/// Finds the sessions of Kiro's CLI and of its editor.
#[derive(Debug)]
pub(super) struct KiroReader;

impl Reader for KiroReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let folder = search.root("KIRO_HOME", ".kiro").join("sessions");
        let mut sessions = Vec::new();
        if search.look("sessions", &folder) {
            sessions.extend(cli::find(&mut search, &folder.join("cli"), environment));
            sessions.extend(events::find(&mut search, &folder));
        }
        sessions.extend(classic::find(&mut search));
        sessions.extend(older_editor::find(&mut search, || asked_about(environment, scope)));
        // A newer layout can hold the same session as an older one.
        let mut seen = HashSet::new();
        sessions.retain(|session| seen.insert(session.id.clone()));
        sessions.into_iter().for_each(|session| search.add(session));
        search.finish()
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::under(search, "KIRO_HOME", ".kiro")
            .with_folders(search.editor_folders())
            .with_folders(search.data_folders().map(|folder| folder.join("kiro-cli")))
            .with_database("data.sqlite3", &classic::TABLES)
            .with_transient(|file| file.extension().is_some_and(|extension| extension == "lock"))
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        cli::claim(file, environment).or_else(|| events::claim(file))
    }
}

/// The sum of the credits in `entries`, each of which has its amount under `key`.
fn sum(entries: &[Json<'_>], key: &str) -> Option<f64> {
    let is_credit = |entry: &&Json<'_>| {
        let unit = entry.get("unit").word().to_ascii_lowercase();
        unit.is_empty() || unit.starts_with("credit")
    };
    let amounts = entries.iter().filter(is_credit).filter_map(|it| it.get(key).parse::<f64>());
    amounts.reduce(|sum, more| sum + more)
}

/// Adds credits that are recorded for the last few `calls` together to the latest of them.
fn charge(out: &mut Builder, amount: Option<f64>, calls: u32) {
    let Some(amount) = amount else { return };
    if calls == 0 {
        // A request can be paid for and leave no reply.
        out.call().credits = Some(Credits::new(&AGENT, amount, 1));
    } else if let Some(call) = out.latest_call() {
        let earlier = call.credits.map_or(0.0, |credits| credits.amount);
        call.credits = Some(Credits::new(&AGENT, earlier + amount, calls));
    }
}
