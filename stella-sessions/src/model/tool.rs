//! One use of a tool, with its result.

use jiff::Timestamp;
use serde::Serialize;

use super::{Origin, Text};

/// One use of a tool, paired with its result.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The id that the model gave it. Some providers reuse ids.
    pub id: String,
    /// The id of the tool call that made this one, as a script does.
    pub parent: Option<String>,
    /// The tool. An MCP tool is `mcp__<server>__<tool>`, however the agent spells it.
    pub name: String,
    /// What sort of tool it is.
    pub kind: ToolKind,
    /// The arguments as recorded: usually JSON, else raw text.
    pub input: Text,
    /// The one argument that says most: the command, path, pattern, skill or type of sub-agent.
    pub subject: Text,
    /// Equal for two calls of one tool exactly when they ask for the same thing: key order and
    /// descriptions meant for a person are left out.
    #[serde(skip)]
    pub signature: u64,
    /// How it ended.
    pub outcome: ToolOutcome,
    /// A command's exit status.
    pub exit_code: Option<i32>,
    /// The agent's own class of the error, such as `not_found`.
    pub error_class: Option<String>,
    /// What a person said when refusing it, if they gave a reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal_reason: Option<Box<str>>,
    /// The result or error, without any header of ids and timings that the agent put on it.
    pub output: Text,
    /// The size of the result as the model got it.
    pub output_bytes: Option<u64>,
    /// How long it ran.
    pub duration_ms: Option<u64>,
    /// Whether its result came while its command was still running. If the command is known to
    /// have ended since, it has an [exit code](Self::exit_code) and its whole duration.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub left_running: bool,
    /// When its result was recorded.
    pub finished_at: Option<Timestamp>,
    /// Where its result was recorded.
    #[serde(skip)]
    pub result_origin: Option<Origin>,
}

impl ToolCall {
    /// The server and the tool's own name, if it is an MCP tool.
    pub fn mcp(&self) -> Option<(&str, &str)> {
        self.name.strip_prefix("mcp__")?.split_once("__")
    }

    /// Whether it may have changed files, by its kind and how it ended.
    pub fn may_write(&self) -> bool {
        !matches!(
            (self.kind, self.outcome),
            (_, ToolOutcome::Denied)
                | (ToolKind::Read | ToolKind::Plan | ToolKind::Skill, _)
                | (ToolKind::Edit, ToolOutcome::Failed)
        )
    }
}

/// What sort of thing a tool does, so that no fold needs to know an agent's tool names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolKind {
    /// Runs a shell command, which is its subject.
    Shell,
    /// Reads or searches, and changes nothing.
    Read,
    /// Writes, edits or deletes files. Its subject is the path, or the paths one to a line.
    Edit,
    /// Runs a program whose own tool calls are recorded as its children.
    Script,
    /// Waits for or polls work that is already running.
    Wait,
    /// Starts a sub-agent.
    SubAgent,
    /// Loads a skill, which is its subject.
    Skill,
    /// Keeps the agent's plan or task list, or other state of its own outside the workspace.
    Plan,
    /// Calls an MCP server.
    Mcp,
    /// Anything else. It may have changed files.
    #[default]
    Other,
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolOutcome {
    /// It succeeded.
    Ok,
    /// It ran and failed, or could not be run. A command that exits non-zero has failed.
    Failed,
    /// A rule or a person refused it.
    Denied,
    /// It was stopped or given up before it finished.
    Abandoned,
    /// No result is recorded: it still runs, or its process was killed.
    #[default]
    Unfinished,
}

impl ToolOutcome {
    /// Whether the model got an error back: a failure or a denial.
    pub fn is_error(self) -> bool {
        matches!(self, Self::Failed | Self::Denied)
    }
}
