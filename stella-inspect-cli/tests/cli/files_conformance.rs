//! Changes, files, blame and commits on the recordings of real agents.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::git;
use crate::support::{Home, RECORDINGS, expected, expected_lines, expected_text, items, text};

/// Each Stella turn that has snapshots: its execution, base and target.
fn snapshotted_turns() -> Vec<[String; 3]> {
    let turns = expected_lines("stella", "shop/git/turns.jsonl").into_iter();
    let found = turns.filter(|turn| turn["base"].is_string()).map(|turn| {
        [turn["execution_id"].to_string(), text(&turn["base"]).into(), text(&turn["target"]).into()]
    });
    let found: Vec<_> = found.collect();
    assert!(found.len() > 10);
    found
}

fn journal(home: &Home) -> std::path::PathBuf {
    let marker = fs::read(home.path.join("shop/.stella/private/local-id.json")).unwrap();
    let id = &serde_json::from_slice::<Value>(&marker).unwrap()["id"];
    home.path.join(format!(".stella/work/{}.git", text(id)))
}

/// The address of a turn that the truth describes.
fn address(home: &Home, turn: &Value) -> Option<String> {
    let session = turn["session"].as_str()?;
    let rows = home.json(&[session])["turns"].clone();
    let instant = |time: &str| time[..19].replace('T', " ");
    let span = instant(text(&turn["started"]))
        ..=instant(turn["ended"].as_str().unwrap_or(&"9".repeat(19)));
    let is_it = |row: &&Value| {
        row["history"] != "inherited"
            && row["prompt"] == turn["prompt"]
            && span.contains(&text(&row["started_at"]).to_owned())
    };
    items(&rows).iter().find(is_it).map(|row| text(&row["address"]).to_owned())
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn stellas_files_and_line_counts_are_gits() {
    let home = Home::recording("stella");
    for [execution, ..] in snapshotted_turns() {
        let reply = home.json(&["changes", &execution, "--no-renames"]);
        let count = |count: &Value| count.as_u64().map_or("-".to_owned(), |n| n.to_string());
        let line = |file: &Value| {
            format!(
                "{}\t{}\t{}\n",
                count(&file["added"]),
                count(&file["removed"]),
                text(&file["path"])
            )
        };
        let numstat: String = items(&reply["files"]).iter().map(line).collect();
        assert_eq!(numstat, expected_text("stella", &format!("shop/git/e{execution}.numstat")));
        assert_eq!(reply["fidelity"], "exact");
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn stellas_patches_apply_forwards_and_in_reverse() {
    let (home, scratch) = (Home::recording("stella"), Home::recording("stella"));
    let journal = journal(&scratch);
    let in_journal = || {
        let mut git = git::command(&scratch.path);
        git.env("GIT_DIR", &journal);
        git
    };
    for [execution, base, target] in snapshotted_turns() {
        for options in [&[][..], &["--no-renames"], &["--context", "1"]] {
            let patch = home.run(&[&["changes", &execution], options].concat()).bytes;
            for (from, to, direction) in [(&base, &target, None), (&target, &base, Some("-R"))] {
                git::text(in_journal().args(["read-tree", from]));
                git::feed(
                    in_journal().args(["apply", "--cached", "--allow-empty"]).args(direction),
                    &patch,
                );
                let wanted = git::text(in_journal().args(["rev-parse", &format!("{to}^{{tree}}")]));
                assert_eq!(
                    git::text(in_journal().arg("write-tree")),
                    wanted,
                    "{execution} {options:?}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn cat_gives_the_bytes_of_stellas_snapshots() {
    let home = Home::recording("stella");
    for [execution, _, target] in snapshotted_turns() {
        for file in items(&home.json(&["changes", &execution])["files"]) {
            let path = text(&file["path"]);
            let run = home.run(&["cat", &execution, path]);
            if file["status"] == "deleted" {
                assert_eq!(run.code, Some(1));
                continue;
            }
            let mut git = git::command(&journal(&home));
            git.env("GIT_DIR", ".").args(["cat-file", "blob", &format!("{target}:{path}")]);
            assert_eq!(run.bytes, git::feed(&mut git, b""), "{execution} {path}");
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn only_stellas_lane_goal_run_and_killed_turn_are_incomplete() {
    let home = Home::recording("stella");
    let turns = expected_lines("stella", "shop/git/turns.jsonl");
    let ids = turns.iter().map(|turn| turn["execution_id"].to_string());
    let incomplete: Vec<_> =
        ids.filter(|id| home.json(&["changes", id])["complete"] == false).collect();
    assert_eq!(incomplete, ["38", "43", "53"]);
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn blame_names_the_stella_turn_that_wrote_each_line() {
    let home = Home::recording("stella");
    let turn = |execution| home.json(&["changes", execution])["address"].clone();
    let line = |path, number: usize| home.json(&["blame", path])["lines"][number - 1].clone();
    assert_eq!(line("src/cart.py", 1)["address"], Value::Null);
    assert_eq!(line("src/cart.py", 15)["address"], turn("10"));
    assert_eq!(line("src/cart.py", 21)["address"], turn("1"));
    // Renamed, written by a lane, and edited by a person before a turn that ran a command.
    assert_eq!(line("src/helpers.py", 1)["address"], Value::Null);
    assert_eq!(line("AUTHORS", 1)["address"], turn("38"));
    assert_eq!(line("README.md", 3)["fidelity"], "approximate");
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn what_is_called_exact_or_complete_is_so_for_agents_without_a_journal() {
    for name in &RECORDINGS[1..] {
        let home = Home::recording(name);
        let mut exact = 0;
        for turn in items(&expected(name, "turns.json")) {
            let truth = items(&turn["files"]);
            let label = format!("{name} {}", turn["turn"]);
            let Some(address) = address(&home, turn) else {
                // A rewind is no turn, and agents record a person's own commands in other words.
                let is_prompt = turn["prompt"].as_str().is_some_and(|p| !p.starts_with(['/', '!']));
                assert!(!is_prompt || truth.is_empty(), "{label} is not found");
                continue;
            };
            let reply = home.json(&["changes", &address, "--no-renames"]);
            for file in items(&reply["files"]).iter().filter(|file| file["fidelity"] == "exact") {
                let true_file = truth.iter().find(|other| other["path"] == file["path"]);
                let true_file = true_file.unwrap_or_else(|| panic!("{label}: {file}"));
                assert_eq!(
                    [&file["added"], &file["removed"]],
                    [&true_file["added"], &true_file["removed"]],
                    "{label}"
                );
                if file["status"] != "deleted" {
                    let bytes = home.run(&["cat", &address, text(&file["path"])]).bytes;
                    let id = git::feed(
                        git::command(&home.path).args(["hash-object", "--stdin"]),
                        &bytes,
                    );
                    assert_eq!(
                        id.trim_ascii(),
                        text(&true_file["blob_after"]).as_bytes(),
                        "{label}"
                    );
                }
                exact += 1;
            }
            let paths = |files: &[Value]| -> BTreeSet<String> {
                files.iter().map(|file| text(&file["path"]).to_owned()).collect()
            };
            if reply["complete"] == true {
                assert_eq!(paths(items(&reply["files"])), paths(truth), "{label}");
            }
            let is_sure = reply["complete"] == true && reply["fidelity"] == "exact";
            let strict = home.run(&["changes", &address, "--strict"]);
            assert_eq!(strict.code, Some(i32::from(!is_sure)), "{label}");
            assert!(is_sure || strict.stdout.is_empty());
        }
        assert!(exact >= 3, "{name}: {exact}");
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn the_agents_commit_is_linked_to_its_turn_in_any_time_zone() {
    for name in RECORDINGS {
        let home = Home::recording(name);
        let head = git::run(&home.path.join("shop"), &["rev-parse", "HEAD"]);
        let replies = ["UTC", "PST8", "NZST-12"].map(|zone| {
            let run =
                home.finish(home.command().env("TZ", zone).args(["commits", "--format=json"]));
            serde_json::from_slice::<Value>(&run.bytes).unwrap()["commits"].clone()
        });
        assert!(replies.iter().all(|reply| *reply == replies[0]), "{name}");
        let [commit] = items(&replies[0]) else { panic!("{name}: {}", replies[0]) };
        // Stella's agent commits with -q, so no hash is printed.
        let evidence = if name == "stella" { "same_files" } else { "hash_in_output" };
        assert_eq!([text(&commit["sha"]), text(&commit["evidence"])], [&head, evidence]);
        assert_eq!(commit["is_first_commit"], true);
        assert!(home.run(&[text(&commit["address"])]).stdout.contains("git commit"), "{name}");
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn a_commit_in_another_repository_is_never_linked() {
    for name in RECORDINGS {
        let home = Home::recording(name);
        let ours = home.json(&["commits"])["commits"].clone();
        let other: &Path = &home.path.join("other");
        home.write("other/src/cart.py", "theirs\n");
        git::run(other, &["init", "-q"]);
        git::run(other, &["add", "-A"]);
        let mut same_moment = git::dated(git::command(other), text(&ours[0]["committed_at"]));
        git::text(same_moment.args(["commit", "-qm", "Theirs"]));
        assert_eq!(home.json(&["commits", "--all"])["commits"], ours, "{name}");
    }
}
