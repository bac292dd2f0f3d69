//! Copilot CLI.

use serde_json::{Value, json};
use stella_sessions::model::{History, Liveness};

use crate::support::{Home, sent};
use crate::{lines, read, spent, time};

const SOURCE: &str = "00000000-0000-4000-8000-000000000001";

type Event = (&'static str, Value);

/// Event N has the time 10 N, and the session's start is event 0.
fn home(events: &[Event]) -> Home {
    let start = ("session.start", json!({"sessionId": "abc", "copilotVersion": "1.0.89"}));
    let events = [&start].into_iter().chain(events).enumerate().map(|(number, (kind, data))| {
        json!({"type": kind, "data": data, "id": format!("e{number}"), "timestamp": time(10 * number)})
    });
    let home = Home::new();
    home.write(".copilot/session-state/abc/events.jsonl", lines(&Vec::from_iter(events)));
    home
}

fn prompt(text: &str) -> Event {
    ("user.message", json!({"content": text}))
}

fn reply(id: &str) -> Event {
    ("assistant.message", json!({"content": id, "model": "m", "apiCallId": id, "outputTokens": 3}))
}

fn usage(input: u64) -> Value {
    json!({"model": "m", "inputTokens": input, "outputTokens": input / 100})
}

#[test]
fn a_row_goes_to_its_reply_and_a_rewound_one_to_no_turn() {
    let logged = ("session.usage_record", json!({"usage": usage(300)}));
    let home = home(&[prompt("one"), reply("a"), prompt("two"), logged, reply("b")]);
    let store = rusqlite::Connection::open(home.path().join(".copilot/session-store.db")).unwrap();
    let columns = "id, session_id, created_at, model, input_tokens, output_tokens, total_nano_aiu";
    store.execute(&format!("CREATE TABLE assistant_usage_events ({columns})"), []).unwrap();
    for (second, input, credits) in [(19, 100, 2_000_000_000), (25, 200, 0), (39, 300, 0)] {
        let insert =
            "INSERT INTO assistant_usage_events VALUES (?2, 'abc', ?1, 'm', ?2, ?2 / 100, ?3)";
        store.execute(insert, (time(second), input, credits)).unwrap();
    }
    let session = read(&home, "abc");
    assert_eq!(spent(&session), [(100, 1), (300, 3), (200, 2)]);
    assert_eq!(Vec::from_iter(session.calls().map(|it| it.call.cost_usd)), [Some(0.02), None]);
    assert!(!session.loose_events[0].call().unwrap().is_aggregate);
}

#[test]
fn shutdown_sums_are_of_a_process_or_of_the_whole_session() {
    for (size, second) in [(None, (300, 3)), (Some(1), (200, 2))] {
        let shutdown = |input| {
            let metrics = json!({"m": {"usage": usage(input)}});
            ("session.shutdown", json!({"modelMetrics": metrics, "eventsFileSizeBytes": size}))
        };
        let resume = || ("session.resume", json!({}));
        let home = home(&[
            prompt("one"),
            reply("a"),
            shutdown(100),
            resume(),
            reply("b"),
            shutdown(300),
            resume(),
            reply("killed"),
        ]);
        home.write(".copilot/session-state/abc/inuse.7.lock", "7");
        let session = read(&home, "abc");
        assert_eq!(spent(&session), [(100, 1), second, (0, 3)]);
        assert_eq!(session.liveness, Liveness::Crashed);
    }
}

#[test]
fn a_forks_own_lines_follow_its_note() {
    let note = json!({"infoType": "fork", "message": format!("Forked from \"a (b)\" ({SOURCE}).")});
    let logged = |input| ("session.usage_record", json!({"usage": usage(input)}));
    let copied = [prompt("one"), logged(100), reply("a"), ("session.info", note)];
    let home = home(&[&copied[..], &[prompt("two"), logged(200), reply("b")]].concat());
    home.write(".copilot/session-state/abc/workspace.yaml", "name: 'It''s: a fork'\nid: abc\n");
    let session = read(&home, "abc");
    assert_eq!((session.turns[0].history, spent(&session)), (History::Inherited, vec![(200, 2)]));
    assert_eq!(session.forked_from.as_deref(), Some(SOURCE));
    assert_eq!(session.title.as_deref(), Some("It's: a fork"));
}

#[test]
fn a_compaction_keeps_what_came_while_it_ran() {
    let home = home(&[
        prompt("one"),
        ("session.compaction_start", json!({"trigger": "threshold"})),
        reply("a"),
        ("session.compaction_complete", json!({"success": true, "summaryContent": "gist"})),
        reply("b"),
    ]);
    assert_eq!(sent(&home.find("abc"))[1], ["user: gist", "assistant: a"]);
}

#[test]
fn the_earliest_documents_are_read() {
    let messages =
        json!([{"role": "user", "content": "hi"}, {"role": "assistant", "content": "yes"}]);
    let home = Home::new();
    let document = json!({"chatMessages": messages}).to_string();
    home.write(".copilot/history-session-state/session_abc_1.json", document);
    let session = read(&home, "abc");
    assert_eq!((session.turns[0].prompt.as_str(), session.calls().count()), ("hi", 1));
}
