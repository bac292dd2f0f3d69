use serde_json::{Value, json};
use stella_sessions::SessionRef;
use stella_sessions::model::ToolOutcome::{Denied, Failed, Ok, Unfinished};
use stella_sessions::model::{Depth, Fact, Fidelity};

use crate::build::*;

fn messages() -> Value {
    let call =
        |id| json!({"id": id, "function": {"name": "bash", "arguments": r#"{"command":"ls"}"#}});
    let result = |id, text| json!({"role": "tool", "tool_call_id": id, "content": text});
    json!([
        {"role": "system", "content": "Be useful."},
        {"role": "user", "content": "One"},
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": [{"type": "text", "text": "Two"}]},
        {"role": "assistant", "content": null, "tool_calls": (["a", "b", "c", "d"].map(call))},
        result("b", "Error: no such folder"),
        result("a", "a.rs"),
        result("c", "The user REJECTED it"),
    ])
}

fn claim(name: &str, text: &str) -> (Home, Option<SessionRef>) {
    let home = Home::new();
    let found = home.catalog().claim(&home.write(name, text)).ok();
    (home, found)
}

#[test]
fn a_dump_or_a_checkpoint_gives_its_messages_and_tool_calls_and_no_usage() {
    let dump = |schema, key: &str| json!({"schema": schema, "session_id": "abc", key: messages()});
    for (name, document) in [
        ("debug-abc-turn2-full.json", dump("astra-debug-turn-full-v1", "messages")),
        ("renamed.json", dump("astra-debug-turn-delta-v1", "added")),
        ("0002-heavy.json", messages()),
    ] {
        let (_home, found) = claim(name, &format!("{document:#}"));
        let (session, mut contexts) = found.unwrap().open(Depth::Full);
        let prompts = Vec::from_iter(session.turns.iter().map(|turn| turn.prompt.as_str()));
        assert_eq!((session.agent.name, prompts), ("astra", vec!["One", "Two"]));
        let tools = Vec::from_iter(session.turns[1].tools().map(|(_, tool)| tool));
        assert_eq!(
            Vec::from_iter(tools.iter().map(|it| it.outcome)),
            [Ok, Failed, Denied, Unfinished]
        );
        assert_eq!((tools[0].subject.as_str(), tools[0].output.as_str()), ("ls", "a.rs"));
        assert!(!session.records.has(Fact::Usage) && session.problems.is_empty());

        let context = contexts.rebuild(session.calls().nth(1).unwrap());
        assert_eq!((context.messages.len(), context.fidelity), (4, Fidelity::Approximate));
    }
}

#[test]
fn a_cut_dump_gives_its_start_and_other_json_is_not_claimed() {
    let text = format!(r#"{{"schema":"astra-debug-turn-full-v1","messages":{}}}"#, messages());
    let (_home, found) = claim("debug.json", &text[..text.find("Two").unwrap()]);
    let session = found.unwrap().read(Depth::Totals);
    assert_eq!((session.turns.len(), session.problems.len()), (1, 1));
    assert!(claim("chat.json", &messages().to_string()).1.is_none());
}
