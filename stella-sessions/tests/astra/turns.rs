use proptest::prelude::*;
use serde_json::{Value, json};
use stella_sessions::model::{Depth, History, Liveness, Outcome};

use crate::build::*;
use crate::support::{Totals, repeatable, skeleton};

#[test]
fn rounds_are_never_added_to_their_turn() {
    let rounds = [round(1, 0, 100), round(1, 1, 200)];
    for (keys, expected) in [
        (json!({"tokens_in": 300, "llm_rounds": 2}), vec![100, 200]),
        // An old build reports only the last round.
        (json!({"tokens_in": 200}), vec![100, 200]),
        // A round was dropped from the buffer, so one call stands in for it.
        (json!({"tokens_in": 350, "llm_rounds": 3}), vec![50, 100, 200]),
        // The turn names no run, so it claims no round, but they are its work.
        (json!({"tokens_in": 300, "metadata": {}}), vec![100, 200]),
    ] {
        let session = Home::with(&[&[turn(1, keys)], &rounds[..]].concat()).read();
        assert_eq!(inputs(&session), [expected]);
    }
}

#[test]
fn a_turn_with_no_rounds_counts_its_own_usage_once() {
    let keys = json!({"tokens_in": 1, "cache_read_tokens": 20, "cache_creation_tokens": 300});
    let session = Home::with(&[turn(1, keys)]).read();
    assert_eq!(inputs(&session), [[321]]);
    assert!(session.calls().all(|call| call.call.is_aggregate));
}

#[test]
fn equal_copies_count_once_and_contradicting_ones_not_at_all() {
    let rounds =
        [round(1, 0, 100), round(1, 0, 100), round(1, 1, 7), round(1, 1, 8), round(1, 1, 7)];
    let session = Home::with(&[&rounds[..], &[turn(1, json!({}))]].concat()).read();
    assert_eq!(inputs(&session), [[100]]);
    assert_eq!(session.coverage.unwrap().conflicting_calls, 1);
}

#[test]
fn each_attempt_at_a_turn_has_its_own_rounds() {
    let round = |second, tokens| {
        line("llm_round", second, json!({"turn": 1, "round": 0, "tokens_in": tokens}))
    };
    let failed = line("turn_error", 2, json!({"turn": 1, "error": "429"}));
    let session =
        Home::with(&[failed, round(1, 10), line("turn", 4, json!({"turn": 1})), round(3, 20)])
            .read();
    assert_eq!(inputs(&session), [[10], [20]]);
    let outcomes = Vec::from_iter(session.turns.iter().map(|turn| turn.outcome.clone()));
    assert_eq!(outcomes, [Some(Outcome::Failed), Some(Outcome::Completed)]);
}

#[test]
fn a_child_run_follows_its_parent_and_not_its_own_turn_number() {
    let old =
        line("llm_round", 13, json!({"turn": 1, "tokens_in": 6, "metadata": {"agent_id": "old"}}));
    let children = [child(3, "c", "r2"), child(4, "grandchild", "c"), old, child(99, "x", "x")];
    let turns = [1, 2].map(|number| turn(number, json!({"tokens_in": 100})));
    let session = Home::with(&[&turns[..], &children].concat()).read();
    assert_eq!(inputs(&session), [vec![100], vec![100, 5, 5, 6]]);
    let actors = Vec::from_iter(session.calls().filter_map(|call| call.event.actor.as_deref()));
    assert_eq!(actors, ["c", "grandchild", "old"]);
    assert_eq!(Totals::of([&session]).all.input, 221);
}

#[test]
fn a_long_line_of_child_runs_leads_to_its_turn_and_a_cycle_loses_no_call() {
    const RUNS: usize = 10_000;
    for (top, calls) in [("r2", [1, 1 + RUNS]), ("c0", [1 + RUNS, 1])] {
        let parent = |run| if run + 1 == RUNS { top.to_owned() } else { format!("c{}", run + 1) };
        let children = (0..RUNS).map(|run| child(3, &format!("c{run}"), &parent(run)));
        let turns = [1, 2].map(|number| turn(number, json!({"tokens_in": 100})));
        let session = Home::with(&Vec::from_iter(children.chain(turns))).read();
        assert_eq!(Vec::from_iter(inputs(&session).iter().map(Vec::len)), calls);
    }
}

#[test]
fn rounds_of_a_turn_that_never_ended_are_a_turn() {
    let session = Home::with(&[turn(1, json!({"tokens_in": 1})), round(2, 0, 9)]).read();
    assert_eq!(inputs(&session), [[1], [9]]);
    assert_eq!((&session.turns[1].outcome, session.liveness), (&None, Liveness::Unknown));
    assert!(session.turns[1].events[0].report.as_ref().unwrap().unclaimed);
}

#[test]
fn a_fork_inherits_the_turns_that_it_copied() {
    let lineage = json!({"session_lineage": {"parent_session_id": "p", "forked_after_turn": 1}});
    let copied = line("compact", 12, json!({}));
    let lines = [copied, line("session_fork", 15, lineage), turn(1, json!({})), turn(2, json!({}))];
    let session = Home::with(&lines).read();
    let histories = Vec::from_iter(session.turns.iter().map(|turn| turn.history));
    assert_eq!(histories, [History::Inherited, History::Own]);
    assert!(session.own_events().all(|event| event.call().is_some()));
    assert_eq!(session.forked_from.as_deref(), Some("p"));
}

fn any_line() -> impl Strategy<Value = Value> {
    (0..7, 1..4_i64, 0..3_i64, prop_oneof![Just(u64::MAX), 0..3_u64]).prop_map(|(sort, number, n, count)| {
        let tools = json!([{"name": "bash", "ok": n > 0, "ms": count, "round": n}]);
        let keys = json!({"tokens_in": count, "duration_ms": count, "llm_rounds": count, "tool_calls": tools});
        match sort {
            0 => turn(number, keys),
            1 => with(turn(number, keys), json!({"type": "turn_error"})),
            2 | 3 => with(round(number, n, count), json!({"tool_calls_returned": count})),
            4 => child(number * 9, &format!("c{n}"), &format!("c{count}")),
            5 => line("llm_request_full", number * 9, json!({"round": n})),
            _ => line("compact", number * 9, json!({"turn": n})),
        }
    })
}

proptest! {
    #![proptest_config(repeatable(96))]

    #[test]
    fn every_depth_agrees(lines in prop::collection::vec(any_line(), 0..14)) {
        let home = Home::with(&lines);
        let (full, mut contexts) = home.found().open(Depth::Full);
        for depth in [Depth::Totals, Depth::Outline] {
            prop_assert_eq!(skeleton(&home.found().read(depth)), skeleton(&full));
        }
        for call in full.calls() {
            prop_assert!(contexts.rebuild(call).problems.is_empty());
        }
    }
}

#[test]
fn a_round_has_its_turns_model_or_else_the_one_in_use() {
    let session = Home::with(&[
        line("session_start", 0, json!({"model": "first"})),
        round(1, 0, 1),
        turn(1, json!({})),
        round(2, 0, 1),
        with(round(2, 1, 1), json!({"model": "its own"})),
        turn(2, json!({"model": "second"})),
        round(3, 0, 1),
        line("config_change", 25, json!({"config_key": "model", "config_value": "third"})),
        round(4, 0, 1),
    ])
    .read();
    let models = Vec::from_iter(session.calls().filter_map(|it| it.call.model.as_deref()));
    assert_eq!(models, ["first", "second", "its own", "second", "third"]);
}

#[test]
fn what_a_turn_spent_beyond_all_its_rounds_counts() {
    let total = |tokens: u64| turn(1, json!({"tokens_in": tokens, "llm_rounds": 2}));
    let read = |tokens| Home::with(&[round(1, 0, 1), round(1, 1, 2), total(tokens)]).read();
    assert_eq!((inputs(&read(3)), inputs(&read(10))), (vec![vec![1, 2]], vec![vec![1, 2, 7]]));
    assert!(read(10).calls().last().unwrap().call.is_aggregate);
}

#[test]
fn a_count_that_is_no_number_is_unknown_and_costs_nothing_else() {
    for bad in
        [json!({"tokens_in": null}), json!({"tokens_out": "9"}), json!({"cache_read_tokens": -1})]
    {
        let sound = with(round(1, 1, 2), json!({"cache_read_tokens": null}));
        let session = Home::with(&[with(round(1, 0, 1), bad), sound, turn(1, json!({}))]).read();
        assert_eq!((session.calls().count(), inputs(&session)), (2, vec![vec![2]]));
        assert_eq!(Vec::from_iter(session.problems.iter().map(|it| it.line)), [Some(1)]);
    }
}
