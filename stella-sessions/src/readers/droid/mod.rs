//! Factory Droid's sessions: one file of JSON lines each, and beside it the sum of its usage.

mod conversation;
mod tools;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use self::conversation::Conversation;
use crate::context::Contexts;
use crate::model::{Agent, Depth, Fact, Facts, FileHistory, Session};
use crate::reader::{Builder, Format, Json, Reader, Recording, Search, Storage};
use crate::reader::{any_raw_in, first_lines, last_lines};
use crate::{Environment, Found, Scope, SessionRef, map_parallel};

static AGENT: Agent = Agent::new(
    "droid",
    "Droid",
    Facts::of(&[
        Fact::ToolCalls,
        Fact::Denials,
        Fact::FailedCalls,
        Fact::Loops,
        Fact::Compactions,
        Fact::Edits,
    ]),
    Facts::of(&[Fact::Usage]),
);

static FORMAT: Format = Format::new(&AGENT, tools::TOOLS)
    .with_descriptions(&["description", "summary", "riskLevelReason"])
    .with_context_notes(&["The result of an edit is sent as one sentence, and not as it is \
        recorded. The wording and the reminders around a summary are not recorded."]);

/// Finds Droid's sessions.
#[derive(Debug)]
pub(super) struct DroidReader;

impl Reader for DroidReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::default().with_folders([search.home().join(".factory")])
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let folder = search.home().join(".factory/sessions");
        if search.look("sessions", &folder) {
            let files = search.files(&folder, 1, |name| name.ends_with(".jsonl"));
            let starts = map_parallel(&files, |file| first_lines(file, 1, Start::parse));
            for (file, start) in files.iter().zip(starts) {
                match start {
                    Ok(start) => search.add(session(file, start.unwrap_or_default())),
                    Err(problem) => search.damaged(problem),
                }
            }
        }
        search.finish()
    }

    fn claim(&self, _environment: &Environment, file: &Path) -> Option<SessionRef> {
        Some(session(file, first_lines(file, 1, Start::parse).ok()??))
    }
}

/// The line that opens a session.
#[derive(Debug, Default)]
struct Start {
    id: Option<String>,
    workspace: Option<PathBuf>,
    /// The last message that a fork copied.
    forked_at: Option<String>,
}

impl Start {
    fn parse(line: Json<'_>) -> Option<Self> {
        (line.get("type").word() == "session_start").then(|| Self {
            id: line.get("id").string(),
            workspace: line.get("cwd").string().map(PathBuf::from),
            forked_at: line.get("forkedAtMessageId").string(),
        })
    }
}

fn session(file: &Path, start: Start) -> SessionRef {
    let id = start.id.unwrap_or_else(|| file.file_stem().unwrap_or_default().display().to_string());
    let log = Log { id: id.clone(), files: [file.to_owned()], forked_at: start.forked_at };
    SessionRef::new(&AGENT, id, start.workspace, log)
}

#[derive(Debug)]
struct Log {
    id: String,
    files: [PathBuf; 1],
    forked_at: Option<String>,
}

impl Log {
    fn settings(&self) -> PathBuf {
        self.files[0].with_extension("settings.json")
    }

    fn describe(&self, out: &mut Builder) {
        let [file] = &self.files;
        out.session().file_history = FileHistory::Edits;
        out.session().set_resume_command("droid --resume");
        // A fork's last copied message can be lost, and the whole file must not then be a copy.
        let is_in_file = |id: &&str| {
            let is_it = |line: &[u8]| Json::new(line).get("id").word() == *id;
            any_raw_in(&self.files, &mut |piece| piece.split(|&byte| byte == b'\n').any(is_it))
        };
        let mut conversation = Conversation::new(self.forked_at.as_deref().filter(is_in_file));
        out.each_line(file, |out, line| conversation.line(out, line));
        if self.settings().exists() {
            out.document(&self.settings(), |out, settings| conversation.usage(out, settings));
        }
    }
}

impl Recording for Log {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        vec![self.files[0].clone(), self.settings()]
    }

    fn read(&self, depth: Depth) -> Session {
        FORMAT.read(&self.id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<Timestamp> {
        last_lines(&self.files[0], |line| line.get("timestamp").time())
    }
}
