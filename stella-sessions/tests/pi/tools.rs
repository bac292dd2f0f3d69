use serde_json::{Value, json};
use stella_sessions::edits::Replay;
use stella_sessions::model::{Fidelity, ToolOutcome};

use crate::build::*;

#[test]
fn a_command_ends_as_its_result_says() {
    use ToolOutcome::{Abandoned, Failed};
    for (text, is_error, details, ending) in [
        ("ok", false, Value::Null, (ToolOutcome::Ok, Some(0))),
        ("no\n\nCommand exited with code 2", true, Value::Null, (Failed, Some(2))),
        ("Command timed out after 5 seconds", true, Value::Null, (Failed, None)),
        ("Command aborted", true, Value::Null, (Abandoned, None)),
        ("no", false, json!({"status": "completed", "exitCode": 1}), (Failed, Some(1))),
        ("", false, json!({"status": "failed", "exitCode": null}), (Failed, None)),
        ("", false, json!({"status": "running"}), (ToolOutcome::Ok, None)),
    ] {
        let ended = with(result("bash", text, details), "/message/isError", is_error);
        let session = Home::with(&[user("Go"), ask("bash", json!({})), ended]).read();
        let (_, tool) = session.turns[0].tools().next().unwrap();
        assert_eq!((tool.outcome, tool.exit_code), ending, "{text}");
    }
}

/// The fidelity of the one file that these entries change, and its text afterwards.
fn changed(entries: &[Value]) -> (Fidelity, Option<String>) {
    let session = Home::with(&[&[user("Go")], entries].concat()).read();
    let file = Replay::new(&session).turn(1).files.remove(0);
    (file.fidelity, file.after.bytes().map(|bytes| String::from_utf8_lossy(bytes).into()))
}

#[test]
fn an_edit_is_exact_only_after_a_whole_read() {
    let edits = json!([{"oldText": "a", "newText": "b"}, {"oldText": "b", "newText": "c"}]);
    let patch = "--- f\n+++ f\n@@ -1,2 +1,2 @@\n-a\n-b\n+b\n+c\n";
    let after = |read: Value| {
        changed(&[
            ask("read", read),
            result("read", "a\r\nb\r\n", Value::Null),
            ask("edit", json!({"path": "@f", "edits": edits})),
            result("edit", "", json!({"patch": patch})),
        ])
    };
    assert_eq!(after(json!({"path": "f"})), (Fidelity::Exact, Some("b\r\nc\r\n".into())));
    assert_ne!(after(json!({"path": "f", "limit": 2})).0, Fidelity::Exact);
}

#[test]
fn oh_my_pis_edit_is_its_whole_file_before_and_after() {
    let details = json!({"op": "update", "path": "f", "oldText": "a\r\n", "newText": "b\r\n"});
    let entries = [ask("edit", json!({"input": "PUT 1.=1:"})), result("edit", "", details)];
    assert_eq!(changed(&entries), (Fidelity::Exact, Some("b\r\n".into())));
}

#[test]
fn a_script_has_its_own_calls_as_children() {
    let write = json!({"id": "t/1", "name": "write", "status": "ok", "arguments": {"path": "f", "content": "x"}});
    let ran = with(
        result("codemode", "", Value::Null),
        "/message/nestedCalls",
        json!({"calls": [write]}),
    );
    assert_eq!(changed(&[ask("codemode", json!({})), ran]).1.as_deref(), Some("x"));
}
