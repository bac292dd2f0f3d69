use stella_journal::blame::Blamer;
use stella_journal::history::{Loader, PathError};

use crate::agent::Style::{Journal, Replacements};
use crate::world::World;

#[test]
fn lines_go_to_turns_of_every_kind_of_record_and_a_persons_to_none() {
    let world = World::new();
    world.start("a", Replacements).turn_writing("menu", "tea\ncoffee\n");
    world.start("b", Journal).turn_writing("menu", "tea\ncocoa\ncoffee\n");
    world.write("shop/menu", "tea\ncocoa\ncoffee\nwater\n");
    assert_eq!(world.blamed("menu"), "a:1 b:1 a:1 -");
    assert_eq!(world.blamed_with("menu", |all| all.with_filter(|s| s.id == "b")), "- b:1 - -");
}

#[test]
fn an_edit_between_turns_is_not_given_to_a_turn_that_cannot_have_made_it() {
    let world = World::new();
    let run = world.start("s", Journal);
    world.write("shop/a", "by hand\n");
    run.turn_writing("b", "x\n");
    world.write("shop/c", "by hand\n");
    run.turn().shell("cat c", |_| ()).end();
    world.write("shop/d", "either\n");
    run.turn().shell("make", |_| ()).end();
    assert_eq!(["a", "b", "c", "d"].map(|path| world.blamed(path)), ["-", "s:1", "-", "s:3~"]);
}

#[test]
fn a_lanes_lines_are_its_own_though_the_next_turn_found_them() {
    let world = World::new();
    world.start("s", Journal).lane().write("a", "lane\n").end().turn().end();
    assert_eq!(world.blamed("a"), "s:1");
}

#[test]
fn sessions_that_run_side_by_side_keep_their_own_lines() {
    let world = World::new();
    world.write("shop/a", "base\n");
    let (first, second) = (world.start("a", Journal), world.start("b", Journal));
    first.turn_writing("a", "from a\nbase\n");
    second.turn_writing("a", "from a\nbase\nfrom b\n");
    assert_eq!(world.blamed("a"), "a:1 - b:1");
}

#[test]
fn work_that_is_thrown_away_and_redone_goes_to_the_later_turn() {
    let world = World::new();
    world.write("shop/a", "base\n").start("a", Journal).turn_writing("a", "base\nfix\n");
    world.write("shop/a", "base\n").start("b", Journal).turn_writing("a", "base\nfix\n");
    assert_eq!(world.blamed("a"), "- b:1");
}

#[test]
fn lines_that_were_stashed_and_came_back_keep_their_turn() {
    let world = World::new();
    world.write("shop/a", "base\n").start("a", Journal).turn_writing("a", "stashed\nbase\n");
    world.write("shop/a", "base\n").start("b", Journal).turn_writing("a", "base\nfix\n");
    world.write("shop/a", "stashed\nbase\nfix\n");
    assert_eq!(world.blamed("a"), "a:1 - b:1");
}

#[test]
fn a_rename_is_followed_and_a_deleted_file_is_shown_as_it_last_was() {
    let world = World::new();
    let run =
        world.write("shop/old", "base\n").start("s", Journal).turn_writing("old", "base\nadded\n");
    run.turn().shell("mv old new", |world| world.rename("shop/old", "shop/new")).end();
    assert_eq!(["new", "old"].map(|path| world.blamed(path)), ["- s:1"; 2]);
}

#[test]
fn a_line_gets_its_turn_back_when_a_later_change_is_undone_unrecorded() {
    let world = World::new();
    world.start("s", Journal).turn_writing("a", "9-19\n").turn_writing("a", "9-19, not Mondays\n");
    world.write("shop/a", "9-19\n");
    assert_eq!(world.blamed("a"), "s:1");
}

#[test]
fn a_file_without_lines_to_blame_says_why() {
    let world = World::new();
    world.write("shop/logo", "\0PNG").write("private", "key\n").write("shop/src/a", "");
    let loader = Loader::new(&world.environment);
    let tree = loader.work_tree_around(&world.path("shop"));
    let error = |path| Blamer::new(&loader, &[]).blame(&tree, path).unwrap_err();
    assert!(matches!(error("logo"), PathError::Binary { .. }));
    assert!(matches!(error("../private"), PathError::Outside { .. }));
    assert!(matches!(error("src"), PathError::Unreadable { .. }));
    assert!(matches!(error("gone"), PathError::NotRecorded { .. }));
}
