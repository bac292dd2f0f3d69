//! What a typed target leads to.

use stella_sessions::model::Depth;
use stella_sessions::{Finder, Window};

use crate::build::{Home, Script, time};

/// `early`, with two turns, and an hour later `later`, with one.
fn two_sessions() -> Home {
    let (mut early, mut later) = (Script::new("early"), Script::new("later"));
    early.exchange("One").exchange("Two");
    later.clock = 3600;
    later.exchange("Three");
    Home::with([&early, &later])
}

/// The address that `target` leads to, or else why it leads nowhere.
fn address(finder: &Finder, target: &str) -> String {
    let selected = finder.resolve(target).and_then(|located| {
        Ok(located.select(&located.found.read(Depth::Totals))?.address().to_string())
    });
    selected.unwrap_or_else(|error| error.to_string())
}

#[test]
fn a_target_names_a_session_a_turn_or_a_call() {
    let home = two_sessions();
    let finder = Finder::new(home.catalog());
    for (target, expected) in [
        ("last", "later"),
        ("ear:last", "early:2"),
        ("rly:1:last", "early:1:1"),
        ("early:3", "early has no turn 3: its last is 2"),
        ("early:1:2", "early:1 has no call 2: its last is 1"),
        ("never", "no session is named `never`"),
        ("12", "there is no execution 12"),
    ] {
        assert_eq!(address(&finder, target), expected);
    }
}

#[test]
fn last_is_the_last_of_the_window() {
    let home = two_sessions();
    let until = |second| Window { since: None, until: Some(time(second)) };
    let last = |second| address(&Finder::new(home.catalog()).within(until(second)), "last");
    assert_eq!([last(-1), last(60), last(7200)], ["there is no last session", "early", "later"]);
}

#[test]
fn a_path_is_a_target_only_where_that_is_allowed() {
    let home = Home::new();
    home.write("kept/10:30", Script::new("kept").exchange("One").text());
    assert!(Finder::new(home.catalog()).resolve("kept/10:30").is_err());
    let finder = Finder::new(home.catalog()).with_paths_from(home.path());
    assert_eq!(finder.resolve("kept/10:30").unwrap().found.id, "kept/10:30");
}

#[test]
#[cfg(unix)]
fn an_id_with_a_colon_is_taken_back() {
    let home = Home::new();
    home.write(
        &format!("{}/chat:abc.jsonl", crate::build::PROJECT),
        Script::new("chat:abc").exchange("One").text(),
    );
    let finder = Finder::new(home.catalog());
    let printed = stella_sessions::Address::turn("chat:abc", 1).to_string();
    assert_eq!(address(&finder, &printed), "chat%3Aabc:1");
    assert_eq!(address(&finder, "chat:abc"), "chat%3Aabc");
}

#[test]
fn a_test_narrows_the_scope_and_not_what_is_anywhere() {
    let home = two_sessions();
    let finder = Finder::new(home.catalog()).only(|found| found.id == "early");
    assert_eq!(address(&finder, "last"), "early");
    assert_eq!(finder.found_anywhere().sessions.len(), 2);
    assert!(finder.only(|found| found.id == "later").found().sessions.is_empty());
}

#[test]
fn a_clipped_session_owns_only_what_happened_in_the_window() {
    let mut script = Script::new("s");
    script.exchange("Before").user("Across").tool("a", "t", "Bash", serde_json::json!({}));
    script.clock = 3600;
    script.result("t", "ok").reply("b", "Done.");
    let mut session = script.read();
    Window { since: Some(time(1800)), until: None }.clip(&mut session);
    assert_eq!(Vec::from_iter(session.own_turns().map(|turn| turn.number)), [2]);
    let calls = session.own_events().filter_map(|event| Some(event.call()?.number));
    assert_eq!(Vec::from_iter(calls), [2]);
}
