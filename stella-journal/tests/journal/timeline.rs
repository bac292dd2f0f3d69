use stella_journal::{Coverage, TurnReport};

use crate::support::{Repo, SESSION, added, modified, show_turns, turn};

fn timeline(repo: &Repo, turns: &[TurnReport<'_>]) -> Vec<String> {
    let journal = repo.journal();
    show_turns(&journal, &journal.timeline(SESSION, turns).items)
}

/// Snapshots of one file `a`, which holds 0, 1, 2… at these seconds.
fn counting(seconds: &[i64]) -> Repo {
    let repo = Repo::new();
    for (version, &second) in seconds.iter().enumerate() {
        repo.write("a", version.to_string()).snapshot(second);
    }
    repo
}

#[test]
fn events_alone_place_snapshots_that_share_a_second() {
    let repo = counting(&[0, 0, 0]);
    repo.write("a", "3").write("b", "new").snapshot(0);
    let turns = [
        turn(0, 0, [modified("a"), modified("a")]),
        turn(0, 0, []),
        turn(0, 0, [modified("a"), added("b")]),
    ];
    let expected = ["Workspace a: 0 > 2", "Workspace", "Workspace a: 2 > 3, b: - > new"];
    assert_eq!(timeline(&repo, &turns), expected);
}

#[test]
fn a_change_undone_within_a_turn_is_no_change() {
    let repo = counting(&[0, 1]);
    repo.write("a", "0").snapshot(1);
    assert_eq!(timeline(&repo, &[turn(0, 2, [modified("a"), modified("a")])]), ["Workspace"]);
}

#[test]
fn blob_ids_keep_a_resumes_snapshot_out_of_every_turn() {
    let repo = counting(&[0, 0, 0]);
    let ids = ["HEAD~:a", "HEAD:a"].map(|revision| format!("{:.7}", repo.id(revision)));
    let mut event = modified("a");
    event.blobs = Some((&ids[0], &ids[1]));
    assert_eq!(timeline(&repo, &[turn(0, 0, [event])]), ["Workspace a: 1 > 2"]);
}

#[test]
fn without_blob_ids_time_tells_a_resume_from_the_turn_after_it() {
    let repo = counting(&[0, 10, 21]);
    assert_eq!(timeline(&repo, &[turn(20, 22, [modified("a")])]), ["Workspace a: 1 > 2"]);
}

#[test]
fn a_turn_without_snapshots_ends_at_the_latest_one_before_it() {
    let repo = counting(&[0, 10]);
    let turns = repo.journal().timeline(SESSION, &[turn(1, 2, []), turn(11, 12, [])]).items;
    let targets: Vec<_> = turns.iter().map(|turn| turn.target.unwrap().id).collect();
    assert_eq!(targets, [repo.id("HEAD~"), repo.id("HEAD")]);
}

#[test]
fn events_without_a_snapshot_cost_only_their_turn() {
    let repo = counting(&[0, 11]);
    let turns = [turn(1, 2, [added("lost")]), turn(10, 12, [modified("a")])];
    assert_eq!(timeline(&repo, &turns), ["Partial", "Workspace a: 0 > 1"]);
}

#[test]
fn a_snapshot_without_events_goes_to_the_turn_that_was_running_as_partial() {
    let repo = counting(&[0, 5]);
    repo.write("b", "new").snapshot(11);
    let turns = [turn(1, 9, []), turn(10, 12, [added("b")])];
    assert_eq!(timeline(&repo, &turns), ["Partial a: 0 > 1", "Workspace b: - > new"]);
}

#[test]
fn a_turn_before_the_first_snapshot_is_not_covered() {
    let repo = counting(&[5, 11]);
    let turns = [turn(1, 5, []), turn(10, 12, [modified("a")])];
    let found = repo.journal().timeline(SESSION, &turns).items;
    assert_eq!((found[0].coverage, found[0].base), (Coverage::Nothing, None));
    assert_eq!(found[0].target, found[1].base);
}

#[test]
fn a_damaged_tree_costs_the_files_in_it() {
    let repo = Repo::new();
    repo.write("a", "0").write("src/b", "0").snapshot(0);
    repo.write("a", "1").write("src/b", "1").snapshot(0);
    repo.write("a", "2").snapshot(0);
    repo.damage("HEAD:src");
    let turns = [turn(0, 0, [modified("a"), modified("src/b")]), turn(0, 0, [modified("a")])];
    assert_eq!(timeline(&repo, &turns), ["Partial a: 0 > 1, src/b: ? > ?", "Workspace a: 1 > 2"]);
}

#[test]
fn a_damaged_commit_hides_only_the_turns_before_it() {
    let repo = counting(&[0, 11, 21, 31]);
    repo.damage("HEAD~2");
    let turns = [10, 20, 30].map(|from| turn(from, from + 2, [modified("a")]));
    assert_eq!(timeline(&repo, &turns), ["Nothing", "Nothing", "Workspace a: 2 > 3"]);
}
