//! The registry, and liveness.

use jiff::Timestamp;
use serde_json::{Value, json};
use stella_sessions::ProblemKind;
use stella_sessions::model::{Liveness, Status};
use stella_sessions::process::{Process, ProcessProbe};
use stella_sessions::registry::{Record, Registry};

use crate::home::Home;

fn record(fields: &Value) -> Record {
    let home = Home::new();
    home.write(".stella/sessions/ses-1.json", fields.to_string());
    Registry::read(&home.environment()).records.remove(0)
}

fn running(pid: impl Into<Value>, updated_at: Timestamp) -> Record {
    let pid = pid.into();
    record(
        &json!({"status": "in_progress", "pid": pid, "updated_at_ms": updated_at.as_millisecond()}),
    )
}

#[derive(Debug)]
struct Always(Process);

impl ProcessProbe for Always {
    fn process(&self, _: u32) -> Process {
        self.0
    }
}

const RUNNING: Always = Always(Process::Running { started_at: None, start_ticks: None });

#[test]
fn a_record_is_read_whatever_it_lacks_or_adds() {
    let full = record(&json!({
        "id": "ses-5-7", "pid": 7, "workspace": "/w", "title": "w: Fix", "summary": "Fix",
        "status": "paused", "started_at_ms": 5, "updated_at_ms": 9, "supervisor": {"pgid": 7},
        "from_the_future": [1],
    }));
    assert_eq!((&*full.id, full.pid, full.status), ("ses-5-7", Some(7), Some(Status::Paused)));
    assert_eq!(full.updated_at, Timestamp::from_millisecond(9).ok());
    assert!(full.supervised);

    let bare = record(&json!({"title": 3, "supervisor": null}));
    let standing = bare.standing(&RUNNING);
    assert_eq!((&*bare.id, bare.title, bare.supervised), ("ses-1", None, false));
    assert_eq!((standing.status, standing.liveness), (Some(Status::Error), Liveness::Ended));

    let newer = record(&json!({"status": "hibernating"})).standing(&RUNNING);
    assert_eq!((newer.status, newer.liveness), (None, Liveness::Unknown));
}

#[test]
fn damaged_records_are_counted_and_hide_nothing() {
    let home = Home::new();
    home.register(&json!({"id": "old", "updated_at_ms": 1}));
    home.register(&json!({"id": "new", "updated_at_ms": 2}));
    let files = [("a", ""), ("b", "[]"), ("c", r#"{"id": "#), ("d", r#"{"id": "../../etc"}"#)];
    for (name, content) in files {
        home.write(&format!(".stella/sessions/{name}.json"), content);
    }
    home.write(".stella/sessions/old/history.json", "[]");
    let registry = Registry::read(&home.environment());
    assert_eq!(
        registry.records.iter().map(|record| &record.id).collect::<Vec<_>>(),
        ["new", "old"]
    );
    assert_eq!((registry.damaged, registry.problems[3].kind), (4, ProblemKind::Unsafe));
}

#[test]
fn the_data_folder_follows_the_variables_and_then_old_releases() {
    let home = Home::new();
    let folder = |environment| Registry::read(&environment).folder;
    assert_eq!(folder(home.environment()), home.path(".stella/sessions"));
    home.write(".local/share/stella/sessions/a.json", "{}");
    assert_eq!(folder(home.environment()), home.path(".local/share/stella/sessions"));
    let named = home.environment().with_variable("STELLA_HOME", home.path("h"));
    assert_eq!(folder(named.clone()), home.path("h/sessions"));
    assert_eq!(
        folder(named.with_variable("STELLA_DATA_DIR", home.path("d"))),
        home.path("d/sessions")
    );
}

#[test]
fn a_pid_that_could_address_a_group_is_dead_without_asking() {
    for pid in [json!(0), json!(-1), json!(1u64 << 31), json!((1u64 << 32) + 1), json!(null)] {
        let standing = running(pid.clone(), Timestamp::UNIX_EPOCH).standing(&RUNNING);
        assert_eq!(
            (standing.status, standing.liveness),
            (Some(Status::Error), Liveness::Crashed),
            "{pid}"
        );
    }
    assert_eq!(
        running(i32::MAX, Timestamp::UNIX_EPOCH).standing(&RUNNING).liveness,
        Liveness::Live
    );
}

#[test]
fn where_the_platform_cannot_tell_the_status_stands() {
    let standing = running(7, Timestamp::UNIX_EPOCH).standing(&Always(Process::Unknown));
    assert_eq!((standing.status, standing.liveness), (Some(Status::InProgress), Liveness::Unknown));
}

#[cfg(unix)]
#[test]
fn a_real_process_goes_from_live_to_crashed() {
    use std::process::{Command, Stdio};

    let probe = stella_sessions::process::SystemProbe::default();
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let Process::Running { started_at: Some(started), .. } = probe.process(child.id()) else {
        panic!("a child that waits for input runs");
    };
    let owner = running(child.id(), started);
    assert_eq!(owner.standing(&probe).liveness, Liveness::Live);

    let earlier_owner = running(child.id(), started - jiff::SignedDuration::from_mins(1));
    assert_eq!(earlier_owner.standing(&probe).liveness, Liveness::Crashed);

    // Until it is waited for, the killed child is a zombie that keeps its id.
    child.kill().unwrap();
    let mut looks = (0..6000).map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        owner.standing(&probe).liveness
    });
    assert!(looks.any(|liveness| liveness == Liveness::Crashed));
    child.wait().unwrap();
    assert_eq!(owner.standing(&probe).status, Some(Status::Error));
}
