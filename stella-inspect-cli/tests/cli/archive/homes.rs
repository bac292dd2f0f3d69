//! Several homes as one, and sessions that are about to expire.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{Archive, TRANSCRIPT, ask, inspect, prompts, reply, turns};
use crate::support::{Home, items};

#[test]
fn the_longest_copy_wins_in_either_order() {
    let (laptop, desktop) = (Home::new(), Home::new());
    turns('a', &["one"]).save(&laptop);
    turns('b', &["laptop"]).save(&laptop);
    turns('a', &["one", "two"]).save(&desktop);
    for homes in [[&*laptop.path, &desktop.path], [&desktop.path, &laptop.path]] {
        assert_eq!(prompts(|args| ask(&laptop, &homes, args)), ["laptop", "one", "two"]);
        assert_eq!(items(&ask(&laptop, &homes, &["sessions"])["sessions"]).len(), 2);
        assert_eq!(items(&ask(&laptop, &homes, &["aaaa"])["turns"]).len(), 2);
    }
}

#[test]
fn a_home_counts_before_and_after_the_command_and_once_if_it_is_named_twice() {
    let (laptop, desktop) = (Home::new(), Home::new());
    turns('a', &["one"]).save(&laptop);
    turns('b', &["two"]).save(&desktop);
    let [laptop_path, desktop_path] = [&laptop, &desktop].map(|it| it.path.to_str().unwrap());
    let with = |more: &[&str]| prompts(|args| laptop.json(&[args, more].concat()));
    assert_eq!(with(&["--home", desktop_path]), ["one", "two"]);
    assert_eq!(with(&["--home", laptop_path]), ["one"]);
}

#[test]
fn the_users_own_home_has_its_variables_and_the_workspaces_of_other_machines() {
    let (own, other) = (Home::new(), Home::new());
    fs::remove_dir(other.path.join("shop")).unwrap();
    turns('b', &["other"]).save(&other);
    let text = turns('a', &["own"]).text().replace("/home/dev", own.path.to_str().unwrap());
    own.write(&TRANSCRIPT.replace(".claude", "moved"), text);
    let mut command = inspect(&own);
    command.env("HOME", &own.path).env("CLAUDE_CONFIG_DIR", own.path.join("moved"));
    command.args(["sessions", "--format", "json", "--home=~", "--home"]).arg(&other.path);
    assert_eq!(items(&reply(&own.finish(&mut command))["sessions"]).len(), 2);
}

#[test]
fn marks_are_kept_in_the_first_home() {
    let home = Home::new();
    let archive = Archive::of(&home);
    turns('a', &["one"]).save(&home);
    archive.update();
    ask(&home, &[&archive.path, &home.path], &["mark", "aaaa", "--tag", "bug"]);
    assert_eq!(
        [archive.json(&["mark"]), home.json(&["mark"])].map(|it| items(&it["marks"]).len()),
        [1, 0]
    );
}

#[test]
fn sources_tells_what_is_about_to_expire_until_it_is_archived() {
    let home = Home::new();
    for (letter, days) in [('a', 25), ('b', 40), ('c', 2)] {
        turns(letter, &[&letter.to_string()]).save(&home);
        let name = TRANSCRIPT.replace("aaaaaaaa", &letter.to_string().repeat(8));
        let file = File::options().write(true).open(home.path.join(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
    }
    let due = |reply: serde_json::Value| {
        let row =
            |row: &serde_json::Value| json!([row["after_days"], row["sessions"], row["address"]]);
        serde_json::Value::from_iter(items(&reply["expiring"]).iter().map(row))
    };
    let oldest = "bbbbbbbb-0000-4000-8000-000000000000";
    assert_eq!(due(home.json(&["sources"])), json!([[30, 2, oldest]]));
    assert_eq!(due(home.json(&["sources", "--expiring-days", "30"])), json!([[30, 3, oldest]]));
    insta::assert_snapshot!(home.run(&["sources"]).stdout.split("\n\n").next().unwrap(), @"
    Claude Code deletes sessions after 30 days: 2 sessions will expire within 7 days, the first when it
    next runs.
    `inspect archive DIR --all` keeps them.
    ");

    let archive = Archive::of(&home);
    archive.update();
    assert_eq!(due(archive.json_of_both(&["sources"])), json!([]));
    assert_eq!(due(archive.json(&["sources"])), json!([]));

    home.write(".claude/settings.json", "\u{feff}{\"cleanupPeriodDays\": 45}\r\n");
    assert_eq!(due(home.json(&["sources"])), json!([[45, 1, oldest]]));
}
