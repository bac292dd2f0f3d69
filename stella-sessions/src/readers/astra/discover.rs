//! Finding the journals, in both layouts and under every owner.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::record::{Kind, Record};
use super::workspace::Workspace;
use super::{AGENT, Journals};
use crate::records::{Lines, is_safe_id, list_folder};
use crate::{Environment, Found, Scope, SessionRef, Source, map_parallel};

/// The folder of the user `local`, whose file holds the turns.
const LOCAL_OWNER: &str = "b64-bG9jYWw";

pub(super) fn sessions(environment: &Environment, scope: &Scope) -> Found {
    let state =
        environment.variable("ASTRA_LOCAL_STATE_ROOT").filter(|root| *root != Path::new(""));
    // Earlier builds ignore the variable, so their journals stay in the home folder.
    let mut roots = Vec::from_iter(state.map(|state| state.join("sessions")));
    roots.push(environment.home().join(".astra/sessions"));
    roots.dedup();

    let mut found = Found::default();
    let mut sessions: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for root in &roots {
        let owners = list_folder(&root.join("v1/users"), &mut found.problems).into_iter();
        let (local, accounts): (Vec<_>, Vec<_>) =
            owners.filter(|owner| owner.is_folder).partition(|owner| owner.name == LOCAL_OWNER);
        let [local, accounts] = [local, accounts]
            .map(|owners| owners.into_iter().map(|owner| owner.path.join("sessions")));
        for folder in local.chain([root.clone()]).chain(accounts) {
            for entry in list_folder(&folder, &mut found.problems) {
                if let Some(id) = id_in(&entry.name).filter(|_| !entry.is_folder) {
                    sessions.entry(id.to_owned()).or_default().push(entry.path);
                }
            }
        }
    }
    let sessions = Vec::from_iter(sessions);
    found.sessions = map_parallel(&sessions, |(id, files)| session(id.clone(), files.clone()));
    found.sessions.retain(|it| it.workspace.as_deref().is_none_or(|cwd| scope.contains(cwd)));
    for root in roots {
        let own = found.sessions.iter().filter(|session| session.files()[0].starts_with(&root));
        let sessions = Some(own.count());
        found.sources.push(Source { sessions, ..Source::look(&AGENT, "journals", &root) });
    }
    found
}

/// The session's id in the name of a journal. Astra compresses one that is a week old.
fn id_in(name: &str) -> Option<&str> {
    name.strip_suffix(".gz").unwrap_or(name).strip_suffix(".jsonl")
}

pub(super) fn claim(file: &Path) -> Option<SessionRef> {
    /// Rounds and lines of unknown types can come before any that names the session.
    const FIRST_LINES: usize = 20;
    let mut lines = Lines::open(file).ok()?;
    let mut is_journal = false;
    let mut id = None;
    for _ in 0..FIRST_LINES {
        let Some(line) = lines.next_line().filter(|_| id.is_none()) else { break };
        if let Some(record) = line.parse::<Record<'_>>()
            && record.time().is_some()
            && matches!(
                record.kind,
                Kind::SessionStart | Kind::Turn | Kind::TurnError | Kind::LlmRound
            )
        {
            is_journal = true;
            id = record.session_id;
        }
    }
    let named = || file.file_name()?.to_str().and_then(id_in).or(file.file_stem()?.to_str());
    let id = id.or_else(|| named().map(str::to_owned))?;
    is_journal.then(|| session(id, vec![file.to_owned()]))
}

fn session(id: String, files: Vec<PathBuf>) -> SessionRef {
    let journals = files.iter().filter(|_| is_safe_id(&id));
    let mut workspace_files = Vec::from_iter(journals.map(|file| Workspace::path(file, &id)));
    workspace_files.dedup();
    // Reading the session reports a file that cannot be read.
    let workspace = Workspace::read(&workspace_files).unwrap_or_default();
    let folder = workspace.folder().map(Path::to_owned);
    let mut session =
        SessionRef::new(&AGENT, id.clone(), folder, Journals { id, files, workspace_files });
    session.checkout = workspace.checkout().map(Box::new);
    session
}
