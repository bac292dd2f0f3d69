//! Kiro's four layouts.

use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{Abandoned, Failed, Ok};
use stella_sessions::model::{EventKind, History, Liveness, Outcome};
use stella_sessions::reader::sha256_hex;

use crate::editors::{
    context_sizes, credits, database, edits, listed, prompts, replies, tools, workspace,
};
use crate::support::{Home, sent};
use crate::{lines, read, time};

fn message(kind: &str, id: &str, blocks: &[(&str, Value)]) -> Value {
    let content =
        Vec::from_iter(blocks.iter().map(|(kind, data)| json!({"kind": kind, "data": data})));
    json!({"version": "v1", "kind": kind, "data": {"message_id": id, "content": content}})
}

fn exchange(word: &str, second: u64) -> [Value; 2] {
    let mut prompt = message("Prompt", word, &[("text", word.into())]);
    prompt["data"]["meta"] = json!({"timestamp": second});
    [prompt, message("AssistantMessage", &format!("{word}!"), &[("text", "Yes.".into())])]
}

#[test]
fn what_a_rewind_copied_counts_in_the_session_that_came_first() {
    let home = Home::new();
    let log = |id: &str, turns: &[[Value; 2]]| {
        home.write(&format!(".kiro/sessions/cli/{id}.jsonl"), lines(&turns.concat()));
    };
    log("z-first", &[exchange("one", 10), exchange("two", 20)]);
    log("a-rewound", &[exchange("one", 10), exchange("three", 30)]);
    log("b-unused", &[exchange("one", 10)]);
    log("empty", &[]);
    let metered = json!([{"value": 0.25, "unit": "credit"}, {"value": 0.5, "unit": "credit"}]);
    let turn = json!({"message_ids": ["one", "one!"], "metering_usage": metered,
        "context_usage_percentage": 12.5, "input_token_count": 0, "output_token_count": 0});
    let state = json!({"conversation_metadata": {"user_turn_metadatas": [turn]},
        "rts_model_state": {"model_info": {"context_window_tokens": 8000}}});
    home.write(
        ".kiro/sessions/cli/z-first.json",
        json!({"cwd": "/w", "session_state": state}).to_string(),
    );
    home.write(".kiro/sessions/cli/z-first.lock", r#"{"pid": 77}"#);

    assert_eq!(listed(&home), ["a-rewound", "b-unused", "z-first"]);
    let [first, rewound, unused] = ["z-first", "a-rewound", "b-unused"].map(|id| read(&home, id));
    assert_eq!(
        [&first, &rewound, &unused].map(prompts),
        [vec!["one", "two"], vec!["three"], vec![]]
    );
    assert_eq!(
        (rewound.turns[0].history, rewound.forked_from.as_deref()),
        (History::Inherited, Some("z-first"))
    );
    assert_eq!((credits(&first), context_sizes(&first)), (vec![Some(0.75), None], vec![1000]));
    assert_eq!((crate::spent(&first), first.liveness), (vec![], Liveness::Crashed));
}

#[test]
fn a_copy_that_was_cut_before_the_reply_has_the_same_call() {
    let turn = json!({"message_ids": ["one", "one!"], "metering_usage": [{"value": 0.25}]});
    let state = json!({"conversation_metadata": {"user_turn_metadatas": [turn]}});
    let [cut, whole] = [1, 2].map(|messages| {
        let home = Home::new();
        home.write(".kiro/sessions/cli/s.json", json!({"session_state": state}).to_string());
        home.write(".kiro/sessions/cli/s.jsonl", lines(&exchange("one", 10)[..messages]));
        crate::editors::calls(&read(&home, "s"))[0].identity().unwrap()
    });
    assert_eq!(cut, whole);
}

#[test]
fn steering_compaction_and_clearing_change_what_is_sent() {
    let home = Home::new();
    let input = json!({"command": "strReplace", "path": "a", "oldStr": "x", "newStr": "y"});
    let result =
        json!({"toolUseId": "t", "status": "success", "content": [{"kind": "text", "data": "ok"}]});
    let work = [
        exchange("one", 1)[0].clone(),
        message(
            "AssistantMessage",
            "a",
            &[("toolUse", json!({"toolUseId": "t", "name": "write", "input": input}))],
        ),
        message(
            "ToolResults",
            "r",
            &[("toolResult", result), ("text", "[LIVE STEERING] faster".into())],
        ),
        json!({"kind": "Compaction", "data": {"summary": "So far.", "messages_snapshot": exchange("one", 1)}}),
    ];
    let log = [&work[..], &exchange("two", 2), &[json!({"kind": "Clear"})], &exchange("three", 3)]
        .concat();
    home.write(".kiro/sessions/cli/s.jsonl", lines(&log));
    let session = read(&home, "s");
    assert_eq!(
        (prompts(&session), edits(&session)),
        (vec!["one", "two", "three"], vec!["a: x to y".into()])
    );
    assert!(session.turns[0].events.iter().any(|it| matches!(it.kind, EventKind::Steering(_))));
    assert_eq!(
        sent(&home.find("s"))[1..],
        [vec!["user: So far.", "user: two"], vec!["user: three"]]
    );
}

#[test]
fn a_conversation_of_the_classic_cli_is_read_from_its_latest_row() {
    let home = Home::new();
    let schema =
        "CREATE TABLE conversations_v2 (key, conversation_id, value, created_at, updated_at);
        CREATE TABLE conversations (key, value)";
    let store = database(&home, "Library/Application Support/kiro-cli/data.sqlite3", schema);
    let write = json!({"id": "w", "name": "fs_write", "args": {"command": "create", "path": "a", "file_text": "x"}});
    let bash = |id| json!({"id": id, "name": "execute_bash", "args": {"command": "make"}});
    let results = json!([{"tool_use_id": "w", "status": "Success", "content": [{"Text": ""}]},
        {"tool_use_id": "b", "status": "Success", "content": [{"Json": {"exit_status": "2"}}]}]);
    let entry = |user, assistant| {
        json!({"user": {"content": user}, "assistant": assistant,
        "request_metadata": {"model_id": "sonnet", "stream_end_timestamp_ms": 9000}})
    };
    let history = [
        entry(
            json!({"Prompt": {"prompt": "go"}}),
            json!({"ToolUse": {"content": "", "tool_uses": [write, bash("b")]}}),
        ),
        entry(
            json!({"ToolUseResults": {"tool_use_results": results}}),
            json!({"ToolUse": {"tool_uses": [bash("c")]}}),
        ),
        entry(
            json!({"CancelledToolUses": {"prompt": "stop", "tool_use_results": [{"tool_use_id": "c"}]}}),
            json!({"Response": {"content": "Stopped."}}),
        ),
    ];
    let value = |id: &str, calls: usize| {
        json!({"conversation_id": id, "history": history[..calls]}).to_string()
    };
    for (folder, id, calls) in [("/old", "moved", 1), ("/new", "moved", 3), ("/w", "upgraded", 1)] {
        let insert = "INSERT INTO conversations_v2 VALUES (?1, ?2, ?3, 0, ?4)";
        store.execute(insert, (folder, id, value(id, calls), calls as i64)).unwrap();
    }
    store.execute("INSERT INTO conversations VALUES ('/first', ?1)", [value("first", 1)]).unwrap();
    home.write(".kiro/sessions/cli/upgraded.jsonl", lines(&exchange("newer", 1)));

    assert_eq!(listed(&home), ["first", "moved", "upgraded"]);
    let session = read(&home, "moved");
    assert_eq!((workspace(&session), prompts(&session)), (Some("/new"), vec!["go", "stop"]));
    assert_eq!(
        tools(&session),
        [("fs_write", Ok), ("execute_bash", Failed), ("execute_bash", Abandoned)]
    );
    assert_eq!(
        (edits(&session), session.turns[0].model.as_deref()),
        (vec!["a: write x\n".into()], Some("sonnet"))
    );
    assert_eq!(
        [prompts(&read(&home, "first")), prompts(&read(&home, "upgraded"))],
        [["go"], ["newer"]]
    );
}

#[test]
fn the_current_editors_credits_pay_for_a_whole_turn() {
    let home = Home::new();
    let folder = ".kiro/sessions/0a1b/sess_1";
    home.write(
        &format!("{folder}/session.json"),
        r#"{"id": "sess_1", "title": "T", "workspacePaths": ["/w"]}"#,
    );
    let log = |events: &[Value]| {
        lines(&Vec::from_iter(
            events.iter().zip(1..).map(|(it, at)| json!({"timestamp": time(at), "payload": it})),
        ))
    };
    let events = [
        json!({"type": "user", "content": "go"}),
        json!({"type": "turn_start", "executionId": "e"}),
        json!({"type": "assistant", "content": "Hm.", "operationType": "Reasoning"}),
        json!({"type": "tool_call", "toolCallId": "1", "toolName": "fs_write", "args": {"path": "a", "text": "x"}}),
        json!({"type": "tool_call", "toolCallId": "2", "toolName": "fs_write", "args": {"path": "b", "text": "y"}}),
        json!({"type": "tool_result", "toolCallId": "1", "content": "ok", "success": true}),
        json!({"type": "tool_result", "toolCallId": "2", "content": "no", "success": false}),
        json!({"type": "assistant", "content": "Done.", "operationType": "Say"}),
        json!({"type": "session_metadata", "value": {"usagePercentage": 4.5}}),
        json!({"type": "usage_summary", "promptTurnSummaries": [{"usage": 0.25}, {"usage": 1}]}),
        json!({"type": "turn_end"}),
    ];
    home.write(&format!("{folder}/messages.jsonl"), log(&events));
    home.write(&format!("{folder}/sub-executions/sub.jsonl"), log(&events[7..8]));
    let session = read(&home, "sess_1");
    assert_eq!(
        (workspace(&session), &session.turns[0].outcome),
        (Some("/w"), &Some(Outcome::Completed))
    );
    assert_eq!((replies(&session), edits(&session)), (vec!["Done."; 2], vec!["a: write x".into()]));
    let charged = Vec::from_iter(session.calls().filter_map(|at| at.call.credits));
    assert_eq!(Vec::from_iter(charged.iter().map(|it| (it.amount, it.calls))), [(1.25, 2)]);
    assert_eq!(session.lines.unknown, 0);
}

#[test]
fn the_older_editors_replies_are_in_its_executions() {
    let home = Home::new();
    let root = ".config/Kiro/User/globalStorage/kiro.kiroagent";
    let hashed = format!("{root}/{}", &sha256_hex(b"/w")[..32]);
    let entry = |role, content, id: Option<&str>| json!({"message": {"role": role, "content": content}, "executionId": id});
    let history = [
        entry("user", "go", None),
        entry("assistant", "On it.", Some("e1")),
        entry("user", "more", None),
        entry("assistant", "On it.", Some("gone")),
    ];
    let session = json!({"sessionId": "s", "workspaceDirectory": "/w", "history": history});
    home.write(&format!("{root}/workspace-sessions/L3c_/s.json"), session.to_string());
    home.write(&format!("{root}/workspace-sessions/L3c_/sessions.json"), "[]");
    let input = json!({"file": "a", "originalContent": "x", "modifiedContent": "y"});
    let actions = json!([{"actionType": "replace", "input": input}, {"actionType": "say", "output": {"message": "Done."}}]);
    let execution =
        json!({"executionId": "e1", "actions": actions, "usageSummary": [{"usage": 0.5}]});
    home.write(&format!("{hashed}/41ab/77cd"), execution.to_string());
    let chat = [
        ("human", "<identity>You are Kiro"),
        ("bot", "I will follow these instructions."),
        ("human", "hi"),
        ("bot", "Hello."),
    ];
    let chat = chat.map(|(role, content)| json!({"role": role, "content": content}));
    home.write(&format!("{hashed}/oldest.chat"), json!({"chat": chat, "metadata": {}}).to_string());

    assert_eq!(listed(&home), ["oldest", "s"]);
    let [session, oldest] = ["s", "oldest"].map(|id| read(&home, id));
    assert_eq!((prompts(&session), replies(&session)), (vec!["go", "more"], vec!["Done."]));
    assert_eq!(
        (edits(&session), credits(&session)),
        (vec!["a: write y over x".into()], vec![None, Some(0.5)])
    );
    assert_eq!(session.problems.len(), 1);
    assert_eq!(
        (prompts(&oldest), replies(&oldest), workspace(&oldest)),
        (vec!["hi"], vec!["Hello."], Some("/w"))
    );
}
