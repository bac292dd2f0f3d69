//! `inspect mark` and `--tag`.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Home, items, text};
use crate::transcript::{SONNET, Transcript, shop};
use crate::untouched::state;

const FILE: &str = ".local/share/inspect/marks.json";
const A: &str = "aaaaaaaa-0000-4000-8000-000000000000";

fn marked() -> Home {
    let home = shop();
    home.json(&["mark", "aaaa:2", "--tag", "bug", "--note", "It never ran the tests"]);
    home.json(&["mark", "aaaa:1:2", "--tag", "slow, bug"]);
    home.json(&["mark", "last"]);
    home
}

fn column(rows: &Value, key: &str) -> Vec<String> {
    items(rows).iter().map(|row| text(&row[key]).replace(A, "a")).collect()
}

#[test]
fn marks_show_in_every_list() {
    let home = marked();
    let calls: [&[&str]; 6] =
        [&["mark"], &[], &["sessions"], &["aaaa"], &["aaaa:2"], &["mark", "aaaa:2", "--remove"]];
    let screens = calls.map(|args| format!("$ inspect {}\n{}", args.join(" "), home.run(args)));
    insta::with_settings!({filters => [(r"(claude  )\d{4}-\d\d-\d\d \d\d:\d\d", "${1}YYYY-MM-DD HH:MM")]}, {
        insta::assert_snapshot!(screens.join("\n"));
    });
}

#[test]
fn a_tag_chooses_whole_sessions_for_any_question() {
    let home = marked();
    assert_eq!(column(&home.json(&["sessions", "--tag", "slow"])["sessions"], "id"), ["a"]);
    assert_eq!(home.json(&["usage", "--tag", "bug"])["totals"], home.json(&["usage", A])["totals"]);
    assert_eq!(home.json(&["last", "--tag", "#bug"])["id"], A);
    assert_eq!(home.json(&["last", "--tag", "other,bug"])["id"], A);
    assert_eq!(column(&home.json(&["mark", "--tag", "slow"])["marks"], "address"), ["a:1:2"]);
    assert!(home.run(&["sessions", "--tag", "Bug"]).stderr.contains("carries the tag `Bug`"));
    assert_eq!(home.run(&["sessions", "--tag", " "]).code, Some(2));
}

#[test]
fn marking_again_adds_and_removing_takes_only_what_is_named() {
    let home = marked();
    let after = |args: &[&str]| {
        let reply = home.json(&[&["mark", "aaaa:2"], args].concat());
        items(&reply["marks"]).iter().map(|it| json!([it["tags"], it["note"]])).collect::<Value>()
    };
    let note = "It never ran the tests";
    assert_eq!(after(&["--tag", "todo", "--tag", "bug"]), json!([[["bug", "todo"], note]]));
    assert_eq!(after(&["--remove", "--tag", "bug"]), json!([[["todo"], note]]));
    assert_eq!(after(&["--note", ""]), json!([[["todo"], null]]));
    assert_eq!(home.run(&["mark", "aaaa:2", "--remove", "--tag", "bug"]).code, Some(1));
    assert_eq!(after(&["--remove", "--tag", "todo"]), json!([]));
    assert_eq!(home.run(&["mark", "aaaa", "--remove"]).code, Some(1));
    assert_eq!(home.run(&["mark", "--remove"]).code, Some(2));
    assert_eq!(items(&home.json(&["mark"])["marks"]).len(), 2);
}

#[test]
fn a_mark_outlives_its_number_its_record_and_its_session() {
    let home = marked();
    let path = home.path.join(format!(".claude/projects/-home-dev-shop/{A}.jsonl"));
    let whole = fs::read_to_string(&path).unwrap();
    fs::write(&path, whole.split_inclusive('\n').skip(8).collect::<String>()).unwrap();
    let marks = &home.json(&["mark", "--tag", "bug"])["marks"];
    assert_eq!(column(marks, "marked_as"), ["a:1:2", "a:2"]);
    assert_eq!(column(marks, "address"), ["a", "a:1"]);
    assert_eq!([&marks[0]["found"], &marks[1]["found"]], [false, true]);
    home.json(&["mark", "aaaa:1:2", "--remove"]);

    fs::remove_file(&path).unwrap();
    assert!(home.run(&["mark", "--tag", "bug"]).stdout.contains("not found"));
    home.json(&["mark", "aaaa:2", "--remove"]);
    assert_eq!(home.json(&["mark", "--tag", "bug"])["marks"], json!([]));
}

#[test]
fn the_marks_of_another_workspace_are_counted_and_not_listed() {
    let home = marked();
    home.write("blog/post.md", "");
    let other = Transcript::new('c', "2026-03-03T09:00:00Z").within("blog");
    other.prompt("Write").reply("c", SONNET, (0, 9)).save(&home);
    home.json(&["mark", "cccc"]);
    assert!(home.run(&["mark"]).stderr.contains("--all shows 1 more mark"));
    let count = |args| items(&home.json(args)["marks"]).len();
    assert_eq!([count(&["mark"]), count(&["mark", "--all"])], [3, 4]);
}

#[test]
fn several_homes_share_the_marks_of_the_first() {
    let (first, second) = (Home::new(), Home::new());
    let start =
        || Transcript::new('a', "2026-03-01T08:00:00Z").prompt("One").reply("1", SONNET, (0, 9));
    start()
        .wait(9)
        .prompt("Two")
        .reply("2", SONNET, (0, 9))
        .prompt("Three")
        .reply("3", SONNET, (0, 9))
        .save(&first);
    start()
        .prompt("Again")
        .reply("4", SONNET, (0, 9))
        .prompt("Other")
        .reply("5", SONNET, (0, 9))
        .save(&second);
    let both =
        |args: &[&str]| first.json(&[&["--home", second.path.to_str().unwrap()], args].concat());
    let other = text(&both(&["search", "Other"])["rows"][0]["address"]).to_owned();
    let three = text(&both(&["search", "Three"])["rows"][0]["address"]).to_owned();
    for target in [&other, &three] {
        both(&["mark", target, "--tag", "bug"]);
    }
    let listed = both(&["mark", "--tag", "bug"]);
    assert_eq!(column(&listed["marks"], "address"), [three, other].map(|it| it.replace(A, "a")));
    assert!(first.path.join(FILE).exists() && !second.path.join(FILE).exists());
}

#[test]
fn a_file_that_cannot_be_read_is_never_overwritten() {
    for content in [r#"{"version": 2, "marks": []}"#, r#"{"version": 1, "marks": [{"ag"#, ""] {
        let home = shop();
        let file = home.write(FILE, content);
        for args in [&["mark", "last"][..], &["mark"], &["usage", "--tag", "bug"]] {
            let run = home.run(args);
            assert!(run.code == Some(1) && run.stderr.contains(FILE), "{run}");
        }
        assert_eq!(fs::read_to_string(file).unwrap(), content);
        let listed = home.json(&["sessions"]);
        assert_eq!([&listed["sessions"], &listed["problems"]].map(|it| items(it).len()), [2, 1]);
    }
}

#[test]
fn listing_writes_nothing_and_writers_at_once_lose_nothing() {
    let home = shop();
    let before = state(&home.path);
    home.json(&["mark"]);
    assert!(state(&home.path) == before);

    let start = |n| {
        let args = ["mark", "aaaa", "--tag", &format!("t{n}")];
        home.command().args(args).stdout(Stdio::null()).spawn().unwrap()
    };
    for mut writer in (0..12).map(start).collect::<Vec<_>>() {
        assert!(writer.wait().unwrap().success());
    }
    assert_eq!(items(&home.json(&["mark"])["marks"][0]["tags"]).len(), 12);
}

#[cfg(unix)]
#[test]
fn the_file_is_its_owners_and_may_be_a_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let home = marked();
    let (file, kept) = (home.path.join(FILE), home.write("dotfiles/mine.json", ""));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    fs::rename(&file, &kept).unwrap();
    symlink(&kept, &file).unwrap();
    home.json(&["mark", "aaaa", "--tag", "linked"]);
    assert!(file.is_symlink() && fs::read_to_string(kept).unwrap().contains("linked"));
}
