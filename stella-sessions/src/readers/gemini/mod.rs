//! Gemini CLI's chats: a log of changes to a list of messages, or in older versions the list
//! itself as one document.

mod chat;
mod contexts;
mod discover;
mod edits;
mod record;
mod tools;
mod turns;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use self::chat::Chat;
use self::contexts::Rebuilder;
use self::record::Record;
use crate::context::Contexts;
use crate::model::{Agent, Depth, Fact, Facts, FileHistory, Session};
use crate::reader::{Reader, Recording};
use crate::records::{is_safe_id, json, last_lines};
use crate::{Environment, Found, Scope, SessionRef, Stamp};

static AGENT: Agent = Agent::new(
    "gemini",
    "Gemini CLI",
    Facts::of(&[
        Fact::Usage,
        Fact::ToolCalls,
        Fact::Denials,
        Fact::Skills,
        Fact::McpCalls,
        Fact::Edits,
    ]),
    Facts::of(&[Fact::Compactions, Fact::SubAgents]),
);

/// Finds Gemini CLI's sessions.
#[derive(Debug)]
pub(super) struct GeminiReader;

impl Reader for GeminiReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        discover::sessions(environment, scope)
    }

    fn claim(&self, _environment: &Environment, file: &Path) -> Option<SessionRef> {
        discover::claim(file)
    }
}

/// The files of one session.
#[derive(Debug)]
struct Chats {
    id: String,
    /// The session's own files in the order they were started, then one for each sub-agent.
    files: Vec<PathBuf>,
    /// How many of the files are the session's own.
    own: usize,
    /// The workspace that it is filed under.
    project_root: Option<PathBuf>,
}

impl Chats {
    fn load(&self, depth: Depth, keeps_history: bool) -> (Session, Rebuilder) {
        let mut session = Session::new(&AGENT, &self.id);
        let (own, delegated) = self.files.split_at(self.own);
        let mut read = |files| Chat::read(files, depth, keeps_history, &mut session);
        let mut main = read(own);
        let mut sub_agents: Vec<_> =
            delegated.iter().map(|file| (stem(file), read(std::slice::from_ref(file)))).collect();

        let chats = || sub_agents.iter().map(|(_, chat)| chat).chain([&main]);
        session.updated_at = chats().filter_map(|chat| chat.updated_at).max();
        session.started_at = main.started_at;
        session.title = main.summary.take();
        session.file_history = FileHistory::Edits;
        if !own.iter().any(|file| is_document(file)) {
            session.records = session.records.with(Fact::Compactions).with(Fact::SubAgents);
        }

        let places = turns::assemble(&mut session, &mut main, &mut sub_agents);
        // A chat that is listed under one workspace must not lead to the files of another.
        let hash = main.project_hash.filter(|_| self.project_root.is_none());
        session.workspace = hash.and_then(|hash| discover::prove(&hash, &session));
        session.derive_uses();
        session.derive_status();
        let histories = sub_agents.into_iter().map(|(id, chat)| (Some(id), chat.history));
        (session, Rebuilder::new(histories.chain([(None, main.history)]).collect(), places))
    }
}

impl Recording for Chats {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = self.files.clone();
        for chats in self.files[..self.own].iter().filter_map(|file| file.parent()) {
            inputs.push(chats.with_file_name(".project_root"));
            inputs.extend(is_safe_id(&self.id).then(|| chats.join(&self.id)));
            inputs.extend(chats.ancestors().nth(3).map(|root| root.join("projects.json")));
        }
        inputs
    }

    /// A resumed session can go on in a new file beside its first.
    fn stamp(&self) -> Stamp {
        let listed_at = |file: &PathBuf| file.parent()?.metadata().ok()?.modified().ok();
        Stamp::of(self.inputs()).with(self.files.first().and_then(listed_at))
    }

    fn read(&self, depth: Depth) -> Session {
        self.load(depth, false).0
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let (session, contexts) = self.load(depth, true);
        (session, Box::new(contexts))
    }

    fn last_active(&self) -> Option<Timestamp> {
        if self.files.iter().any(|file| is_document(file)) {
            return None;
        }
        let time = |line: &[u8]| json::parse::<Record<'_>>(line, &mut Vec::new()).ok()?.time();
        self.files.iter().filter_map(|file| last_lines(file, time)).max()
    }
}

/// Whether `file` is in the older layout, which is one JSON document.
fn is_document(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
