//! Finding sessions in every folder that can hold a part of one.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::head::{Head, last_session_id};
use super::key::Key;
use super::lineage::{Member, Project};
use super::registry::Registry;
use super::survey::{Part, Survey, is_filed_under};
use super::transcript::{Installation, Transcript};
use super::{AGENT, roots};
use crate::records::{is_compressed, is_uuid, list_folder};
use crate::{Environment, Found, Scope, SessionRef, Source, Workspace, map_parallel};

/// Up to this many files, the start of each is read to find a workspace's sessions. That takes a
/// few milliseconds. Among more, the folders of other workspaces are passed over.
const MOST_FILES_OPENED: usize = 512;

pub(super) fn sessions(environment: &Environment, scope: &Scope) -> Found {
    let (mut found, mut parts) = (Found::default(), Parts::default());
    for root in roots::command_line(environment) {
        found.sources.push(Source::look(&AGENT, "transcripts", &root.join("projects")));
        found.sources.push(Source::look(&AGENT, "running sessions", &root.join("sessions")));
        let installation = installation(environment, root, false, &mut found);
        search(&installation, scope, &mut parts, &mut found);
    }
    for folder in roots::desktop(environment) {
        for root in roots::local_sessions(&folder, &mut found.problems) {
            let installation = installation(environment, root, true, &mut found);
            search(&installation, scope, &mut parts, &mut found);
        }
        found.sources.push(Source::look(&AGENT, "transcripts", &folder));
    }
    parts.all.retain(|part| part.is_in_scope);
    found.sessions = parts.all.into_iter().map(Part::into_session).collect();
    for source in found.sources.iter_mut().filter(|source| source.holds == "transcripts") {
        let is_here = |it: &&SessionRef| it.listed && it.files()[0].starts_with(&source.path);
        source.sessions = Some(found.sessions.iter().filter(is_here).count());
    }
    found
}

/// The sessions so far. Syncing and worktrees can spread one over several folders.
#[derive(Default)]
struct Parts {
    all: Vec<Part>,
    /// The first session with each id.
    by_id: HashMap<Key, usize>,
}

impl Parts {
    fn add(&mut self, part: Part) {
        let id = Key::new(part.transcript.id.as_bytes());
        let first = *self.by_id.entry(id).or_insert(self.all.len());
        let is_same = |known: &&mut Part| {
            known.transcript.id == part.transcript.id && known.belongs_with(&part)
        };
        match self.all[first..].iter_mut().find(is_same) {
            Some(known) => known.join(part),
            None => self.all.push(part),
        }
    }
}

/// Adds the sessions of one installation to `parts`, and what could not be read to `found`.
fn search(installation: &Arc<Installation>, scope: &Scope, parts: &mut Parts, found: &mut Found) {
    let projects = list_folder(&installation.root.join("projects"), &mut found.problems);
    let folders: Vec<_> =
        projects.into_iter().filter(|it| it.is_folder).map(|it| it.path).collect();
    let survey = |folder: &PathBuf| Survey::of(folder, installation, scope);
    let surveys = match scope.workspace() {
        None => map_parallel(&folders, survey),
        Some(workspace) => survey_for(workspace, &folders, survey),
    };
    parts.all.reserve(surveys.iter().map(|survey| survey.parts.len()).sum());
    for survey in surveys {
        // What is wrong in another workspace's folder is no part of this answer.
        if survey.parts.is_empty() || survey.parts.iter().any(|part| part.is_in_scope) {
            found.damaged += survey.damaged;
            found.problems.extend(survey.problems);
        }
        survey.parts.into_iter().for_each(|part| parts.add(part));
    }
}

/// Surveys the folders that may hold sessions of `workspace`, and then any others that hold a copy
/// or a sub-agent of one of those sessions.
fn survey_for(
    workspace: &Workspace,
    folders: &[PathBuf],
    survey: impl Fn(&PathBuf) -> Survey + Sync,
) -> Vec<Survey> {
    let listings = map_parallel(folders, |folder| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        (folder, Vec::from_iter(entries.map(|entry| entry.file_name())))
    });
    let is_small =
        listings.iter().map(|(_, names)| names.len()).sum::<usize>() <= MOST_FILES_OPENED;
    let surveys = map_parallel(&listings, |(folder, names)| {
        (is_small || may_hold(folder, names, workspace)).then(|| survey(folder))
    });
    let parts = surveys.iter().flatten().flat_map(|survey| &survey.parts);
    let ids = parts.filter(|part| part.is_in_scope).map(|part| part.transcript.id.as_bytes());
    let ids: HashSet<Key> = ids.map(Key::new).collect();
    let is_wanted = |name: &OsString| {
        let name = name.as_encoded_bytes();
        ids.contains(&Key::new(name.strip_suffix(b".jsonl").unwrap_or(name)))
    };
    let completed = surveys.into_iter().zip(&listings).filter_map(|(done, (folder, names))| {
        done.or_else(|| names.iter().any(is_wanted).then(|| survey(folder)))
    });
    completed.collect()
}

/// Whether a project's folder, which holds these `names`, is worth opening.
fn may_hold(folder: &Path, names: &[OsString], workspace: &Workspace) -> bool {
    // Different paths can give a folder one name, so a likeness to the workspace's is enough.
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_named = workspace.roots().iter().any(|root| {
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
        words.all(|word| folder_name.contains(word))
    });
    if is_named {
        return true;
    }
    // A transcript of the path that the folder is named after speaks for the rest.
    let transcripts = names.iter().filter(|name| name.as_encoded_bytes().ends_with(b".jsonl"));
    for file in transcripts.map(|name| folder.join(name)) {
        match Head::read(&file).ok().and_then(|head| head.cwd) {
            Some(cwd) if workspace.contains(&cwd) => return true,
            Some(cwd) if is_filed_under(&file, &cwd) => return false,
            _ => {}
        }
    }
    true
}

pub(super) fn claim(environment: &Environment, file: &Path) -> Option<SessionRef> {
    if is_compressed(file) {
        return None;
    }
    let head = Head::read(file).ok().filter(|head| head.is_unmistakable)?;
    let (folder, stem) = (file.parent()?, file.file_stem()?.to_string_lossy());
    // In a copy of the agent's own folder, the session's other records are there too.
    let above = folder.parent().filter(|above| above.ends_with("projects")).and_then(Path::parent);
    let root = above
        .map(Path::to_owned)
        .or_else(|| roots::command_line(environment).into_iter().next())?;
    let installation = installation(environment, root, false, &mut Found::default());
    if is_uuid(&stem) || head.session_id.as_deref() == Some(&stem) {
        let mut parts = Survey::of(folder, &installation, &Scope::All).parts.into_iter();
        if let Some(part) = parts.find(|part| part.transcript.files[0] == file) {
            return Some(part.into_session());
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

fn installation(
    environment: &Environment,
    root: PathBuf,
    is_desktop: bool,
    found: &mut Found,
) -> Arc<Installation> {
    let (registry, damaged) = Registry::read(&root.join("sessions"), &mut found.problems);
    found.damaged += damaged;
    Arc::new(Installation { environment: environment.clone(), root, registry, is_desktop })
}
