//! Astra's journals: one event to a line, with each turn written whole when it ends.

mod contexts;
mod discover;
mod dump;
mod failure;
mod journal;
mod messages;
mod record;
mod rounds;
mod timeline;
mod tools;
mod turns;
mod workspace;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::IgnoredAny;

use self::contexts::Rebuilder;
use self::journal::Journal;
use self::record::Record;
use self::workspace::Workspace;
use crate::context::Contexts;
use crate::model::{Agent, Depth, Fact, Facts, Session};
use crate::reader::{Lifetime, Reader, Recording, Search, Storage};
use crate::records::scan::Raw;
use crate::records::{Lines, Site};
use crate::{Environment, Found, Scope, SessionRef};

static AGENT: Agent = Agent::new(
    "astra",
    "Astra",
    Facts::of(&[
        Fact::Usage,
        Fact::CallDurations,
        Fact::ToolCalls,
        Fact::ToolDurations,
        Fact::Denials,
        Fact::Loops,
        Fact::Compactions,
        Fact::Interrupts,
        Fact::SubAgents,
        Fact::Skills,
        Fact::TurnReports,
    ]),
    Facts::of(&CAPTURED),
);

/// What is recorded only while full capture is on.
const CAPTURED: [Fact; 3] = [Fact::Requests, Fact::SystemPrompt, Fact::ToolDefinitions];

/// Finds Astra's sessions.
#[derive(Debug)]
pub(super) struct AstraReader;

impl Reader for AstraReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::under(search, "ASTRA_LOCAL_STATE_ROOT", ".astra")
            .with_lifetime(Lifetime::Sessions(30))
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        discover::sessions(environment, scope)
    }

    fn claim(&self, _environment: &Environment, file: &Path) -> Option<SessionRef> {
        dump::claim(file).or_else(|| discover::claim(file))
    }
}

/// The files of one session: the local owner's, then those of accounts.
#[derive(Debug)]
struct Journals {
    id: String,
    files: Vec<PathBuf>,
    /// Where its `workspace.yaml` may be.
    workspace_files: Vec<PathBuf>,
}

impl Journals {
    fn load(&self, depth: Depth) -> (Session, Rebuilder) {
        let mut session = Session::new(&AGENT, &self.id);
        let journal = Journal::read(&self.files, depth, &mut session);
        if !journal.requests.is_empty() {
            session.records = CAPTURED.into_iter().fold(session.records, Facts::with);
        }
        let contexts = turns::assemble(journal, &mut session);
        let workspace = Workspace::read(&self.workspace_files);
        let workspace = workspace.map_err(|problem| session.problems.push(problem));
        workspace.unwrap_or_default().complete(&mut session);
        (session, contexts)
    }
}

impl Recording for Journals {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        [&self.files[..], &self.workspace_files].concat()
    }

    fn read(&self, depth: Depth) -> Session {
        self.load(depth).0
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let (session, contexts) = self.load(depth);
        (session, Box::new(contexts))
    }

    fn last_active(&self) -> Option<Timestamp> {
        // Lines are not in order of time, so each is looked at, but only as far as its time.
        let mut latest: Option<(Timestamp, Site)> = None;
        for file in &self.files {
            let mut lines = Lines::open(file).ok()?;
            while let Some(line) = lines.next_line() {
                let Some(at) = Raw::new(line.bytes).get("ts").timestamp() else {
                    // It may hold whole records, which then come next.
                    line.parse::<IgnoredAny>();
                    continue;
                };
                if latest.as_ref().is_none_or(|(latest, _)| at > *latest) {
                    latest = Some((at, Site::line(&line)));
                }
            }
        }
        // A damaged line dates nothing.
        latest?.1.parse::<Record<'_>>(&mut Default::default()).ok()?.time()
    }
}
