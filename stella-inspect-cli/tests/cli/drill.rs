//! From the list of turns down to one call, and the ways to get lost on the way.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Home, items};
use crate::transcript::{SONNET, Transcript, shop};

fn session(home: &Home, lines: &[&str]) -> String {
    let run = |line: &&str| {
        let args: Vec<_> = line.split_whitespace().collect();
        format!("$ inspect {line}\n{}\n", home.run(&args).to_string().trim_end())
    };
    lines.iter().map(run).collect::<Vec<_>>().join("\n")
}

/// Keeps the snapshots from listing every agent.
fn without_later_agents() -> impl Drop {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"gemini, astra(,\s[a-z]+)*", "gemini, astra, …");
    settings.add_filter(r"\s\(--full\sshows\swhere\)", " (--full shows where)");
    settings.bind_to_scope()
}

#[test]
fn the_descent_reads_well() {
    let _agents = without_later_agents();
    let lines =
        ["", "sessions", "aaaa", "aaaa:1", "aaaa:1:2", "aaaa:2 --diff", "search cart", "sources"];
    assert_snapshot!(session(&shop(), &lines));
}

#[test]
fn each_error_says_what_to_try() {
    let _agents = without_later_agents();
    let lines = [
        "zzz",
        "000000000000",
        "00-000000000000",
        "aaaa:9",
        "aaaa:1:9",
        "aaaa:0",
        "16",
        "aaaa --step 0",
        "aaaa --diff second",
        "sesions",
        "--agent nobody",
        "--since someday",
        "aaaa:1:1 --format csv",
        "search -E (",
        "sessions -C /nowhere/else",
    ];
    assert_snapshot!(session(&shop(), &lines));
}

#[test]
fn what_was_not_recorded_is_never_shown_as_unchanged() {
    let home = shop();
    for only in ["system", "tools"] {
        let reply = home.json(&["aaaa", "--diff", "--only", only]);
        assert_eq!([&reply["changed"], &reply["added"]], [&Value::Null; 2]);
        assert_eq!(reply["fidelity"], "unknown");
    }
}

#[test]
fn the_reply_names_the_baseline_that_was_really_used() {
    let home = shop();
    let base = |args: &str| {
        let reply = home.json(&args.split(' ').collect::<Vec<_>>());
        let address = reply["base_address"].as_str().map(|a| format!("{}{}", &a[..1], &a[36..]));
        (reply["base"].as_str().unwrap().to_owned(), address.unwrap_or_default())
    };
    for (args, word, address) in [
        ("aaaa:2:1 --diff", "prev", "a:1:4"),
        ("--diff aaaa:2:1", "prev", "a:1:4"),
        ("aaaa:2:1 --diff first", "first", "a:1:1"),
        ("aaaa:2:1 --diff prompt", "prompt", ""),
        ("aaaa:1:1 --diff", "prompt", ""),
        ("aaaa:2:1 --against bbbb", "against", "b:1:1"),
    ] {
        assert_eq!(base(args), (word.to_owned(), address.to_owned()), "{args}");
    }
}

#[test]
fn bare_diff_is_of_the_newest_call_even_if_another_session_spoke_later() {
    let home = shop();
    Transcript::new('c', "2026-03-09T08:00:00Z").prompt("No reply yet").save(&home);
    assert!(home.json(&["--diff"])["address"].as_str().unwrap().starts_with("bbbb"));
    assert!(home.json(&["last"])["id"].as_str().unwrap().starts_with("cccc"));
}

#[test]
fn every_address_is_accepted_back() {
    let home = shop();
    for args in [&[][..], &["aaaa:1"], &["search", "cart"]] {
        for row in items(&home.json(args)["rows"]) {
            assert_eq!(home.json(&[row["address"].as_str().unwrap()])["address"], row["address"]);
        }
    }
}

#[test]
fn a_transcript_from_elsewhere_is_addressed_by_its_path() {
    let home = shop();
    let chat = Transcript::new('a', "2026-03-01T08:00:00Z").prompt("<command-name> is a tag");
    let path = home.write("copies/chat.jsonl", chat.text()).display().to_string();
    let reply = home.json(&[&path]);
    assert!(reply["id"].as_str().unwrap().starts_with("aaaaaaaa-"));
    assert_eq!(reply["turns"][0]["address"], format!("{path}:1"));
    assert_eq!(home.json(&[&format!("{path}:1")])["prompt"], "<command-name> is a tag");
}

#[cfg(feature = "stella")]
#[test]
fn a_store_that_is_no_database_gets_one_sentence() {
    let home = Home::new();
    home.write(
        "shop/.stella/private/store.db",
        "Not a database, but long enough for a header.\n".repeat(9),
    );
    let run = home.run(&["1", "--diff"]);
    assert_eq!((run.code, run.stderr.lines().count()), (Some(1), 1), "{run}");
    assert!(run.stderr.contains("store.db: not a SQLite database; restore it"), "{run}");
}

#[cfg(feature = "stella")]
#[test]
fn a_session_whose_store_cannot_be_read_has_no_counts() {
    let home = Home::new();
    let record = r#"{"id": "ses-1-1", "pid": 0, "workspace": "/home/dev/shop", "status": "complete",
        "title": "Hello", "started_at_ms": 1, "updated_at_ms": 2}"#;
    home.write(".stella/sessions/ses-1-1.json", record);
    let counts = || {
        let row = &home.json(&["sessions"])["sessions"][0];
        ["turns", "resolved", "lines_added", "skill_uses"].map(|key| row[key].as_u64())
    };
    assert_eq!(counts(), [Some(0); 4]);
    home.write("shop/.stella/private/store.db", "Not a database.\n".repeat(30));
    assert_eq!(counts(), [None; 4]);
    assert_eq!(home.run(&["usage"]).stdout, "No calls can be counted.\n");
}

#[cfg(feature = "gemini")]
#[test]
fn a_chat_that_is_cut_short_before_any_turn_has_no_count_of_turns() {
    let home = Home::new();
    home.write(".gemini/tmp/shop/chats/session-1.json", r#"{"sessionId": "s", "messages": [{"#);
    let reply = home.json(&["sessions", "--all"]);
    assert_eq!(reply["sessions"][0].get("turns"), Some(&serde_json::Value::Null));
}

#[test]
fn a_workspace_takes_in_its_sub_folders_and_worktrees_but_no_nested_repository() {
    let home = Home::new();
    home.write("shop/.git/worktrees/fix/gitdir", "/home/dev/shop-fix/.git\n");
    home.write("shop/.git/worktrees/fix/commondir", "../..\n");
    home.write("shop-fix/.git", "gitdir: /home/dev/shop/.git/worktrees/fix\n");
    home.write("shop/vendor/.git/HEAD", "");
    home.write("shop/src/cart.py", "");
    home.write("notes/drafts/plan.md", "");
    let folders = ["shop", "shop/src", "shop-fix", "shop/vendor", "notes", "gone"];
    for (letter, folder) in ('a'..).zip(folders) {
        Transcript::new(letter, "2026-03-01T08:00:00Z").within(folder).prompt("Hello").save(&home);
    }
    let found = |folder: &str| {
        let reply = home.json(&["sessions", "-C", folder]);
        let ids = items(&reply["sessions"]).iter().map(|row| row["id"].as_str().unwrap());
        ids.rev().map(|id| &id[..1]).collect::<String>()
    };
    let asked =
        ["src", "../shop-fix", "/home/dev/shop", "vendor", "../notes/drafts", "/home/dev/gone"];
    assert_eq!(asked.map(found), ["abc", "abc", "abc", "d", "e", "f"]);
    assert_eq!(home.json(&["eeee"])["workspace"], "/home/dev/notes");
}

#[test]
fn a_window_keeps_whole_sessions_that_were_active_in_it() {
    let home = Home::new();
    let idle_for_a_week =
        Transcript::new('a', "2026-03-01T23:30:00Z").prompt("One").wait(7 * 24 * 60);
    idle_for_a_week.prompt("Two").save(&home);
    let turns = |zone, day| {
        let args = ["sessions", "--since", day, "--until", day, "--format", "json"];
        let reply = home.finish(home.command().env("TZ", zone).args(args));
        serde_json::from_slice::<Value>(&reply.bytes).unwrap()["sessions"][0]["turns"].as_u64()
    };
    let asked = [("UTC", "2026-03-01"), ("UTC", "2026-03-02"), ("JST-9", "2026-03-02")];
    assert_eq!(asked.map(|(zone, day)| turns(zone, day)), [Some(2), None, Some(2)]);
}

#[test]
fn every_cut_is_announced_and_full_lifts_it() {
    let home = Home::new();
    let log: String = (1..=400).map(|n| format!("line {n} of the log\n")).collect();
    let chat = Transcript::new('a', "2026-03-01T08:00:00Z").prompt("Run it");
    chat.tool("Bash", json!({"command": "make"}), Some(&log)).prompt("And again").save(&home);
    assert!(home.run(&["last:1"]).stdout.contains("… 390 more lines (--full)"));
    assert!(home.run(&["last:1", "--full"]).stdout.contains("line 200 of the log"));
    assert_eq!(home.json(&["last:1"])["events"][1]["output"], log);
    assert!(
        home.run(&["--limit", "1"]).stdout.ends_with("… 1 earlier turn (--limit 0 shows all)\n")
    );
}

#[test]
fn search_reads_decoded_text_newest_first() {
    let home = Home::new();
    let chat = Transcript::new('a', "2026-03-01T08:00:00Z").prompt("Print \"Café\" please");
    let chat =
        chat.tool("Bash", json!({"command": "echo \"café\""}), None).reply("m", SONNET, (0, 9));
    home.write(".claude/projects/-home-dev-shop/aaaa.jsonl", chat.text().replace('é', r"\u00e9"));
    let fields = |args: &[&str]| {
        let reply = home.json(&[&["search"], args].concat());
        items(&reply["rows"])
            .iter()
            .map(|row| row["field"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(fields(&["\"café\""]), ["tool_input", "prompt"]);
    assert_eq!(fields(&["\"Café"]), ["prompt"]);
    assert_eq!(fields(&["-E", "^do.e\\.$"]), ["reply"]);
    assert_eq!(fields(&["command"]), [""; 0]);
}

#[test]
fn colour_is_as_git_has_it() {
    let home = shop();
    let is_coloured = |args: &str| {
        let run = home.finish(home.command().env("NO_COLOR", "1").args(args.split(' ')));
        assert_eq!(run.code, Some(0), "{run}");
        run.stdout.contains('\u{1b}')
    };
    let asked = ["last", "--color last", "--color always last", "last --color --color=never"];
    assert_eq!(asked.map(is_coloured), [false, true, true, false]);
}

#[test]
fn each_help_has_examples() {
    let home = Home::new();
    let help = home.run(&["--help"]).stdout;
    let listed = help.lines().take_while(|line| *line != "Arguments:");
    let names = listed.filter(|line| line.starts_with("  ") && !line.starts_with("   "));
    let names: Vec<_> = names.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(help.contains("Examples:") && names.len() > 12, "{help}");
    for name in names {
        assert!(home.run(&[name, "--help"]).stdout.contains("Examples:"), "{name}");
    }
}

#[test]
fn the_prompt_is_a_baseline_only_for_the_messages_of_the_user() {
    let home = shop();
    let removed = |args: &str| home.json(&Vec::from_iter(args.split(' ')))["removed"].as_u64();
    assert_eq!(removed("aaaa:1:2 --diff prompt --only assistant"), Some(0));
    assert_eq!(removed("aaaa:1:2 --diff prompt --only tool"), Some(0));
    assert_eq!(home.json(&["aaaa:1:1", "--diff", "--only", "assistant"])["changed"], false);
    // The heading is added, and the prompt is on both sides.
    assert_eq!(home.json(&["aaaa:1:1", "--diff", "prompt", "--only", "user"])["added"], 1);
}

#[test]
fn retries_that_are_listed_are_counted_even_where_not_all_are_recorded() {
    let home = Home::new();
    let retry = json!({"type": "system", "subtype": "api_error", "error": {"status": 529}});
    let chat = Transcript::new('a', "2026-03-01T08:00:00Z").prompt("Hello").text();
    home.write(".claude/projects/-home-dev-shop/aaaa.jsonl", format!("{chat}{retry}\n"));
    let replay = home.run(&["last:1"]).stdout;
    assert!(replay.contains("\nretries ≥1\n") && replay.contains("(HTTP 529)"), "{replay}");
}

#[test]
fn a_session_does_not_list_the_problems_of_another() {
    let home = shop();
    let folder = home.path.join("shop");
    crate::git::run(&folder, &["init", "--quiet"]);
    crate::git::run(&folder, &["commit", "--allow-empty", "--message", "Start"]);
    let chat = Transcript::new('c', "2026-03-03T08:00:00Z").prompt("Hello").text();
    home.write(".claude/projects/-home-dev-shop/cccc.jsonl", format!("{chat}{{\"type\":\n{chat}"));
    for command in ["commits", "outcomes"] {
        let problems = |target| items(&home.json(&[command, target])["problems"]).len();
        assert_eq!([problems("aaaa"), problems("cccc")], [0, 1], "{command}");
    }
}
