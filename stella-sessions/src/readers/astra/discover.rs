//! Finding the journals, in both layouts and under every owner.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::record::{Kind, Record};
use super::{AGENT, Journals};
use crate::records::{Lines, list_folder};
use crate::{Environment, Found, SessionRef, Source};

/// The folder of the user `local`, whose file holds the turns.
const LOCAL_OWNER: &str = "b64-bG9jYWw";

pub(super) fn sessions(environment: &Environment) -> Found {
    let state =
        environment.variable("ASTRA_LOCAL_STATE_ROOT").filter(|root| *root != Path::new(""));
    // Earlier builds ignore the variable, so their journals stay in the home folder.
    let mut roots = Vec::from_iter(state.map(|state| state.join("sessions")));
    roots.push(environment.home().join(".astra/sessions"));
    roots.dedup();

    let mut found = Found::default();
    let mut sessions: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for root in roots {
        let before = sessions.len();
        let owners = list_folder(&root.join("v1/users"), &mut found.problems).into_iter();
        let (local, accounts): (Vec<_>, Vec<_>) =
            owners.filter(|owner| owner.is_folder).partition(|owner| owner.name == LOCAL_OWNER);
        let [local, accounts] = [local, accounts]
            .map(|owners| owners.into_iter().map(|owner| owner.path.join("sessions")));
        for folder in local.chain([root.clone()]).chain(accounts) {
            for entry in list_folder(&folder, &mut found.problems) {
                if let Some(id) = entry.name.strip_suffix(".jsonl").filter(|_| !entry.is_folder) {
                    sessions.entry(id.to_owned()).or_default().push(entry.path);
                }
            }
        }
        let source = Source::look(&AGENT, "journals", &root);
        found.sources.push(Source { sessions: Some(sessions.len() - before), ..source });
    }
    found.sessions = sessions.into_iter().map(|(id, files)| session(id, files)).collect();
    found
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
    let id = id.or_else(|| Some(file.file_stem()?.to_string_lossy().into_owned()))?;
    is_journal.then(|| session(id, vec![file.to_owned()]))
}

fn session(id: String, files: Vec<PathBuf>) -> SessionRef {
    SessionRef::new(&AGENT, id.clone(), None, Journals { id, files })
}
