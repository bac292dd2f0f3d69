use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{self, Abandoned, Denied, Failed};
use stella_sessions::model::{Edit, EditAction, Event, EventKind, FileText, ToolCall};

use crate::build::*;

const TIMED_OUT: &str = "Command was automatically cancelled because it exceeded the timeout.";

fn events(tool: Value) -> Vec<Event> {
    Home::with(&[user("u", "Go"), reply("g", "", &[tool])]).read().turns.remove(0).events
}

fn read(tool: Value) -> ToolCall {
    events(tool)[1].tool().unwrap().clone()
}

fn shell(status: &str, text: &str) -> Value {
    finished(scheduled("t", "run_shell_command", json!({"command": "make"})), status, text)
}

#[test]
fn a_command_ends_as_its_trailer_says() {
    let old = "Command: make\nDirectory: (root)\nOutput: no\nError: (none)\nExit Code: 2\n\
               Signal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 7";
    let wrapped = "<untrusted_context>\nOutput: no\nExit Code: 2\nProcess Group PGID: 7\n\
                   </untrusted_context>";
    for (text, outcome, code, output) in [
        (old, Failed, Some(2), "no"),
        (wrapped, Failed, Some(2), "no"),
        ("Output: (empty)\nProcess Group PGID: 7", ToolOutcome::Ok, Some(0), ""),
        ("Output: a\nError: b\nProcess Group PGID: 7", ToolOutcome::Ok, Some(0), "a\nError: b"),
        (&wrapped.replacen('>', " source=\"shell_remote\">", 1), Failed, Some(2), "no"),
        (&format!("Output too large. See a.txt\n{wrapped}"), Failed, Some(2), "no"),
        ("Output too large. See a.txt\n...no\nExit Code: 2", Failed, Some(2), "...no"),
        (TIMED_OUT, Failed, None, TIMED_OUT),
        ("Output: a\nSignal: 9\nProcess Group PGID: 7", Failed, None, "a"),
    ] {
        let call = read(shell("success", text));
        assert_eq!((call.outcome, call.exit_code, call.output.as_str()), (outcome, code, output));
    }
}

#[test]
fn a_command_that_prints_a_trailer_has_not_failed() {
    let mut tool = shell("success", "Output: log\nExit Code: 1\nProcess Group PGID: 7");
    tool["resultDisplay"] = "log\nExit Code: 1".into();
    assert_eq!(read(tool).outcome, ToolOutcome::Ok);
}

#[test]
fn a_refusal_is_no_failure() {
    for (status, text, outcome) in [
        ("error", "Tool execution denied by policy.", Denied),
        ("cancelled", "[Operation Cancelled] Reason: User denied execution.", Denied),
        ("error", "Tool execution blocked: not here", Denied),
        ("cancelled", "[Operation Cancelled]", Abandoned),
        ("error", "EACCES: permission denied", Failed),
    ] {
        assert_eq!(read(shell(status, text)).outcome, outcome, "{text}");
    }
}

#[test]
fn an_mcp_tool_gets_the_common_name() {
    let mut tool = scheduled("t", "mcp_my_db_find_row", json!({}));
    tool["displayName"] = "find_row (my_db MCP Server)".into();
    assert_eq!(read(tool).mcp(), Some(("my_db", "find_row")));
}

fn edit(status: &str, shown: Value) -> Option<Edit> {
    let mut tool = finished(scheduled("t", "write_file", json!({"file_path": "a"})), status, "");
    tool["resultDisplay"] = shown;
    events(tool).into_iter().find_map(|event| match event.kind {
        EventKind::Edit(edit) => Some(*edit),
        _ => None,
    })
}

#[test]
fn only_a_new_file_has_sure_line_endings() {
    let shown = |is_new| json!({"originalContent": "", "newContent": "b\n", "isNewFile": is_new});
    let write = |content, existed| EditAction::Write { content, existed: Some(existed) };
    let created = edit("success", shown(true)).unwrap();
    assert_eq!(created.action, write(FileText::Verbatim("b\n".into()), false));
    assert_eq!((created.before, created.path), (None, "a".into()));
    let changed = edit("success", shown(false)).unwrap();
    assert_eq!(changed.action, write(FileText::Folded("b\n".into()), true));
    assert_eq!(changed.before, Some(FileText::Folded("".into())));
    assert_eq!(edit("success", json!("Done")).unwrap().action, EditAction::Opaque);
    assert_eq!(edit("error", shown(true)), None);
}
