use jiff::Timestamp;
use jiff::tz::{TimeZone, offset};
use stella_sessions::model::{Agent, Call, Credits, EventKind, Facts, Session};
use stella_tendencies::Totals;
use stella_tendencies::usage::{By, Group, Ledger, Paid};

use crate::build::*;

fn groups(session: &Session, by: By, hours_east: i8) -> Vec<(String, u64)> {
    let zone = TimeZone::fixed(offset(hours_east));
    let rows = Ledger::of(Paid::in_session(session), by, &zone, &prices()).into_rows();
    let name = |group| match group {
        Some(Group::Period(first_day)) => first_day.to_string(),
        Some(Group::Address(address)) => address.to_string(),
        other => format!("{other:?}"),
    };
    rows.into_iter().map(|row| (name(row.group), row.spend.calls)).collect()
}

#[test]
fn periods_are_those_of_the_zone() {
    // A Monday, and the first of the month, in UTC.
    let at = "2026-06-01T03:00:00Z".parse::<Timestamp>().unwrap().as_second();
    let session = session("s", vec![vec![call(1, 0).second(at)]]);
    let firsts =
        |hours| [By::Day, By::Week, By::Month].map(|by| groups(&session, by, hours).remove(0).0);
    assert_eq!(firsts(0), ["2026-06-01"; 3]);
    assert_eq!(firsts(-8), ["2026-05-31", "2026-05-25", "2026-05-01"]);
}

#[test]
fn a_call_outside_any_turn_has_its_sessions_address_and_an_inherited_one_no_row() {
    let mut session = session("s", vec![vec![call(1, 0).inherited(), call(1, 0), call(1, 0)]]);
    session.loose_events = vec![call(1, 0), call(1, 0)];
    assert_eq!(groups(&session, By::Turn, 0), [("s".into(), 2), ("s:1".into(), 2)]);
    assert_eq!(groups(&session, By::Call, 0), ["s", "s", "s:1:2", "s:1:3"].map(|a| (a.into(), 1)));
}

#[test]
fn the_row_of_calls_with_no_address_names_an_agent_only_if_all_are_its() {
    static OTHER: Agent = Agent::new("other", "Other", Facts::of(&[]), Facts::of(&[]));
    let own = session("s", vec![vec![call(1, 0)]]);
    let mut other = own.clone();
    other.agent = &OTHER;
    let agent = |sessions: &[&Session]| {
        let mut calls = Vec::from_iter(sessions.iter().flat_map(|s| Paid::in_session(s)));
        calls.iter_mut().for_each(|paid| paid.addressable = false);
        let mut rows = Ledger::of(calls, By::Session, &TimeZone::UTC, &prices()).into_rows();
        rows.remove(0).detail.map(|detail| detail.agent)
    };
    assert_eq!(agent(&[&own, &own]), Some("test"));
    assert_eq!(agent(&[&own, &other, &own]), None);
}

#[test]
fn a_block_is_opened_by_the_first_call_of_any_session() {
    let at = |hours: &[i64]| {
        let session =
            session("s", vec![hours.iter().map(|h| call(1, 0).second(h * 3600)).collect()]);
        Ledger::of(Paid::in_session(&session), By::Block, &TimeZone::UTC, &prices())
    };
    let mut ledger = at(&[4, 6, 7]);
    ledger.merge(at(&[1, 20]));
    let blocks = ledger.into_rows().into_iter().map(|row| match row.group {
        Some(Group::Block { start, .. }) => (start.as_second() / 3600, row.spend.calls),
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(blocks), [(1, 2), (6, 2), (20, 1)]);
}

#[test]
fn a_call_is_on_the_branch_of_its_turn() {
    let mut session = session("s", vec![vec![call(1, 0)], vec![call(1, 0), call(1, 0)]]);
    session.turns[1].branch = Some("fix".into());
    assert_eq!(
        groups(&session, By::Branch, 0),
        [("None".into(), 1), (r#"Some(Name("fix"))"#.into(), 2)]
    );
}

#[test]
fn credits_add_up_only_within_one_agent_and_are_no_cost() {
    static OTHER: Agent = Agent::new("other", "Other", Facts::of(&[]), Facts::of(&[]));
    let own = session("s", vec![]).agent;
    let keys = |charges: &[Option<Credits>]| {
        let calls = charges.iter().map(|&credits| {
            event(EventKind::Call(with(|call: &mut Box<Call>| call.credits = credits)))
        });
        let mut session = session("s", vec![calls.collect()]);
        session.records = Facts::default();
        let totals = serde_json::to_value(Totals::of_session(&session, &prices())).unwrap();
        assert!(totals["cost_usd"].is_null() && totals["input_tokens"].is_null());
        ["credits", "credits_of", "credits_is_lower_bound"]
            .map(|key| totals[key].to_string())
            .join(" ")
    };
    let charged = |agent, amount, calls| Some(Credits::new(agent, amount, calls));
    assert_eq!(keys(&[charged(own, 0.1, 1), charged(own, 0.2, 1)]), r#"0.3 "test" false"#);
    assert_eq!(keys(&[None, charged(own, 0.5, 2)]), r#"0.5 "test" false"#);
    assert_eq!(keys(&[None, charged(own, 0.5, 1)]), r#"0.5 "test" true"#);
    assert_eq!(keys(&[charged(own, 1.0, 1), charged(&OTHER, 1.0, 1)]), "null null false");
    assert_eq!(keys(&[None]), "null null null");
}
