//! Tool calls, how they ended, and what they did to files.

use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{Abandoned, Denied, Failed, Ok};
use stella_sessions::model::{
    Depth, Edit, EditAction, EventKind, FileText, Session, ToolKind, UseKind,
};

use crate::build::Layout::{Early, Legacy, Paginated};
use crate::build::{Home, Rollout, exited, function_call, output, picked, read, tools};

fn started(layout: crate::build::Layout) -> Rollout {
    Rollout::new(layout, 1).start().typed("Go").clone()
}

fn edits(session: &Session) -> Vec<&Edit> {
    picked(session, |kind| match kind {
        EventKind::Edit(edit) => Some(&**edit),
        _ => None,
    })
}

#[test]
fn only_codexs_own_words_tell_how_a_call_ended() {
    let long = "é\"\\".repeat(2000);
    let wrapped = json!({"output": long, "metadata": {"exit_code": 2}}).to_string();
    for (name, text, outcome, body) in [
        ("exec_command", exited(0, "Rejected(\nExit code: 1"), Ok, Some("Rejected(\nExit code: 1")),
        ("exec_command", exited(0, "Exit code: 1\nOutput:\n"), Ok, Some("Exit code: 1\nOutput:\n")),
        ("exec_command", exited(3, &long), Failed, Some(&long)),
        ("shell", wrapped, Failed, Some(&long)),
        (
            "shell_command",
            "Exit code: 1\nWall time: 0 seconds\nOutput:\nx".into(),
            Failed,
            Some("x"),
        ),
        (
            "exec_command",
            "Wall time: 0 seconds\nOutput:\nExit code: 0\nOutput:\nx".into(),
            Ok,
            Some("x"),
        ),
        ("exec_command", "Process running with session ID 7\nOutput:\nx".into(), Ok, Some("x")),
        (
            "exec_command",
            "Wall time: 1.5 seconds\naborted by user".into(),
            Abandoned,
            Some("aborted by user"),
        ),
        ("exec_command", "aborted by user after 1.5s".into(), Abandoned, None),
        ("exec_command", "exec_command failed: CreateProcess { \"Rejected(".into(), Denied, None),
        ("exec_command", "approval policy is Never; reject command".into(), Denied, None),
        ("apply_patch", "patch rejected by user".into(), Denied, None),
        ("apply_patch", "apply_patch verification failed: in a:\nRejected(".into(), Failed, None),
        ("write_stdin", "write_stdin failed: Unknown process id".into(), Failed, None),
        ("update_plan", "unsupported call: update_plan".into(), Failed, None),
        ("mcp__logs__tail", r#"[{"text":"rejected by user"}]"#.into(), Ok, None),
    ] {
        let session = read(started(Legacy).tool(name, "{not json", &*text));
        let tool = tools(&session)[0];
        assert_eq!(
            (tool.outcome, tool.output.as_str()),
            (outcome, body.unwrap_or(&text)),
            "{text}"
        );
        assert_eq!(
            (tool.input.as_str(), tool.output_bytes),
            ("{not json", Some(text.len() as u64))
        );
    }
}

#[test]
fn a_repeated_call_looks_the_same_whatever_its_header_and_key_order() {
    let mut rollout = started(Paginated);
    rollout.tool("exec_command", r#"{"cmd":"ls","workdir":"a"}"#, exited(0, "x"));
    rollout.tool(
        "exec_command",
        r#"{"workdir": "a", "cmd": "ls"}"#,
        exited(0, "x").replace("1f", "2e"),
    );
    let session = read(rollout.tool("write_stdin", "{}", exited(0, "")));
    let [one, two, poll] = tools(&session).try_into().unwrap();
    assert_eq!((one.signature, &one.output), (two.signature, &two.output));
    assert_eq!(
        (one.kind, one.subject.as_str(), one.duration_ms),
        (ToolKind::Shell, "ls", Some(250))
    );
    assert_eq!(poll.kind, ToolKind::Wait);
}

#[test]
fn a_command_left_running_gets_its_exit_code_from_the_poll_that_saw_it_end() {
    let running = "Process running with session ID 7\nOutput:\n";
    let mut rollout = started(Legacy);
    rollout.tool("exec_command", "{}", running).tool("write_stdin", r#"{"session_id":7}"#, running);
    assert_eq!(tools(&read(&rollout))[0].exit_code, None);
    let session = read(rollout.tool("write_stdin", r#"{"session_id":7}"#, exited(2, "")));
    let command = tools(&session)[0];
    assert_eq!(
        (command.left_running, command.exit_code, command.duration_ms),
        (true, Some(2), Some(7000))
    );
}

#[test]
fn an_event_tells_a_refusal_from_an_interrupt_even_after_the_turn() {
    for (status, code, outcome) in [("declined", None, Denied), ("failed", Some(-1), Abandoned)] {
        let mut rollout = started(Paginated);
        let call = function_call("c", "exec_command", "{}");
        rollout.call(10, &[call], &[output("c", "aborted by user")]).abort().turn("Next", 20);
        let event =
            json!({"type": "CommandExecution", "id": "c", "status": status, "exit_code": code});
        let session = read(rollout.completed(event));
        assert_eq!(tools(&session).iter().map(|tool| tool.outcome).collect::<Vec<_>>(), [outcome]);
    }
}

#[test]
fn an_mcp_failure_shows_only_in_its_event() {
    let mut call = function_call("c", "level", "{}");
    call["namespace"] = "mcp__stock".into();
    let duration = json!({"secs": 2, "nanos": 5_000_000});
    for result in [json!({"Ok": {"content": [], "isError": true}}), json!({"Err": "gone"})] {
        let mut rollout = started(Legacy);
        let end = json!({"type": "mcp_tool_call_end", "call_id": "c", "result": result, "duration": duration});
        let session = read(rollout.item(call.clone()).event(end).item(output("c", "?")).count(10));
        let tool = tools(&session)[0];
        assert_eq!(
            (&*tool.name, tool.outcome, tool.duration_ms),
            ("mcp__stock__level", Failed, Some(2005))
        );
        assert_eq!(session.turns[0].uses[0].kind, UseKind::Mcp);
    }
}

#[test]
fn what_a_script_calls_is_nested_under_it() {
    let mut rollout = started(Paginated);
    rollout.item(
        json!({"type": "custom_tool_call", "call_id": "s", "name": "exec", "input": "run()"}),
    );
    rollout.usage_record(10).completed(json!({
        "type": "CommandExecution", "id": "exec-1", "command": ["/bin/bash", "-lc", "false"],
        "status": "failed", "exit_code": 1, "aggregated_output": "no",
    }));
    let changes = json!({"/work/shop/a": {"type": "add", "content": "x\n"}});
    rollout.completed(
        json!({"type": "FileChange", "id": "exec-2", "status": "completed", "changes": changes}),
    );
    let parts = [
        "Script completed\nWall time 0.5 seconds\nOutput:\n",
        r#"{"chunk_id":"1f","output":"no"}"#,
    ];
    let parts = parts.map(|text| json!({"type": "input_text", "text": text}));
    let session = read(rollout.item(output("s", parts.to_vec())));
    let seen = tools(&session).into_iter().map(|tool| {
        (
            tool.kind,
            tool.parent.as_deref(),
            tool.outcome,
            tool.subject.as_str(),
            tool.output.as_str(),
        )
    });
    let expected = [
        (ToolKind::Script, None, Ok, "run()", "no"),
        (ToolKind::Shell, Some("s"), Failed, "false", "no"),
        (ToolKind::Edit, Some("s"), Ok, "/work/shop/a", ""),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
    assert_eq!(edits(&session)[0].tool_call.as_deref(), Some("exec-2"));
    assert!(tools(&session)[2].input.as_str().contains("*** Add File: /work/shop/a\n+x\n"));
}

#[test]
fn the_task_board_is_the_last_plan_that_was_accepted() {
    let plan = |step| json!({"plan": [{"step": step, "status": "pending"}]}).to_string();
    let mut rollout = started(Legacy);
    rollout.tool("update_plan", &plan("Old"), "Plan updated");
    rollout.tool("update_plan", &plan("New"), "Plan updated");
    let session = read(rollout.tool("update_plan", &plan("Lost"), "unsupported call: update_plan"));
    assert_eq!(session.residue.tasks.iter().map(|task| &task.subject).collect::<Vec<_>>(), ["New"]);
}

const PATCH: &str = "*** Begin Patch\n*** Add File: new\n+one\n*** Delete File: old\n\
                     *** Update File: a\n*** Move to: b\n--- one\n+two\n*** End Patch";

fn patch_call() -> Value {
    json!({"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": PATCH})
}

#[test]
fn a_reported_patch_gives_its_true_hunks_once() {
    let hunks = "@@ -1 +1 @@\n--- one\r\n+two\n";
    let changes = json!({
        "/w/a": {"type": "update", "unified_diff": hunks, "move_path": "/w/b"},
        "/w/old": {"type": "delete", "content": "bye\n"},
    });
    for success in [true, false] {
        let end = json!({"type": "patch_apply_end", "call_id": "c", "success": success, "changes": changes});
        let mut rollout = started(Legacy);
        let session = read(rollout.item(patch_call()).event(end).item(output("c", "Success.")));
        assert_eq!(tools(&session)[0].subject.as_str(), "new\nold\na");
        let edits = edits(&session);
        assert_eq!(edits.len(), if success { 2 } else { 0 });
        if let [moved, deleted] = edits[..] {
            assert_eq!(moved.action, EditAction::Hunks { hunks: hunks.into() });
            assert_eq!(moved.moved_to.as_deref(), Some("/w/b".as_ref()));
            assert_eq!(deleted.before, Some(FileText::Verbatim("bye\n".into())));
        }
    }
}

#[test]
fn with_no_report_the_patch_itself_is_read_if_it_was_applied() {
    let shell = |command: String| {
        function_call("c", "shell_command", &json!({"command": command}).to_string())
    };
    let heredoc = format!("apply_patch <<'EOF'\n{PATCH}\nEOF");
    for (call, result, folder) in [
        (patch_call(), "Success.", Some("/work/shop")),
        (shell(format!("cd src && {heredoc}")), "Success.", Some("/work/shop/src")),
        (shell(format!("{heredoc}\nrm x")), "Success.", None),
        (patch_call(), "apply_patch verification failed", None),
    ] {
        let session = read(started(Early).call(10, &[call], &[output("c", result)]));
        let edits =
            edits(&session).into_iter().map(|edit| (edit.path.clone(), edit.action.clone()));
        let expected = folder.into_iter().flat_map(|folder| {
            let content = FileText::Verbatim("one\n".into());
            [
                (format!("{folder}/new").into(), EditAction::Write { content, existed: None }),
                (format!("{folder}/old").into(), EditAction::Delete),
                (
                    format!("{folder}/a").into(),
                    EditAction::LoosePatch { hunks: "@@\n--- one\n+two\n".into() },
                ),
            ]
        });
        assert_eq!(edits.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_long_output_has_its_size_and_its_start_where_only_actions_are_read() {
    let mut rollout = started(Legacy);
    let printed = format!("No: {}", "not in the café\n".repeat(900));
    rollout.tool("exec_command", r#"{"cmd": "rm a"}"#, printed.as_str());
    let session = Home::with(&[&rollout]).found().sessions[0].read(Depth::Actions);
    let tool = tools(&session)[0];
    assert_eq!(tool.output_bytes, Some(printed.len() as u64));
    assert!(tool.output.as_str().starts_with(&printed[..250]));
}
