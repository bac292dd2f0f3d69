//! Copilot Chat's tools, their results and their edits.

use crate::model::ToolKind::{self, Plan, Read, Shell, SubAgent, Wait};
use crate::model::{Edit, EditAction, FileText, ToolOutcome};
use crate::reader::{Builder, Json, wire};
use crate::readers::editors::{number_after, replaced, tool_name};
use crate::readers::patches;

/// The tools as the model names them, and then as they are shown.
pub(super) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("run_in_terminal", Shell, "command"),
    ("get_terminal_output", Wait, ""),
    ("read_file", Read, "filePath"),
    ("list_dir", Read, "path"),
    ("file_search", Read, "query"),
    ("grep_search", Read, "query"),
    ("semantic_search", Read, "query"),
    ("list_code_usages", Read, "symbolName"),
    ("get_errors", Read, "filePaths"),
    ("get_changed_files", Read, ""),
    ("fetch_webpage", Read, "urls"),
    ("create_file", ToolKind::Edit, "filePath"),
    ("replace_string_in_file", ToolKind::Edit, "filePath"),
    ("multi_replace_string_in_file", ToolKind::Edit, ""),
    ("insert_edit_into_file", ToolKind::Edit, "filePath"),
    ("edit_notebook_file", ToolKind::Edit, "filePath"),
    ("apply_patch", ToolKind::Edit, ""),
    ("manage_todo_list", Plan, ""),
    ("runSubagent", SubAgent, "agentName"),
    ("copilot_readFile", Read, ""),
    ("copilot_listDirectory", Read, ""),
    ("copilot_findFiles", Read, ""),
    ("copilot_findTextInFiles", Read, ""),
    ("copilot_searchCodebase", Read, ""),
    ("copilot_getErrors", Read, ""),
    ("copilot_createFile", ToolKind::Edit, ""),
    ("copilot_replaceString", ToolKind::Edit, ""),
    ("copilot_multiReplaceString", ToolKind::Edit, ""),
    ("copilot_insertEdit", ToolKind::Edit, ""),
    ("copilot_applyPatch", ToolKind::Edit, ""),
];

/// How a result starts that is no success. Nothing else marks it.
const OPENINGS: [(&str, ToolOutcome); 6] = [
    ("ERROR while calling tool", ToolOutcome::Failed),
    ("ERROR: ", ToolOutcome::Failed),
    ("String replacement failed", ToolOutcome::Failed),
    ("Applying patch failed", ToolOutcome::Failed),
    ("The user chose to skip the tool call", ToolOutcome::Denied),
    ("The user cancelled the tool call", ToolOutcome::Abandoned),
];

/// A result's tree is read down to this depth.
const DEEPEST: usize = 64;

/// A tool call of a round, and its result if it has one.
pub(super) fn called(out: &mut Builder, id: &str, asked: Json<'_>, result: Option<Json<'_>>) {
    let (name, arguments) = (asked.get("name").word(), asked.get("arguments"));
    let mut used = out.tool(id, &tool_name(name), arguments);
    if matches!(name, "apply_patch" | "multi_replace_string_in_file") {
        let edits = edits(name, Json::new(arguments.text().unwrap_or_default().as_bytes()));
        let mut paths = Vec::from_iter(edits.iter().map(|edit| edit.path.to_string_lossy()));
        paths.dedup();
        used.subject(paths.join("\n"));
    }
    let Some(result) = result else { return };
    let mut text = String::new();
    add_text(result, &mut text, DEEPEST);
    let opening = OPENINGS.iter().find(|(words, _)| text.starts_with(words));
    let mut used = out.result(id, opening.map_or(ToolOutcome::Ok, |it| it.1), text.as_str());
    if name == "run_in_terminal" {
        used.exit_code(number_after(&text, "Command exited with code"));
    }
    // One of several replacements can fail while the others are made.
    let is_partial = text.contains("String replacement failed");
    used.edits(|input| {
        let mut edits = edits(name, input);
        edits.iter_mut().filter(|_| is_partial).for_each(|edit| edit.action = EditAction::Opaque);
        edits
    });
}

/// A tool call that is known only as it was shown, without its arguments or its result.
pub(super) fn shown(out: &mut Builder, part: Json<'_>) {
    let id = part.get("toolCallId").word();
    let message = part.get("pastTenseMessage").or(part.get("invocationMessage"));
    let command = part.get("toolSpecificData").get("commandLine").get("original");
    out.tool(id, &tool_name(part.get("toolId").word()), Json::default())
        .subject(command.or(message.get("value")).or(message));
    let confirmed = part.get("isConfirmed");
    if confirmed.flag() == Some(false) || matches!(confirmed.get("type").count(), Some(0 | 5)) {
        out.result(id, ToolOutcome::Denied, "");
    }
}

/// Adds the text of a result, or of a part of one: a string, or the leaves of a tree.
fn add_text(part: Json<'_>, text: &mut String, depth: usize) {
    let Some(depth) = depth.checked_sub(1) else { return };
    let (mut leaf, mut starts_line) = (part.text(), true);
    for (key, value) in part.members() {
        match &*key {
            "text" => leaf = value.text(),
            "lineBreakBefore" => starts_line = value.flag() == Some(true),
            "value" | "node" => add_text(value, text, depth),
            "content" | "children" => {
                value.items().into_iter().for_each(|item| add_text(item, text, depth));
            }
            _ => {}
        }
    }
    if let Some(leaf) = leaf {
        if starts_line && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.push_str(&leaf);
    }
}

fn edits(name: &str, input: Json<'_>) -> Vec<Edit> {
    let replacement = |input: Json<'_>| {
        let path = input.get("filePath").string()?;
        let edit = replaced(&path, input.get("oldString"), input.get("newString"), false);
        Some(edit.unwrap_or_else(|| Edit::new(path, EditAction::Opaque)))
    };
    match name {
        "apply_patch" => patches::keeping_line_endings(&wire::text(input.get("input"))),
        "multi_replace_string_in_file" => {
            input.get("replacements").items().into_iter().filter_map(replacement).collect()
        }
        "create_file" => {
            let file = input.get("filePath").string().zip(input.get("content").text());
            let write = |(path, text)| Edit::write(path, FileText::Folded(text), None);
            Vec::from_iter(file.map(|(path, text)| write((path, (*text).into()))))
        }
        // Another model applies an `insert_edit_into_file`, so its arguments do not tell the result.
        "replace_string_in_file" | "insert_edit_into_file" | "edit_notebook_file" => {
            Vec::from_iter(replacement(input))
        }
        _ => Vec::new(),
    }
}
