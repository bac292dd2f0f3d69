//! Claude Code: a JSONL transcript for each session, with its sub-agents' transcripts beside it.
//!
//! [`discover`] groups the files into sessions by their [`head`]s. A [`pass`] streams each
//! file's [`record`]s through a [`thread`], which makes turns of them. Then [`lineage`] marks what
//! was copied from another session, and [`weave`] puts the sub-agents' work into the turns.

mod checkpoints;
mod contexts;
mod discover;
mod edits;
mod head;
mod inline;
mod key;
mod limits;
mod lineage;
mod message;
mod pass;
mod progress;
mod record;
mod registry;
mod reply_keys;
mod residue;
mod roots;
mod seen;
mod side_calls;
mod spilled;
mod survey;
mod thread;
mod transcript;
mod usage;
mod utterance;
mod weave;

use std::path::Path;

use crate::model::{Agent, Fact, Facts};
use crate::reader::{Reader, Search, Storage};
use crate::{Environment, Found, Scope, SessionRef};

static AGENT: Agent = Agent::new(
    "claude",
    "Claude Code",
    Facts::of(&[
        Fact::Usage,
        Fact::ToolCalls,
        Fact::ToolDurations,
        Fact::Denials,
        Fact::FailedCalls,
        Fact::Compactions,
        Fact::Interrupts,
        Fact::SubAgents,
        Fact::Skills,
        Fact::McpCalls,
        Fact::Edits,
    ]),
    Facts::of(&[
        Fact::Cost,
        Fact::CallDurations,
        Fact::Requests,
        Fact::SystemPrompt,
        Fact::ToolDefinitions,
        Fact::Retries,
        Fact::IncompleteUsage,
        Fact::Steering,
        Fact::Liveness,
    ]),
);

/// Finds Claude Code's sessions.
#[derive(Debug)]
pub(super) struct ClaudeReader;

impl Reader for ClaudeReader {
    fn agent(&self) -> &'static Agent {
        &AGENT
    }

    fn storage(&self, search: &Search<'_>) -> Storage {
        roots::storage(search)
    }

    fn discover(&self, environment: &Environment, scope: &Scope) -> Found {
        discover::sessions(environment, scope)
    }

    fn claim(&self, environment: &Environment, file: &Path) -> Option<SessionRef> {
        discover::claim(environment, file)
    }
}
