//! Marks: their file, and finding their records again.

use std::fs;

use serde_json::{Value, json};
use stella_sessions::marks::Marks;
use stella_sessions::model::{Depth, EventKind, Session};
use stella_sessions::{Finder, Problem, Selection};

use crate::build::{Home, Script, time};
use crate::support::Fixture;

/// A file as the first release wrote it. Every later release must read it.
const VERSION_1: &str = r#"{
  "version": 1,
  "marks": [
    {"agent": "claude", "session": "s", "workspace": "/work/shop", "tags": ["keep"],
     "marked_at": "2026-03-01T08:00:00Z"},
    {"agent": "claude", "session": "s", "turn": {"number": 7, "prompt": "Two"},
     "tags": [], "note": "Here", "marked_at": "2026-03-01T08:00:00Z"},
    {"agent": "claude", "session": "s",
     "turn": {"number": 9, "id": "gone", "at": "2020-01-01T00:00:00Z", "prompt": "Gone"},
     "call": {"number": 4, "id": "third", "input_tokens": 12},
     "tags": ["bug", "slow"], "marked_at": "2026-03-01T08:00:00Z"}
  ]
}"#;

fn home() -> Home {
    let mut script = Script::new("s");
    for (prompt, reply) in [("One", "first"), ("Two", "second"), ("Three", "third")] {
        script.user(prompt).reply(reply, "Done").set(json!({"requestId": reply}));
        script.lines.last_mut().unwrap()["message"]["id"] = reply.into();
    }
    Home::with([&script])
}

fn read(text: impl AsRef<[u8]>) -> Result<Marks, Problem> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("marks.json");
    fs::write(&file, text).unwrap();
    Marks::read(&file)
}

fn places(marks: &Marks, session: &Session) -> Vec<String> {
    let found = marks.all().iter().map(|mark| mark.find(session));
    found.map(|address| address.map_or("lost".to_owned(), |it| it.to_string())).collect()
}

/// Marks `targets` in the session of [`home`] as `seen` changes it, and says where they are once
/// `later` has changed it further.
fn after(seen: fn(&mut Session), targets: &[&str], later: fn(&mut Session)) -> Vec<String> {
    let home = home();
    let (finder, mut marks) = (Finder::new(home.catalog()), Marks::default());
    let mut session = finder.found().sessions[0].read(Depth::Totals);
    seen(&mut session);
    for target in targets {
        marks.add(finder.resolve(target).unwrap().select(&session).unwrap(), &[], time(0));
    }
    later(&mut session);
    for (turn, number) in session.turns.iter_mut().zip(1..) {
        turn.number = number;
        let calls = turn.events.iter_mut().filter_map(|event| match &mut event.kind {
            EventKind::Call(call) => Some(call),
            _ => None,
        });
        calls.zip(1..).for_each(|(call, number)| call.number = number);
    }
    places(&read(marks.to_json()).unwrap(), &session)
}

fn without_ids(session: &mut Session) {
    for turn in &mut session.turns {
        turn.id = None;
        for event in &mut turn.events {
            if let EventKind::Call(call) = &mut event.kind {
                call.response_id = None;
            }
        }
    }
}

fn without_ids_or_times(session: &mut Session) {
    without_ids(session);
    for turn in &mut session.turns {
        turn.started_at = None;
        turn.events.iter_mut().for_each(|event| event.at = None);
    }
}

#[test]
fn a_mark_follows_its_record_when_turns_are_counted_anew() {
    for seen in [|_: &mut Session| {}, without_ids, without_ids_or_times] {
        let targets = ["s", "s:1", "s:2", "s:3:1"];
        assert_eq!(after(seen, &targets, |_| {}), targets);
        let first_dropped = after(seen, &targets, |session| drop(session.turns.remove(0)));
        assert_eq!(first_dropped, ["s", "lost", "s:1", "s:2:1"]);
        let second_dropped = after(seen, &targets, |session| drop(session.turns.remove(1)));
        assert_eq!(second_dropped, ["s", "s:1", "lost", "s:2:1"]);
    }
}

#[test]
fn a_mark_follows_a_turn_that_became_part_of_the_one_before() {
    let join = |session: &mut Session| {
        let second = session.turns.remove(1);
        session.turns[0].events.extend(second.events);
    };
    assert_eq!(after(|_| {}, &["s:2", "s:2:1", "s:3"], join), ["s:1", "s:1:2", "s:2"]);
}

#[test]
fn version_1_is_read_however_an_editor_saved_it() {
    let session = home().read("s");
    for text in [VERSION_1.to_owned(), format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))] {
        let marks = read(text).unwrap();
        assert_eq!(places(&marks, &session), ["s", "s:2", "s:3:1"]);
        let last = &marks.all()[2];
        assert_eq!(last.marked_as().to_string(), "s:9:4");
        assert_eq!(last.tags, ["bug", "slow"]);
    }
}

#[test]
fn fields_that_a_later_release_added_are_written_back() {
    let mut file: Value = serde_json::from_str(VERSION_1).unwrap();
    file["colours"] = json!({"bug": "red"});
    file["marks"][0]["by"] = "ada".into();
    file["marks"][2]["call"]["place"] = json!([1, 2.5, null]);
    let written = read(file.to_string()).unwrap().to_json();
    assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), file);
}

#[test]
fn a_file_that_cannot_be_understood_is_refused_with_the_cause() {
    for (text, cause) in [
        (&br#"{"version": 2, "marks": {}}"#[..], "it has version 2, and this one reads up to 1"),
        (br#"{"marks": []}"#, "missing field `version`"),
        (br#"{"version": 1, "marks": [{"agent": "claude"}]}"#, "missing field `session`"),
        (b"", "EOF"),
        (b"{\"version\": 1, \"marks\": [], \"by\": \"Ren\xE9\"}", "not saved as UTF-8"),
    ] {
        let problem = read(text).unwrap_err().to_string();
        assert!(problem.contains("marks.json") && problem.contains(cause), "{problem}");
    }
}

#[test]
#[ignore = "needs the recordings"]
fn conformance_every_turn_and_call_is_found_again_at_every_depth() {
    let names = "stella claude-code codex gemini-cli opencode opencode-2 kilo pi oh-my-pi openclaw \
        qwen-code copilot-cli cline continue droid";
    for name in names.split_whitespace() {
        let fixture = Fixture::unpack(name);
        let finder = Finder::new(fixture.catalog());
        assert!(!finder.found().sessions.is_empty(), "{name}");
        for found in &finder.found().sessions {
            let session = found.read(Depth::Totals);
            let whole = Selection::whole(found, &session);
            let turns = session.turns.iter().map(|turn| Selection { turn: Some(turn), ..whole });
            let calls = session.calls().map(|at| Selection {
                turn: Some(at.turn),
                call: Some(at),
                ..whole
            });
            let (mut marks, mut addresses, tags) = (Marks::default(), vec![], ["t".to_owned()]);
            for selection in turns.chain(calls).chain([whole]) {
                marks.add(selection, &tags, time(0));
                addresses.push(selection.address().to_string());
            }
            assert!(marks.tagged(&tags)(found), "{name}: {}", found.id);
            for depth in [Depth::Totals, Depth::Outline, Depth::Full] {
                assert_eq!(places(&marks, &found.read(depth)), addresses, "{name} at {depth:?}");
            }
        }
    }
}
