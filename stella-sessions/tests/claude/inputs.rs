//! What a session depends on, and the stamp that tells when that has changed.

use std::fs;

use serde_json::json;

use crate::build::{Home, PROJECT, Script};

fn parent_and_fork() -> (Script, Script) {
    let mut parent = Script::new("p");
    parent.queued().exchange("a");
    let mut fork = parent.fork("f");
    fork.set_all(json!({"requestSessionId": "p"})).queued().exchange("b");
    (parent, fork)
}

#[test]
fn each_file_of_a_session_is_an_input_and_changes_its_stamp() {
    let home = Home::with([&*Script::new("s").exchange("a")]);
    let entry = ".claude/sessions/7.json";
    home.write(entry, r#"{"pid": 7, "sessionId": "s"}"#);
    let session = home.find("s");
    for file in [
        &format!("{PROJECT}/s/subagents/agent-a.jsonl"),
        &format!("{PROJECT}/s/subagents/agent-a.meta.json"),
        &format!("{PROJECT}/s/tool-results/t.txt"),
        ".claude/file-history/s/ab@v1",
        ".claude/tasks/s/1.json",
        entry,
    ] {
        let before = session.stamp();
        assert_eq!(session.stamp(), before);
        let path = home.write(file, "{}");
        assert_ne!(session.stamp(), before, "{file}");
        assert!(session.inputs().iter().any(|input| path.starts_with(input)), "{file}");
    }
}

#[test]
fn a_forks_parent_is_an_input_in_whichever_folder() {
    let (parent, fork) = parent_and_fork();
    for folder in [PROJECT, ".claude/projects/-other"] {
        let home = Home::with([&fork]);
        let path = home.write(&format!("{folder}/p.jsonl"), parent.text());
        let (session, before) = (home.find("f"), home.find("f").stamp());
        assert!(session.inputs().contains(&path));
        assert_eq!(session.stamp(), before);
        fs::remove_file(path).unwrap();
        assert_ne!(session.stamp(), before);
        assert_ne!(home.find("f").stamp(), before);
    }
}

#[test]
fn the_file_that_holds_a_title_is_an_input() {
    let mut script = Script::new("s");
    script.exchange("a");
    let home = Home::with([&script]);
    let before = home.find("s").stamp();
    let summary = json!({"type": "summary", "summary": "A title", "leafUuid": script.tip});
    let path = home.write(&format!("{PROJECT}/other.jsonl"), format!("{summary}\n"));
    assert_ne!(home.find("s").stamp(), before);
    assert!(home.find("s").inputs().contains(&path));
}

#[test]
fn another_sessions_work_is_no_input() {
    let mut other = Script::new("o");
    let home = Home::with([&*Script::new("s").exchange("a"), other.exchange("b")]);
    let before = home.find("s").stamp();
    let path = home.write(&format!("{PROJECT}/o.jsonl"), other.exchange("c").text());
    assert_eq!(home.find("s").stamp(), before);
    assert!(!home.find("s").inputs().iter().any(|input| path.starts_with(input)));
}
