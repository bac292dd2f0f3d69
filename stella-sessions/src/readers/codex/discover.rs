//! Finding Codex's folder, and the sessions in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::AGENT;
use super::home::{ARCHIVE, Home, SESSIONS};
use super::recording::Family;
use super::rollout::Rollout;
use crate::model::Checkout;
use crate::{Environment, Found, Scope, SessionRef, Source, Worktree, map_parallel};

pub(super) fn sessions(environment: &Environment, scope: &Scope) -> Found {
    let chosen = environment.variable("CODEX_HOME").filter(|root| root != &Path::new(""));
    let root = chosen.map_or_else(|| environment.home().join(".codex"), Path::to_owned);
    let mut found = Found::default();
    let home = Arc::new(Home::at(environment, &root, &mut found));
    let in_scope = |family: &Family| family.workspace().is_none_or(|cwd| scope.contains(cwd));
    let families = Vec::from_iter(Family::all(&home).filter(in_scope));
    for (holds, folder) in [("rollouts", SESSIONS), ("archived rollouts", ARCHIVE)] {
        let mut source = Source::look(&AGENT, holds, &root.join(folder));
        let mains = families.iter().map(|family| &family.head().path);
        source.sessions = Some(mains.filter(|file| file.starts_with(&source.path)).count());
        found.sources.push(source);
    }
    found.sessions.extend(families.into_iter().map(Family::into_session));
    add_checkouts(&home, &mut found.sessions);
    found
}

/// Gives a checkout to the sessions that need one to be tied to their project. It is recorded after
/// the long instructions, which are too slow to read for every session.
fn add_checkouts(home: &Home, sessions: &mut [SessionRef]) {
    let mut by_folder = HashMap::<PathBuf, Vec<&mut SessionRef>>::new();
    for session in sessions {
        let Some(folder) = &session.workspace else { continue };
        match by_folder.get_mut(folder) {
            Some(sessions) => sessions.push(session),
            None => drop(by_folder.insert(folder.clone(), vec![session])),
        }
    }
    let read = |sessions: Vec<&mut SessionRef>| {
        let metas = map_parallel(&sessions, |session| home.thread(&session.id).first()?.meta());
        let mut have_remotes = true;
        for (session, meta) in sessions.into_iter().zip(metas) {
            let checkout = meta.map(|meta| Checkout::from(meta.git));
            have_remotes &=
                checkout.as_ref().is_none_or(|it| it.remote.is_some() || it.commit.is_none());
            session.checkout = checkout.map(Box::new);
        }
        have_remotes
    };
    let is_stray = |folder: &Path| Worktree::around(folder).is_some_and(|it| it.project.is_none());
    let strays = by_folder.extract_if(|folder, _| is_stray(folder)).flat_map(|(_, it)| it);
    let strays = Vec::from_iter(strays);
    let has_strays = !strays.is_empty();
    let have_remotes = read(strays);

    // A folder's newest session gives its remote. With no remote, any commit can be the tie.
    let mut others = Vec::new();
    for (folder, mut sessions) in by_folder {
        if !have_remotes {
            others.append(&mut sessions);
        } else if has_strays || !home.environment.locate(&folder).exists() {
            others.extend(sessions.pop());
        }
    }
    read(others);
}

pub(super) fn claim(environment: &Environment, file: &Path) -> Option<SessionRef> {
    let rollout = Rollout::identify(file).ok()??;
    let thread = rollout.thread.clone();
    let home = Arc::new(Home::around(environment, rollout));
    Family::all(&home).find(|family| family.holds(&thread)).map(Family::into_session)
}
