//! Liveness, from the registry and the process probe.

use serde_json::{Value, json};
use stella_sessions::Catalog;
use stella_sessions::model::{Depth, Liveness, Status};
use stella_sessions::process::Process;

use crate::build::{Home, Script, time};
use crate::support::{Processes, read_all};

/// How a finished conversation stands beside these entries, while only process 7 runs.
fn standing(version: &str, entries: &[Value]) -> (Liveness, Option<Status>) {
    let home = Home::with([&*Script::new("s").exchange("go").set_all(json!({"version": version}))]);
    home.write(".claude/sessions/7.key", "a secret");
    for (number, entry) in entries.iter().enumerate() {
        let mut entry = entry.clone();
        entry["sessionId"] = json!("s");
        home.write(&format!(".claude/sessions/{number}.json"), entry.to_string());
    }
    let running = Process::Running { started_at: Some(time(100)), start_ticks: Some(42) };
    let probe = Processes { running: [(7, running)].into(), domain: Some("here".into()) };
    let session =
        read_all(&Catalog::new(home.environment().with_probe(probe)), Depth::Totals).remove(0);
    (session.liveness, session.status)
}

#[test]
fn an_entry_is_live_only_while_its_own_process_runs() {
    let crashed = (Liveness::Crashed, Some(Status::Error));
    let live = |status| (Liveness::Live, Some(status));
    for (entry, expected) in [
        (
            json!({"pid": 7, "procStart": "42", "pidDomain": "here", "status": "busy"}),
            live(Status::InProgress),
        ),
        (json!({"pid": 7, "procStart": "42", "status": "waiting"}), live(Status::NeedsInput)),
        (json!({"pid": 7, "startedAt": time(101).as_millisecond()}), live(Status::NeedsInput)),
        (json!({"pid": 7, "procStart": "41", "status": "busy"}), crashed),
        (json!({"pid": 7, "startedAt": time(0).as_millisecond()}), crashed),
        (json!({"pid": 8, "procStart": "42"}), crashed),
        (json!({"pid": (1_u64 << 32) + 7, "procStart": "42"}), crashed),
        (
            json!({"pid": 7, "procStart": "42", "pidDomain": "there"}),
            (Liveness::Unknown, Some(Status::Complete)),
        ),
    ] {
        assert_eq!(standing("2.1.300", std::slice::from_ref(&entry)), expected, "{entry}");
    }
    assert_eq!(standing("2.1.300", &[json!({"pid": 7}), json!({"pid": 8})]).0, Liveness::Live);
}

#[test]
fn no_entry_means_ended_only_for_a_version_that_writes_one() {
    assert_eq!(standing("2.1.300", &[]).0, Liveness::Ended);
    assert_eq!(standing("2.0.77", &[]).0, Liveness::Unknown);
}
