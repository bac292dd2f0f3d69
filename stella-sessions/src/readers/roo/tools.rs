//! The tool calls of tasks, which are blocks or XML, their results and their edits.

use jiff::Timestamp;

use crate::model::ToolKind::{self, Mcp, Plan, Read, Shell, Skill, SubAgent};
use crate::model::{Edit, EditAction, FileText, ToolOutcome};
use crate::reader::wire::{self, Block};
use crate::reader::{Builder, Json};
use crate::readers::cline::task_tools::{calls_in, take_result};
use crate::readers::editors::{number_after, replaced, within};
use crate::readers::patches;

pub(in crate::readers) const TOOLS: &[(&str, ToolKind, &str)] = &[
    ("execute_command", Shell, "command"),
    ("read_command_output", Read, "artifact_id"),
    ("read_file", Read, "path"),
    ("list_files", Read, "path"),
    ("search_files", Read, "regex"),
    ("codebase_search", Read, "query"),
    ("list_code_definition_names", Read, "path"),
    ("fetch_instructions", Read, "task"),
    ("browser_action", Read, "action"),
    ("write_to_file", ToolKind::Edit, "path"),
    ("apply_diff", ToolKind::Edit, "path"),
    ("insert_content", ToolKind::Edit, "path"),
    ("search_and_replace", ToolKind::Edit, "path"),
    ("search_replace", ToolKind::Edit, "file_path"),
    ("edit", ToolKind::Edit, "file_path"),
    ("edit_file", ToolKind::Edit, "file_path"),
    ("edit_file", ToolKind::Edit, "target_file"),
    ("fast_edit_file", ToolKind::Edit, "target_file"),
    ("delete_file", ToolKind::Edit, "path"),
    ("apply_patch", ToolKind::Edit, ""),
    ("new_task", SubAgent, "mode"),
    ("skill", Skill, "skill"),
    ("use_mcp_tool", Mcp, "tool_name"),
    ("access_mcp_resource", Read, "uri"),
    ("ask_followup_question", Plan, "question"),
    ("attempt_completion", Plan, ""),
    ("switch_mode", Plan, "mode_slug"),
    ("update_todo_list", Plan, ""),
];

/// How a result starts that is no success, where it is not JSON with a status.
const OPENINGS: [(&str, ToolOutcome); 8] = [
    ("The user denied", ToolOutcome::Denied),
    ("Changes were rejected by the user", ToolOutcome::Denied),
    ("Access to ", ToolOutcome::Denied),
    ("Skipping tool", ToolOutcome::Abandoned),
    ("Task was interrupted", ToolOutcome::Abandoned),
    ("The tool execution failed", ToolOutcome::Failed),
    ("Unable to apply diff", ToolOutcome::Failed),
    ("Error", ToolOutcome::Failed),
];
/// What a result says if the file is not as the arguments would have left it.
const DEVIATIONS: [&str; 3] =
    ["unable to apply all diff parts", "user_edits", "The user made the following"];

/// Describes the reply with this `number`, and the results in the messages that follow it. Gives
/// the ids of the tool calls that started a task.
pub(super) fn exchange(
    out: &mut Builder,
    number: usize,
    reply: Json<'_>,
    later: &[Json<'_>],
    finished_at: Option<Timestamp>,
) -> Vec<String> {
    out.answer(reply);
    let mut asked = Vec::new();
    for block in wire::blocks(reply) {
        match block {
            Block::ToolCall { id, name, .. } => asked.push((id.word().to_owned(), name.word())),
            Block::Text(text) => {
                for (name, arguments) in calls_in(&text.text().unwrap_or_default(), TOOLS) {
                    let id = format!("xml-{number}-{}", asked.len());
                    let input = serde_json::to_string(&arguments).unwrap_or_default();
                    out.unsent(|out| _ = out.tool(&id, name, input));
                    asked.push((id, name));
                }
            }
            _ => {}
        }
    }
    out.at(finished_at.max(out.time()));
    let blocks = Vec::from_iter(later.iter().flat_map(|&content| wire::blocks(content)));
    let mut texts = Vec::from_iter(blocks.iter().filter_map(|block| match block {
        Block::Text(text) => text.text(),
        _ => None,
    }));
    for (id, name) in &asked {
        let by_id = blocks.iter().find_map(|block| match block {
            Block::ToolResult { id: of, output, is_error, .. } if of.word() == id => {
                Some((wire::text(*output).into_owned(), *is_error))
            }
            _ => None,
        });
        // What ends a task gets a result only if the task goes on.
        let ending = || (*name == "attempt_completion").then(String::new);
        let by_heading = || Some((take_result(&mut texts, name).or_else(ending)?, false));
        if let Some((body, is_error)) = by_id.or_else(by_heading) {
            out.unsent(|out| result(out, id, name, &body, is_error));
        }
    }
    asked.into_iter().filter(|(_, name)| *name == "new_task").map(|(id, _)| id).collect()
}

fn result(out: &mut Builder, id: &str, name: &str, body: &str, is_error: bool) {
    let opening = OPENINGS.iter().find(|(words, _)| body.starts_with(words)).map(|it| it.1);
    let outcome = match Json::new(body.as_bytes()).get("status").word() {
        "denied" => ToolOutcome::Denied,
        "error" => ToolOutcome::Failed,
        _ => opening.unwrap_or(if is_error { ToolOutcome::Failed } else { ToolOutcome::Ok }),
    };
    let mut used = out.result(id, outcome, body);
    if name == "execute_command" {
        let (heading, output) = body.split_once("Output:\n").unwrap_or((body, body));
        used.exit_code(number_after(heading, "Exit code:")).output(|| output);
    }
    if used.get().is_some_and(|tool| tool.kind == ToolKind::Edit) {
        let deviates = DEVIATIONS.iter().any(|words| body.contains(words));
        used.edits(|input| {
            let mut edits = edits(name, input, body);
            edits.iter_mut().filter(|_| deviates).for_each(|it| it.action = EditAction::Opaque);
            edits
        });
    }
}

fn edits(name: &str, input: Json<'_>, result: &str) -> Vec<Edit> {
    if name == "apply_patch" {
        return patches::keeping_line_endings(&wire::text(input.get("patch")));
    }
    let Some(path) =
        input.get("path").or(input.get("file_path")).or(input.get("target_file")).string()
    else {
        return Vec::new();
    };
    let edits = match name {
        "delete_file" => Some(vec![Edit::delete(&path)]),
        "write_to_file" => input.get("content").text().map(|content| {
            let json = Json::new(result.as_bytes()).get("operation").word();
            let existed = match within(result, "operation").unwrap_or(json) {
                "created" => Some(false),
                "modified" => Some(true),
                _ => None,
            };
            vec![Edit::write(&path, FileText::Folded((*content).into()), existed)]
        }),
        "apply_diff" => input.get("diff").text().and_then(|diff| blocks(&path, &diff)),
        _ => {
            let all = input.get("replace_all").flag() == Some(true)
                || input.get("expected_replacements").count() > Some(1);
            replaced(&path, input.get("old_string"), input.get("new_string"), all)
                .map(|it| vec![it])
        }
    };
    edits.unwrap_or_else(|| vec![Edit::new(path, EditAction::Opaque)])
}

/// The replacements in the blocks of an `apply_diff`, if each has some text to find.
fn blocks(path: &str, diff: &str) -> Option<Vec<Edit>> {
    let diff = diff.replace("\r\n", "\n");
    let edits = diff.split("<<<<<<< SEARCH").skip(1).map(|block| {
        let (old, new) = block.split_once("\n>>>>>>> REPLACE")?.0.split_once("\n=======")?;
        let mut old = old.split_once('\n')?.1;
        while old.starts_with(":start_line:") || old.starts_with(":end_line:") {
            old = old.split_once('\n')?.1;
        }
        let old = Some(old.strip_prefix("-------\n").unwrap_or(old)).filter(|it| !it.is_empty())?;
        // A block with nothing to put in takes its lines away whole.
        Some(match new.strip_prefix('\n') {
            Some(new) => Edit::replace(path, old, new, false),
            None => Edit::replace(path, format!("{old}\n"), "", false),
        })
    });
    edits.collect::<Option<Vec<_>>>().filter(|edits| !edits.is_empty())
}
