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

#[test]
fn edits_and_white_space_narrow_the_question() {
    let home = Home::new();
    Transcript::new('a', START).prompt("A").edit("f", "a=1\nb\n", "a=1\nb", "a= 1\nc").save(&home);
    home.write("shop/f", "a = 1\n  c\n");
    let counted = |args: &[&str]| {
        let reply = home.json(&[&["changes"], args].concat());
        format!("{} {}", reply["added"], reply["fidelity"].as_str().unwrap())
    };
    assert_eq!(
        [&[][..], &["--edits"], &["-w"]].map(counted),
        ["2 approximate", "2 exact", "1 approximate"]
    );
    let writers =
        |args: &[&str]| items(&home.json(&[&["blame", "f"], args].concat())["turns"]).len();
    assert_eq!([&[][..], &["-w"]].map(writers), [0, 1]);
}

#[test]
fn a_file_in_another_worktree_says_so() {
    let home = Home::new();
    let chat = Transcript::new('a', START).prompt("A");
    chat.create("/home/dev/shop/.worktrees/tea/tea.py", "TEA = 4\n").save(&home);
    insta::assert_snapshot!(home.run(&["changes", "--stat"]).to_string(), @r"
    STATUS  ADDED  REMOVED  FIDELITY  PATH
    added       1        0  exact     tea.py
    aaaaaaaa:1  1 file changed · +1 -0
    --- stderr
    note: These files are in the work tree /home/dev/shop/.worktrees/tea.
    ");
}
