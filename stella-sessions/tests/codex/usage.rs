//! Each call's tokens count once.

use serde_json::json;
use stella_sessions::model::{Call, EventKind, Fact};

use crate::build::Layout::{Early, Legacy, Paginated};
use crate::build::{LAYOUTS, Rollout, function_call, message, picked, read, sizes};

#[test]
fn cached_tokens_stay_inside_the_input_and_reasoning_inside_the_output() {
    let mut rollout = Rollout::new(Paginated, 1);
    let usage = json!({
        "input_tokens": 100, "cached_input_tokens": 60, "cache_write_input_tokens": 30,
        "output_tokens": 9, "reasoning_output_tokens": 4,
    });
    let record = json!({"response_id": "r", "model": "gpt-b", "usage": usage});
    rollout.start().typed("Go").record("token_usage_record", record.clone());
    rollout.record("token_usage_record", record);
    let session = read(&rollout);
    let [call] = session.calls().collect::<Vec<_>>().try_into().unwrap();
    let usage = call.call.usage.unwrap();
    assert_eq!((usage.input_tokens, usage.uncached_tokens(), usage.output_tokens), (100, 10, 9));
    assert_eq!((call.call.model.as_deref(), call.event.origin.line), (Some("gpt-b"), Some(6)));
}

#[test]
fn a_repeated_count_is_no_call_but_an_equal_call_is() {
    for layout in LAYOUTS {
        let mut rollout = Rollout::new(layout, 1);
        rollout.turn("One", 100).repeat_count().turn("Two", 100).repeat_count();
        let session = read(&rollout);
        assert_eq!((sizes(&session), session.calls().count()), (vec![100, 100], 2), "{layout:?}");
    }
}

#[test]
fn a_running_total_that_restarts_loses_nothing() {
    let mut rollout = Rollout::new(Early, 1);
    rollout.turn("One", 100).total = 0;
    assert_eq!(sizes(&read(rollout.turn("Two", 120))), [100, 120]);
}

#[test]
fn a_thread_resumed_by_another_version_is_counted_turn_by_turn() {
    let mut rollout = Rollout::new(Legacy, 1);
    rollout.turn("Old", 100);
    rollout.start().typed("New").message("assistant", ".").usage_record(200).count(200).end();
    rollout.start().typed("Swapped").message("assistant", ".").count(250).usage_record(250).end();
    assert_eq!(sizes(&read(rollout.turn("Old again", 300))), [100, 200, 250, 300]);
}

#[test]
fn a_call_killed_before_its_count_is_counted_by_its_record() {
    let mut rollout = Rollout::new(Paginated, 1);
    rollout.start().typed("Go").item(function_call("c", "exec_command", "{}")).usage_record(70);
    rollout.start().count(70).typed("Again").reply(80, ".");
    assert_eq!(sizes(&read(&rollout)), [70, 80]);
}

#[test]
fn a_record_that_trails_its_turn_goes_to_that_turn() {
    let mut rollout = Rollout::new(Paginated, 1);
    rollout.start().typed("One").message("assistant", ".").abort();
    let late = rollout.clone().usage_record(70).lines.pop().unwrap();
    rollout.start().typed("Two").lines.push(late);
    let session = read(rollout.reply(80, ".").end());
    let calls = session.calls().map(|c| (c.turn.number, c.call.usage.unwrap().input_tokens));
    assert_eq!(calls.collect::<Vec<_>>(), [(1, 70), (2, 80)]);
    assert_eq!(picked(&session, |k| matches!(k, EventKind::UsageIncomplete(_)).then_some(())), []);
}

#[test]
fn a_cut_reply_is_a_call_without_usage_and_retries_are_unknown() {
    for layout in LAYOUTS {
        let mut rollout = Rollout::new(layout, 1);
        rollout.turn("One", 100).start().typed("Two");
        match layout {
            Early => rollout.model("gpt-a").event(json!({"type": "agent_reasoning", "text": "Hm"})),
            _ => rollout.item(json!({"type": "reasoning", "summary": []})).repeat_count(),
        };
        let session = read(rollout.reply(200, ".").end());
        let calls = session.calls().map(|call| (call.call.cut, call.call.usage.is_some()));
        assert_eq!(calls.collect::<Vec<_>>(), [(false, true), (true, false), (false, true)]);
        let lost = picked(&session, |k| matches!(k, EventKind::UsageIncomplete(_)).then_some(()));
        assert_eq!(lost.len(), 1, "{layout:?}");
        assert!(!session.records.has(Fact::Retries));
    }
}

#[test]
fn a_count_repeated_in_mid_stream_cuts_nothing() {
    let mut rollout = Rollout::new(Legacy, 1);
    rollout.turn("One", 100).start().typed("Two").message("assistant", ".").repeat_count();
    let session = read(rollout.count(200).end());
    assert_eq!(session.calls().map(|call| call.call.cut).collect::<Vec<_>>(), [false, false]);
}

#[test]
fn a_compaction_has_its_call_and_its_sizes_and_its_summary_is_no_reply() {
    for layout in LAYOUTS {
        let mut rollout = Rollout::new(layout, 1);
        rollout.start().typed("Go").tool("view_image", "{}", "ok").compact(900, "Go");
        let estimate = json!({"last_token_usage": {"input_tokens": 0, "total_tokens": 7}});
        rollout.event(json!({"type": "token_count", "info": estimate})).reply(20, "Done.").end();
        let session = read(&rollout);
        let roles: Vec<_> = session.calls().map(|call| call.call.role.as_str()).collect();
        assert_eq!(roles, [Call::WORKER, Call::COMPACTION, Call::WORKER], "{layout:?}");
        let compactions = picked(&session, |kind| match kind {
            EventKind::Compaction(c) => Some((c.manual, c.before_tokens, c.after_tokens)),
            _ => None,
        });
        assert_eq!(compactions, [(Some(false), Some(15), Some(7))]);
        let replies = picked(&session, |kind| match kind {
            EventKind::Reply(reply) => Some(reply.text.as_str()),
            _ => None,
        });
        assert_eq!((replies, session.turns.len()), (vec!["Done."], 1));
    }
}

#[test]
fn a_compaction_by_the_server_is_a_call_only_where_it_is_counted() {
    let compacted = json!({"message": "", "replacement_history": [message("user", "Go")]});
    for (layout, expected) in [(Paginated, Call::COMPACTION), (Legacy, Call::WORKER)] {
        let mut rollout = Rollout::new(layout, 1);
        rollout.start().typed("Go").reply(100, "Done.");
        if layout == Paginated {
            rollout.usage_record(50);
        }
        let session = read(rollout.record("compacted", compacted.clone()));
        assert_eq!(session.calls().next_back().unwrap().call.role, expected);
    }
}

#[test]
fn a_call_has_the_model_and_tier_of_the_latest_context() {
    let mut rollout = Rollout::new(Early, 1);
    rollout.typed("Go").count(10).item(function_call("c", "shell", "{}")).model("gpt-a").count(20);
    rollout.record("turn_context", json!({"model": "gpt-b", "service_tier": "priority"})).count(30);
    let session = read(&rollout);
    let calls = session.calls().map(|c| (c.call.model.as_deref().unwrap(), c.call.tier.as_deref()));
    let expected = [("gpt-a", None), ("gpt-a", None), ("gpt-b", Some("priority"))];
    assert_eq!(calls.collect::<Vec<_>>(), expected);
}
