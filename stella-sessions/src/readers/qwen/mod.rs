//! Qwen Code's sessions: a tree of records in one file of JSON lines, with Gemini's message parts.

mod backups;
mod chat;
mod record;
mod sub_agents;
mod tools;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use self::chat::Chat;
use crate::context::Contexts;
use crate::model::{Agent, Depth, Fact, Facts, FileHistory, Liveness, Session};
use crate::process::{self, Process};
use crate::reader::{Builder, Format, Json, Lifetime, Reader, Recording, Search, Storage};
use crate::reader::{first_lines, is_safe_id, last_lines, read_file};
use crate::{Environment, Found, Scope, SessionRef, map_parallel};

static AGENT: Agent = Agent::new(
    "qwen",
    "Qwen Code",
    Facts::of(&[
        Fact::Usage,
        Fact::CallDurations,
        Fact::ToolCalls,
        Fact::ToolDurations,
        Fact::Denials,
        Fact::FailedCalls,
        Fact::Compactions,
        Fact::Steering,
        Fact::Interrupts,
        Fact::SubAgents,
        Fact::Skills,
        Fact::McpCalls,
        Fact::Edits,
    ]),
    Facts::of(&[Fact::Liveness]),
);

static FORMAT: Format = Format::new(&AGENT, tools::TOOLS).with_context_notes(&[
    "Reminders of skills, the date and the folder's files are sent ahead of prompts, and are not \
     recorded.",
]);

/// Finds Qwen Code's sessions.
#[derive(Debug)]
pub(super) struct QwenReader;

impl Reader for QwenReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::under(search, "QWEN_HOME", ".qwen")
            .with_moved(search.variable("QWEN_RUNTIME_DIR"), ".qwen")
            .with_lifetime(Lifetime::Snapshots(30))
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let projects = root(&search).join("projects");
        if !search.look("sessions", &projects) {
            return search.finish();
        }
        let mut files = Vec::new();
        for chats in search.folders(&projects).iter().map(|project| project.join("chats")) {
            // Other files there start with a session's id too.
            let is_log = |name: &str| name.split_once('.').is_some_and(|(_, end)| end == "jsonl");
            if chats.is_dir() {
                files.extend(search.files(&chats, 1, is_log));
            }
        }
        let workspace = |file: &PathBuf| first_lines(file, 8, |line| line.get("cwd").string());
        for (file, workspace) in files.iter().zip(map_parallel(&files, workspace)) {
            match workspace {
                Ok(workspace) => {
                    let id = file.file_stem().unwrap_or_default().display().to_string();
                    let session = session(&mut search, environment, file, id, workspace);
                    search.add(session);
                }
                Err(problem) => search.damaged(problem),
            }
        }
        search.finish()
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        let first = first_lines(file, 1, |line| {
            let body = line.get("message").get("parts").or(line.get("systemPayload"));
            let id = line.get("sessionId").string().filter(|_| body.is_present())?;
            Some((id, line.get("cwd").string()))
        });
        let (id, workspace) = first.ok()??;
        let mut search = Search::new(&AGENT, environment, &Scope::All);
        Some(session(&mut search, environment, file, id, workspace))
    }
}

fn root(search: &Search<'_>) -> PathBuf {
    search.variable("QWEN_RUNTIME_DIR").unwrap_or_else(|| search.root("QWEN_HOME", ".qwen"))
}

fn session(
    search: &mut Search<'_>,
    environment: &Environment,
    file: &Path,
    id: String,
    workspace: Option<String>,
) -> SessionRef {
    let chats = file.ancestors().take(3).find(|folder| folder.ends_with("chats"));
    let project = chats.and_then(Path::parent).filter(|_| is_safe_id(&id));
    let sub_agents = project.map(|project| project.join("subagents").join(&id));
    let root =
        project.and_then(|it| it.ancestors().nth(2)).map_or_else(|| root(search), Into::into);
    let mut files = vec![file.to_owned()];
    if let Some(folder) = sub_agents.as_ref().filter(|folder| folder.is_dir()) {
        files.extend(search.files(folder, 0, |name| name.ends_with(".jsonl")));
    }
    let log = Log { id: id.clone(), files, sub_agents, root, environment: environment.clone() };
    SessionRef::new(&AGENT, id, workspace.map(PathBuf::from), log)
}

#[derive(Debug)]
struct Log {
    id: String,
    /// Its own file, and then one for each sub-agent.
    files: Vec<PathBuf>,
    sub_agents: Option<PathBuf>,
    root: PathBuf,
    environment: Environment,
}

impl Log {
    fn backups(&self) -> Option<PathBuf> {
        is_safe_id(&self.id).then(|| self.root.join("file-history").join(&self.id))
    }

    fn describe(&self, out: &mut Builder) {
        out.session().file_history = FileHistory::Edits;
        out.session().set_resume_command("qwen --resume");
        out.share_reasoning(true);
        let mut chat = Chat::new(self.backups());
        out.each_line(&self.files[0], |out, line| chat.line(out, line));
        chat.settle(out);
        let liveness = self.liveness(out);
        sub_agents::describe(out, &self.files[1..], chat.telemetry);
        if liveness != Liveness::Unknown {
            let session = out.session();
            (session.liveness, session.records) = (liveness, session.records.with(Fact::Liveness));
        }
    }

    /// Only the terminal UI registers its process, and it leaves a runtime file behind.
    fn liveness(&self, out: &mut Builder) -> Liveness {
        let registry = self.root.join("sessions");
        let mut liveness = Liveness::Unknown;
        if !out.is_running() && self.files[0].with_extension("runtime.json").exists() {
            liveness = Liveness::Ended;
        }
        if registry.is_dir() {
            for file in out.files(&registry, 0, |name| name.ends_with(".json")) {
                let entry = read_file(&file).unwrap_or_default();
                let entry = Json::new(&entry);
                if liveness != Liveness::Live && entry.get("sessionId").word() == self.id {
                    liveness = self.liveness_of(entry).unwrap_or_default();
                }
            }
        }
        liveness
    }

    fn liveness_of(&self, entry: Json<'_>) -> Option<Liveness> {
        let (probe, pid) = (self.environment.probe(), entry.get("pid").parse::<u32>()?);
        let recorded = entry.get("procStart").word().rsplit_once(':');
        let recorded = recorded.and_then(|(_, ticks)| ticks.parse::<u64>().ok());
        Some(match (probe.process(pid), recorded) {
            (Process::Running { start_ticks: Some(ticks), .. }, Some(own)) if ticks != own => {
                Liveness::Crashed
            }
            _ => process::liveness(probe, pid.into(), entry.get("startedAt").time()),
        })
    }
}

impl Recording for Log {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        [Some(self.files[0].clone()), self.sub_agents.clone(), self.backups()]
            .into_iter()
            .flatten()
            .collect()
    }

    fn read(&self, depth: Depth) -> Session {
        FORMAT.read(&self.id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<Timestamp> {
        let time = |line: Json<'_>| line.get("timestamp").time();
        self.files.iter().filter_map(|file| last_lines(file, time)).max()
    }
}
