//! One session in the tree of JSON, in the tables of OpenCode 1 and in those of OpenCode 2.

use rusqlite::params;
use serde_json::{Value, json};
use stella_sessions::Scope;
use stella_sessions::model::{Checkpoint, EventKind};

use crate::build::{Message, ROOT, Store, ms, outputs, prompts, step, tokens, tool, user};

fn write_files(store: &Store, messages: &[Message]) {
    let write = |path: String, value: &Value| {
        store.home.write(&format!("{ROOT}/storage/{path}.json"), format!("{value:#}"));
    };
    let time = json!({"created": ms(0), "updated": ms(1000)});
    write("session/p/ses_a".into(), &json!({"id": "ses_a", "version": "1.1.65", "time": time}));
    for message in messages {
        write(format!("message/ses_a/{}", message.id()), &message.0);
        (0..)
            .zip(&message.1)
            .for_each(|(n, part)| write(format!("part/{}/{n}", message.id()), part));
    }
}

#[test]
fn each_message_counts_once_from_the_latest_place_that_has_it() {
    let store = Store::new();
    let mut early = step(2, &[]);
    early.1[2]["tokens"] = tokens(50, 20, 1050);
    let early = [user(1, "In files"), early.with("tokens", tokens(50, 20, 1050))];
    write_files(&store, &early);
    assert_eq!(outputs(&store.read("ses_a")), [50]);

    store.session(
        "ses_a",
        None,
        0,
        &[&early[..], &[user(90, "Back in 1"), step(91, &[])]].concat(),
    );
    let sql = "INSERT INTO session_v2 VALUES ('ses_a', 'p', NULL, '/work/shop', 'Tea', ?1, ?1)";
    store.database.execute(sql, [ms(0)]).unwrap();
    let reply = |output| {
        let tokens =
            json!({"input": 100, "output": output, "reasoning": 20, "cache": {"read": 900}});
        json!({"tokens": tokens, "finish": "stop"})
    };
    for (second, kind, mut data) in [
        (1, "user", json!({"text": "In files"})),
        (2, "assistant", reply(50)),
        (40, "user", json!({"text": "In 2"})),
        (41, "assistant", reply(7)),
    ] {
        data["time"] = json!({"created": ms(second)});
        let row = params![format!("msg_{}", ms(second)), kind, second, data.to_string()];
        store
            .database
            .execute("INSERT INTO session_message VALUES (?1, 'ses_a', ?2, ?3, ?4)", row)
            .unwrap();
    }
    let session = store.read("ses_a");
    assert_eq!(prompts(&session), ["In files", "In 2", "Back in 1"]);
    assert_eq!(outputs(&session), [50, 27, 10]);
    assert_eq!(store.home.catalog().discover(&Scope::All).sessions.len(), 1);
}

#[test]
fn an_early_version_can_take_its_first_snapshot_too_late() {
    let trees = |changed: &[&str]| {
        let state =
            json!({"status": "completed", "input": {"filePath": "/work/shop/a", "content": ""}});
        let mut wrote = step(2, &[tool("t", "write", state)]);
        (wrote.1[0]["snapshot"], wrote.1[3]["snapshot"]) = ("aa".into(), "bb".into());
        wrote.1.push(json!({"type": "patch", "files": changed}));
        let store = Store::new();
        write_files(&store, &[user(1, "Write"), wrote]);
        let session = store.read("ses_a");
        let tree = |kind: &EventKind| matches!(kind, EventKind::Checkpoint(it) if matches!(**it, Checkpoint::Tree { .. }));
        session.own_events().filter(|event| tree(&event.kind)).count()
    };
    assert_eq!([trees(&["/work/shop/a"]), trees(&["/work/shop/b"])], [2, 1]);
}
