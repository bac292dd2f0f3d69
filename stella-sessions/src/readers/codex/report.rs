//! What the event for a finished command, patch or MCP call says of it.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;

use super::head::Subject;
use super::item::text_of;
use super::payload::{Activity, Lookup, McpResult};
use super::tool::{self, Arguments};
use super::{edits, verdict};
use crate::model::{Depth, ToolCall, ToolOutcome};

/// How the call ended.
pub(super) fn outcome(activity: &Activity<'_>) -> ToolOutcome {
    let result = mcp_result(activity);
    let failed = &*activity.status == "failed"
        || activity.success == Some(false)
        || activity.exit_code.is_some_and(|code| code != 0)
        || activity.error.is_some()
        || result.is_some_and(|result| result.err.is_some() || result.is_error == Some(true));
    let error = || text_of(activity.error.or(result.and_then(|result| result.err)));
    match &*activity.status {
        "declined" => ToolOutcome::Denied,
        "in_progress" | "inProgress" => ToolOutcome::Unfinished,
        // No process exits so: Codex ended it.
        _ if activity.exit_code == Some(-1) => ToolOutcome::Abandoned,
        _ if failed && verdict::refusal(&error()).is_some() => ToolOutcome::Denied,
        _ if failed => ToolOutcome::Failed,
        _ => ToolOutcome::Ok,
    }
}

/// The call, where nothing else records it.
pub(super) fn tool_call(
    subject: Subject,
    activity: &Activity<'_>,
    depth: Depth,
    at: Option<Timestamp>,
) -> ToolCall {
    let (server, name, arguments) = match &activity.invocation {
        Some(invocation) => {
            (Some(&invocation.server), Some(&invocation.tool), invocation.arguments)
        }
        None => (activity.server.as_ref(), activity.tool.as_ref(), activity.arguments),
    };
    let name = match (subject, server, name) {
        (Subject::Patch, ..) => tool::PATCH.to_owned(),
        (Subject::Mcp, Some(server), Some(name)) => format!("mcp__{}__{}", &**server, &**name),
        _ => tool::COMMAND.to_owned(),
    };
    let mut tool = tool::named(&activity.id, name);
    if !depth.wants_events() {
        return tool;
    }
    let input = match (activity.command.and_then(tool::command_line), activity.changes) {
        (Some(cmd), _) => serde_json::to_string(&CommandInput { cmd }).unwrap_or_default(),
        (None, Some(changes)) => edits::as_patch(changes),
        (None, None) => arguments.unwrap_or_default().source().into_owned(),
    };
    Arguments::of(&input).describe(&mut tool, &input, depth, at);
    let answer = mcp_result(activity).and_then(|result| result.content.or(result.err));
    let printed =
        [activity.aggregated_output, answer, activity.error, activity.stdout, activity.stderr];
    let output = printed.into_iter().map(text_of).find(|text| !text.is_empty());
    tool.output = depth.keep(at, &output.unwrap_or_default());
    tool
}

/// The call that `lookup` tells of.
pub(super) fn lookup_call(lookup: &Lookup<'_>, depth: Depth, at: Option<Timestamp>) -> ToolCall {
    let name = match lookup.kind.text() {
        Some(kind) => kind.replace('.', "_"),
        None if lookup.path.is_present() => "view_image".to_owned(),
        None => "web_search".to_owned(),
    };
    let mut tool = tool::named(&lookup.id, name);
    let failed = lookup.status.word() == b"failed";
    tool.outcome = if failed { ToolOutcome::Failed } else { ToolOutcome::Ok };
    if depth.wants_events() {
        let subject = lookup.query.text().or(lookup.path.text()).unwrap_or_default();
        let subject = subject.strip_prefix("file://").unwrap_or(&subject);
        let input = if subject.is_empty() { lookup.action.source() } else { subject.into() };
        Arguments::default().describe(&mut tool, &input, depth, at);
        tool.subject = depth.keep(at, subject);
    }
    tool
}

/// The arguments that a direct call of the shell tool would have had.
#[derive(Serialize)]
struct CommandInput<'a> {
    cmd: Cow<'a, str>,
}

fn mcp_result<'r, 'a>(activity: &'r Activity<'a>) -> Option<&'r McpResult<'a>> {
    activity.result.as_ref().map(|result| result.ok.as_deref().unwrap_or(result))
}
