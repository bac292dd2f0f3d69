//! Tokens against the requests that the recordings' servers got.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use stella_sessions::model::{CallRef, Depth, Session};
use stella_sessions::{Catalog, Environment, Scope};
use stella_tendencies::Prices;
use stella_tendencies::tokens::{Attribution, By, Kind};

use crate::support::{Home, RECORDINGS, expected_lines, fixture, items, text};

/// The servers counted one token for this many bytes of a request's JSON.
const BYTES_PER_TOKEN: f64 = 4.0;

/// The recordings that have a ledger, with those of older versions.
fn with_ledgers() -> Vec<String> {
    let within = |folder: &str| {
        let entries = std::fs::read_dir(fixture(folder)).into_iter().flatten();
        Vec::from_iter(entries.map(|it| format!("{folder}/{}", it.unwrap().file_name().display())))
    };
    let agents = within(".");
    let older = agents.iter().flat_map(|agent| within(&format!("{agent}/older")));
    let mut names: Vec<_> = older.chain(agents.clone()).collect();
    names.retain(|name| fixture(name).join("expected/ledger.jsonl").exists());
    names.sort();
    names
}

/// The tool results in a message of any provider.
fn results<'a>(value: &'a Value, found: &mut Vec<&'a Value>) {
    let kind = value["type"].as_str().unwrap_or_default();
    if kind == "tool_result"
        || kind.ends_with("call_output")
        || value["role"] == "tool"
        || value.get("functionResponse").is_some()
    {
        found.push(value);
    } else if let Some(parts) = value["content"].as_array().or(value["parts"].as_array()) {
        parts.iter().for_each(|part| results(part, found));
    }
}

/// The length of a result as it was sent. Reminders that the agent put at its end, and did not
/// record as a part of it, are injected text.
fn own_length(sent: &str, session: &Session) -> usize {
    let Some((start, end)) = sent.find("<system-reminder>").zip(sent.rfind("</system-reminder>"))
    else {
        return sent.len();
    };
    let mut tools = session.turns.iter().flat_map(|turn| turn.tools());
    let tool = tools.find(|(_, tool)| sent.contains(&tool.id));
    let is_own = tool.is_some_and(|(_, tool)| tool.output.as_str().contains("<system-reminder>"));
    sent.len() - if is_own { 0 } else { end + "</system-reminder>".len() - start }
}

fn is_request_of(request: &Value, at: CallRef<'_>) -> bool {
    let counts = request["tokens"].as_object().into_iter().flatten();
    let prompt = counts.filter(|(name, _)| *name == "input" || name.starts_with("cache_"));
    let size: u64 = prompt.filter_map(|(_, count)| count.as_u64()).sum();
    let is_named = at.call.response_id.as_deref().is_some_and(|id| request["response_id"] == id);
    at.call.usage.is_some_and(|usage| usage.input_tokens == size)
        && (is_named || request["session"] == at.session.agents_id())
}

/// Our tokens and the true ones, of each result over 200 tokens in the first call that was sent it.
fn pairs(name: &str) -> Vec<(u64, f64)> {
    let (home, ledger) = (Home::recording(name), expected_lines(name, "ledger.jsonl"));
    let messages = expected_lines(name, "messages.jsonl");
    let messages: HashMap<_, _> =
        messages.iter().map(|it| (text(&it["hash"]), &it["message"])).collect();
    let (mut pairs, prices) = (Vec::new(), Prices::default());
    for found in Catalog::new(Environment::at(&home.path)).discover(&Scope::All).sessions {
        let (session, mut contexts) = found.open(Depth::Full);
        let (attribution, mut seen) = (Attribution::of(&session, &mut *contexts), HashSet::new());
        for at in session.calls() {
            let Some(request) = ledger.iter().find(|it| is_request_of(it, at)) else { continue };
            let mut sent = Vec::new();
            for hash in items(&request["request"]["messages"]) {
                results(messages[text(hash)], &mut sent);
            }
            let new = sent.iter().map(ToString::to_string).filter(|it| seen.insert(it.clone()));
            let mut truths: Vec<_> =
                new.map(|it| own_length(&it, &session) as f64 / BYTES_PER_TOKEN).collect();
            truths.sort_by(|a, b| b.total_cmp(a));
            // Another provider is sent the old results in another form, and what a fork was copied
            // with is not new to it.
            let model = &at.call.model;
            let goes_on = at.predecessors().next().is_none_or(|it| {
                let is_matched = ledger.iter().any(|request| is_request_of(request, it));
                it.call.model == *model && (is_matched || !it.event.inherited)
            });
            truths.retain(|&tokens| tokens > 200.0 && goes_on && !at.event.inherited);
            let rows = attribution.context(at, &prices).by(By::Item, usize::MAX).rows.into_iter();
            let ours = rows
                .filter(|row| row.kind == Kind::ToolResult && row.address == Some(at.address()));
            pairs.extend(ours.map(|row| row.tokens).chain(std::iter::repeat(0)).zip(truths));
        }
    }
    pairs
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn nine_in_ten_results_are_within_a_tenth_of_their_true_size() {
    let (mut near, mut all) = (0, 0);
    for name in with_ledgers() {
        let pairs = pairs(&name);
        let is_near = |(ours, truth): &&(u64, f64)| (*ours as f64 / truth - 1.0).abs() <= 0.1;
        let count = pairs.iter().filter(is_near).count();
        println!("{name}: {count} of {}", pairs.len());
        (near, all) = (near + count, all + pairs.len());
    }
    assert!(all >= 12 && near * 10 >= all * 9, "{near} of {all}");
}

#[test]
#[ignore = "needs INSPECT_FIXTURES"]
fn the_rows_add_up_to_the_input_that_usage_counts() {
    for name in RECORDINGS {
        let home = Home::recording(name);
        let cost = home.json(&["tokens", "--cost", "--all"]);
        let rows = items(&cost["rows"]).iter().map(|row| row["input_tokens"].as_u64().unwrap());
        let usage = home.json(&["usage", "--all"]);
        assert_eq!(usage["totals"]["input_tokens"], rows.sum::<u64>(), "{name}");
    }
}
