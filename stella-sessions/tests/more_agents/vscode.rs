//! VS Code's Copilot Chat.

use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{Denied, Failed, Ok, Unfinished};
use stella_sessions::model::{Outcome, Trigger};

use crate::editors::{context_sizes, credits, edits, listed, prompts, replies, tools, workspace};
use crate::support::{Home, sent};
use crate::{lines, read, spent};

const FOLDER: &str = ".config/Code/User/workspaceStorage/abc";

fn chat(home: &Home, requests: &[Value]) {
    let chat = json!({"creationDate": 1000, "requests": requests});
    home.write(&format!("{FOLDER}/chatSessions/s.json"), chat.to_string());
}

fn request(text: &str, metadata: Value) -> Value {
    json!({"message": {"text": text}, "modelId": "copilot/gpt-5", "result": {"metadata": metadata}})
}

#[test]
fn a_log_is_replayed_and_takes_the_place_of_its_document() {
    let home = Home::new();
    chat(&home, &[request("stale", json!({}))]);
    home.write(
        &format!("{FOLDER}/workspace.json"),
        r#"{"workspace": "file:///w/all.code-workspace"}"#,
    );
    let shown = |id, confirmed| json!({"kind": "toolInvocationSerialized", "toolId": id, "toolCallId": id, "isConfirmed": confirmed});
    let response = json!(["requests", 0, "response"]);
    let log = [
        json!({"kind": 0, "v": {"customTitle": "Old", "requests": []}}),
        json!({"kind": 2, "k": ["requests"], "v": [{"message": {"text": "go"}, "modelState": {"value": 0}}]}),
        json!({"kind": 2, "k": response, "v": [{"value": "I "}, {"value": "wi"}]}),
        json!({"kind": 2, "k": response, "i": 1, "v": [{"value": "will."}, shown("copilot_readFile", true),
            shown("vscode_editFile_internal", true), shown("run_in_terminal", false), {"value": "cut"}]}),
        json!({"kind": 2, "k": response, "i": 5}),
        json!({"kind": 1, "k": ["requests", 0, "modelState", "value"], "v": 2}),
        json!({"kind": 1, "k": ["requests", 7, "result"], "v": {}}),
        json!({"kind": 3, "k": ["customTitle"]}),
    ];
    home.write(&format!("{FOLDER}/chatSessions/s.jsonl"), lines(&log) + r#"{"kind": 1, "k": ["#);
    home.write(
        &format!("{FOLDER}/chatSessions/unused.jsonl"),
        lines(&[log[0].clone(), log[7].clone()]),
    );
    home.write(&format!("{FOLDER}/chatSessions/unused-too.json"), r#"{"requests": [ ]}"#);

    assert_eq!(listed(&home), ["s"]);
    let session = read(&home, "s");
    assert_eq!((prompts(&session), replies(&session)), (vec!["go"], vec!["I will."]));
    assert_eq!(tools(&session), [("copilot_readFile", Unfinished), ("run_in_terminal", Denied)]);
    assert_eq!((workspace(&session), session.title.as_deref()), (Some("/w"), Some("go")));
    assert_eq!(session.turns[0].outcome, Some(Outcome::Cancelled));
    assert_eq!(Vec::from_iter(session.problems.iter().map(|it| it.line)), [Some(7), Some(9)]);
}

#[test]
fn only_an_edit_whose_result_is_a_success_is_made() {
    let home = Home::new();
    let arguments =
        |path| json!({"filePath": path, "oldString": "x", "newString": "y"}).to_string();
    let asked = ["made", "failed", "unanswered"]
        .map(|id| json!({"id": id, "name": "replace_string_in_file", "arguments": arguments(id)}));
    let tree = json!({"node": {"children": [{"text": "Edited"}, {"text": " it.", "lineBreakBefore": false}]}});
    let results = json!({"made": {"content": [{"value": tree}]}, "failed": {"content": [{"value": "String replacement failed"}]}});
    let rounds = json!([{"id": "r1", "toolCalls": asked}, {"id": "r2", "response": "Done."}]);
    let summaries = json!([{"toolCallRoundId": "r1", "text": "So far."}]);
    chat(
        &home,
        &[request(
            "go",
            json!({"toolCallRounds": rounds, "toolCallResults": results, "summaries": summaries}),
        )],
    );
    let session = read(&home, "s");
    assert_eq!(Vec::from_iter(tools(&session).iter().map(|it| it.1)), [Ok, Failed, Unfinished]);
    assert_eq!(edits(&session), ["made: x to y"]);
    assert_eq!(session.turns[0].tools().next().unwrap().1.output.as_str(), "Edited it.");
    assert_eq!(sent(&home.find("s")), [["user: go"], ["user: So far."]]);
}

#[test]
fn the_last_calls_size_is_no_usage_and_a_models_total_is() {
    let home = Home::new();
    let rounds = json!([{"response": "One."}, {"response": "Two."}]);
    let last_only =
        request("a", json!({"toolCallRounds": rounds, "promptTokens": 700, "outputTokens": 9}));
    let mut charged = request("b", json!({"toolCallRounds": rounds}));
    for (key, value) in [
        ("promptTokens", json!(800)),
        ("completionTokens", json!(50)),
        ("copilotCredits", json!(1.5)),
        ("isSystemInitiated", json!(true)),
    ] {
        charged[key] = value;
    }
    chat(&home, &[last_only, charged.clone()]);
    let session = read(&home, "s");
    assert_eq!((spent(&session), context_sizes(&session)), (vec![], vec![700, 800]));
    assert_eq!(credits(&session), [None, None, None, Some(1.5)]);
    assert_eq!(session.turns[1].trigger, Trigger::Notification);

    charged["modelTotals"] =
        json!([{"model": "gpt-5", "inputTokens": 1500, "cachedTokens": 700, "outputTokens": 50}]);
    chat(&home, &[charged]);
    let session = read(&home, "s");
    assert_eq!(
        (spent(&session), credits(&session)),
        (vec![(1500, 50)], vec![None, None, Some(1.5)])
    );
}

#[test]
fn chats_are_found_on_every_system() {
    let home = Home::new();
    let users =
        [".config/VSCodium", "Library/Application Support/Code - Insiders", "AppData/Roaming/Code"];
    for (index, user) in users.iter().enumerate() {
        let chat = json!({"requests": [request("hi", json!({}))]}).to_string();
        home.write(
            &format!("{user}/User/globalStorage/emptyWindowChatSessions/{index}.json"),
            chat,
        );
    }
    assert_eq!(listed(&home), ["0", "1", "2"]);
}
