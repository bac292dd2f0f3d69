//! Work that was done somewhere else than where the file is now.

use crate::agent::Style::{Hunks, Replacements};
use crate::world::{World, shown};

/// Merges a worktree's branch and removes both.
fn merge_and_remove(world: &World, folder: &str) {
    world.git("shop", &["merge", "-q", "work"]);
    world.git("shop", &["worktree", "remove", world.path(folder).to_str().unwrap()]);
    world.git("shop", &["branch", "-qd", "work"]);
}

#[test]
fn paths_are_from_the_top_of_the_worktree_removed_or_not() {
    for folder in [
        "shop/.worktrees/2",
        "shop/.claude/worktrees/x",
        "shop.worktrees/feat/tea",
        "shop__worktrees/x",
    ] {
        for start in [folder, &format!("{folder}/src"), "shop"] {
            let world = World::with_commit(&[("src/a", "1\n")]);
            world.git(
                "shop",
                &["worktree", "add", "-qb", "work", world.path(folder).to_str().unwrap()],
            );
            let run = world.start_in(start, "s", Hunks).turn();
            run.write(world.path(folder).join("src/a").to_str().unwrap(), "1\n2\n").end();
            assert_eq!(shown(&world.changes("s", 1)), "src/a exact\n+2\n", "{start} {folder}");

            world.commit(folder);
            merge_and_remove(&world, folder);
            let changes = world.changes("s", 1);
            assert_eq!(shown(&changes), "src/a exact\n+2\n", "{start} {folder} removed");
            assert_eq!(changes.files[0].worktree.is_some(), start == "shop");
            assert_eq!(world.cat("s", 1, "src/a"), "1\n2\n", "{start} {folder}");
            assert_eq!(world.blamed("src/a"), "- s:1", "{start} {folder}");
        }
    }
}

#[test]
fn a_worktree_anywhere_is_known_by_the_command_that_added_it() {
    let world = World::with_commit(&[("a", "1\n")]);
    let run =
        world.start("s", Replacements).turn().git(&["worktree", "add", "-b", "work", "../scratch"]);
    run.write("../scratch/a", "2\n").write("../elsewhere/a", "3\n").end();
    world.commit("scratch");
    merge_and_remove(&world, "scratch");
    let files = world.changes("s", 1).files;
    assert_eq!(files.iter().map(|file| file.outside).collect::<Vec<_>>(), [true, false]);
    assert_eq!(files[1].path, b"a");
}

#[test]
fn blame_follows_work_from_afar_and_from_another_checkout_but_not_a_namesake() {
    let world = World::with_commit(&[("a", "base\n")]);
    world.git("", &["clone", "-q", "shop", "second"]);
    world.start_in("second", "clone", Replacements).turn_writing("a", "base\ncloned\n");
    world.commit("second");
    world.git("shop", &["pull", "-q", "../second"]);
    world
        .write("api/a", "")
        .start_in("api", "afar", Replacements)
        .turn()
        .write("a", "base\n")
        .write("../shop/a", "base\ncloned\nafar\n")
        .end();
    assert_eq!(world.blamed("a").replace('~', ""), "- clone:1 afar:1");
}

#[test]
fn blame_follows_moves_that_no_session_made() {
    let world = World::with_commit(&[("a", "one\ntwo\n")]);
    world.start("s", Replacements).turn_writing("a", "one\ntwo\nthree\n");
    world.commit("shop");
    for (from, to) in [("a", "b"), ("b", "c")] {
        world.git("shop", &["mv", from, to]);
        assert_eq!(world.blamed(to), "- - s:1", "{to}");
        world.commit("shop");
        (0..3).for_each(|_| drop(world.commit("shop")));
        assert_eq!(world.blamed(to), "- - s:1", "{to} committed");
    }
}

#[test]
fn another_repository_is_not_read_because_a_record_calls_it_a_worktree() {
    let world = World::with_commit(&[("a", "1\n")]);
    world.write("private/key", "1\n2\n3\n4\nsecret\n").git("private", &["init", "-q"]);
    let run = world.start("s", Hunks).turn().shell("git worktree add ../private", |_| ());
    run.write("../private/key", "one\n2\n3\n4\nsecret\n").end();
    assert_eq!(world.cat("s", 1, "key"), "?");
}
