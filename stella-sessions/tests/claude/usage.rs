//! Each call counts once, with its final figures.

use std::collections::HashSet;

use serde_json::json;
use stella_sessions::model::{CacheMissReason, Call, Depth, EventKind, Fact};

use crate::build::{Home, PROJECT, Script, kinds, time};
use crate::support::{Tokens, Totals};

#[test]
fn the_line_with_the_most_output_speaks_for_its_call() {
    let usage = |output| {
        json!({"message": {"usage": {
            "output_tokens": output, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 30,
            "cache_creation": {"ephemeral_5m_input_tokens": 10, "ephemeral_1h_input_tokens": 20},
        }}})
    };
    let mut script = Script::new("s");
    script.user("go").tool("m", "t1", "Read", json!({})).set(usage(1)).result("t1", "");
    script.tool("m", "t2", "Agent", json!({})).set(usage(70)).reply("m", "so").set(usage(2));
    // None of these is a call.
    script.result("t2", "").set(json!({"toolUseResult": {"usage": {"output_tokens": 999}}}));
    script.chained(json!({"type": "progress", "data": {"message": usage(999)}}));
    script.reply("x", "No response requested.").set(json!({"message": {"model": "<synthetic>"}}));
    script.side(json!({"type": "cost-state", "totalCostUSD": 9}));
    let (cache_write_5m, cache_write_1h) = (10, 20);
    let once =
        Tokens { input: 10, cache_read: 100, cache_write_5m, cache_write_1h, output: 70, calls: 1 };
    assert_eq!(Totals::of([&script.read()]).all, once);
}

#[test]
fn a_count_that_is_no_count_leaves_the_usage_unknown_and_is_reported() {
    let read = |key: &str, count| {
        let usage = json!({"message": {"usage": {key: count}}});
        let home = Home::with([&*Script::new("s").user("go").reply("m", "a").set(usage)]);
        let session = home.find("s").read(Depth::Totals);
        (session.calls().next().unwrap().call.usage.is_some(), session.problems.len())
    };
    for key in ["input_tokens", "output_tokens", "cache_read_input_tokens"] {
        assert_eq!(read(key, json!(12)), (true, 0));
        assert_eq!([json!("12"), json!(12.0), json!(-12)].map(|n| read(key, n)), [(false, 1); 3]);
    }
    assert_eq!(
        ["input_tokens", "output_tokens"].map(|key| read(key, json!(null))),
        [(false, 1); 2]
    );
    assert_eq!(read("cache_read_input_tokens", json!(null)), (true, 0));
}

#[test]
fn output_is_a_lower_bound_until_a_line_has_both_an_end_and_counts() {
    let is_partial = |script: &Script| script.read().calls().all(|it| it.call.output_is_partial);
    let mut script = Script::new("s");
    assert!(is_partial(script.user("go").block("m", json!({"type": "text", "text": "a"}), None)));
    let damaged = json!({"message": {"usage": {"output_tokens": null}}});
    assert!(is_partial(script.reply("m", "b").set(damaged)));
    assert!(!is_partial(script.reply("m", "c")));
}

#[test]
fn compactions_and_attempts_within_a_call_are_billed_once() {
    let iteration = |kind, model: Option<&str>, input| json!({"type": kind, "model": model, "input_tokens": input, "output_tokens": 1});
    let usage = json!({"message": {"usage": {"iterations": [
        iteration("compaction", None, 900),
        iteration("message", Some("opus"), 30),
        iteration("fallback_message", Some("sonnet"), 10),
    ]}}});
    let mut script = Script::new("s");
    let session =
        script.user("go").reply("m", "a").set(usage.clone()).reply("m", "b").set(usage).read();
    let calls = session.calls().map(|it| it.call);
    let calls =
        calls.map(|it| (&*it.role, it.model.as_deref().unwrap(), it.usage.unwrap().input_tokens));
    let expected =
        [(Call::COMPACTION, "sonnet", 900), ("attempt", "opus", 30), (Call::WORKER, "sonnet", 10)];
    assert_eq!(Vec::from_iter(calls), expected);
    assert_eq!(HashSet::<_>::from_iter(session.calls().map(|it| it.call.identity())).len(), 3);
}

#[test]
fn the_region_the_searches_and_the_reason_for_a_miss_are_kept() {
    let read = |region, reason| {
        let usage = json!({"inference_geo": region, "server_tool_use": {"web_search_requests": 2}});
        let message =
            json!({"usage": usage, "diagnostics": {"cache_miss_reason": {"type": reason}}});
        let home = Home::with([&*Script::new("s")
            .user("go")
            .reply("m", "a")
            .set(json!({"message": message}))]);
        let call = home.find("s").read(Depth::Totals).calls().next().unwrap().call.clone();
        (call.region, call.web_searches, call.cache_miss_reason)
    };
    let expired = Some(CacheMissReason::Expired);
    assert_eq!(read("us", "previous_message_not_found"), (Some("us".into()), 2, expired));
    assert_eq!(read("not_available", "unavailable"), (None, 2, None));
}

#[test]
fn a_line_that_is_written_twice_counts_once() {
    let mut script = Script::new("s");
    script.user("go").tool("m", "t", "Read", json!({})).lines.extend_from_within(..);
    let session = script.set(json!({"message": {"usage": {"output_tokens": 8}}})).read();
    let (turns, tools) = (session.turns.len(), session.turns[0].tools().count());
    assert_eq!((turns, tools, Totals::of([&session]).all.output), (1, 1, 8));
}

#[test]
fn advisors_tiers_and_recorded_costs_are_kept() {
    let iterations = json!([
        {"type": "message", "input_tokens": 10},
        {"type": "advisor_message", "model": "opus", "input_tokens": 7, "output_tokens": 3},
    ]);
    let extras =
        json!({"costUSD": 0.25, "message": {"usage": {"speed": "fast", "iterations": iterations}}});
    let mut script = Script::new("s");
    let session =
        script.user("go").reply("m", "a").set(extras.clone()).reply("m", "b").set(extras).read();
    let calls: Vec<_> = session.calls().map(|call| call.call).collect();
    assert_eq!(
        (calls.len(), calls[1].tier.as_deref(), calls[1].cost_usd),
        (2, Some("fast"), Some(0.25))
    );
    assert_eq!(Totals::of([&session]).by_model["opus"].input, 7);
}

#[test]
fn the_call_that_compacts_comes_before_its_compaction() {
    let mut script = Script::new("s");
    script.user("go").tool("m1", "t", "Read", json!({})).result("t", "text");
    let mut calls = script.sub_agent("model-calls");
    let sent = json!({"model": "haiku", "from": {"runs": [{"last": script.tip}]}});
    calls
        .attachment(json!({"type": "model_call", "source": "compact", "sent": sent}))
        .user("sum up");
    calls.attachment(
        json!({"type": "model_call", "source": "compact", "came": {"usage": {"input_tokens": 9, "output_tokens": 4}}}),
    );
    script.clock = calls.clock;
    let home = Home::with([&*script.compaction(json!({"trigger": "auto"})).reply("m2", "ok")]);
    home.write(&format!("{PROJECT}/s/subagents/model-calls/calls.jsonl.record"), calls.text());

    let session = home.read("s");
    let roles: Vec<_> = session.calls().map(|call| call.call.role.as_str()).collect();
    assert_eq!(roles, [Call::WORKER, Call::COMPACTION, Call::WORKER]);
    assert_eq!(Totals::of([&session]).by_model["haiku"].output, 4);
    let sent = home.contexts("s").remove(1).messages;
    assert_eq!((sent.len(), sent[3].content.as_str()), (4, "sum up"));
}

#[test]
fn a_request_that_no_reply_names_was_retried() {
    fn request<'a>(script: &'a mut Script, id: &str) -> &'a mut Script {
        script.clock += 1;
        script.side(json!({"type": "api-request", "id": id, "timestamp": time(script.clock)}))
    }
    let mut script = Script::new("s");
    request(script.user("go"), "r1").system("api_error").set(json!({"error": {"status": 429}}));
    request(request(&mut script, "r2"), "r3").reply("m", "ok").set(json!({"requestRef": "r3"}));
    request(script.user("stopped"), "r4").user("[Request interrupted by user]");
    request(script.user("again"), "r5").reply("n", "ok").set(json!({"requestRef": "r5"}));
    let session = script.read();
    let retries = kinds(&session).filter_map(|kind| match kind {
        EventKind::Retry(retry) => Some(retry.status),
        _ => None,
    });
    assert_eq!(retries.collect::<Vec<_>>(), [Some(429), None]);
    assert!(session.records.has(Fact::Retries));
    assert!(!script.exchange("with no request").read().records.has(Fact::Retries));
}
