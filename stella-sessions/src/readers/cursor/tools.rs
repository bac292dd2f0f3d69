//! Cursor's tools, and the edits that their arguments ask for.

use crate::model::ToolKind::{self, Mcp, Plan, Read, Shell, SubAgent, Wait};
use crate::model::{Edit, FileText};
use crate::reader::{Json, wire};
use crate::readers::editors::replaced;
use crate::readers::patches;

/// The arguments that can name a file.
pub(super) const PATHS: [&str; 5] =
    ["relativeWorkspacePath", "path", "file_path", "target_file", "targetFile"];

/// The tools as the editor's database names them, and then as the model does in newer versions.
pub(super) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("run_terminal_cmd", Shell, "command"),
    ("run_terminal_command_v2", Shell, "command"),
    ("read_file", Read, ""),
    ("read_file_v2", Read, ""),
    ("read_lints", Read, "paths"),
    ("list_dir", Read, "relative_workspace_path"),
    ("list_dir", Read, "target_directory"),
    ("list_dir_v2", Read, "targetDirectory"),
    ("grep", Read, "pattern"),
    ("grep_search", Read, "query"),
    ("ripgrep_raw_search", Read, "pattern"),
    ("file_search", Read, "query"),
    ("glob_file_search", Read, "glob_pattern"),
    ("glob_file_search", Read, "globPattern"),
    ("codebase_search", Read, "query"),
    ("semantic_search_full", Read, "query"),
    ("web_search", Read, "search_term"),
    ("web_fetch", Read, "url"),
    ("edit_file", ToolKind::Edit, ""),
    ("edit_file_v2", ToolKind::Edit, ""),
    ("search_replace", ToolKind::Edit, ""),
    ("write", ToolKind::Edit, ""),
    ("apply_patch", ToolKind::Edit, ""),
    ("delete_file", ToolKind::Edit, ""),
    ("todo_write", Plan, ""),
    ("create_plan", Plan, ""),
    ("task_v2", SubAgent, "subagentType"),
    ("Shell", Shell, "command"),
    ("Await", Wait, ""),
    ("Read", Read, ""),
    ("ReadFile", Read, ""),
    ("ReadLints", Read, "paths"),
    ("LS", Read, "target_directory"),
    ("Grep", Read, "pattern"),
    ("Glob", Read, "glob_pattern"),
    ("SemanticSearch", Read, "query"),
    ("WebSearch", Read, "search_term"),
    ("WebFetch", Read, "url"),
    ("Write", ToolKind::Edit, ""),
    ("StrReplace", ToolKind::Edit, ""),
    ("ApplyPatch", ToolKind::Edit, ""),
    ("Delete", ToolKind::Edit, ""),
    ("TodoWrite", Plan, ""),
    ("CreatePlan", Plan, ""),
    ("AskQuestion", Plan, ""),
    ("Task", SubAgent, "subagent_type"),
    ("CallMcpTool", Mcp, "toolName"),
];

/// The file that these arguments name.
pub(super) fn path(input: Json<'_>) -> Option<String> {
    PATHS.iter().find_map(|key| input.get(key).string())
}

/// What a call with these arguments does to the file at `path`, as far as they tell.
pub(super) fn edits(name: &str, path: &str, input: Json<'_>) -> Vec<Edit> {
    let edit = match name {
        "write" | "Write" => {
            let contents = input.get("contents").text();
            contents.map(|text| Edit::write(path, FileText::Folded((*text).into()), None))
        }
        "search_replace" | "StrReplace" => {
            let all = input.get("replace_all").flag() == Some(true);
            replaced(path, input.get("old_string"), input.get("new_string"), all)
        }
        "delete_file" | "Delete" => Some(Edit::delete(path)),
        "apply_patch" | "ApplyPatch" => {
            let bare = String::from_utf8_lossy(input.bytes());
            let patch = Some(wire::text(input.get("patch"))).filter(|patch| !patch.is_empty());
            return patches::keeping_line_endings(&patch.unwrap_or(bare));
        }
        _ => None,
    };
    Vec::from_iter(edit)
}

/// A model by the name that a person knows. `default` is Cursor's own choice.
pub(super) fn model(recorded: String) -> String {
    if recorded == "default" { "auto".to_owned() } else { recorded }
}
