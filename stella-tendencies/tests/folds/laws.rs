//! Folding parts and merging them equals folding the whole, in any order.

use jiff::tz::{TimeZone, offset};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stella_sessions::model::{Depth, Event, Fact, Session, ToolOutcome};
use stella_tendencies::tools::ToolStats;
use stella_tendencies::usage::{By, Ledger, Paid};
use stella_tendencies::{Spend, Tendencies, Totals};

use crate::build::*;

fn any_event() -> impl Strategy<Value = Event> {
    use ToolOutcome::*;
    let tokens = || prop_oneof![9 => 0..1_000_000_u64, 1 => any::<u64>()];
    let paid = (tokens(), tokens(), "[mn]", prop::option::of(0.0..1.0_f64), any::<bool>());
    let outcome = prop::sample::select(vec![Ok, Failed, Denied, Abandoned, Unfinished]);
    let kind = prop_oneof![
        4 => paid.prop_map(|(input, read, model, cost, tells)| call(input, read).with_call(|call| {
            (call.model, call.cost_usd, call.retries) = (Some(model), cost, tells.then_some(1));
        })),
        4 => ("[abc]", outcome, prop::option::of(0..50_u64)).prop_map(|(name, outcome, ms)| {
            tool(&name, outcome).with_tool(|tool| (tool.duration_ms, tool.output_bytes) = (ms, ms))
        }),
        1 => Just(retry()),
        1 => (tokens(), tokens()).prop_map(|(before, after)| compaction(before, after)),
        1 => ("[xy]", any::<bool>()).prop_map(|(kind, aborted)| found_loop(&kind, aborted)),
        1 => ("[xy]", any::<bool>()).prop_map(|(kind, routine)| verdict(&kind, routine)),
    ];
    (kind, 0..9_000_000_i64, 0..8).prop_map(|(event, second, variant)| match variant {
        0 => event.second(second).inherited(),
        1 => event.second(second).by("helper"),
        _ => event.second(second),
    })
}

fn any_session() -> impl Strategy<Value = Session> {
    let turns = prop::collection::vec(prop::collection::vec(any_event(), 0..12), 1..5);
    let lacks = prop::sample::select(vec![Fact::Retries, Fact::Loops, Fact::Denials, Fact::Cost]);
    let depth = prop::sample::select(vec![Depth::Totals, Depth::Outline]);
    (turns, lacks, depth).prop_map(|(turns, lacks, depth)| {
        let mut session = session("s", turns);
        (session.records, session.depth) = (session.records.without(lacks), depth);
        session
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn turns_merge_into_their_session(session in any_session()) {
        let prices = prices();
        let mut parts = (Tendencies::default(), Totals::default(), ToolStats::default());
        for turn in session.turns.iter().rev() {
            parts.0.merge(&Tendencies::of_turn(&session, turn));
            parts.1.merge(&Totals::of_turn(&session, turn, &prices));
            parts.2.merge(ToolStats::of_turns(&session, std::slice::from_ref(turn), 2));
        }
        prop_assert_eq!(parts.0, Tendencies::of_session(&session));
        prop_assert_eq!(parts.1, Totals::of_session(&session, &prices));
        let figures = |stats: ToolStats| (stats.rows(), stats.sequences(1), stats.denials());
        prop_assert_eq!(figures(parts.2), figures(ToolStats::of_turns(&session, &session.turns, 2)));
    }

    #[test]
    fn one_stream_equals_merged_sessions(one in any_session(), mut other in any_session()) {
        other.id = "other".into();
        let mut streamed = Tendencies::new(&one);
        streamed.merge(&Tendencies::new(&other));
        for session in [&one, &other] {
            let events = session.turns.iter().flat_map(|turn| &turn.events);
            events.for_each(|event| streamed.observe(session, event));
        }
        let mut merged = Tendencies::of_session(&other);
        merged.merge(&Tendencies::of_session(&one));
        prop_assert_eq!(streamed, merged);
    }

    #[test]
    fn every_grouping_adds_up_to_the_same_total(session in any_session()) {
        let (prices, zone) = (prices(), TimeZone::fixed(offset(-8)));
        let whole = Totals::of_session(&session, &prices).spend;
        use By::*;
        for by in [Day, Week, Month, Model, Agent, Workspace, Session, Turn, Call] {
            let mut ledger = Ledger::new(by);
            for turn in session.turns.iter().rev() {
                ledger.merge(Ledger::of(Paid::in_turn(&session, turn), by, &zone, &prices));
            }
            let mut sum = Spend::default();
            ledger.into_rows().iter().for_each(|row| sum.merge(&row.spend));
            prop_assert_eq!(Some(sum), whole);
        }
    }
}
