//! Continue.

use std::path::Path;

use serde_json::{Value, json};
use stella_sessions::model::Fact;

use crate::support::Home;
use crate::{read, spent};

fn turn(prompt: u64, details: Value) -> [Value; 2] {
    let usage =
        json!({"prompt_tokens": prompt, "completion_tokens": 1, "prompt_tokens_details": details});
    [
        json!({"message": {"role": "user", "content": format!("prompt {prompt}")}}),
        json!({"message": {"role": "assistant", "content": "done", "usage": usage}}),
    ]
}

fn save(home: &Home, id: &str, history: &[Value], total: Option<(u64, u64)>) {
    let usage = total.map(|it| json!({"promptTokens": it.0, "completionTokens": it.1}));
    let folder = "file:///c%3A/my%20shop";
    let session =
        json!({"sessionId": id, "workspaceDirectory": folder, "history": history, "usage": usage});
    home.write(&format!(".continue/sessions/{id}.json"), session.to_string());
}

#[test]
fn only_anthropics_prompt_count_leaves_out_the_cache() {
    let home = Home::new();
    let anthropic = turn(5, json!({"cache_read_tokens": 90, "cached_tokens": 90}));
    save(
        &home,
        "abc",
        &[anthropic, turn(100, json!({"cached_tokens": 90}))].concat(),
        Some((125, 5)),
    );
    let session = read(&home, "abc");
    assert_eq!(spent(&session), [(95, 1), (100, 1), (20, 3)]);
    assert!(session.loose_events[0].call().unwrap().is_aggregate);
    assert_eq!(session.workspace.unwrap(), Path::new("c:/my shop"));
}

#[test]
fn a_fork_is_found_by_its_source_or_by_its_total() {
    let home = Home::new();
    let index = json!([{"sessionId": "old", "dateCreated": "1000"}, {"sessionId": "fork", "dateCreated": "2000"}]);
    home.write(".continue/sessions/sessions.json", index.to_string());
    let (first, second) = (turn(10, json!({})), turn(20, json!({})));
    let both = [first.clone(), second].concat();
    save(&home, "fork", &both, Some((20, 1)));
    assert_eq!(spent(&read(&home, "fork")), [(20, 1)]);

    // A sub-agent's spending leaves room for the copy.
    save(&home, "fork", &both, Some((70, 9)));
    save(&home, "old", &first, Some((10, 1)));
    let fork = read(&home, "fork");
    assert_eq!((spent(&fork), fork.forked_from.as_deref()), (vec![(20, 1), (50, 8)], Some("old")));
    assert_eq!(spent(&read(&home, "old")), [(10, 1)]);
}

#[test]
fn an_editors_session_has_unknown_usage_and_a_torn_file_keeps_its_start() {
    let home = Home::new();
    let said = |role, text| json!({"message": {"role": role, "content": text}});
    save(
        &home,
        "abc",
        &[said("user", "hi"), said("thinking", "hm"), said("assistant", "yes")],
        None,
    );
    let session = read(&home, "abc");
    assert_eq!((session.records.has(Fact::Usage), session.turns[0].events.len()), (false, 3));

    home.write(
        ".continue/sessions/abc.json",
        format!(r#"{{"history": [{}, {{"me"#, said("user", "hi")),
    );
    let session = read(&home, "abc");
    assert_eq!((session.turns.len(), session.problems.is_empty()), (1, false));
}
