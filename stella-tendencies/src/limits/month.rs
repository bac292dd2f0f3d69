//! What the month has cost, and what it will at the pace of the last seven days.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use serde::Serialize;

use super::account::Account;
use super::{DAY, after, before};
use crate::{Spend, Usd};

/// How many days set the pace. The latest weighs this much, and each earlier one 1 less.
const DAYS: u8 = 7;

/// A calendar month, over all agents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Month {
    /// Its first day.
    pub first_day: Date,
    /// What it has cost so far; `None` if there are calls and none has a price.
    pub spent_usd: Option<Usd>,
    /// Whether it has cost, or may have cost, more than that.
    pub spent_is_lower_bound: bool,
    /// The weighted mean cost of the last seven periods of 24 hours. The latest weighs 7 and the
    /// earliest 1. `None` if no call was ever recorded, or none in those days has a price.
    pub daily_usd: Option<Usd>,
    /// How many periods that is the mean of. Those before the first recorded call are left out.
    pub days_sampled: u8,
    /// An estimate of its whole cost: what is spent, and the daily cost for the time that is left.
    pub projected_usd: Option<Usd>,
    /// Whether that rests on a cost which is a lower bound.
    pub projected_is_lower_bound: bool,
    /// The budget that was given.
    pub budget_usd: Option<Usd>,
    /// The day on which the cost reached the budget, or will at this pace, if that is in the month.
    pub exhausted_on: Option<Date>,
    /// The calls so far and their tokens.
    pub totals: Spend,
}

impl Month {
    pub(super) fn of(
        accounts: &[&Account],
        now: Timestamp,
        zone: &TimeZone,
        budget: Option<Usd>,
    ) -> Self {
        let first_day = zone.to_datetime(now).date().first_of_month();
        let start_of = |day: Date| Some(day.to_zoned_datetime(zone.clone()).ok()?.timestamp());
        let start = start_of(first_day).unwrap_or(Timestamp::MIN);
        let next = first_day.checked_add(1.month()).ok();
        let end = next.and_then(start_of).unwrap_or(Timestamp::MAX);

        let totals = spend(accounts, start, now);
        let (spent, pace) = (totals.cost_usd(), Pace::of(accounts, now));
        let seconds_left = end.duration_since(now).as_secs().unsigned_abs();
        let rest = pace.daily.map(|it| it.fraction(seconds_left, DAY.as_secs().unsigned_abs()));
        let exhausted_at = budget.and_then(|budget| {
            if spent? >= budget {
                return reached_at(accounts, start, now, budget);
            }
            let days = budget.saturating_sub(spent?).dollars() / pace.daily?.dollars();
            let wait = SignedDuration::try_from_secs_f64(days * DAY.as_secs_f64()).ok()?;
            Some(after(now, wait)).filter(|&at| at < end)
        });
        let projected_usd = spent.zip(rest).map(|(spent, rest)| spent + rest);
        Self {
            first_day,
            spent_usd: spent,
            spent_is_lower_bound: totals.cost_is_lower_bound(),
            daily_usd: pace.daily,
            days_sampled: pace.days,
            projected_usd,
            projected_is_lower_bound: projected_usd.is_some()
                && (totals.cost_is_lower_bound() || pace.is_lower_bound),
            budget_usd: budget,
            exhausted_on: exhausted_at.map(|at| zone.to_datetime(at).date()),
            totals,
        }
    }
}

/// The cost of a day, going by the last few.
struct Pace {
    daily: Option<Usd>,
    days: u8,
    is_lower_bound: bool,
}

impl Pace {
    fn of(accounts: &[&Account], now: Timestamp) -> Self {
        let first_call_at = accounts.iter().filter_map(|account| account.first_call_at).min();
        let (mut all, mut weighted, mut weights) = (Spend::default(), Usd::default(), 0);
        let (mut last, mut days) = (now, 0);
        while days < DAYS && first_call_at.is_some_and(|first| first <= last) {
            let earlier = before(last, DAY);
            let day = spend(accounts, after(earlier, SignedDuration::from_nanos(1)), last);
            let weight = u64::from(DAYS - days);
            all.merge(&day);
            weighted += day.cost_usd().unwrap_or_default().times(weight);
            (last, days, weights) = (earlier, days + 1, weights + weight);
        }
        let is_known = days > 0 && all.cost_usd().is_some();
        let daily = is_known.then(|| weighted.fraction(1, weights));
        Self { daily, days, is_lower_bound: all.cost_is_lower_bound() }
    }
}

fn spend(accounts: &[&Account], first: Timestamp, last: Timestamp) -> Spend {
    let mut spend = Spend::default();
    accounts.iter().for_each(|account| spend.merge(&account.spend(first, last)));
    spend
}

/// The time of the call with which the cost since `start` reached `budget`.
fn reached_at(
    accounts: &[&Account],
    start: Timestamp,
    now: Timestamp,
    budget: Usd,
) -> Option<Timestamp> {
    let mut calls = Vec::from_iter(accounts.iter().flat_map(|it| it.between(start, now)));
    calls.sort_by_key(|call| call.at);
    let mut spent = Usd::default();
    calls.into_iter().find_map(|call| {
        spent += call.spend.cost_usd().unwrap_or_default();
        (spent >= budget).then_some(call.at)
    })
}
