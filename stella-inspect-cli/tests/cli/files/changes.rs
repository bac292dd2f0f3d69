use std::fs;

use insta::assert_snapshot;
use serde_json::json;

use super::shop::Shop;
use crate::git;
use crate::support::items;

const UTIL: &str = "def money(cents):\n    return cents / 100\n";

/// A session whose second turn edits, renames and adds.
fn tidied() -> Shop {
    let shop = Shop::new();
    shop.write("src/cart.py", "TAX = 20\n").write("src/util.py", UTIL).open("ses-a");
    shop.edit("ses-a", "Raise the tax", "src/cart.py", "TAX = 21\n");
    let rename = |shop: &Shop| {
        fs::rename(shop.path("src/util.py"), shop.path("src/money.py")).unwrap();
        String::new()
    };
    (shop.turn("ses-a", "chat", "Tidy").bash("mv src/util.py src/money.py", rename))
        .write("src/cart.py", "TAX = 22\n")
        .write("logo.png", b"\0PNG")
        .end();
    shop
}

#[test]
fn the_default_is_the_last_turns_patch() {
    assert_snapshot!(tidied().shown(&["changes"]), @r"
    diff --git a/logo.png b/logo.png
    new file mode 100644
    index 0000000000000000000000000000000000000000..3c28ebc668f6617c243752834863e6284e5bb460
    Binary files /dev/null and b/logo.png differ
    diff --git a/src/cart.py b/src/cart.py
    index 682ed4bf827bfb76d0209ccc3f88892a527774ed..df961c73c66b7ddf7ab826875d05f9a5ce83f4ac 100644
    --- a/src/cart.py
    +++ b/src/cart.py
    @@ -1 +1 @@
    -TAX = 21
    +TAX = 22
    diff --git a/src/util.py b/src/money.py
    similarity index 100%
    rename from src/util.py
    rename to src/money.py
    --- stderr
    note: logo.png: It is binary, so the patch does not hold its bytes.
    ");
}

#[test]
fn a_session_is_the_net_change_of_its_turns() {
    let shop = tidied();
    assert_snapshot!(shop.shown(&["changes", "last", "--stat"]), @r"
    STATUS    ADDED  REMOVED  FIDELITY  PATH
    added                     exact     logo.png (binary)
    modified      1        1  exact     src/cart.py
    renamed       0        0  exact     src/util.py → src/money.py
    ses-a  3 files changed · +1 -1
    ");
    assert_snapshot!(shop.shown(&["changes", "last", "--word-diff", "--", "src/cart.py"]), @r"
    diff --git a/src/cart.py b/src/cart.py
    index af75c5f99c56a478c4a079a1589b855f6fef142b..df961c73c66b7ddf7ab826875d05f9a5ce83f4ac 100644
    --- a/src/cart.py
    +++ b/src/cart.py
    @@ -1 +1 @@
    TAX = [-20-]{+22+}
    ");
}

#[test]
fn paths_match_whole_names_folders_and_patterns_from_the_current_folder() {
    let shop = tidied();
    let paths = |folder: &str, path: &str| {
        let args = ["-C", folder, "changes", "--no-renames", "--", path];
        let files = shop.home.json(&args)["files"].clone();
        items(&files)
            .iter()
            .map(|file| file["path"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(paths(".", "src"), "src/cart.py src/money.py src/util.py");
    assert_eq!(paths(".", "*y.py"), "src/money.py");
    assert_eq!(paths(".", "src/cart"), "");
    assert_eq!(paths("src", "cart.py"), "src/cart.py");
    assert_eq!(paths("src", "../logo.png"), "logo.png");
    assert_eq!(paths("src", "/home/dev/shop/logo.png"), "logo.png");
}

#[test]
fn a_pipe_gets_the_very_bytes_and_a_screen_gets_no_escape() {
    let (old, new) = (&b"a\r\n\xe9"[..], &b"a\r\n\x1b[2J\xe8"[..]);
    let shop = Shop::new();
    shop.write("é \x1b.txt", old).open("ses-a").edit("ses-a", "Garble", "é \x1b.txt", new);
    assert_eq!(shop.home.run(&["cat", "last", "é \x1b.txt"]).bytes, new);

    let patch = shop.home.run(&["changes", "--strict"]).bytes;
    git::feed(git::command(&shop.path("")).args(["apply", "-R"]), &patch);
    assert_eq!(fs::read(shop.path("é \x1b.txt")).unwrap(), old);

    for args in [&["changes"][..], &["cat", "last", "é \x1b.txt"]] {
        let shown = shop.home.run(&[args, &["--color=always"]].concat()).stdout;
        assert!(shown.contains("␛[2J") && !shown.contains("\x1b[2J"), "{shown}");
    }
}

#[test]
fn a_missing_journal_is_an_empty_answer_that_says_so() {
    let shop = tidied();
    fs::remove_dir_all(shop.journal()).unwrap();
    assert_snapshot!(shop.shown(&["changes"]), @r"
    --- stderr
    note: Not complete. There is no work journal at $HOME/.stella/work/shop.git, so no changes are known.
    ");
    let reply = shop.home.json(&["changes"]);
    assert_eq!((&reply["files"], &reply["complete"]), (&json!([]), &json!(false)));
}

#[test]
fn a_corrupt_object_costs_one_file() {
    let shop = tidied();
    let id = shop.in_journal(&["rev-parse", "refs/stella/ses-a/tree:src/cart.py"]);
    let object = shop.journal().join("objects").join(&id[..2]).join(&id[2..]);
    fs::remove_file(&object).unwrap();
    fs::write(object, "torn").unwrap();

    let reply = shop.home.json(&["changes"]);
    let fidelities: Vec<_> = items(&reply["files"]).iter().map(|file| &file["fidelity"]).collect();
    assert_eq!(fidelities, ["exact", "unknown", "exact"]);
    assert_eq!(items(&reply["problems"]).iter().filter(|p| p["kind"] == "malformed").count(), 1);
    assert_eq!(shop.home.run(&["cat", "last", "src/cart.py"]).code, Some(1));
}

#[test]
fn a_goal_run_is_not_complete_and_strict_refuses_it() {
    let shop = Shop::new();
    shop.write("a", "old\n").open("ses-a").turn("ses-a", "goal", "Go").write("a", "new\n").end();
    assert_snapshot!(shop.shown(&["changes", "--strict"]), @r"
    --- stderr
    error: the changes of ses-a:1 are not known exactly
    hint: Turn 1 ran in goal mode, whose changes are not journalled.
    hint: without --strict, what is known is printed
    --- exit 1
    ");
    assert_snapshot!(shop.shown(&["cat", "last", "a"]), @r"
    old
    --- stderr
    note: a is approximate. Turn 1 ran in goal mode, whose changes are not journalled.
    ");
}

#[test]
fn an_old_journal_is_read_from_its_marks() {
    let shop = Shop::new();
    for (mark, content) in [("turn/1", "one\ntwo\n"), ("turn/2", "one\n2\n")] {
        shop.turn("ses-a", "deck", "Edit").write("a", content).end();
        shop.record("ses-a", mark);
    }
    assert_snapshot!(shop.shown(&["changes", "2"]), @r"
    diff --git a/a b/a
    index 814f4a422927b82f5f8a43f8fab6d3839e3983f2..99b356dcd03dde0755c749bcd4cae4b2b73a8fa8 100644
    --- a/a
    +++ b/a
    @@ -1,2 +1,2 @@
     one
    -two
    +2
    ");
    assert_snapshot!(shop.shown(&["changes", "1", "--stat"]), @r"
    STATUS    ADDED  REMOVED  FIDELITY  PATH
    modified      ?        ?  unknown   a
    ses-a:1  1 file changed · not exact
    --- stderr
    note: a: Unknown. The journal does not hold its earlier content.
    ");
    assert_eq!(shop.home.run(&["cat", "1", "a", "--strict"]).stdout, "one\ntwo\n");
}

#[test]
fn an_old_journals_long_patch_is_undone() {
    let old = "a line that was there before\n".repeat(100);
    let removed: String = old.lines().map(|line| format!("-{line}\n")).collect();
    let diff = format!("@@ -1,100 +1 @@\n{removed}+new\n");
    let shop = Shop::new();
    let event = json!({"type": "file_change", "path": "a", "kind": "modified", "diff": diff});
    shop.turn("ses-a", "deck", "Edit").write("a", "new\n").event(event).end();
    shop.record("ses-a", "turn/1");
    let file = &shop.home.json(&["changes"])["files"][0];
    assert_eq!((&file["removed"], &file["fidelity"]), (&json!(100), &json!("approximate")));
}

#[test]
fn a_session_in_a_sub_folder_has_paths_from_the_top() {
    let shop = Shop::new();
    shop.git(&["init", "-q"]);
    shop.claude_creates("src", "tax.py", "RATE = 21\n");
    assert_snapshot!(shop.shown(&["changes", "--strict"]), @r"
    diff --git a/src/tax.py b/src/tax.py
    new file mode 100644
    --- /dev/null
    +++ b/src/tax.py
    @@ -0,0 +1 @@
    +RATE = 21
    ");
    assert_eq!(shop.home.run(&["cat", "last", "src/tax.py"]).stdout, "RATE = 21\n");
}

#[test]
fn a_file_outside_the_workspace_is_listed_and_kept_out_of_the_patch() {
    let shop = Shop::new();
    shop.claude_creates("", "../secret", "x\n");
    assert_snapshot!(shop.shown(&["changes"]), @r"
    --- stderr
    note: /home/dev/secret: It is outside the workspace, and not in the patch.
    ");
    assert_eq!(shop.home.run(&["cat", "last", "../secret"]).code, Some(1));
}

#[test]
fn a_sessions_line_counts_are_those_of_its_changes() {
    let shop = Shop::new();
    shop.write("a", "1\n").open("ses-a");
    shop.turn("ses-a", "chat", "Try").write("a", "1\n2\n").write("a", "1\n").end();
    shop.edit("ses-a", "Keep", "a", "2\n3\n");
    let detail = shop.home.json(&["ses-a"]);
    let figures = [&detail["turns"][0], &detail["turns"][1], &detail["totals"]].map(|row| {
        json!([
            row["files_touched"],
            row["lines_added"],
            row["lines_removed"],
            row["line_counts_source"]
        ])
    });
    let changed = json!([1, 2, 1, "changes"]);
    assert_eq!(figures, [json!([0, 0, 0, "changes"]), changed.clone(), changed]);
}

#[test]
fn touching_compares_whole_paths() {
    let shop = Shop::new();
    shop.open("ses-a").edit("ses-a", "One", "src/a.ts", "1");
    shop.open("ses-b").edit("ses-b", "Two", "src/a.tsx", "2");
    shop.open("ses-c").turn("ses-c", "goal", "Three").write("a.ts", "3").end();
    let touching = |path| {
        let rows = shop.home.json(&["sessions", "--touching", path])["sessions"].clone();
        items(&rows).iter().map(|row| row["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let found = ["src/a.ts", "./a.ts", "src/", "src", "../shop2/a.ts"].map(touching);
    assert_eq!(found, ["ses-a", "ses-c", "ses-b ses-a", "", ""]);
}

#[test]
fn a_workspaces_id_leads_to_no_journal_outside_stellas_folder() {
    let shop = Shop::new();
    shop.open("ses-1").edit("ses-1", "Write", "notes", "swordfish\n");
    let shows = || {
        let commands = [&["changes"][..], &["cat", "last", "notes"]];
        commands.map(|args| shop.shown(args).contains("swordfish"))
    };
    assert_eq!(shows(), [true; 2]);

    let private = shop.home.path.join("private");
    fs::rename(shop.journal(), private.with_extension("git")).unwrap();
    for id in ["../../private", private.to_str().unwrap()] {
        shop.write(".stella/private/local-id.json", json!({"id": id}).to_string());
        assert_eq!(shows(), [false; 2], "{id}");
        assert!(shop.shown(&["changes"]).contains("could lead to another folder"));
    }
}
