//! Droid.

use serde_json::{Value, json};
use stella_sessions::model::{Fact, History, Outcome, ToolOutcome};

use crate::support::{Home, sent};
use crate::{lines, read, spent, time};

fn message(id: &str, role: &str, content: Value, model: Option<&str>) -> Value {
    let message = json!({"role": role, "content": content, "modelId": model});
    json!({"type": "message", "id": id, "timestamp": time(1), "message": message})
}

fn turn(name: &str, model: &str) -> [Value; 3] {
    [
        message(&format!("{name}-prompt"), "user", json!(name), None),
        message(&format!("{name}-reply"), "assistant", json!("done"), Some(model)),
        json!({"type": "agent_turn_outcome", "reason": "completed"}),
    ]
}

fn home(forked_at: Option<&str>, records: &[Value]) -> Home {
    let start = json!({"type": "session_start", "id": "abc", "forkedAtMessageId": forked_at});
    let home = Home::new();
    home.write(".factory/sessions/-shop/abc.jsonl", lines(&[start]) + &lines(records));
    home
}

#[test]
fn usage_is_one_sum_that_names_a_model_only_if_there_was_one() {
    for (forked_at, model) in [(Some("one-reply"), Some("b")), (None, None), (Some("lost"), None)] {
        let home = home(forked_at, &[turn("one", "a"), turn("two", "b")].concat());
        assert!(!read(&home, "abc").records.has(Fact::Usage));
        let usage = json!({"inputTokens": 5, "cacheReadTokens": 90, "outputTokens": 7});
        let settings = json!({"model": "b", "tokenUsage": usage}).to_string();
        home.write(".factory/sessions/-shop/abc.settings.json", settings);

        let session = read(&home, "abc");
        assert_eq!(spent(&session), [(95, 7)]);
        let sum = session.loose_events[0].call().unwrap();
        assert_eq!((sum.is_aggregate, sum.model.as_deref()), (true, model));
        assert_eq!(session.turns[0].history == History::Inherited, model.is_some());
        assert_eq!(session.turns[0].outcome, Some(Outcome::Completed));
    }
}

#[test]
fn a_compaction_keeps_what_follows_its_anchor() {
    let compaction = json!({"type": "compaction_state", "timestamp": time(1), "summaryText": "gist",
        "anchorMessage": {"id": "one-prompt"}});
    let home = home(None, &[&turn("one", "a")[..], &[compaction], &turn("two", "a")].concat());
    assert_eq!(sent(&home.find("abc"))[1], ["user: gist", "assistant: done", "user: two"]);
}

#[test]
fn a_refused_command_is_told_from_a_failed_one() {
    let run = |id| json!({"type": "tool_use", "id": id, "name": "Execute", "input": {}});
    let error = |id, text| json!({"type": "tool_result", "tool_use_id": id, "is_error": true, "content": text});
    let results = json!([
        error("a", "insufficient permission to proceed"),
        error("b", "insufficient permission\n[Process exited with code 2]"),
    ]);
    let calls = message("calls", "assistant", json!([run("a"), run("b")]), Some("a"));
    let session = read(&home(None, &[calls, message("results", "user", results, None)]), "abc");
    let ends = Vec::from_iter(session.turns[0].tools().map(|(_, it)| (it.outcome, it.exit_code)));
    assert_eq!(ends, [(ToolOutcome::Denied, None), (ToolOutcome::Failed, Some(2))]);
}
