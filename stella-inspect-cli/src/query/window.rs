//! Times and lengths of time, as a person types them.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, ZonedDateTime};
use stella_sessions::Window;

use crate::error::{Error, Result};

/// Reads the two bounds as a person in the zone of `now` means them.
pub fn parse(since: Option<&str>, until: Option<&str>, now: &ZonedDateTime) -> Result<Window> {
    let bound = |text: &str| {
        moment(text.trim(), now).ok_or_else(|| {
            Error::usage(format!("`{text}` is not a time"))
                .hint("try 7d, 12h, 30m, today, yesterday, 2026-12-24 or 2026-12-24T09:30")
        })
    };
    let since = since.map(bound).transpose()?.map(|(first, _)| first);
    let until = until.map(bound).transpose()?.map(|(_, last)| last);
    if since.zip(until).is_some_and(|(since, until)| since > until) {
        return Err(Error::usage("--since is later than --until").hint("swap the two"));
    }
    Ok(Window { since, until })
}

/// A length of time, such as `90s` or `1h`.
pub fn duration(text: &str) -> Result<SignedDuration> {
    let span = text.trim().parse::<Span>().ok();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    duration.filter(|duration| !duration.is_negative()).ok_or_else(|| {
        Error::usage(format!("`{text}` is not a length of time")).hint("try 90s, 5m, 1h or 1d")
    })
}

/// The first and the last instant that `text` names. They differ for a day.
fn moment(text: &str, now: &ZonedDateTime) -> Option<(Timestamp, Timestamp)> {
    let day = |date: Date| {
        let start = date.to_zoned_datetime(now.time_zone().clone()).ok()?;
        Some((start.timestamp(), start.end_of_day().ok()?.timestamp()))
    };
    let instant = match text {
        "now" => now.timestamp(),
        "today" => return day(now.date()),
        "yesterday" => return day(now.date().yesterday().ok()?),
        _ => {
            if let Ok(instant) = text.parse::<Timestamp>() {
                instant
            } else if let Ok(local) = text.parse::<DateTime>() {
                if !text.contains([':', 'T', 't', ' ']) {
                    return day(local.date());
                }
                local.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp()
            } else {
                now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp()
            }
        }
    };
    Some((instant, instant))
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

    fn bounds(text: &str) -> [String; 2] {
        let now: Timestamp = "2026-03-10T04:00:00Z".parse().unwrap();
        let now = now.to_zoned_datetime(TimeZone::fixed(offset(-8)));
        let window = parse(Some(text), Some(text), &now).unwrap();
        [window.since, window.until].map(|at| at.unwrap().strftime("%m-%d %H:%M").to_string())
    }

    #[test]
    fn a_day_is_whole_and_in_the_users_zone() {
        assert_eq!(bounds("yesterday"), ["03-08 08:00", "03-09 07:59"]);
        assert_eq!(bounds("2026-03-01"), ["03-01 08:00", "03-02 07:59"]);
    }

    #[test]
    fn spans_count_back_and_timestamps_keep_their_offset() {
        assert_eq!(bounds("7d")[0], "03-03 04:00");
        assert_eq!(bounds("12h")[0], "03-09 16:00");
        assert_eq!(bounds("2026-03-01T10:00+02:00")[0], "03-01 08:00");
        assert_eq!(bounds("2026-03-01 10:00")[1], "03-01 18:00");
    }
}
