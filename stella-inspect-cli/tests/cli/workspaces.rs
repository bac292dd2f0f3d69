//! What lists say of projects, and of records that could not be read.

use crate::support::{Home, items};
use crate::transcript::{SONNET, Transcript};

/// Writes a session of one turn that started in `folder` at this hour, with `more` after its lines.
fn session(home: &Home, letter: char, folder: &str, hour: u8, more: &str) {
    let transcript = Transcript::new(letter, &format!("2026-03-01T{hour:02}:00:00Z"));
    let text = transcript.prompt("Mend the cart").reply(&letter.to_string(), SONNET, (0, 9)).text();
    let cwd = serde_json::to_string(folder).unwrap();
    let text = text.replace("\"/home/dev/shop\"", &cwd);
    let first: serde_json::Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    let slug = folder.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    home.write(
        &format!(".claude/projects/{slug}/{}.jsonl", first["sessionId"].as_str().unwrap()),
        text + more,
    );
}

#[test]
#[cfg(unix)]
fn every_list_has_the_same_projects() {
    let home = Home::new();
    session(&home, 'a', r"D:\garden", 8, "");
    session(&home, 'b', r"d:\garden\.claude\worktrees\beds", 9, "");
    session(&home, 'c', "/home/dev/shop/.worktrees/tea", 10, "");
    let names = |list: &serde_json::Value, key: &str| {
        let mut names: Vec<_> = items(list).iter().map(|row| row[key].to_string()).collect();
        names.sort();
        names.dedup();
        names
    };
    let listed = names(&home.json(&["sources"])["workspaces"], "recorded");
    assert_eq!(listed, [r#""/home/dev/shop""#, r#""D:\\garden""#]);
    assert_eq!(names(&home.json(&["sessions", "--all"])["sessions"], "project"), listed);
    assert_eq!(items(&home.json(&["sessions", "-C", r"D:\garden"])["sessions"]).len(), 2);
}

#[test]
fn an_answer_warns_only_of_its_own_sessions() {
    let home = Home::new();
    session(&home, 'a', "/home/dev/shop", 8, "not JSON\n");
    session(&home, 'b', "/home/dev/shop", 9, "");
    let problems =
        |args: &str| items(&home.json(&Vec::from_iter(args.split(' ')))["problems"]).len();
    assert_eq!(["sessions", "--limit 2", "aaaa", "tools"].map(problems), [1; 4]);
    let of_the_other = ["sessions --limit 1", "sessions --live", "--limit 1", "bbbb", "--diff"];
    assert_eq!(of_the_other.map(problems), [0; 5]);
}

#[test]
fn a_check_counts_the_records_of_unknown_types() {
    let home = Home::new();
    session(&home, 'a', "/home/dev/shop", 8, &"{\"type\":\"hologram\"}\n".repeat(2));
    let run = home.run(&["sources", "--check"]);
    let top: Vec<_> = run.stdout.lines().take(3).collect();
    insta::assert_snapshot!(top.join("\n"), @"
    4 records in 1 session: 0 damaged, 2 of an unknown type
    AGENT   UNKNOWN TYPE  RECORDS  AS IN
    claude  hologram            2  aaaaaaaa
    ");
}
