//! What programs rely on: the replies' JSON keys, the flags and the MCP tools' schemas.
//!
//! The snapshots show each change to them. `released.txt` lists what the last release had, and none
//! of that may go. At a release, rewrite it with `UPDATE_RELEASED=1`.
#![allow(clippy::unwrap_used)]
#![cfg(all(feature = "stella", feature = "claude", feature = "mcp", feature = "web"))]

#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;
#[allow(dead_code)]
#[path = "../cli/transcript.rs"]
mod transcript;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use support::{items, text};

/// Each reply, with questions that fill it on the sample and on Claude Code's transcripts.
const QUESTIONS: &[(&str, &[&str], &[&str])] = &[
    ("recent", &[""], &[""]),
    ("session", &["last"], &["aaaa"]),
    ("turn", &["1", "3", "5", "last:last"], &["aaaa:1", "aaaa:2"]),
    ("context", &["3 --step 1"], &["aaaa:1:2", "aaaa:1:2 --only tools"]),
    ("context_diff", &["3 --diff --word-diff"], &["aaaa:2 --diff first", "aaaa:2 --diff --stat"]),
    ("sessions", &["sessions"], &["sessions"]),
    ("tendencies", &["tendencies"], &["tendencies"]),
    ("tools", &["tools --min-count 1"], &["tools"]),
    (
        "usage",
        &["usage", "usage --by week", "usage --by month", "usage --by turn", "usage --by call"],
        &["usage --by model", "usage --by agent", "usage --by workspace", "usage --by session"],
    ),
    ("changes", &["changes 1 --word-diff", "changes 3", "changes last --stat"], &["changes aaaa"]),
    ("cat", &["cat 1 cart.py"], &[]),
    ("blame", &["blame cart.py"], &[]),
    ("digest", &["digest 3", "digest 5", "digest last"], &["digest aaaa"]),
    ("cache", &["cache --min-lost 1"], &["cache --min-lost 1"]),
    ("signals", &["signals"], &["signals"]),
    ("commits", &["commits"], &["commits"]),
    ("tokens", &["tokens", "tokens --cost"], &["tokens --by item"]),
    ("waste", &["waste --min-lost 1"], &["waste"]),
    ("limits", &["limits --until 2026-03-05 --budget 1"], &["limits --until 2026-03-01T09:00"]),
    ("outcomes", &["outcomes", "outcomes --by file"], &["outcomes --by model"]),
    ("find", &["find cart"], &["find cart"]),
    ("log", &["log"], &["log aaaa"]),
    ("search", &["search cart"], &["search cart"]),
    ("archive", &[], &["archive ../kept"]),
    ("mark", &[], &["mark"]),
    ("export", &[], &["export ../out --as tables"]),
    ("sources", &["sources --check"], &["sources"]),
];

/// `inspect` on the `shop` of a home. `INSPECT` names another build to run, such as a release.
fn inspect(home: &Path, args: &str) -> Command {
    let program = std::env::var_os("INSPECT").unwrap_or(env!("CARGO_BIN_EXE_inspect").into());
    let mut command = Command::new(program);
    command.env_clear().envs([("TZ", "UTC"), ("COLUMNS", "100")]).current_dir(home.join("shop"));
    command.arg("--home").arg(home).args(args.split_whitespace());
    command
}

fn printed(home: &Path, args: &str) -> String {
    let ended = inspect(home, args).output().unwrap();
    assert!(ended.status.success(), "inspect {args}: {}", String::from_utf8_lossy(&ended.stderr));
    String::from_utf8(ended.stdout).unwrap()
}

fn sample() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/home"))
}

/// Adds the path of every key within `value`, such as `.rows[].address`.
fn add_keys(path: &str, value: &Value, keys: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| add_keys(&format!("{path}[]"), it, keys)),
        Value::Object(fields) => {
            for (key, value) in fields {
                keys.insert(format!("{path}.{key}"));
                add_keys(&format!("{path}.{key}"), value, keys);
            }
        }
        _ => {}
    }
}

fn reply_keys() -> BTreeMap<&'static str, BTreeSet<String>> {
    let shop = transcript::shop();
    shop.json(&["mark", "aaaa:1:2", "--tag", "bug"]);
    let mut replies = BTreeMap::<_, BTreeSet<_>>::new();
    for (reply, on_sample, on_shop) in QUESTIONS {
        for (home, questions) in [(sample(), on_sample), (&shop.path, on_shop)] {
            for question in *questions {
                let json = printed(home, &format!("--format json {question}"));
                add_keys(
                    "",
                    &serde_json::from_str(&json).unwrap(),
                    replies.entry(*reply).or_default(),
                );
            }
        }
    }
    replies
}

/// The help of the program, and of each command without the options that all share.
fn helps() -> BTreeMap<String, String> {
    let main = printed(sample(), "--help");
    let listed = main.split_once("Arguments:").unwrap().0;
    let names = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut helps = BTreeMap::from([("inspect".to_owned(), main.clone())]);
    for name in names.filter(|name| !name.is_empty()) {
        let help = printed(sample(), &format!("{name} --help"));
        let (own, rest) = help.split_once("Which sessions:").unwrap();
        helps.insert(name.to_owned(), format!("{own}{}", &rest[rest.find("Examples:").unwrap()..]));
    }
    helps
}

fn mcp_tools() -> Vec<Value> {
    let mut command = inspect(sample(), "mcp");
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let client = json!({"name": "test", "version": "0"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let listed = BufReader::new(server.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    drop(input);
    server.wait().unwrap();
    items(&serde_json::from_str::<Value>(&listed).unwrap()["result"]["tools"]).to_vec()
}

#[test]
fn the_keys_of_every_reply() {
    for (reply, keys) in reply_keys() {
        insta::assert_snapshot!(format!("keys-{reply}"), Vec::from_iter(keys).join("\n"));
    }
}

#[test]
fn every_help() {
    for (command, help) in helps() {
        insta::assert_snapshot!(format!("help-{command}"), help);
    }
}

/// The arguments that all tools share are shown for `sessions` alone.
#[test]
fn the_schema_of_every_tool() {
    let shared = [
        "agent",
        "all",
        "format",
        "limit",
        "max_bytes",
        "offset",
        "part",
        "since",
        "tag",
        "until",
        "workspace",
    ];
    for mut tool in mcp_tools() {
        let name = text(&tool["name"]).to_owned();
        let arguments = tool["inputSchema"]["properties"].as_object_mut().unwrap();
        arguments.retain(|argument, _| name == "sessions" || !shared.contains(&argument.as_str()));
        insta::assert_snapshot!(format!("mcp-{name}"), format!("{tool:#}"));
    }
}

#[test]
fn nothing_that_was_released_is_gone() {
    let mut present = BTreeSet::new();
    for (reply, keys) in reply_keys() {
        present.extend(keys.iter().map(|key| format!("key {reply} {key}")));
    }
    for (command, help) in helps() {
        let options = help.lines().map(str::trim).filter(|line| line.starts_with('-'));
        let words = options.flat_map(|line| {
            line.split([' ', ',', '['])
                .filter(|word| !word.is_empty())
                .take_while(|word| word.starts_with('-') && word.len() > 1)
        });
        present.extend(words.map(|flag| format!("flag {command} {flag}")));
    }
    for tool in mcp_tools() {
        let arguments = tool["inputSchema"]["properties"].as_object().unwrap().keys();
        present
            .extend(arguments.map(|argument| format!("tool {} {argument}", text(&tool["name"]))));
    }

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/contract/released.txt");
    if std::env::var_os("UPDATE_RELEASED").is_some() {
        std::fs::write(&path, Vec::from_iter(present.clone()).join("\n") + "\n").unwrap();
    }
    let released = std::fs::read_to_string(path).unwrap();
    let gone: Vec<_> = released.lines().filter(|line| !present.contains(*line)).collect();
    assert_eq!(gone, [""; 0]);
}
