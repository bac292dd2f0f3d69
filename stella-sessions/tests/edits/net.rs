//! Several edits or turns as one change, and a file at a turn.

use stella_sessions::edits::Doubt::*;
use stella_sessions::model::Fidelity;

use crate::script::*;

#[test]
fn edits_in_a_turn_make_one_change_or_none() {
    let mut script = Script::new();
    script.turn().checkpoint(&[("f", Some("a b\n")), ("undone", Some("a\n"))]);
    script.edit(replace("f", None, "a", "A")).edit(replace("f", None, "b", "B"));
    script.edit(replace("undone", None, "a", "b")).edit(replace("undone", None, "b", "a"));
    script.edit(create("scratch", "x")).edit(delete("scratch", None));
    assert_eq!(sides(&script.change(1)), ("a b\n", "A B\n", None));
    assert_eq!(script.replay().turns_editing("undone").collect::<Vec<_>>(), [1]);
    assert_eq!(script.replay().history("undone"), []);
}

#[test]
fn a_move_carries_content_to_the_new_path_and_proof_back() {
    let mut edit = hunks("old", "a\nb\nc\n", "A\nb\nc\n");
    edit.moved_to = Some("new".into());
    let mut script = Script::from_commit(&[("old", "a\nb\nc\n")]);
    script.turn().edit(edit).leave("new", "A\nb\nc\n");
    let files = script.replay().turn(1).files;
    assert_eq!(files[0].moved_from.as_deref(), Some("old"));
    assert_eq!(sides(&files[0]), ("-", "A\nb\nc\n", Some(MayHaveExisted)));
    assert_eq!(sides(&files[1]), ("a\nb\nc\n", "-", None));
}

#[test]
fn a_run_of_turns_says_when_it_includes_a_persons_change() {
    for (found, after, doubt) in
        [("a\n", "b\n", None), ("a\nmine\n", "b\nmine\n", Some(ChangedBetweenTurns))]
    {
        let mut script = Script::new();
        script.turn().edit(create("f", "a\n"));
        script.turn().checkpoint(&[("f", Some(found))]).edit(replace("f", None, "a", "b"));
        assert_eq!(sides(&script.replay().turns(1..=2).files[0]), ("-", after, doubt));
        assert_eq!(sides(&script.change(2)), (found, after, None));
    }
}

#[test]
fn a_command_in_a_later_turn_of_the_run_may_have_changed_the_file() {
    let mut script = Script::new();
    script.turn().edit(create("f", "a\n")).turn().shell("sed -i s/a/b/ f").leave("f", "b\n");
    assert_eq!(script.replay().turns(1..=2).files[0].doubt, Some(Command));
    script.leave("f", "a\n");
    assert_eq!(script.replay().turns(1..=2).files[0].doubt, None);
}

#[test]
fn hunks_are_composed_where_the_content_is_unknown() {
    let text = |third: &str| format!("1\n2\n{third}\n4\n5\n6\n7\n8\n");
    let mut script = Script::new();
    script.turn().edit(hunks("f", &text("3"), &text("x\ny")));
    script.edit(hunks("f", &text("x\ny"), &text("x\nz")));
    let file = script.change(1);
    assert_eq!((sides(&file), file.fidelity), (("?", "?", Some(NoContent)), Fidelity::Approximate));
    assert_eq!(file.hunks.as_deref(), Some("@@ -2,3 +2,4 @@\n 2\n-3\n+x\n+z\n 4\n"));
    assert_eq!(file.line_counts, Some((2, 1)));

    script.edit(hunks("f", &text("x\nz"), &text("3")));
    assert_eq!(script.replay().turn(1).files, []);
}

#[test]
fn a_replacement_in_an_unknown_file_still_has_its_lines() {
    let mut script = Script::new();
    script.turn().edit(replace("f", None, "a\nb", "a\nc\nd"));
    let file = script.change(1);
    assert_eq!(
        (file.hunks.as_deref(), file.line_counts),
        (Some("@@ -2,2 +2,3 @@\n a\n-b\n+c\n+d\n"), Some((2, 1)))
    );
}

#[test]
fn a_file_is_known_after_turns_that_did_not_touch_it() {
    let mut script = Script::from_commit(&[("f", "a\n"), ("other", "o\n")]);
    let start = script.now;
    script
        .turn()
        .turn()
        .edit(hunks("f", "a\n", "b\n"))
        .turn()
        .turn()
        .edit(delete("f", Some("b\n")));
    script.leave_at("other", "o\n", start);
    let replay = script.replay();
    for (turn, path, text) in [(1, "f", "a\n"), (3, "f", "b\n"), (4, "f", "-"), (2, "other", "o\n")]
    {
        let file = replay.file_after(turn, path);
        assert_eq!((shown(&file.content), file.fidelity), (text, Fidelity::Exact), "{turn} {path}");
    }
    drop(replay);
    let file = script.leave("other", "later\n").replay().file_after(2, "other");
    assert_eq!((shown(&file.content), file.doubt), ("o\n", Some(Unconfirmed)));
}

#[test]
fn turns_that_do_not_exist_changed_nothing() {
    let mut script = Script::new();
    script.turn().edit(create("f", "a\n"));
    let replay = script.replay();
    assert_eq!([0, 2, u32::MAX].map(|turn| replay.turn(turn).files.len()), [0, 0, 0]);
    assert_eq!(replay.turns(0..=u32::MAX).files.len(), 1);
}

#[test]
fn a_run_of_turns_ends_with_what_a_rewind_left() {
    let mut script = Script::new();
    script.turn().edit(create("f", "a\n"));
    script.turn().checkpoint(&[("f", Some("a\n"))]).edit(replace("f", None, "a", "b"));
    script.turn().checkpoint(&[("f", Some("a\n"))]);
    assert_eq!(
        sides(&script.replay().turns(1..=3).files[0]),
        ("-", "a\n", Some(ChangedBetweenTurns))
    );
    assert_eq!(sides(&script.change(2)), ("a\n", "b\n", None));
}

#[test]
fn a_new_file_is_shown_though_a_later_edit_does_not_fit_it() {
    let mut script = Script::new();
    script.turn().edit(create("f", "a=1\n")).shell("make format");
    script.edit(replace("f", None, "a = 1", "a = 2"));
    assert_eq!(
        sides(&script.change(1)),
        ("-", "a=1\n", Some(stella_sessions::edits::Doubt::Command))
    );
}
