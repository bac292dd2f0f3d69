//! The sums hold for any session.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stella_sessions::context::{Message, Role};
use stella_sessions::model::*;
use stella_tendencies::tokens::{Attribution, Breakdown, By, Row};
use stella_tendencies::usage::Paid;
use stella_tendencies::waste::{Findings, Options, Sum, Waste};
use stella_tendencies::{Totals, Usd};

use crate::build::*;
use crate::support::*;

const GROUPINGS: [By; 4] = [By::Kind, By::Tool, By::File, By::Item];

fn any_call(size: impl Strategy<Value = u64>) -> impl Strategy<Value = Event> {
    (size, 0..=4_u64, 0..=2_u64, 0..900_u64, 0..14).prop_map(
        |(input, read, hour, output, variant)| {
            answered(input, input / 4 * read, output).with_call(|call| {
                let usage = call.usage.as_mut().unwrap();
                usage.cache_write_tokens /= 2;
                usage.cache_write_1h_tokens = usage.cache_write_tokens / 2 * hour;
                match variant {
                    0 => call.usage = None,
                    1 => call.is_aggregate = true,
                    2 => call.model = Some("unpriced".into()),
                    3 => call.role = Call::COMPACTION.into(),
                    4 => call.role = "title".into(),
                    _ => {}
                }
            })
        },
    )
}

fn any_session(size: impl Strategy<Value = u64> + 'static) -> impl Strategy<Value = Session> {
    let event = prop_oneof![
        6 => any_call(size),
        4 => ("[abc]", 0..3_usize).prop_map(|(path, size)| read(&path, [0, 100, 900][size])),
        1 => Just(ran("make", ToolOutcome::Failed, "[image]")),
        1 => Just(reply("Done.")),
        1 => prop::sample::select(vec!["", "So far."]).prop_map(summary),
    ];
    let event = (event, 0..6)
        .prop_map(|(event, actor)| if actor == 0 { event.by("helper") } else { event });
    let turn = (prop::collection::vec(event, 0..12), 0..8_u32);
    prop::collection::vec(turn, 1..6).prop_map(|turns| {
        let (events, variants): (Vec<_>, Vec<_>) = turns.into_iter().unzip();
        let mut session = prompted(events);
        for (turn, variant) in session.turns.iter_mut().zip(variants) {
            match variant {
                0 => turn.history = History::Abandoned,
                1 => turn.events.iter_mut().for_each(|event| event.inherited = true),
                2 => turn.follows = Follows::Turn(1),
                3 => turn.trigger = Trigger::Lane,
                _ => {}
            }
        }
        session.loose_events.push(call(70, 0));
        session
    })
}

fn usual() -> impl Strategy<Value = Session> {
    any_session(prop_oneof![1 => 0..50_u64, 5 => 2000..4000_u64])
}

/// Contexts for some of the calls, which need not agree with their events.
fn contexts() -> Sent {
    let places = (1..6).flat_map(|turn| (1..6).map(move |call| (turn, call)));
    places.filter(|(turn, call)| (turn + call) % 3 != 0).fold(Sent::default(), |sent, at| {
        let opening = [(Role::System, "Rules."), (Role::User, "Task 1\nSo far.")];
        let opening = opening.map(|(role, text)| Message::new(role, text));
        let (a, b) = (exchange("a", &content(900)), exchange("b", "[cleared]"));
        let messages = [&opening[at.1 as usize % 2..], &a, &b, &b].concat();
        sent.with(at, &["read", "plan"][..at.0 as usize % 3], messages)
    })
}

fn sums(rows: &[Row]) -> (u64, u64, Usd) {
    let sum = |of: fn(&Row) -> u64| rows.iter().map(of).sum();
    let cost = rows.iter().filter_map(|row| row.cost_usd).sum();
    (sum(|row| row.input_tokens), sum(|row| row.unpriced_tokens), cost)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_kinds_of_every_call_are_those_of_its_own_context(session in usual()) {
        let attribution = Attribution::of(&session, &mut contexts());
        prop_assert_eq!(attribution.kinds_by_call().count(), session.calls().count());
        for (at, kinds) in attribution.kinds_by_call() {
            let rows = attribution.context(at, &prices()).by(By::Kind, usize::MAX).rows;
            prop_assert_eq!(kinds, rows.iter().map(|row| (row.kind, row.input_tokens)).collect());
        }
    }

    #[test]
    fn the_rows_of_a_call_add_up_to_its_input(session in usual(), by in prop::sample::select(&GROUPINGS[..])) {
        let whole = Attribution::of(&session, &mut contexts());
        for at in session.calls() {
            let Some(usage) = at.call.usage else { continue };
            let rows = Attribution::up_to(at, &mut contexts()).context(at, &prices()).by(by, usize::MAX).rows;
            prop_assert_eq!(rows.iter().map(|row| row.tokens).sum::<u64>(), usage.input_tokens);
            prop_assert_eq!(sums(&rows), sums(&whole.context(at, &prices()).by(by, usize::MAX).rows));
            prop_assert!(rows.iter().filter(|row| row.label == "unrecorded").count() <= 1);
        }
    }

    #[test]
    fn the_rows_of_a_session_add_up_to_what_its_input_cost(session in usual()) {
        let (prices, attribution) = (prices(), Attribution::of(&session, &mut contexts()));
        let spend = Totals::of_session(&session, &prices).spend.unwrap();
        let bills = Paid::in_session(&session).filter_map(|paid| prices.bill(paid.call));
        let cost: Usd = bills.map(|bill| bill.input()).sum();
        for by in GROUPINGS {
            let Breakdown { rows, totals, .. } = attribution.cost(&prices, |_| true).by(by, usize::MAX);
            prop_assert_eq!(sums(&rows), (spend.usage.input_tokens, totals.unpriced_tokens, cost));
            prop_assert_eq!((totals.calls, totals.input_tokens), (spend.calls, spend.usage.input_tokens));
            prop_assert_eq!(totals.cost_usd, Some(cost));
        }
    }

    #[test]
    fn charging_calls_together_is_charging_them_one_by_one(session in usual()) {
        let (prices, attribution) = (prices(), Attribution::of(&session, &mut contexts()));
        let each = Paid::in_session(&session).map(|one| {
            attribution.cost(&prices, |paid| std::ptr::eq(paid.event, one.event)).by(By::File, usize::MAX)
        });
        let figures = |breakdown: Breakdown| {
            let mut rows = Vec::from_iter(breakdown.rows.into_iter().map(|row| {
                (row.label, row.calls, row.input_tokens, row.cost_usd, row.basis.as_str())
            }));
            rows.sort();
            (rows, breakdown.totals)
        };
        let together = attribution.cost(&prices, |_| true).by(By::File, usize::MAX);
        prop_assert_eq!(figures(Breakdown::merge(each, usize::MAX)), figures(together));
    }

    #[test]
    fn no_call_wastes_more_than_it_cost(session in usual()) {
        let mut options = Options::default();
        (options.min_result_tokens, options.min_run) = (1, 2);
        let waste = |is_wanted: &dyn Fn(&Paid<'_>) -> bool| {
            let waste = Waste::of([Findings::of(&session, &mut contexts(), &prices(), &options, is_wanted)]);
            [Sum::of(&waste.rows).cost_usd, waste.spend.cost_usd()].map(Option::unwrap_or_default)
        };
        let calls = Paid::in_session(&session).map(|one| waste(&|paid| std::ptr::eq(paid.event, one.event)));
        let [whole, spent] = waste(&|_| true);
        prop_assert!(whole <= spent);
        for [wasted, cost] in calls {
            prop_assert!(wasted <= cost);
        }
    }

    #[test]
    fn damaged_counts_still_add_up(session in any_session(prop_oneof![any::<u64>(), Just(u64::MAX), 0..9_u64])) {
        let attribution = Attribution::of(&session, &mut contexts());
        for at in session.calls().filter(|at| at.call.usage.is_some()) {
            let rows = attribution.context(at, &prices()).by(By::Kind, usize::MAX).rows;
            prop_assert_eq!(sums(&rows).0, at.call.usage.unwrap().input_tokens);
        }
        let findings = Findings::of(&session, &mut contexts(), &prices(), &Options::default(), |_| true);
        prop_assert!(Waste::of([findings]).rows.iter().all(|row| row.tokens > 0));
    }
}
