//! The tasks of Roo Code and of Kilo Code's older extension.

use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{Denied, Failed, Ok};
use stella_sessions::model::{Call, EventKind, FileHistory, Outcome};

use crate::editors::{calls, edits, listed, prompts, tools, workspace};
use crate::support::{Home, sent};
use crate::{read, spent};

const ROO: &str = ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline/tasks";
/// A time in 2026.
const LATE: u64 = 1_780_000_000_000;

fn task(home: &Home, folder: &str, rows: &[Value], messages: &[Value]) {
    home.write(&format!("{folder}/ui_messages.json"), json!(rows).to_string());
    home.write(&format!("{folder}/api_conversation_history.json"), json!(messages).to_string());
}

fn say(ts: u64, kind: &str, text: &str) -> Value {
    json!({"ts": ts, "type": "say", "say": kind, "text": text})
}

fn request(ts: u64, input: u64) -> Value {
    say(
        ts,
        "api_req_started",
        &json!({"tokensIn": input, "tokensOut": 4, "cost": 0.01}).to_string(),
    )
}

fn message(ts: u64, role: &str, content: impl Into<Value>) -> Value {
    json!({"ts": ts, "role": role, "content": content.into()})
}

fn ask(id: &str, name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

fn answer(id: &str, content: &str) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": content})
}

#[test]
fn each_request_has_its_reply_its_model_and_its_results() {
    let home = Home::new();
    let first = "<user_message>go</user_message><environment_details><model>sonnet</model>\n\
                 # Current Workspace Directory (/w) Files\n</environment_details>";
    let diff = "<<<<<<< SEARCH\n:start_line:1\n-------\nx\n=======\ny\n>>>>>>> REPLACE\n\n\
                <<<<<<< SEARCH\n:start_line:5\n-------\ngone\n=======\n>>>>>>> REPLACE";
    let asked = vec![
        ask("1", "apply_diff", json!({"path": "a", "diff": diff})),
        ask("2", "execute_command", json!({"command": "make"})),
        ask("3", "write_to_file", json!({"path": "b", "content": "z"})),
    ];
    let answers = vec![
        answer("1", "ok"),
        answer("2", "Exit code: 2\nOutput:\nno"),
        answer("3", r#"{"status":"denied"}"#),
    ];
    let messages = [
        message(11, "user", first),
        message(25, "assistant", asked),
        message(26, "user", answers),
        message(35, "assistant", "Done."),
    ];
    let rows = [
        say(1, "text", "go"),
        // It failed, and has no reply.
        say(10, "api_req_started", "{}"),
        request(20, 100),
        say(21, "checkpoint_saved", "c0ffee"),
        json!({"ts": 22, "type": "ask", "ask": "tool"}),
        request(30, 200),
        say(36, "completion_result", "Done."),
        say(40, "api_req_deleted", r#"{"tokensIn": 70, "tokensOut": 7}"#),
        say(50, "user_feedback", "thanks"),
    ];
    task(&home, &format!("{ROO}/t"), &rows, &messages);
    home.write(&format!("{ROO}/t/checkpoints/.git/HEAD"), "");
    let session = read(&home, "t");
    assert_eq!(
        (session.agent.name, workspace(&session), prompts(&session)),
        ("roo", Some("/w"), vec!["go", "thanks"])
    );
    assert_eq!(spent(&session), [(100, 4), (200, 4), (70, 7)]);
    assert_eq!(
        (session.turns[0].model.as_deref(), &session.turns[0].outcome),
        (Some("sonnet"), &Some(Outcome::Completed))
    );
    assert_eq!(
        tools(&session),
        [("apply_diff", Ok), ("execute_command", Failed), ("write_to_file", Denied)]
    );
    assert_eq!(edits(&session), ["a: x to y", "a: gone\n to "]);
    assert!(matches!(session.turns[0].events[0].kind, EventKind::Checkpoint(_)));
    assert!(matches!(session.file_history, FileHistory::Snapshots(_)));

    let copy = "backup/t";
    task(&home, copy, &rows, &messages);
    let claimed = home.catalog().claim(&home.path().join(copy).join("ui_messages.json"));
    assert_eq!(claimed.unwrap().agent.name, "roo");
}

#[test]
fn the_input_count_has_the_cache_from_november_2025_and_before_that_by_provider() {
    let home = Home::new();
    let row = |ts, input, protocol| {
        let figures =
            json!({"tokensIn": input, "tokensOut": 4, "cacheReads": 800, "apiProtocol": protocol});
        say(ts, "api_req_started", &figures.to_string())
    };
    let missing = say(
        LATE + 2,
        "api_req_started",
        r#"{"tokensIn": 1, "tokensOut": 0, "usageMissing": true}"#,
    );
    let rows = [
        say(1, "text", "go"),
        row(2, 900, "anthropic"),
        row(3, 900, "openai"),
        row(LATE, 900, "anthropic"),
        row(LATE + 1, 5, "anthropic"),
        missing,
    ];
    task(&home, &format!("{ROO}/t"), &rows, &[]);
    assert_eq!(spent(&read(&home, "t")), [(1700, 4), (900, 4), (900, 4), (805, 4)]);
}

#[test]
fn a_compaction_hides_messages_only_from_its_own_time_on() {
    let home = Home::new();
    let with = |mut message: Value, more: Value| {
        message.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        message
    };
    let messages = [
        message(11, "user", "go"),
        with(message(12, "assistant", "One."), json!({"condenseParent": "c"})),
        with(message(20, "assistant", "So far."), json!({"isSummary": true, "condenseId": "c"})),
        with(message(21, "user", "on"), json!({"truncationParent": "t"})),
        with(message(22, "assistant", "Two."), json!({"truncationParent": "t"})),
        with(
            message(23, "user", "[cut]"),
            json!({"isTruncationMarker": true, "truncationId": "t"}),
        ),
        message(35, "assistant", "Three."),
        message(45, "assistant", "Four."),
    ];
    let condensed = with(
        say(31, "condense_context", ""),
        json!({"contextCondense": {"condenseId": "c", "cost": 0.5}}),
    );
    let truncated = with(
        say(41, "sliding_window_truncation", ""),
        json!({"contextTruncation": {"truncationId": "t"}}),
    );
    let rows = [
        say(1, "text", "go"),
        request(10, 1),
        request(20, 2),
        request(30, 3),
        condensed,
        request(40, 4),
        truncated,
    ];
    task(&home, &format!("{ROO}/t"), &rows, &messages);
    let expected = [
        vec!["user: go"],
        vec!["user: go", "assistant: One.", "user: on"],
        vec!["user: go", "assistant: So far.", "user: on", "assistant: Two."],
        vec!["user: go", "assistant: So far.", "user: [cut]", "assistant: Three."],
    ];
    assert_eq!(sent(&home.find("t")), expected);
    let session = read(&home, "t");
    let paid = calls(&session).into_iter().find(|call| call.role == Call::COMPACTION).unwrap();
    assert_eq!((paid.cost_usd, paid.usage), (Some(0.5), None));
}

#[test]
fn a_started_task_is_a_sub_agent_and_an_imported_one_counts_once() {
    let home = Home::new();
    let zoo = "AppData/Roaming/Cursor/User/globalStorage/zoocodeorganization.zoo-code/tasks";
    let rows = [say(1, "text", "go"), request(10, 100), say(90, "user_feedback", "more")];
    let messages = [
        message(11, "user", "go"),
        message(12, "assistant", vec![ask("n", "new_task", json!({"mode": "code"}))]),
    ];
    task(&home, &format!("{ROO}/top"), &rows[..2], &messages);
    task(&home, &format!("{zoo}/top"), &rows, &messages);
    task(&home, &format!("{ROO}/sub"), &[say(20, "text", "brief"), request(21, 30)], &[]);
    home.write(
        &format!("{ROO}/sub/history_item.json"),
        r#"{"parentTaskId": "top", "workspace": "/w"}"#,
    );
    task(&home, "moved/tasks/moved", &rows[..1], &[]);
    let settings = "{\n // \"roo-cline.customStoragePath\": \"/old\",\n \"roo-cline.customStoragePath\": \"/home/dev/moved\", // here\n}";
    home.write(".config/Code/User/settings.json", settings);

    assert_eq!(listed(&home), ["moved", "top"]);
    let session = read(&home, "top");
    assert_eq!((prompts(&session), spent(&session)), (vec!["go", "more"], vec![(100, 4), (30, 4)]));
    assert_eq!(session.turns[0].calls().last().unwrap().0.actor.as_deref(), Some("sub"));
}

#[test]
fn kilos_older_tasks_are_kilos_and_can_call_tools_in_xml() {
    let home = Home::new();
    let text = |text: &str| json!({"type": "text", "text": text});
    let xml = "<write_to_file>\n<path>a</path>\n<content>\nx\n</content>\n</write_to_file>";
    let messages = [
        json!({"role": "user", "content": [text("<task>go</task>")]}),
        json!({"role": "assistant", "content": [text(xml)]}),
        json!({"role": "user", "content": [text("[write_to_file for 'a'] Result:"), text("Saved.")]}),
    ];
    let rows = [say(1, "text", "go"), request(10, 100), say(20, "api_req_started", "{}")];
    task(
        &home,
        ".vscode-server/data/User/globalStorage/kilocode.kilo-code/tasks/a",
        &rows,
        &messages,
    );
    task(&home, ".kilocode/cli/global/tasks/b", &rows, &messages);
    for session in ["a", "b"].map(|id| read(&home, id)) {
        assert_eq!((session.agent.name, spent(&session)), ("kilo", vec![(100, 4)]));
        assert_eq!(
            (tools(&session), edits(&session)),
            (vec![("write_to_file", Ok)], vec!["a: write x".into()])
        );
    }
}
