//! Databases that hold logins, lose rows and are started anew.

use std::fs;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::{Archive, prompts};
use crate::support::{Home, items};

pub const OPENCODE: &str = ".local/share/opencode/opencode.db";

/// An empty database of OpenCode's, with a login in a known table and in a new one.
pub fn opencode(home: &Home) -> Connection {
    let database = Connection::open(home.write(OPENCODE, "")).unwrap();
    let schema = "
        PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
        CREATE TABLE session (id TEXT PRIMARY KEY, directory TEXT, time_updated INTEGER);
        CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, data TEXT);
        CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, data TEXT);
        CREATE TABLE event (aggregate_id TEXT, seq INTEGER, type TEXT, data TEXT);
        CREATE TABLE account (token); INSERT INTO account VALUES ('PLANTED');
        CREATE TABLE passkey (token); INSERT INTO passkey VALUES ('PLANTED');";
    database.execute_batch(schema).unwrap();
    database
}

/// Adds a turn to `session` at this second. Its prompt, and the start of its ids, is `name`.
pub fn add_turn(database: &Connection, session: &str, name: &str, second: i64) {
    let at = 1_772_352_000_000 + 1000 * second;
    let tokens = json!({"input": 9, "output": 1, "reasoning": 0, "cache": {"read": 0, "write": 0}});
    let user = json!({"role": "user", "time": {"created": at}});
    let reply = json!({"role": "assistant", "parentID": name, "modelID": "m", "tokens": tokens,
        "finish": "stop", "time": {"created": at + 1, "completed": at + 2}});
    let text = json!({"type": "text", "text": name});
    let finish = json!({"type": "step-finish", "reason": "stop", "tokens": tokens});
    let sql = "INSERT OR REPLACE INTO session (id, directory, time_updated) VALUES (?, '/home/dev/shop', ?)";
    database.execute(sql, params![session, at + 2]).unwrap();
    for (id, message, part) in
        [(name.to_owned(), user, text), (format!("{name}-reply"), reply, finish)]
    {
        let (message, part) = (message.to_string(), part.to_string());
        database
            .execute("INSERT INTO message VALUES (?, ?, ?)", params![id, session, message])
            .unwrap();
        database
            .execute("INSERT INTO part VALUES (?1, ?1, ?2, ?3)", params![id, session, part])
            .unwrap();
    }
}

/// A new store of Stella's in the workspace. Each turn is its session, its prompt and its minute.
pub fn stella_store(home: &Home, turns: &[(&str, &str, u8)]) {
    let store = Connection::open(home.write("shop/.stella/private/store.db", "")).unwrap();
    let schema = "
        CREATE TABLE executions (id INTEGER PRIMARY KEY, prompt, started_at, session_id);
        CREATE TABLE telemetry (execution_id, step, input_tokens, output_tokens, cache_read_tokens,
                                UNIQUE (execution_id, step));";
    store.execute_batch(schema).unwrap();
    for (session, prompt, minute) in turns {
        let at = format!("2026-03-01 08:{minute:02}:00");
        store
            .execute("INSERT INTO executions VALUES (NULL, ?, ?, ?)", params![prompt, at, session])
            .unwrap();
        store
            .execute("INSERT INTO telemetry VALUES (last_insert_rowid(), 1, 9, 1, 0)", [])
            .unwrap();
    }
}

#[test]
fn a_copy_beside_a_writer_has_what_was_committed_and_no_login() {
    let home = Home::new();
    let (archive, database) = (Archive::of(&home), opencode(&home));
    add_turn(&database, "ses_a", "committed", 1);
    database.execute_batch("BEGIN").unwrap();
    add_turn(&database, "ses_a", "pending", 2);
    archive.update();
    assert_eq!(prompts(|args| archive.json(args)), ["committed"]);

    database.execute_batch("COMMIT").unwrap();
    archive.update();
    assert_eq!(prompts(|args| archive.json(args)), ["committed", "pending"]);
    assert!(!archive.holds("PLANTED") && !archive.holds("passkey"));
    assert_eq!(archive.update()["copied"], 0);
}

#[test]
fn deleted_rows_stay_readable_through_a_change_of_schema() {
    let home = Home::new();
    let (archive, database) = (Archive::of(&home), opencode(&home));
    add_turn(&database, "ses_a", "deleted", 1);
    add_turn(&database, "ses_b", "kept", 2);
    archive.update();
    let later = "
        DELETE FROM session WHERE id = 'ses_a'; DELETE FROM message WHERE session_id = 'ses_a';
        DELETE FROM part WHERE session_id = 'ses_a'; VACUUM;
        ALTER TABLE session ADD title TEXT NOT NULL DEFAULT 'A title'";
    database.execute_batch(later).unwrap();
    add_turn(&database, "ses_b", "later", 3);
    archive.update();
    assert_eq!(prompts(|args| archive.json(args)), ["deleted", "kept", "later"]);
    assert_eq!(prompts(|args| archive.json_of_both(args)), ["deleted", "kept", "later"]);
    assert_eq!(archive.json(&["sessions"])["sessions"][0]["title"], "A title");
}

#[test]
fn a_row_that_is_rewritten_is_kept_both_ways() {
    let home = Home::new();
    let (archive, database) = (Archive::of(&home), opencode(&home));
    add_turn(&database, "ses_a", "one", 1);
    for text in ["The first wording", "The other wording"] {
        let part = json!({"type": "text", "text": text}).to_string();
        database.execute("UPDATE part SET data = ? WHERE id = 'one'", [part]).unwrap();
        archive.update();
    }
    assert_eq!(prompts(|args| archive.json(args)), ["The other wording"]);
    assert!(archive.holds("The first wording"));
}

#[test]
fn a_turn_that_was_undone_counts_once() {
    let home = Home::new();
    let (archive, database) = (Archive::of(&home), opencode(&home));
    add_turn(&database, "ses_a", "undone", 1);
    archive.update();
    let undo = "
        INSERT INTO event SELECT 'ses_a', rowid, 'message.updated.1',
            json_object('info', json_set(data, '$.id', id)) FROM message;
        INSERT INTO event SELECT 'ses_a', 10 + rowid, 'message.part.updated.1',
            json_object('part', json_set(data, '$.id', id, '$.messageID', id)) FROM part;
        INSERT INTO event SELECT 'ses_a', 20 + rowid, 'message.removed.1',
            json_object('messageID', id) FROM message;
        DELETE FROM message; DELETE FROM part";
    database.execute_batch(undo).unwrap();
    add_turn(&database, "ses_a", "instead", 2);
    archive.update();
    assert_eq!(archive.json(&["ses_a"])["turns"], home.json(&["ses_a"])["turns"]);
    assert_eq!(prompts(|args| archive.json(args)), ["instead", "undone"]);
}

#[test]
fn a_store_that_is_started_anew_is_not_mixed_with_the_old_one() {
    let home = Home::new();
    let archive = Archive::of(&home);
    stella_store(&home, &[("ses-old", "one", 1), ("ses-old", "two", 2)]);
    archive.update();
    stella_store(&home, &[("ses-new", "three", 3)]);
    assert_eq!(archive.update()["rewritten"], 1);
    assert_eq!(archive.update()["rewritten"], 0);
    fs::remove_dir_all(home.path.join("shop/.stella")).unwrap();
    assert_eq!(prompts(|args| archive.json(args)), ["one", "three", "two"]);
    assert_eq!(items(&archive.json(&["sessions"])["sessions"]).len(), 2);
}

#[test]
fn a_turn_that_opencode_2_deleted_is_abandoned_and_a_deleted_session_is_not() {
    let home = Home::new();
    let (archive, database) =
        (Archive::of(&home), Connection::open(home.write(OPENCODE, "")).unwrap());
    let schema = "
        CREATE TABLE session_v2 (id TEXT PRIMARY KEY, directory TEXT);
        CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id, type, seq, data);
        INSERT INTO session_v2 VALUES ('ses_a', '/home/dev/shop')";
    let prompt = |seq: u8| {
        format!(
            "INSERT INTO session_message VALUES ('m{seq}', 'ses_a', 'user', {seq}, '{{\"text\":\"Go\"}}');"
        )
    };
    let undo = format!("DELETE FROM session_message WHERE seq = 2; {}", prompt(3));
    let delete = "DELETE FROM session_message; DELETE FROM session_v2";
    database.execute_batch(schema).unwrap();
    let histories = [&(prompt(1) + &prompt(2)), &undo, delete].map(|sql| {
        database.execute_batch(sql).unwrap();
        archive.update();
        Value::from_iter(
            items(&archive.json(&["ses_a"])["turns"]).iter().map(|it| it["history"].clone()),
        )
    });
    let undone = json!(["own", "abandoned", "own"]);
    assert_eq!(histories, [json!(["own", "own"]), undone.clone(), undone]);
}

#[test]
fn a_table_of_keys_and_values_is_kept_without_its_logins_and_secret_fields() {
    let home = Home::new();
    let database =
        Connection::open(home.write(".config/Cursor/User/globalStorage/state.vscdb", "")).unwrap();
    let rows = r#"
        CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
        CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
        INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', 'PLANTED');
        INSERT INTO cursorDiskKV VALUES ('newLogin', 'PLANTED'),
            ('bubbleId:chat:1', '{"type":1,"text":"Mend the cart"}'),
            ('composerData:chat', '{"blobEncryptionKey":"PLANTED","createdAt":1772352000000,
                "fullConversationHeadersOnly":[{"bubbleId":"1","type":1}]}')"#;
    database.execute_batch(rows).unwrap();
    let archive = Archive::of(&home);
    archive.update();
    assert!(!archive.holds("PLANTED"));
    assert_eq!(archive.json(&["chat"])["turns"][0]["prompt"], "Mend the cart");
}
