//! Turns, their events and the residue.

use serde_json::{Value, json};
use stella_sessions::ProblemKind;
use stella_sessions::model::{
    Depth, EventKind, Outcome, ToolKind, ToolOutcome, Trigger, Turn, UseKind,
};

use super::{Home, SESSION, Writer};

fn shown(turn: &Turn) -> Vec<Value> {
    turn.events.iter().map(|event| serde_json::to_value(&event.kind).unwrap()).collect()
}

fn events_of(write: impl FnOnce(&mut Writer)) -> Vec<Value> {
    shown(&Home::with_store(|store| write(store.turn("Go"))).read(Depth::Full).turns[0])
}

#[test]
fn input_includes_cache_writes_and_costs_add_up() {
    let session = Home::with_store(Writer::history).read(Depth::Totals);
    let turn = &session.turns[0];
    let usage = turn.calls().next().unwrap().1.usage.unwrap();
    assert_eq!(
        (usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens),
        (110, 60, 10)
    );
    assert_eq!(
        turn.calls().map(|(_, call)| call.cut).collect::<Vec<_>>(),
        [false, true, false, false]
    );
    assert_eq!(turn.calls().map(|(_, call)| call.cost_usd).sum::<Option<f64>>(), Some(1.0));
    assert_eq!((turn.cost_usd, turn.line_counts.unwrap().added), (Some(1.0), 3));
    assert_eq!((turn.uses[0].kind, turn.uses[0].version), (UseKind::Skill, Some(2)));
    assert_eq!(session.problems, []);
}

#[test]
fn spending_that_no_call_accounts_for_is_reported() {
    let home = Home::with_store(Writer::history);
    home.alter("UPDATE executions SET cost_usd = 3 WHERE id = 1");
    let problems = home.read(Depth::Totals).problems;
    assert_eq!(
        problems[0].message,
        "execution 1 cost $3.000000, but its recorded calls add up to $1.000000"
    );
}

#[test]
fn a_tool_call_has_its_subject_result_and_exit_code() {
    let session = Home::with_store(Writer::history).read(Depth::Full);
    let (_, tool) = session.turns[0].tools().next().unwrap();
    assert_eq!((tool.kind, tool.subject.as_str()), (ToolKind::Shell, "make test"));
    assert_eq!(
        (tool.outcome, tool.exit_code, tool.duration_ms),
        (ToolOutcome::Failed, Some(2), Some(7))
    );
}

#[test]
fn a_sub_agent_that_reuses_its_parents_call_id_keeps_its_own_result() {
    let session = Home::with_store(Writer::history).read(Depth::Full);
    let turn = &session.turns[1];
    let tools: Vec<_> =
        turn.tools().map(|(event, tool)| (event.actor.as_deref(), tool.output.as_str())).collect();
    assert_eq!(tools, [(None, "Seen."), (Some("scout"), "found")]);
    let sub = &shown(turn)[2];
    assert_eq!((&sub["tool_call"], &sub["status"]), (&json!("c3"), &json!("completed")));
}

#[test]
fn a_delegations_result_ends_its_sub_agent_if_its_own_end_is_damaged() {
    let actors = |home: &Home| {
        let session = home.read(Depth::Full);
        Vec::from_iter(session.calls().map(|call| call.event.actor.is_some()))
    };
    let home = Home::with_store(Writer::history);
    let sound = actors(&home);
    assert!(sound.ends_with(&[true, false]));
    home.alter(
        "UPDATE events SET payload = '?' WHERE event_type = 'sub_agent' AND payload LIKE '%finished%'",
    );
    assert_eq!(actors(&home), sound);
}

#[test]
fn sub_agents_of_one_name_get_ids_of_their_own() {
    let home = Home::with_store(|store| {
        for _ in 0..2 {
            store.turn("Go").delegate("c1", |sub| _ = sub.call());
        }
    });
    let session = home.read(Depth::Totals);
    let actors: Vec<_> = session.calls().map(|call| call.event.actor.as_deref()).collect();
    assert_eq!(actors, [Some("scout"), Some("scout#2")]);
}

#[test]
fn a_killed_turn_has_no_outcome_and_its_tool_call_no_duration() {
    let home =
        Home::with_store(|store| _ = store.turn("Go").call().start_tool("c1", "bash", &json!({})));
    let session = home.read(Depth::Full);
    let (_, tool) = session.turns[0].tools().next().unwrap();
    assert_eq!(
        (&session.turns[0].outcome, tool.outcome, tool.duration_ms),
        (&None, ToolOutcome::Unfinished, None)
    );
    assert!(home.session().last_active() >= session.calls().last().unwrap().event.at);
}

#[test]
fn lanes_and_cancelled_turns_are_marked() {
    let home = Home::with_store(|store| {
        _ = store.execution(Some(SESSION), "deck-sub", "Task").finish("cancelled")
    });
    let turn = &home.read(Depth::Outline).turns[0];
    assert_eq!((turn.trigger, &turn.outcome), (Trigger::Lane, &Some(Outcome::Cancelled)));
    assert!(matches!(turn.events[0].kind, EventKind::Interrupt(_)));
}

#[test]
fn steering_is_a_persons_unless_it_follows_a_loop() {
    let steer = json!({"type": "steered", "text": "Try another way"});
    let found = json!({"type": "loop_detected", "kind": "short_cycle", "aborted": false});
    let events = events_of(|store| {
        _ = store.event(&found).event(&steer).event(&steer).event(&found).call().event(&steer)
    });
    let by_person: Vec<_> =
        events.iter().filter_map(|event| event["by_person"].as_bool()).collect();
    assert_eq!(by_person, [false, true, true]);
}

#[test]
fn streamed_reasoning_is_one_text_after_its_call() {
    let home = Home::with_store(|store| {
        store.turn("Go");
        for (name, delta) in
            [("reasoning", "The ro"), ("reasoning", "unding"), ("text_delta", "Do")]
        {
            store.event(&json!({"type": name, "delta": delta}));
        }
        store.call().say("Done");
    });
    let events = shown(&home.read(Depth::Full).turns[0]);
    let texts = [
        json!({"type": "reasoning", "text": "The rounding"}),
        json!({"type": "reply", "text": "Done"}),
    ];
    assert_eq!((&events[0]["type"], &events[1..]), (&json!("call"), &texts[..]));
    let holds = |word| home.session().any_raw(|raw| String::from_utf8_lossy(raw).contains(word));
    assert_eq!(["rounding", "Go", "Done", "absent"].map(holds), [true, true, true, false]);
}

#[test]
fn incidents_keep_their_details() {
    let events = events_of(|store| {
        store.event(&json!({"type": "retries_exhausted", "attempts": 2, "reasons": ["x", "(HTTP 503): down"]}));
        store
            .event(&json!({"type": "provider_fallback", "from": "a", "to": "b", "reason": "down"}));
        store.event(&json!({"type": "budget_denied", "spent_usd": 2.5, "limit_usd": "none"}));
    });
    let expected = [
        json!({"type": "retries_exhausted", "attempt": 2, "status": 503, "reason": "(HTTP 503): down"}),
        json!({"type": "provider_fallback", "from": "a", "to": "b", "reason": "down"}),
        json!({"type": "budget_denied", "spent_usd": 2.5, "limit_usd": null}),
    ];
    assert_eq!(events, expected);
}

#[test]
fn a_file_change_has_its_blob_ids_and_a_read_is_none() {
    let home = Home::with_store(|store| {
        let diff = "new file mode 100644\nindex 0000000..abc1234\n@@ -0,0 +1 @@\n+index a..b\n";
        store.turn("Go").event(&json!({"type": "file_change", "path": "r", "kind": "read"}));
        store.event(&json!({"type": "file_change", "path": "a", "kind": "created", "diff": diff}));
    });
    let session = home.read(Depth::Outline);
    let [event] = &session.turns[0].events[..] else { panic!("one event") };
    let EventKind::FileChange(change) = &event.kind else { panic!("a change") };
    assert_eq!(change.blobs, Some(("0000000".into(), "abc1234".into())));
}

#[test]
fn a_payload_that_does_not_parse_still_counts() {
    let home = Home::with_store(|store| {
        store.turn("Go").raw_event("loop_detected", "{\"kind\":").raw_event("policy_decision", "");
        store.raw_event("retry", &"[".repeat(100_000)).raw_event("hologram", "{}");
    });
    let session = home.read(Depth::Outline);
    let events = shown(&session.turns[0]);
    let kinds: Vec<_> = events
        .iter()
        .map(|event| (event["type"].as_str().unwrap(), event["kind"].as_str()))
        .collect();
    assert_eq!(kinds, [("loop", Some("unknown")), ("policy", Some("unknown")), ("retry", None)]);
    assert_eq!((session.lines.total, session.lines.malformed, session.lines.unknown), (4, 3, 1));
    assert_eq!(session.problems[0].kind, ProblemKind::Malformed);
}

#[test]
fn only_the_turn_that_is_asked_for_is_kept_whole() {
    let long = "x".repeat(5000);
    let home = Home::with_store(|store| {
        for _ in 0..2 {
            store.turn(&long).call().bash("c1", Ok(&long)).finish("completed");
        }
    });
    let (from, to) = home.read(Depth::Totals).turns[1].span().unwrap();
    let session = home.read(Depth::During(from, to));
    let whole = |turn: &Turn| {
        (turn.prompt.is_whole(), turn.tools().all(|(_, tool)| tool.output.is_whole()))
    };
    assert_eq!(session.turns.iter().map(whole).collect::<Vec<_>>(), [(false, false), (true, true)]);
}

#[test]
fn the_residue_is_the_sessions_own_and_in_order() {
    let home = Home::with_store(|store| {
        store.turn("Go").tool(
            "c1",
            "save_memory",
            &json!({"title": "kept", "memory": "m"}),
            Ok("saved"),
        );
        store
            .tool("c2", "save_memory", &json!({"slug": "refused"}), Err("unknown tool"))
            .turn("Again");
    });
    home.alter(&format!(
        "INSERT INTO reflections VALUES (1, 'domain', 'older', '[\"cart\"]', 5), (2, 'process', 'newer', '[]', 9),
             (NULL, 'domain', 'nobody', '[]', 7);
         INSERT INTO tasks VALUES ('{SESSION}', '10', 'b', 'pending', NULL, 1), ('{SESSION}', '9', 'a', 'completed', 'sub:1', 1),
             ('other', '1', 'c', 'pending', NULL, 1);
         INSERT INTO pull_requests VALUES ('{SESSION}', 'u1', 1, 'merged', NULL, 1), ('{SESSION}', 'u2', 2, 'open', 'failing', 2);
         INSERT INTO memory_citations VALUES (2, 'money', 4, 0)"
    ));
    let residue = home.read(Depth::Outline).residue;
    let lessons: Vec<_> =
        residue.lessons.iter().map(|it| (it.turn, &*it.content, it.domains.len())).collect();
    assert_eq!(lessons, [(2, "newer", 0), (1, "older", 1)]);
    assert_eq!(
        residue.memory_writes.iter().map(|it| it.slug.as_deref()).collect::<Vec<_>>(),
        [Some("kept")]
    );
    assert_eq!(residue.tasks.iter().map(|task| &task.id).collect::<Vec<_>>(), ["9", "10"]);
    assert_eq!(
        residue.pull_requests.iter().map(|request| &request.url).collect::<Vec<_>>(),
        ["u2", "u1"]
    );
    assert_eq!(
        (residue.citations[0].useful_score, residue.citations[0].truthful),
        (Some(4), false)
    );
}
