//! Codex CLI's rollouts.
//!
//! A *rollout* is one file, and a *thread* is one conversation: several rollouts if it was rewound.
//! A session is a thread together with the threads of its sub-agents.

mod contexts;
mod counts;
mod discover;
mod duplicates;
mod edits;
mod head;
mod history;
mod home;
mod item;
mod liveness;
mod message;
mod output;
mod payload;
mod prompt;
mod record;
mod recording;
mod replay;
mod report;
mod rollout;
mod sub_agents;
mod tool;
mod verdict;

use std::hash::{BuildHasher, Hash};
use std::path::Path;

use crate::model::{Agent, Fact, Facts};
use crate::reader::{Reader, Search, Storage};
use crate::{Environment, Found, Scope, SessionRef};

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

/// Finds Codex's sessions.
#[derive(Debug)]
pub(super) struct CodexReader;

impl Reader for CodexReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        Storage::under(search, "CODEX_HOME", ".codex").with_index("session_index.jsonl", "id")
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        discover::sessions(environment, scope)
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        discover::claim(environment, file)
    }
}

/// Stands in for a value in a set that must stay small over a very long session.
fn fingerprint(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
