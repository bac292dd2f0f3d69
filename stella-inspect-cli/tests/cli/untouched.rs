//! No command changes a byte, and each works where it could not.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::support::{Home, RECORDINGS, items};

/// Everything under `folder`: when it was last changed, and its bytes if it is a file.
pub fn state(folder: &Path) -> BTreeMap<PathBuf, (SystemTime, Vec<u8>)> {
    let (mut state, mut pending) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        let found = path.symlink_metadata().unwrap();
        if found.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        }
        let bytes = if found.is_file() { fs::read(&path).unwrap() } else { Vec::new() };
        state.insert(path, (found.modified().unwrap(), bytes));
    }
    state
}

/// A call of each command, and each depth of drilling down into the busiest session.
pub fn every_command(home: &Home, file: &str) -> Vec<Vec<String>> {
    let sessions = home.json(&["sessions"]);
    let busiest = items(&sessions["sessions"]).iter().max_by_key(|row| row["tool_calls"].as_u64());
    let id = busiest.unwrap()["id"].as_str().unwrap();
    let lines = "|--diff|ID|ID:1|ID:1 --full|ID:1:1|ID:1:1 --only tools|ID --diff first --word-diff|\
        sessions --all|sessions --touching FILE|tendencies|tools|usage --by call|usage --by model|\
        usage --by session|usage --by workspace|changes ID|changes ID:1 --stat|cat ID:1 FILE|\
        blame FILE|digest ID|cache|signals|commits|search e|sources --check";
    let words = |line: &str| {
        line.split_whitespace().map(|word| word.replace("FILE", file).replace("ID", id)).collect()
    };
    lines.split('|').map(words).collect()
}

#[test]
#[ignore = "needs the recordings"]
fn conformance_every_recording_is_left_as_it_was() {
    for name in RECORDINGS {
        let home = Home::recording(name);
        let before = state(&home.path);
        for args in every_command(&home, "src/cart.py") {
            let run = home.finish(home.command().args(&args));
            assert_eq!(run.code, Some(0), "{name}: {args:?}: {run}");
        }
        assert!(state(&home.path) == before, "{name} changed");
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs the recordings"]
fn conformance_a_read_only_copy_gives_the_same_answers() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    const NOBODY: u32 = 65534;
    let chmod = |mode, path: &Path| {
        assert!(Command::new("chmod").args(["-R", mode]).arg(path).status().unwrap().success());
    };
    // Permissions do not bind root, so root runs a copy of the program as nobody.
    let shelf = Home::new();
    let program = shelf.path.join("inspect");
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_inspect"))
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    chmod("a+rX", &shelf.path);
    for name in RECORDINGS {
        let home = Home::recording(name);
        let commands = every_command(&home, "src/cart.py");
        let run = |args| home.finish(home.command().args(args)).to_string();
        let answers: Vec<_> = commands.iter().map(run).collect();
        chmod("a+rX,a-w", &home.path);
        for (args, answer) in commands.iter().zip(answers) {
            let mut command = home.command_of(&program);
            if program.metadata().unwrap().uid() == 0 {
                command.uid(NOBODY).gid(NOBODY);
            }
            assert_eq!(home.finish(command.args(args)).to_string(), answer, "{name}: {args:?}");
        }
        chmod("u+w", &home.path);
    }
}

/// The editors' files have this in the place of a key for encryption.
const SECRET: &str = "REMOVED-NEVER-PRINT-THIS";

/// Every command on the editors' files, and every view of one session of each layout.
fn on_editors(home: &Home) -> Vec<Vec<String>> {
    let whole = "|--diff|sessions|tendencies|tools|tools --by command|usage --by call|limits|cache|\
        tokens --cost|waste|signals|commits|outcomes|search e|search REMOVED-NEVER|find file|\
        sources --check";
    let each = "ID|ID:1 --full|ID:1:1|ID --diff|log ID --full|changes ID|digest ID|tokens ID";
    let sessions = home.json(&["sessions", "--all"]);
    let ids = items(&sessions["sessions"]).iter().map(|row| row["id"].as_str().unwrap());
    let layouts = ["00812842", "00000000", "4ee402eb", "331fed7f", "7de89a80"];
    let ids = ids.filter(|id| layouts.iter().any(|start| id.starts_with(start)));
    let lines = ids.map(|id| each.replace("ID", id)).chain([whole.to_owned()]);
    let words = |line: &str| line.split_whitespace().chain(["--all"]).map(String::from).collect();
    lines.flat_map(|lines| Vec::from_iter(lines.split('|').map(words))).collect()
}

#[test]
#[ignore = "needs the recordings"]
fn conformance_no_command_changes_an_editors_files_or_prints_their_secret() {
    let home = Home::recording("public-editors");
    let before = state(&home.path);
    let holds_secret = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(SECRET);
    assert!(before.values().any(|(_, bytes)| holds_secret(bytes)));
    let mut commands = on_editors(&home);
    let file = "/Users/aidancunniffe/Desktop/testing-gitflows-git-ai/xyz.md";
    let folder = file.strip_suffix("/xyz.md").unwrap();
    for line in [&["cat", "0003:1", file][..], &["blame", file]] {
        commands.push(line.iter().chain(&["-C", folder]).map(|word| (*word).to_owned()).collect());
    }
    for args in commands {
        for format in ["text", "json", "csv", "markdown", "html"] {
            let run = home.finish(home.command().args(&args).args(["--format", format]));
            assert!(!run.to_string().contains(SECRET), "{args:?} as {format}");
            // Not every answer is a table or a document.
            let lacks_format = run.code == Some(2) && !matches!(format, "text" | "json");
            assert!(run.code == Some(0) || lacks_format, "{args:?} as {format}: {run}");
        }
    }
    assert!(state(&home.path) == before);
}

#[test]
#[ignore = "needs the recordings"]
fn conformance_credits_and_context_sizes_are_shown_as_what_they_are() {
    let home = Home::recording("public-editors");
    let totals = home.json(&["usage", "--all"])["totals"].clone();
    assert!(totals["input_tokens"].is_null() && totals["cost_usd"].is_null());
    assert_eq!(format!("{:.6}", totals["credits"].as_f64().unwrap()), "0.145545");
    let replay = home.run(&["4ee402eb:1"]).stdout;
    assert!(replay.contains("usage not recorded · context of 11.9k · 0.0161 credits"), "{replay}");
    assert!(!home.run(&["sessions", "--all", "--format", "csv"]).stdout.contains("credits"));
    let attempts = home.json(&["0002:"])["totals"].clone();
    assert!(attempts["tool_calls"] == 7 && attempts["tool_errors"].is_null());
}

#[test]
#[ignore = "needs the recordings"]
fn conformance_an_archive_of_the_editors_files_gives_their_answers_and_lacks_their_secret() {
    let (home, kept) = (Home::recording("public-editors"), Home::new());
    let archive = kept.path.join("archive");
    home.json(&["archive", archive.to_str().unwrap(), "--all"]);
    for (path, (_, bytes)) in state(&archive) {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{path:?}");
    }
    let lines = ["sessions", "usage --by call", "log 00812842: --full", "changes 00812842: --stat"];
    for line in lines {
        let answer = |folder: &Path| {
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_inspect"));
            command.env_clear().arg("--home").arg(folder).args(line.split(' '));
            let output = command.args(["--all", "--format", "json"]).output().unwrap();
            assert!(output.status.success(), "{line}");
            String::from_utf8(output.stdout).unwrap().replace(folder.to_str().unwrap(), "")
        };
        assert_eq!(answer(&archive), answer(&home.path), "{line}");
    }
}
