use serde_json::json;

use crate::build::*;

pub fn sent(home: &Home) -> Vec<Vec<String>> {
    crate::support::sent(&home.found())
}

#[test]
fn a_call_sees_the_messages_as_they_stood_then() {
    let tool = finished(scheduled("t", "glob", json!({"pattern": "*"})), "success", "a.py");
    let call = json!({"functionCall": {"id": "t", "name": "glob", "args": {"pattern": "*"}}});
    let updates = json!([
        {"id": "c", "content": [{"text": "<session_context>new"}]},
        {"id": "g1", "content": [{"text": "Hm", "thought": true}, {"text": "Looking"}, call]},
    ]);
    let sent = sent(&Home::with(&[
        user("c", "<session_context>old"),
        user("u1", "Go"),
        reply("g1", "Looking", std::slice::from_ref(&tool)),
        result("r", &tool),
        reply("g2", "Done", &[]),
        json!({"$patch": {"updates": updates, "removeIds": ["g2"]}}),
        reply("g3", "Again", &[]),
    ]));
    let first = "user: <session_context>old\nGo";
    let asked = "assistant: Looking\n→ tool_call t glob {\"pattern\":\"*\"}";
    let answered = "tool: ← tool_result t\na.py";
    assert_eq!(sent[0], [first]);
    assert_eq!(sent[1], [first, asked, answered]);
    assert_eq!(sent[2], ["user: <session_context>new\nGo", asked, answered]);
}

#[test]
fn a_rewind_takes_its_messages_out() {
    let sent = sent(&Home::with(&[
        user("u1", "One"),
        reply("g1", "Done", &[]),
        json!({"$rewindTo": "u1"}),
        user("u2", "Two"),
        reply("g2", "Done", &[]),
    ]));
    assert_eq!(sent, [["user: One"], ["user: Two"]]);
}
