//! One test for each rule of whose a commit is.

use crate::world::World;

const NONE: [&str; 0] = [];
const TOTAL: &str = "fn total(cart: &Cart) -> Cents {\n    cart.lines().map(Line::price).sum()\n}";

/// A command that commits a line of its own to `file`.
fn commit(file: &str, subject: &str) -> String {
    format!("echo '{subject} was here' >> {file} && git add {file} && git commit -m '{subject}'")
}

#[test]
fn with_no_reflog_time_links_only_an_author_that_the_session_shows() {
    for (first, expected) in [
        ("ls", &[][..]),
        ("git config user.email dev@example.com; git config user.email", &["Mine a:2 time_only"]),
        ("git var GIT_AUTHOR_IDENT", &["Mine a:2 time_only"]),
        ("git log -1", &["Mine a:2 time_only"]),
        (&commit("b", "Proved"), &["Proved a:1 hash_in_output", "Mine a:2 time_only"]),
    ] {
        let world = World::new();
        world.turn("a", |run| _ = run.sh(first));
        world.turn("a", |_| {
            world.by_hand(&commit("c", "Mine"));
            world.sh("colleague", "shop", &commit("d", "Theirs"));
        });
        world.forget();
        assert_eq!(world.links(), expected, "{first}");
    }
}

#[test]
fn a_log_of_several_authors_shows_no_user() {
    let world = World::new();
    world.sh("colleague", "shop", &commit("d", "Old"));
    world.turn("a", |run| {
        run.sh("git log");
        world.sh("colleague", "shop", &commit("d", "New"));
    });
    world.forget();
    assert_eq!(world.links(), NONE);
}

#[test]
fn a_bot_a_forge_and_a_checkpoint_are_not_linked_by_time_or_files() {
    let world = World::new();
    world.turn("a", |run| {
        run.append("a", TOTAL).sh("git log -1");
        let snapshot = "git add -A && git commit-tree -p HEAD -m Snapshot $(git write-tree)";
        world.by_hand(&format!("git branch entire/1234567 $({snapshot}) && git reset -q --hard"));
        world.sh("release[bot]", "shop", &commit("a", "Release"));
        world.sh("ci-bot", "shop", &commit("a", "Format"));
        world
            .by_hand(&format!("export GIT_COMMITTER_NAME=GitHub; {}", commit("a", "In a browser")));
    });
    assert_eq!(world.links(), NONE);
    world.forget();
    assert_eq!(world.links(), NONE);
}

#[test]
fn a_colleague_who_changes_the_same_file_is_not_the_turn() {
    let world = World::new();
    world.turn("a", |run| _ = run.append("a", TOTAL));
    world.sh("colleague", "shop", &format!("git checkout -q a && {}", commit("a", "Theirs")));
    world.forget();
    assert_eq!(world.links(), NONE);
}

#[test]
fn lines_outrank_the_names_of_files_and_survive_a_formatter() {
    let world = World::new();
    world.turn("writer", |run| _ = run.append("a", TOTAL));
    world.by_hand("tr -d ' ' < a | sed 1d > kept");
    world.turn("later", |run| _ = run.append("a", "an idea that came to nothing"));
    world.by_hand("git checkout -q a && cat kept >> a && git commit -qam Total");
    let commits = world.ask(|linker, _| linker.all());
    assert_eq!(world.links(), ["Total writer:1 same_files"]);
    assert_eq!(commits.links[0].matching_lines, Some(2));
}

#[test]
fn a_turn_that_only_moved_or_reworded_a_commit_did_not_write_it() {
    for command in [
        "git rebase main side && git log --oneline",
        "git cherry-pick side",
        "git checkout -q side && git commit --amend -m Total -m 'It was wrong.'",
    ] {
        let world = World::new();
        world.by_hand("git checkout -qb side");
        world.turn("writer", |run| _ = run.sh(&commit("b", "Total")));
        world.wait(3600);
        world.by_hand(&format!("git checkout -q main && {}", commit("c", "Meanwhile")));
        world.turn("mover", |run| _ = run.sh(command));
        world.by_hand("git checkout -qB last && git branch -qD side");
        assert_eq!(world.links(), ["Total! writer:1 hash_in_output", "Total writer:1 rewritten"]);
        world.forget();
        assert_eq!(world.links(), ["Total writer:1 rewritten"], "{command}");
    }
}

#[test]
fn nor_does_it_get_a_commit_that_no_turn_wrote() {
    let world = World::new();
    world.sh("colleague", "shop", &format!("git checkout -qb side && {}", commit("b", "Theirs")));
    world.by_hand(&format!("git checkout -q main && {}", commit("c", "Meanwhile")));
    world.turn("mover", |run| {
        run.sh(&commit("d", "Own")).sh("git rebase main side && git log").sh("git commit --amend");
    });
    assert_eq!(world.links(), ["Own mover:1 hash_in_output"]);
}

#[test]
fn an_amend_that_adds_work_belongs_to_its_turn() {
    let world = World::new();
    world.turn("a", |run| _ = run.sh(&commit("b", "Total")));
    world.turn("b", |run| _ = run.append("b", TOTAL).sh("git commit -a --amend --no-edit"));
    assert_eq!(world.links(), ["Total! a:1 hash_in_output", "Total b:1 hash_in_output"]);
    world.forget();
    assert_eq!(world.links(), ["Total b:1 hash_in_output"]);
}

#[test]
fn a_backdated_commit_belongs_to_the_turn_that_announced_it() {
    let world = World::new();
    world.turn("a", |run| _ = run.sh("git commit --allow-empty --date=2001-02-03T04:05:06 -m Old"));
    assert_eq!(world.links(), ["Old a:1 hash_in_output"]);
}

#[test]
fn work_is_followed_through_a_squash() {
    let squash =
        "git checkout -q main && git merge -q --squash side && git branch -qD side && git commit";
    let branch = |world: &World| {
        world.by_hand("git checkout -qb side");
        world.turn("writer", |run| _ = run.append("a", TOTAL).sh("git commit -am 'First try'"));
        world.wait(3 * 24 * 3600);
    };
    let world = World::new();
    branch(&world);
    world.by_hand(&format!("export GIT_COMMITTER_NAME=GitHub; {squash} -m 'Totals (#1)'"));
    world.by_hand("git checkout -qb side");
    world.turn("by-shell", |run| _ = run.sh(&commit("b", "Add b")));
    world.by_hand(&format!("export GIT_COMMITTER_NAME=GitHub; {squash} -m 'Add b (#2)'"));
    world.forget();
    assert_eq!(
        world.links(),
        ["Totals (#1) writer:1 same_files", "Add b (#2) by-shell:1 rewritten"]
    );

    let world = World::new();
    branch(&world);
    world.turn("squasher", |run| _ = run.sh(&format!("{squash} -m Totals")));
    world.forget();
    assert_eq!(world.links(), ["Totals writer:1 same_files"]);
}

#[test]
fn a_revert_is_read_by_its_short_hash_and_is_not_the_work_of_the_writer() {
    let world = World::new();
    world.turn("a", |run| _ = run.append("a", TOTAL).sh("git commit -am Total"));
    world.wait(3600);
    let reverted = || world.ask(|linker, _| linker.all()).links[0].commit.reverted_by.is_some();
    world.by_hand("git revert --reference --no-edit HEAD");
    assert!(reverted());
    world.by_hand("git revert --reference --no-edit HEAD");
    assert!(!reverted());
    assert_eq!(world.links(), ["Total a:1 hash_in_output"]);
}

#[test]
fn lines_that_a_command_wrote_count_unless_git_brought_them() {
    let world = World::new();
    world.by_hand("git checkout -qb side");
    world.turn("writer", |run| _ = run.sh(&format!("echo '{TOTAL}' > b")).noticed("b", TOTAL));
    world.by_hand("git add b && git commit -qm Draft && git checkout -q main");
    world.turn("reader", |run| _ = run.sh("git checkout -q side").noticed("b", TOTAL));
    world.wait(3 * 24 * 3600);
    world.by_hand("git checkout -q main && git merge --squash side && git commit -m Total");
    assert_eq!(world.links(), ["Draft writer:1 same_files", "Total writer:1 same_files"]);
}

#[test]
fn a_turn_that_committed_does_not_claim_the_other_hashes_that_it_prints() {
    let world = World::new();
    world.turn("a", |run| {
        run.sh(&commit("b", "First"));
        world.turn("b", |run| _ = run.append("a", TOTAL).sh("git commit -qam Second"));
        run.sh("git log --oneline");
    });
    assert_eq!(world.links(), ["First a:1 hash_in_output", "Second b:1 same_files"]);
}

#[test]
fn with_no_reflog_a_commit_of_other_lines_in_the_turns_file_is_not_linked() {
    let world = World::new();
    world.turn("a", |run| _ = run.sh("git var GIT_AUTHOR_IDENT").append("a", TOTAL));
    world.by_hand(&format!("git checkout -q a && {}", commit("a", "Mine")));
    assert_eq!(world.links(), ["Mine a:1 same_files"]);
    world.forget();
    assert_eq!(world.links(), NONE);
}

#[test]
fn a_file_that_a_forge_squashed_does_not_link_the_next_commit_too() {
    let world = World::new();
    world.turn("a", |run| _ = run.append("a", TOTAL));
    let as_forge = "GIT_COMMITTER_NAME=GitHub GIT_COMMITTER_EMAIL=noreply@github.com";
    let squash =
        format!("git add a && {as_forge} git commit-tree -p HEAD -m Total $(git write-tree)");
    world.by_hand(&format!("git reset -q --hard $({squash})"));
    world.wait(3600);
    world.by_hand(&commit("a", "Mine"));
    assert_eq!(world.links(), ["Total a:1 same_files"]);
}
