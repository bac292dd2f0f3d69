//! `log` on a terminal.

use std::io::Write;

use insta::assert_snapshot;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::{Home, items};
use crate::transcript::{SONNET, shop};
use crate::{FILE, Running, answered, chat};

const ANSWER: &str = "## Result\n\nThe total was **rounded twice**, once in `total` and once more when it was shown, so it could be a cent off.\n\n1. Keep cents\n   - everywhere\n2. See [the docs](https://example.org/money)\n\n```py\nround(x)\n```\n\n| Case | Why it failed |\n|---|---|\n| tea | a price of half a cent was rounded up for each line of the cart |\n\n> 設定を直してから、もう一度テストを実行してください。それでも失敗する場合は連絡してください。";

/// A session with one of everything.
pub fn story() -> Home {
    let passed = "test passed\n".repeat(20);
    let failure =
        format!("Exit code 1\n{passed}\x1b[31mAssertionError: 3 != 4\x1b[0m\n{passed}1 failed");
    let todos = json!([{"content": "Find it", "status": "completed"}, {"content": "Fix it", "status": "in_progress"}]);
    let question =
        json!({"question": "Round how?", "options": [{"label": "Up", "description": "as now"}]});
    let chat = chat()
        .prompt("The total is a cent off.\n\n    assert total == 4")
        .tool("Read", json!({"file_path": "/home/dev/shop/cart.py"}), None)
        .tool("Bash", json!({"command": "pytest"}), Some(&failure))
        .tool("ExitPlanMode", json!({"plan": "# Plan\n\nRound *once*."}), None)
        .tool("TodoWrite", json!({"todos": todos}), None)
        .tool("AskUserQuestion", json!({"questions": [question]}), None)
        .edit("cart.py", "def total():\n    return round(x)\n", "round(x)", "x");
    answered(chat, ANSWER)
}

#[test]
fn a_conversation_reads_well_and_fits_the_width() {
    let home = story();
    let at = |columns: usize, args: &[&str]| {
        home.finish(home.command().env("COLUMNS", columns.to_string()).args(args))
    };
    assert_snapshot!(at(60, &["log"]));
    for (columns, args) in [(40, &["log", "--full"][..]), (80, &["log"]), (50, &["last:1"])] {
        for line in at(columns, args).stdout.lines().filter(|line| !line.starts_with("resume: ")) {
            assert!(line.width() <= columns, "{line}");
        }
    }
    let replay = at(60, &["last:1"]).stdout;
    assert!(replay.contains("│ +x") && replay.contains("• [x] Find it"), "{replay}");
}

#[test]
fn json_has_every_event_and_the_diff_of_an_edit() {
    let reply = story().json(&["log"]);
    let events = items(&reply["turns"][0]["events"]);
    let edit = events.iter().find(|event| event["type"] == "edit").unwrap();
    assert_eq!(edit["diff"], "@@\n-round(x)\n+x\n");
    assert_eq!(events.last().unwrap()["text"], ANSWER);
}

#[test]
fn prompts_are_of_the_last_session_or_of_all_in_a_window() {
    let home = shop();
    let typed = |args: &[&str]| {
        let reply = home.json(&[&["log", "--prompts"], args].concat());
        assert!(items(&reply["turns"]).iter().all(|turn| turn["events"] == json!([])));
        Vec::from_iter(items(&reply["turns"]).iter().map(|turn| turn["prompt"].clone()))
    };
    assert_eq!(typed(&[]), ["Say hello"]);
    assert_eq!(typed(&["aaaa", "--limit", "1"]), ["Is it tested?"]);
    assert_eq!(typed(&["--since", "2026-03-01T08:01"]), ["Is it tested?", "Say hello"]);
    assert_snapshot!(home.run(&["log", "--prompts", "--since", "2026-03-01"]));
}

#[test]
fn following_prints_what_is_added_with_the_running_figures() {
    let whole = chat()
        .prompt("Test it")
        .tool("Bash", json!({"command": "pytest"}), None)
        .reply("r", SONNET, (2000, 0))
        .text();
    let start: String = whole.split_inclusive('\n').take(2).collect();
    let home = Home::new();
    let file = home.write(FILE, &start);
    let mut text = Running::start(&home, &["log", "--follow"]);
    let mut json = Running::start(&home, &["log", "--follow", "--format", "json"]);
    let (mut shown, mut lines) = (text.until("running"), json.until("\"status\""));
    let mut file = std::fs::OpenOptions::new().append(true).open(file).unwrap();
    file.write_all(&whole.as_bytes()[start.len()..]).unwrap();
    shown += &text.until("turn completed");
    lines += &json.until("\"status\"");
    assert_snapshot!(shown);
    let objects: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let types: Vec<_> = objects.iter().map(|object| &object["type"]).collect();
    assert_eq!(types, ["session", "turn", "call", "status", "tool", "call", "reply", "status"]);
    assert_eq!(
        (&objects[3]["tool"]["name"], &objects[7]["context_tokens"]),
        (&json!("Bash"), &json!(2000))
    );
    assert_eq!(objects[7]["cost_usd"], home.json(&["log"])["totals"]["cost_usd"]);
    assert_eq!(home.run(&["log", "--follow", "--format", "html"]).code, Some(2));
}
