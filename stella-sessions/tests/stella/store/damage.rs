//! Stores in every state on disk: each is read as far as it can be, and left as it was.

use std::fs;

use proptest::prelude::*;
use serde_json::json;
use stella_sessions::model::{Depth, Fact};
use stella_sessions::{ProblemKind, SourceState};

use super::{Home, SESSION, STORE, Writer, files_under, read_everything};
use crate::support::{repeatable, skeleton};

/// The calls of [`Writer::history`], its reflection's included.
const CALLS: usize = 9;

/// A home with these files of a store whose writer was killed. Its rows are all in the log.
fn killed(suffixes: &[&str]) -> Home {
    let (running, home) = (Home::new(), Home::new());
    let mut writer = Writer::create(&running.path(STORE));
    writer.history();
    for file in suffixes.iter().map(|suffix| format!("{STORE}{suffix}")) {
        home.write(&file, fs::read(running.path(&file)).unwrap());
    }
    home
}

fn every_layout() -> [Home; 4] {
    let empty_log = Home::with_store(Writer::history);
    empty_log.write(&format!("{STORE}-wal"), "");
    [
        Home::with_store(Writer::history),
        empty_log,
        killed(&["", "-wal", "-shm"]),
        killed(&["", "-wal"]),
    ]
}

/// Reads all of `home`, checks that it is unchanged, and counts the calls.
fn read_untouched(home: &Home) -> usize {
    let before = files_under(&home.path(""));
    let calls = read_everything(&home.discover("shop"));
    assert!(files_under(&home.path("")) == before, "a file changed, appeared or went");
    calls
}

#[test]
fn every_layout_is_read_whole_and_left_as_it_was() {
    assert_eq!(every_layout().each_ref().map(read_untouched), [CALLS; 4]);
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_is_read_whole() {
    use std::os::unix::fs::PermissionsExt;

    for home in every_layout() {
        let folder = home.path("shop/.stella/private");
        let set = |path: &std::path::Path, mode| {
            fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap()
        };
        files_under(&folder).keys().for_each(|file| set(file, 0o444));
        set(&folder, 0o555);
        let calls = read_untouched(&home);
        set(&folder, 0o755);
        assert_eq!(calls, CALLS);
    }
}

#[test]
fn half_a_transaction_in_rollback_mode_is_not_seen() {
    let (running, home) = (Home::with_store(Writer::history), Home::new());
    let writer = rusqlite::Connection::open(running.path(STORE)).unwrap();
    let begun = "PRAGMA journal_mode = DELETE; BEGIN; DELETE FROM telemetry";
    writer.execute_batch(begun).unwrap();
    writer.cache_flush().unwrap();
    for file in [STORE.to_owned(), format!("{STORE}-journal")] {
        home.write(&file, fs::read(running.path(&file)).unwrap());
    }
    assert_eq!(read_untouched(&home), CALLS);
}

#[test]
fn an_empty_store_keeps_its_log() {
    let home = killed(&["-wal", "-shm"]);
    home.write(STORE, "");
    assert_eq!(read_untouched(&home), 0);
    assert!(home.discover("shop").problems[0].message.contains("no table `executions`"));
}

#[test]
fn a_file_that_is_not_a_database_hides_no_record_of_the_registry() {
    let home = Home::new();
    home.write(STORE, "These are not the pages of a database. ".repeat(50));
    home.register(&json!({"id": SESSION, "workspace": "/home/dev/shop"}));
    let found = home.discover("shop");
    assert!(found.problems[0].message.starts_with("not a SQLite database; restore it"));
    assert!(found.sources.iter().any(|source| source.state == SourceState::Unreadable));
    assert!(!home.read(Depth::Totals).records.has(Fact::Usage));
}

#[cfg(unix)]
#[test]
fn a_fifo_in_place_of_a_file_is_refused() {
    for file in [STORE.to_owned(), format!("{STORE}-wal")] {
        let home = Home::with_store(Writer::history);
        let _ = fs::remove_file(home.path(&file));
        assert!(
            std::process::Command::new("mkfifo").arg(home.path(&file)).status().unwrap().success()
        );
        assert!(home.discover("shop").problems[0].message.contains("not a regular file"));
    }
}

#[test]
fn a_payload_past_the_limit_costs_only_itself() {
    let home = Home::with_store(Writer::history);
    home.alter(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
         UPDATE events SET payload = zeroblob(134217729) WHERE event_type = 'retry'",
    );
    let session = home.read(Depth::Full);
    assert_eq!(
        session.problems.iter().map(|problem| problem.kind).collect::<Vec<_>>(),
        [ProblemKind::TooLarge]
    );
    assert_eq!(session.calls().count(), CALLS - 1);
}

#[test]
fn an_empty_blob_is_not_past_the_limit() {
    let home = Home::with_store(Writer::history);
    home.alter("UPDATE executions SET prompt = x''");
    let session = home.read(Depth::Full);
    assert_eq!((session.turns[0].prompt.as_str(), &*session.problems), ("", &[][..]));
}

#[test]
fn a_time_is_in_utc_unless_it_says_otherwise() {
    let home = Home::with_store(Writer::history);
    for time in ["2026-03-01 08:00:00", "2026-03-01T08:00:00Z", "2026-03-01T09:00:00+01:00"] {
        home.alter(&format!("UPDATE executions SET started_at = '{time}'"));
        let started_at = home.read(Depth::Totals).turns[0].started_at;
        assert_eq!(started_at, "2026-03-01T08:00:00Z".parse().ok(), "{time}");
    }
}

#[test]
fn values_of_the_wrong_type_read_as_absent() {
    let home = Home::with_store(Writer::history);
    home.alter(
        "UPDATE telemetry SET input_tokens = -1, ts = 'soon', cost_usd = 'free' WHERE execution_id = 1;
         UPDATE executions SET prompt = CAST(x'41ff' AS TEXT), started_at = NULL",
    );
    let session = home.read(Depth::Full);
    let first = session.calls().next().unwrap();
    assert_eq!((first.call.usage, first.call.cost_usd, first.event.at), (None, None, None));
    assert_eq!(first.turn.prompt.as_str(), "A\u{FFFD}");
}

#[test]
fn truncated_and_bit_flipped_stores_neither_panic_nor_change() {
    let whole = fs::read(Home::with_store(Writer::history).path(STORE)).unwrap();
    // Most of a small store is free space, where a flip would change nothing.
    let used: Vec<_> = (0..whole.len()).filter(|&at| whole[at] != 0).collect();
    let flips = prop::collection::vec((prop::sample::select(used), 0..8u8), 0..24);
    let length = prop_oneof![1 => 0..whole.len(), 4 => Just(whole.len())];
    proptest!(repeatable(120), |(flips in flips, length in length)| {
        let mut bytes = whole.clone();
        flips.iter().for_each(|&(at, bit)| bytes[at] ^= 1 << bit);
        let home = Home::new();
        home.write(STORE, &bytes[..length]);
        read_untouched(&home);
    });
}

#[test]
fn rows_that_are_out_of_order_or_lost_break_no_law() {
    for damage in [
        "UPDATE tool_calls SET seq = 1000 - seq",
        "DELETE FROM context_blocks WHERE execution_id = 1;
         DELETE FROM events WHERE execution_id = 1 AND event_type = 'block_registered'",
    ] {
        let home = Home::with_store(|store| {
            store.turn("Go").call().bash("a", Ok("1")).call().bash("b", Ok("2")).call();
            store.finish("completed").turn("Go on").call().finish("completed");
        });
        home.alter(damage);
        let (session, mut contexts) = home.session().open(Depth::Totals);
        assert_eq!(skeleton(&session), skeleton(&home.read(Depth::Full)), "{damage}");
        let calls = Vec::from_iter(session.calls());
        let [first, _, again] = [0, 3, 0].map(|call| contexts.rebuild(calls[call]));
        assert_eq!(first, again, "{damage}");
    }
}
