use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{self, Denied, Failed};
use stella_sessions::model::{ReportDetail, ToolKind, Turn};

use crate::build::*;

fn read(keys: Value) -> Turn {
    Home::with(&[turn(1, keys)]).read().turns.remove(0)
}

fn tool(keys: Value) -> Value {
    with(json!({"name": "bash", "ok": true, "ms": 1}), keys)
}

#[test]
fn a_failure_is_known_and_filed_by_astras_rules() {
    let failing = |error: &str| json!({"ok": false, "error": error});
    let typed =
        |disposition: &str, error| with(failing(error), json!({"disposition": disposition}));
    for (keys, outcome, expected) in [
        (json!({"result_preview": "the \"error\" is gone"}), ToolOutcome::Ok, None),
        (json!({"result_preview": "{\"a\": 1, \"error\": null}"}), ToolOutcome::Ok, None),
        (json!({"result_preview": "⚠ git returned an error"}), Failed, Some("unknown")),
        (json!({"result_preview": "{ \"error\": \"path is required"}), Failed, Some("tool_error")),
        (json!({"result_preview": "{\"a\":1,\"status\": \"failed\"}"}), Failed, Some("unknown")),
        (failing("Error: SAFETY GUARD"), Denied, Some("safety_guard")),
        (failing("Error: denied by rule 3"), Denied, Some("permission_denied")),
        (failing("Permission denied (os error 13)"), Failed, Some("permission_denied")),
        (typed("executed", "Permission denied"), Failed, Some("tool_error")),
        (typed("rejected", "No."), Denied, Some("permission_denied")),
        (typed("rejected", "Approval is required"), Denied, Some("permission_denied")),
        (typed("rejected", "Invalid input: no path"), Failed, Some("tool_error")),
        (json!({"disposition": "rejected"}), Denied, Some("permission_denied")),
        (failing("The user REJECTED it"), Denied, Some("permission_denied")),
    ] {
        let turn = read(json!({"tool_calls": [tool(keys.clone())]}));
        let (event, call) = turn.tools().next().unwrap();
        let detail = &event.report.as_ref().unwrap().detail;
        let ReportDetail::Tool { category, .. } = detail else { panic!("{detail:?}") };
        assert_eq!((call.outcome, *category), (outcome, expected), "{keys}");
    }
}

#[test]
fn the_fullest_sound_count_wins() {
    let records =
        json!([tool(json!({"result_class": "noop_or_cached"})), tool(json!({"ok": false}))]);
    let sound = json!({"requested": 6, "executed": 3, "succeeded": 2, "failed": 1, "rejected": 1, "reused": 2});
    let unsound = with(sound.clone(), json!({"requested": 9}));
    for (keys, expected) in [
        (json!({"tool_count": 4}), (4, 0, 0)),
        (json!({"tool_count": 4, "tool_calls": records}), (1, 1, 1)),
        (json!({"tool_outcomes": sound, "tool_calls": records}), (4, 2, 2)),
        (json!({"tool_outcomes": unsound, "tool_calls": records}), (1, 1, 1)),
    ] {
        let counts = read(keys).report.unwrap().tools;
        assert_eq!((counts.ok, counts.failed, counts.idle), expected);
    }
}

#[test]
fn a_tool_call_follows_the_round_that_asked_for_it() {
    let asking = |number| with(round(1, number, 1), json!({"tool_calls_returned": 1}));
    for tools in
        [[0, 1].map(|round| tool(json!({"round": round}))), [0, 1].map(|_| tool(json!({})))]
    {
        let lines = [turn(1, json!({"tool_calls": tools})), asking(0), asking(1), round(1, 2, 1)];
        let session = Home::with(&lines).read();
        let calls = session.turns[0].events_by_call().filter(|(_, event)| event.tool().is_some());
        assert_eq!(Vec::from_iter(calls.map(|(call, _)| call)), [Some(1), Some(2)]);
    }
}

#[test]
fn calls_whose_arguments_are_cut_are_not_the_same() {
    for (preview, same) in [("ls", true), ("grep a very long…", false)] {
        let call = tool(json!({"args_preview": preview}));
        let turn = read(json!({"tool_calls": [call, call]}));
        let signatures = Vec::from_iter(turn.tools().map(|(_, tool)| tool.signature));
        assert_eq!(signatures[0] == signatures[1], same);
    }
}

#[test]
fn tools_have_their_kinds_and_a_placeholder_is_none() {
    let named =
        |name, arguments: Value| tool(json!({"name": name, "args_full": arguments.to_string()}));
    let turn = read(json!({"tool_calls": [
        named("multi_edit", json!({"path": "a.rs"})),
        named("(surgically_removed)", json!({})),
        named("delete_file", json!({"path": "b.rs"})),
        named("git", json!({"action": "commit", "args": ["--amend"]})),
    ]}));
    assert_eq!(
        Vec::from_iter(turn.tools().map(|(_, tool)| (tool.kind, tool.subject.as_str()))),
        [
            (ToolKind::Edit, "a.rs"),
            (ToolKind::Edit, "b.rs"),
            (ToolKind::Shell, "git commit --amend")
        ]
    );
}
