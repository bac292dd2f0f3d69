//! Asking about all sessions, some, or one.

use crate::world::{World, shown};

#[test]
fn a_hash_is_found_after_long_output_and_a_commit_after_a_long_script() {
    let world = World::new();
    world.turn("a", |run| _ = run.sh("seq 2000; git commit --allow-empty -m One"));
    let script = format!("# {}\ngit commit -q --allow-empty -m Two; git log -1", "x".repeat(2000));
    world.turn("a", |run| _ = run.sh(&script));
    assert_eq!(world.links(), ["One a:1 hash_in_output", "Two a:2 hash_in_output"]);
}

#[test]
fn a_search_for_the_words_is_no_commit() {
    let world = World::new();
    world.turn("a", |run| {
        run.sh("ls");
        world.by_hand("git commit --allow-empty -m Mine");
        run.sh("grep -rn \"git commit\" a; git log --oneline -1");
    });
    assert_eq!(world.links(), ["Mine a:1 time_only"]);
}

#[test]
fn sessions_that_are_not_asked_about_still_compete() {
    let world = World::new();
    world.turn("idle", |_| {});
    world.turn("busy", |run| _ = run.sh("git commit --allow-empty -m One"));
    world.turn("busy", |run| _ = run.sh("git commit --allow-empty -m Two"));

    let idle = world.ask(|linker, _| linker.matching(None, |session| session.id == "idle"));
    assert_eq!((idle.links.len(), idle.counts), (0, [("idle".to_owned(), 0)].into()));
    let second = world.ask(|linker, found| linker.of_session(&found[1], Some(2)));
    assert_eq!(shown(&second), ["Two busy:2 hash_in_output"]);
    assert_eq!((second.counts["busy"], second.links[0].is_first), (1, false));
}

#[test]
fn without_a_repository_the_count_is_unknown() {
    let world = World::new();
    world.sh("dev", "", "mkdir notes");
    world.turn_in("notes", "a", |run| _ = run.append("a", "a note"));
    assert!(world.ask(|linker, _| linker.all()).counts.is_empty());
}
