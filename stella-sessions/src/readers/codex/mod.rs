//! Codex CLI's rollouts.
//!
//! A *rollout* is one file, and a *thread* is one conversation: several rollouts if it was rewound.
//! A session is a thread together with the threads of its sub-agents.

mod contexts;
mod edits;
mod head;
mod history;
mod home;
mod item;
mod liveness;
mod message;
mod output;
mod payload;
mod record;
mod recording;
mod replay;
mod report;
mod rollout;
mod sub_agents;
mod tool;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use self::home::{ARCHIVE, Home, SESSIONS};
use self::recording::Family;
use self::rollout::Rollout;
use crate::model::{Agent, Fact, Facts};
use crate::reader::Reader;
use crate::{Environment, Found, Scope, SessionRef, Source};

static AGENT: Agent = Agent::new(
    "codex",
    "Codex",
    Facts::of(&[
        Fact::ToolCalls,
        Fact::ToolDurations,
        Fact::Denials,
        Fact::Compactions,
        Fact::SubAgents,
        Fact::Skills,
        Fact::McpCalls,
        Fact::Edits,
        Fact::Liveness,
    ]),
    Facts::of(&[
        Fact::Usage,
        Fact::SystemPrompt,
        Fact::ToolDefinitions,
        Fact::FailedCalls,
        Fact::Steering,
        Fact::Interrupts,
    ]),
);

/// Reads Codex CLI's rollouts.
#[derive(Debug)]
pub(crate) struct Codex;

impl Reader for Codex {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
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

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        let rollout = Rollout::identify(file).ok()??;
        let thread = rollout.thread.clone();
        let home = Arc::new(Home::around(environment, rollout));
        Family::all(&home).find(|family| family.holds(&thread)).map(Family::into_session)
    }
}

/// Stands in for a value in a set that must stay small over a very long session.
fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
