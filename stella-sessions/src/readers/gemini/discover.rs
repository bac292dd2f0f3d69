//! Finding the chats, and the folder that each project stands for.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{AGENT, Chats, is_document, stem};
use crate::environment::possible_ancestors;
use crate::model::Session;
use crate::records::{Entry, Lines, is_safe_id, json, list_folder, read_small, sha256_hex};
use crate::{Environment, Found, KnownWorkspace, Problem, ProblemKind, Scope, SessionRef, Source};

/// The first record of a chat.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    session_id: String,
    project_hash: Option<String>,
    kind: Option<String>,
}

impl Header {
    /// A stray line above the header costs only itself.
    const WITHIN_LINES: usize = 4;

    fn of(file: &Path) -> Option<Self> {
        if is_document(file) {
            return json::parse_owned(&read_small(file).ok()?).ok();
        }
        let mut lines = Lines::open(file).ok()?;
        (0..Self::WITHIN_LINES).find_map(|_| lines.next_line()?.parse())
    }
}

/// The files that are found for one session, by their names without the extension.
#[derive(Default)]
struct Files {
    workspace: Option<PathBuf>,
    own: BTreeMap<String, PathBuf>,
    delegated: BTreeMap<String, PathBuf>,
}

impl Files {
    fn into_session(self, id: String) -> SessionRef {
        let (own, aliases) = (self.own.len(), self.delegated.keys().cloned().collect());
        let files = self.own.into_values().chain(self.delegated.into_values()).collect();
        let chats = Chats { id: id.clone(), files, own, project_root: self.workspace.clone() };
        let mut session = SessionRef::new(&AGENT, id, self.workspace, chats);
        session.aliases = aliases;
        session.listed = own > 0;
        session
    }

    fn add_sub_agents(&mut self, folder: &Path, problems: &mut Vec<Problem>) {
        for entry in list_folder(folder, problems).into_iter().filter(is_chat) {
            add(&mut self.delegated, entry.path);
        }
    }
}

/// An upgrade copies a chat to another folder or layout and carries on there, so of two files with
/// one name the log, or else the longer, holds everything.
fn add(files: &mut BTreeMap<String, PathBuf>, file: PathBuf) {
    let rank = |file: &Path| (!is_document(file), file.metadata().map_or(0, |found| found.len()));
    let name = stem(&file);
    if files.get(&name).is_none_or(|other| rank(other) < rank(&file)) {
        files.insert(name, file);
    }
}

/// A chat's name ends with the start of its id, and its sub-agents' folder is named by the whole.
fn id_by_name(chat: &Path, beside: &[Entry]) -> String {
    let name = stem(chat);
    let start = name.rsplit('-').next().filter(|start| start.len() >= 8);
    let folder =
        start.and_then(|start| beside.iter().find(|e| e.is_folder && e.name.starts_with(start)));
    folder.map_or_else(|| name.clone(), |folder| folder.name.clone())
}

fn is_chat(entry: &Entry) -> bool {
    !entry.is_folder && (entry.name.ends_with(".jsonl") || entry.name.ends_with(".json"))
}

pub(super) fn sessions(environment: &Environment, scope: &Scope) -> Found {
    let home = environment.variable("GEMINI_CLI_HOME").filter(|home| !home.as_os_str().is_empty());
    let root = home.unwrap_or(environment.home()).join(".gemini");
    let mut found = Found::default();
    let folders = project_folders(&root, scope, &mut found);

    let mut sessions: BTreeMap<String, Files> = BTreeMap::new();
    let projects = root.join("tmp");
    for project in list_folder(&projects, &mut found.problems).iter().filter(|p| p.is_folder) {
        let workspace = project_root(&project.path).or_else(|| folders.get(&project.name).cloned());
        if workspace.as_ref().is_some_and(|workspace| !scope.contains(workspace)) {
            continue;
        }
        let entries = list_folder(&project.path.join("chats"), &mut found.problems);
        for entry in &entries {
            let header = is_chat(entry).then(|| Header::of(&entry.path)).flatten();
            let id = match &header {
                Some(header) => header.session_id.clone(),
                None if entry.is_folder => entry.name.clone(),
                // The id is lost with the header, but the rest of the chat is not.
                None if is_chat(entry) && entry.name.starts_with("session-") => {
                    id_by_name(&entry.path, &entries)
                }
                None => continue,
            };
            let files = sessions.entry(id).or_default();
            files.workspace = files.workspace.take().or_else(|| workspace.clone());
            if entry.is_folder {
                files.add_sub_agents(&entry.path, &mut found.problems);
            } else if header.is_some_and(|header| header.kind.as_deref() == Some("subagent")) {
                add(&mut files.delegated, entry.path.clone());
            } else {
                add(&mut files.own, entry.path.clone());
            }
        }
    }
    sessions.retain(|_, files| !files.own.is_empty() || !files.delegated.is_empty());
    found.sessions = sessions.into_iter().map(|(id, files)| files.into_session(id)).collect();
    let listed = found.sessions.iter().filter(|session| session.listed).count();
    found
        .sources
        .push(Source { sessions: Some(listed), ..Source::look(&AGENT, "chats", &projects) });
    found
}

/// The workspaces that a project's folder can be named for, by that name.
fn project_folders(root: &Path, scope: &Scope, found: &mut Found) -> HashMap<String, PathBuf> {
    #[derive(Deserialize)]
    struct Registry {
        projects: BTreeMap<PathBuf, String>,
    }
    let file = root.join("projects.json");
    let listed = match read_small(&file).map(|bytes| json::parse_owned::<Registry>(&bytes)) {
        Ok(Ok(registry)) => registry.projects,
        Ok(Err(error)) => {
            found.problems.push(Problem::new(
                ProblemKind::Malformed,
                &file,
                json::describe(&error),
            ));
            BTreeMap::new()
        }
        Err(_) => BTreeMap::new(),
    };
    let in_scope = listed.keys().filter(|path| scope.contains(path)).cloned();
    found.workspaces.extend(in_scope.map(|path| KnownWorkspace { path, ..Default::default() }));

    let mut candidates: Vec<&Path> = listed.keys().map(PathBuf::as_path).collect();
    if let Some(workspace) = scope.workspace() {
        candidates.extend(workspace.start().ancestors());
        candidates.extend(workspace.roots().iter().map(PathBuf::as_path));
    }
    let hashed = candidates.into_iter().map(|folder| (hash(folder), folder.to_owned()));
    hashed.chain(listed.iter().map(|(folder, name)| (name.clone(), folder.clone()))).collect()
}

fn project_root(project: &Path) -> Option<PathBuf> {
    let text = String::from_utf8(read_small(&project.join(".project_root")).ok()?).ok()?;
    Some(PathBuf::from(text.trim())).filter(|folder| folder.has_root())
}

/// The folder whose hash is `project_hash`, if a tool of the session named a path inside it.
pub(super) fn prove(project_hash: &str, session: &Session) -> Option<PathBuf> {
    /// A workspace that is not named by then is unlikely to be named later.
    const MOST_PATHS: usize = 50;
    let subjects = session.own_events().filter_map(|event| Some(&event.tool()?.subject));
    let paths = subjects.map(|subject| Path::new(subject.as_str())).filter(|path| path.has_root());
    let mut folders = paths.take(MOST_PATHS).flat_map(possible_ancestors);
    folders.find(|folder| hash(folder) == project_hash).map(Path::to_owned)
}

fn hash(folder: &Path) -> String {
    sha256_hex(folder.as_os_str().as_encoded_bytes())
}

pub(super) fn claim(file: &Path) -> Option<SessionRef> {
    let Header { session_id, .. } =
        Header::of(file).filter(|header| header.project_hash.is_some())?;
    let workspace = file.ancestors().nth(2).and_then(project_root);
    let mut files = Files { workspace, ..Files::default() };
    add(&mut files.own, file.to_owned());
    if is_safe_id(&session_id) {
        files.add_sub_agents(&file.with_file_name(&session_id), &mut Vec::new());
    }
    Some(files.into_session(session_id))
}
