//! The messages that say that a usage limit was reached.

use jiff::civil::Time;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::{Timestamp, ToSpan};

use crate::model::LimitReached;

/// The limit that this error of a request tells of. A provider that is merely busy sets none.
pub(super) fn reached(message: &str, at: Timestamp) -> Option<LimitReached> {
    let is_limit = message.starts_with("You've hit your ")
        || message.starts_with("You're out of extra usage")
        || !message.starts_with("API Error") && message.contains("imit reached");
    let is_of_context = message.starts_with("Context limit");
    (is_limit && !is_of_context).then(|| LimitReached {
        resets_at: resets_at(message, at),
        minutes: minutes(message),
        ..LimitReached::new(at, message)
    })
}

/// The length of the window that `message` names. A week's limit on one model is not the account's.
fn minutes(message: &str) -> Option<u32> {
    let name = message.trim_start_matches("You've hit your ").split_once(" limit")?.0;
    match name {
        "session" | "Session" | "5-hour" => Some(5 * 60),
        "weekly" | "Weekly" => Some(7 * 24 * 60),
        _ => None,
    }
}

/// Reads `resets 7:20pm (Europe/Paris)`, `resets Mar 3, 7pm (UTC)` and `limit reached|1750000000`.
fn resets_at(message: &str, at: Timestamp) -> Option<Timestamp> {
    if let Some((_, seconds)) = message.split_once('|') {
        return Timestamp::from_second(seconds.trim().parse().ok()?).ok();
    }
    let (when, zone) = message.split_once("resets ")?.1.split_once(" (")?;
    let now = at.in_tz(zone.split_once(')')?.0).ok()?;
    let (day, clock) = when.rsplit_once(' ').unwrap_or(("", when));
    let time = Time::strptime("%I:%M%P", clock).or_else(|_| Time::strptime("%I%P", clock)).ok()?;
    let (mut reset, mut period) = (now.with().time(time), 1.day());
    if !day.is_empty() {
        let (day, _) = BrokenDownTime::parse_prefix("%b %d", day).ok()?;
        (reset, period) = (reset.month(day.month()?).day(day.day()?), 1.year());
    }
    let reset = reset.build().ok()?;
    // The time is given to the minute, so it can be just past.
    let is_past = now.duration_since(&reset).as_secs() >= 60;
    Some(if is_past { reset.checked_add(period).ok()? } else { reset }.timestamp())
}
