//! The edits, sightings and checkpoints that a transcript holds.

use serde_json::{Value, json};
use stella_sessions::ProblemKind;
use stella_sessions::model::{Checkpoint, Edit, EditAction, EventKind, FileText};

use crate::build::{Home, Script, kinds};

fn edits(tool: &str, input: Value, result: Value) -> Vec<Edit> {
    let mut script = Script::new("s");
    script.user("go").tool("m", "failed", tool, input.clone()).error("failed", "no");
    script.tool("m", "t", tool, input).result("t", "File created successfully at: a");
    let session = script.set(json!({"toolUseResult": result})).read();
    let edits = kinds(&session).filter_map(|kind| match kind {
        EventKind::Edit(edit) => Some((**edit).clone()),
        _ => None,
    });
    edits.collect()
}

fn replace(old: &str, new: &str) -> EditAction {
    EditAction::Replace { old: old.into(), new: new.into(), all: false }
}

#[test]
fn only_an_edit_that_succeeded_counts_and_a_null_original_is_unknown() {
    let hunk =
        json!({"oldStart": 2, "oldLines": 1, "newStart": 2, "newLines": 1, "lines": ["-a", "+c"]});
    let input = json!({"file_path": "f", "old_string": "a", "new_string": "b"});
    let result = json!({"newString": "c", "originalFile": null, "structuredPatch": [hunk]});
    let [edit] = &edits("Edit", input, result)[..] else { panic!() };
    assert_eq!(
        (&edit.action, &edit.before, edit.line_counts),
        (&replace("a", "c"), &None, Some((1, 1)))
    );
    assert_eq!(edit.shown.as_ref().unwrap().as_str(), "@@ -2,1 +2,1 @@\n-a\n+c\n");
}

#[test]
fn deleting_a_line_takes_its_end_where_the_patch_shows_that() {
    let input = json!({"file_path": "f", "old_string": "b", "new_string": ""});
    for (lines, old) in [(json!([" a", "-b"]), "b\n"), (json!([" a", "-b", "+"]), "b")] {
        let hunk =
            json!({"oldStart": 1, "oldLines": 2, "newStart": 1, "newLines": 1, "lines": lines});
        let result = json!({"originalFile": "a\nb\n", "structuredPatch": [hunk]});
        assert_eq!(edits("Edit", input.clone(), result)[0].action, replace(old, ""));
    }
}

#[test]
fn the_input_serves_where_there_is_no_result() {
    let written = edits("Write", json!({"file_path": "f", "content": "x"}), Value::Null);
    let content = FileText::Verbatim("x".into());
    assert_eq!(written[0].action, EditAction::Write { content, existed: Some(false) });
    let steps =
        json!([{"old_string": "a", "new_string": "b"}, {"old_string": "b", "new_string": "c"}]);
    let several = edits("MultiEdit", json!({"file_path": "f", "edits": steps}), Value::Null);
    assert_eq!([&several[0].action, &several[1].action], [&replace("a", "b"), &replace("b", "c")]);
    assert_eq!(
        edits("NotebookEdit", json!({"notebook_path": "n"}), Value::Null)[0].action,
        EditAction::Opaque
    );
}

#[test]
fn only_a_read_of_the_whole_file_is_a_sighting() {
    for (total, sightings) in [(2, 1), (9, 0)] {
        let file = json!({"filePath": "f", "content": "a\n", "startLine": 1, "numLines": 2, "totalLines": total});
        let mut script = Script::new("s");
        script.user("go").tool("m", "t", "Read", json!({})).result("t", "");
        let session = script.set(json!({"toolUseResult": {"file": file}})).read();
        assert_eq!(
            kinds(&session).filter(|kind| matches!(kind, EventKind::Sighting(_))).count(),
            sightings
        );
    }
}

#[test]
fn checkpoints_go_to_their_prompts_turn_and_stay_in_their_folder() {
    let snapshot = |files: Value, is_update: bool| {
        let snapshot = json!({"messageId": "s-3", "trackedFileBackups": files});
        json!({"type": "file-history-snapshot", "snapshot": snapshot, "isSnapshotUpdate": is_update})
    };
    let (old, new) = (json!({"backupFileName": "x@v2"}), json!({"backupFileName": null}));
    let mut script = Script::new("s");
    script.exchange("a").side(snapshot(json!({"old": old}), false)).exchange("b");
    script.side(snapshot(json!({"old": old, "new": new}), true)).side(json!({
        "type": "file-history-delta", "snapshotMessageId": "s-3", "trackingPath": "evil",
        "backup": {"backupFileName": "../../secret"},
    }));
    let session = Home::with([&script]).read("s");
    let kept = session.turns[1].events.iter().filter_map(|event| match &event.kind {
        EventKind::Checkpoint(checkpoint) => Some(&**checkpoint),
        _ => None,
    });
    let [Checkpoint::TurnStart { backups }, Checkpoint::FirstEdit(made)] =
        kept.collect::<Vec<_>>()[..]
    else {
        panic!()
    };
    assert!(backups[0].copy.as_ref().unwrap().ends_with(".claude/file-history/s/x@v2"));
    assert_eq!((made.path.to_str(), &made.copy), (Some("new"), &None));
    assert_eq!(session.problems[0].kind, ProblemKind::Unsafe);
}
