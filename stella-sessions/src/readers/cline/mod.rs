//! Cline's two layouts: sessions, and the tasks that came before them. Both are JSON documents
//! that are rewritten as the work goes on.

mod session;
mod session_tools;
pub(super) mod task;
mod task_context;
pub(super) mod task_tools;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::context::Contexts;
use crate::model::ToolKind::{self, Edit, Mcp, Plan, Read, Shell, Skill, SubAgent};
use crate::model::{Agent, Call, Depth, Fact, Facts, FileHistory, Session};
use crate::reader::{Builder, Format, Json, Reader, Recording, Search, Storage, read_file};
use crate::{Environment, Found, Scope, SessionRef, Stamp, map_parallel};

/// Where the extension keeps its tasks, in an editor's `User` folder.
const EXTENSION: &str = "globalStorage/saoudrizwan.claude-dev";

/// The tools of sessions, and then those of tasks.
const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("run_commands", Shell, "commands"),
    ("read_files", Read, "files"),
    ("search_codebase", Read, "queries"),
    ("fetch_web_content", Read, "requests"),
    ("editor", Edit, "path"),
    ("apply_patch", Edit, ""),
    ("spawn_agent", SubAgent, ""),
    ("skills", Skill, "skill"),
    ("ask_question", Plan, "question"),
    ("submit_and_exit", Plan, ""),
    ("execute_command", Shell, "command"),
    ("read_file", Read, "path"),
    ("list_files", Read, "path"),
    ("search_files", Read, "regex"),
    ("list_code_definition_names", Read, "path"),
    ("web_fetch", Read, "url"),
    ("web_search", Read, "query"),
    ("write_to_file", Edit, "path"),
    ("replace_in_file", Edit, "path"),
    ("use_subagents", SubAgent, ""),
    ("use_skill", Skill, "skill_name"),
    ("use_mcp_tool", Mcp, "tool_name"),
    ("access_mcp_resource", Read, "uri"),
    ("browser_action", Read, "action"),
    ("ask_followup_question", Plan, "question"),
    ("plan_mode_respond", Plan, ""),
    ("attempt_completion", Plan, ""),
    ("summarize_task", Plan, ""),
    ("condense", Plan, ""),
    ("new_task", Plan, ""),
];

static AGENT: Agent = Agent::new(
    "cline",
    "Cline",
    Facts::of(&[
        Fact::Usage,
        Fact::ToolCalls,
        Fact::Denials,
        Fact::FailedCalls,
        Fact::Interrupts,
        Fact::SubAgents,
        Fact::Edits,
    ]),
    Facts::of(&[
        Fact::Cost,
        Fact::SystemPrompt,
        Fact::Compactions,
        Fact::Loops,
        Fact::ShellEdits,
        Fact::Liveness,
    ]),
);

static FORMAT: Format = Format::new(&AGENT, TOOLS).with_subjects(&["absolutePath"]).with_context_notes(&[
    "A session cuts a long result in the middle when it sends it, and can blank an old read. It \
     keeps only its latest compaction, and its latest system prompt without the rules files.",
]);

/// Finds the sessions and the tasks of Cline's CLI and of its editor extension.
#[derive(Debug)]
pub(super) struct ClineReader;

impl Reader for ClineReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        let data = search.root("CLINE_DIR", ".cline").join("data");
        let root = search.variable("CLINE_DATA_DIR").unwrap_or(data);
        let sessions = search.variable("CLINE_SESSION_DATA_DIR").unwrap_or(root.join("sessions"));
        let mut by_id = BTreeMap::<String, Folders>::new();
        if search.look("sessions", &sessions) {
            for folder in search.folders(&sessions) {
                let files = session::files(&mut search, &folder);
                if !files.is_empty() {
                    by_id.entry(name(&folder)).or_default().session.replace((folder, files));
                }
            }
        }
        let editors = search.editor_folders().into_iter().map(|user| user.join(EXTENSION));
        for root in [root].into_iter().chain(editors) {
            if search.look_also("tasks", &root.join("tasks")) {
                let mut workspaces = task_workspaces(&root);
                for folder in search.folders(&root.join("tasks")) {
                    if folder.join(task::ROWS).exists() {
                        let workspace = workspaces.remove(&name(&folder));
                        by_id
                            .entry(name(&folder))
                            .or_default()
                            .task
                            .get_or_insert((folder, workspace));
                    }
                }
            }
        }
        let all = Vec::from_iter(by_id);
        for found in map_parallel(&all, |(id, folders)| folders.found(id, environment)) {
            search.add(found);
        }
        search.finish()
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::under(search, "CLINE_DIR", ".cline")
            .with_moved(search.variable("CLINE_DATA_DIR"), ".cline/data")
            .with_moved(search.variable("CLINE_SESSION_DATA_DIR"), ".cline/data/sessions")
            .with_folders(search.editor_folders().into_iter().map(|user| user.join(EXTENSION)))
            .with_index("taskHistory.json", "id")
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        let (folder, mut folders) = (file.parent()?.to_owned(), Folders::default());
        let id = name(&folder);
        if task::files(&folder).iter().any(|own| own == file) {
            let workspace =
                folder.ancestors().nth(2).and_then(|it| task_workspaces(it).remove(&id));
            let is_roos =
                workspace.is_none() && task::named_in(&folder, task::ROOS_HEADING).is_some();
            folders.task = Some((folder, workspace)).filter(|_| !is_roos);
            folders.task.as_ref()?;
        } else {
            name(file).ends_with(".json").then_some(())?;
            let files = session::files(&mut Search::new(&AGENT, environment, &Scope::All), &folder);
            files.iter().find(|own| *own == file)?;
            folders.session = Some((folder, files));
        }
        Some(folders.found(&id, environment))
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

fn task_workspaces(root: &Path) -> HashMap<String, String> {
    let history = read_file(&root.join(task::HISTORY)).unwrap_or_default();
    let tasks = Json::new(&history).items().into_iter();
    tasks
        .filter_map(|it| it.get("id").string().zip(it.get("cwdOnTaskInitialization").string()))
        .collect()
}

/// Where one id is kept. An old task that a new version resumed is in both layouts.
#[derive(Clone, Debug, Default)]
struct Folders {
    /// The folder, and its files.
    session: Option<(PathBuf, Vec<PathBuf>)>,
    /// The folder, and the workspace if the list of tasks has it.
    task: Option<(PathBuf, Option<String>)>,
}

impl Folders {
    fn found(&self, id: &str, environment: &Environment) -> SessionRef {
        let (mut files, mut workspace) = (Vec::new(), None);
        if let Some((folder, own)) = &self.session {
            files.clone_from(own);
            workspace = session::workspace(folder);
        }
        if let Some((folder, listed)) = &self.task {
            files.extend(task::files(folder));
            workspace =
                workspace.or(listed.clone()).or_else(|| task::named_in(folder, task::HEADING));
        }
        let (folders, environment) = (self.clone(), environment.clone());
        let saved = Saved { id: id.to_owned(), files, folders, environment };
        SessionRef::new(&AGENT, id, workspace.map(PathBuf::from), saved)
    }
}

#[derive(Debug)]
struct Saved {
    id: String,
    files: Vec<PathBuf>,
    folders: Folders,
    environment: Environment,
}

impl Saved {
    fn describe(&self, out: &mut Builder) {
        out.session().file_history = FileHistory::Edits;
        if let Some((folder, _)) = &self.folders.task {
            task::describe(out, folder);
        }
        if let Some((folder, files)) = &self.folders.session {
            session::describe(out, folder, files, self.environment.probe());
        }
        let has_cost = |call: &Call| call.cost_usd.is_some();
        if out.session().own_events().filter_map(|event| event.call()).any(has_cost) {
            records(out, Fact::Cost);
        }
    }
}

fn records(out: &mut Builder, fact: Fact) {
    out.session().records = out.session().records.with(fact);
}

/// A recorded cost. It is 0 for a model that Cline has no price for.
fn cost(recorded: Json<'_>) -> Option<f64> {
    recorded.parse().filter(|&cost: &f64| cost > 0.0)
}

impl Recording for Saved {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = Vec::from_iter(self.folders.session.iter().map(|it| it.0.clone()));
        if let Some((folder, _)) = &self.folders.task {
            inputs.push(folder.clone());
            let root = folder.ancestors().nth(2).unwrap_or(folder);
            inputs.extend([task::HISTORY, task::CHECKPOINTS].map(|name| root.join(name)));
        }
        inputs
    }

    /// Other tasks add to the list and to the checkpoints, which changes nothing here.
    fn stamp(&self) -> Stamp {
        let Folders { session, task } = &self.folders;
        Stamp::of(session.iter().map(|it| &it.0).chain(task.iter().map(|it| &it.0)))
    }

    fn read(&self, depth: Depth) -> Session {
        FORMAT.read(&self.id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<Timestamp> {
        match &self.folders {
            Folders { session: Some((folder, _)), .. } => session::last_active(folder),
            Folders { task, .. } => task::last_active(&task.as_ref()?.0),
        }
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        self.files.iter().any(|file| read_file(file).map_or(true, |document| test(&document)))
    }
}
