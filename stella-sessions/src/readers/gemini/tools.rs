//! Tool calls and how they ended.

use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;

use super::edits;
use super::record::{ToolRecord, arguments, shaped};
use crate::model::{Depth, Edit, Origin, Text, ToolCall, ToolKind, ToolOutcome};
use crate::records::json;
use crate::records::scan::Raw;

/// How the error reads when a rule or a person refused the call.
const REFUSALS: [&str; 3] = ["denied by policy", "User denied execution", "User did not allow"];
/// The lines that can close a command's result, last first.
const TRAILERS: [&str; 5] =
    ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ", "Error: "];

/// A tool call, with what else its record holds.
#[derive(Debug)]
pub(super) struct Used {
    pub call: Box<ToolCall>,
    pub edit: Option<Box<Edit>>,
    pub delegation: Option<Delegation>,
}

impl Used {
    pub fn is_finished(&self) -> bool {
        self.call.outcome != ToolOutcome::Unfinished
    }
}

/// A job that was handed to a sub-agent.
#[derive(Debug)]
pub(super) struct Delegation {
    /// The name of the sub-agent's file, which is written only with the result.
    pub agent_id: Option<String>,
    pub brief: Text,
    pub status: Option<String>,
}

/// The arguments that can be a call's subject or a sub-agent's brief.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    command: Option<String>,
    file_path: Option<String>,
    absolute_path: Option<String>,
    agent_name: Option<String>,
    name: Option<String>,
    pattern: Option<String>,
    query: Option<String>,
    dir_path: Option<String>,
    path: Option<String>,
    prompt: Option<String>,
}

impl Arguments {
    fn subject(&self) -> &str {
        let named = [&self.command, &self.file_path, &self.absolute_path, &self.agent_name];
        let sought = [&self.name, &self.pattern, &self.query, &self.dir_path, &self.path];
        named.into_iter().chain(sought).flatten().next().map_or("", String::as_str)
    }
}

#[derive(Default, Deserialize)]
struct Progress {
    state: Option<String>,
}

/// The call that `record` describes, in a message that was recorded `at` that time.
pub(super) fn read(
    record: &ToolRecord<'_>,
    depth: Depth,
    at: Option<Timestamp>,
    origin: &Origin,
) -> Used {
    let (name, kind) = identify(record);
    let args: Arguments = shaped(record.args);
    let mut call = ToolCall {
        id: record.id.clone(),
        name,
        kind,
        subject: depth.keep(at, args.subject()),
        ..ToolCall::default()
    };
    if depth.wants_events() {
        call.input = depth.keep(at, &arguments(record.args));
        call.signature = json::signature(&arguments(record.args), &["description", "instruction"]);
    }
    settle(&mut call, record, depth, at);
    if call.outcome != ToolOutcome::Unfinished {
        call.finished_at = record.timestamp.0;
        call.result_origin = Some(origin.clone());
    }

    let edited = kind == ToolKind::Edit && call.outcome == ToolOutcome::Ok && depth.wants_events();
    let edit = edited.then(|| edits::read(record, args.subject(), depth, at));
    let delegation = (kind == ToolKind::SubAgent).then(|| Delegation {
        agent_id: record.agent_id.clone(),
        brief: depth.keep(at, args.prompt.as_deref().unwrap_or_default()),
        status: call.result_origin.as_ref().and_then(|_| {
            shaped::<Progress>(record.result_display).state.or_else(|| record.status.clone())
        }),
    });
    Used { call: Box::new(call), edit: edit.map(Box::new), delegation }
}

fn identify(record: &ToolRecord<'_>) -> (String, ToolKind) {
    // An MCP tool's own name is mangled, but it is shown as `tool (server MCP Server)`.
    let shown = record.display_name.as_deref().and_then(|name| name.strip_suffix(" MCP Server)"));
    if let Some((tool, server)) = shown.and_then(|shown| shown.split_once(" (")) {
        return (format!("mcp__{server}__{tool}"), ToolKind::Mcp);
    }
    let kind = match record.name.as_str() {
        _ if record.agent_id.is_some() => ToolKind::SubAgent,
        "run_shell_command" => ToolKind::Shell,
        "replace" | "write_file" => ToolKind::Edit,
        "read_file"
        | "read_many_files"
        | "list_directory"
        | "glob"
        | "grep_search"
        | "search_file_content"
        | "google_web_search"
        | "web_fetch" => ToolKind::Read,
        "read_background_output" | "list_background_processes" => ToolKind::Wait,
        "invoke_agent" | "delegate_to_agent" => ToolKind::SubAgent,
        "activate_skill" => ToolKind::Skill,
        "write_todos" | "update_topic" | "enter_plan_mode" | "exit_plan_mode" | "ask_user"
        | "complete_task" => ToolKind::Plan,
        _ => ToolKind::Other,
    };
    (record.name.clone(), kind)
}

/// Fills in the call's outcome and result.
fn settle(call: &mut ToolCall, record: &ToolRecord<'_>, depth: Depth, at: Option<Timestamp>) {
    let status = record.status.as_deref().unwrap_or_default();
    if !matches!(status, "success" | "error" | "cancelled") {
        return;
    }
    if status == "success" && !depth.wants_events() && !may_have_failed(call.kind, record) {
        call.outcome = ToolOutcome::Ok;
        return;
    }
    let shown = || record.result_display.and_then(Raw::text);
    let response = record.response();
    call.output_bytes = response.as_ref().map(|(text, _)| text.len() as u64);
    let text = response.map(|(text, _)| text).or_else(shown).unwrap_or_default();
    let mut output = unwrapped(&text);
    let first_line = output.lines().next().unwrap_or_default();
    call.outcome = match status {
        "success" => ToolOutcome::Ok,
        _ if REFUSALS.iter().any(|words| first_line.contains(words)) => ToolOutcome::Denied,
        "cancelled" => ToolOutcome::Abandoned,
        _ => ToolOutcome::Failed,
    };
    if call.kind == ToolKind::Shell
        && let Some(run) = Run::parse(output, shown().as_deref())
    {
        output = run.output;
        call.exit_code = run.exit_code;
        if call.outcome == ToolOutcome::Ok && run.exit_code != Some(0) {
            call.outcome = ToolOutcome::Failed;
        }
    }
    if depth.wants_events() {
        call.output = depth.keep(at, output);
    }
}

/// Only a command can fail under the status of a success, and only one of its trailers says so.
fn may_have_failed(kind: ToolKind, record: &ToolRecord<'_>) -> bool {
    static LABELS: LazyLock<[Finder<'_>; 3]> = LazyLock::new(|| {
        let [_, _, signal, code, error] = TRAILERS;
        [signal, code, error].map(Finder::new)
    });
    let has_trailer = |raw: Raw<'_>| LABELS.iter().any(|label| label.find(raw.bytes()).is_some());
    kind == ToolKind::Shell
        && [record.result, record.result_display].into_iter().flatten().any(has_trailer)
}

/// `text` without the tags that mark it as untrusted.
fn unwrapped(text: &str) -> &str {
    let inner = text.strip_prefix("<untrusted_context>\n");
    inner.and_then(|inner| inner.strip_suffix("\n</untrusted_context>")).unwrap_or(text)
}

/// A command's result, which counts as a success whatever its exit status.
struct Run<'a> {
    output: &'a str,
    /// `None` if a signal ended it, or it could not be started.
    exit_code: Option<i32>,
}

impl<'a> Run<'a> {
    /// `shown` is the output as the person saw it, which tells a trailer from a line of the
    /// command's own that looks like one.
    fn parse(result: &'a str, shown: Option<&str>) -> Option<Self> {
        let after_command = || Some(result.strip_prefix("Command: ")?.split_once("\nOutput: ")?.1);
        let mut output = result.strip_prefix("Output: ").or_else(after_command)?;
        let [_, _, signal, code, error] = TRAILERS.map(|label| {
            let (before, last) = output.rsplit_once('\n').filter(|_| Some(output) != shown)?;
            let value = last.strip_prefix(label)?;
            // An `Error:` line that the program did not write is too likely to be taken off.
            if label != "Error: " || value == "(none)" {
                output = before;
            }
            Some(value).filter(|value| *value != "(none)")
        });
        let unstarted = error.is_some() && output.starts_with("(empty)\n");
        let clean = (signal.is_none() && !unstarted).then_some(0);
        let output = if output == "(empty)" { "" } else { output };
        Some(Self { output, exit_code: code.and_then(|code| code.parse().ok()).or(clean) })
    }
}
