//! What a message of Codex's own says of a tool call that did not run to its end.

use crate::model::ToolKind;

/// How the message starts when a hook or the automatic reviewer refused a call of any tool.
const BLOCKS: [&str; 3] = [
    "Command blocked by PreToolUse hook",
    "Tool call blocked by PreToolUse hook",
    "This action was rejected due to unacceptable risk",
];

/// What the message holds when an MCP call was refused.
pub(super) const MCP_REFUSALS: [&str; 3] = [
    "user rejected MCP tool call",
    "user cancelled MCP tool call",
    "MCP tool call blocked by app configuration",
];

/// What it holds when a rule or a person refused a command or a patch.
const REFUSALS: [&str; 5] = [
    "Rejected(",
    "approval policy is Never",
    "rejected by user",
    "rejected by configuration",
    "patch rejected",
];

/// Codex calls it a rejection when it cannot start a process, though nobody refused it.
const CANNOT_START: &str = "Failed to create unified exec process";

/// How the message starts when a tool could not do its work, and the class of that error.
const FAILURES: [(&str, &str); 13] = [
    ("unsupported call", "unknown_tool"),
    ("unsupported custom tool call", "unknown_tool"),
    ("failed to parse function arguments", "invalid_arguments"),
    ("apply_patch verification failed", "patch_mismatch"),
    ("failed in sandbox", "sandbox"),
    ("execution error", "execution"),
    ("tool call error", "execution"),
    ("tool call failed", "execution"),
    ("command timed out", "timeout"),
    ("timed out", "timeout"),
    ("collab spawn failed", "sub_agent"),
    ("collab tool failed", "sub_agent"),
    ("Agent depth limit reached", "sub_agent"),
];

/// How other errors of the built-in tools start. An MCP server's answer can start with anything.
const BUILT_IN_FAILURES: [&str; 4] = ["failed to ", "unable to ", "invalid ", "agent with id "];

/// What a message says of the call.
pub(super) enum Verdict {
    /// It was refused, for this reason.
    Refused(String),
    /// It failed, with an error of this class.
    Failed(Option<&'static str>),
    Aborted,
}

/// The verdict in `text`, the output with no header of the tool with this name and kind.
pub(super) fn of(text: &str, name: &str, kind: ToolKind) -> Option<Verdict> {
    if text == "aborted" || text.starts_with("aborted by user") {
        return Some(Verdict::Aborted);
    }
    let needs_approval = matches!(kind, ToolKind::Shell | ToolKind::Edit | ToolKind::Mcp);
    if (needs_approval || starts_with_any(text, &BLOCKS))
        && let Some(reason) = refusal(text)
    {
        return Some(Verdict::Refused(reason));
    }
    let class = FAILURES.iter().find(|(start, _)| text.starts_with(start)).map(|(_, class)| *class);
    let blames_tool = text.strip_prefix(name).is_some_and(|rest| rest.starts_with(" failed"));
    let is_error = kind != ToolKind::Mcp && starts_with_any(text, &BUILT_IN_FAILURES);
    (class.is_some() || blames_tool || is_error).then_some(Verdict::Failed(class))
}

/// The reason, if this message of Codex's own says that the call was refused.
pub(super) fn refusal(message: &str) -> Option<String> {
    if let Some((_, reason)) = message.strip_prefix('`').and_then(|m| m.rsplit_once("` rejected: "))
    {
        return Some(reason.into());
    }
    let cause = after_command(message);
    // What follows the start of the first line can quote a file.
    let start = cause[..cause.floor_char_boundary(120)].lines().next()?;
    let mut refusals = BLOCKS.iter().chain(&REFUSALS).chain(&MCP_REFUSALS);
    let is_refusal = refusals.any(|refusal| start.contains(refusal));
    if !is_refusal || start.starts_with(['[', '{']) || start.contains(CANNOT_START) {
        return None;
    }
    let quoted =
        start.find("Rejected(").and_then(|at| cause[at + "Rejected(".len()..].rsplit_once(')'));
    let reason = match quoted {
        // It is a string within a string.
        Some((reason, _)) => {
            reason.trim_matches(['\\', '"']).replace(r#"\\\""#, "\"").replace(r"\\n", "\n")
        }
        None => cause.to_owned(),
    };
    Some(reason.replacen("\nReason: ", " Reason: ", 1))
}

/// What follows the command in ``exec_command failed for `COMMAND`: …``, or else all of `message`.
fn after_command(message: &str) -> &str {
    let after_name = message.split_once(' ').map_or("", |(_, rest)| rest);
    if !after_name.starts_with("failed for `") {
        return message;
    }
    let end = message.rfind("`: CreateProcess {").or_else(|| message.rfind("`: "));
    end.map_or("", |end| &message[end + "`: ".len()..])
}

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}
