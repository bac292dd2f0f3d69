//! On an Astra journal, whose digest has figures that Astra defines.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Home, items};

fn line(kind: &str, second: u32, mut keys: Value) -> String {
    keys["type"] = kind.into();
    keys["ts"] = format!("2026-04-01T10:00:{second:02}Z").into();
    format!("{keys}\n")
}

fn round(second: u32, turn: u32, round: u32, tokens_in: u64, tools: u32) -> String {
    let keys = json!({
        "turn": turn, "round": round, "producer_scope": {"run_id": format!("r{turn}")},
        "tokens_in": tokens_in, "cache_read_tokens": 100, "tokens_out": 10,
        "tool_calls_returned": tools, "metadata": {"finish_reason": "stop", "source": "loop"},
    });
    line("llm_round", second, keys)
}

/// A turn with a child run, a failed attempt, and a second attempt that has no rounds on disk.
fn home() -> Home {
    let tool = |name: &str, mut keys: Value| {
        (keys["name"], keys["ms"], keys["round"]) = (name.into(), 5.into(), 0.into());
        keys
    };
    let tools = [
        tool("grep", json!({"ok": true, "batch_id": "b", "parallel": true, "output_bytes": 900})),
        tool("grep", json!({"ok": true, "batch_id": "b", "result_class": "noop_or_cached"})),
        tool("bash", json!({"ok": false, "args_preview": "rm -rf /", "error": "Safety guard"})),
        tool("bash", json!({"ok": false, "args_preview": "make", "error": "Error: no rule"})),
    ];
    let first = json!({
        "turn": 1, "user_input": format!(" {} ", "é".repeat(121)), "metadata": {"run_id": "r1"},
        "tokens_in": 3000, "cache_read_tokens": 200, "cache_creation_tokens": 0, "tokens_out": 20,
        "duration_ms": 9000, "llm_rounds": 2, "tool_calls": tools, "budget_pressure": 0.9,
        "visible_tools": ["a", "b", "c"], "selected_skills": ["review"], "memoria_ms": 4,
    });
    let failed = json!({"turn": 2, "error": "HTTP 500", "tokens_in": 50, "duration_ms": 1000});
    let again = json!({"turn": 2, "tokens_in": 550, "tokens_out": 10, "duration_ms": 2000, "tool_count": 2});
    let scope = json!({"run_id": "c", "parent_run_id": "r1", "agent_id": "scout", "local_turn": 2});
    let child = json!({
        "producer_scope": scope, "round": 0, "tokens_in": 70, "cache_read_tokens": 7,
        "tokens_out": 3, "duration_ms": 400, "tool_calls_returned": 5,
    });
    let local = [
        line("session_start", 0, json!({})),
        line("turn", 10, first),
        line("turn_error", 20, failed),
        line(
            "compact",
            21,
            json!({"turn": 2, "turns_compacted": 1, "metadata": {"compact_summary": "So far"}}),
        ),
        line(
            "stall_detected",
            29,
            json!({"turn": 2, "agentic_step": 3, "stall_type": "sig_stall"}),
        ),
        line("tool_call_error", 29, json!({"turn": 2, "error": "not counted"})),
        line("turn", 30, again),
        line("error", 31, json!({"error": "sync failed"})),
        line("type_of_tomorrow", 32, json!({})),
        "not json\n".to_owned(),
    ];
    let account = [round(2, 1, 0, 1000, 4), line("llm_round", 5, child), round(9, 1, 1, 2000, 0)];
    let home = Home::new();
    home.write(".astra/sessions/v1/users/b64-bG9jYWw/sessions/journal.jsonl", local.concat());
    home.write(".astra/sessions/v1/users/b64-YW5u/sessions/journal.jsonl", account.concat());
    home
}

/// Asserts that `actual` has each key of `expected`, with that value. `null` stands for no key.
#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(key), Some(value).filter(|value| !value.is_null()), "{key}");
    }
}

#[test]
fn the_aggregates_are_astras() {
    let digest = &home().json(&["digest"])["digest"];
    assert_has(
        digest,
        json!({
            "schema_version": "astra-journal-digest-v2", "session_id": "journal",
            "journal_lines_non_empty": 13, "journal_lines_malformed": 1,
            "runtime_journal_coverage": "joined", "conflicting_round_count": 0,
            "unattributed_root_round_count": 0, "interruptions": null,
        }),
    );
    assert_has(
        &digest["aggregates"],
        json!({
            "attempt_count": 3, "turn_count": 2, "turn_error_count": 1, "compact_count": 1,
            "stall_count": 1, "error_event_count": 1, "session_start_count": 1, "session_end_count": 0,
            "total_tokens_in": 3600, "total_tokens_out": 30, "total_duration_ms": 12000,
            "total_cache_read_tokens": 200, "total_provider_input_tokens": 3800,
            "total_tool_calls": 6, "tool_calls_failed": 2, "safety_guard_blocks": 1,
            "total_fresh_tool_calls": 3, "total_noop_or_cached_tool_calls": 1,
        }),
    );
    assert_has(
        &digest["aggregates"],
        json!({
            "subrun_count": 1, "subrun_total_tokens_in": 70, "subrun_total_provider_input_tokens": 77,
            "subrun_total_duration_ms": 400, "subrun_total_tool_calls": 5,
            "inclusive_total_tokens_in": 3670, "inclusive_total_tool_calls": 11,
            "avg_tokens_in": 1200.0, "avg_tokens_out": 10.0, "avg_duration_ms": 4000.0,
            "avg_llm_rounds": 2.0, "avg_tool_calls_per_round": 3.0,
        }),
    );
}

#[test]
fn the_rows_are_astras() {
    let digest = &home().json(&["digest"])["digest"];
    let [first, again] = items(&digest["turns"]) else { panic!("{digest}") };
    let observed = json!({"tokens_in": 3000, "cache_read_tokens": 200, "cache_creation_tokens": 0, "tokens_out": 20});
    assert_has(
        first,
        json!({
            "seq": 1, "turn_id": 1, "attempt_run_id": "r1", "user_input_preview": "é".repeat(119) + "…",
            "llm_rounds": 2, "observed_round_usage": observed, "usage_source": "terminal_qualified",
            "visible_tools_count": 3, "selected_skills": ["review"], "tool_calls_fail": 2,
        }),
    );
    assert_has(
        again,
        json!({
            "seq": 3, "turn_id": 2, "tool_calls_ok": 2, "cache_read_tokens": null, "llm_rounds": null,
            "llm_round_details": null, "observed_round_usage": null, "tool_calls_noop_or_cached": null,
        }),
    );
    let round =
        json!({"round": 1, "tokens_in": 2000, "source": "loop", "cache_creation_tokens": null});
    assert_has(&first["llm_round_details"][1], round);
    let sizes = items(&first["tool_groups"]).iter().map(|group| &group["call_count"]);
    assert_eq!(Vec::from_iter(sizes), [2, 1, 1]);
    assert_has(&digest["turn_errors"][0], json!({"seq": 2, "turn": 2, "error": "HTTP 500"}));
    assert_has(
        &digest["subruns"][0],
        json!({"run_id": "c", "parent_run_id": "r1", "agent_id": "scout"}),
    );
    assert_has(
        &digest["failed_tool_calls"][0],
        json!({
            "seq": 1, "tool": "bash", "error_category": "safety_guard", "args_preview": "rm -rf /",
        }),
    );
    let detail = json!({"turns_compacted": 1, "summary_preview": "So far"});
    assert_has(
        &digest["compaction_events"][0],
        json!({"kind": "compact", "turn": 2, "detail": detail}),
    );
    assert_has(
        &digest["stalls"][0],
        json!({"agentic_step": 3, "detail": {"stall_type": "sig_stall"}}),
    );
}

#[test]
fn no_focus_changes_a_total_and_a_summary_drops_the_details() {
    let home = home();
    let digest = |focus| home.json(&["digest", "--focus", focus])["digest"].take();
    let all = digest("all");
    for focus in ["summary", "context", "tools", "tokens", "errors", "flow"] {
        assert_eq!(digest(focus)["aggregates"], all["aggregates"], "{focus}");
    }
    let summary = digest("summary");
    assert_has(
        &summary,
        json!({"subruns": null, "failed_tool_calls": null, "stalls": all["stalls"]}),
    );
    assert_has(
        &summary["turns"][0],
        json!({
            "llm_round_details": null, "tool_groups": null, "user_input_preview": null,
            "attempt_run_id": null, "selected_skills": null, "memoria_ms": null, "tokens_in": 3000,
        }),
    );
}

#[test]
fn the_text_has_findings_then_evidence_then_what_is_unknown() {
    assert_snapshot!(home().run(&["digest"]), @r"
    journal  astra  ééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé…

    WHERE        FINDING           FACTS
    journal:1:1  denial            bash `rm -rf /`: Safety guard
    journal:1:1  tool_failure      bash `make`: Error: no rule
    journal:1    context_pressure  the agent's budget pressure was 0.9
    journal:2    turn_error        failed: HTTP 500
    journal:3:1  stall             the agent recorded sig_stall
    journal      error             sync failed

    Evidence
      3 turns · 5 calls · ≥3.9k in (≥207 cached), ≥33 out · unpriced
      6 tool calls · 1 failed · 1 denied
      1 compaction · 1 sub-agent
      largest prompt  journal:1:3  2.1k tokens
      largest result  journal:1:1  900 B  grep

    Unknown
      not reliably recorded: retries
      2 turns with calls that are not recorded one by one
      1 record that could not be read
    --- stderr
    warning: $HOME/.astra/sessions/v1/users/b64-bG9jYWw/sessions/journal.jsonl:10: not a valid record: expected ident at column 2
    ");
}

#[test]
fn a_turn_narrows_it_and_a_cut_is_announced() {
    let home = home();
    let reply = home.json(&["digest", "last:1", "--limit", "1", "--min-repeats", "7"]);
    assert_eq!((items(&reply["findings"]).len(), &reply["omitted"]), (1, &json!(2)));
    assert_eq!(reply["options"]["min_repeats"], 7);
    assert_has(
        &reply["digest"]["aggregates"],
        json!({"attempt_count": 1, "total_tokens_in": 3000}),
    );
    assert_eq!(home.run(&["digest", "--context-share", "80"]).code, Some(2));
}

#[test]
fn many_failures_fit_one_screen_and_hide_no_other_kind() {
    let call =
        |n: u32| json!({"name": "bash", "ok": n % 2 == 1, "ms": 1, "args_preview": n.to_string()});
    let home = Home::new();
    let first =
        line("turn", 1, json!({"turn": 1, "tool_calls": Vec::from_iter((0..200).map(call))}));
    home.write(".astra/sessions/s.jsonl", first + &line("turn_error", 2, json!({"error": "gone"})));
    let text = home.run(&["digest"]).stdout;
    assert!(text.lines().count() <= 24, "{text}");
    assert!(text.contains("turn_error") && text.contains("100 minor findings"), "{text}");
    assert_eq!(items(&home.json(&["digest"])["findings"]).len(), 101);
}
