//! What went wrong: hooks, models, limits, tools, and records of new types.

use serde_json::json;
use stella_sessions::model::{Depth, EventKind, ToolOutcome};

use crate::build::{Home, PROJECT, Script, kinds};

#[test]
fn a_failed_hook_is_one_event_though_it_is_recorded_twice() {
    let error = "Failed with non-blocking status code: no lint";
    let mut script = Script::new("s");
    for prompt in ["a", "b"] {
        let failure =
            json!({"type": "hook_non_blocking_error", "hookName": "Stop", "stderr": error});
        script.exchange(prompt).attachment(failure);
        script.system("stop_hook_summary").set(json!({"hookErrors": [error]}));
    }
    let session = script.read();
    let errors = kinds(&session).filter_map(|kind| match kind {
        EventKind::Error(error) => Some(error.reason.as_str()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(errors), ["Stop hook failed: no lint"; 2]);
}

#[test]
fn a_switch_of_model_is_one_event_with_its_reason() {
    let block = json!({"type": "fallback", "from": {"model": "big"}, "to": {"model": "small"}});
    let notice = json!({"originalModel": "big", "fallbackModel": "small", "content": "Flagged"});
    let mut script = Script::new("s");
    let session = script
        .user("a")
        .block("m", block, None)
        .system("model_refusal_fallback")
        .set(notice)
        .read();
    let switches = kinds(&session).filter_map(|kind| match kind {
        EventKind::ProviderFallback(it) => Some((&*it.from, &*it.to, it.reason.as_str())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(switches), [("big", "small", "Flagged")]);
}

#[test]
fn a_limit_is_read_for_totals_with_the_time_when_it_is_lifted() {
    // The script's clock starts at 22:13 UTC on 14 November 2023.
    for (message, expected) in [
        ("You've hit your limit · resets 11:30pm (UTC)", Some(Some("2023-11-14T23:30:00Z"))),
        ("5-hour limit reached · resets 2am (UTC)", Some(Some("2023-11-15T02:00:00Z"))),
        ("You've hit your limit · resets Jan 2, 12pm (UTC)", Some(Some("2024-01-02T12:00:00Z"))),
        ("Claude AI usage limit reached|1700003600", Some(Some("2023-11-14T23:13:20Z"))),
        ("You've hit your limit · resets 2am (Nowhere)", Some(None)),
        ("You've hit your spend limit", Some(None)),
        ("API Error: 529 overloaded", None),
    ] {
        let mut script = Script::new("s");
        script.user("a").reply("m", message).set(json!({"isApiErrorMessage": true}));
        let reached = Home::with([&script]).find("s").read(Depth::Totals).limits.reached.pop();
        let expected = expected.map(|at| at.map(|at| at.parse().unwrap()));
        assert_eq!(reached.map(|limit| limit.resets_at), expected, "{message}");
    }
}

#[test]
fn a_limit_has_the_length_of_the_window_that_its_message_names() {
    for (message, minutes) in [
        ("You've hit your session limit · resets 3am (UTC)", Some(300)),
        ("5-hour limit reached · resets 2am", Some(300)),
        ("You've hit your weekly limit · resets Nov 18, 9am (UTC)", Some(10_080)),
        ("Opus weekly limit reached · resets Nov 18, 9am (UTC)", None),
        ("You've hit your limit · resets 3am (UTC)", None),
    ] {
        let mut script = Script::new("s");
        script.user("a").reply("m", message).set(json!({"isApiErrorMessage": true}));
        let reached = Home::with([&script]).find("s").read(Depth::Totals).limits.reached;
        assert_eq!(reached[0].minutes, minutes, "{message}");
    }
}

#[test]
fn a_failure_with_no_mark_is_no_success() {
    use ToolOutcome::{Abandoned, Failed, Ok};
    for (tool, text, account, expected) in [
        ("Bash", "Command did not complete within its 9s timeout", json!(null), Failed),
        ("Bash", "", json!({"stdout": "", "timedOutAfterMs": 9000}), Failed),
        ("Bash", "", json!({"stdout": "", "interrupted": true}), Abandoned),
        ("Bash", "<tool_use_error>", json!({"stdout": "\"interrupted\":true"}), Ok),
        ("Edit", "<tool_use_error>No match</tool_use_error>", json!(null), Failed),
        ("WebFetch", "Gone", json!({"code": 410}), Failed),
        ("WebFetch", "Error pages", json!({"code": 200}), Ok),
        ("LSP", "Error performing hover", json!(null), Failed),
        ("TaskUpdate", "No such task", json!({"success": false}), Failed),
    ] {
        let mut script = Script::new("s");
        script.user("go").tool("m", "t", tool, json!({})).result("t", text);
        let session = script.set(json!({"toolUseResult": account})).read();
        assert_eq!(session.turns[0].tools().next().unwrap().1.outcome, expected, "{tool} {text}");
    }
}

#[test]
fn a_refusal_keeps_the_persons_reason() {
    let refusal =
        "The user doesn't want to proceed with this tool use. So the user said:\nnot main";
    let mut script = Script::new("s");
    let session = script.user("go").tool("m", "t", "Bash", json!({})).error("t", refusal).read();
    let (_, tool) = session.turns[0].tools().next().unwrap();
    assert_eq!(
        (tool.outcome, tool.refusal_reason.as_deref()),
        (ToolOutcome::Denied, Some("not main"))
    );
}

#[test]
fn a_large_result_is_read_from_the_sessions_own_folder_only() {
    let notice = |path| format!("<persisted-output>\nFull output saved to: {path}\n\nPreview");
    let notices = [notice("C:\\old\\tool-results\\big.txt"), notice("../../secret")];
    let mut script = Script::new("s");
    script.user("go").tool("m", "a", "Bash", json!({})).result("a", &notices[0]);
    let home = Home::with([&*script.tool("n", "b", "Bash", json!({})).result("b", &notices[1])]);
    home.write(&format!("{PROJECT}/s/tool-results/big.txt"), "the needle");
    home.write(&format!("{PROJECT}/secret"), "hidden");
    let session = home.read("s");
    let tools = Vec::from_iter(session.turns[0].tools().map(|(_, tool)| tool));
    assert_eq!([tools[0].output.as_str(), tools[1].output.as_str()], ["the needle", &notices[1]]);
    assert_eq!(tools[0].output_bytes, Some(notices[0].len() as u64));
    assert!(home.find("s").any_raw(|text| text.starts_with(b"the needle")));
    assert!(!home.find("s").any_raw(|text| text.starts_with(b"hidden")));
}

#[test]
fn unknown_records_are_counted_by_type() {
    let mut script = Script::new("s");
    script.exchange("a").lines.extend(["new", "mode", "new"].map(|name| json!({"type": name})));
    assert_eq!(Vec::from_iter(script.read().unknown_types.iter()), [("new", 2)]);
}
