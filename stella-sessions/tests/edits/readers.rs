//! Records that no recording has, from the transcript to the replay.

use std::fs;

use serde_json::{Value, json};
use stella_sessions::edits::{Changes, Doubt, GapKind, Replay};
use stella_sessions::model::Depth;
use stella_sessions::{Catalog, Environment};

use crate::script::sides;
use crate::support::read_all;

const ID: &str = "11111111-1111-4111-8111-111111111111";

/// The changes of each turn of the transcript at `path` in a home.
fn changes(path: &str, lines: impl Iterator<Item = Value>) -> Vec<Changes> {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let stamped = lines.enumerate().map(|(index, mut line)| {
        line["timestamp"] = json!(format!("2026-01-01T00:00:{index:02}.500Z"));
        format!("{line}\n")
    });
    fs::write(file, stamped.collect::<String>()).unwrap();
    let session = read_all(&Catalog::new(Environment::at(home.path())), Depth::Full).remove(0);
    let replay = Replay::new(&session);
    session.turns.iter().map(|turn| replay.turn(turn.number)).collect()
}

fn kinds(changes: &Changes) -> Vec<GapKind> {
    changes.gaps.iter().map(|gap| gap.kind).collect()
}

fn claude(groups: &[Vec<Value>]) -> Vec<Changes> {
    let lines = groups.concat().into_iter().zip(0_u32..).map(|(mut line, index)| {
        line["uuid"] = json!(format!("u{index}"));
        line["parentUuid"] = json!(index.checked_sub(1).map(|parent| format!("u{parent}")));
        (line["sessionId"], line["cwd"]) = (json!(ID), json!("/shop"));
        line
    });
    changes(&format!(".claude/projects/-shop/{ID}.jsonl"), lines)
}

fn prompt() -> Vec<Value> {
    vec![json!({"type": "user", "message": {"role": "user", "content": "Go on."}})]
}

fn call(name: &str, input: Value, result: Value) -> Vec<Value> {
    let used = json!({"type": "tool_use", "id": name, "name": name, "input": input});
    let answer = json!({"type": "tool_result", "tool_use_id": name, "content": "Done."});
    vec![
        json!({"type": "assistant", "message": {"id": name, "model": "m", "content": [used]}}),
        json!({"type": "user", "message": {"content": [answer]}, "toolUseResult": result}),
    ]
}

#[test]
fn an_edit_that_makes_a_file_does_not_prove_that_it_was_empty() {
    let input = json!({"file_path": "/shop/f", "old_string": "", "new_string": "x"});
    let turns = claude(&[prompt(), call("Edit", input, json!({"originalFile": ""}))]);
    assert_eq!(sides(&turns[0].files[0]), ("-", "x", Some(Doubt::MayHaveExisted)));
}

#[test]
fn a_hook_after_an_edit_may_have_changed_the_file() {
    for (event, doubt) in [("PostToolUse", Some(Doubt::Command)), ("UserPromptSubmit", None)] {
        let input = json!({"file_path": "/shop/f", "content": "x"});
        let hook = json!({"type": "attachment", "attachment": {"type": "hook_success", "hookEvent": event}});
        let turns =
            claude(&[prompt(), call("Write", input, json!({"type": "create"})), vec![hook]]);
        assert_eq!(sides(&turns[0].files[0]), ("-", "x", doubt));
    }
}

#[test]
fn a_background_command_reaches_into_the_next_turn() {
    let started = call("Bash", json!({"command": "make watch"}), json!({"backgroundTaskId": "b"}));
    assert_eq!(kinds(&claude(&[prompt(), started, prompt()])[1]), [GapKind::Background]);
}

#[test]
fn so_does_a_command_that_codex_left_running() {
    let line = |kind, payload| json!({"type": kind, "payload": payload});
    let turn = |id| line("event_msg", json!({"type": "task_started", "turn_id": id}));
    let typed = || line("event_msg", json!({"type": "user_message", "message": "Go on."}));
    let arguments = json!({"cmd": "make watch"}).to_string();
    let output = "Wall time: 1.0 seconds\nProcess running with session ID 7\nOutput:\n";
    let lines = [
        line("session_meta", json!({"id": ID, "cwd": "/shop"})),
        turn("1"),
        typed(),
        line(
            "response_item",
            json!({"type": "function_call", "name": "exec_command", "call_id": "c", "arguments": arguments}),
        ),
        line(
            "response_item",
            json!({"type": "function_call_output", "call_id": "c", "output": output}),
        ),
        turn("2"),
        typed(),
    ];
    let path = format!(".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{ID}.jsonl");
    assert_eq!(kinds(&changes(&path, lines.into_iter())[1]), [GapKind::Background]);
}

#[test]
fn what_a_command_was_noticed_to_change_is_listed_and_is_no_tools_edit() {
    let hunk = |old: [u8; 2], lines: &[&str]| json!([{"oldStart": old[0], "oldLines": old[1], "newStart": 1, "newLines": 1, "lines": lines}]);
    let files = json!([
        {"filePath": "/shop/a", "hunks": hunk([1, 1], &["-1", "+2"])},
        {"filePath": "/shop/b", "hunks": hunk([0, 0], &["+new"])},
    ]);
    let report = json!({"bashEditDiff": {"files": files, "changedFiles": ["/shop/a", "/shop/c"]}});
    let turn = &claude(&[prompt(), call("Bash", json!({"command": "make"}), report)])[0];
    let [a, b, c] = &turn.files[..] else { panic!("{:?}", turn.files) };
    assert_eq!(a.hunks.as_deref(), Some("@@ -1 +1 @@\n-1\n+2\n"));
    assert_eq!(sides(b), ("-", "new\n", Some(Doubt::Unconfirmed)));
    assert_eq!((sides(c), kinds(turn)), (("?", "?", Some(Doubt::NoContent)), vec![GapKind::Shell]));
}

#[test]
fn a_notebook_edit_is_the_whole_file_or_else_the_cell() {
    let input = json!({"notebook_path": "/shop/n.ipynb", "new_source": "x = 1"});
    let whole = json!({"original_file": "{}", "updated_file": "{ }"});
    let turn = &claude(&[prompt(), call("NotebookEdit", input.clone(), whole)])[0];
    assert_eq!(sides(&turn.files[0]), ("{}", "{ }", None));
    let turn = &claude(&[prompt(), call("NotebookEdit", input, json!({}))])[0];
    assert!(turn.files[0].hunks.as_ref().unwrap().ends_with("+x = 1\n"));
}
