//! Qwen Code.

use serde_json::{Value, json};
use stella_sessions::model::{History, Liveness, Outcome, Trigger};

use crate::support::{Home, sent};
use crate::{lines, read, spent, time};

/// Record N has the id `rN`, the time N and the record before as its parent, unless it says otherwise.
fn home(records: &[Value]) -> Home {
    let records = records.iter().zip(1..).map(|(own, number)| {
        let parent = (number > 1).then(|| format!("r{}", number - 1));
        let mut record = json!({"uuid": format!("r{number}"), "parentUuid": parent,
            "sessionId": "abc", "cwd": "/shop", "timestamp": time(number)});
        record.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        record
    });
    let home = Home::new();
    home.write(".qwen/projects/-shop/chats/abc.jsonl", lines(&Vec::from_iter(records)));
    home
}

fn prompt(text: &str) -> Value {
    json!({"type": "user", "message": {"role": "user", "parts": [{"text": text}]}})
}

fn system(subtype: &str, payload: Value) -> Value {
    json!({"type": "system", "subtype": subtype, "systemPayload": payload})
}

fn response(input: u64, total: u64, sub_agent: Option<&str>) -> Value {
    let event = json!({"event.name": "qwen-code.api_response", "input_token_count": input,
        "output_token_count": 10, "thoughts_token_count": 4, "total_token_count": total,
        "subagent_id": sub_agent});
    system("ui_telemetry", json!({"uiEvent": event}))
}

fn reply(input: u64) -> Value {
    json!({"type": "assistant", "message": {"role": "model", "parts": [{"text": "done"}]},
        "usageMetadata": {"promptTokenCount": input, "candidatesTokenCount": 10}})
}

#[test]
fn each_event_counts_once_and_its_total_says_where_thoughts_are() {
    let records = [
        prompt("one"),
        response(0, 0, None),
        response(100, 110, None),
        reply(100),
        response(200, 214, None),
        reply(200),
        response(300, 310, Some("helper")),
    ];
    assert_eq!(spent(&read(&home(&records), "abc")), [(100, 10), (200, 14), (300, 10)]);
}

#[test]
fn a_rewound_turn_counts_and_a_copied_one_does_not() {
    let mut records = Vec::new();
    for (text, input) in [("copied", 100), ("undone", 200), ("kept", 300)] {
        records.extend([prompt(text), response(input, 0, None), reply(input)]);
    }
    records[..3].iter_mut().for_each(|it| it["forkedFrom"] = json!({"sessionId": "source"}));
    records[6]["parentUuid"] = json!("r3");
    let home = home(&records);
    let session = read(&home, "abc");
    let histories = Vec::from_iter(session.turns.iter().map(|turn| turn.history));
    assert_eq!(histories, [History::Inherited, History::Abandoned, History::Own]);
    assert_eq!(spent(&session), [(200, 10), (300, 10)]);
    assert_eq!(sent(&home.find("abc"))[2], ["user: copied", "assistant: done", "user: kept"]);
}

#[test]
fn a_manual_compression_is_a_turn_and_an_error_ends_one() {
    let history = json!([{"role": "user", "parts": [{"text": "gist"}]}]);
    let compression = json!({"info": {"triggerReason": "manual"}, "compressedHistory": history});
    let home = home(&[
        prompt("one"),
        system("ui_telemetry", json!({"uiEvent": {"event.name": "qwen-code.api_error"}})),
        response(100, 0, None),
        system("chat_compression", compression),
        prompt("two"),
        response(200, 0, None),
        reply(200),
        prompt("three"),
        system("ui_telemetry", json!({"uiEvent": {"event.name": "qwen-code.api_error"}})),
    ]);
    home.write(".qwen/sessions/7.json", json!({"pid": 7, "sessionId": "abc"}).to_string());
    let session = read(&home, "abc");
    assert_eq!(
        (session.turns[1].trigger, session.turns[1].calls().count()),
        (Trigger::Compaction, 1)
    );
    assert_eq!(
        (&session.turns[3].outcome, session.liveness),
        (&Some(Outcome::Failed), Liveness::Crashed)
    );
    assert_eq!(sent(&home.find("abc")), [["user: gist", "user: two"]]);
}
