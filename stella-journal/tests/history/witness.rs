//! What commits prove of recorded edits, and what they do not.

use std::fs;

use stella_journal::history::ChangeOptions;

use crate::agent::Style::{Hunks, Journal, Patches, Pictures, Replacements, Trees};
use crate::world::{World, shown};

const OLD: &str = "func a() {\n\tone()\n\ttwo()\n\tthree()\n}\n";
const NEW: &str = "func a() {\n\tone()\n\t2( )\n\tthree()\n}\n";
const FORMATTED: &str = "func a() {\n\tone()\n\t2()\n\tthree()\n}\n";
const EDIT: &str = "-\ttwo()\n+\t2( )\n";

/// Leaves the file as no session had it.
fn move_on(world: &World) {
    world.wait(86_400);
    world.write("shop/a", "rewritten\n").commit("shop");
}

#[test]
fn the_commits_on_either_side_prove_an_edit_among_commands() {
    for style in [Replacements, Pictures, Hunks] {
        for is_own in [true, false] {
            let world = World::with_commit(&[("a", OLD)]);
            let run = world
                .start("s", style)
                .turn()
                .shell("make", |_| ())
                .write("a", NEW)
                .shell("make test", |_| ());
            if is_own {
                run.commit().shell("git push", |_| ()).end();
            } else {
                run.end();
                world.commit("shop");
            }
            move_on(&world);
            assert_eq!(
                shown(&world.changes("s", 1)),
                format!("a exact\n{EDIT}"),
                "{style:?} {is_own}"
            );
        }
    }
}

#[test]
fn a_commit_that_no_ref_reaches_is_found_by_its_hash() {
    for hash in ["sha1", "sha256"] {
        let world = World::with_hash(hash, &[("a", OLD)]);
        let run = world.start("s", Hunks).turn().write("a", NEW).shell("make", |_| ()).commit();
        // A hash of the other kind names nothing.
        run.git(&["rev-parse", "--sq-quote", &"a".repeat(40), &"b".repeat(64)]).end();
        world.git("shop", &["gc", "-q"]);
        world.git("shop", &["reset", "-q", "--hard", "HEAD~"]);
        fs::remove_dir_all(world.path("shop/.git/logs")).unwrap();
        assert_eq!(shown(&world.changes("s", 1)), format!("a exact\n{EDIT}"), "{hash}");
    }
}

#[test]
fn a_commit_says_nothing_of_a_command_after_the_staging() {
    let world = World::with_commit(&[("a", OLD)]);
    let run = world.start("s", Hunks).turn().write("a", NEW).git(&["add", "a"]);
    run.shell("make fmt", |world| world.write("shop/a", FORMATTED).now())
        .git(&["commit", "-m", "x"])
        .end();
    move_on(&world);
    assert_eq!(shown(&world.changes("s", 1)), format!("a approximate\n{EDIT}"));
}

#[test]
fn a_hook_may_change_a_file_that_is_already_staged() {
    let world = World::with_commit(&[("a", OLD)]);
    world.start("s", Hunks).turn().write("a", NEW).commit().end();
    move_on(&world);
    world.write("shop/.git/hooks/pre-commit", "");
    assert_eq!(shown(&world.changes("s", 1)), format!("a approximate\n{EDIT}"));
}

#[test]
fn a_formatted_file_is_shown_as_committed_and_the_tools_work_stays_exact() {
    for style in [Replacements, Pictures, Hunks] {
        let world = World::with_commit(&[("a", OLD)]);
        let run = world.start("s", style).turn().write("a", NEW);
        run.shell("make fmt", |world| world.write("shop/a", FORMATTED).now()).commit().end();
        move_on(&world);
        assert_eq!(shown(&world.changes("s", 1)), "a approximate\n-\ttwo()\n+\t2()\n", "{style:?}");
        let edits = world.edits("s", 1);
        assert_eq!(
            (shown(&edits), edits.is_complete()),
            (format!("a exact\n{EDIT}"), true),
            "{style:?}"
        );
    }
}

#[test]
fn what_a_turn_pulled_is_not_taken_for_its_start() {
    let world = World::with_commit(&[("a", OLD)]);
    let pulled = format!("// theirs\n{OLD}");
    world.git("shop", &["checkout", "-qb", "theirs"]);
    world.write("shop/a", &pulled).commit("shop");
    world.git("shop", &["checkout", "-q", "main"]);
    let run = world.start("s", Hunks).turn().git(&["merge", "theirs"]);
    run.write("a", &format!("// theirs\n{NEW}")).commit().end();
    move_on(&world);
    fs::remove_dir_all(world.path("shop/.git/logs")).unwrap();
    assert_eq!(shown(&world.changes("s", 1)), format!("a approximate\n{EDIT}"));
}

#[test]
fn a_commit_that_the_work_was_later_rebased_onto_is_not_taken_for_its_start() {
    let world = World::with_commit(&[("a", OLD)]);
    world.git("shop", &["checkout", "-qb", "theirs"]);
    world.write("shop/a", &format!("{OLD}// theirs\n")).commit("shop");
    world.git("shop", &["checkout", "-q", "main"]);
    world.start("s", Hunks).turn().write("a", NEW).shell("make", |_| ()).end();
    world.commit("shop");
    world.wait(60);
    world.git("shop", &["rebase", "-q", "theirs"]);
    assert_eq!(world.cat("s", 1, "a"), NEW);
    fs::remove_dir_all(world.path("shop/.git/logs")).unwrap();
    assert!(world.cat("s", 1, "a").starts_with(['~', '?']));
}

#[test]
fn what_a_turn_only_merged_is_not_its_writing() {
    for style in [Replacements, Hunks, Journal, Trees] {
        let world = World::with_commit(&[("a", "base\n"), ("b", "base\n")]);
        world.git("shop", &["checkout", "-qb", "theirs"]);
        world.write("shop/a", "base\ntheirs\n").commit("shop");
        world.git("shop", &["checkout", "-q", "main"]);
        world.start("s", style).turn().git(&["merge", "theirs"]).write("b", "base\nown\n").end();
        assert_eq!(
            ["a", "b"].map(|path| world.blamed(path).replace('~', "")),
            ["- -", "- s:1"],
            "{style:?}"
        );
    }
}

#[test]
fn a_patch_to_a_file_that_has_moved_is_found_in_the_commits_of_its_time() {
    let world = World::with_commit(&[("other", "")]);
    world.git("shop", &["checkout", "-qb", "work"]);
    world.write("shop/a", OLD).commit("shop");
    world.start("s", Patches).turn_writing("a", NEW);
    world.commit("shop");
    world.git("shop", &["checkout", "-q", "main"]);
    fs::remove_dir_all(world.path("shop/.git/logs")).unwrap();
    assert_eq!(world.cat("s", 1, "a"), NEW);
}

#[test]
fn recorded_lines_are_shown_and_undone_though_the_file_is_nowhere() {
    let second = NEW.replace("three", "3");
    for style in [Patches, Pictures, Hunks] {
        let world = World::new();
        let run = world.write("shop/a", &format!("// top\n\n{OLD}")).start("s", style).turn();
        run.write("a", &format!("// top\n\n{NEW}"))
            .write("a", &format!("// top\n\n{second}"))
            .end();
        world.rename("shop/a", "kept");
        let changes = world.changes("s", 1);
        assert_eq!(
            shown(&changes),
            "a approximate\n-\ttwo()\n-\tthree()\n+\t2( )\n+\t3()\n",
            "{style:?}"
        );

        let mut patch = Vec::new();
        changes.write_patch(&mut patch).unwrap();
        world.rename("kept", "shop/a");
        assert!(world.try_git("shop", &["apply", "-R"], &patch).status.success(), "{style:?}");
        assert_eq!(world.read("shop/a").unwrap(), format!("// top\n\n{OLD}"));
    }
}

#[test]
fn cat_undoes_later_sessions_and_never_shows_a_persons_later_change() {
    let later = NEW.replace("one", "1");
    for style in [Patches, Hunks, Replacements] {
        let world = World::new();
        world.write("shop/a", OLD).start("s", Patches).turn_writing("a", NEW);
        world.start("t", style).turn().write("a", &later).write("b", "new\n").end();
        assert_eq!(world.cat("s", 1, "a"), format!("~{NEW}"), "{style:?}");
        assert!(!world.cat("s", 1, "b").contains("new"));
    }
    let world = World::new();
    world.write("shop/a", OLD).start("s", Patches).turn_writing("a", NEW);
    world.wait(60);
    world.write("shop/a", &later).write("shop/b", "new\n");
    assert_eq!(["a", "b"].map(|path| world.cat("s", 1, path)), ["?", "?"]);
}

#[test]
fn white_space_can_be_ignored() {
    let world = World::with_commit(&[("a", OLD), ("b", NEW)]);
    let run = world.start("s", Replacements).turn();
    run.write("a", &NEW.replace("\tone", "  one")).write("b", FORMATTED).end();
    let mut options = ChangeOptions::default();
    options.ignore_whitespace = true;
    assert_eq!(
        shown(&world.ask("s", |files| files.changes(Some(1), &options))),
        format!("a exact\n{EDIT}")
    );

    world.wait(60);
    world.write("shop/a", FORMATTED);
    assert_eq!(world.blamed("a"), "- - - - -");
    let blamed = world.blamed_with("a", |blamer| blamer.ignoring_whitespace(true));
    assert_eq!(blamed.replace('~', ""), "- - s:1 - -");
}
