//! Reading the time on a record.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::Offset;

/// An RFC 3339 time.
pub(super) fn parse(text: &[u8]) -> Option<Timestamp> {
    in_milliseconds(text).or_else(|| DateTimeParser::new().parse_timestamp(text).ok())
}

/// The one form that nearly every record has, `2026-03-01T08:00:00.000Z`, read by position.
fn in_milliseconds(text: &[u8]) -> Option<Timestamp> {
    let text: &[u8; 24] = text.try_into().ok()?;
    if [4, 7, 10, 13, 16, 19, 23].map(|at| text[at]) != *b"--T::.Z" {
        return None;
    }
    let number = |from: usize, digits: usize| {
        let add =
            |sum, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i16::from(digit - b'0'));
        text[from..from + digits].iter().try_fold(0, add)
    };
    let two = |from| i8::try_from(number(from, 2)?).ok();
    let nanos = i32::from(number(20, 3)?) * 1_000_000;
    let civil = DateTime::new(number(0, 4)?, two(5)?, two(8)?, two(11)?, two(14)?, two(17)?, nanos);
    Offset::UTC.to_timestamp(civil.ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_agrees_with_the_parser_on_every_one_byte_change() {
        let usual = *b"2024-02-29T23:59:59.987Z";
        assert_eq!(in_milliseconds(&usual).map(Timestamp::as_millisecond), Some(1_709_251_199_987));
        for (at, byte) in (0..usual.len()).flat_map(|at| (b' '..=b'z').map(move |byte| (at, byte)))
        {
            let mut text = usual;
            text[at] = byte;
            assert_eq!(parse(&text), DateTimeParser::new().parse_timestamp(text).ok());
        }
    }
}
