//! Transcripts and documents that grow, shrink and are rewritten.

use std::fs;

use serde_json::{Value, json};

use super::{Archive, TRANSCRIPT, prompts, turns};
use crate::support::{Home, items};
use crate::transcript::Transcript;
use crate::untouched::state;

fn figures(reply: &Value) -> [u64; 3] {
    ["copied", "unchanged", "bytes"].map(|key| reply[key].as_u64().unwrap())
}

#[test]
fn only_what_is_new_is_written() {
    let home = Home::new();
    let archive = Archive::of(&home);
    let [short, long] = [&["one"][..], &["one", "two"]].map(|names| turns('a', names).text());
    home.write(TRANSCRIPT, &short);
    let before = state(&home.path);
    archive.update();
    assert!(state(&home.path) == before);

    let kept = state(&archive.path);
    assert_eq!(figures(&archive.update()), [0, 1, 0]);
    assert!(state(&archive.path) == kept);

    home.write(TRANSCRIPT, &long);
    assert_eq!(figures(&archive.update()), [1, 0, (long.len() - short.len()) as u64]);
    assert_eq!(fs::read_to_string(archive.path.join(TRANSCRIPT)).unwrap(), long);
}

#[test]
fn a_transcript_that_is_cut_short_or_deleted_stays_whole() {
    let home = Home::new();
    let (archive, whole) = (Archive::of(&home), turns('a', &["one", "two"]).text());
    home.write(TRANSCRIPT, &whole);
    archive.update();
    let without_its_start = whole.split_once('\n').unwrap().1;
    for rest in [&turns('a', &["one"]).text(), &whole[..whole.len() - 9], without_its_start, ""] {
        home.write(TRANSCRIPT, rest);
        archive.update();
        assert_eq!(fs::read_to_string(archive.path.join(TRANSCRIPT)).unwrap(), whole);
        assert_eq!(prompts(|args| archive.json_of_both(args)), ["one", "two"]);
    }
    fs::remove_dir_all(home.path.join(".claude")).unwrap();
    archive.update();
    assert_eq!(prompts(|args| archive.json(args)), ["one", "two"]);
}

#[test]
fn a_transcript_that_goes_another_way_is_kept_both_ways_with_each_call_once() {
    let home = Home::new();
    let archive = Archive::of(&home);
    for names in [&["a", "b", "c"][..], &["a", "d"], &["a", "d", "e", "f"], &["a", "g"]] {
        turns('a', names).save(&home);
        archive.update();
    }
    let all = ["a", "b", "c", "d", "e", "f", "g"];
    assert_eq!(prompts(|args| archive.json(args)), all);
    assert_eq!(prompts(|args| archive.json_of_both(args)), all);
    let turns_of = |name| items(&archive.json(&[name])["turns"]).len();
    assert_eq!(["aaaaaaaa", "0000~2", "0000~3"].map(turns_of), [4, 3, 2]);
}

#[test]
fn a_text_that_is_rewritten_is_kept_and_makes_no_second_session() {
    let home = Home::new();
    let (archive, text) = (Archive::of(&home), turns('a', &["one"]).text());
    home.write(TRANSCRIPT, text.replace("Done.", "The first wording"));
    archive.update();
    home.write(TRANSCRIPT, text.replace("Done.", "The other wording"));
    assert_eq!(archive.update()["rewritten"], 1);
    assert!(archive.holds("The first wording") && archive.holds("The other wording"));
    assert_eq!(items(&archive.json(&["sources"])["homes"]).len(), 1);
}

/// Saves sessions of Continue's, each an id and its prompts, and the index of just those.
fn save_documents(home: &Home, sessions: &[(&str, &[&str])]) {
    for (id, prompts) in sessions {
        let message = |role, text| json!({"message": {"role": role, "content": text}});
        let history =
            prompts.iter().flat_map(|it| [message("user", *it), message("assistant", "Done")]);
        let document = json!({"sessionId": id, "history": Vec::from_iter(history)});
        home.write(&format!(".continue/sessions/{id}.json"), format!("{document:#}"));
    }
    let entry =
        |(id, _): &(&str, _)| json!({"sessionId": id, "workspaceDirectory": "/home/dev/shop"});
    home.write(
        ".continue/sessions/sessions.json",
        Value::from_iter(sessions.iter().map(entry)).to_string(),
    );
}

#[test]
fn a_document_is_set_aside_only_if_it_loses_something() {
    let home = Home::new();
    let archive = Archive::of(&home);
    let rewritten = [&["one"][..], &["one", "two"], &["one", "three"]].map(|prompts| {
        save_documents(&home, &[("chat", prompts)]);
        archive.update()["rewritten"].clone()
    });
    assert_eq!(rewritten, [0, 0, 1]);
    assert_eq!(prompts(|args| archive.json(args)), ["one", "three", "two"]);
}

#[test]
fn an_index_keeps_the_entry_of_a_deleted_session() {
    let home = Home::new();
    let archive = Archive::of(&home);
    save_documents(&home, &[("first", &["one"])]);
    archive.update();
    fs::remove_dir_all(home.path.join(".continue")).unwrap();
    save_documents(&home, &[("second", &["two"])]);
    archive.update();
    let listed = archive.json(&["sessions"]);
    let workspaces = Vec::from_iter(items(&listed["sessions"]).iter().map(|row| &row["workspace"]));
    assert_eq!(workspaces, ["/home/dev/shop"; 2]);
    assert_eq!(archive.update()["copied"], 0);
}

#[test]
fn only_the_sessions_in_scope_are_kept() {
    let home = Home::new();
    let archive = Archive::of(&home);
    turns('a', &["here"]).save(&home);
    let start = |letter, at| Transcript::new(letter, at);
    let one_turn = |it: Transcript, name| it.prompt(name).reply(name, "m", (0, 9));
    one_turn(start('b', "2026-03-01T09:00:00Z").within("blog"), "there").save(&home);
    one_turn(start('c', "2026-04-01T09:00:00Z"), "later").save(&home);
    let run =
        home.finish(home.command().args(["archive", "--until", "2026-03-15"]).arg(&archive.path));
    insta::assert_snapshot!(run.to_string().replace(archive.path.to_str().unwrap(), "DIR"), @"
    1 session kept in DIR
    1 file copied · 821 B · 0 unchanged
    Only those of $HOME/shop; --all keeps every workspace's.
    ");
    assert_eq!(prompts(|args| archive.json(args)), ["here"]);
}

#[test]
fn a_session_that_its_agent_moves_is_still_one() {
    let home = Home::new();
    let archive = Archive::of(&home);
    let line = json!({"uuid": "1", "sessionId": "moved", "type": "user", "cwd": "/home/dev/shop",
        "message": {"role": "user", "parts": [{"text": "Go"}]}});
    for folder in ["chats", "chats/archive"] {
        let file =
            home.write(&format!(".qwen/projects/shop/{folder}/moved.jsonl"), format!("{line}\n"));
        assert_eq!(archive.update()["copied"], 1);
        fs::remove_file(file).unwrap();
    }
    assert_eq!(items(&archive.json(&["sessions"])["sessions"]).len(), 1);
}
