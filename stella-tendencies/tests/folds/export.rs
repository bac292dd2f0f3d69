use std::collections::HashMap;
use std::convert::Infallible;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use stella_sessions::model::{Session, ToolOutcome};
use stella_sessions::{SessionRef, Window};
use stella_tendencies::export::{Exporter, Format};
use stella_tendencies::usage::{By, Counter};

use crate::build::*;
use crate::once::{found, read, recorded};

/// Each line of an export, with the path of its file.
fn export(format: Format, sessions: &[SessionRef]) -> Vec<(String, Value)> {
    let prices = prices();
    let exporter = Exporter::new(format, &prices);
    let each = exporter.run(
        sessions,
        Window::default(),
        |it, _| read(it),
        |_, files| {
            let mut lines = Vec::new();
            for file in files {
                let mut bytes = Vec::new();
                file.write_to(&mut bytes).unwrap();
                let values = serde_json::Deserializer::from_slice(&bytes).into_iter();
                lines.extend(values.map(|value| (file.path(), value.unwrap())));
            }
            Ok::<_, Infallible>(lines)
        },
    );
    each.unwrap().concat()
}

fn rows(table: &str, sessions: &[SessionRef]) -> Vec<Value> {
    let lines = export(Format::Tables, sessions).into_iter();
    lines.filter(|(path, _)| path.starts_with(table)).map(|(_, row)| row).collect()
}

fn keys(table: &str, session: Session) -> Vec<Value> {
    rows(table, &[found(session)]).into_iter().map(|row| row["key"].clone()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// Ids repeat, as when one session lies in two folders.
    #[test]
    fn exports_together_or_apart_hold_the_calls_that_usage_counts(
        shapes in prop::collection::vec(("[ab]", 0..3_i64, "[p-z]{0,6}"), 1..5),
    ) {
        let sessions: Vec<_> =
            shapes.iter().map(|(id, start, replies)| recorded(id, *start, replies)).collect();
        let counted = Counter::new(By::Day, &prices()).count(&sessions, read).total().calls;
        prop_assert_eq!(rows("calls", &sessions).len() as u64, counted);

        let apart = sessions.chunks(1).flat_map(|one| rows("calls", one));
        let by_key: HashMap<_, _> = apart.map(|row| (row["key"].to_string(), row)).collect();
        prop_assert_eq!(by_key.len() as u64, counted);

        let lines = export(Format::Tables, &sessions).into_iter();
        let paths: HashMap<_, _> = lines.filter(|(path, _)| path.starts_with("sessions")).collect();
        prop_assert_eq!(paths.len(), sessions.len());
    }
}

#[test]
fn keys_stay_when_turns_are_counted_anew() {
    let events =
        || [1, 2, 2].map(|at| [call(5, 0), tool("a", ToolOutcome::Ok)].map(|it| it.second(at)));
    for table in ["calls", "tool_calls"] {
        let as_one = keys(table, session("s", vec![events().concat()]));
        assert_eq!(as_one, keys(table, session("s", events().map(Vec::from).into())));
        assert!(as_one.len() == 3 && as_one[1] != as_one[2], "{as_one:?}");
    }
}

#[test]
fn a_sum_of_calls_keeps_its_key_as_it_grows() {
    let with_sum = |tokens, second| {
        let mut session = session("s", vec![]);
        let sum = call(tokens, 0).with_call(|call| call.is_aggregate = true).second(second);
        session.loose_events.push(sum);
        keys("calls", session)
    };
    assert_eq!((with_sum(10, 1).len(), with_sum(10, 1)), (1, with_sum(500, 90)));
}

#[test]
fn a_call_is_timed_alike_whether_its_start_or_its_end_was_recorded() {
    for recorded_at in [10, 13] {
        let call = call(5, 0).with_call(|call| call.duration_ms = Some(3000)).second(recorded_at);
        let mut session = session("s", vec![vec![call]]);
        session.turns[0].started_at = jiff::Timestamp::from_second(10).ok();
        let lines = export(Format::Otlp, &[found(session)]);
        for span in [0, 1].map(|n| &lines[0].1["resourceSpans"][0]["scopeSpans"][0]["spans"][n]) {
            let times = [&span["startTimeUnixNano"], &span["endTimeUnixNano"]];
            assert_eq!(times, ["10000000000", "13000000000"], "{span}");
        }
    }
}
