//! Changes that are replayed from a transcript's edits.

use crate::support::{Home, items};
use crate::transcript::Transcript;

const START: &str = "2026-03-01T08:00:00Z";

#[test]
fn a_session_that_edits_in_the_middle_of_anothers_turn_keeps_its_line() {
    let home = Home::new();
    let first = Transcript::new('a', START).prompt("A").edit("f", "1\n2\n3\n", "2", "two");
    first.wait(2).edit("f", "one\ntwo\n3\n", "3", "three").save(&home);
    Transcript::new('b', START)
        .wait(1)
        .prompt("B")
        .edit("f", "1\ntwo\n3\n", "1", "one")
        .save(&home);
    home.write("shop/f", "one\ntwo\nthree\n");
    let reply = home.json(&["blame", "f"]);
    let writers = items(&reply["lines"]).iter().map(|line| &line["address"].as_str().unwrap()[..1]);
    assert_eq!(writers.collect::<String>(), "baa");
}

#[test]
fn an_edit_through_a_link_is_a_change_to_its_target() {
    let home = Home::new();
    Transcript::new('a', START).prompt("A").edit("CLAUDE.md", "old\n", "old", "new").save(&home);
    home.write("shop/AGENTS.md", "new\n");
    std::os::unix::fs::symlink("AGENTS.md", home.path.join("shop/CLAUDE.md")).unwrap();
    let file = &home.json(&["changes"])["files"][0];
    assert_eq!((&file["path"], &file["fidelity"]), (&"AGENTS.md".into(), &"approximate".into()));
}

#[test]
fn a_strict_patch_is_never_cut_by_a_limit() {
    let home = Home::new();
    let chat = Transcript::new('a', START).prompt("A").create("/home/dev/shop/a", "a\n");
    chat.create("/home/dev/shop/b", "b\n").save(&home);
    assert_eq!(home.run(&["changes", "--strict"]).code, Some(0));
    let cut = home.run(&["changes", "--strict", "--limit", "1"]);
    assert_eq!((cut.code, &*cut.stdout), (Some(1), ""));
}
