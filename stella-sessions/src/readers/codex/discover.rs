//! Finding Codex's folder, and the sessions in it.

use std::path::Path;
use std::sync::Arc;

use super::AGENT;
use super::home::{ARCHIVE, Home, SESSIONS};
use super::recording::Family;
use super::rollout::Rollout;
use crate::{Environment, Found, Scope, SessionRef, Source};

pub(super) fn sessions(environment: &Environment, scope: &Scope) -> Found {
    let chosen = environment.variable("CODEX_HOME").filter(|root| root != &Path::new(""));
    let root = chosen.map_or_else(|| environment.home().join(".codex"), Path::to_owned);
    let mut found = Found::default();
    let home = Arc::new(Home::at(environment, &root, &mut found));
    let in_scope = |family: &Family| family.workspace().is_none_or(|cwd| scope.contains(cwd));
    found.sessions.extend(Family::all(&home).filter(in_scope).map(Family::into_session));
    for (holds, folder) in [("rollouts", SESSIONS), ("archived rollouts", ARCHIVE)] {
        let mut source = Source::look(&AGENT, holds, &root.join(folder));
        let mains = found.sessions.iter().filter_map(|session| session.files().first());
        source.sessions = Some(mains.filter(|file| file.starts_with(&source.path)).count());
        found.sources.push(source);
    }
    found
}

pub(super) fn claim(environment: &Environment, file: &Path) -> Option<SessionRef> {
    let rollout = Rollout::identify(file).ok()??;
    let thread = rollout.thread.clone();
    let home = Arc::new(Home::around(environment, rollout));
    Family::all(&home).find(|family| family.holds(&thread)).map(Family::into_session)
}
