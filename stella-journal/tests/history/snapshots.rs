//! Agents that record git trees of the work tree.

use std::fs;

use stella_journal::history::{ChangeOptions, ChangeSource};
use stella_sessions::model::{ChangeKind, Checkpoint, Edit, EventKind, FileText};

use crate::agent::Style::{Stashes, Trees};
use crate::world::{World, shown};

#[test]
fn trees_give_what_commands_changed_exactly() {
    let world = World::with_commit(&[("a", "1\n"), ("kept", "k\n")]);
    let run = world.start("s", Trees).turn().write("b", "new\n");
    run.shell("make", |world| world.write("shop/a", "2\r\n").now()).end();
    world.write("shop/kept", "by hand\n");
    run.turn_writing("b", "newer\n");

    let changes = world.changes("s", 1);
    assert_eq!(shown(&changes), "a exact\n-1\n+2\r\nb exact\n+new\n");
    assert_eq!((changes.source, changes.is_complete()), (Some(ChangeSource::Snapshots), true));
    assert_eq!([1, 2].map(|turn| world.cat("s", turn, "kept")), ["k\n", "by hand\n"]);
    assert_eq!(["a", "b", "kept"].map(|path| world.blamed(path)), ["s:1", "s:2", "-"]);
    let net = world.ask("s", |files| files.changes(None, &ChangeOptions::default()));
    assert_eq!(shown(&net), "a exact\n-1\n+2\r\nb exact\n+newer\n");
    assert_eq!(shown(&world.edits("s", 1)), "b exact\n+new\n");
}

#[test]
fn a_store_that_borrows_objects_from_a_path_that_is_gone_still_reads() {
    let world = World::with_commit(&[("a", "1\n")]);
    world.start("s", Trees).turn().shell("make", |world| world.write("shop/a", "2\n").now()).end();
    world.write("store.git/objects/info/alternates", "/nowhere/shop/.git/objects\n");
    assert_eq!(shown(&world.changes("s", 1)), "a exact\n-1\n+2\n");
}

#[test]
fn an_ignored_file_comes_from_its_edit() {
    let world = World::with_commit(&[(".gitignore", ".env\n")]);
    world.start("s", Trees).turn_writing(".env", "KEY=1\n");
    assert_eq!(shown(&world.changes("s", 1)), ".env exact\n+KEY=1\n");
    assert_eq!(world.cat("s", 1, ".env"), "KEY=1\n");
}

#[test]
fn a_turn_that_was_cut_off_is_not_complete() {
    let world = World::with_commit(&[("a", "1\n")]);
    world
        .start("s", Trees)
        .turn()
        .write("a", "2\n")
        .shell("make", |world| world.write("shop/b", "").now());
    assert!(!world.changes("s", 1).is_complete());
}

#[test]
fn pruned_trees_give_way_to_the_recorded_diff_and_then_to_the_edits() {
    let world = World::with_commit(&[("a", "1\n")]);
    let run = world.start("s", Trees).turn().write("b", "new\n");
    run.shell("make", |world| world.write("shop/a", "2\n").now()).end();
    fs::remove_dir_all(world.path("store.git")).unwrap();
    let changes = world.changes("s", 1);
    assert_eq!((&*shown(&changes), changes.is_complete()), ("b exact\n+new\n", false));

    let diff =
        |path, kind, text: &str| Edit::from_diff(path, kind, &text.into(), FileText::Decoded);
    let files = vec![
        diff("a", ChangeKind::Modified, "Index: a\n@@ -1 +1 @@\n-1\n+2"),
        diff("b", ChangeKind::Added, "@@ -0,0 +1 @@\n+new\n"),
    ];
    run.event(EventKind::Checkpoint(Box::new(Checkpoint::Diff { files })));
    let changes = world.changes("s", 1);
    assert_eq!(
        (&*shown(&changes), changes.is_complete()),
        ("a exact\n-1\n+2\nb exact\n+new\n", true)
    );
    assert_eq!(world.blamed("a"), "s:1");

    fs::remove_file(world.path("shop/b")).unwrap();
    assert!(world.changes("s", 1).files[1].reason.as_ref().unwrap().contains("byte-order mark"));
}

#[test]
fn what_only_the_next_turns_snapshot_shows_is_never_exact() {
    let world = World::with_commit(&[("a", "1\n"), ("kept", "k\n")]);
    let run = world.start("s", Stashes).turn().write("a", "2\n");
    run.shell("make", |world| world.write("shop/built", "x\n").now()).end();
    run.turn().write("built", "y\n").end();
    world.write("shop/kept", "by hand\n");
    run.turn().end();

    assert_eq!(shown(&world.changes("s", 1)), "a exact\n-1\n+2\nbuilt approximate\n+x\n");
    assert_eq!(shown(&world.changes("s", 2)), "built exact\n-x\n+y\n");
    assert_eq!(world.cat("s", 1, "kept"), "k\n");
    assert_eq!(world.blamed("kept"), "-");
}

#[test]
fn a_first_snapshot_that_came_after_an_edit_does_not_hide_it() {
    let world = World::with_commit(&[("a", "1\n")]);
    let run = world.start("s", Trees).turn_writing("a", "2\n");
    run.last_turn(|turn| turn.events[0].kind = turn.events.last().unwrap().kind.clone());
    assert_eq!(shown(&world.changes("s", 1)), "a approximate\n-1\n+2\n");
}
