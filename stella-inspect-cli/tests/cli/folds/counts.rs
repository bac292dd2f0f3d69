use insta::assert_snapshot;
use serde_json::json;

use crate::support::Home;
use crate::transcript::{SONNET, Transcript};

/// A turn of edits and tests, a clean turn, and a turn with a denial and a compaction.
fn home() -> Home {
    let home = Home::new();
    let bash = |command| json!({"command": command});
    let mut session = Transcript::new('a', "2026-03-01T10:00:00Z").prompt("Fix the cart");
    for attempt in 1..=4 {
        let edit =
            json!({"file_path": "/home/dev/shop/cart.py", "old_string": "a", "new_string": "b"});
        let failure = (attempt < 4).then_some("Exit code 1");
        session = session.tool("Edit", edit, None).tool("Bash", bash("make test"), failure);
    }
    let denial = "Permission to use Bash with command git push has been denied.";
    session
        .reply("1", SONNET, (1000, 0))
        .wait(600)
        .prompt("Thanks")
        .reply("2", SONNET, (1000, 0))
        .prompt("Ship it")
        .tool("Bash", bash("cd src && git status"), None)
        .tool("Bash", bash("git push"), Some(denial))
        .compact(9_000, 2_000)
        .reply("3", SONNET, (1000, 0))
        .save(&home);
    home
}

#[test]
fn tendencies_say_what_is_not_recorded_and_list_only_bad_turns() {
    let home = home();
    assert_snapshot!(home.run(&["tendencies"]), @r"
    1 session · 3 turns

    TENDENCY               COUNT  DETAIL
    retries                    ?  not recorded
    retries exhausted          0
    usage incomplete           ?  not recorded
    provider fallback          ?  not recorded
    loops                      ?  not recorded
    loop aborts                ?  not recorded
    budget denied              ?  not recorded
    tool denials               1
    policy                     ?  not recorded
    compactions                1
    tokens reclaimed       7,000
    speculation discarded      ?  not recorded
    steered                    0
    interrupts                 0

    WORST TURNS  STARTED           OUTCOME    INCIDENTS                      PROMPT
    aaaaaaaa:3   2026-03-01 20:00  completed  tool denials 1, compactions 1  Ship it
    ");
    let clean = home.json(&["tendencies", "last:2"]);
    assert_eq!(
        json!([clean["retries"], clean["compactions"], clean["worst_turns"]]),
        json!([null, 0, []])
    );
}

#[test]
fn tools_show_errors_sequences_and_denials_with_addresses() {
    assert_snapshot!(home().run(&["tools"]), @r"
    TOOL  CALLS  ERRORS   P50   P90   P99   MAX  OUTPUT  LAST ERROR    SLOWEST
    Bash      6       4  1.0s  1.0s  1.0s  1.0s    98 B  aaaaaaaa:3:2  aaaaaaaa:3:2
    Edit      4       0  1.0s  1.0s  1.0s  1.0s     8 B                aaaaaaaa:1:7

    SEQUENCE     TIMES  LATEST
    Edit → Bash      4  aaaaaaaa:1:7
    Bash → Edit      3  aaaaaaaa:1:6

    DENIED         TIMES  LATEST        REASON
    Bash git push      1  aaaaaaaa:3:2  Permission to use Bash with command git push has been denied.
    ");
}

#[test]
fn a_sequence_can_be_longer_but_not_a_single_step() {
    let home = home();
    let reply = home.json(&["tools", "--length", "4", "--min-count", "3"]);
    assert_eq!(reply["sequences"][0]["sequence"], "Edit → Bash → Edit → Bash");
    assert_eq!(home.run(&["tools", "--length", "1"]).code, Some(2));
}

#[test]
fn signals_name_the_reworked_file_and_know_no_commits_without_a_repository() {
    let home = home();
    assert_snapshot!(home.run(&["signals"]), @r"
    SESSION   AGENT   EVENTS  TOOLS  ERRORS  RATE  EDITS  GIT  COMMITS  SKILLS  MINUTES  ALSO
    aaaaaaaa  claude      37     10       4   40%      4    1        ?       0      0.4  rework

    REWORKED  EDITS  FROM
    cart.py       4  aaaaaaaa:1:1
    ");
    assert_eq!(home.json(&["signals", "--rework-edits", "5"])["sessions"][0]["has_rework"], false);
}

#[test]
fn git_is_found_at_the_end_of_a_long_command() {
    let home = Home::new();
    let command = json!({"command": format!("echo {} > notes && git add notes", "a".repeat(5000))});
    Transcript::new('a', "2026-03-01T10:00:00Z")
        .prompt("Go")
        .tool("Bash", command, None)
        .save(&home);
    assert_eq!(home.json(&["signals"])["sessions"][0]["git_count"], 1);
}

#[test]
fn with_no_records_each_answer_is_empty_and_says_where_it_looked() {
    let home = Home::new();
    for command in ["tendencies", "tools", "usage", "cache", "signals"] {
        let run = home.run(&[command]);
        assert!(run.code == Some(0) && run.stderr.contains("$HOME/.claude"), "{command}: {run}");
    }
}

#[test]
fn a_recipe_prints_as_a_draft_skill_whose_fence_holds() {
    let home = Home::new();
    for letter in ['a', 'b'] {
        let run = |it: Transcript, line| it.tool("Bash", json!({"command": line}), None);
        let start = Transcript::new(letter, "2026-03-01T08:00:00Z").prompt("Ship it");
        run(run(start, "npm run build"), "git commit -m '```\u{1b}'").save(&home);
    }
    let recipes = &home.json(&["tools", "--recipes"])["recipes"];
    assert_eq!(recipes[0]["commands"], json!(["npm run build", "git commit -m"]));
    let skill = home.run(&["tools", "--recipes", "--format", "markdown"]).stdout;
    assert!(skill.starts_with("---\nname: npm-run-git-commit\n"), "{skill}");
    assert!(skill.ends_with("\n````\n") && !skill.contains('\u{1b}'), "{skill}");
    assert_eq!(home.json(&["tools", "--by", "command"])["rows"][0]["name"], "git commit");
}
