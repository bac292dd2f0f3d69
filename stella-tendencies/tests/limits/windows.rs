use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stella_sessions::model::{LimitReached, LimitWindow, Session};
use stella_tendencies::Usd;
use stella_tendencies::limits::{BLOCK, Source, UsageWindow, block_starts};

use crate::build::with;
use crate::support::*;

fn cost(window: &UsageWindow) -> Option<f64> {
    window.spend?.cost_usd().map(Usd::dollars)
}

/// Adds a reading of a five-hour window.
fn report(session: &mut Session, time: &str, name: Option<&str>, used: f64, reset: &str) {
    let window = with(|window: &mut LimitWindow| {
        (window.name, window.minutes) = (name.map(Into::into), Some(300));
        (window.used_percent, window.resets_at) = (used, Some(at(reset)));
    });
    session.limits.add_reading(at(time), &[window]);
}

fn refuse(session: &mut Session, time: &str, minutes: Option<u32>, reset: &str) {
    let mut reached = LimitReached::new(at(time), "full");
    (reached.minutes, reached.resets_at) = (minutes, Some(at(reset)));
    session.limits.reached.push(reached);
}

#[test]
fn a_block_spans_sessions_and_counts_a_copied_call_once() {
    let first = of("a", [paid("03-10T03:00", 1), paid("03-10T09:20", 2)]);
    let copy = of("b", [paid("03-10T09:20", 2), paid("03-10T10:00", 4), paid("03-10T12:00", 8)]);
    let windows = activity(&[first, copy], "03-10T11:20").windows();
    let [block, week] = &windows[..] else { panic!("{windows:?}") };
    assert_eq!((block.source, block.used_percent), (Source::Inferred, None));
    assert_eq!((block.resets_at, block.reset_is_recorded), (Some(at("03-10T14:20")), false));
    assert_eq!((cost(block), block.burn_usd_per_hour), (Some(6.0), Usd::new(3.0)));
    assert_eq!(block.address.as_ref().unwrap().session, "b");
    assert_eq!((week.minutes, week.resets_at, cost(week)), (Some(10_080), None, Some(7.0)));
}

#[test]
fn an_idle_agent_loses_its_block_and_then_its_week() {
    let sessions = [of("a", [paid("03-10T09:00", 1)])];
    let counts = ["03-10T08:59", "03-10T13:59", "03-10T14:00", "03-17T09:01"]
        .map(|now| activity(&sessions, now).windows().len());
    assert_eq!(counts, [0, 2, 1, 0]);
    assert_eq!(activity(&sessions, "03-10T09:01").windows()[0].burn_usd_per_hour, None);
}

#[test]
fn a_refusal_that_names_its_window_sets_the_reset() {
    let mut session = of("a", [paid("03-10T09:00", 1), paid("03-10T11:30", 2)]);
    refuse(&mut session, "03-10T09:30", Some(300), "03-10T11:00");
    refuse(&mut session, "03-10T09:31", Some(300), "03-10T11:00");
    refuse(&mut session, "03-10T09:40", None, "03-10T12:00");
    refuse(&mut session, "03-10T11:40", Some(10_080), "03-12T00:00");
    let sessions = [session];
    let resets = |now| {
        let windows = activity(&sessions, now).windows();
        Vec::from_iter(windows.iter().map(|it| (it.resets_at, it.reset_is_recorded, cost(it))))
    };
    assert_eq!(resets("03-10T10:00")[0], (Some(at("03-10T11:00")), true, Some(1.0)));
    let block = (Some(at("03-10T16:30")), false, Some(2.0));
    assert_eq!(resets("03-10T12:00"), [block, (Some(at("03-12T00:00")), true, Some(3.0))]);
    let refusals = activity(&sessions, "03-10T10:00").refusals();
    let times = Vec::from_iter(refusals.iter().map(|it| it.at));
    assert_eq!(times, ["03-10T09:40", "03-10T09:31"].map(at));
    assert_eq!(activity(&sessions, "03-18T00:00").refusals(), []);
}

#[test]
fn recorded_figures_are_the_last_of_any_session_however_old() {
    let mut one = of("a", [paid("03-10T06:00", 8), paid("03-10T09:00", 1), paid("03-10T11:00", 2)]);
    report(&mut one, "03-10T09:00", None, 10.0, "03-10T13:00");
    report(&mut one, "03-10T11:00", None, 30.0, "03-10T13:00");
    let mut other = of("b", [paid("03-10T10:00", 4)]);
    report(&mut other, "03-10T10:00", None, 20.0, "03-10T13:00");
    let sessions = [one, other];
    for (now, expected) in [
        ("03-10T09:59", (10.0, false, Some(1.0))),
        ("03-10T10:00", (20.0, false, Some(5.0))),
        ("03-10T13:00", (30.0, true, Some(7.0))),
        ("09-01T00:00", (30.0, true, None)),
    ] {
        let windows = activity(&sessions, now).windows();
        let [window] = &windows[..] else { panic!("{now}: {windows:?}") };
        assert_eq!((window.used_percent.unwrap(), window.has_reset, cost(window)), expected);
    }
}

#[test]
fn each_named_limit_keeps_its_figures_until_it_resets() {
    let mut session = of("a", [paid("03-10T09:00", 1)]);
    report(&mut session, "03-10T08:00", None, 1.0, "03-10T13:00");
    report(&mut session, "03-10T08:30", Some("main"), 50.0, "03-10T12:00");
    report(&mut session, "03-10T09:00", Some("small"), 5.0, "03-10T14:00");
    let used = |now| {
        let windows = activity(std::slice::from_ref(&session), now).windows();
        Vec::from_iter(windows.iter().filter_map(|window| window.used_percent))
    };
    assert_eq!((used("03-10T10:00"), used("03-10T12:00")), (vec![50.0, 5.0], vec![5.0]));
}

#[test]
fn calls_after_the_recorded_windows_closed_open_inferred_ones() {
    let mut session = of("a", [paid("03-10T09:00", 1), paid("03-11T09:00", 2)]);
    report(&mut session, "03-10T09:00", None, 10.0, "03-10T13:00");
    let windows = activity(&[session], "03-11T10:00").windows();
    let seen = Vec::from_iter(windows.iter().map(|window| (window.source, cost(window).unwrap())));
    assert_eq!(seen, [(Source::Recorded, 1.0), (Source::Inferred, 2.0), (Source::Inferred, 3.0)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(19), ..ProptestConfig::default() })]

    #[test]
    fn blocks_start_at_calls_and_hold_each_call_once(hours in prop::collection::vec(0..60i64, 0..30)) {
        let time = |&hours: &i64| Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hours);
        let calls = Vec::from_iter(hours.iter().map(time));
        let starts = block_starts(calls.iter().copied());
        prop_assert!(starts.iter().all(|start| calls.contains(start)));
        for call in calls {
            let holders = starts.iter().filter(|&&start| (start..start + BLOCK).contains(&call));
            prop_assert_eq!(holders.count(), 1);
        }
    }
}
