//! Journals from before snapshots. The work tree here holds only what the session has written.

use stella_journal::{ChangeKind, FileReport, TurnReport};

use crate::support::{Repo, SESSION, added, modified, show_turns, turn};

fn timeline(repo: &Repo, turns: &[TurnReport<'_>]) -> Vec<String> {
    let journal = repo.journal();
    show_turns(&journal, &journal.timeline(SESSION, turns).whole().unwrap())
}

/// The change that one turn made to `a`, which ended as `content`.
fn first_edit(content: &str, event: FileReport<'_>) -> String {
    let repo = Repo::new();
    repo.write("a", content).mark(1, 1);
    timeline(&repo, &[turn(0, 2, [event])]).remove(0)
}

fn patched(patch: &str) -> FileReport<'_> {
    let mut event = modified("a");
    event.patch = Some(patch);
    event
}

#[test]
fn two_marks_give_hunks_that_name_the_changed_lines() {
    let repo = Repo::new();
    repo.write("a", "one\ntwo\n").mark(1, 1);
    repo.write("a", "one\n2\n").mark(2, 2);

    let journal = repo.journal();
    let mut bare = TurnReport::default();
    bare.can_be_marked = true;
    let turns = journal.timeline(SESSION, &[bare.clone(), bare]).whole().unwrap();
    let patch = journal.patch(&turns[1].changes[0], 3).unwrap()[0].to_string();
    assert!(patch.ends_with("@@ -1,2 +1,2 @@\n one\n-two\n+2\n"), "{patch}");
}

#[test]
fn a_file_is_new_only_if_a_record_says_so() {
    assert_eq!(first_edit("x", modified("a")), "EditedFiles a: ? > x");
    assert_eq!(first_edit("x", added("a")), "EditedFiles a: - > x");

    let repo = Repo::new();
    repo.write("a", "x").commit(1, "stella(lead): create a — asked for");
    repo.write("b", "y").commit(1, "stella(lead): update b — asked for");
    repo.commit(1, "stella(lead): delete c — unused");
    repo.mark(1, 1);
    assert_eq!(timeline(&repo, &[turn(0, 2, [])]), ["EditedFiles a: - > x, b: ? > y, c: ? > -"]);
}

#[test]
fn an_undone_patch_is_exact_only_if_its_blob_id_confirms_it() {
    let patch = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n";
    let with_id = |content: &str, old: &str| {
        let id = String::from_utf8(Repo::new().feed(&["hash-object", "--stdin"], old.as_bytes()));
        let id = id.unwrap();
        let mut event = patched(patch);
        event.blobs = Some((&id[..7], "1234567"));
        first_edit(content, event)
    };
    assert_eq!(with_id("new\n", "old\n"), "EditedFiles a: old\n > new\n");
    assert_eq!(with_id("new\r\n", "old\r\n"), "EditedFiles a: old\r\n > new\r\n");
    assert_eq!(with_id("new\n", "other\n"), "EditedFiles a: ? > new\n");
    assert_eq!(first_edit("new\n", patched(patch)), "EditedFiles a: ~old\n > new\n");
}

#[test]
fn a_patch_that_was_cut_short_recovers_nothing() {
    let mut cut_between_hunks = patched("@@ -1 +1 @@\n-old\n+new\n");
    cut_between_hunks.line_counts = Some((2, 2));
    for event in [cut_between_hunks, patched("@@ -1,2 +1,2 @@\n-old\n+new\n")] {
        assert_eq!(first_edit("new\nend\n", event), "EditedFiles a: ? > new\nend\n");
    }
}

#[test]
fn deleting_a_file_that_no_mark_held_is_a_change() {
    let repo = Repo::new();
    repo.mark(1, 1);
    let mut event = FileReport::new("a", ChangeKind::Deleted);
    event.patch = Some("@@ -1 +0,0 @@\n-old\n");
    assert_eq!(timeline(&repo, &[turn(0, 2, [event])]), ["EditedFiles a: ~old\n > -"]);
}

#[test]
fn turns_before_the_first_tool_and_cancelled_ones_have_no_mark() {
    let repo = Repo::new();
    repo.write("a", "1").mark(0, 1);
    repo.write("a", "2").mark(0, 2);
    let mut turns = [turn(0, 0, []), turn(0, 0, [added("a")]), turn(0, 0, []), turn(0, 0, [])];
    turns[0].ran_tools = false;
    turns[2].can_be_marked = false;
    let expected = ["Nothing", "EditedFiles a: - > 1", "Nothing", "EditedFiles a: 1 > 2"];
    assert_eq!(timeline(&repo, &turns), expected);
}

#[test]
fn time_places_marks_when_their_count_is_off() {
    let repo = Repo::new();
    repo.write("a", "1").mark(11, 1);
    let turns = [turn(0, 2, []), turn(10, 12, [added("a")]), turn(20, 22, [])];
    assert_eq!(timeline(&repo, &turns), ["Nothing", "EditedFiles a: - > 1", "Nothing"]);
}

#[test]
fn a_mark_after_a_lost_one_is_partial() {
    let repo = Repo::new();
    repo.write("a", "1").mark(0, 1);
    repo.write("a", "3").mark(0, 3);
    let turns = [turn(0, 0, [added("a")]), turn(0, 0, []), turn(0, 0, [])];
    assert_eq!(timeline(&repo, &turns), ["EditedFiles a: - > 1", "Nothing", "Partial a: 1 > 3"]);
}

#[test]
fn a_session_resumed_by_a_newer_stella_uses_both() {
    let repo = Repo::new();
    repo.write("a", "1").mark(1, 1);
    repo.git(&["checkout", "-q", "--orphan", "snapshots"]);
    repo.snapshot(10);
    repo.write("a", "2").snapshot(21);
    repo.remove("a").mark(22, 2);
    let turns = [turn(0, 2, [added("a")]), turn(20, 22, [modified("a")])];
    assert_eq!(timeline(&repo, &turns), ["EditedFiles a: - > 1", "Workspace a: 1 > 2"]);
}

#[test]
fn marks_that_fit_no_turn_go_in_order_and_are_partial_unless_the_store_links_them() {
    let repo = Repo::new();
    repo.write("a", "1").mark(50, 1);
    repo.write("a", "2").mark(51, 2);
    let mut turns = [turn(0, 2, [added("a")]), turn(10, 12, []), turn(20, 22, [])];
    assert_eq!(timeline(&repo, &turns), ["Partial a: - > 1", "Partial a: 1 > 2", "Nothing"]);
    (turns[0].mark, turns[2].mark) = (Some(1), Some(2));
    assert_eq!(
        timeline(&repo, &turns),
        ["EditedFiles a: - > 1", "Nothing", "EditedFiles a: 1 > 2"]
    );
}
