use serde_json::{Value, json};
use stella_sessions::context::Context;
use stella_sessions::model::{Depth, Fidelity};

use crate::build::*;

fn contexts(lines: &[Value]) -> Vec<Context> {
    let home = Home::with(lines);
    let (session, mut contexts) = home.found().open(Depth::Totals);
    session.calls().map(|call| contexts.rebuild(call)).collect()
}

fn texts(context: &Context) -> Vec<&str> {
    context.messages.iter().map(|message| message.content.as_str()).collect()
}

fn said(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

fn commit(kind: &str, messages: &[Value]) -> Value {
    json!({"conversation_commit": {"delta": {"kind": kind, "messages": messages}}})
}

#[test]
fn commits_give_a_partial_context() {
    let call = json!({"id": "t", "function": {"name": "bash", "arguments": "{}"}});
    let asking = json!({"role": "assistant", "content": null, "tool_calls": [call]});
    let result = json!({"role": "tool", "tool_call_id": "t", "content": "ok"});
    let first = [said("user", "One"), asking, result, said("assistant", "Done")];
    let summed = [said("assistant", "Summary"), said("user", "Three"), said("assistant", "Done")];
    let all = contexts(&[
        round(1, 0, 1),
        round(1, 1, 1),
        turn(1, commit("append", &first)),
        turn(2, json!({"type": "turn_error", "tokens_in": 1})),
        turn(3, commit("replace", &summed)),
        turn(4, commit("append", &[said("user", "Four"), said("assistant", "Done")])),
    ]);
    let (asked, answered) = ("→ tool_call t bash {}", "← tool_result t\nok");
    let expected: [&[&str]; 5] = [
        &["One"],
        &["One", asked, answered],
        &["One", asked, answered, "Done", "Prompt 2"],
        &["Summary", "Three"],
        &["Summary", "Three", "Done", "Four"],
    ];
    assert_eq!(Vec::from_iter(all.iter().map(texts)), expected);
    assert!(all.iter().all(|one| one.fidelity == Fidelity::Approximate && !one.system_recorded));
}

fn request(second: i64, prompt: &str) -> Value {
    let tools = json!([{"type": "function", "function": {"name": "bash", "description": "Runs"}}]);
    let request =
        json!({"messages": [said("system", "Rules"), said("user", prompt)], "tools": tools});
    line("llm_request_full", second, json!({"turn": 1, "metadata": {"request": request}}))
}

#[test]
fn a_captured_request_is_exact() {
    let lines = [turn(1, json!({"tokens_in": 2})), request(1, "A"), request(3, "B")];
    for rounds in [vec![round(1, 0, 1), round(1, 1, 1)], Vec::new()] {
        let lines = [&lines[..], &rounds].concat();
        let all = contexts(&lines);
        assert_eq!(Vec::from_iter(all.iter().map(texts)), [["Rules", "A"], ["Rules", "B"]]);
        assert!(all.iter().all(|one| one.fidelity == Fidelity::Exact));
        assert_eq!(all[0].tools.as_ref().unwrap()[0].name, "bash");
        assert_eq!(inputs(&Home::with(&lines).read())[0].iter().sum::<u64>(), 2);
    }
}

#[test]
fn a_request_that_may_be_another_calls_is_not_exact() {
    let all = contexts(&[turn(1, json!({})), request(1, "A"), round(1, 0, 1), child(5, "c", "r1")]);
    let fidelities = Vec::from_iter(all.iter().map(|one| one.fidelity));
    assert_eq!(fidelities, [Fidelity::Approximate, Fidelity::Unknown]);
}

#[test]
fn a_child_run_has_its_transcript() {
    let item = |seq: i64, message: Value| {
        let item = json!({"run_id": "c", "item_seq": seq, "source_event_id": format!("e{seq}"), "message": message});
        line("transcript_item", 1, json!({"transcript_item": item}))
    };
    let (job, done) = (item(1, said("user", "Job")), item(2, said("assistant", "Done")));
    let all = contexts(&[turn(1, json!({})), child(5, "c", "r1"), done, job.clone(), job]);
    assert_eq!(texts(&all[1]), ["Job"]);
}
