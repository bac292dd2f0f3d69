//! Finding the chats, and the folder that each project stands for.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::{AGENT, Chats, is_document, stem};
use crate::model::Session;
use crate::reader::{Json, Search, first_lines, is_safe_id, read_file, sha256_hex};
use crate::{Environment, Found, KnownWorkspace, Problem, ProblemKind, Scope, SessionRef};

/// The first record of a chat.
struct Header {
    session_id: String,
    has_project: bool,
    is_sub_agent: bool,
}

impl Header {
    fn of(file: &Path) -> Option<Self> {
        let parse = |header: Json<'_>| {
            Some(Self {
                session_id: header.get("sessionId").string()?,
                has_project: header.get("projectHash").is_present(),
                is_sub_agent: header.get("kind").word() == "subagent",
            })
        };
        if is_document(file) {
            return parse(Json::new(&read_file(file).ok()?));
        }
        // A stray line above the header costs only itself.
        first_lines(file, 4, parse).ok()?
    }
}

/// The files that are found for one session.
#[derive(Default)]
struct Files {
    workspace: Option<PathBuf>,
    own: Vec<PathBuf>,
    delegated: Vec<PathBuf>,
}

impl Files {
    fn of<'a>(
        sessions: &'a mut BTreeMap<String, Self>,
        id: String,
        workspace: &Option<PathBuf>,
    ) -> &'a mut Self {
        let files = sessions.entry(id).or_default();
        files.workspace = files.workspace.take().or_else(|| workspace.clone());
        files
    }

    fn into_session(self, id: String) -> SessionRef {
        let (mut files, mut delegated) = (in_order(self.own), in_order(self.delegated));
        // Nothing resumes a sub-agent, so the longest copy of its chat holds everything.
        delegated.reverse();
        delegated.dedup_by_key(|file| stem(file));
        delegated.reverse();
        let (own, aliases) = (files.len(), delegated.iter().map(|file| stem(file)).collect());
        files.append(&mut delegated);
        let chats = Chats { id: id.clone(), files, own, project_root: self.workspace.clone() };
        let mut session = SessionRef::new(&AGENT, id, self.workspace, chats);
        session.aliases = aliases;
        session.listed = own > 0;
        session
    }

    fn add_sub_agents(&mut self, folder: &Path, search: &mut Search<'_>) {
        self.delegated.extend(search.files(folder, 0, is_chat));
    }
}

/// `files` by name, and the copies of one by length. An upgrade copies a document into a log and
/// carries on there, so such a document is left out.
fn in_order(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    if files.len() > 1 {
        let logs = Vec::from_iter(files.iter().filter(|it| !is_document(it)).map(|it| stem(it)));
        files.retain(|file| !is_document(file) || !logs.contains(&stem(file)));
        files.sort_by_cached_key(|file| (stem(file), file.metadata().map_or(0, |it| it.len())));
    }
    files
}

/// A chat's name ends with the start of its id, and its sub-agents' folder is named by the whole.
fn id_by_name(chat: &Path, folders: &[PathBuf]) -> String {
    let own = stem(chat);
    let start = own.rsplit('-').next().filter(|start| start.len() >= 8);
    let whole =
        start.and_then(|start| folders.iter().map(|it| name(it)).find(|it| it.starts_with(start)));
    whole.unwrap_or(own)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_chat(name: &str) -> bool {
    name.ends_with(".jsonl") || name.ends_with(".json")
}

pub(super) fn sessions(environment: &Environment, scope: &Scope) -> Found {
    let mut search = Search::new(&AGENT, environment, scope);
    let home = search.root("GEMINI_CLI_HOME", "");
    let mut sessions = BTreeMap::new();
    // Under macOS's sandbox the chats are kept in the cache.
    let (sandboxed, usual) = (home.join(".cache/.gemini"), home.join(".gemini"));
    if search.look("chats", &usual.join("tmp")) {
        find_chats(&mut search, &usual, scope, &mut sessions);
    }
    if search.look_also("chats", &sandboxed.join("tmp")) {
        find_chats(&mut search, &sandboxed, scope, &mut sessions);
    }
    for (id, files) in sessions {
        if !files.own.is_empty() || !files.delegated.is_empty() {
            search.add(files.into_session(id));
        }
    }
    search.finish()
}

fn find_chats(
    search: &mut Search<'_>,
    root: &Path,
    scope: &Scope,
    sessions: &mut BTreeMap<String, Files>,
) {
    let by_name = project_folders(root, scope, search.found());
    for project in search.folders(&root.join("tmp")) {
        let workspace = project_root(&project).or_else(|| by_name.get(&name(&project)).cloned());
        if workspace.as_ref().is_some_and(|workspace| !scope.contains(workspace)) {
            continue;
        }
        let folders = search.folders(&project.join("chats"));
        for file in search.files(&project.join("chats"), 0, is_chat) {
            let (id, is_sub_agent) = match Header::of(&file) {
                Some(header) => (header.session_id, header.is_sub_agent),
                // The id is lost with the header, but the rest of the chat is not.
                None if name(&file).starts_with("session-") => (id_by_name(&file, &folders), false),
                None => continue,
            };
            let files = Files::of(sessions, id, &workspace);
            if is_sub_agent { files.delegated.push(file) } else { files.own.push(file) }
        }
        for folder in folders {
            Files::of(sessions, name(&folder), &workspace).add_sub_agents(&folder, search);
        }
    }
}

/// The workspaces that a project's folder can be named for, by that name.
fn project_folders(root: &Path, scope: &Scope, found: &mut Found) -> HashMap<String, PathBuf> {
    let file = root.join("projects.json");
    let registry = read_file(&file).ok();
    let listed = registry.as_ref().map(|bytes| Json::new(bytes).get("projects").parse());
    if listed == Some(None) {
        found.problems.push(Problem::new(ProblemKind::Malformed, &file, "not a list of projects"));
    }
    let listed: BTreeMap<PathBuf, String> = listed.flatten().unwrap_or_default();
    found.workspaces.extend(listed.keys().filter(|path| scope.contains(path)).map(|path| {
        let mut known = KnownWorkspace::default();
        known.path.clone_from(path);
        known
    }));

    let mut candidates: Vec<&Path> = listed.keys().map(PathBuf::as_path).collect();
    if let Some(workspace) = scope.workspace() {
        candidates.extend(workspace.start().ancestors());
        candidates.extend(workspace.roots().iter().map(PathBuf::as_path));
    }
    let hashed = candidates.into_iter().map(|folder| (hash(folder), folder.to_owned()));
    hashed.chain(listed.iter().map(|(folder, name)| (name.clone(), folder.clone()))).collect()
}

fn project_root(project: &Path) -> Option<PathBuf> {
    let text = String::from_utf8(read_file(&project.join(".project_root")).ok()?).ok()?;
    let folder = text.trim();
    // A Windows path has no root when it is read on another system.
    (folder.starts_with(['/', '\\']) || folder.get(1..2) == Some(":")).then(|| folder.into())
}

/// The folder whose hash is `project_hash`, if a tool of the session named a path inside it.
pub(super) fn prove(project_hash: &str, session: &Session) -> Option<PathBuf> {
    /// A workspace that is not named by then is unlikely to be named later.
    const MOST_PATHS: usize = 50;
    const LONGEST_PATH: usize = 1024;
    let subjects = session.own_events().filter_map(|event| Some(&event.tool()?.subject));
    let short = subjects.filter(|subject| subject.whole_len() <= LONGEST_PATH);
    let paths = short.map(|subject| Path::new(subject.as_str())).filter(|path| path.has_root());
    let mut folders = paths.take(MOST_PATHS).flat_map(Path::ancestors);
    folders.find(|folder| hash(folder) == project_hash).map(Path::to_owned)
}

fn hash(folder: &Path) -> String {
    sha256_hex(folder.as_os_str().as_encoded_bytes())
}

pub(super) fn claim(environment: &Environment, file: &Path) -> Option<SessionRef> {
    let Header { session_id, .. } = Header::of(file).filter(|header| header.has_project)?;
    let workspace = file.ancestors().nth(2).and_then(project_root);
    let mut files = Files { workspace, ..Files::default() };
    files.own.push(file.to_owned());
    if is_safe_id(&session_id) {
        let mut search = Search::new(&AGENT, environment, &Scope::All);
        files.add_sub_agents(&file.with_file_name(&session_id), &mut search);
    }
    Some(files.into_session(session_id))
}
