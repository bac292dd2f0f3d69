//! OpenClaw's sessions: Pi's entries, in the rows of a database or in older versions in files.

mod store;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::pi::{self, Conversation};
use crate::context::Contexts;
use crate::model::{Agent, Depth, Fact, Facts, Session};
use crate::reader::sqlite::Database;
use crate::reader::{Builder, Format, Reader, Recording, Search, Storage, any_raw_in};
use crate::{Environment, Found, Scope, SessionRef};

static AGENT: Agent =
    Agent::new("openclaw", "OpenClaw", pi::FACTS, Facts::of(&[Fact::Cost, Fact::ToolDurations]));

static FORMAT: Format = Format::new(&AGENT, pi::TOOLS).with_context_notes(&[
    pi::CONTEXT_NOTE,
    "A prompt is sent with a time stamp and details of the run, which are not recorded.",
]);

/// Finds OpenClaw's sessions.
#[derive(Debug)]
pub(super) struct OpenClawReader;

impl Reader for OpenClawReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::under(search, "OPENCLAW_STATE_DIR", ".openclaw")
            .with_database("openclaw-agent.sqlite", &store::TABLES)
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let agents = search.root("OPENCLAW_STATE_DIR", ".openclaw").join("agents");
        if !search.look("agents", &agents) {
            return search.finish();
        }
        for agent in search.folders(&agents) {
            let mut sessions = BTreeMap::<String, Transcript>::new();
            let path = agent.join("agent/openclaw-agent.sqlite");
            let database = path.exists().then(|| Arc::new(Database::new(&path)));
            let problems = &mut search.found().problems;
            let stored = database.as_ref().and_then(|it| it.read(problems, store::sessions));
            for (id, workspace) in stored.unwrap_or_default() {
                let files = database.as_ref().map(|it| it.files()).unwrap_or_default();
                let database = database.clone();
                sessions.insert(id.clone(), Transcript { id, workspace, database, files, logs: 0 });
            }
            let files = search.files(&agent.join("sessions"), 1, is_log);
            for (header, files) in pi::headers(&mut search, &files) {
                let session = sessions.entry(header.id.clone()).or_default();
                (session.id, session.logs) = (header.id, files.len());
                session.workspace = session.workspace.take().or(header.workspace);
                session.files.extend(files);
            }
            for (id, session) in sessions {
                search.add(SessionRef::new(&AGENT, id, session.workspace.clone(), session));
            }
        }
        search.finish()
    }
}

/// A session that was reset or deleted has more after its extension. A trace of its runs, and a
/// copy from before a compaction, are kept beside it.
fn is_log(name: &str) -> bool {
    let others = [".trajectory.", ".checkpoint.", ".lock"];
    name.contains(".jsonl") && !others.iter().any(|other| name.contains(other))
}

/// One session's entries, wherever they have been moved.
#[derive(Debug, Default)]
struct Transcript {
    id: String,
    workspace: Option<PathBuf>,
    database: Option<Arc<Database>>,
    /// The database's files, and then that many `logs`.
    files: Vec<PathBuf>,
    logs: usize,
}

impl Transcript {
    fn logs(&self) -> &[PathBuf] {
        &self.files[self.files.len() - self.logs..]
    }

    fn describe(&self, out: &mut Builder) {
        let mut conversation = Conversation::default();
        for file in self.logs() {
            out.each_line(file, |out, line| conversation.entry(out, line));
        }
        let Some(database) = &self.database else { return conversation.finish(out) };
        out.database(database, |out, rows| {
            let mut conversation = conversation.clone();
            conversation.continues(store::previous(rows, &self.id));
            store::each_entry(rows, database.path(), &self.id, |origin, entry| {
                let record = out.record(origin, entry);
                conversation.entry(out, record);
            });
            conversation.finish(out);
        });
    }
}

impl Recording for Transcript {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn read(&self, depth: Depth) -> Session {
        FORMAT.read(&self.id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<jiff::Timestamp> {
        self.database.as_ref()?.read(&mut Vec::new(), |rows| store::last_active(rows, &self.id))?
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        let (mut problems, mut holds) = (Vec::new(), false);
        if let Some(database) = &self.database {
            database.read(&mut problems, |rows| {
                store::each_entry(rows, database.path(), &self.id, |_, entry| holds |= test(entry));
            });
        }
        holds || !problems.is_empty() || any_raw_in(self.logs(), test)
    }
}
