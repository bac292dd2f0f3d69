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
fn an_edit_between_turns_is_not_given_to_a_turn_that_cannot_have_made_it() {
    let shop = Shop::new();
    shop.open("ses-a").write("a", "by hand\n").edit("ses-a", "Other file", "b", "x\n");
    shop.write("c", "by hand\n").turn("ses-a", "chat", "Look").bash("cat c", |_| "".into()).end();
    shop.write("d", "either\n").turn("ses-a", "chat", "Build").bash("make", |_| "".into()).end();
    assert_eq!(
        ["a", "b", "c", "d"].map(|path| blamed(&shop, path)),
        ["-", "ses-a:1", "-", "ses-a:3~"]
    );
}

#[test]
fn a_lanes_lines_are_its_own_though_the_next_turn_found_them() {
    let shop = Shop::new();
    shop.open("ses-a").turn("ses-a", "deck-sub", "Lane").write("a", "lane\n").end();
    shop.turn("ses-a", "chat", "Is it there?").end();
    assert_eq!(blamed(&shop, "a"), "ses-a:1");
}

#[test]
fn sessions_that_run_side_by_side_keep_their_own_lines() {
    let shop = Shop::new();
    shop.write("a", "base\n").open("ses-a").open("ses-b");
    shop.edit("ses-a", "First", "a", "from a\nbase\n");
    shop.edit("ses-b", "Second", "a", "from a\nbase\nfrom b\n");
    assert_eq!(blamed(&shop, "a"), "ses-a:1 - ses-b:1");
}

#[test]
fn work_that_is_thrown_away_and_redone_goes_to_the_later_turn() {
    let shop = Shop::new();
    shop.write("a", "base\n").open("ses-a").edit("ses-a", "Try", "a", "base\nfix\n");
    shop.write("a", "base\n").open("ses-b").edit("ses-b", "Again", "a", "base\nfix\n");
    assert_eq!(blamed(&shop, "a"), "- ses-b:1");
}

#[test]
fn lines_that_were_stashed_and_came_back_keep_their_turn() {
    let shop = Shop::new();
    shop.write("a", "base\n").open("ses-a").edit("ses-a", "Try", "a", "stashed\nbase\n");
    shop.write("a", "base\n").open("ses-b").edit("ses-b", "Fix", "a", "base\nfix\n");
    shop.write("a", "stashed\nbase\nfix\n");
    assert_eq!(blamed(&shop, "a"), "ses-a:1 - ses-b:1");
}

#[test]
fn a_rename_is_followed_and_a_deleted_file_is_shown_as_it_last_was() {
    let shop = Shop::new();
    shop.write("old", "base\n").open("ses-a").edit("ses-a", "Add", "old", "base\nadded\n");
    let rename = |shop: &Shop| {
        fs::rename(shop.path("old"), shop.path("new")).unwrap();
        String::new()
    };
    shop.turn("ses-a", "chat", "Move").bash("mv old new", rename).end();
    assert_eq!(["new", "old"].map(|path| blamed(&shop, path)), ["- ses-a:1"; 2]);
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
fn a_line_gets_its_turn_back_when_a_later_change_is_undone_unrecorded() {
    let shop = Shop::new();
    shop.open("ses-a").edit("ses-a", "Hours", "a", "9-19\n");
    shop.edit("ses-a", "Close on Mondays", "a", "9-19, not Mondays\n").write("a", "9-19\n");
    assert_eq!(blamed(&shop, "a"), "ses-a:1");
    assert_eq!(shop.home.run(&["blame", "a", "-L", "2"]).code, Some(1));
}
