use jiff::civil::date;
use jiff::tz::TimeZone;
use stella_sessions::model::{Event, Facts, Session};
use stella_tendencies::Usd;
use stella_tendencies::limits::Month;

use crate::build::Change;
use crate::support::*;

/// A call of this cost at noon on each of these days of March.
fn daily(days: impl IntoIterator<Item = u8>, dollars: u64) -> Vec<Event> {
    days.into_iter().map(|day| paid(&format!("03-{day:02}T12:00"), dollars)).collect()
}

fn month(sessions: &[Session], now: &str, budget: f64) -> Month {
    activity(sessions, now).month(&TimeZone::UTC, Usd::new(budget))
}

/// What is spent, the daily cost and the projection.
fn figures(month: &Month) -> [Option<f64>; 3] {
    [month.spent_usd, month.daily_usd, month.projected_usd].map(|usd| usd.map(Usd::dollars))
}

#[test]
fn the_latest_day_weighs_seven_times_the_earliest() {
    let calls = [paid("03-03T12:00", 100), paid("03-04T12:00", 28), paid("03-10T12:00", 4)];
    let month = month(&[of("a", calls)], "03-11T00:00", 1000.0);
    assert_eq!(figures(&month), [132.0, 2.0, 132.0 + 21.0 * 2.0].map(Some));
    assert_eq!((month.days_sampled, month.exhausted_on), (7, None));
}

#[test]
fn the_first_day_goes_by_the_month_before_and_the_last_adds_only_its_rest() {
    let sessions = [of("a", daily(20..=31, 24))];
    assert_eq!(figures(&month(&sessions, "04-01T00:00", 1.0)), [0.0, 24.0, 720.0].map(Some));
    assert_eq!(figures(&month(&sessions, "03-31T18:00", 1.0)), [288.0, 24.0, 294.0].map(Some));
}

#[test]
fn the_month_is_the_zones_and_has_the_hours_that_its_clocks_give_it() {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let edges = [paid("02-28T22:59", 1000), paid("02-28T23:00", 1)];
    let sessions = [of("a", edges.into_iter().chain(daily(20..=30, 24)))];
    // Midnight on the 28th, with four days left of which one has 23 hours.
    let before = activity(&sessions, "03-27T23:00").month(&zone, None);
    assert_eq!(figures(&before), [193.0, 24.0, 193.0 + 95.0].map(Some));
    let after = activity(&sessions, "03-30T22:00").month(&zone, Usd::new(1.0));
    assert_eq!(figures(&after), [265.0, 24.0, 265.0 + 24.0].map(Some));
    assert_eq!(after.exhausted_on, Some(date(2026, 3, 1)));
}

#[test]
fn a_budget_runs_out_on_the_day_of_a_call_or_at_the_pace() {
    let sessions = [of("a", daily(1..=10, 10))];
    let days = [30.0, 31.0, 125.0, 309.0, 311.0]
        .map(|budget| month(&sessions, "03-11T00:00", budget).exhausted_on.map(|day| day.day()));
    assert_eq!(days, [Some(3), Some(4), Some(13), Some(31), None]);
}

#[test]
fn no_records_give_no_forecast_and_idle_days_give_one_of_nothing() {
    let empty = month(&[], "03-11T00:00", 5.0);
    assert_eq!((figures(&empty), empty.exhausted_on), ([Some(0.0), None, None], None));
    let idle = month(&[of("a", [paid("01-01T00:00", 9)])], "03-11T00:00", 5.0);
    assert_eq!((figures(&idle), idle.exhausted_on), ([Some(0.0); 3], None));
}

#[test]
fn days_before_the_first_record_do_not_lower_the_pace() {
    let new = of("a", daily(9..=10, 28));
    let alone = month(std::slice::from_ref(&new), "03-11T00:00", 1.0);
    assert_eq!((alone.daily_usd, alone.days_sampled), (Usd::new(28.0), 2));
    let with_old = month(&[new, of("b", [paid("01-01T00:00", 9)])], "03-11T00:00", 1.0);
    assert_eq!((with_old.daily_usd, with_old.days_sampled), (Usd::new(13.0), 7));
}

#[test]
fn a_cost_that_is_not_known_is_never_taken_for_nothing() {
    let unpriced = paid("03-10T13:00", 1).with_call(|call| call.model = Some("other".into()));
    assert_eq!(figures(&month(&[of("a", [unpriced.clone()])], "03-11T00:00", 1.0)), [None; 3]);

    let mut silent = of("b", [paid("03-09T12:00", 0)]);
    silent.records = Facts::of(&[]);
    for (other, is_short) in [(of("b", []), false), (of("b", [unpriced]), true), (silent, true)] {
        let month = month(&[of("a", daily([10], 2)), other], "03-11T00:00", 1.0);
        assert_eq!(month.spent_usd, Usd::new(2.0));
        assert_eq!([month.spent_is_lower_bound, month.projected_is_lower_bound], [is_short; 2]);
    }
}
