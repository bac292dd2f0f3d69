//! One session in several folders, and history that is written twice.

use std::fs;

use serde_json::json;
use stella_sessions::model::{Depth, Follows, History};
use stella_sessions::{Found, Scope, Workspace};

use crate::build::{Home, PROJECT, Script, prompts};

fn found_in(home: &Home, folder: &str) -> Found {
    let folder = home.path().join(folder);
    fs::create_dir_all(&folder).unwrap();
    home.catalog().discover(&Scope::Workspace(Workspace::around(&home.environment(), &folder)))
}

/// Makes the home too large for every transcript in it to be opened.
fn crowd(home: &Home) {
    let text = Script::new("x").exchange("x").set_all(json!({"cwd": "/work/crowd"})).text();
    home.write(".claude/projects/-work-crowd/x.jsonl", text);
    (0..520).for_each(|file| _ = home.write(&format!(".claude/projects/-work-crowd/{file}"), ""));
}

#[test]
fn copies_that_went_separate_ways_are_one_session_with_both_ends() {
    let mut here = Script::new("s");
    let mut there = here.exchange("a").clone();
    here.exchange("b");
    there.clock = 100;
    there.exchange("c").set_all(json!({"cwd": "/elsewhere/store"}));
    let home = Home::with([&here]);
    home.write(".claude/projects/-elsewhere-store/s.jsonl", there.text());
    assert_eq!(home.counted(), ["s: re a", "s: re b", "s: re c"]);
    let session = home.read("s");
    assert!(session.turns.iter().all(|turn| turn.history == History::Own));
    assert_eq!(session.turns[2].follows, Follows::Turn(1));
    let sent = home.contexts("s").remove(2).messages;
    assert_eq!(Vec::from_iter(sent.iter().map(|it| it.content.as_str())), ["a", "re a", "c"]);

    crowd(&home);
    assert_eq!(found_in(&home, "shop").sessions[0].read(Depth::Totals).calls().count(), 3);
}

#[test]
fn a_stale_copy_adds_only_the_sub_agents_that_the_other_lacks() {
    let mut main = Script::new("s");
    let stale = main.exchange("a").text();
    let [mut both, mut only] = ["both", "only"].map(|id| main.sub_agent(id));
    let home = Home::with([&*main.exchange("b"), both.exchange("x")]);
    home.write(".claude/projects/-a/s.jsonl", stale);
    home.write(".claude/projects/-a/s/subagents/agent-both.jsonl", both.text());
    home.write(".claude/projects/-a/s/subagents/agent-only.jsonl", only.exchange("y").text());
    let mut counted = home.counted();
    counted.sort();
    assert_eq!(counted, ["s: re a", "s: re b", "s: re x", "s: re y"]);
    let first = home.read("s").turns.remove(0).origin.unwrap();
    assert!(first.path.starts_with(home.path().join(PROJECT)));
}

#[test]
fn a_sub_agent_under_another_folder_counts_in_its_session_in_any_scope() {
    let mut main = Script::new("s");
    let mut helper = main.exchange("a").sub_agent("h");
    helper.exchange("job").set_all(json!({"cwd": "/tmp/tree"}));
    let home = Home::with([&main]);
    home.write(".claude/projects/-tmp-tree/s/subagents/agent-h.jsonl", helper.text());
    let other = Script::new("o").exchange("o").set_all(json!({"cwd": "/tmp/tree"})).text();
    home.write(".claude/projects/-tmp-tree/o.jsonl", other);
    assert_eq!(home.read("s").calls().count(), 2);
    crowd(&home);
    let found = found_in(&home, "shop");
    assert_eq!(
        (found.sessions.len(), found.sessions[0].read(Depth::Totals).calls().count()),
        (1, 2)
    );
}

#[test]
fn a_session_that_moved_is_in_both_workspaces_wherever_its_file_is() {
    let mut script = Script::new("s");
    script.exchange("a").side(json!({"type": "relocated", "relocatedCwd": "/work/shed"}));
    script.exchange("b").set(json!({"cwd": "/work/shed/src"}));
    for folder in [PROJECT, ".claude/projects/-work-shed"] {
        let home = Home::new();
        home.write(&format!("{folder}/s.jsonl"), script.text());
        let counts = ["shop", "shed", "other"].map(|name| found_in(&home, name).sessions.len());
        assert_eq!(counts, [1, 1, 0]);
        let moved = found_in(&home, "shed").sessions.remove(0);
        assert_eq!(moved.moved_to.as_deref(), Some("/work/shed".as_ref()));
        assert!(moved.read(Depth::Full).unknown_types.is_empty());
    }
}

#[test]
fn each_local_session_of_the_desktop_app_has_a_folder_of_its_own() {
    let home = Home::with([&*Script::new("s").exchange("a")]);
    for (data, id) in [("Library/Application Support", "mac"), ("AppData/Roaming", "windows")] {
        let root = format!("{data}/Claude/local-agent-mode-sessions/me/team/local_1/.claude");
        home.write(&format!("{root}/projects/p/{id}.jsonl"), Script::new(id).exchange(id).text());
    }
    assert_eq!(home.counted(), ["mac: re mac", "s: re a", "windows: re windows"]);
    let commands = ["s", "mac"].map(|id| home.read(id).resume_command);
    assert_eq!(commands, [Some("claude --resume s".into()), None]);
}

#[test]
fn history_that_is_appended_again_is_no_rewind() {
    for ends_with_attachment in [false, true] {
        let mut script = Script::new("s");
        script.exchange("a");
        if ends_with_attachment {
            script.attachment(json!({"type": "date"}));
        }
        let (old, old_tip) = (script.lines.clone(), script.tip.clone());
        script.compaction(json!({"trigger": "auto"})).exchange("b").lines.extend(old);
        script.tip = old_tip;
        let session = script.system("stop_hook_summary").exchange("c").read();
        assert_eq!((prompts(&session), session.calls().count()), (vec!["a", "b", "c"], 3));
        assert!(session.turns.iter().all(|turn| turn.history == History::Own));
    }
}

#[test]
fn an_attachment_that_is_written_again_abandons_nothing() {
    let mut script = Script::new("s");
    let attachment = script.exchange("a").attachment(json!({"type": "date"})).lines[2].clone();
    script.exchange("b").side(attachment).tip = json!("unknown");
    assert!(script.exchange("c").read().turns.iter().all(|turn| turn.history == History::Own));
}

#[test]
fn a_rewind_is_seen_through_the_attachments_before_its_prompt() {
    let mut script = Script::new("s");
    let tip = script.exchange("a").tip.clone();
    script.exchange("b").tip = tip;
    script.attachment(json!({"type": "date"})).attachment(json!({"type": "model"})).exchange("c");
    assert_eq!(script.read().turns[1].history, History::Abandoned);
}

#[test]
fn every_depth_takes_a_line_that_opens_like_an_attachment_for_one() {
    let line = r#"{"parentUuid":"s-2","isSidechain":false,"attachment":{},"type":"user","message":{"content":"b"}}"#;
    let home = Home::new();
    home.write(&format!("{PROJECT}/s.jsonl"), Script::new("s").exchange("a").text() + line + "\n");
    assert_eq!(prompts(&home.read("s")), ["a"]);
}
