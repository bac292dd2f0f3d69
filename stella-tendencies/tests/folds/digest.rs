use jiff::Timestamp;
use serde_json::{Value, json};
use stella_sessions::model::ToolOutcome::{Denied, Failed, Unfinished};
use stella_sessions::model::*;
use stella_tendencies::digest::{Diagnosis, Focus, Options};

use crate::build::*;

/// A session whose turns all ran to their end, at the tenth second.
pub fn ended(turns: Vec<Vec<Event>>) -> Session {
    let mut session = session("s", turns);
    for turn in &mut session.turns {
        (turn.outcome, turn.finished_at) =
            (Some(Outcome::Completed), Timestamp::from_second(10).ok());
    }
    session
}

pub fn diagnose(session: &Session) -> Diagnosis {
    Diagnosis::of_session(session, &Options::default())
}

/// Each finding as `address kind count`.
fn findings(session: &Session) -> Vec<String> {
    let all = diagnose(session).findings;
    all.iter()
        .map(|found| format!("{} {} {}", found.address, found.kind.as_str(), found.count))
        .collect()
}

fn digest(diagnosis: Diagnosis) -> Value {
    serde_json::to_value(diagnosis.digest).unwrap()
}

fn step(name: &str, outcome: ToolOutcome) -> [Event; 2] {
    [call(100, 0), tool(name, outcome)]
}

fn sub_agent(finished: Option<i64>) -> Event {
    event(EventKind::SubAgent(with(|sub: &mut Box<SubAgent>| {
        sub.id = "helper".into();
        sub.finished_at = finished.map(|second| Timestamp::from_second(second).unwrap());
    })))
}

#[test]
fn a_clean_turn_raises_nothing() {
    let first = vec![
        compaction(9, 1),
        call(100, 0),
        tool("a", ToolOutcome::Ok),
        verdict("evaluated", true),
    ];
    let second = vec![call(100, 0), sub_agent(Some(10)), call(5, 0).by("helper"), compaction(9, 1)];
    assert_eq!(findings(&ended(vec![first, second])), [""; 0]);
}

#[test]
fn a_cascade_is_told_once_at_its_first_failure_and_a_denial_apart() {
    let outcomes =
        [("a", Failed), ("b", Denied), ("c", Failed), ("d", ToolOutcome::Ok), ("e", Failed)];
    let session =
        ended(vec![outcomes.into_iter().flat_map(|(name, outcome)| step(name, outcome)).collect()]);
    assert_eq!(
        findings(&session),
        ["s:1:1 tool_failure 2", "s:1:2 denial 1", "s:1:5 tool_failure 1"]
    );
    let digest = digest(diagnose(&session));
    let categories =
        digest["failed_tool_calls"].as_array().unwrap().iter().map(|row| &row["error_category"]);
    assert_eq!(
        Vec::from_iter(categories),
        ["tool_error", "permission_denied", "tool_error", "tool_error"]
    );
}

#[test]
fn a_stall_is_told_once_whether_or_not_the_agent_noticed() {
    let stalled = || (0..4).flat_map(|_| [call(100, 0), ran("make", Failed, "no rule")]);
    let noticed = ended(vec![stalled().chain([found_loop("exact_repeat", false)]).collect()]);
    let mut unnoticed = ended(vec![stalled().collect()]);
    unnoticed.records = unnoticed.records.without(Fact::Loops);
    for session in [noticed, unnoticed] {
        assert_eq!(findings(&session), ["s:1:1 stall 4"]);
        assert_eq!(digest(diagnose(&session))["aggregates"]["stall_count"], 1);
    }
    let only_recorded = ended(vec![vec![call(1, 0), found_loop("stagnation", false)]]);
    assert_eq!(findings(&only_recorded), ["s:1:1 stall 1"]);
}

#[test]
fn retries_and_compactions_are_at_the_call_that_they_led_to() {
    let full = call(900, 0).with_call(|call| call.context_window = 1000.try_into().ok());
    let summary = call(900, 0).with_call(|call| call.role = Call::COMPACTION.into());
    let session = ended(vec![vec![
        full,
        compaction(900, 50),
        summary,
        call(50, 0),
        retry(),
        retry(),
        call(60, 0),
    ]]);
    let expected = ["s:1:1 context_pressure 1", "s:1:3 mid_turn_compaction 1", "s:1:4 retries 2"];
    assert_eq!(findings(&session), expected);
    let kinds = diagnose(&session).focused(Focus::Errors).findings;
    assert_eq!(Vec::from_iter(kinds.iter().map(|found| found.kind.as_str())), ["retries"]);
}

#[test]
fn a_sub_agent_that_outlives_its_turn_is_a_finding_and_never_part_of_it() {
    for start in [sub_agent(Some(11)), sub_agent(None)] {
        let work = [call(7, 2).by("helper"), tool("a", ToolOutcome::Ok).by("helper")];
        let session = ended(vec![[call(100, 40), start].into_iter().chain(work).collect()]);
        assert_eq!(findings(&session), ["s:1:1 unfinished_sub_agent 1"]);
        let digest = digest(diagnose(&session));
        let keys = [
            "total_tokens_in",
            "total_tool_calls",
            "subrun_total_tokens_in",
            "inclusive_total_provider_input_tokens",
        ];
        assert_eq!(keys.map(|key| &digest["aggregates"][key]), [60, 0, 5, 107]);
        assert_eq!(digest["subruns"][0]["address"], "s:1:2");
    }
}

#[test]
fn a_turn_with_no_end_is_a_finding_unless_it_runs() {
    let mut session = session("s", vec![step("a", Unfinished).into()]);
    assert_eq!(findings(&session), ["s:1:1 unfinished_turn 1"]);
    session.liveness = Liveness::Live;
    assert_eq!(findings(&session), [""; 0]);
}

#[test]
fn the_error_that_ends_a_turn_is_counted_once() {
    let error = |text: &str| event(EventKind::Error(Incident::new(text)));
    let mut session = ended(vec![vec![], vec![call(1, 0), error("slow"), error("refused")]]);
    session.turns[1].outcome = Some(Outcome::Failed);
    assert_eq!(findings(&session), ["s:2:1 error 1", "s:2 turn_error 1"]);
    let digest = digest(diagnose(&session));
    assert_eq!(
        [&digest["turn_errors"][0]["error"], &digest["turn_errors"][0]["seq"]],
        [&json!("refused"), &json!(2)]
    );
    assert_eq!(digest["aggregates"]["error_event_count"], 1);
}

#[test]
fn inherited_work_is_not_counted_and_a_turn_stands_alone() {
    let inherited = step("a", Failed).map(Change::inherited).into();
    let mut session = ended(vec![inherited, step("b", Denied).into(), step("c", Failed).into()]);
    session.turns[0].history = History::Inherited;
    assert_eq!(findings(&session), ["s:2:1 denial 1", "s:3:1 tool_failure 1"]);
    assert_eq!(digest(diagnose(&session))["aggregates"]["total_tokens_in"], 200);

    let last = Diagnosis::of_turn(&session, session.turn(3).unwrap(), &Options::default());
    assert_eq!((last.findings.len(), last.evidence.tool_denials), (1, Some(0)));
    assert_eq!(digest(last)["aggregates"]["total_tokens_in"], 100);
}

#[test]
fn what_is_not_recorded_is_unknown_and_not_zero() {
    let mut session = ended(vec![vec![call(1, 0)]]);
    assert_eq!(diagnose(&session).evidence.retries, Some(0));
    session.records = session.records.without(Fact::Retries);
    let diagnosis = diagnose(&session);
    assert_eq!((diagnosis.evidence.retries, diagnosis.unknown[0].kind), (None, "retries"));
}

#[test]
fn a_result_is_large_by_what_the_model_got() {
    let sized = |bytes| {
        tool("a", ToolOutcome::Ok)
            .with_tool(|tool| (tool.output_bytes, tool.signature) = (Some(bytes), bytes))
    };
    let inner = sized(90_000).with_tool(|tool| tool.parent = Some("script".into()));
    let session = ended(vec![vec![call(1, 0), sized(39_999), inner, call(1, 0), sized(40_000)]]);
    assert_eq!(findings(&session), ["s:1:2 large_result 1"]);
    let largest = diagnose(&session).evidence.largest_results;
    assert_eq!(Vec::from_iter(largest.iter().map(|result| result.bytes)), [40_000, 39_999]);
}

#[test]
fn totals_alone_give_no_stall_and_say_that_they_cannot_tell() {
    let mut session = ended(vec![(0..3).flat_map(|_| step("a", ToolOutcome::Ok)).collect()]);
    // As from a reader that records neither arguments nor results.
    assert_eq!(findings(&session), [""; 0]);
    session.depth = Depth::Totals;
    let diagnosis = diagnose(&session);
    assert_eq!((diagnosis.findings.len(), diagnosis.evidence.retries), (0, None));
    assert!(diagnosis.unknown.iter().any(|unknown| unknown.kind == "events"));
    assert_eq!(digest(diagnosis)["aggregates"]["stall_count"], 0);
}

#[test]
fn the_first_finding_of_each_kind_comes_before_the_second_of_any() {
    let turn = |outcome| step("a", outcome).into();
    let diagnosis = diagnose(&ended(vec![turn(Failed), turn(Failed), turn(Denied)]));
    let places = diagnosis.foremost(2).into_iter().map(|found| found.address.to_string());
    assert_eq!(Vec::from_iter(places), ["s:1:1", "s:3:1"]);
}
