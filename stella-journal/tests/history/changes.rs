use stella_journal::history::{ChangeOptions, ChangeStatus, Loader};
use stella_sessions::model::{Depth, Fidelity};

use crate::agent::Style::{Journal, Replacements};
use crate::world::{World, shown};

#[test]
fn a_session_is_the_net_change_of_its_turns_and_its_patch_undoes_them() {
    for style in [Journal, Replacements] {
        let world = World::new();
        world.start("s", style).turn_writing("a", "1\n").turn_writing("a", "2\n");
        let changes = world.ask("s", |files| files.changes(None, &ChangeOptions::default()));
        assert_eq!((changes.line_counts(), changes.is_complete()), (Some((1, 0)), true));

        let mut patch = Vec::new();
        changes.write_patch(&mut patch).unwrap();
        assert!(world.try_git("shop", &["apply", "-R"], &patch).status.success());
        assert_eq!(world.read("shop/a"), None);
        assert_eq!(world.cat("s", 1, "a"), "1\n");
    }
}

#[test]
fn options_choose_the_files_and_whether_a_move_is_one_change() {
    let world = World::new();
    let turn = world.write("shop/old", "text\n").start("s", Journal).turn().write("b.md", "b\n");
    turn.shell("mv old new", |world| world.rename("shop/old", "shop/new")).end();
    let statuses = |options: &ChangeOptions| -> Vec<ChangeStatus> {
        let changes = world.ask("s", |files| files.changes(Some(1), options));
        changes.files.iter().map(|file| file.status).collect()
    };
    let mut options = ChangeOptions::default();
    assert_eq!(statuses(&options), [ChangeStatus::Added, ChangeStatus::Renamed]);
    (options.find_renames, options.paths) = (false, vec!["[no]*".into()]);
    assert_eq!(statuses(&options), [ChangeStatus::Added, ChangeStatus::Deleted]);
}

#[test]
fn a_session_in_a_sub_folder_has_paths_from_the_top() {
    let world = World::new();
    world.write("shop/src/b", "").git("shop", &["init", "-q"]);
    world.start_in("shop/src", "s", Replacements).turn_writing("a", "1\n");
    assert_eq!(shown(&world.changes("s", 1)), "src/a exact\n+1\n");
    assert_eq!(world.cat("s", 1, "src/a"), "1\n");
}

#[test]
fn a_turn_that_does_not_exist_is_unknown_and_not_empty() {
    let world = World::new();
    world.start("s", Replacements).turn_writing("a", "1\n");
    let changes = world.changes("s", 2);
    assert_eq!((changes.fidelity(), changes.line_counts()), (Fidelity::Unknown, None));
    assert_eq!(world.cat("s", 0, "a"), "?");
}

#[test]
fn line_totals_are_those_of_the_changes() {
    let world = World::new();
    let run = world.write("shop/a", "1\n").start("s", Journal);
    run.turn().write("a", "1\n2\n").write("a", "1\n").end().turn_writing("a", "2\n3\n");
    let found = &world.found()[0];
    let totals = Loader::new(&world.environment).line_totals(found, &found.read(Depth::Outline));
    let counted = [totals.turns[&1], totals.turns[&2], totals.sum.unwrap()];
    let counted = counted.map(|lines| (lines.files, lines.added, lines.removed, lines.exact));
    assert_eq!(counted, [(0, 0, 0, true), (1, 2, 1, true), (1, 2, 1, true)]);
}

#[test]
fn touching_compares_whole_paths() {
    let world = World::new();
    world.start("a", Journal).turn_writing("src/a.ts", "1");
    world.start("b", Replacements).turn_writing("src/a.tsx", "2");
    let (loader, found) = (Loader::new(&world.environment), world.found());
    let touching = |path| -> String {
        let touching = found.iter().filter(|found| {
            loader.touches(found, &found.read(Depth::Totals), &world.path("shop"), path)
        });
        touching.map(|found| found.id.as_str()).collect()
    };
    assert_eq!(["src/a.ts", "a.ts", "src/", "src"].map(touching), ["a", "", "ab", ""]);
}
