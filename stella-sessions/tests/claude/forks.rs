//! Copied history counts once, in the oldest transcript that holds it.

use serde_json::json;
use stella_sessions::model::{EventKind, History};

use crate::build::{Home, Script, kinds, time};

/// Its id sorts after those of its forks, so that no order of names can pass for age.
fn parent() -> Script {
    let mut parent = Script::new("p");
    parent.queued().user("a").system("api_error").tool("m", "t", "Read", json!({})).result("t", "");
    parent.reply("re a", "ok");
    parent
}

const SHARED: [&str; 3] = ["f: re b", "p: m", "p: re a"];

#[test]
fn a_fork_inherits_turns_calls_tools_and_retries() {
    let parent = parent();
    let home = Home::with([&parent, parent.fork("f").queued().exchange("b")]);
    assert_eq!(home.counted(), SHARED);
    let fork = home.read("f");
    assert_eq!([fork.turns[0].history, fork.turns[1].history], [History::Inherited, History::Own]);
    assert!(!kinds(&fork).any(|kind| matches!(kind, EventKind::Retry(_) | EventKind::Tool(_))));
    assert_eq!((fork.forked_from.as_deref(), fork.started_at), (Some("p"), Some(time(66))));
    assert_eq!(home.read("p").forked_from, None);
}

#[test]
fn each_mark_of_a_copy_outweighs_a_parent_that_went_on_longer() {
    let marks = [
        json!({"requestSessionId": "p"}),
        json!({"forkedFrom": {"sessionId": "p"}}),
        json!({"sessionId": "p"}),
    ];
    for mark in marks {
        let mut parent = parent();
        parent.lines.remove(0);
        let mut fork = parent.fork("f");
        fork.set_all(mark).exchange("b");
        parent.clock = 500;
        parent.user("later");
        assert_eq!(Home::with([&parent, &fork]).counted(), SHARED);
    }
}

#[test]
fn an_unmarked_copy_is_known_by_its_first_line() {
    let mut parent = parent();
    parent.lines.remove(0);
    assert_eq!(Home::with([&parent, parent.fork("f").exchange("b")]).counted(), SHARED);
}

#[test]
fn a_copy_of_the_whole_file_has_no_start_of_its_own() {
    let parent = parent();
    let mut copy = parent.fork("f");
    copy.lines.insert(0, parent.lines[0].clone());
    assert_eq!(Home::with([&parent, copy.exchange("b")]).counted(), SHARED);
}

#[test]
fn a_copy_with_new_uuids_is_known_by_its_replies() {
    let parent = parent();
    let mut fork = parent.fork("f");
    for line in &mut fork.lines {
        line["forkedFrom"] = json!({"sessionId": "p", "messageUuid": line["uuid"]});
        line["uuid"] = json!(format!("new {}", line["timestamp"]));
    }
    let home = Home::with([&parent, fork.exchange("b")]);
    assert_eq!(home.counted(), SHARED);
    assert_eq!(home.read("f").turns[0].history, History::Inherited);
}

#[test]
fn a_fork_after_a_compaction_shares_no_first_line() {
    let mut parent = parent();
    parent.compaction(json!({"trigger": "auto"})).reply("kept", "ok");
    let mut fork = parent.fork("f");
    fork.lines.drain(..5);
    let expected = ["f: re b", "p: m", "p: re a", "p: kept"];
    assert_eq!(Home::with([&parent, fork.clone().exchange("b")]).counted(), expected);
    assert_eq!(Home::with([&parent, fork.queued().exchange("b")]).counted(), expected);
}

#[test]
fn the_calls_of_a_parent_that_is_gone_count_in_the_oldest_copy() {
    let mut parent = parent();
    parent.set_all(json!({"requestSessionId": "p"}));
    let mut older = parent.fork("z");
    older.queued().exchange("b");
    let mut younger = parent.exchange("more").fork("f");
    younger.queued().exchange("c");
    let mut grandchild = younger.fork("a");
    grandchild.queued().exchange("d");
    let home = Home::with([&older, &younger, &grandchild]);
    assert_eq!(home.counted(), ["a: re d", "f: re more", "f: re c", "z: m", "z: re a", "z: re b"]);
    assert_eq!(home.read("a").forked_from.as_deref(), Some("f"));
}

#[test]
fn a_parent_is_found_in_another_projects_folder() {
    let parent = parent();
    let home = Home::with([&*parent
        .fork("f")
        .set_all(json!({"requestSessionId": "p"}))
        .queued()
        .exchange("b")]);
    home.write(".claude/projects/-other/p.jsonl", parent.text());
    assert_eq!(home.counted(), SHARED);
}

#[test]
fn a_copied_project_folder_counts_once() {
    let mut parent = parent();
    let home = Home::with([&parent]);
    home.write(".claude/projects/-moved/p.jsonl", parent.exchange("b").text());
    assert_eq!(home.counted(), ["p: m", "p: re a", "p: re b"]);
}
