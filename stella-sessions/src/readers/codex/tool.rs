//! What Codex's tools are, and what their arguments ask for.

use std::borrow::Cow;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;

use super::edits;
use crate::model::{Depth, Task, ToolCall, ToolKind};
use crate::records::json::{self, lenient};
use crate::records::scan::Raw;
use crate::records::skim;

pub(super) const COMMAND: &str = "exec_command";
/// Our name for a command that the person ran, which Codex does not treat as a tool call.
pub(super) const USER_COMMAND: &str = "user_shell";
pub(super) const PATCH: &str = "apply_patch";

/// A call of the tool with this name, of which nothing else is known yet.
pub(super) fn named(id: &str, name: String) -> ToolCall {
    let kind = match name.as_str() {
        COMMAND | "shell" | "shell_command" | "local_shell" | "container.exec" | USER_COMMAND => {
            ToolKind::Shell
        }
        PATCH => ToolKind::Edit,
        "exec" => ToolKind::Script,
        "write_stdin" | "wait" | "wait_agent" => ToolKind::Wait,
        "spawn_agent" => ToolKind::SubAgent,
        "update_plan" | "create_goal" | "update_goal" | "get_goal" | "request_user_input"
        | "send_message" | "send_input" | "followup_task" | "close_agent" | "resume_agent"
        | "interrupt_agent" => ToolKind::Plan,
        "view_image"
        | "read_file"
        | "list_dir"
        | "grep_files"
        | "web_search"
        | "tool_search"
        | "list_agents"
        | "list_agent_models"
        | "list_mcp_resources"
        | "list_mcp_resource_templates"
        | "read_mcp_resource" => ToolKind::Read,
        name if name.starts_with("mcp__") => ToolKind::Mcp,
        _ => ToolKind::Other,
    };
    ToolCall { id: id.to_owned(), name, kind, ..ToolCall::default() }
}

/// The arguments that say most about a call, of whichever tool.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments<'a> {
    #[serde(borrow, alias = "cmd")]
    command: Option<Raw<'a>>,
    #[serde(alias = "working_directory", deserialize_with = "lenient")]
    pub workdir: Option<PathBuf>,
    /// A patch, where the tool takes JSON.
    #[serde(deserialize_with = "lenient")]
    input: Option<String>,
    /// The running command that is polled.
    #[serde(deserialize_with = "lenient")]
    pub session_id: Option<u64>,
    /// A sub-agent's brief.
    #[serde(deserialize_with = "lenient")]
    pub message: Option<String>,
    #[serde(deserialize_with = "lenient")]
    agent_type: Option<String>,
    #[serde(deserialize_with = "lenient")]
    task_name: Option<String>,
    #[serde(alias = "pattern", deserialize_with = "lenient")]
    query: Option<String>,
    #[serde(alias = "file_path", alias = "dir_path", alias = "uri", alias = "url")]
    #[serde(deserialize_with = "lenient")]
    path: Option<String>,
    #[serde(deserialize_with = "lenient")]
    plan: Option<Vec<PlanStep>>,
}

#[derive(Debug, Deserialize)]
struct PlanStep {
    step: String,
    status: String,
}

impl<'a> Arguments<'a> {
    /// Reads `input`. A model can write anything there, and what is not understood is absent.
    pub fn of(input: &'a str) -> Self {
        let object = Some(input).filter(|input| input.trim_start().starts_with('{'));
        object.and_then(|input| skim(input.as_bytes())).unwrap_or_default()
    }

    /// The shell command that they ask for.
    pub fn command(&self) -> Option<Cow<'_, str>> {
        command_line(self.command?)
    }

    /// The patch, given the whole `input` of the patch tool.
    pub fn patch<'b>(&'b self, input: &'b str) -> &'b str {
        self.input.as_deref().unwrap_or(input)
    }

    /// The task board that they ask for.
    pub fn tasks(&self, at: Option<Timestamp>) -> Option<Vec<Task>> {
        let task = |(step, number): (&PlanStep, u32)| Task {
            id: number.to_string(),
            subject: step.step.clone(),
            status: step.status.clone(),
            owner: None,
            updated_at: at,
        };
        Some(self.plan.as_ref()?.iter().zip(1..).map(task).collect())
    }

    /// Fills in what `tool` was asked, given the `input` that these were read from.
    pub fn describe(&self, tool: &mut ToolCall, input: &str, depth: Depth, at: Option<Timestamp>) {
        let subject = match tool.kind {
            ToolKind::Shell => self.command(),
            ToolKind::Edit => Some(edits::paths_in(self.patch(input)).into()),
            ToolKind::Script => Some(input.into()),
            ToolKind::SubAgent => {
                self.agent_type.as_ref().or(self.task_name.as_ref()).map(Cow::from)
            }
            _ => self.query.as_ref().or(self.path.as_ref()).map(Cow::from),
        };
        tool.subject = depth.keep(at, &subject.unwrap_or_default());
        tool.input = depth.keep(at, input);
        if depth.wants_every_event() {
            tool.signature = json::signature(input, &["justification", "explanation"]);
        }
    }
}

/// A command as one would type it, from a string or from a list of arguments.
pub(super) fn command_line(command: Raw<'_>) -> Option<Cow<'_, str>> {
    command.text().or_else(|| {
        let mut words: Vec<String> = command.parse()?;
        match &mut words[..] {
            [_shell, flag, script] if matches!(flag.as_str(), "-c" | "-lc" | "-Command") => {
                Some(std::mem::take(script).into())
            }
            words => Some(words.join(" ").into()),
        }
    })
}
