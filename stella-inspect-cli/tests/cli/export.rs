//! `inspect export`. `.ci/export/check.py` loads its files into DuckDB.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Home, items, text};
use crate::transcript::{SONNET, Transcript, shop};
use crate::untouched::state;

/// Every file that an export to `out` lists, after its path.
fn export(home: &Home, out: &str, args: &[&str]) -> String {
    let reply = home.json(&[&["export", out], args].concat());
    let file = |file: &Value| {
        let name = text(&file["path"])[text(&reply["dir"]).len() + 1..].replace('\\', "/");
        let content = fs::read_to_string(home.path.join("shop").join(out).join(&name));
        format!("{name}\n{}", content.unwrap())
    };
    items(&reply["files"]).iter().map(file).collect()
}

fn one_turn() -> Transcript {
    Transcript::new('a', "2026-03-01T23:59:57Z")
        .prompt("Add a cart")
        .create("/home/dev/shop/cart.py", "total = 0\n")
        .tool("Bash", json!({"command": "pytest"}), Some("Exit code 1\nNo tests"))
        .reply("a", SONNET, (1000, 400))
}

/// These snapshots are version 1 of the formats. A column may be added, and nothing else may change.
#[test]
fn version_1() {
    let home = Home::new();
    one_turn().save(&home);
    let rates = json!({"input": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15});
    home.write("shop/prices.json", json!({"rates": {SONNET: rates}}).to_string());
    for form in ["tables", "otlp"] {
        let args = ["--as", form, "--text", "--prices", "prices.json"];
        insta::assert_snapshot!(format!("version-1-{form}"), export(&home, form, &args));
    }
}

#[test]
fn the_reply_sums_up_each_table() {
    insta::assert_snapshot!(shop().run(&["export", "../out", "--as", "tables"]));
}

#[test]
fn text_is_there_only_on_request_and_a_login_never() {
    let (home, secret) = (Home::new(), "ghp_0123456789abcdefghijklmnopqrstuvwxyzAB");
    Transcript::new('a', "2026-03-01T08:00:00Z")
        .prompt(&format!("PRIVATE prompt\n{secret}"))
        .tool("Bash", json!({"command": format!("PRIVATE {secret}")}), Some("PRIVATE error"))
        .tool("Task", json!({"subagent_type": "PRIVATE", "prompt": "PRIVATE"}), None)
        .create("/home/dev/shop/cart.py", "PRIVATE = 1\n")
        .reply("a", SONNET, (0, 10))
        .save(&home);
    home.write(".claude/.credentials.json", r#"{"claudeAiOauth": {"accessToken": "LOGIN"}}"#);
    home.json(&["mark", "last", "--tag", "PRIVATE", "--note", "PRIVATE"]);
    for form in ["tables", "otlp"] {
        let holds = |args: &[&str]| {
            let all = export(&home, "../out", &[&["--as", form], args].concat());
            ["PRIVATE", "Done.", secret, "/home/dev", "LOGIN"].map(|part| all.contains(part))
        };
        assert_eq!(holds(&["--text"]), [true, true, true, true, false]);
        assert_eq!(holds(&["--text", "--redact"]), [true, true, false, false, false]);
        assert_eq!(holds(&[]), [false, false, false, true, false]);
    }
}

#[test]
fn exporting_again_updates_and_never_shortens() {
    let (home, args) = (Home::new(), ["--as", "tables"]);
    one_turn().save(&home);
    let short = export(&home, "../out", &args);
    assert_eq!(export(&home, "../out", &args), short);

    one_turn().prompt("More").reply("b", SONNET, (1400, 0)).save(&home);
    let long = export(&home, "../out", &args);
    for key in short.split("\"key\":").skip(1) {
        assert_eq!(long.matches(&format!("\"key\":{}", &key[..34])).count(), 1);
    }

    one_turn().save(&home);
    let before = state(&home.path.join("out/calls"));
    assert!(home.run(&["export", "../out", "--as", "tables"]).stderr.contains("a longer copy"));
    assert!(state(&home.path.join("out/calls")) == before);
}

#[test]
fn a_newer_file_with_fewer_undated_records_is_no_longer_copy() {
    let home = Home::new();
    let folder = home.path.join(".windsurf/transcripts");
    fs::create_dir_all(&folder).unwrap();
    let prompt = json!({"type": "user_input", "user_input": {"user_response": "Go"}});
    let export_with = |turns| {
        fs::write(folder.join("t.jsonl"), format!("{prompt}\n").repeat(turns)).unwrap();
        home.run(&["export", "../out", "--as", "tables", "--all"]).stderr
    };
    assert_eq!(
        [2, 1, 3].map(|turns| export_with(turns).contains("a longer copy")),
        [false, true, false]
    );
}

#[test]
fn other_files_in_the_folder_stay() {
    let home = Home::new();
    one_turn().save(&home);
    let download = home.path.join("shop/.partial-download");
    fs::write(&download, "half").unwrap();
    export(&home, ".", &["--as", "otlp"]);
    assert!(download.exists());
}

#[test]
fn it_refuses_an_agents_folder_and_the_files_of_a_newer_version() {
    let home = shop();
    let before = state(&home.path);
    assert_eq!(home.run(&["export", "../.claude/out", "--as", "otlp"]).code, Some(2));
    assert!(state(&home.path) == before);

    let reply = home.json(&["export", "../out", "--as", "tables"]);
    let file = items(&reply["files"]).iter().find(|file| file["table"] == "sessions").unwrap();
    let (path, newer) = (text(&file["path"]), "{\"schema_version\": 2}\n");
    fs::write(path, newer).unwrap();
    let run = home.run(&["export", "../out", "--as", "tables"]);
    assert!(run.code == Some(1) && run.stderr.contains("it has version 2"), "{run}");
    assert_eq!(fs::read_to_string(path).unwrap(), newer);
}
