//! How tool calls ended, and what they did to files.

use stella_diff::parse_hunks_bytes;

use crate::model::ToolKind::{self, Edit as Editing, Plan, Read, Shell, SubAgent};
use crate::model::{ChangeKind, Edit, FileText, Sighting, ToolOutcome};
use crate::reader::{Builder, Json};

/// The CLI's tools, and then the editor extensions'.
pub(super) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("Bash", Shell, "command"),
    ("Read", Read, "filepath"),
    ("List", Read, "dirpath"),
    ("Search", Read, "pattern"),
    ("Fetch", Read, "url"),
    ("Diff", Read, "path"),
    ("Write", Editing, "filepath"),
    ("Edit", Editing, "file_path"),
    ("MultiEdit", Editing, "file_path"),
    ("Subagent", SubAgent, "subagent_name"),
    ("Checklist", Plan, ""),
    ("run_terminal_command", Shell, "command"),
    ("read_file", Read, "filepath"),
    ("ls", Read, "dirPath"),
    ("grep_search", Read, "query"),
    ("file_glob_search", Read, "pattern"),
    ("create_new_file", Editing, "filepath"),
    ("edit_existing_file", Editing, "filepath"),
    ("single_find_and_replace", Editing, "filepath"),
    ("multi_edit", Editing, "filepath"),
];

/// The result in one of an item's `toolCallStates`, if it has one.
pub(super) fn result(out: &mut Builder, state: Json<'_>) {
    let outcome = match state.get("status").word() {
        "done" => ToolOutcome::Ok,
        "errored" => ToolOutcome::Failed,
        "canceled" => ToolOutcome::Denied,
        _ => return,
    };
    let pieces = state.get("output").items().into_iter();
    let text = Vec::from_iter(pieces.filter_map(|piece| piece.get("content").text())).join("\n");
    let mut used = out.result(state.get("toolCallId").word(), outcome, &*text);
    match state.get("toolCall").get("function").get("name").word() {
        "Bash" if outcome == ToolOutcome::Failed => used.exit_code(exit_code(&text)),
        "Read" => used.sighting(|input| sighting(input, &text)),
        "Write" => used.edits(|input| written(input, &text)),
        "Edit" | "MultiEdit" => used.edits(|input| {
            let diff = hunks(&text)?.into();
            Some(Edit::from_diff(path(input)?, ChangeKind::Modified, &diff, FileText::Verbatim))
        }),
        _ => &mut used,
    };
}

fn exit_code(text: &str) -> Option<i32> {
    text.split_once("Error (exit code ")?.1.split_once(')')?.0.parse().ok()
}

fn path(input: Json<'_>) -> Option<String> {
    input.get("filepath").or(input.get("file_path")).string()
}

/// The hunks of the unified diff that ends a result.
fn hunks(text: &str) -> Option<&str> {
    let (_, diff) = text.split_once("\nDiff:\n")?;
    Some(&diff[diff.find("\n@@")? + 1..])
}

fn sighting(input: Json<'_>, text: &str) -> Option<Sighting> {
    let path = path(input)?;
    let content = text.strip_prefix(&format!("Content of {path}:\n"))?;
    (!content.contains('\u{FFFD}')).then(|| Sighting::new(path, FileText::Verbatim(content.into())))
}

fn written(input: Json<'_>, text: &str) -> Option<Edit> {
    let content = input.get("content").text()?;
    let before = hunks(text).and_then(|hunks| {
        let diff = parse_hunks_bytes(hunks.as_bytes()).ok()?;
        String::from_utf8(diff.apply_reverse(content.as_bytes()).ok()?).ok()
    });
    let existed = !text.starts_with("Successfully created file:");
    let edit = Edit::write(path(input)?, FileText::Verbatim((*content).into()), Some(existed));
    Some(edit.with_before(before.map(|before| FileText::Verbatim(before.into()))))
}
