//! What a session depends on, and when its stamp changes.

use serde_json::json;
use stella_sessions::model::Depth;

use crate::build::Layout::{Early, Legacy, Paginated};
use crate::build::{Home, Rollout, id};

const INDEX: &str = ".codex/session_index.jsonl";

fn naming(thread: u64, name: &str) -> String {
    format!("{}\n", json!({"id": id(thread), "thread_name": name}))
}

#[test]
fn a_rename_changes_the_stamp_and_the_title_of_that_session_alone() {
    let home = Home::with(&[&Rollout::new(Paginated, 1), &Rollout::new(Paginated, 2)]);
    let index = home.write(INDEX, naming(1, "Old"));
    let [renamed, other] = home.found().sessions.try_into().unwrap();
    let before = [renamed.stamp(), other.stamp()];
    assert!(renamed.inputs().contains(&index));

    home.write(INDEX, naming(1, "Old") + &naming(1, "New"));
    assert_ne!(renamed.stamp(), before[0]);
    assert_eq!(other.stamp(), before[1]);
    assert_eq!(renamed.read(Depth::Totals).title.as_deref(), Some("New"));
    assert!(renamed.any_raw(|raw| raw == b"New"));
}

#[test]
fn deleting_the_parent_of_any_kind_of_fork_changes_its_stamp() {
    let base = json!({"thread_id": id(1), "end_ordinal_exclusive": 3});
    for (layout, meta) in [
        (Paginated, json!({"forked_from_id": id(1), "history_base": base})),
        (Paginated, json!({"history_base": base})),
        (Legacy, json!({"forked_from_id": id(1)})),
        (Early, json!({})),
    ] {
        let parent = Rollout::new(layout, 1).turn("One", 10).clone();
        let mut fork = Rollout::with_meta(layout, 100, meta);
        if layout != Paginated {
            fork.copy(&parent);
        }
        let home = Home::with(&[&fork]);
        let file = home.put(&parent.name, parent.text());
        let session = home.find(&id(100));
        let before = session.stamp();
        assert!(session.inputs().contains(&file), "{layout:?}");

        std::fs::remove_file(file).unwrap();
        assert_ne!(session.stamp(), before);
        assert_ne!(home.find(&id(100)).stamp(), before);
    }
}

#[test]
fn a_sub_agent_that_appears_or_works_changes_the_stamp() {
    let home = Home::with(&[&Rollout::new(Paginated, 1)]);
    let alone = home.find(&id(1)).stamp();
    let mut child = Rollout::sub_agent(Paginated, 100, 1);
    home.put(&child.name, child.text());
    let session = home.find(&id(1));
    let started = session.stamp();
    assert_ne!(started, alone);
    assert_eq!(home.find(&id(1)).stamp(), started);

    child.turn("Help", 7);
    home.put(&child.name, child.text());
    assert_ne!(session.stamp(), started);
}
