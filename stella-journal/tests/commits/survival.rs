//! How many of a turn's lines a file still holds.

use crate::world::World;

#[test]
fn a_bracket_survives_only_beside_a_line_that_does() {
    let world = World::new();
    world.by_hand("printf 'old {\\n}\\n\\n' > a");
    world.turn("a", |run| _ = run.append("a", "one {\n}\n\ntwo {\n}"));
    assert_eq!(world.lines(), ["a:1 a 5 5"]);
    world.by_hand("printf 'old {\\n}\\n\\n  two  {\\n}\\n' > a");
    assert_eq!(world.lines(), ["a:1 a 5 4"]);
    world.by_hand("printf 'old {\\n}\\n\\n' > a");
    assert_eq!(world.lines(), ["a:1 a 5 0"]);
}

#[test]
fn a_line_that_was_written_twice_survives_for_its_last_writer() {
    let world = World::new();
    world.turn("a", |run| _ = run.append("a", "same\nother"));
    world.by_hand("git checkout -q a");
    world.turn("b", |run| _ = run.append("a", "same"));
    assert_eq!(world.lines(), ["a:1 a 2 0", "b:1 a 1 1"]);
}

#[test]
fn lines_of_a_removed_worktree_are_sought_in_its_project() {
    let world = World::new();
    world.by_hand("git worktree add -q -b side .worktrees/side");
    world.turn_in("shop/.worktrees/side", "a", |run| {
        _ = run.append("a", "new").sh("git commit -am New")
    });
    world.by_hand("git worktree remove .worktrees/side");
    assert_eq!(world.lines(), ["a:1 a 1 0"]);
    world.by_hand("git merge -q side");
    assert_eq!(world.lines(), ["a:1 a 1 1"]);
}

#[test]
fn without_the_workspace_survivors_are_unknown() {
    let world = World::new();
    world.turn("a", |run| _ = run.append("b", "new"));
    world.by_hand("rm b");
    assert_eq!(world.lines(), ["a:1 b 1 0"]);
    world.sh("dev", "", "rm -rf shop");
    assert_eq!(world.lines(), ["a:1 b 1 ?"]);
}
