use std::fs;
use std::os::unix::fs::symlink;

use insta::assert_snapshot;

use super::shop::Shop;
use crate::support::items;

/// Each line's address, with `~` if it is approximate, or `-` for none.
fn blamed(shop: &Shop, path: &str) -> String {
    let reply = shop.home.json(&["blame", path]);
    let label = |line: &serde_json::Value| {
        let mark = if line["fidelity"] == "approximate" { "~" } else { "" };
        format!("{}{mark}", line["address"].as_str().unwrap_or("-"))
    };
    items(&reply["lines"]).iter().map(label).collect::<Vec<_>>().join(" ")
}

#[test]
fn lines_go_to_turns_of_every_agent_and_a_persons_to_none() {
    let shop = Shop::new();
    shop.claude_creates("", "menu.md", "tea\ncoffee\n");
    shop.open("ses-a").edit("ses-a", "Add \x1b[1mcocoa", "menu.md", "tea\ncocoa\ncoffee\n");
    shop.write("menu.md", "tea\ncocoa\ncoffee\nwater\n");
    assert_snapshot!(shop.shown(&["blame", "menu.md"]), @r"
    c1a0de00:1 1 │ tea
    ses-a:1    2 │ cocoa
    c1a0de00:1 3 │ coffee
               4 │ water

    TURN        AGENT   STARTED           PROMPT
    c1a0de00:1  claude  2026-01-05 10:00  Create menu.md
    ses-a:1     stella  2026-01-05 10:00  Add ␛[1mcocoa
    ");
    assert_snapshot!(shop.shown(&["blame", "menu.md", "-L", "2,", "--format", "csv"]), @r"
    line,address,fidelity,prompt,text
    2,ses-a:1,exact,Add ␛[1mcocoa,cocoa
    3,c1a0de00-0000-4000-8000-000000000001:1,exact,Create menu.md,coffee
    4,,,,water
    ");
}

#[test]
fn dots_and_links_lead_nowhere_else() {
    let shop = Shop::new();
    shop.open("ses-a").edit("ses-a", "Any", "a", "x\n");
    shop.home.write("private/key", "s3cret\n");
    symlink("../private", shop.path("folder")).unwrap();
    symlink("../private/key", shop.path("file")).unwrap();
    for path in ["../private/key", "folder/key", "a/../../private/key", "/home/dev/private/key"] {
        for run in [shop.home.run(&["blame", path]), shop.home.run(&["cat", "last", path])] {
            assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""), "{path}");
        }
    }
    assert_eq!(shop.home.json(&["blame", "file"])["lines"][0]["text"], "../private/key");
}

#[test]
fn a_deleted_file_is_shown_as_it_last_was_and_a_line_past_the_end_is_refused() {
    let shop = Shop::new();
    shop.open("ses-a").edit("ses-a", "Hours", "a", "9-19\n");
    fs::remove_file(shop.path("a")).unwrap();
    assert_eq!(blamed(&shop, "a"), "ses-a:1");
    assert!(shop.shown(&["blame", "a"]).contains("this is its last recorded content"));
    assert_eq!(shop.home.run(&["blame", "a", "-L", "2"]).code, Some(1));
}
