//! `find`, `search --in`, and warnings.

use insta::assert_snapshot;

use crate::support::items;
use crate::transcript::shop;
use crate::{FILE, chat};

#[test]
fn a_session_is_shown_with_its_best_exchange() {
    let home = shop();
    assert_snapshot!(home.run(&["find", "TESTED", "cart", "hello"]));
    assert_snapshot!(home.run(&["find", "walrus"]), @r"
    --- stderr
    hint: no session has any of these words; --all searches every workspace
    ");
    let best = &home.json(&["find", "tested"])["sessions"][0];
    assert_eq!(
        [&best["title"], &best["prompt"], &best["answer"]],
        ["Add a total to the cart", "Is it tested?", "Done."]
    );
}

#[test]
fn a_search_can_be_kept_to_some_sorts_of_text() {
    let reply = shop().json(&["search", "cart", "--in", "title,output"]);
    let fields: Vec<_> = items(&reply["rows"]).iter().map(|row| &row["field"]).collect();
    assert_eq!(fields, ["title", "tool_output"]);
}

#[test]
fn each_kind_of_warning_takes_one_line() {
    let home = shop();
    home.write(FILE, chat().prompt("Go").text() + "one\ntwo\nthree\n{\"type\":\"us");
    assert_snapshot!(home.run(&["log", "aaaa"]).stderr);
    assert_eq!(items(&home.json(&["log", "aaaa"])["problems"]).len(), 4);
}
