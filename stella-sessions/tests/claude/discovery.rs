//! Which files are sessions, and whose.

use std::fs;

use serde_json::json;
use stella_sessions::model::Depth;
use stella_sessions::{Catalog, Found, Scope, Workspace};

use crate::build::{Home, PROJECT, Script, prompts};

fn ids(found: &Found) -> Vec<&str> {
    found.sessions.iter().map(|session| session.id.as_str()).collect()
}

#[test]
fn the_recorded_folder_decides_and_not_the_folders_name() {
    let home = Home::with([]);
    fs::create_dir_all(home.path().join("a-b/src")).unwrap();
    for (folder, id, cwd) in [
        ("-work-a-b", "here", "/work/a-b"),
        ("-work-a-b", "lookalike", "/work/a/b"),
        ("-work-a-b-src", "below", "/work/a-b/src"),
        ("-cut-and-hashed", "renamed", "/work/a-b"),
        ("-work-c", "other", "/work/c"),
    ] {
        let text = Script::new(id).exchange(id).set_all(json!({"cwd": cwd})).text();
        home.write(&format!(".claude/projects/{folder}/{id}.jsonl"), text);
    }
    let scope = Scope::Workspace(Workspace::around(&home.environment(), &home.path().join("a-b")));
    assert_eq!(ids(&home.catalog().discover(&scope)), ["renamed", "here", "below"]);
}

#[test]
fn a_file_with_no_message_is_no_session_but_can_title_one() {
    let home = Home::with([&*Script::new("s").exchange("go")]);
    home.write(&format!("{PROJECT}/empty.jsonl"), "");
    home.write(
        &format!("{PROJECT}/old.jsonl"),
        r#"{"type":"summary","summary":"Tidy","leafUuid":"s-2"}"#,
    );
    let found = home.catalog().discover(&Scope::All);
    assert_eq!((ids(&found), found.damaged, found.problems.len()), (vec!["s"], 0, 0));
    assert_eq!(home.read("s").title.unwrap(), "Tidy");
}

#[test]
fn the_variable_replaces_the_usual_folders() {
    let home = Home::with([&*Script::new("usual").exchange("a")]);
    home.write(".config/claude/projects/p/older.jsonl", Script::new("older").exchange("b").text());
    home.write("chosen/projects/p/chosen.jsonl", Script::new("chosen").exchange("c").text());
    assert_eq!(ids(&home.catalog().discover(&Scope::All)), ["usual", "older"]);
    let environment =
        home.environment().with_variable("CLAUDE_CONFIG_DIR", home.path().join("chosen"));
    assert_eq!(ids(&Catalog::new(environment).discover(&Scope::All)), ["chosen"]);
}

#[test]
fn a_transcript_is_claimed_anywhere() {
    let home = Home::with([]);
    let mut main = Script::new("s");
    let mut sub_agent = main.exchange("go").sub_agent("a");
    sub_agent.exchange("job");
    let claim = |file| home.catalog().claim(file).unwrap().read(Depth::Full);
    let files = [
        home.write("tmp/bug report.txt", main.text()),
        home.write("tmp/s.jsonl", main.text()),
        home.write("tmp/s/subagents/agent-a.jsonl", sub_agent.text()),
    ];
    let [renamed, whole, alone] = files.each_ref().map(|file| claim(file));
    assert_eq!((renamed.id.as_str(), renamed.calls().count()), ("s", 1));
    assert_eq!(whole.calls().count(), 2);
    assert_eq!(prompts(&alone), ["job"]);
}

#[test]
fn a_renamed_fork_has_its_own_id_though_it_starts_with_its_parents() {
    let home = Home::with([]);
    let mut parent = Script::new("parent");
    let mut fork = Script::new("fork");
    let text = parent.exchange("go").text() + &fork.exchange("on").text();
    assert_eq!(home.catalog().claim(&home.write("tmp/report.txt", text)).unwrap().id, "fork");
}

#[test]
fn another_agents_file_is_not_claimed() {
    let home = Home::with([]);
    let catalog = home.catalog().with_agents(|agent| agent.name == "claude");
    for record in [
        json!({"type": "session_meta", "payload": {"id": "x", "cwd": "/work"}}),
        json!({"type": "user", "id": "x", "sessionId": "s", "content": [{"text": "go"}]}),
        json!({"type": "user", "uuid": "x", "sessionId": "s", "message": {"role": "user", "parts": []}}),
        json!("text"),
    ] {
        assert!(catalog.claim(&home.write("file.jsonl", record.to_string())).is_err(), "{record}");
    }
}

#[test]
fn a_folder_that_is_gone_is_known_by_its_branch_to_have_been_a_repository() {
    let checkout = |branch| {
        let home =
            Home::with([&*Script::new("s").exchange("a").set_all(json!({"gitBranch": branch}))]);
        home.find("s").checkout.map(|checkout| checkout.branch)
    };
    assert_eq!(
        [Some("tax"), Some("HEAD"), None].map(checkout),
        [Some(Some("tax".into())), Some(None), None]
    );
}
