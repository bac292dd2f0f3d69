//! Walking a line of JSON at the speed of a search for quotation marks.
//!
//! A full parser decodes or checks every byte, and most bytes of a transcript are bodies that
//! nobody asked for. A [`Scanner`] checks the structure that it is asked to walk, only finds the
//! end of anything else, and can stop half way. It never recurses on its input.

use std::borrow::Cow;

use jiff::Timestamp;
use memchr::memchr;
use serde::de::DeserializeOwned;

use super::json;

/// Why a walk ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The text is not JSON.
    Malformed,
    /// The caller has seen what it came for.
    Enough,
}

/// The result of walking one value.
pub(crate) type Walk<T = ()> = Result<T, Stop>;

/// A position in JSON text, before a value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if byte > b' ' || !byte.is_ascii_whitespace() {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    /// Steps over the next value, and gives its text.
    #[inline(always)]
    pub fn value(&mut self) -> Walk<Raw<'a>> {
        let first = self.peek().ok_or(Stop::Malformed)?;
        let start = self.at;
        let end = match first {
            b'"' => string_end(self.bytes, start + 1),
            b'{' | b'[' => container_end(self.bytes, start),
            _ => scalar_end(self.bytes, start),
        };
        self.at = end.ok_or(Stop::Malformed)?;
        Ok(Raw(&self.bytes[start..self.at]))
    }

    /// Steps over the next value.
    #[inline]
    pub fn skip(&mut self) -> Walk {
        self.value().map(drop)
    }

    /// Calls `member` with each key of the next value, as it is written. `member` must step over
    /// that key's value. Anything but an object has no members.
    #[inline]
    pub fn object(&mut self, mut member: impl FnMut(&'a [u8], &mut Self) -> Walk) -> Walk {
        self.sequence(b'{', b'}', |scanner| {
            scanner.expect(b'"')?;
            let start = scanner.at;
            scanner.at = string_end(scanner.bytes, start).ok_or(Stop::Malformed)?;
            let key = &scanner.bytes[start..scanner.at - 1];
            scanner.expect(b':')?;
            member(key, scanner)
        })
    }

    /// Calls `item` before each item of the next value, which it must step over. Anything but an
    /// array has no items.
    #[inline]
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Walk) -> Walk {
        self.sequence(b'[', b']', item)
    }

    /// As [`value`](Self::value), for a value that `walk` steps over.
    #[inline]
    pub fn spanned(&mut self, walk: impl FnOnce(&mut Self) -> Walk) -> Walk<Raw<'a>> {
        self.peek();
        let start = self.at;
        walk(self)?;
        Ok(Raw(&self.bytes[start..self.at]))
    }

    #[inline]
    fn sequence(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self) -> Walk) -> Walk {
        if self.expect(open).is_err() {
            return self.skip();
        }
        if self.expect(close).is_ok() {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.expect(b',').is_err() {
                return self.expect(close);
            }
        }
    }

    /// Steps over `byte`, which must come next.
    #[inline]
    pub fn expect(&mut self, byte: u8) -> Walk {
        if self.peek() != Some(byte) {
            return Err(Stop::Malformed);
        }
        self.at += 1;
        Ok(())
    }
}

/// The offset just past the quotation mark that closes the string whose content starts at `from`.
#[inline(always)]
fn string_end(bytes: &[u8], from: usize) -> Option<usize> {
    let quote = from + next_quote(bytes.get(from..)?)?;
    if bytes[quote - 1] == b'\\' { escaped_string_end(bytes, quote) } else { Some(quote + 1) }
}

/// Keys and most values are so short that a test of a few words beats a call of `memchr`.
#[inline(always)]
fn next_quote(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const WORDS: usize = 5;

    let Some((head, rest)) = bytes.split_first_chunk::<{ WORDS * 8 }>() else {
        return bytes.iter().position(|&byte| byte == b'"');
    };
    for (index, word) in head.as_chunks().0.iter().enumerate() {
        let zero_at_quotes = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'"'));
        let marks = zero_at_quotes.wrapping_sub(ONES) & !zero_at_quotes & (ONES << 7);
        if marks != 0 {
            return Some(index * 8 + marks.trailing_zeros() as usize / 8);
        }
    }
    Some(head.len() + memchr(b'"', rest)?)
}

/// As [`string_end`], from a quotation mark that follows a backslash. Source code is full of those,
/// so this passes over whole blocks in which each has just one backslash before it.
#[inline(never)]
fn escaped_string_end(bytes: &[u8], mut quote: usize) -> Option<usize> {
    const BLOCK: usize = 64;

    // With no early exit, the compiler turns this into vector instructions.
    let may_close = |window: &[u8; BLOCK + 2]| {
        (0..BLOCK).fold(false, |found, at| {
            let is_escaped = (window[at + 1] == b'\\') & (window[at] != b'\\');
            found | (window[at + 2] == b'"') & !is_escaped
        })
    };
    loop {
        let backslashes = bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if backslashes % 2 == 0 {
            return Some(quote + 1);
        }
        let mut from = quote + 1;
        while bytes[from - 2..].first_chunk().is_some_and(|window| !may_close(window)) {
            from += BLOCK;
        }
        quote = from + next_quote(&bytes[from..])?;
    }
}

fn container_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0_usize;
    loop {
        let byte = *bytes.get(at)?;
        at += 1;
        match byte {
            b'"' => at = string_end(bytes, at)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
}

#[inline]
fn scalar_end(bytes: &[u8], start: usize) -> Option<usize> {
    let within = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
    let length = bytes[start..].iter().take_while(within).count();
    (length > 0).then_some(start + length)
}

/// The text of a string with this content, in one allocation. `None` leaves it to the full parser:
/// it has a surrogate, or something to repair.
fn unescape(content: &[u8]) -> Option<String> {
    let mut rest = str::from_utf8(content).ok()?;
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        let (character, length) = match *rest.as_bytes().get(at + 1)? {
            b'n' => ('\n', 2),
            b't' => ('\t', 2),
            b'r' => ('\r', 2),
            itself @ (b'"' | b'\\' | b'/') => (itself.into(), 2),
            b'u' => {
                let mut digits = rest.get(at + 2..at + 6)?.chars();
                let unit = digits.try_fold(0, |sum, digit| Some(sum * 16 + digit.to_digit(16)?))?;
                (char::from_u32(unit)?, 6)
            }
            _ => return None,
        };
        text.push_str(&rest[..at]);
        text.push(character);
        rest = &rest[at + length..];
    }
    Some(text + rest)
}

/// The text of one JSON value, decoded on demand. The default is a value that is absent. One of
/// another type than is asked for reads as absent too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Raw<'a>(&'a [u8]);

impl<'a> Raw<'a> {
    /// The value that `bytes` spell.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The value as it is written.
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// Whether it is there and is not `null`.
    pub fn is_present(self) -> bool {
        !self.0.is_empty() && !self.is_null()
    }

    pub fn is_null(self) -> bool {
        self.0 == b"null"
    }

    pub fn is_true(self) -> bool {
        self.0 == b"true"
    }

    /// A string's content with its escapes left in, which suits ids and keywords. Else nothing.
    pub fn word(self) -> &'a [u8] {
        match self.0 {
            [b'"', content @ .., b'"'] => content,
            _ => &[],
        }
    }

    /// A string's text, with U+FFFD for invalid UTF-8 and for lone surrogate escapes.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let [b'"', content @ .., b'"'] = self.0 else { return None };
        let decode = |_| unescape(content).or_else(|| self.parse()).map(Cow::Owned);
        let decoded = memchr(b'\\', content).and_then(decode);
        Some(decoded.unwrap_or_else(|| match str::from_utf8(content) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => String::from_utf8_lossy(content),
        }))
    }

    /// The value as it is written, with U+FFFD for invalid UTF-8.
    pub fn source(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.0)
    }

    /// A string's text, unless it is empty.
    pub fn string(self) -> Option<String> {
        self.text().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    /// A whole number that is not negative.
    pub fn number(self) -> Option<u64> {
        let digit = |sum: u64, byte: &u8| {
            sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into())
        };
        self.0.iter().try_fold(0, digit).filter(|_| !self.0.is_empty())
    }

    /// An RFC 3339 time.
    pub fn timestamp(self) -> Option<Timestamp> {
        super::time::parse(self.word())
    }

    /// The value, parsed in full.
    pub fn parse<T: DeserializeOwned>(self) -> Option<T> {
        self.is_present().then(|| json::parse_owned(self.0).ok())?
    }

    /// An object's member. Nothing after it is looked at.
    pub fn get(self, key: &str) -> Self {
        let mut found = Self::default();
        let _ = Scanner::new(self.0).object(|name, scanner| {
            if name != key.as_bytes() {
                return scanner.skip();
            }
            found = scanner.value()?;
            Err(Stop::Enough)
        });
        found
    }

    /// An array's items, as far as they can be read.
    pub fn items(self) -> Vec<Self> {
        let mut items = Vec::new();
        let _ = Scanner::new(self.0).array(|scanner| scanner.value().map(|item| items.push(item)));
        items
    }
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Map, Value};

    use super::*;

    pub fn any_json() -> impl Strategy<Value = Value> {
        let text = r#"["\\{}\[\],:a é\n]{0,40}|(a{0,30}["\\]){0,20}"#.prop_map(Value::from);
        let leaf = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), text];
        leaf.prop_recursive(4, 24, 4, |inner| {
            let members = prop::collection::vec(("[a-z]{0,20}", inner.clone()), 0..4);
            prop_oneof![
                prop::collection::vec(inner, 0..4).prop_map(Value::from),
                members.prop_map(|members| Map::from_iter(members).into()),
            ]
        })
    }

    fn agrees(raw: Raw<'_>, value: &Value) -> bool {
        let within = match value {
            Value::Object(members) => members.iter().all(|(key, v)| agrees(raw.get(key), v)),
            Value::Array(items) => raw.items().into_iter().zip(items).all(|(r, v)| agrees(r, v)),
            _ => raw.text().as_deref() == value.as_str() && raw.number() == value.as_u64(),
        };
        within && serde_json::from_slice::<Value>(raw.bytes()).unwrap() == *value
    }

    #[test]
    fn every_escape_is_decoded() {
        for (string, text) in [
            (r#""\t\r\n\"\\\/\u00e9\u001B.""#, "\t\r\n\"\\/é\u{1b}."),
            (r#""\b\f\ud83d\ude00""#, "\u{8}\u{c}😀"),
            (r#""\n\ud83d""#, "\n\u{fffd}"),
            (r#""\u00é""#, r"\u00é"),
        ] {
            assert_eq!(Raw::new(string.as_bytes()).text().unwrap(), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn it_finds_what_a_parser_finds_at_any_spacing(value in any_json()) {
            for text in [format!("{value}"), format!(" {value:#}")] {
                prop_assert!(agrees(Scanner::new(text.as_bytes()).value().unwrap(), &value));
            }
        }

        #[test]
        fn no_object_that_is_cut_short_passes(value in any_json()) {
            let text = format!(r#"{{"key":{value}}}"#).into_bytes();
            for end in 0..text.len() {
                let walk = Scanner::new(&text[..end]).object(|_, scanner| scanner.skip());
                prop_assert_eq!(walk, Err(Stop::Malformed));
            }
        }
    }
}
