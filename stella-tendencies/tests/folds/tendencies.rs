use serde_json::{json, to_value};
use stella_sessions::model::{Depth, EventKind, Fact, ToolOutcome};
use stella_tendencies::{Tendencies, Tendency, Totals};

use crate::build::*;

#[test]
fn each_event_counts_under_its_key() {
    let session = session(
        "s",
        vec![vec![
            retry(),
            retry().inherited(),
            found_loop("exact_repeat", false),
            found_loop("exact_repeat", true),
            compaction(900, 200),
            compaction(100, 150),
            verdict("evaluated", true),
            verdict("blocked", false),
            tool("bash", ToolOutcome::Denied),
            tool("bash", ToolOutcome::Failed),
        ]],
    );
    let tendencies = Tendencies::of_session(&session);
    assert_eq!(
        to_value(&tendencies).unwrap(),
        json!({
            "retries": 1, "retries_exhausted": 0, "usage_incomplete": 0, "provider_fallback": 0,
            "loops": {"exact_repeat": 2}, "loop_aborts": 1, "budget_denied": 0, "tool_denials": 1,
            "policy": {"blocked": 1, "evaluated": 1}, "compactions": 2, "tokens_reclaimed": 700,
            "speculation_discarded": 0, "steered": 0, "interrupts": 0, "not_recorded": {},
            "unsized_compactions": 0,
        })
    );
    assert_eq!(tendencies.incidents(), 7);
}

#[test]
fn a_merge_says_how_many_sessions_could_not_tell() {
    let mut silent = session("silent", vec![vec![retry()], vec![]]);
    silent.records = silent.records.without(Fact::Retries);
    let mut tendencies = Tendencies::of_session(&silent);
    assert_eq!(tendencies.count(Tendency::Retries), None);

    tendencies.merge(&Tendencies::of_session(&session("s", vec![vec![retry(), retry()]])));
    let merged = to_value(&tendencies).unwrap();
    assert_eq!(merged["retries"], 2);
    assert_eq!(merged["not_recorded"], json!({"retries": {"sessions": 1, "at_least": 1}}));
}

#[test]
fn a_compaction_without_sizes_reclaims_an_unknown_amount() {
    let bare = event(EventKind::Compaction(Box::default()));
    let mut tendencies = Tendencies::of_session(&session("bare", vec![vec![bare]]));
    assert_eq!(tendencies.count(Tendency::TokensReclaimed), None);
    tendencies.merge(&Tendencies::of_session(&session("s", vec![vec![compaction(900, 200)]])));
    assert_eq!(tendencies.count(Tendency::TokensReclaimed), Some(700));
    assert_eq!(tendencies.unsized_compactions(), 1);
}

#[test]
fn a_shallow_read_tells_retries_only_from_the_calls() {
    let retries = |recorded| {
        let call = call(1, 0).with_call(|call| call.retries = recorded);
        let mut session = session("s", vec![vec![call]]);
        session.depth = Depth::Totals;
        assert_eq!(Tendencies::of_session(&session).count(Tendency::Retries), None);
        Totals::of_session(&session, &prices()).retries
    };
    assert_eq!([Some(3), None].map(retries), [Some(3), None]);
}

#[test]
fn totals_that_the_records_lack_are_null() {
    let mut session = session("s", vec![vec![call(100, 0), tool("bash", ToolOutcome::Failed)]]);
    session.records = session.records.without(Fact::Usage).without(Fact::CallDurations);
    let totals = to_value(Totals::of_session(&session, &prices())).unwrap();
    let figures = ["calls", "input_tokens", "cost_usd", "model_ms", "tool_calls", "tool_errors"];
    assert_eq!(
        json!(figures.map(|key| totals.get(key).unwrap())),
        json!([null, null, null, null, 1, 1])
    );
}

#[test]
fn without_usage_the_cost_is_the_agents_own_total() {
    let mut session = session("s", vec![vec![], vec![]]);
    session.records = session.records.without(Fact::Usage);
    (session.turns[0].cost_usd, session.turns[1].cost_usd) = (Some(0.1), Some(0.2));
    let totals = to_value(Totals::of_session(&session, &prices())).unwrap();
    assert_eq!(json!([totals["cost_usd"], totals["cost_source"]]), json!([0.3, "recorded"]));
}
