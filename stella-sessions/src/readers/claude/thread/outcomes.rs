//! How a tool call ended. Versions differ in what they record, and some failures carry no mark.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::model::{ToolCall, ToolKind, ToolOutcome};
use crate::readers::claude::record::{Block, Record, prose};
use crate::readers::claude::utterance::INTERRUPTS;
use crate::records::scan::Raw;

/// How the result of a command opens that ran past its time limit.
const TIMEOUTS: [&str; 2] = ["Command timed out after ", "Command did not complete within "];

static TIMED_OUT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(br#""timedOutAfterMs":"#));
static INTERRUPTED: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(br#""interrupted":true"#));

pub(super) fn result_text<'a>(result: &Block<'a>) -> Cow<'a, str> {
    result.body.text().unwrap_or_else(|| prose(&Block::all(result.body)))
}

pub(super) fn without_error_tags(output: &str) -> &str {
    let inner = output.strip_prefix("<tool_use_error>");
    inner.and_then(|inner| inner.strip_suffix("</tool_use_error>")).unwrap_or(output)
}

pub(super) fn outcome(tool: &ToolCall, record: &Record<'_>, result: &Block<'_>) -> ToolOutcome {
    match record.tool_call_ended.word() {
        b"end_unknown" => return ToolOutcome::Unfinished,
        b"stopped_during_run" => return ToolOutcome::Abandoned,
        _ => {}
    }
    let decision = record.permission_decision.get("decision");
    if decision.word() == b"reject" {
        return ToolOutcome::Denied;
    }
    if !result.is_error {
        return unmarked_outcome(tool, result, record.tool_use_result);
    }
    let text = result_text(result);
    let text = without_error_tags(&text);
    if INTERRUPTS.iter().any(|mark| after_exit_code(text).starts_with(mark)) {
        ToolOutcome::Abandoned
    } else if !decision.is_present() && is_refusal(text) {
        ToolOutcome::Denied
    } else {
        ToolOutcome::Failed
    }
}

/// How a call ended whose result is not marked as an error. Output can quote any words, so each
/// rule holds for one sort of tool. `account` is the line's `toolUseResult`.
fn unmarked_outcome(tool: &ToolCall, result: &Block<'_>, account: Raw<'_>) -> ToolOutcome {
    let opens = |words: &str| result.body.word().starts_with(words.as_bytes());
    let has_failed = match (tool.kind, tool.name.as_str()) {
        // A tool that runs on the provider's side.
        _ if result.kind != b"tool_result" => result.body.get("type").word().ends_with(b"_error"),
        (ToolKind::Shell, _) if TIMEOUTS.into_iter().any(opens) => true,
        (ToolKind::Shell, _) if ends_with_member(account, &TIMED_OUT) => true,
        (ToolKind::Shell, _) if ends_with_member(account, &INTERRUPTED) => {
            return ToolOutcome::Abandoned;
        }
        (ToolKind::Shell, _) => false,
        _ if opens("<tool_use_error>") => true,
        (_, "WebFetch") => {
            opens("The server returned HTTP ") || account.get("code").number() >= Some(400)
        }
        (_, "WebSearch") => opens("Web search error"),
        (_, "LSP") => opens("Error performing ") || opens("No LSP server available"),
        (ToolKind::SubAgent, _) => matches!(account.get("status").word(), b"failed" | b"error"),
        (ToolKind::Skill | ToolKind::Plan | ToolKind::Other, _) => {
            account.get("success").bytes() == b"false"
        }
        _ => false,
    };
    if has_failed { ToolOutcome::Failed } else { ToolOutcome::Ok }
}

/// Whether a command's account has this text among the short members that follow its output. Within
/// a string a quotation mark is escaped, so only a real key is found.
fn ends_with_member(account: Raw<'_>, member: &Finder<'_>) -> bool {
    let bytes = account.bytes();
    member.find(&bytes[bytes.len().saturating_sub(512)..]).is_some()
}

/// The words with which versions that record no decision refuse a call.
fn is_refusal(text: &str) -> bool {
    const OPENINGS: [&str; 7] = [
        "This command requires approval",
        "This Bash command contains multiple operations. The following part",
        "The user doesn't want to proceed with this tool use",
        "The user doesn't want to take this action",
        "The agent proposed a plan that was rejected by the user",
        "Claude requested permissions to",
        "Blocked by hook",
    ];
    let first = text.lines().next().unwrap_or_default();
    OPENINGS.iter().any(|opening| text.starts_with(opening))
        || text.starts_with("Permission to use ") && text.contains(" denied")
        || first.starts_with("Permission for this ") && first.contains(" denied")
        || first.starts_with("Hook PreToolUse") && first.contains(" denied")
        || first.ends_with(" operation blocked by hook:")
        || text.starts_with("PreToolUse:") && text.contains(" hook ")
}

/// What a person said when refusing a call.
pub(super) fn refusal_reason(output: &str) -> Option<&str> {
    let marks = ["the user said:", "The user provided the following reason for the rejection:"];
    let (_, said) = marks.iter().find_map(|mark| output.split_once(mark))?;
    let said = said.split("\n\nNote: The user's next message").next()?;
    Some(said.trim()).filter(|said| !said.is_empty())
}

/// Whether a command that failed ran past its time limit.
pub(super) fn has_timed_out(output: &str, account: Raw<'_>) -> bool {
    TIMEOUTS.iter().any(|opening| after_exit_code(output).starts_with(opening))
        || ends_with_member(account, &TIMED_OUT)
}

fn split_exit_code(output: &str) -> Option<(i32, &str)> {
    let rest = output.strip_prefix("Exit code ")?;
    let (code, rest) = rest.split_once('\n').unwrap_or((rest, ""));
    Some((code.trim().parse().ok()?, rest))
}

fn after_exit_code(output: &str) -> &str {
    split_exit_code(output).map_or(output, |(_, rest)| rest)
}

pub(super) fn exit_code(tool: &ToolCall, output: &str, result: Raw<'_>) -> Option<i32> {
    match (tool.kind, tool.outcome) {
        // The program lets some statuses pass, such as that of a search with no match.
        (ToolKind::Shell, ToolOutcome::Ok) => {
            let is_let_pass = result.get("returnCodeInterpretation").is_present();
            (!is_let_pass && !tool.left_running).then_some(0)
        }
        (ToolKind::Shell, _) => Some(split_exit_code(output)?.0),
        _ => None,
    }
}
