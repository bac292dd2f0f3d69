//! Reading while another process writes, checkpoints and closes.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rusqlite::Connection;
use stella_sessions::SessionRef;
use stella_sessions::model::Depth;

use super::{Home, SESSION, STORE};

/// Set, to the store's path, in the copy of this program that is the writer.
const WRITE_TO: &str = "STELLA_TEST_WRITE_TO";
const CYCLES: usize = 400;
const ADD_A_CALL: &str = "
    PRAGMA synchronous = OFF; BEGIN IMMEDIATE;
    UPDATE executions SET cost_usd = cost_usd + 1;
    INSERT INTO telemetry (execution_id, step, cost_usd) SELECT 1, cost_usd, 1 FROM executions;
    COMMIT";

/// Opens the store, adds a call and its cost in one transaction, and closes it, over and over.
fn write(store: &Path) {
    for cycle in 0..CYCLES {
        let db = Connection::open(store).unwrap();
        // Any wait for a reader is an error.
        db.busy_timeout(Duration::ZERO).unwrap();
        db.execute_batch(ADD_A_CALL).unwrap();
        let mode = ["PASSIVE", "TRUNCATE", "RESTART"][cycle % 3];
        db.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |_| Ok(())).unwrap();
        db.close().unwrap();
        std::thread::sleep(Duration::from_micros(cycle as u64 % 7 * 300));
        // A writer leaves both sidecars or neither. A careless reader creates the log alone.
        let [log, index] =
            ["db-wal", "db-shm"].map(|extension| store.with_extension(extension).exists());
        assert_eq!(log, index, "a reader left a file");
    }
}

/// The number of calls, once it is checked against the cost that was written with them.
fn calls(found: &SessionRef) -> usize {
    let session = found.read(Depth::Totals);
    assert_eq!(session.problems, []);
    let calls = session.calls().count();
    assert_eq!(session.turns[0].cost_usd, Some(calls as f64), "half a transaction");
    calls
}

#[test]
fn a_reader_never_fails_blocks_the_writer_or_sees_half_a_transaction() {
    if let Some(store) = std::env::var_os(WRITE_TO) {
        return write(Path::new(&store));
    }
    let home = Home::with_store(|store| _ = store.turn("Go"));
    let this_test = std::thread::current().name().unwrap().to_owned();
    let mut writer = Command::new(std::env::current_exe().unwrap());
    writer.args(["--exact", &this_test]).env(WRITE_TO, home.path(STORE)).stdin(Stdio::null());

    let done = AtomicBool::new(false);
    let read_until_done = |reads: usize| {
        let mut seen = 0;
        while !done.load(Ordering::Relaxed) {
            let found = home.discover("shop");
            assert_eq!(found.problems, []);
            for _ in 0..reads {
                let now = calls(found.named(SESSION).unwrap());
                assert!(now >= seen, "a stale read");
                seen = now;
            }
            // With no reader in the way, the writer's next close removes its sidecars.
            drop(found);
            std::thread::sleep(Duration::from_millis(4 * reads as u64));
        }
    };
    let output = std::thread::scope(|threads| {
        for reads in [1, 3] {
            threads.spawn(move || read_until_done(reads));
        }
        let output = writer.output();
        done.store(true, Ordering::Relaxed);
        output.unwrap()
    });
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(calls(&home.session()), CYCLES);
}

#[test]
fn a_session_that_is_kept_sees_later_writes_and_holds_no_writer_up() {
    let home = Home::with_store(|store| _ = store.turn("Go"));
    let found = home.session();
    for written in 1..=3 {
        home.alter(ADD_A_CALL);
        assert!(!home.path(&format!("{STORE}-wal")).exists());
        assert_eq!(calls(&found), written);
    }
}

#[test]
fn a_connection_to_a_quiet_store_notices_a_writer() {
    for writer_stays in [false, true] {
        let home = Home::with_store(|store| _ = store.turn("Go"));
        // Only a connection to a file that has long been unchanged is kept.
        let store = std::fs::File::options().write(true).open(home.path(STORE)).unwrap();
        store.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1_700_000_000)).unwrap();
        let found = home.session();
        assert_eq!(calls(&found), 0);
        let writer = Connection::open(home.path(STORE)).unwrap();
        writer.execute_batch(ADD_A_CALL).unwrap();
        let _open = writer_stays.then_some(writer);
        assert_eq!(calls(&found), 1);
    }
}
