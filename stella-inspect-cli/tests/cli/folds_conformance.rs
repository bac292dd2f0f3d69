//! `usage`, `cache`, `tendencies` and `tools` against the recordings of the real agents.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Home, RECORDINGS, expected, expected_lines, fixture, items, text};

const GROUPINGS: [&str; 9] =
    ["day", "week", "month", "model", "agent", "workspace", "session", "turn", "call"];

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn ledger(name: &str) -> Vec<Value> {
    expected_lines(name, "ledger.jsonl")
}

/// A ledger's token buckets under the keys of a reply.
fn as_reported(tokens: &Value) -> [(&'static str, u64); 4] {
    let sum = |keys: &[&str]| keys.iter().map(|key| number(&tokens[key])).sum::<u64>();
    let written = sum(&["cache_write", "cache_write_5m", "cache_write_1h"]);
    [
        ("input_tokens", sum(&["input", "cache_read"]) + written),
        ("cache_read_tokens", sum(&["cache_read"])),
        ("cache_write_tokens", written),
        ("output_tokens", sum(&["output"])),
    ]
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn usage_equals_what_is_on_disk_in_every_grouping() {
    for name in &RECORDINGS[1..] {
        let (home, truth) = (Home::recording(name), expected(name, "totals.json"));
        let truth = &truth["all"]["on_disk"];
        for by in GROUPINGS {
            let reply = home.json(&["usage", "--all", "--by", by]);
            let (rows, totals) = (items(&reply["rows"]), &reply["totals"]);
            let others = [("calls", "calls"), ("cache_write_1h_tokens", "cache_write_1h")];
            let others = others.map(|(key, bucket)| (key, number(&truth[bucket])));
            for (key, count) in as_reported(truth).into_iter().chain(others) {
                let sum: u64 = rows.iter().map(|row| number(&row[key])).sum();
                assert_eq!((number(&totals[key]), sum), (count, count), "{name} by {by}: {key}");
            }
            let cost: f64 = rows.iter().filter_map(|row| row["cost_usd"].as_f64()).sum();
            assert!((cost - totals["cost_usd"].as_f64().unwrap()).abs() < 1e-9, "{name} by {by}");
            assert_eq!(reply["duplicate_calls"], 0, "{name}: a reader let a copy through");
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn each_call_is_on_the_line_that_its_row_names() {
    let home = Home::recording("claude-code");
    for row in items(&home.json(&["usage", "--by", "call"])["rows"]) {
        let file = fs::read_to_string(text(&row["file"])).unwrap();
        let line = file.lines().nth(number(&row["line"]) as usize - 1).unwrap();
        assert!(row["response_id"].as_str().is_none_or(|id| line.contains(id)), "{row}");
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn cost_equals_claude_codes_own_figure() {
    let home = Home::recording("claude-code");
    let mut compared = 0;
    for row in items(&home.json(&["usage", "--by", "session"])["rows"]) {
        let file = format!(".claude/projects/-home-dev-shop/{}.jsonl", text(&row["address"]));
        let file = fs::read_to_string(home.path.join(file)).unwrap();
        let mut records = file.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let Some(state) = records.rfind(|record| record["type"] == "cost-state") else { continue };
        let models = || state["modelUsage"].as_object().unwrap().values();
        let theirs = |key: &str| models().map(|model| number(&model[key])).sum::<u64>();
        // A fork's figure includes its parent's calls.
        if theirs("cacheReadInputTokens") == row["cache_read_tokens"] {
            // The end of a cut reply is in no record. Those were Sonnet's, at $15 a million.
            let unrecorded =
                (theirs("outputTokens") - number(&row["output_tokens"])) as f64 * 15e-6;
            let gap = state["totalCostUSD"].as_f64().unwrap() - row["cost_usd"].as_f64().unwrap();
            assert!((gap - unrecorded).abs() < 1e-9, "{row} against {state}");
            compared += 1;
        }
    }
    assert_eq!(compared, 4);
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn the_embedded_prices_give_claude_codes_recordings_the_cost_that_theirs_do() {
    let theirs = fixture("claude-code/prices.json");
    for name in RECORDINGS.iter().filter(|name| name.starts_with("claude")) {
        let home = Home::recording(name);
        let overridden = home.json(&["usage", "--prices", theirs.to_str().unwrap()]);
        assert_eq!(home.json(&["usage"])["totals"], overridden["totals"], "{name}");
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn stellas_reflections_count_in_the_total_with_no_address() {
    let home = Home::recording("stella");
    let reply = home.json(&["usage", "--by", "session"]);
    let cost = |rows: &Value, listed: bool| -> f64 {
        let has_session = |row: &&Value| row["address"].is_string() || row["id"].is_string();
        let rows = items(rows).iter().filter(|row| has_session(row) == listed);
        rows.map(|row| row["cost_usd"].as_f64().unwrap()).sum()
    };
    let theirs = cost(&expected("stella", "shop/api/sessions.json")["sessions"], true);
    assert!((cost(&reply["rows"], true) - theirs).abs() < 1e-9);
    let share = cost(&reply["rows"], false) / reply["totals"]["cost_usd"].as_f64().unwrap();
    assert!((0.2..0.3).contains(&share), "{share}");
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn tendencies_agree_with_stellas_for_every_execution() {
    let home = Home::recording("stella");
    let mut compared = 0;
    for file in fs::read_dir(fixture("stella/expected/shop/api")).unwrap() {
        let file = file.unwrap().file_name().into_string().unwrap();
        let Some(id) = file.strip_prefix("tendencies-e") else { continue };
        let id = id.trim_end_matches(".json");
        if id.parse::<u32>().unwrap() > 53 {
            // Stella answers with zeros for an execution that does not exist.
            assert_eq!(home.run(&["tendencies", id]).code, Some(1));
            continue;
        }
        let ours = home.json(&["tendencies", id]);
        for (key, theirs) in expected("stella", &format!("shop/api/{file}")).as_object().unwrap() {
            assert_eq!(&ours[key], theirs, "execution {id}: {key}");
        }
        compared += 1;
    }
    assert!(compared >= 32, "{compared}");
    assert_eq!(home.json(&["tendencies", "1"])["worst_turns"], json!([]), "routine verdicts");
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn tools_agree_with_stellas_but_for_the_call_that_never_finished() {
    let ours = Home::recording("stella").json(&["tools"]);
    let mut theirs = expected("stella", "shop/api/tools.json");
    // Stella counts it as 0 ms, which drags the median of `bash` down to 29.
    theirs[0]["p50_ms"] = json!(31);
    assert_eq!(items(&ours["rows"]).len(), items(&theirs).len());
    for (ours, theirs) in items(&ours["rows"]).iter().zip(items(&theirs)) {
        for (key, value) in theirs.as_object().unwrap() {
            assert_eq!(&ours[key], value, "{}: {key}", theirs["name"]);
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn the_retried_429s_are_found_where_they_are_recorded_and_unknown_elsewhere() {
    for name in RECORDINGS {
        let reply = Home::recording(name).json(&["tendencies", "--limit", "0"]);
        let retried = items(&reply["worst_turns"])
            .iter()
            .find(|t| t["counts"]["retries"].is_u64() && t["outcome"] == "completed");
        match name {
            "stella" => assert_eq!(retried.unwrap()["execution_id"], 21),
            "claude-code" => {
                assert_eq!(retried.unwrap()["address"], "bf38a956-cda6-49b0-8671-5cf98eebf09b:3");
            }
            _ => assert_eq!(reply["retries"], Value::Null, "{name}"),
        }
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn the_drifted_system_prompt_of_execution_16_is_shown() {
    let home = Home::recording("stella");
    let reply = home.json(&["cache", "16"]);
    let [row] = items(&reply["rows"]) else { panic!("{reply}") };
    assert_eq!(row["address"], home.json(&["16"])["rows"][0]["address"]);
    assert_eq!((text(&row["cause"]), number(&row["lost_tokens"])), ("system_changed", 491 - 128));
    let diff = home.run(&["16", "--step", "0", "--diff", "--only", "system"]).stdout;
    let added = items(&row["first_change"]["lines"]).iter().find(|line| line["op"] == "add");
    assert!(diff.contains(&format!("\n+{}\n", text(&added.unwrap()["text"]))));
    assert_eq!(home.json(&["cache", "1"])["rows"], json!([]));
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn every_model_switch_that_the_server_saw_is_a_miss_of_that_call() {
    for name in RECORDINGS.iter().filter(|name| name.starts_with("c")) {
        let input = |request: &Value| as_reported(&request["tokens"])[0].1;
        let (mut latest, mut planted) = (BTreeMap::new(), Vec::new());
        for request in
            ledger(name).iter().filter(|r| r["kind"] == "main" && r["usage_on_disk"] == true)
        {
            let previous = latest.insert(text(&request["session"]), request);
            let Some(previous) = previous.filter(|p| p["model"] != request["model"]) else {
                continue;
            };
            let shared = input(request).min(input(previous));
            let lost = shared.saturating_sub(number(&request["tokens"]["cache_read"]));
            planted.extend((lost >= 256).then(|| input(request)));
        }
        let reply = Home::recording(name).json(&["cache", "--limit", "0"]);
        let switches = items(&reply["rows"]).iter().filter(|row| row["cause"] == "model_changed");
        let mut found: Vec<_> = switches.map(|row| number(&row["input_tokens"])).collect();
        found.sort_unstable();
        planted.sort_unstable();
        assert!(!found.is_empty() && found == planted, "{name}: {found:?} against {planted:?}");
    }
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn the_model_switch_is_at_its_address_and_the_clean_turns_raise_nothing() {
    let home = Home::recording("claude-code");
    let reply = home.json(&["cache", "bf38a956"]);
    let row = &reply["rows"][0];
    assert_eq!(row["address"], "bf38a956-cda6-49b0-8671-5cf98eebf09b:3:1");
    assert_eq!((text(&row["cause"]), number(&row["lost_tokens"])), ("model_changed", 24_364));
    // Opus writes the cache at $6.25 a million tokens, and reads it at $0.50.
    assert_eq!(row["cost_usd"], 0.140_093);
    for clean in ["bf38a956:1", "bf38a956:2", "f4a9f636"] {
        assert_eq!(home.json(&["cache", clean])["rows"], json!([]), "{clean}");
    }
}
