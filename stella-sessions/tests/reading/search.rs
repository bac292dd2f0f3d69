//! Searching for a text.

use std::sync::Arc;

use serde_json::json;
use stella_sessions::model::Depth;
use stella_sessions::redact::Redactor;
use stella_sessions::search::{Field, Search};
use stella_sessions::{Finder, Located, Selection};

use crate::build::{Home, Script};

fn fields(home: &Home, search: Search) -> Vec<Field> {
    search.across(&Finder::new(home.catalog())).rows.iter().map(|hit| hit.field).collect()
}

#[test]
fn a_title_is_a_hit_unless_it_repeats_a_prompt_that_is_one() {
    let mut script = Script::new("s");
    script.exchange("Count the  pennies");
    let (home, search) = (Home::with([&script]), Search::text("pennies").unwrap());
    assert_eq!(fields(&home, search.clone()), [Field::Reply, Field::Prompt]);
    assert_eq!(fields(&home, search.clone().only_in([Field::Title])), [Field::Title]);
    script
        .side(json!({"type": "custom-title", "customTitle": "Pennies overhaul", "sessionId": "s"}));
    let search = search.only_in([Field::Title, Field::Prompt]);
    assert_eq!(fields(&Home::with([&script]), search), [Field::Title, Field::Prompt]);
}

#[test]
fn a_session_too_large_to_hold_gives_the_same_hits() {
    let (mut script, padding) = (Script::new("s"), "x".repeat(2000));
    let command = format!("{padding}\necho \"walrus\"");
    script.user(format!("{padding} \"walrus\"")).tool(
        "a",
        "t",
        "Bash",
        json!({"command": command}),
    );
    script.result("t", &format!("{padding}\n\"walrus\" and \"walrus\"")).reply("b", "a \"walrus\"");
    let home = Home::with([&script]);
    let file = home.find("s").files()[0].clone();
    std::fs::write(file, script.text() + &" ".repeat(17 << 20)).unwrap();
    let (found, search) = (home.find("s"), Search::text("\"walrus\"").unwrap());
    let held = search.within(Selection::whole(&found, &found.read(Depth::Full))).rows;
    assert_eq!(held.iter().map(|hit| hit.matches).collect::<Vec<_>>(), [1, 2, 1, 1]);
    assert_eq!(search.at(Located::session(&found)).unwrap().rows, held);
}

#[test]
fn a_redacted_search_neither_shows_nor_finds_a_secret() {
    let mut script = Script::new("s");
    script.user("Go").reply("a", &format!("PASSWORD={} walrus", "swordfish".repeat(9)));
    let home = Home::with([&script]);
    let search = |text| Search::text(text).unwrap().redacted(Arc::new(Redactor::new()));
    let hits = search("walrus").across(&Finder::new(home.catalog())).rows;
    assert_eq!(hits[0].snippet, "PASSWORD=[redacted] walrus");
    assert_eq!(fields(&home, search("swordfish")), []);
}
