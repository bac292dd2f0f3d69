use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Home, items};
use crate::transcript::{OPUS, SONNET, Transcript};

/// One session that runs over midnight UTC, and one on a model that has no price.
fn home() -> Home {
    let home = Home::new();
    Transcript::new('a', "2026-03-01T23:30:00Z")
        .prompt("Fix the cart")
        .reply("1", SONNET, (0, 100_000))
        .wait(60)
        .prompt("=Now the menu")
        .reply("2", OPUS, (100_000, 20_000))
        .save(&home);
    let unpriced = Transcript::new('b', "2026-03-02T12:00:00Z").prompt("Hello");
    unpriced.reply("3", "in-house-1", (0, 9_900)).save(&home);
    home
}

fn column(reply: &Value, key: &str) -> Value {
    items(&reply["rows"]).iter().map(|row| row[key].clone()).collect()
}

#[test]
fn an_unpriced_model_makes_the_cost_a_lower_bound() {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"prices of \d{4}-\d\d-\d\d", "prices of DATE");
    let _bound = settings.bind_to_scope();
    assert_snapshot!(home().run(&["usage", "--by", "model"]), @r"
    MODEL              CALLS    INPUT  CACHE READ  CACHE WRITE  OUTPUT      COST  SOURCE    SHARE
    claude-sonnet-4-6      1  100,000           0      100,000     100   $0.3765  priced    ██████████
    claude-opus-4-6        1  120,000     100,000       20,000     100   $0.1775  priced    ████▊
    in-house-1             1    9,900           0        9,900     100         ?  unpriced
    total                  3  229,900     100,000      129,900     300  ≥$0.5540  mixed
    --- stderr
    note: priced at list prices of DATE, not by any subscription
    note: the cost leaves out 10,000 tokens for want of a price for in-house-1; --prices FILE gives one
    ");
}

#[test]
fn days_are_those_of_the_users_zone() {
    let home = home();
    let days = |zone| {
        let run = home.finish(home.command().env("TZ", zone).args(["usage", "--format", "json"]));
        column(&serde_json::from_str(&run.stdout).unwrap(), "calls")
    };
    assert_eq!(
        [days("UTC"), days("PST8"), days("JST-9")],
        [json!([1, 2]), json!([2, 1]), json!([3])]
    );
}

#[test]
fn a_window_keeps_calls_and_not_whole_sessions() {
    let reply = home().json(&[
        "usage",
        "--by",
        "call",
        "--since",
        "2026-03-02",
        "--until",
        "2026-03-02T06:00",
    ]);
    assert_eq!(column(&reply, "address"), json!(["aaaaaaaa-0000-4000-8000-000000000000:2:1"]));
    assert_eq!(
        (&reply["totals"]["calls"], &reply["totals"]["cost_usd"]),
        (&json!(1), &json!(0.1775))
    );
}

#[test]
fn a_limit_cuts_the_oldest_rows_and_not_the_total() {
    let reply = home().json(&["usage", "--limit", "1"]);
    assert_eq!(
        json!([column(&reply, "day"), reply["omitted"], reply["totals"]["calls"]]),
        json!([["2026-03-02"], 1, 3])
    );
}

#[test]
fn csv_has_whole_figures_and_each_calls_file_and_line() {
    let home = home();
    assert_snapshot!(home.run(&["usage", "aaaaaaaa", "--by", "turn", "--format", "csv"]), @r"
    address,calls,input_tokens,cache_read_tokens,cache_write_tokens,output_tokens,cost_usd,cost_source,unpriced_tokens,at,agent,prompt,cost_is_lower_bound
    aaaaaaaa-0000-4000-8000-000000000000:1,1,100000,0,100000,100,0.3765,priced,0,2026-03-01T23:30:02Z,claude,Fix the cart,false
    aaaaaaaa-0000-4000-8000-000000000000:2,1,120000,100000,20000,100,0.1775,priced,0,2026-03-02T00:30:04Z,claude,'=Now the menu,false
    ");
    assert_snapshot!(home.run(&["usage", "aaaaaaaa:2:1", "--by", "call", "--format", "csv"]), @r"
    address,calls,input_tokens,cache_read_tokens,cache_write_tokens,output_tokens,cost_usd,cost_source,unpriced_tokens,at,model,agent,role,response_id,file,line,execution_id,seq,cost_is_lower_bound
    aaaaaaaa-0000-4000-8000-000000000000:2:1,1,120000,100000,20000,100,0.1775,priced,0,2026-03-02T00:30:04Z,claude-opus-4-6,claude,worker,msg_2,$HOME/.claude/projects/-home-dev-shop/aaaaaaaa-0000-4000-8000-000000000000.jsonl,4,,,false
    ");
}

#[test]
fn a_reply_that_two_sessions_hold_counts_in_the_older() {
    let home = home();
    let copy = Transcript::new('c', "2026-03-05T00:00:00Z").prompt("Again").reply(
        "1",
        SONNET,
        (0, 100_000),
    );
    copy.prompt("And more").reply("4", SONNET, (0, 500)).save(&home);
    let reply = home.json(&["usage", "--by", "call"]);
    assert_eq!(column(&reply, "response_id"), json!(["msg_1", "msg_2", "msg_3", "msg_4"]));
    assert_eq!(reply["rows"][0]["address"], "aaaaaaaa-0000-4000-8000-000000000000:1:1");
    assert_eq!(reply["duplicate_calls"], 1);
}

/// Saves `chat`, which is session `a`, as session `c` with no line of the same id.
fn save_copy(home: &Home, chat: &Transcript) {
    let path = ".claude/projects/-home-dev-shop/cccccccc-0000-4000-8000-000000000000.jsonl";
    home.write(path, chat.text().replace("aaaaaaaa-0000", "cccccccc-0000"));
}

fn refused() -> Transcript {
    let refusal = "The user doesn't want to proceed with this tool use";
    let chat = Transcript::new('a', "2026-03-01T08:00:00Z").prompt("Test it").compact(900, 100);
    chat.tool("Bash", json!({"command": "make"}), Some(refusal)).reply("1", SONNET, (0, 9))
}

#[test]
fn a_transcript_that_was_copied_by_hand_adds_no_tool_call_and_no_incident() {
    let home = Home::new();
    refused().save(&home);
    let alone = home.json(&["tendencies"]);
    save_copy(&home, &refused());
    assert_eq!(home.json(&["usage"])["duplicate_calls"], 2);
    assert_eq!(column(&home.json(&["tools"]), "calls"), json!([1]));
    let both = home.json(&["tendencies"]);
    for key in ["turns", "compactions", "worst_turns"] {
        assert_eq!(both[key], alone[key], "{key}");
    }
    assert_eq!(items(&both["worst_turns"]).len(), 1);
}

#[test]
fn a_session_that_the_window_leaves_out_takes_no_call_from_its_copy() {
    let home = Home::new();
    let later = |chat: Transcript, days: i64, id| {
        chat.wait(days * 24 * 60).prompt("On").reply(id, SONNET, (0, 9))
    };
    later(refused(), 9, "2").save(&home);
    save_copy(&home, &later(later(refused(), 4, "3"), 15, "4"));
    let tools = home.json(&["tools", "--since", "2026-03-04", "--until", "2026-03-06"]);
    assert_eq!(column(&tools, "calls"), json!([1]));
}

#[test]
fn a_file_of_prices_overrides_model_by_model_in_utf_8_or_16() {
    let home = home();
    let rates = r#"{"rates": {"in-house-1": {"input": 1, "output": 1}, "claude-opus-4-6": null}}"#;
    home.write("shop/8.json", rates);
    let units =
        format!("\u{feff}{rates}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    home.write("shop/16.json", units);
    for file in ["8.json", "16.json"] {
        let reply = home.json(&["usage", "--by", "call", "--prices", file]);
        assert_eq!(column(&reply, "cost_usd"), json!([0.3765, null, 0.01]));
    }
}

#[test]
fn a_bad_file_of_prices_is_named_with_its_fault() {
    let home = home();
    home.write("shop/bad.json", r#"{"rates": {"m": {"input": "n/a", "output": 15}}}"#);
    assert_snapshot!(home.run(&["usage", "--prices", "bad.json"]), @r#"
    --- stderr
    error: bad.json: the rates of `m` are wrong: `n/a` is not a number such as 0.25
    hint: give USD per million tokens, as in {"rates": {"MODEL": {"input": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15}}}, or LiteLLM's table
    --- exit 1
    "#);
    let missing = home.run(&["usage", "--prices", "none.json"]);
    assert!(missing.stderr.starts_with("error: none.json: cannot read the prices"), "{missing}");
}

#[test]
fn every_command_counts_a_copied_transcript_in_its_original() {
    let home = Home::new();
    let start = |letter| {
        Transcript::new(letter, "2026-03-01T08:00:00Z").prompt("Hi").reply(
            "1",
            SONNET,
            (0, 100_000),
        )
    };
    start('b').save(&home);
    start('a').prompt("More").reply("2", OPUS, (100_000, 20_000)).save(&home);
    let rows = home.json(&["sessions", "--all"]);
    let costs = items(&rows["sessions"]).iter().map(|row| row["cost_usd"].clone());
    assert_eq!(Vec::from_iter(costs), [0.1775, 0.3765]);
    let cost = |args: &[&str]| home.json(args)["totals"]["cost_usd"].clone();
    assert_eq!(cost(&["usage", "--all"]), 0.554);
    assert_eq!([cost(&["aaaaaaaa"]), cost(&["usage", "aaaaaaaa"])], [0.1775; 2]);
    assert_eq!([cost(&["bbbbbbbb"]), cost(&["usage", "bbbbbbbb"])], [0.3765; 2]);
}

#[test]
fn a_lost_record_makes_its_sessions_rows_and_the_total_lower_bounds() {
    let home = Home::new();
    let day = |letter, start| Transcript::new(letter, start).prompt("Hi");
    day('a', "2026-03-01T08:00:00Z").reply("1", SONNET, (0, 100_000)).save(&home);
    let whole = day('b', "2026-03-02T08:00:00Z").reply("2", SONNET, (0, 100_000)).text();
    let torn = r#"{"type":"assistant","message":{"id":"msg_3","usage":{"input_tok"#;
    home.write(
        ".claude/projects/-home-dev-shop/bbbbbbbb-0000-4000-8000-000000000000.jsonl",
        whole + torn,
    );
    let reply = home.json(&["usage"]);
    assert_eq!(column(&reply, "cost_is_lower_bound"), json!([false, true]));
    assert_eq!(reply["totals"]["cost_is_lower_bound"], true);
    assert!(home.run(&["usage"]).stdout.contains("≥$0.7530"));
    assert_eq!(home.json(&["bbbbbbbb"])["turns"][0]["cost_is_lower_bound"], true);
}

#[test]
fn a_workspace_is_a_project_and_a_folder_keeps_the_split() {
    let home = Home::new();
    for (letter, folder) in [('a', "shop"), ('b', "shop/src"), ('c', "shop/.worktrees/gone")] {
        let start = Transcript::new(letter, "2026-03-01T08:00:00Z").within(folder).prompt("Hi");
        start.reply(&letter.to_string(), SONNET, (0, 1_000)).save(&home);
    }
    let by = |by| home.json(&["usage", "--all", "--by", by]);
    assert_eq!(column(&by("workspace"), "workspace"), json!(["/home/dev/shop"]));
    assert_eq!(column(&by("folder"), "calls"), json!([1, 1, 1]));
}

#[test]
fn two_groupings_give_a_row_for_each_pair_in_the_order_of_the_first() {
    let home = home();
    let reply = home.json(&["usage", "--by", "day,model"]);
    assert_eq!(reply["by"], "day,model");
    assert_eq!(column(&reply, "day"), json!(["2026-03-01", "2026-03-02", "2026-03-02"]));
    assert_eq!(column(&reply, "model"), json!([SONNET, OPUS, "in-house-1"]));
    let reply = home.json(&["usage", "--by", "session,day"]);
    assert_eq!(column(&reply, "title"), json!(["Fix the cart", "Fix the cart", "Hello"]));
    for wrong in ["day,day", "day,call", "agent,session", "day,model,agent", "days"] {
        assert_eq!(home.run(&["usage", "--by", wrong]).code, Some(2), "{wrong}");
    }
}
