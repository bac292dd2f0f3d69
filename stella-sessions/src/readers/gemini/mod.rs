//! Gemini CLI's chats: a log of changes to a list of messages, or in older versions the list
//! itself as one document.

mod chat;
mod discover;
mod edits;
mod record;
mod said;
mod tools;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use self::chat::Chat;
use self::record::Record;
use self::said::Said;
use self::tools::Delegation;
use crate::context::Contexts;
use crate::model::{Agent, Depth, Fact, Facts, FileHistory, Origin, Session, Trigger};
use crate::reader::{Builder, Format, Json, Reader, Recording, Search, Storage};
use crate::reader::{first_lines, is_safe_id, last_lines};
use crate::{Environment, Found, ProblemKind, Scope, SessionRef, Stamp};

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
    Facts::of(&[Fact::Loops, Fact::Compactions, Fact::SubAgents]),
);

static FORMAT: Format = Format::new(&AGENT, tools::TOOLS)
    .with_subjects(tools::SUBJECTS)
    .with_descriptions(&["description", "instruction"])
    .with_user_messages_joined()
    .with_context_notes(&[
        "The chat's log lacks thought signatures, and can spell the ids of tool calls otherwise \
         than the request did.",
    ]);

/// Finds Gemini CLI's sessions.
#[derive(Debug)]
pub(super) struct GeminiReader;

impl Reader for GeminiReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        let moved = |folder| Some(search.variable("GEMINI_CLI_HOME")?.join(folder));
        let add = |storage: Storage, folder| storage.with_moved(moved(folder), folder);
        let storage = [".gemini", ".cache/.gemini"].into_iter().fold(Storage::default(), add);
        storage.with_index("projects.json", "")
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        discover::sessions(environment, scope)
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        discover::claim(environment, file)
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
    fn describe(&self, out: &mut Builder) {
        let (own, delegated) = self.files.split_at(self.own);
        let main = Chat::read(out, own);
        let is_log = !own.iter().any(|file| is_document(file));
        let session = out.session();
        (session.started_at, session.title) = (main.started_at, main.summary);
        session.file_history = FileHistory::Edits;
        session.set_resume_command("gemini --resume");
        if is_log {
            session.records = session.records.with(Fact::Compactions).with(Fact::SubAgents);
        }

        let mut waiting = main.delegations;
        for file in delegated {
            sub_agent(out, file, &mut waiting);
        }
        for delegation in waiting {
            let Some(id) = &delegation.agent_id else { continue };
            delegation.describe(out, id, |out| {
                if is_log {
                    let why = format!("the chat of sub-agent {id} is not there");
                    out.problem(ProblemKind::Missing, &why);
                }
                out.turn(Trigger::Prompt, &*delegation.brief);
            });
        }
        // A chat that is listed under one workspace must not lead to the files of another.
        let hash = main.project_hash.filter(|_| self.project_root.is_none());
        out.session().workspace = hash.and_then(|hash| discover::prove(&hash, out.session()));
    }
}

/// Describes the work in a sub-agent's `file`, and takes its call from those that are `waiting`.
fn sub_agent(out: &mut Builder, file: &PathBuf, waiting: &mut Vec<Delegation>) {
    let id = stem(file);
    let head = |pick: fn(Json<'_>) -> Option<String>| first_lines(file, 8, pick).ok().flatten();
    let started_at = || first_lines(file, 4, |line| line.get("startTime").time()).ok().flatten();
    // A call names its sub-agent only once that has answered.
    let by_brief = || {
        let (brief, at) = (head(|line| Said::of(line.get("content")).prompt())?, started_at());
        waiting.iter().position(|it| it.agent_id.is_none() && it.brief == brief && it.at <= at)
    };
    let read = |out: &mut Builder| drop(Chat::read(out, std::slice::from_ref(file)));
    match waiting.iter().position(|it| it.agent_id.as_ref() == Some(&id)).or_else(by_brief) {
        Some(index) => waiting.remove(index).describe(out, &id, read),
        None => {
            out.at(started_at());
            out.set_origin(Origin::line(&file.as_path().into(), 1));
            out.sub_agent(&id, None, read);
        }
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
        FORMAT.read(&self.id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<Timestamp> {
        if self.files.iter().any(|file| is_document(file)) {
            return None;
        }
        let time = |line: Json<'_>| line.parse::<Record<'_>>()?.time();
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
