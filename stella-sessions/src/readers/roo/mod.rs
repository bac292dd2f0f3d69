//! The tasks of Roo Code, of its successor Zoo Code, and of Kilo Code's older extension. They began
//! as Cline's, with the same two files: the rows that were shown, and the messages that were sent.

mod context;
mod task;
mod tools;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub(super) use self::tools::TOOLS;
use super::cline::task::{ROOS_HEADING, ROWS, files, last_active, named_in};
use super::editors::{Saved, name};
use super::families::families;
use crate::model::{Agent, Fact, Facts};
use crate::reader::{Format, Json, Reader, Search, Storage, read_file};
use crate::{Environment, Found, Scope, SessionRef, map_parallel};

const DETAILS: &str = "history_item.json";

/// What every task records.
pub(super) const ALWAYS: Facts = Facts::of(&[
    Fact::Usage,
    Fact::ToolCalls,
    Fact::Denials,
    Fact::FailedCalls,
    Fact::Compactions,
    Fact::Interrupts,
    Fact::Edits,
]);

static AGENT: Agent = Agent::new(
    "roo",
    "Roo Code",
    ALWAYS,
    Facts::of(&[Fact::Cost, Fact::SubAgents, Fact::ShellEdits]),
);

static FORMAT: Format = Format::new(&AGENT, TOOLS);

static ROO: Extension = Extension {
    format: &FORMAT,
    ids: &["rooveterinaryinc.roo-cline", "zoocodeorganization.zoo-code"],
    setting: "roo-cline.customStoragePath",
    cli: ".vscode-mock/global-storage",
};

/// Finds the tasks of Roo Code and of Zoo Code.
#[derive(Debug)]
pub(super) struct RooReader;

impl Reader for RooReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        let mut search = Search::new(&AGENT, environment, scope);
        ROO.find(&mut search);
        if search.found().sources.is_empty() {
            search.look("tasks", &search.home().join(ROO.cli).join("tasks"));
        }
        search.finish()
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        ROO.add_to(Storage::default(), search)
    }

    fn claim(&self, _environment: &Environment, file: &Path) -> Option<SessionRef> {
        let folder = file.parent().filter(|folder| files(folder).iter().any(|own| own == file))?;
        let is_kilos = folder.ancestors().any(|it| name(it).contains("kilocode"));
        let task = Task::of(folder);
        // Cline's tasks have the same files, and name their workspace in other words.
        (task.workspace.is_some() && !is_kilos).then(|| ROO.found(vec![task]))
    }
}

/// An extension that keeps such tasks.
pub(super) struct Extension {
    pub format: &'static Format,
    /// Its folders in an editor's global storage.
    pub ids: &'static [&'static str],
    /// The editor's setting that names another folder.
    pub setting: &'static str,
    /// The folder of its CLI, under the home folder.
    pub cli: &'static str,
}

/// What is known of a task before it is read.
struct Task {
    folder: PathBuf,
    id: String,
    workspace: Option<PathBuf>,
    parent: Option<String>,
    updated: Option<Timestamp>,
}

impl Extension {
    /// Adds its tasks to `search`, with those that a task started as its sub-agents.
    pub fn find(&self, search: &mut Search<'_>) {
        let (usual, moved) = self.roots(search);
        let mut folders = BTreeMap::new();
        for tasks in usual.into_iter().chain(moved).map(|root| root.join("tasks")) {
            if !search.look_also("tasks", &tasks) {
                continue;
            }
            for folder in search.folders(&tasks).into_iter().filter(|it| it.join(ROWS).exists()) {
                // A task that was imported is in two places, and went on in one.
                match folders.entry(name(&folder)) {
                    Entry::Vacant(free) => _ = free.insert(folder),
                    Entry::Occupied(mut known)
                        if last_active(&folder) > last_active(known.get()) =>
                    {
                        known.insert(folder);
                    }
                    Entry::Occupied(_) => {}
                }
            }
        }
        let tasks = map_parallel(&Vec::from_iter(folders.into_values()), |it| Task::of(it));
        let by_id = tasks.into_iter().map(|task| (task.id.clone(), task)).collect();
        for family in families(by_id, |task| task.parent.as_ref()) {
            search.add(self.found(family));
        }
    }

    /// `storage` with its folders. The settings are not copied, so an archive has the tasks that
    /// they moved where the CLI would.
    pub fn add_to(&self, storage: Storage, search: &Search<'_>) -> Storage {
        let (usual, moved) = self.roots(search);
        let moved = moved.into_iter().map(|root| Some(root.join("tasks")));
        let tasks = Path::new(self.cli).join("tasks");
        moved.fold(storage.with_folders(usual), |storage, it| storage.with_moved(it, &tasks))
    }

    /// The usual folders that can hold its tasks, and those that settings name.
    fn roots(&self, search: &Search<'_>) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let (mut usual, mut moved) = (vec![search.home().join(self.cli)], Vec::new());
        for user in search.editor_folders() {
            usual.extend(self.ids.iter().map(|id| user.join("globalStorage").join(id)));
            moved.extend(self.moved_to(&user, search.environment()));
        }
        (usual, moved)
    }

    /// The folder that the editor's settings name. They can have comments, which JSON cannot.
    fn moved_to(&self, user: &Path, environment: &Environment) -> Option<PathBuf> {
        let settings = read_file(&user.join("settings.json")).ok()?;
        let (settings, key) = (String::from_utf8_lossy(&settings), format!("\"{}\"", self.setting));
        let (start, _) = settings.match_indices(&key).find(|(start, _)| {
            !settings[..*start]
                .rsplit('\n')
                .next()
                .unwrap_or_default()
                .trim_start()
                .starts_with("//")
        })?;
        let from_key = format!("{{{}", &settings[start..]);
        let path = Json::new(from_key.as_bytes()).get(self.setting).string()?;
        let folder = environment.locate(path.as_ref());
        (!environment.is_copy() || folder.starts_with(environment.home())).then_some(folder)
    }

    fn found(&self, family: Vec<Task>) -> SessionRef {
        let (id, workspace) = (family[0].id.clone(), family[0].workspace.clone());
        let aliases = family[1..].iter().map(|task| task.id.clone()).collect();
        let folders = Vec::from_iter(family.iter().map(|task| task.folder.clone()));
        let updated = family.iter().map(|task| task.updated).max().flatten();
        let own = folders.iter().flat_map(|folder| files(folder)).collect();
        let mut saved = Saved::new(self.format, &id, own, move |out| task::describe(out, &family));
        (saved.inputs, saved.last_active) = (folders, updated);
        let mut session = saved.found(workspace);
        session.aliases = aliases;
        session
    }
}

impl Task {
    fn of(folder: &Path) -> Self {
        let bytes = read_file(&folder.join(DETAILS)).unwrap_or_default();
        let details = Json::new(&bytes);
        let told_to_model = || named_in(folder, ROOS_HEADING);
        Self {
            folder: folder.to_owned(),
            id: name(folder),
            workspace: details.get("workspace").string().or_else(told_to_model).map(PathBuf::from),
            parent: details.get("parentTaskId").string(),
            updated: details.get("ts").time(),
        }
    }
}
