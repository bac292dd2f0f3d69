//! Pi's sessions: a tree of entries in one file of JSON lines. Its relatives keep the same entries.

mod conversation;
mod entry;
mod log;
mod tools;

use std::path::{Path, PathBuf};

pub(super) use self::conversation::Conversation;
pub(super) use self::log::{Header, Log, headers};
pub(super) use self::tools::TOOLS;
use crate::model::{Agent, Fact, Facts};
use crate::reader::{Format, Json, Reader, Search, Storage, read_file};
use crate::{Environment, Found, Scope, SessionRef};

/// What Pi and its relatives all record.
pub(super) const FACTS: Facts = Facts::of(&[
    Fact::Usage,
    Fact::CallDurations,
    Fact::ToolCalls,
    Fact::FailedCalls,
    Fact::Compactions,
    Fact::Steering,
    Fact::Interrupts,
    Fact::Edits,
]);

pub(super) const CONTEXT_NOTE: &str = "Summaries and a person's shell commands are sent inside fixed \
    wording that is not recorded, and an extension can change a request without a trace.";

static AGENT: Agent = Agent::new(
    "pi",
    "Pi",
    FACTS.with(Fact::Retries),
    Facts::of(&[
        Fact::Cost,
        Fact::SystemPrompt,
        Fact::ToolDefinitions,
        Fact::ToolDurations,
        Fact::SubAgents,
    ]),
);

static FORMAT: Format = Format::new(&AGENT, TOOLS).with_context_notes(&[CONTEXT_NOTE]);

/// Finds Pi's sessions.
#[derive(Debug)]
pub(super) struct PiReader;

impl Reader for PiReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        let root = search.root("PI_CODING_AGENT_DIR", ".pi/agent");
        Storage::under(search, "PI_CODING_AGENT_DIR", ".pi/agent")
            .with_folders([search.home().join(".pi")])
            .with_moved(search.variable("PI_CODING_AGENT_SESSION_DIR"), ".pi/agent/sessions")
            .with_moved(folder_in_settings(&root, search.home()), ".pi/agent/sessions")
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let root = search.root("PI_CODING_AGENT_DIR", ".pi/agent");
        let mut files = Vec::new();
        if search.look("sessions", &root.join("sessions")) {
            files = search.files(&root.join("sessions"), 1, is_log);
        }
        let named = search.variable("PI_CODING_AGENT_SESSION_DIR");
        for folder in named.into_iter().chain(folder_in_settings(&root, search.home())) {
            if search.look_also("sessions", &folder) {
                files.extend(search.files(&folder, 0, is_log));
            }
        }
        // oh-my-pi is moved by the same variables, and puts a title above its header.
        for (header, files) in headers(&mut search, &files) {
            if !header.follows_title {
                search.add(session(header, files));
            }
        }
        search.finish()
    }

    fn claim(&self, _environment: &Environment, file: &Path) -> Option<SessionRef> {
        let header = Header::of(file).ok()?.filter(|header| !header.follows_title)?;
        Some(session(header, vec![file.to_owned()]))
    }
}

fn session(header: Header, files: Vec<PathBuf>) -> SessionRef {
    Log::new(&FORMAT, "pi --session", &header, files).into_session(header)
}

pub(super) fn is_log(name: &str) -> bool {
    name.ends_with(".jsonl")
}

/// The folder that the settings name for all sessions. A relative one is in each project.
fn folder_in_settings(root: &Path, home: &Path) -> Option<PathBuf> {
    let settings = read_file(&root.join("settings.json")).ok()?;
    let folder = PathBuf::from(Json::new(&settings).get("sessionDir").string()?);
    match folder.strip_prefix("~") {
        Ok(within) => Some(home.join(within)),
        Err(_) => folder.is_absolute().then_some(folder),
    }
}
