//! Stella: a SQLite store in each workspace, and a registry and a usage hub in the home.
//!
//! A turn's calls and tool calls come from the store's tables at every depth. Deeper reads walk
//! its events as well, which add the texts and everything else that happened.

mod contexts;
mod discover;
mod events;
mod extras;
mod late_calls;
mod payload;
mod places;
mod recording;
mod residue;
mod tables;
mod tools;
mod turns;

use crate::model::{Agent, Fact, Facts};
use crate::reader::{Reader, Search, Storage};
use crate::{Environment, Found, Scope};

static AGENT: Agent = Agent::new(
    "stella",
    "Stella",
    Facts::of(&[
        Fact::Usage,
        Fact::Cost,
        Fact::CallDurations,
        Fact::Retries,
        Fact::FailedCalls,
        Fact::Loops,
        Fact::BudgetDenials,
        Fact::Compactions,
        Fact::Speculation,
        Fact::Steering,
        Fact::ProviderFallbacks,
        Fact::Interrupts,
        Fact::SubAgents,
    ]),
    Facts::of(&[
        Fact::Requests,
        Fact::SystemPrompt,
        Fact::ToolCalls,
        Fact::ToolDurations,
        Fact::Denials,
        Fact::IncompleteUsage,
        Fact::PolicyVerdicts,
        Fact::Skills,
        Fact::McpCalls,
        Fact::Edits,
        Fact::ShellEdits,
        Fact::Liveness,
    ]),
);

/// Finds Stella's sessions.
#[derive(Debug)]
pub(super) struct StellaReader;

impl Reader for StellaReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        places::storage(search)
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        discover::sessions(environment, scope)
    }
}
