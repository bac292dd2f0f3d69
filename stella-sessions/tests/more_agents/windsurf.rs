//! Windsurf's hook transcripts, and its store.

use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{Denied, Failed, Ok, Unfinished};
use stella_sessions::{Scope, SourceState};

use crate::editors::{edits, tools, workspace};
use crate::support::Home;
use crate::{lines, read};

#[test]
fn a_step_is_a_tool_call_and_only_a_finished_edit_is_made() {
    let home = Home::new();
    let step =
        |kind: &str, status, body: Value| json!({"type": kind, "status": status, kind: body});
    let edit = json!({"path": "file:///w/a%20b", "original_content": "x\n", "new_content": "y\n"});
    let steps = [
        step("user_input", "done", json!({"user_response": "go"})),
        step("code_action", "done", edit.clone()),
        step("code_action", "running", edit),
        step("run_command", "done", json!({"command": "make", "cwd": "/w", "exit_code": 2})),
        step("run_command", "done", json!({"command": "rm a", "user_rejected": true})),
    ];
    home.write(".windsurf/transcripts/s.jsonl", lines(&steps));
    let session = read(&home, "s");
    assert_eq!(
        Vec::from_iter(tools(&session).iter().map(|it| it.1)),
        [Ok, Unfinished, Failed, Denied]
    );
    assert_eq!(
        (edits(&session), workspace(&session)),
        (vec!["/w/a b: write y\n over x\n".into()], Some("/w"))
    );
}

#[test]
fn the_encrypted_store_is_there_and_unreadable() {
    let home = Home::new();
    home.write(".codeium/windsurf/cascade/s.pb", [0x9f, 0x01]);
    let found = home.catalog().discover(&Scope::All);
    let store = found.sources.iter().find(|it| it.path.ends_with("cascade")).unwrap();
    assert_eq!((store.holds, store.state), ("encrypted sessions", SourceState::Unreadable));
    assert!(found.sessions.is_empty() && found.problems.is_empty());
}
