//! Every recording gives the same answers from its archive.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::Value;

use super::{Archive, ask};
use crate::support::{Home, fixture, items, text};
use crate::untouched::state;

/// The folder of each recording.
fn recordings(folder: &Path) -> Vec<PathBuf> {
    let is_one = folder.join("home.tar.gz").exists();
    let within = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let others = within.filter(|it| !it.ends_with("expected")).flat_map(|it| recordings(&it));
    others.chain(is_one.then(|| folder.to_owned())).collect()
}

/// The agents' folders, in the home and in its workspaces.
fn agents_folders(home: &Home) -> Vec<PathBuf> {
    let entries = home.path.read_dir().unwrap().map(|entry| entry.unwrap());
    let folder = |entry: fs::DirEntry| match entry.file_name().to_str() {
        Some("shop" | "blog") => entry.path().join(".stella"),
        _ => entry.path(),
    };
    entries.map(folder).filter(|folder| folder.is_dir()).collect()
}

/// Puts a login in each agent's folder, and in a table of each database.
fn plant_logins(home: &Home) {
    for folder in agents_folders(home) {
        let files = state(&folder).into_keys();
        let databases =
            files.filter(|it| it.extension().is_some_and(|it| it == "db" || it == "sqlite"));
        for database in databases {
            let sql = "CREATE TABLE new_logins AS SELECT 'PLANTED' AS token";
            Connection::open(&database).unwrap().execute_batch(sql).unwrap();
        }
        for name in ["auth.json", ".credentials.json", "secrets.json", "config.json"] {
            fs::write(folder.join(name), "\"PLANTED\"").unwrap();
        }
    }
}

fn answers(home: &Home, homes: &[&Path], ids: &[String]) -> Vec<Value> {
    let whole = [
        vec!["usage", "--all", "--by", "call", "--limit", "0"],
        vec!["usage"],
        vec!["--diff", "--all"],
    ];
    let each =
        ids.iter().map(String::as_str).flat_map(|id| [vec![id, "--diff"], vec!["changes", id]]);
    whole.into_iter().chain(each).map(|args| ask(home, homes, &args)).collect()
}

#[test]
#[ignore = "needs the recordings"]
fn conformance_an_archive_answers_as_its_home_did() {
    let all = recordings(&fixture(""));
    assert!(all.len() > 20);
    for recording in all {
        let home = Home::recording(recording.to_str().unwrap());
        plant_logins(&home);
        let listed = home.json(&["sessions", "--all", "--limit", "0"]);
        let with_calls = items(&listed["sessions"]).iter().filter(|it| it["calls"] != 0);
        // People's own sessions are many and long.
        let most = if recording.join("expected").exists() { usize::MAX } else { 4 };
        let ids = Vec::from_iter(with_calls.take(most).map(|row| format!("{}:", text(&row["id"]))));
        assert!(!ids.is_empty(), "{recording:?}");
        let expected = answers(&home, &[&home.path], &ids);

        let archive = Archive::of(&home);
        assert_eq!(archive.update()["problems"], serde_json::json!([]), "{recording:?}");
        assert!(!archive.holds("PLANTED"), "{recording:?}");
        let both = answers(&home, &[&archive.path, &home.path], &ids);
        agents_folders(&home).iter().for_each(|folder| fs::remove_dir_all(folder).unwrap());
        for found in [both, answers(&home, &[&archive.path], &ids)] {
            found
                .iter()
                .zip(&expected)
                .for_each(|(it, expected)| assert_eq!(it, expected, "{recording:?}"));
        }
    }
}
