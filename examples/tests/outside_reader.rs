//! A reader that is registered from outside gets the folds with no further work.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::process::Command;

#[test]
fn its_sessions_are_found_numbered_and_diagnosed() {
    let step = r#"{"type": "reply", "model": "polly", "input": 900, "output": 40}
{"type": "tool", "id": "t", "name": "shell", "args": {"command": "make"}}
{"type": "result", "id": "t", "exit": 2, "text": "no rule"}
"#;
    let prompt = r#"{"type": "prompt", "at": "2026-03-01T09:00:00Z", "text": "Build it"}"#;
    let log = format!("{prompt}\n{}garbage\n{{\"type\": \"done\"}}\n", step.repeat(3));
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join(".parrot")).unwrap();
    fs::write(home.path().join(".parrot/first.jsonl"), log).unwrap();

    let run = Command::new(env!("CARGO_BIN_EXE_outside-reader")).arg(home.path()).output().unwrap();
    let text = String::from_utf8(run.stdout).unwrap();
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let stall = "first:1:1 stall: 3 times with the same result: shell `make`: no rule";
    assert_eq!(lines[..3], ["Parrot first", stall, "unknown: retries"]);
    assert_eq!(lines.last(), Some(&"unknown: 1 record that could not be read"));
}
