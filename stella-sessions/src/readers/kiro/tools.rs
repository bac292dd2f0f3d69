//! Kiro's tools, their results and their edits, which are alike in every layout.

use crate::model::ToolKind::{self, Plan, Read, Shell, SubAgent};
use crate::model::{Edit, EditAction, FileText, ToolOutcome};
use crate::reader::{Builder, Json, wire};
use crate::readers::editors::{number_after, replaced, rewritten};

/// The tools of the CLI, of the classic CLI and the editor, and then the older editor's actions.
pub(super) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("shell", Shell, "command"),
    ("read", Read, ""),
    ("glob", Read, "pattern"),
    ("grep", Read, "pattern"),
    ("web_search", Read, "query"),
    ("web_fetch", Read, "url"),
    ("introspect", Read, "query"),
    ("write", ToolKind::Edit, ""),
    ("todo_list", Plan, "command"),
    ("thinking", Plan, ""),
    ("subagent", SubAgent, ""),
    ("use_subagent", SubAgent, ""),
    ("invoke_sub_agent", SubAgent, "name"),
    ("execute_bash", Shell, "command"),
    ("execute_cmd", Shell, "command"),
    ("execute_pwsh", Shell, "command"),
    ("fs_read", Read, ""),
    ("read_file", Read, ""),
    ("read_files", Read, "paths"),
    ("list_directory", Read, ""),
    ("file_search", Read, "query"),
    ("grep_search", Read, "query"),
    ("fs_write", ToolKind::Edit, ""),
    ("fs_append", ToolKind::Edit, ""),
    ("str_replace", ToolKind::Edit, ""),
    ("delete_file", ToolKind::Edit, "targetFile"),
    ("runCommand", Shell, "command"),
    ("readFiles", Read, ""),
    ("search", Read, "query"),
    ("getDiagnostics", Read, ""),
    ("create", ToolKind::Edit, ""),
    ("replace", ToolKind::Edit, ""),
    ("append", ToolKind::Edit, ""),
    ("delete", ToolKind::Edit, ""),
];

/// The result of a tool call. Its `parts` are each a string, or an object that a command left.
pub(super) fn result(out: &mut Builder, id: &str, outcome: ToolOutcome, parts: &[Json<'_>]) {
    let Some((name, kind)) = out.tool_of(id).get().map(|it| (it.name.clone(), it.kind)) else {
        return;
    };
    let text = Vec::from_iter(parts.iter().map(|&part| wire::text(part))).join("\n");
    let mut used = out.result(id, outcome, text.as_str());
    match kind {
        Shell => match parts.iter().find(|part| part.get("exit_status").is_present()) {
            Some(ran) => {
                let printed = ["stdout", "stderr"].map(|key| ran.get(key));
                used.exit_code(exit_code(ran.get("exit_status")))
                    .output(|| String::from_iter(printed.into_iter().filter_map(Json::text)));
            }
            None => {
                let last = text.trim_end().lines().next_back().unwrap_or_default();
                let recorded = parts.iter().find_map(|part| part.get("exitCode").parse());
                used.exit_code(recorded.or_else(|| number_after(last, "Exit Code:")));
            }
        },
        ToolKind::Edit => _ = used.edits(|input| edit(&name, input)),
        _ => {}
    }
}

/// A status that is written as `1`, `"1"` or `"exit status: 1"`.
fn exit_code(status: Json<'_>) -> Option<i32> {
    status.parse().or_else(|| status.word().rsplit(' ').next()?.parse().ok())
}

fn edit(name: &str, input: Json<'_>) -> Option<Edit> {
    let either = |one, other| input.get(one).or(input.get(other));
    let path = either("path", "file").or(input.get("targetFile")).string()?;
    if let Some(after) = input.get("modifiedContent").text() {
        return Some(rewritten(path, input.get("originalContent").string(), after.into_owned()));
    }
    let write = |text: String| Edit::write(&path, FileText::Folded(text.into()), None);
    let edit = match Some(input.get("command").word()).filter(|it| !it.is_empty()).unwrap_or(name) {
        "create" | "fs_write" => match input.get("file_text").text() {
            // The classic CLI ends the file with a newline.
            Some(text) => Some(write(format!("{}\n", text.strip_suffix('\n').unwrap_or(&text)))),
            None => either("content", "text").text().map(|text| write(text.into_owned())),
        },
        "strReplace" | "str_replace" => {
            let all = input.get("replaceAll").flag() == Some(true);
            replaced(&path, either("oldStr", "old_str"), either("newStr", "new_str"), all)
        }
        "delete" | "delete_file" => Some(Edit::delete(&path)),
        _ => None,
    };
    Some(edit.unwrap_or_else(|| Edit::new(path, EditAction::Opaque)))
}
