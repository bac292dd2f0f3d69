//! OpenCode's sessions: a tree of JSON files before 1.2, and two generations of tables in one
//! database since. A session that lived through the upgrades is in all three.

mod discover;
mod first;
mod recording;
mod second;
mod step;
mod store;
mod tools;

pub(super) use self::discover::Program;
pub(super) use self::tools::TOOLS;
use crate::model::{Agent, Fact, Facts};
use crate::reader::Format;

/// What OpenCode and its forks record.
const ALWAYS: Facts = Facts::of(&[
    Fact::Usage,
    Fact::Cost,
    Fact::ToolCalls,
    Fact::ToolDurations,
    Fact::Denials,
    Fact::FailedCalls,
    Fact::Compactions,
    Fact::Steering,
    Fact::Interrupts,
    Fact::SubAgents,
    Fact::Skills,
    Fact::Edits,
]);
/// Snapshots are taken only in a git repository.
const SOMETIMES: Facts = Facts::of(&[Fact::ShellEdits]);

static AGENT: Agent = Agent::new("opencode", "OpenCode", ALWAYS, SOMETIMES);

static FORMAT: Format = Format::new(&AGENT, TOOLS).with_context_notes(&[
    "OpenCode wraps some messages in wording that it does not record, such as a prompt typed in \
     mid-turn or the messages that a compaction keeps.",
]);

/// Finds OpenCode's sessions.
pub(super) static READER: Program = Program { format: &FORMAT, database_variable: "OPENCODE_DB" };
