//! How tool calls ended, and what they did to files.

use std::collections::HashMap;

use super::record::{Line, ToolEvent};
use crate::model::ToolKind::{self, Edit as Editing, Plan, Read, Shell, Skill, SubAgent};
use crate::model::{Edit, FileText, ToolOutcome};
use crate::reader::wire::{self, Block};
use crate::reader::{Builder, Json};

pub(super) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("run_shell_command", Shell, "command"),
    ("read_file", Read, "file_path"),
    ("read_file", Read, "absolute_path"),
    ("read_many_files", Read, "paths"),
    ("list_directory", Read, "path"),
    ("glob", Read, "pattern"),
    ("grep_search", Read, "pattern"),
    ("web_fetch", Read, "url"),
    ("web_search", Read, "query"),
    ("tool_search", Read, "query"),
    ("edit", Editing, "file_path"),
    ("write_file", Editing, "file_path"),
    ("agent", SubAgent, "subagent_type"),
    ("task", SubAgent, "subagent_type"),
    ("skill", Skill, "skill"),
    ("todo_write", Plan, ""),
    ("exit_plan_mode", Plan, ""),
    ("ask_user_question", Plan, ""),
];

/// Describes the results in `line`, and gives the outcome of the last. A sub-agent's have no
/// status of their own, so the `events` give it.
pub(super) fn results(
    out: &mut Builder,
    line: &Line<'_>,
    events: &mut HashMap<String, ToolEvent>,
) -> Option<ToolOutcome> {
    let (recorded, mut last) = (line.tool_call_result, None);
    for block in wire::blocks(line.message) {
        let Block::ToolResult { id, output, is_error, .. } = block else { continue };
        let event = events.remove(id.word()).unwrap_or_default();
        let status = recorded.get("status").string().unwrap_or(event.status);
        let class = recorded.get("errorType").string().or(event.error_type);
        let outcome = match &*status {
            _ if event.is_rejected || class.as_deref() == Some("execution_denied") => {
                ToolOutcome::Denied
            }
            "cancelled" => ToolOutcome::Abandoned,
            _ if is_error || status == "error" => ToolOutcome::Failed,
            _ => ToolOutcome::Ok,
        };
        last = Some(outcome);
        let display = recorded.get("resultDisplay");
        let mut used = out.result(id.word(), outcome, output);
        used.duration_ms(event.duration_ms.or(recorded.get("durationMs").count()));
        let Some(tool) = used.get() else { continue };
        tool.error_class = class;
        match &*tool.name.clone() {
            "run_shell_command" => {
                let printed = || {
                    let text = output.text()?;
                    text.rsplit_once("\nExit Code: ")?.1.lines().next()?.parse().ok()
                };
                used.exit_code(display.get("exitCode").parse().or_else(printed));
                if display.get("output").is_present() {
                    used.output(|| display.get("output"));
                }
            }
            "edit" | "write_file" => _ = used.edits(|input| edit(input, display, output.word())),
            _ => {}
        }
    }
    last
}

/// The display has the whole file before and after, without carriage returns. It is trusted over
/// the arguments, since the tool matches loosely and a person can change its edit.
fn edit(input: Json<'_>, display: Json<'_>, output: &str) -> Option<Edit> {
    let path = display.get("filePath").or(input.get("file_path")).string()?;
    let is_whole = display.get("truncatedForSession").flag() != Some(true);
    let whole = |key| display.get(key).text().filter(|_| is_whole);
    let (before, after) = (whole("originalContent"), whole("newContent"));
    let folded = |text: &str| FileText::Folded(text.into());

    if let Some(old) = input.get("old_string").string() {
        let new = input.get("new_string").text()?;
        let all = input.get("replace_all").flag() == Some(true);
        let edit = match (&before, &after) {
            (Some(before), Some(after)) if before.replace(&old, &new) != *after => {
                Edit::write(path, folded(after), Some(true))
            }
            _ => Edit::replace(path, old, &*new, all),
        };
        return Some(edit.with_before(before.as_deref().map(folded)));
    }
    let is_new = output.starts_with("Successfully created") || output.starts_with("Created new");
    let asked = input.get("content").or(input.get("new_string")).text()?;
    let content = match after {
        Some(after) if after != asked.replace("\r\n", "\n") => folded(&after),
        _ if is_new => FileText::Verbatim((*asked).into()),
        _ => folded(&asked.replace("\r\n", "\n")),
    };
    let before = before.as_deref().filter(|_| !is_new).map(folded);
    Some(Edit::write(path, content, Some(!is_new)).with_before(before))
}
