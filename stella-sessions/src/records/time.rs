//! Reading the time on a record.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;

/// An RFC 3339 time.
pub(super) fn parse(text: &[u8]) -> Option<Timestamp> {
    in_milliseconds(text).or_else(|| DateTimeParser::new().parse_timestamp(text).ok())
}

/// The one form that nearly every record has, `2026-03-01T08:00:00.000Z`, read by position. Leap
/// days and leap seconds are left to the parser.
fn in_milliseconds(text: &[u8]) -> Option<Timestamp> {
    const LOWEST: &[u8; 24] = b"1000-00-00T00:00:00.000Z";
    const HIGHEST: &[u8; 24] = b"2999-19-39T29:59:59.999Z";
    const DAYS_BEFORE: [u16; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];

    let text: &[u8; 24] = text.try_into().ok()?;
    let fits = |all, at: usize| all & (LOWEST[at] <= text[at]) & (text[at] <= HIGHEST[at]);
    if !(0..text.len()).fold(true, fits) {
        return None;
    }
    let digit = |at: usize| u32::from(text[at] - b'0');
    let pair = |at| digit(at) * 10 + digit(at + 1);
    let (year, month, day, hour) = (pair(0) * 100 + pair(2), pair(5), pair(8), pair(11));
    let &[before, after] = DAYS_BEFORE.get(month.checked_sub(1)? as usize..)?.first_chunk()?;
    if !(1..=u32::from(after - before)).contains(&day) || hour > 23 {
        return None;
    }
    let days = |year: u32, leaps_through: u32| {
        i64::from(year * 365 + leaps_through / 4 - leaps_through / 100 + leaps_through / 400)
    };
    let in_year = i64::from(u32::from(before) + day - 1);
    let days = days(year, year - u32::from(month <= 2)) - days(1970, 1969) + in_year;
    let seconds = days * 86_400 + i64::from(hour * 3600 + pair(14) * 60 + pair(17));
    Timestamp::new(seconds, (digit(20) * 100 + pair(21)).cast_signed() * 1_000_000).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_agrees_with_the_parser_on_every_date() {
        for year in [1000, 1900, 1969, 1970, 2000, 2024, 2026, 2100, 2999] {
            for (month, day) in (0..14).flat_map(|month| (0..33).map(move |day| (month, day))) {
                let text = format!("{year}-{month:02}-{day:02}T08:30:15.250Z");
                assert_eq!(parse(text.as_bytes()), text.parse().ok(), "{text}");
            }
        }
    }

    #[test]
    fn the_quick_way_agrees_with_the_parser_on_every_one_byte_change() {
        let usual = *b"2024-02-28T23:59:59.987Z";
        assert_eq!(in_milliseconds(&usual).map(Timestamp::as_millisecond), Some(1_709_164_799_987));
        for (at, byte) in (0..usual.len()).flat_map(|at| (b' '..=b'z').map(move |byte| (at, byte)))
        {
            let mut text = usual;
            text[at] = byte;
            assert_eq!(parse(&text), DateTimeParser::new().parse_timestamp(text).ok());
        }
    }
}
