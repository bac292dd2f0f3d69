//! Finding transcripts, and grouping them into sessions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::head::{Head, last_session_id, sub_agent_id};
use super::key::Key;
use super::lineage::{Member, Project};
use super::registry::Registry;
use super::transcript::{Installation, Transcript};
use super::{AGENT, side_calls};
use crate::records::{Entry, is_compressed, is_safe_id, list_folder};
use crate::{Environment, Found, Problem, Scope, SessionRef, Source, map_parallel};

/// Sub-agents' files lie at most this many folders below `subagents`.
const DEEPEST: usize = 4;

/// The folders that Claude Code keeps its records in, the usual one first.
fn roots(environment: &Environment) -> Vec<PathBuf> {
    let chosen = environment.variable("CLAUDE_CONFIG_DIR");
    if let Some(root) = chosen.filter(|root| !root.as_os_str().is_empty()) {
        return vec![root.to_owned()];
    }
    let older = environment.home().join(".config/claude");
    let older = older.join("projects").is_dir().then_some(older);
    [environment.home().join(".claude")].into_iter().chain(older).collect()
}

pub(super) fn sessions(environment: &Environment, scope: &Scope) -> Found {
    let mut found = Found::default();
    let mut copies = HashMap::default();
    for root in roots(environment) {
        let (projects, registry) = (root.join("projects"), root.join("sessions"));
        let installation = installation(environment, root, &mut found);
        let mut folders = list_folder(&projects, &mut found.problems);
        folders.retain(|folder| folder.is_folder);
        let before = found.sessions.len();
        let search = |folder: &Entry| {
            may_hold(folder, scope).then(|| Survey::of(&folder.path, &installation, scope))
        };
        let surveys = map_parallel(&folders, search);
        let count = surveys.iter().flatten().map(|survey| survey.sessions.len()).sum();
        found.sessions.reserve(count);
        copies.reserve(count);
        for survey in surveys.into_iter().flatten() {
            found.damaged += survey.damaged;
            found.problems.extend(survey.problems);
            for (first, session) in survey.sessions {
                keep_one_copy(&mut found.sessions, &mut copies, first, session);
            }
        }
        let sessions = Some(found.sessions[before..].iter().filter(|s| s.listed).count());
        found.sources.push(Source { sessions, ..Source::look(&AGENT, "transcripts", &projects) });
        found.sources.push(Source::look(&AGENT, "running sessions", &registry));
    }
    found
}

/// A project's folder that was linked or copied holds its sessions twice. The later copy counts.
fn keep_one_copy(
    sessions: &mut Vec<SessionRef>,
    known: &mut HashMap<(Key, Option<Key>), usize>,
    first: Option<Key>,
    session: SessionRef,
) {
    let index = *known.entry((Key::new(session.id.as_bytes()), first)).or_insert(sessions.len());
    match sessions.get_mut(index) {
        None => sessions.push(session),
        Some(other) if other.last_active() < session.last_active() => *other = session,
        Some(_) => {}
    }
}

pub(super) fn claim(environment: &Environment, file: &Path) -> Option<SessionRef> {
    if is_compressed(file) {
        return None;
    }
    let head = Head::read(file).ok().filter(|head| head.is_unmistakable)?;
    let (folder, stem) = (file.parent()?, file.file_stem()?.to_string_lossy());
    // In a copy of the agent's own folder, the session's other records are there too.
    let above = folder.parent().filter(|above| above.ends_with("projects")).and_then(Path::parent);
    let root = above.map(Path::to_owned).or_else(|| roots(environment).into_iter().next())?;
    let installation = installation(environment, root, &mut Found::default());
    if is_uuid(&stem) || head.session_id.as_deref() == Some(&stem) {
        let mut sessions = Survey::of(folder, &installation, &Scope::All).sessions.into_iter();
        if let Some((_, session)) = sessions.find(|(_, session)| session.files()[0] == file) {
            return Some(session);
        }
    }
    // A renamed file stands alone. A sub-agent's is then a conversation like any other.
    // A fork can keep its parent's id on its first lines.
    let recorded =
        last_session_id(file).or(head.session_id.clone()).filter(|_| head.has_conversation);
    let id = recorded.unwrap_or_else(|| stem.into_owned());
    let mut project = Project::default();
    project.add(Member::new(file.to_owned(), id.clone(), &head));
    let transcript = Transcript {
        id: id.clone(),
        files: vec![file.to_owned()],
        ended_at: vec![None],
        member: Some(0),
        is_all_sidechain: !head.has_conversation,
        project: Arc::new(project),
        installation,
    };
    Some(SessionRef::new(&AGENT, id, head.cwd, transcript))
}

fn installation(environment: &Environment, root: PathBuf, found: &mut Found) -> Arc<Installation> {
    let (registry, damaged) = Registry::read(&root.join("sessions"), &mut found.problems);
    found.damaged += damaged;
    Arc::new(Installation { environment: environment.clone(), root, registry })
}

fn is_uuid(name: &str) -> bool {
    name.len() == 36 && name.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// Whether a project's folder is worth opening. Its name is a path with every other character
/// than a letter or digit made `-`, so it can only suggest the workspace.
fn may_hold(folder: &Entry, scope: &Scope) -> bool {
    let Some(workspace) = scope.workspace() else { return true };
    let is_named = workspace.roots().iter().any(|root| {
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
        words.all(|word| folder.name.contains(word))
    });
    // A link or a long path gives the folder another name. One transcript then speaks for all.
    is_named || {
        let Ok(entries) = folder.path.read_dir() else { return false };
        let cwd = entries.flatten().map(|entry| entry.path()).find_map(|path| {
            path.extension().filter(|extension| *extension == "jsonl")?;
            Head::read(&path).ok()?.cwd
        });
        cwd.is_none_or(|cwd| scope.contains(&cwd))
    }
}

/// The files of one session.
#[derive(Debug, Default)]
struct Group {
    member: Option<usize>,
    is_listed: bool,
    first: Option<Key>,
    cwd: Option<PathBuf>,
    files: Vec<(PathBuf, Option<Timestamp>)>,
}

/// The sessions in one project's folder.
#[derive(Debug, Default)]
struct Survey {
    /// Each with the identity of its first message.
    sessions: Vec<(Option<Key>, SessionRef)>,
    damaged: usize,
    problems: Vec<Problem>,
}

impl Survey {
    fn of(folder: &Path, installation: &Arc<Installation>, scope: &Scope) -> Self {
        let mut survey = Self::default();
        let (mut project, mut groups) = (Project::default(), BTreeMap::new());
        let entries = list_folder(folder, &mut survey.problems).into_iter();
        let (folders, files): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.is_folder);
        for file in files {
            survey.add_file(file, &mut project, &mut groups);
        }
        for folder in folders.into_iter().filter(|folder| is_safe_id(&folder.name)) {
            let mut files = Vec::new();
            sub_agent_files(
                &folder.path.join("subagents"),
                DEEPEST,
                &mut files,
                &mut survey.problems,
            );
            if let Some(file) = files.first() {
                let group = groups.entry(folder.name).or_default();
                group.cwd = group.cwd.take().or_else(|| Head::read(file).ok()?.cwd);
                group.files.extend(files.into_iter().map(|file| (file, None)));
            }
        }
        let project = Arc::new(project);
        for (id, Group { member, is_listed, first, cwd, files }) in groups {
            if cwd.as_ref().is_some_and(|cwd| !scope.contains(cwd)) {
                continue;
            }
            let (project, installation) = (Arc::clone(&project), Arc::clone(installation));
            let (files, ended_at) = files.into_iter().unzip();
            let transcript = Transcript {
                id: id.clone(),
                files,
                ended_at,
                member,
                is_all_sidechain: false,
                project,
                installation,
            };
            let mut session = SessionRef::new(&AGENT, id, cwd, transcript);
            session.listed = is_listed;
            survey.sessions.push((first, session));
        }
        survey
    }

    fn add_file(
        &mut self,
        file: Entry,
        project: &mut Project,
        groups: &mut BTreeMap<String, Group>,
    ) {
        let Some(stem) = file.name.strip_suffix(".jsonl") else { return };
        let mut head = Head::read(&file.path)
            .unwrap_or_else(|problem| Head { problems: vec![problem], ..Head::default() });
        for (leaf, text) in head.labels.summaries.drain() {
            project.summaries.insert(leaf, text);
            project.summary_files.insert(leaf, file.path.clone());
        }
        if !head.has_messages {
            self.damaged += usize::from(!head.problems.is_empty());
            return self.problems.append(&mut head.problems);
        }
        if sub_agent_id(&file.path).is_some() {
            let group = groups.entry(head.session_id.unwrap_or_else(|| stem.into())).or_default();
            group.cwd = group.cwd.take().or(head.cwd);
            group.first = group.first.or(head.first);
            return group.files.push((file.path, head.ended_at));
        }
        let group = groups.entry(stem.to_owned()).or_default();
        group.member = Some(project.add(Member::new(file.path.clone(), stem.to_owned(), &head)));
        (group.is_listed, group.first) = (head.has_conversation, head.first);
        group.cwd = head.cwd.or(group.cwd.take());
        group.files.insert(0, (file.path, None));
    }
}

fn sub_agent_files(
    folder: &Path,
    depth: usize,
    files: &mut Vec<PathBuf>,
    problems: &mut Vec<Problem>,
) {
    for entry in list_folder(folder, problems) {
        if !entry.is_folder {
            let holds_calls =
                sub_agent_id(&entry.path).is_some() || entry.name == side_calls::FILE_NAME;
            files.extend(holds_calls.then_some(entry.path));
        } else if depth > 0 && !entry.path.is_symlink() {
            sub_agent_files(&entry.path, depth - 1, files, problems);
        }
    }
}
