//! Where the stores and their work journals are.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::environment::resolve;
use crate::reader::sqlite::{Database, Query};
use crate::reader::{Search, Storage, Table};
use crate::records::{is_safe_id, json, read_json};
use crate::registry::data_folder;
use crate::{Environment, KnownWorkspace, Problem, ProblemKind, Scope};

const STORE: &str = ".stella/private/store.db";
const OLD_STORE: &str = ".stella/store.db";
/// Where an archive keeps the state root, which has no usual place.
const STATE_ROOT: &str = ".stella/state-root";
pub(super) const MARKER: &str = ".stella/private/local-id.json";

static PROJECTS: Query<2> = Query::new("projects", ["project_id", "root_path"], "");
static LATEST_OWNER: Query<2> = Query::new(
    "telemetry",
    ["org_id", "repo_id"],
    "WHERE project_id = ?1 ORDER BY source_rowid DESC LIMIT 1",
);

/// What may be copied of the usage hub, and of a store.
static HUB_TABLES: [Table; 2] = [Table::new("projects"), Table::new("telemetry")];
static STORE_TABLES: [Table; 17] = [
    Table::new("executions").with_fixed(&["started_at", "session_id"]),
    Table::new("telemetry"),
    Table::new("tool_calls"),
    Table::new("files_touched"),
    Table::new("execution_reflection"),
    Table::new("events"),
    Table::new("step_receipt"),
    Table::new("step_manifest"),
    Table::new("context_blocks"),
    Table::new("skill_usage"),
    Table::new("agent_uses"),
    Table::new("mcp_usage"),
    Table::new("reflections"),
    Table::new("memory_citations"),
    Table::new("tasks").with_key(&["session_id", "task_id"]),
    Table::new("session_turn_diffs"),
    Table::new("pull_requests").with_key(&["url"]),
];

pub(super) fn storage(search: &Search<'_>) -> Storage {
    let state_root = search.variable("STELLA_WORKSPACE_STATE_ROOT");
    Storage::default()
        .with_moved(Some(data_folder(search.environment())), ".stella")
        .with_moved(state_root.map(|root| root.join(".stella")), format!("{STATE_ROOT}/.stella"))
        .with_workspace_folder(".stella")
        .with_database("store.db", &STORE_TABLES)
        .with_database("usage.db", &HUB_TABLES)
}

/// One of Stella's databases.
pub(super) fn database(path: &Path) -> Database {
    let advice = "restore it from a backup, or move it aside so that Stella starts anew";
    Database::new(path).with_advice(advice)
}

/// A place where a store is, or would be.
#[derive(Debug)]
pub(super) struct Place {
    pub store: PathBuf,
    /// The workspace, as it is now. A store under the state root can serve several, and then this
    /// is only the one that was asked about, if any.
    pub folder: Option<PathBuf>,
    /// The workspace as the registry or the hub spells it.
    pub spelling: Option<PathBuf>,
    pub under_state_root: bool,
}

/// The places to look at, the nearest first. `recorded` are the folders that Stella names.
pub(super) fn places(
    environment: &Environment,
    scope: &Scope,
    recorded: &[KnownWorkspace],
) -> Vec<Place> {
    let located: Vec<_> = recorded
        .iter()
        .map(|known| (environment.locate_records(&known.path), &known.path))
        .collect();
    let records = |folder: &Path| environment.locate_records(folder);
    let mut folders = Vec::new();
    if let Some(workspace) = scope.workspace() {
        let between = workspace.start().ancestors();
        let between = between.take_while(|folder| folder.starts_with(workspace.root()));
        let used = |folder: &PathBuf| folder.join(".stella").exists();
        folders.extend(between.map(records).filter(used));
        folders.push(records(workspace.root()));
        folders.extend(workspace.roots().iter().map(|root| records(root)).filter(used));
    } else {
        let above = environment.folder().into_iter().flat_map(Path::ancestors);
        folders.extend(above.map(records).find(|folder| store_in(folder).exists()));
    }
    folders.extend(located.iter().map(|(folder, _)| folder.clone()));

    let place = |store, folder: Option<&Path>, under_state_root| Place {
        store,
        folder: folder.map(Path::to_owned),
        spelling: located
            .iter()
            .find(|(now, _)| Some(&**now) == folder)
            .map(|(_, then)| (*then).clone()),
        under_state_root,
    };
    let state_root =
        environment.variable("STELLA_WORKSPACE_STATE_ROOT").filter(|it| it.is_absolute());
    let archived = environment.is_archive().then(|| environment.home().join(STATE_ROOT));
    let state_root = state_root.or(archived.as_deref().filter(|root| root.exists()));
    let asked_about = scope.workspace().map(|workspace| records(workspace.root()));
    let apart = state_root.map(|root| place(root.join(STORE), asked_about.as_deref(), true));
    let within = folders.iter().map(|folder| place(store_in(folder), Some(folder), false));
    let mut seen = HashSet::new();
    apart.into_iter().chain(within).filter(|place| seen.insert(resolve(&place.store))).collect()
}

fn store_in(folder: &Path) -> PathBuf {
    let (current, old) = (folder.join(STORE), folder.join(OLD_STORE));
    if !current.exists() && old.exists() { old } else { current }
}

/// The workspaces that the usage hub lists.
pub(super) fn hub_workspaces(hub: &Path, problems: &mut Vec<Problem>) -> Vec<KnownWorkspace> {
    let listed = database(hub).read(problems, |hub| {
        hub.collect(&PROJECTS, &[], |[project, root]| {
            let owner = hub.search(
                &LATEST_OWNER,
                &[project.text().as_ref().into()],
                |[organisation, repository]| Some((organisation.string(), repository.string())),
            );
            let (organisation, repository) = owner.unwrap_or_default();
            Some(KnownWorkspace { path: root.string()?.into(), organisation, repository })
        })
    });
    listed.unwrap_or_default()
}

/// The file in which Stella names a workspace.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Marker {
    /// The name of its work journal, which is safe to use in a path.
    pub id: String,
    /// Where the workspace was when Stella last ran in it.
    #[serde(default, deserialize_with = "json::lenient")]
    pub path: Option<PathBuf>,
}

impl Marker {
    pub fn read(folder: &Path, problems: &mut Vec<Problem>) -> Option<Self> {
        let path = folder.join(MARKER);
        let problem = match read_json::<Self>(&path) {
            Ok(marker) if is_safe_id(&marker.id) => return Some(marker),
            Ok(_) => {
                let why =
                    "the workspace's id could lead to another folder, so its journal is not read";
                Problem::new(ProblemKind::Unsafe, &path, why)
            }
            Err(_) if !path.exists() => return None,
            Err(problem) => problem,
        };
        problems.push(problem);
        None
    }

    /// The workspace's work journal, in Stella's `data` folder.
    pub fn journal(&self, data: &Path) -> PathBuf {
        data.join("work").join(format!("{}.git", self.id))
    }
}
