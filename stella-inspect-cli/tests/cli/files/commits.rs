use insta::assert_snapshot;
use serde_json::{Value, json};

use super::shop::Shop;
use crate::support::items;

fn repository() -> Shop {
    let shop = Shop::new();
    shop.write("a", "base\n").git(&["init", "-qb", "main"]);
    commit(&shop, "Start");
    shop
}

fn commit(shop: &Shop, subject: &str) -> String {
    shop.git(&["add", "-A"]);
    shop.git(&["commit", "--allow-empty", "-m", subject])
}

fn column(reply: &Value, key: &str) -> Value {
    items(&reply["commits"]).iter().map(|row| row[key].clone()).collect()
}

#[test]
fn each_commit_shows_its_evidence_and_what_became_of_it() {
    let shop = repository();
    let hooks = "a hook's output\n".repeat(200);
    (shop.open("ses-a").turn("ses-a", "chat", "Fix and commit").write("a", "fixed\n"))
        .bash("git commit -am Fix", |shop| hooks + &commit(shop, "Fix"))
        .end();
    shop.wait(3600).git(&["revert", "--no-edit", "HEAD"]);
    commit(shop.edit("ses-a", "Add b", "b", "new\n").wait(3600), "Add b by hand");
    shop.git(&["reset", "-q", "--hard", "HEAD~"]);

    assert_snapshot!(shop.shown(&["commits"]), @r"
    COMMIT   TURN     AGENT   WHEN              AFTER  EVIDENCE        NOTE         SUBJECT
    95ab8e3  ses-a:2  stella  2026-01-05 12:00  2h00m  same_files      unreachable  Add b by hand
    124d9b7  ses-a:1  stella  2026-01-05 10:00     2s  hash_in_output  reverted     Fix
    ");
    assert_eq!(column(&shop.home.json(&["commits"]), "is_first_commit"), json!([false, true]));
    assert_eq!(column(&shop.home.json(&["commits", "ses-a:2"]), "is_first_commit"), json!([false]));
    assert_eq!(shop.home.json(&["signals"])["sessions"][0]["commit_count"], 2);
}

#[test]
fn a_tie_is_a_tie_even_when_one_session_or_agent_is_asked_about() {
    let shop = repository();
    shop.claude_creates("", "b", "by Claude Code\n");
    commit(shop.open("ses-a").edit("ses-a", "Edit", "a", "by Stella\n").wait(5), "Both");

    assert_eq!(
        column(&shop.home.json(&["commits"]), "evidence"),
        json!(["same_files", "same_files"])
    );
    let claude = json!([["c1a0de00-0000-4000-8000-000000000001:1"]]);
    for args in [&["commits", "ses-a"][..], &["commits", "--agent", "stella"]] {
        assert_eq!(column(&shop.home.json(args), "tied_with"), claude);
    }
}

#[test]
fn without_a_repository_the_count_is_unknown() {
    let shop = Shop::new();
    shop.open("ses-a").edit("ses-a", "Edit", "a", "x\n");
    assert_snapshot!(shop.shown(&["commits"]), @r"
    --- stderr
    note: No commit is linked to these turns.
    hint: no session here ran in a git repository that can be read now
    ");
    assert_eq!(shop.home.json(&["signals"])["sessions"][0]["commit_count"], Value::Null);
}
