//! GitHub Copilot CLI's sessions: a log of events in each session's folder, and one database that
//! has the usage of them all.

mod backups;
mod events;
mod history;
mod log;
mod spending;
mod tools;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::log::{Log, described};
use crate::model::{Agent, Fact, Facts};
use crate::reader::sqlite::Database;
use crate::reader::{Format, Json, Reader, Search, Storage, Table, first_lines};
use crate::{Environment, Found, Problem, Scope, SessionRef, map_parallel};

const LOG: &str = "events.jsonl";
const STORE: &str = "session-store.db";

/// What may be copied of the store. A store that is made anew counts its rows from 1 again.
static TABLES: [Table; 1] =
    [Table::new("assistant_usage_events").with_key(&["session_id", "id", "created_at"])];

static AGENT: Agent = Agent::new(
    "copilot",
    "Copilot CLI",
    Facts::of(&[Fact::ToolCalls]),
    Facts::of(&[
        Fact::Usage,
        Fact::Cost,
        Fact::CallDurations,
        Fact::SystemPrompt,
        Fact::ToolDurations,
        Fact::Denials,
        Fact::FailedCalls,
        Fact::Compactions,
        Fact::Steering,
        Fact::Interrupts,
        Fact::SubAgents,
        Fact::Skills,
        Fact::Edits,
        Fact::Liveness,
    ]),
);

static FORMAT: Format = Format::new(&AGENT, tools::TOOLS).with_context_notes(&[
    "A summary is sent with the earlier prompts, in fixed wording. A failed or stopped tool call \
     can be sent more text than is recorded.",
]);

/// Finds Copilot CLI's sessions.
#[derive(Debug)]
pub(super) struct CopilotReader;

impl Reader for CopilotReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        let is_lock = |file: &Path| file.extension().is_some_and(|it| it == "lock" || it == "hold");
        Storage::under(search, "COPILOT_HOME", ".copilot")
            .with_database(STORE, &TABLES)
            .with_transient(is_lock)
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let root = search.root("COPILOT_HOME", ".copilot");
        let (folder, mut ids) = (root.join("session-state"), HashSet::new());
        if search.look("sessions", &folder) {
            let store = store_in(&root);
            let logs = search.folders(&folder).into_iter().map(|folder| folder.join(LOG));
            let mut files = Vec::from_iter(logs.filter(|log| log.exists()));
            files.extend(search.files(&folder, 0, |name| name.ends_with(".jsonl")));
            for found in map_parallel(&files, |file| session(environment, file, store.clone())) {
                match found {
                    Ok(found) if ids.insert(found.id.clone()) => search.add(found),
                    // An upgrade leaves a session's older file beside its folder.
                    Ok(_) => {}
                    Err(problem) => search.damaged(problem),
                }
            }
        }
        let folder = root.join("history-session-state");
        if search.look_also("early sessions", &folder) {
            for file in search.files(&folder, 0, |name| name.ends_with(".json")) {
                let found = history::session(&file);
                if ids.insert(found.id.clone()) {
                    search.add(found);
                }
            }
        }
        search.finish()
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        if file.parent()?.ends_with("history-session-state") {
            return Some(history::session(file));
        }
        first_lines(file, 1, |line| start(line).map(drop)).ok()??;
        let states = file.ancestors().take(3).find(|folder| folder.ends_with("session-state"));
        let usual = Search::new(&AGENT, environment, &Scope::All).root("COPILOT_HOME", ".copilot");
        session(environment, file, store_in(states.and_then(Path::parent).unwrap_or(&usual))).ok()
    }
}

fn store_in(root: &Path) -> Arc<Database> {
    Arc::new(Database::new(&root.join(STORE)))
}

fn start(line: Json<'_>) -> Option<Json<'_>> {
    (line.get("type").word() == "session.start").then(|| line.get("data"))
}

fn session(
    environment: &Environment,
    file: &Path,
    store: Arc<Database>,
) -> Result<SessionRef, Problem> {
    let started = first_lines(file, 1, |line| {
        let data = start(line)?;
        Some((data.get("sessionId").string(), data.get("context").get("cwd").string()))
    });
    let (id, workspace) = started?.unwrap_or_default();
    let folder = file.parent().filter(|_| file.ends_with(LOG)).map(Path::to_owned);
    let name = folder.as_deref().unwrap_or(file).file_stem().unwrap_or_default();
    let id = id.unwrap_or_else(|| name.display().to_string());
    let workspace = workspace.or_else(|| described(folder.as_deref()?, "cwd")).map(PathBuf::from);
    let (files, environment) = ([file.to_owned()], environment.clone());
    Ok(SessionRef::new(
        &AGENT,
        id.clone(),
        workspace,
        Log { id, files, folder, store, environment },
    ))
}
