//! A JSON value as it is written.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use memchr::memchr;
use serde::de::DeserializeOwned;
use simdutf8::basic::from_utf8;

use super::{Scanner, Stop, escapes};
use crate::records::json;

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
    #[inline]
    pub fn word(self) -> &'a [u8] {
        match self.0 {
            [b'"', content @ .., b'"'] => content,
            _ => &[],
        }
    }

    /// A string's text, with U+FFFD for invalid UTF-8 and for lone surrogate escapes.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let [b'"', content @ .., b'"'] = self.0 else { return None };
        let content = Self(content).source();
        let has_escapes = memchr(b'\\', content.as_bytes()).is_some();
        Some(if has_escapes { escapes::decode(&content).into() } else { content })
    }

    /// The length of a string's [text](Self::text).
    pub fn text_len(self) -> Option<usize> {
        let [b'"', content @ .., b'"'] = self.0 else { return None };
        let length = escapes::decoded_len(Self(content).source().as_bytes());
        length.or_else(|| Some(self.text()?.len()))
    }

    /// As [`text`](Self::text), but what follows about `bytes` of it may be left out.
    pub fn text_start(self, bytes: usize) -> Option<Cow<'a, str>> {
        let start = escapes::start(self.word(), bytes);
        start.map(|start| escapes::decode(&Self(start).source()).into()).or_else(|| self.text())
    }

    /// The value as it is written, with U+FFFD for invalid UTF-8.
    pub fn source(self) -> Cow<'a, str> {
        from_utf8(self.0).map_or_else(|_| String::from_utf8_lossy(self.0), Cow::Borrowed)
    }

    /// A string's text, unless it is empty.
    pub fn string(self) -> Option<String> {
        self.text().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    /// A whole number that is not negative.
    #[inline]
    pub fn number(self) -> Option<u64> {
        let digit = |sum: u64, byte: &u8| {
            sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into())
        };
        self.0.iter().try_fold(0, digit).filter(|_| !self.0.is_empty())
    }

    /// Whether it is a keyword or a number.
    #[inline]
    pub(super) fn is_scalar(self) -> bool {
        match self.0 {
            b"null" | b"true" | b"false" | b"0" => true,
            [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => true,
            other => serde_json::from_slice::<serde_json::Number>(other).is_ok(),
        }
    }

    /// An RFC 3339 time.
    pub fn timestamp(self) -> Option<Timestamp> {
        DateTimeParser::new().parse_timestamp(self.word()).ok()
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
