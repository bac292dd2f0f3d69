//! The example that prints each day's cost gives the CLI's answer.
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

fn run(program: &str, args: &[&str]) -> String {
    let run = Command::new(program).args(args).env_clear().env("TZ", "PST8").output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    String::from_utf8(run.stdout).unwrap()
}

/// What the example prints for `home`, after checking it against `inspect usage`.
fn days(home: &Path) -> String {
    let home = home.to_str().unwrap();
    let args = ["--home", home, "usage", "--all", "--format", "json"];
    let reply = run(env!("CARGO_BIN_EXE_inspect-with-reader"), &args);
    let reply: Value = serde_json::from_str(&reply).unwrap();
    let rows = reply["rows"].as_array().unwrap().iter().map(|row| {
        let (day, cost) = (row["day"].as_str().unwrap(), row["cost_usd"].as_f64().unwrap());
        format!("{day} {} calls ${cost:.6}\n", row["calls"])
    });
    let printed = run(env!("CARGO_BIN_EXE_cost-by-day"), &[home]);
    assert_eq!(printed, rows.collect::<String>());
    printed
}

#[test]
fn the_sample_has_the_same_days() {
    assert!(days(&Path::new(env!("CARGO_MANIFEST_DIR")).join("home")).lines().count() > 1);
}

#[test]
fn a_copied_transcript_counts_once() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join(".claude/projects/-shop");
    std::fs::create_dir_all(&folder).unwrap();
    for id in ["aaaaaaaa", "bbbbbbbb"].map(|start| format!("{start}-0000-4000-8000-000000000000")) {
        let line = |kind: &str, parent: Option<&str>, message: Value| {
            json!({"type": kind, "uuid": kind, "parentUuid": parent, "sessionId": id, "cwd": "/shop",
                "timestamp": "2026-03-02T04:00:00Z", "message": message})
        };
        let prompt = line("user", None, json!({"role": "user", "content": "Hello"}));
        let reply = json!({"id": "msg_1", "model": "claude-sonnet-4-6", "stop_reason": "end_turn",
            "content": [], "usage": {"input_tokens": 100_000, "output_tokens": 1_000}});
        let lines = format!("{prompt}\n{}\n", line("assistant", Some("user"), reply));
        std::fs::write(folder.join(format!("{id}.jsonl")), lines).unwrap();
    }
    assert_eq!(days(home.path()), "2026-03-01 1 calls $0.315000\n");
}
