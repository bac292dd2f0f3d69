//! The examples on file history give the command line's answers.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/home");

fn output(program: &str, args: &[&str]) -> String {
    let ended = Command::new(program).args(args).output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    String::from_utf8(ended.stdout).unwrap()
}

fn inspect(home: &str, args: &[&str]) -> String {
    output(env!("CARGO_BIN_EXE_inspect-with-reader"), &[&["--home", home], args].concat())
}

/// A home in which Claude Code wrote `shop/cart.py`, and a person then added a line.
fn claude_home() -> TempDir {
    let home = TempDir::new().unwrap();
    let input = json!({"file_path": "/home/dev/shop/cart.py", "content": "TAX = 20\n"});
    let call = json!([{"type": "tool_use", "id": "t", "name": "Write", "input": input}]);
    let said = "File created successfully";
    let result = json!([{"type": "tool_result", "tool_use_id": "t", "content": said}]);
    let messages = [("user", json!("Add the tax")), ("assistant", call), ("user", result)];
    let line = |(index, (role, content)): (usize, (&str, Value))| {
        let record = json!({
            "type": role, "cwd": "/home/dev/shop", "sessionId": "chat",
            "uuid": index.to_string(), "parentUuid": index.checked_sub(1).map(|n| n.to_string()),
            "timestamp": format!("2026-03-01T08:00:0{index}Z"),
            "message": {"id": "m", "role": role, "content": content},
        });
        format!("{record}\n")
    };
    let transcript: String = messages.into_iter().enumerate().map(line).collect();
    let transcript_path =
        ".claude/projects/-home-dev-shop/c1a0de00-0000-4000-8000-000000000001.jsonl";
    for (path, text) in [(transcript_path, &*transcript), ("shop/cart.py", "TAX = 20\nFEE = 1\n")] {
        let path = home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    home
}

#[test]
fn turn_patch_prints_what_changes_prints() {
    let claude = claude_home();
    let claude = claude.path().to_str().unwrap();
    for (home, target) in [(SAMPLE, "1"), (SAMPLE, "ses-1772442724318"), (claude, "last:1")] {
        let patch = output(env!("CARGO_BIN_EXE_turn-patch"), &[home, target]);
        assert!(patch.contains("+++ b/cart.py"), "{patch}");
        assert_eq!(patch, inspect(home, &["--all", "changes", target]));
    }
}

#[test]
fn blame_names_the_turns_that_the_command_names() {
    let claude = claude_home();
    for home in [SAMPLE, claude.path().to_str().unwrap()] {
        let shop = format!("{home}/shop");
        let reply = inspect(home, &["-C", &shop, "blame", "cart.py", "--format", "json"]);
        let reply: Value = serde_json::from_str(&reply).unwrap();
        assert_ne!(reply["turns"], json!([]));
        let line = |line: &Value| {
            let address = line["address"].as_str().unwrap_or("-");
            format!("{address}\t{}\n", line["text"].as_str().unwrap())
        };
        let lines: String = reply["lines"].as_array().unwrap().iter().map(line).collect();
        assert_eq!(output(env!("CARGO_BIN_EXE_blame"), &[home, &shop, "cart.py"]), lines);
    }
}
