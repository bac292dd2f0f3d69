//! What proves a file's content, and what does not.

use stella_sessions::edits::Doubt::*;
use stella_sessions::model::{Depth, Edit, EditAction, Fidelity, History};

use crate::script::*;

const OLD: &str = "a\nb\nc\nd\ne\n";
const NEW: &str = "a\nB\nc\nd\ne\n";

#[test]
fn a_created_file_is_exact_from_the_record_alone() {
    let mut script = Script::new();
    script.turn().edit(create("/recorded/shop/f", "x\r\ny"));
    let file = script.change(1);
    assert_eq!((&*file.path, file.fidelity), ("f", Fidelity::Exact));
    assert_eq!(sides(&file), ("-", "x\r\ny", None));
}

#[test]
fn a_backup_proves_line_endings_that_the_record_folded() {
    let mut script = Script::new();
    script.turn().edit(replace("f", Some("a\nb\n"), "b", "b\nc"));
    assert_eq!(sides(&script.change(1)), ("a\nb\n", "a\nb\nc\n", Some(LineEndings)));
    script.checkpoint(&[("f", Some("a\r\nb\r\n"))]);
    assert_eq!(sides(&script.change(1)), ("a\r\nb\r\n", "a\r\nb\r\nc\r\n", None));
}

#[test]
fn a_file_with_no_newline_has_no_line_endings_to_doubt() {
    let mut script = Script::new();
    script.turn().edit(replace("f", Some("0.1"), "1", "2"));
    assert_eq!(sides(&script.change(1)), ("0.1", "0.2", None));
}

#[test]
fn unproved_line_endings_follow_the_workspace_even_if_its_text_has_changed() {
    let mut script = Script::new();
    script.turn().edit(replace("f", Some("a\nb\n"), "b", "c")).leave("f", "z\r\nc\r\n");
    assert_eq!(sides(&script.change(1)), ("a\r\nb\r\n", "a\r\nc\r\n", Some(LineEndings)));
}

#[test]
fn the_starting_commit_and_the_workspace_prove_a_change_only_together() {
    let mut script = Script::from_commit(&[("f", OLD)]);
    script.turn().edit(hunks("f", OLD, NEW));
    assert_eq!(sides(&script.change(1)), (OLD, NEW, Some(Unconfirmed)));
    script.leave("f", "a\nB\nc\nd\nwas dirty\n");
    assert_eq!(sides(&script.change(1)), (OLD, NEW, Some(Unconfirmed)));
    script.leave("f", NEW);
    assert_eq!(sides(&script.change(1)), (OLD, NEW, None));
    script.session.checkout.commit = None;
    assert_eq!(sides(&script.change(1)), (OLD, NEW, Some(Unconfirmed)));
    assert_eq!(script.replay().with_starting_commit(BASE).turn(1).files[0].doubt, None);
}

#[test]
fn a_printed_file_confirms_the_starting_commit_and_never_replaces_it() {
    for (printed, doubt) in [(OLD, None), ("Welcome to the shell!\n", Some(Unconfirmed))] {
        let mut script = Script::from_commit(&[("f", OLD)]);
        script.turn().shell("cat f").last_tool().output = printed.into();
        script.edit(write("f", NEW, None));
        assert_eq!(sides(&script.change(1)), (OLD, NEW, doubt));
    }
}

#[test]
fn a_file_last_modified_in_the_turn_is_how_the_turn_left_it() {
    let mut script = Script::from_commit(&[("f", "a\nb\nc\nd\nclean\n")]);
    let edited = script.turn().edit(hunks("f", OLD, NEW)).now;
    script.shell("make").leave_at("f", NEW, edited);
    assert_eq!(sides(&script.change(1)), (OLD, NEW, None));
    // Rounded down to the second, the same time could lie after the turn.
    script.leave_at("f", NEW, jiff::Timestamp::from_second(edited.as_second()).unwrap());
    assert_eq!(script.change(1).doubt, Some(Unconfirmed));
}

#[test]
fn a_command_after_an_edit_leaves_doubt_until_the_file_is_seen_unchanged() {
    let mut script = Script::new();
    script.turn().edit(create("f", OLD)).shell("make format").leave("f", NEW);
    assert_eq!(sides(&script.change(1)), ("-", OLD, Some(Command)));
    script.turn().checkpoint(&[("f", Some(OLD))]);
    assert_eq!(sides(&script.change(1)), ("-", OLD, None));
}

#[test]
fn a_stash_that_is_popped_later_is_no_proof() {
    let mut script = Script::new();
    script.turn().edit(create("f", OLD)).shell("git stash -u").leave("f", OLD);
    assert_eq!(script.change(1).doubt, Some(Command));
}

#[test]
fn a_file_that_a_command_may_have_removed_first_is_not_surely_new() {
    for (command, doubt) in
        [("rm src/g", None), ("rm src/f", Some(Command)), ("rm -r src/", Some(Command))]
    {
        let mut script = Script::new();
        script.turn().shell(command).edit(create("src/f", NEW));
        assert_eq!(sides(&script.change(1)), ("-", NEW, doubt), "{command}");
    }
}

#[test]
fn a_write_that_may_have_overwritten_is_never_exact_by_the_starting_commit() {
    for (files, before, doubt) in
        [(&[("f", OLD)][..], OLD, Unconfirmed), (&[], "-", MayHaveExisted)]
    {
        let mut script = Script::from_commit(files);
        script.turn().edit(write("f", NEW, None)).leave("f", NEW);
        assert_eq!(sides(&script.change(1)), (before, NEW, Some(doubt)));
    }
}

#[test]
fn a_file_missing_from_a_snapshot_was_absent_only_if_it_is_not_ignored() {
    let mut script = Script::new();
    script.turn().snapshot(&[]).edit(write("f", NEW, None)).edit(write("ignored", NEW, None));
    script.turn().snapshot(&[("f", NEW)]);
    let doubts: Vec<_> = script.replay().turn(1).files.iter().map(|file| file.doubt).collect();
    assert_eq!(doubts, [None, Some(MayHaveExisted)]);
}

#[test]
fn a_loose_patch_is_searched_for_and_writes_lf() {
    let patch = |hunks: &str| Edit::new("f", EditAction::LoosePatch { hunks: hunks.into() });
    let mut script = Script::new();
    script.turn().snapshot(&[("f", "x\ntwo\nx")]).edit(patch("@@ two\n-x\n+y\n"));
    assert_eq!(sides(&script.change(1)), ("x\ntwo\nx", "x\ntwo\ny\n", None));

    script.turn().snapshot(&[("f", "a\r\nb\r\n")]).edit(patch("@@\n-a\n+A\n"));
    assert_eq!(sides(&script.change(2)), ("a\r\nb\r\n", "A\nb\r\n", Some(Unconfirmed)));
    script.turn().snapshot(&[("f", "A\nb\r\n")]);
    assert_eq!(script.change(2).doubt, None);
}

#[test]
fn the_agents_own_hunks_settle_whether_a_deletion_took_the_newline() {
    for (shown, after, doubt) in [
        (Some("@@ -1,2 +1 @@\n   a\n-b\n"), "\ta\n", None),
        (Some("@@ -1,2 +1,2 @@\n   a\n-b\n+\n"), "\ta\n\n", None),
        (None, "\ta\n", Some(Unconfirmed)),
    ] {
        let mut edit = replace("f", None, "b", "");
        edit.shown = shown.map(Into::into);
        let mut script = Script::new();
        script.turn().checkpoint(&[("f", Some("\ta\nb\n"))]).edit(edit);
        assert_eq!(sides(&script.change(1)), ("\ta\nb\n", after, doubt));
    }
}

#[test]
fn a_change_from_outside_in_mid_turn_is_caught() {
    let mut script = Script::new();
    script.turn().checkpoint(&[("f", Some(OLD))]).edit(replace("f", Some(NEW), "e", "E"));
    assert_eq!(script.change(1).doubt, Some(Contradicted));
}

#[test]
fn a_rewind_takes_nothing_from_the_turn_that_it_undid() {
    let mut script = Script::new();
    script.turn().checkpoint(&[("f", Some(OLD))]).edit(replace("f", Some(OLD), "b", "B"));
    script.turn().checkpoint(&[("f", Some(OLD))]).session.turns[0].history = History::Abandoned;
    assert_eq!(sides(&script.change(1)), (OLD, NEW, None));
    assert_eq!(shown(&script.replay().file_after(2, "f").content), OLD);
}

#[test]
fn an_inherited_turn_is_an_anchor() {
    let mut script = Script::new();
    script.turn().edit(create("f", OLD));
    script.session.turns[0].history = History::Inherited;
    script.session.turns[0].events[0].inherited = true;
    script.turn().edit(hunks("f", OLD, NEW)).leave("f", NEW);
    assert_eq!(sides(&script.change(2)), (OLD, NEW, None));
}

#[test]
fn text_that_was_cut_is_not_replayed() {
    let text = Depth::Outline.keep(None, &"line\n".repeat(1000));
    let content = stella_sessions::model::FileText::Verbatim(text);
    let mut script = Script::new();
    script.turn().edit(Edit::new("f", EditAction::Write { content, existed: Some(false) }));
    let file = script.change(1);
    assert_eq!((sides(&file), file.fidelity), (("-", "?", Some(NoContent)), Fidelity::Unknown));
}

#[test]
#[cfg(feature = "sha256")]
fn a_hash_at_the_turns_end_proves_or_refutes_the_replay() {
    use stella_sessions::model::{Checkpoint, EventKind, FileHash};
    const HASH_OF_A: &str = "87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7";
    for (written, doubt) in [("a\n", None), ("b\n", Some(Command))] {
        let files = vec![FileHash::new("f", Some(HASH_OF_A.into()))];
        let mut script = Script::new();
        script.turn().edit(create("f", written)).shell("make");
        script.event(EventKind::Checkpoint(Box::new(Checkpoint::TurnEnd { files })));
        assert_eq!(script.change(1).doubt, doubt);
    }
}
