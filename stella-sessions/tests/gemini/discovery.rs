use std::path::Path;

use serde_json::json;
use stella_sessions::model::{Depth, Fact};
use stella_sessions::{Catalog, Environment, Scope, Workspace};

use crate::build::*;
use crate::contexts::sent;

fn older(home: &Home) {
    let read = scheduled("t", "read_file", json!({"absolute_path": "/work/shop/src/a.py"}));
    let mut document = header("abc");
    document["messages"] = json!([
        {"id": "u", "type": "user", "content": "Go"},
        reply("g1", "", &[finished(read, "success", "pass")]),
        {"id": 7},
        reply("g2", "Done", &[]),
    ]);
    home.write(&format!(".gemini/tmp/{HASH}/chats/session-1-abc.json"), format!("{document:#}"));
}

#[test]
fn the_older_layout_is_one_document() {
    let home = Home::new();
    older(&home);
    let session = home.read();
    assert_eq!((prompts(&session), session.calls().count()), (vec!["Go"], 2));
    assert_eq!(session.workspace.as_deref(), Some(Path::new("/work/shop")));
    assert!(!session.records.has(Fact::Compactions));
    assert_eq!(sent(&home)[1][2], "tool: ← tool_result t\npass");

    let text = std::fs::read_to_string(&home.found().files()[0]).unwrap();
    let line = session.problems[0].line.unwrap() as usize;
    assert_eq!(text.lines().nth(line).unwrap().trim(), r#""id": 7"#);
}

#[test]
fn a_chat_that_an_upgrade_copied_counts_once() {
    let home = Home::new();
    older(&home);
    let carried_on = log("abc", &[user("u", "Go"), reply("g1", "Done", &[]), user("v", "More")]);
    home.write(".gemini/tmp/shop/chats/session-1-abc.jsonl", &carried_on);
    assert_eq!(home.catalog().discover(&Scope::All).sessions.len(), 1);
    assert_eq!(prompts(&home.read()), ["Go", "More"]);
}

#[test]
fn a_project_belongs_to_the_folder_that_it_names() {
    let home = Home::with(&[]);
    home.write(".gemini/projects.json", r#"{"projects": {"/work/blog": "blog"}}"#);
    home.write(".gemini/tmp/blog/chats/session-1-def.jsonl", log("def", &[]));
    let catalog = home.catalog();
    for (folder, id) in [("/work/shop", "abc"), ("/work/blog", "def")] {
        let workspace = Workspace::around(catalog.environment(), Path::new(folder));
        let found = catalog.discover(&Scope::Workspace(workspace));
        assert_eq!(Vec::from_iter(found.sessions.iter().map(|session| &session.id)), [id]);
    }
}

#[test]
fn the_variable_moves_the_root() {
    let (home, empty) = (Home::with(&[]), Home::new());
    let environment = Environment::at(&empty.0).with_variable("GEMINI_CLI_HOME", home.0.path());
    assert_eq!(Catalog::new(environment).discover(&Scope::All).sessions.len(), 1);
}

#[test]
fn a_chat_is_known_wherever_it_is() {
    let home = Home::new();
    let file = home.write("copy.jsonl", log("abc", &[user("u", "Go")]));
    let session = home.catalog().claim(&file).unwrap().read(Depth::Totals);
    assert_eq!(
        (session.agent.name, &*session.id, prompts(&session)),
        ("gemini", "abc", vec!["Go"])
    );
    assert!(home.catalog().claim(&home.write("other.jsonl", "{\"id\": \"u\"}\n")).is_err());
}

#[test]
fn a_stray_line_above_the_header_costs_only_itself() {
    let home = Home::new();
    let file = home.write("copy.jsonl", format!("# saved\n{}", log("abc", &[user("u", "Go")])));
    let session = home.catalog().claim(&file).unwrap().read(Depth::Totals);
    assert_eq!((&*session.id, prompts(&session)), ("abc", vec!["Go"]));
    assert_eq!(session.problems[0].line, Some(1));
}

#[test]
fn a_chat_keeps_its_id_when_its_first_line_is_no_header() {
    let id = "0123abcd-ef";
    let whole = log(id, &[user("u1", "Go")]);
    for text in [format!("{{\"type\":\"new\"}}\n{whole}"), whole[1..].to_owned()] {
        let home = Home::new();
        home.write(".gemini/tmp/shop/chats/session-2026-01-01T00-00-0123abcd.jsonl", &text);
        home.write(&format!(".gemini/tmp/shop/chats/{id}/sub.jsonl"), log("sub", &[]));
        let found = home.catalog().discover(&Scope::All).sessions;
        assert_eq!(Vec::from_iter(found.iter().map(|s| (&*s.id, s.files().len()))), [(id, 2)]);
    }
}

#[test]
fn the_stamp_changes_with_every_input() {
    let home = Home::with(&[user("u", "Go")]);
    let found = home.found();
    let sub_agent = ".gemini/tmp/shop/chats/abc/sub.jsonl";
    for file in [CHAT, sub_agent, ".gemini/tmp/shop/.project_root", ".gemini/projects.json"] {
        let before = found.stamp();
        assert_eq!(found.stamp(), before);
        let written = home.write(file, "{}");
        assert_ne!(found.stamp(), before, "{file}");
        assert!(found.inputs().iter().any(|input| written.starts_with(input)), "{file}");
    }
}

#[test]
fn chats_under_the_sandbox_are_found_beside_the_others() {
    let home = Home::with(&[]);
    home.write(".cache/.gemini/tmp/shop/chats/session-1-def.jsonl", log("def", &[]));
    let found = home.catalog().with_agents(|agent| agent.name == "gemini").discover(&Scope::All);
    assert_eq!(Vec::from_iter(found.sources.iter().map(|it| it.sessions)), [Some(1), Some(1)]);
}

#[test]
fn copies_that_went_separate_ways_are_one_session_with_each_call_once() {
    let turn = |n: &str| [user(&format!("u{n}"), n), reply(&format!("g{n}"), "Done", &[])];
    let home = Home::with(&[turn("One"), turn("Two")].concat());
    let other = log("abc", &[turn("One"), turn("Three")].concat());
    home.write(&CHAT.replace("shop", "shop-copy"), other);
    let session = home.read();
    assert_eq!((prompts(&session), session.calls().count()), (vec!["One", "Two", "Three"], 3));
}
