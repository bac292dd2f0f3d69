//! Cline.

use std::path::Path;

use serde_json::{Value, json};
use stella_sessions::model::{Checkpoint, Edit, EventKind, FileText, History, Outcome, Session};

use crate::support::{Home, sent};
use crate::{read, spent};

const TASK: &str =
    "Library/Application Support/Cursor/User/globalStorage/saoudrizwan.claude-dev/tasks/5";

fn save(home: &Home, ending: &str, document: Value) {
    home.write(&format!(".cline/data/sessions/5/5{ending}.json"), document.to_string());
}

fn prompt(ts: u64, text: &str) -> Value {
    json!({"role": "user", "ts": ts, "content": format!("<user_input mode=\"act\">{text}</user_input>")})
}

fn reply(ts: u64, content: Value) -> Value {
    json!({"role": "assistant", "ts": ts, "content": content, "metrics": {"inputTokens": ts, "outputTokens": 1}})
}

fn kinds(session: &Session) -> impl Iterator<Item = &EventKind> {
    session.own_events().map(|event| &event.kind)
}

#[test]
fn a_fork_owns_what_is_newer_than_it_and_a_compaction_replaces_the_start() {
    let home = Home::new();
    let history = json!([{"runCount": 3, "kind": "stash", "ref": "beef"}]);
    let metadata = json!({"restoredFromSessionId": "1", "checkpoint": {"history": history}});
    save(&home, "", json!({"metadata": metadata}));
    let messages = [
        prompt(1, "one"),
        reply(2, json!("a")),
        prompt(6, "two"),
        prompt(7, "three"),
        reply(8, json!("b")),
    ];
    save(&home, ".messages", json!({"messages": messages}));
    let summary = json!({"role": "user", "content": "gist"});
    save(&home, ".compaction", json!({"source_message_count": 2, "messages": [summary]}));

    let session = read(&home, "5");
    assert_eq!((session.turns[0].history, spent(&session)), (History::Inherited, vec![(8, 1)]));
    assert_eq!(session.turns[1].outcome, Some(Outcome::Cancelled));
    let stash = Checkpoint::Stash { commit: "beef".into() };
    assert_eq!(session.turns[2].events[0].kind, EventKind::Checkpoint(Box::new(stash)));
    assert_eq!(sent(&home.find("5"))[1], ["user: gist", "user: two", "user: three"]);
}

#[test]
fn a_patch_keeps_line_endings_and_adds_no_final_newline() {
    let home = Home::new();
    let patch =
        "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n@@\n k\n-1\n+2\n*** End Patch";
    let call =
        json!([{"type": "tool_use", "id": "t", "name": "apply_patch", "input": {"input": patch}}]);
    let result =
        json!([{"type": "tool_result", "tool_use_id": "t", "content": r#"{"success":true}"#}]);
    save(&home, "", json!({}));
    save(
        &home,
        ".messages",
        json!({"messages": [reply(1, call), {"role": "user", "content": result}]}),
    );
    let session = read(&home, "5");
    let actions = kinds(&session).filter_map(|kind| match kind {
        EventKind::Edit(edit) => Some(edit.action.clone()),
        _ => None,
    });
    let edits = [
        Edit::write("a", FileText::Verbatim("x".into()), None),
        Edit::replace("b", "k\n1", "k\n2", false),
    ];
    assert_eq!(Vec::from_iter(actions), edits.map(|edit| edit.action));
}

#[test]
fn a_tasks_write_has_no_final_newline_that_only_its_result_shows() {
    let home = Home::new();
    home.write(&format!("{TASK}/ui_messages.json"), r#"[{"ts": 1, "say": "api_req_started"}]"#);
    let input = json!({"path": "a", "content": "x"});
    let call = json!([{"type": "tool_use", "id": "t", "name": "write_to_file", "input": input}]);
    let result = "[write_to_file] Result:\n<final_file_content>\nx\n\n</final_file_content>";
    let messages = json!([prompt(1, "one"), reply(1, call), {"role": "user", "content": result}]);
    home.write(&format!("{TASK}/api_conversation_history.json"), messages.to_string());
    let written = Edit::write("a", FileText::Folded("x".into()), None).action;
    let session = read(&home, "5");
    assert!(kinds(&session).any(|it| matches!(it, EventKind::Edit(it) if it.action == written)));
}

#[test]
fn an_editors_task_is_read_and_goes_on_in_a_session_of_its_id() {
    let home = Home::new();
    let request = |provider| {
        let text = json!({"tokensIn": 100, "tokensOut": 1, "cacheReads": 60}).to_string();
        json!({"ts": 7, "say": "api_req_started", "text": text, "modelInfo": {"providerId": provider}})
    };
    let checkpoint = json!({"ts": 7, "say": "checkpoint_created", "lastCheckpointHash": "beef"});
    let task = json!({"ts": 6, "say": "task", "text": "one"});
    let rows = json!([task, request("anthropic"), checkpoint, request("openai")]);
    home.write(&format!("{TASK}/ui_messages.json"), rows.to_string());
    let messages = json!([
        {"role": "user", "content": "one\n# Current Working Directory (/shop) Files"},
        {"role": "assistant", "content": "<execute_command><command>make</command></execute_command>"},
        {"role": "user", "content": ["[execute_command for 'make'] Result:", "Command failed with exit code 2."]},
    ]);
    home.write(&format!("{TASK}/api_conversation_history.json"), messages.to_string());

    let session = read(&home, "5");
    assert_eq!(spent(&session), [(160, 1), (100, 1)]);
    assert_eq!(session.workspace.as_deref(), Some(Path::new("/shop")));
    assert!(matches!(kinds(&session).next(), Some(EventKind::Checkpoint(_))));
    let (_, tool) = session.turns[0].tools().next().unwrap();
    assert_eq!((tool.subject.as_str(), tool.exit_code), ("make", Some(2)));

    save(&home, "", json!({}));
    let messages = [prompt(6, "one"), reply(7, json!("a")), prompt(8, "two"), reply(9, json!("b"))];
    save(&home, ".messages", json!({"messages": messages}));
    assert_eq!(spent(&read(&home, "5")), [(160, 1), (100, 1), (9, 1)]);
}
