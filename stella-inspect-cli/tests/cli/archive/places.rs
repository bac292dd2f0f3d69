//! Where an archive may be, what it takes, and who can read it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{Archive, TRANSCRIPT, inspect, prompts, reply, turns};
use crate::support::Home;
use crate::untouched::state;

#[test]
fn no_folder_of_an_agents_is_written_to() {
    let (home, other) = (Home::new(), Home::new());
    turns('a', &["one"]).save(&home);
    turns('b', &["two"]).save(&other);
    symlink(home.path.join(".claude"), home.path.join("link")).unwrap();
    let before = [state(&home.path), state(&other.path)];
    let places =
        ["../.claude", "../.claude/projects/x", "../link/x", "../.codex/x", ".stella/x", ".."];
    for place in places.into_iter().chain(other.path.to_str()) {
        let run = home.run(&["archive", place, "--agent", "claude"]);
        assert_eq!(run.code, Some(2), "{place}: {run}");
    }
    insta::assert_snapshot!(home.run(&["archive", "../link/x"]), @"
    --- stderr
    error: cannot write to $HOME/.claude/x: $HOME/.claude belongs to Claude Code
    hint: name a folder outside it
    --- exit 2
    ");
    insta::assert_snapshot!(home.run(&["archive", "kept", "--redact"]), @"
    --- stderr
    error: an archive is an exact copy, so --redact cannot mask it
    hint: give --redact when you read it: `inspect last --redact --home DIR`
    --- exit 2
    ");
    assert!([state(&home.path), state(&other.path)] == before);
}

#[test]
fn a_link_in_the_archive_leads_nowhere() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let archive = Archive::of(&home);
    archive.update();
    symlink(&elsewhere.path, archive.path.join(".claude")).unwrap();
    turns('a', &["one"]).save(&home);
    let before = state(&elsewhere.path);
    assert_eq!(home.finish(&mut archive.command()).code, Some(1));
    assert!(state(&elsewhere.path) == before);
}

#[test]
fn no_login_is_taken_and_only_the_owner_can_read_the_rest() {
    let home = Home::new();
    let archive = Archive::of(&home);
    fs::create_dir(&archive.path).unwrap();
    turns('a', &["one"]).save(&home);
    let login = home.write(".claude/.credentials.json", "PLANTED");
    home.write(".claude/sessions/1.key", "PLANTED");
    let result = home.write(&TRANSCRIPT.replace(".jsonl", "/tool-results/1.txt"), "a long result");
    symlink(&login, result.with_file_name("2.txt")).unwrap();
    let tasks = home.path.join(".claude/tasks");
    fs::create_dir(&tasks).unwrap();
    symlink(login.parent().unwrap(), tasks.join("aaaaaaaa-0000-4000-8000-000000000000")).unwrap();

    assert_eq!(archive.update()["problems"][0]["kind"], "unsafe");
    assert!(archive.holds("a long result") && !archive.holds("PLANTED"));
    for path in state(&archive.path).keys() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_folder_that_a_variable_moved_is_kept_in_its_usual_place() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let archive = Archive::of(&home);
    elsewhere.write(&TRANSCRIPT.replace(".claude", "config"), turns('a', &["one"]).text());
    let mut command = inspect(&home);
    command.env("HOME", &home.path).env("CLAUDE_CONFIG_DIR", elsewhere.path.join("config"));
    reply(&home.finish(command.args(["archive", "--all", "--format", "json"]).arg(&archive.path)));
    assert!(archive.path.join(TRANSCRIPT).exists());
    assert_eq!(prompts(|args| archive.json(args)), ["one"]);
}

#[test]
fn a_store_in_a_workspace_outside_the_home_is_found_again() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let (archive, workspace) = (Archive::of(&home), elsewhere.path.join("shop"));
    super::databases::stella_store(&elsewhere, &[("ses-1", "outside", 1)]);
    let record = serde_json::json!({"id": "ses-1", "pid": 1, "workspace": workspace, "title": "",
        "summary": "", "status": "complete", "started_at_ms": 1, "updated_at_ms": 1});
    home.write(".stella/sessions/ses-1.json", record.to_string());
    let mut command = inspect(&home);
    command.env("HOME", &home.path).args(["archive", "--all", "--format", "json"]);
    reply(&home.finish(command.arg(&archive.path)));

    fs::remove_dir_all(workspace.join(".stella")).unwrap();
    assert_eq!(prompts(|args| archive.json(args)), ["outside"]);
    let here = archive.json(&["sessions", "-C", workspace.to_str().unwrap()]);
    assert_eq!(here["sessions"][0]["workspace"], workspace.to_str().unwrap());
}
