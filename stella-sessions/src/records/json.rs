//! Parsing JSON that another program wrote, forgiving what can be forgiven.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::scan::{Raw, Scanner, escapes};
use super::skim;

/// Parses `bytes`, borrowing from them. If that fails on invalid UTF-8 or a lone surrogate escape,
/// a copy with U+FFFD in their place is put in `repaired` and parsed instead.
pub(crate) fn parse<'a, T: Deserialize<'a>>(
    bytes: &'a [u8],
    repaired: &'a mut Vec<u8>,
) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|error| match repair(bytes) {
        Some(copy) => {
            *repaired = copy;
            serde_json::from_slice(repaired)
        }
        None => Err(error),
    })
}

/// As [`parse`], but quicker where long strings are ignored or kept undecoded.
pub(crate) fn parse_quickly<'a, T: Deserialize<'a>>(
    bytes: &'a [u8],
    repaired: &'a mut Vec<u8>,
) -> serde_json::Result<T> {
    let skimmed = if escapes::may_be_damaged(bytes) { None } else { skim(bytes) };
    skimmed.map_or_else(|| parse(bytes, repaired), Ok)
}

/// As [`parse`], for a value that borrows nothing. A byte-order mark is skipped.
pub(crate) fn parse_owned<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    parse(super::without_mark(bytes), &mut Vec::new())
}

/// The text of `raw`, if it is a JSON string.
pub(crate) fn text(raw: &RawValue) -> Option<Cow<'_, str>> {
    Raw::new(raw.get().as_bytes()).text()
}

/// For `#[serde(default, deserialize_with = "json::lenient")]`: a field of an unexpected shape
/// reads as absent, and does not cost the record. It suits small fields, which it scans twice.
pub(crate) fn lenient<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Raw::deserialize(deserializer).map(shaped)
}

/// `raw` as a `T`, or the default if it has another shape.
pub(crate) fn shaped<'a, T: Deserialize<'a> + Default>(raw: Raw<'a>) -> T {
    skim(raw.bytes()).or_else(|| serde_json::from_slice(raw.bytes()).ok()).unwrap_or_default()
}

/// An RFC 3339 time.
pub(crate) fn timestamp(text: &str) -> Option<Timestamp> {
    text.parse().ok()
}

/// A tool call's [signature](crate::model::ToolCall::signature): a hash of its arguments that is
/// blind to spacing, to key order, and to the `ignored` keys at the top.
pub(crate) fn signature(input: &str, ignored: &[&str]) -> u64 {
    let input = super::without_mark(input.as_bytes());
    // `skim` refuses deep nesting, which bounds the recursion in `hash`.
    match skim(input) {
        Some(arguments) => hash(arguments, ignored),
        None => FixedState::default().hash_one(input),
    }
}

fn hash(value: Raw<'_>, ignored: &[&str]) -> u64 {
    let state = FixedState::default();
    let (mut scanner, mut sum) = (Scanner::new(value.bytes()), 0_u64);
    let first = scanner.peek();
    let _ = match first {
        Some(b'{') => scanner.object(|key, scanner| {
            let (key, value) = (escapes::decode(&Raw::new(key).source()), scanner.value()?);
            if !ignored.contains(&key.as_str()) {
                sum = sum.wrapping_add(state.hash_one((key, hash(value, &[]))));
            }
            Ok(())
        }),
        Some(b'[') => scanner.array(|scanner| {
            scanner.value().map(|item| sum = state.hash_one((sum, hash(item, &[]))))
        }),
        _ => return state.hash_one((first, value.text().unwrap_or_else(|| value.source()))),
    };
    state.hash_one((first, sum))
}

/// A tool's definition laid out to diff well: its description as prose, then the rest as indented
/// JSON with sorted keys.
pub(crate) fn tool_definition(raw: Raw<'_>) -> String {
    let Some(mut definition) = raw.parse::<Value>() else { return raw.source().into_owned() };
    let description = definition.as_object_mut().and_then(|fields| fields.remove("description"));
    definition.sort_all_objects();
    match description {
        Some(Value::String(description)) => format!("{description}\n{definition:#}"),
        _ => format!("{definition:#}"),
    }
}

/// What is wrong with one line of JSON, without the parser's count of lines.
pub(crate) fn describe(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    // The parser quotes an unexpected string whole.
    let cause = &cause[..cause.floor_char_boundary(200)];
    format!("not a valid record: {cause} at column {}", error.column())
}

/// `bytes` with U+FFFD for invalid UTF-8 and for lone surrogate escapes; `None` if it has neither.
fn repair(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut text = match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(valid) => Cow::Borrowed(valid.as_bytes()),
        Cow::Owned(mended) => Cow::Owned(mended.into_bytes()),
    };
    let mut at = 0;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        let unit = |at: usize| escapes::unit(text.get(at..)?);
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 12,
            (Some(0xD800..0xE000), _) => {
                text.to_mut()[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
    match text {
        Cow::Borrowed(_) => None,
        Cow::Owned(mended) => Some(mended),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broken_characters_cost_only_themselves() {
        for (json, text) in [
            (&br#""a\ud83d b""#[..], "a\u{FFFD} b"),
            (br#""\ude00\ud83d\ude00""#, "\u{FFFD}😀"),
            (br#""\\ud83d \ud83d""#, "\\ud83d \u{FFFD}"),
            (b"\"a\xFFb\"", "a\u{FFFD}b"),
        ] {
            assert_eq!(parse_owned::<String>(json).unwrap(), text);
        }
    }

    #[test]
    fn a_signature_ignores_order_and_named_keys() {
        let sign = |input| signature(input, &["description"]);
        assert_eq!(sign(r#"{"a":1,"b":2}"#), sign(r#"{"b": 2, "description": "x", "a": 1}"#));
        assert_ne!(sign(r#"{"a":1}"#), sign(r#"{"a":2}"#));
        assert_eq!(sign(r#"{"é":[{"a":"/","b":0}]}"#), sign(r#"{"\u00e9":[{"b":0,"a":"\/"}]}"#));
        for [one, other] in [
            [r#"{"a":1,"b":2}"#, r#"{"a":2,"b":1}"#],
            [r#"{"a":[1,2]}"#, r#"{"a":[2,1]}"#],
            [r#"{"a":1}"#, r#"{"a":"1"}"#],
            [r#"{"a":[]}"#, r#"{"a":{}}"#],
            [r#"{"a":{"description":1}}"#, r#"{"a":{"description":2}}"#],
        ] {
            assert_ne!(sign(one), sign(other), "{one}");
        }
        assert_ne!(sign("not json"), sign("nor this"));
    }
}
