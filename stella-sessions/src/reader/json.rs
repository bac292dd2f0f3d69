//! A JSON value that is decoded only when it is asked for.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use crate::records::scan::{Raw, Scanner, Stop};
use crate::records::{skim, without_mark};

/// One JSON value, as it is written. It reads as absent when it is asked for another type than it
/// has, so a field of this type never costs its record. The default is an absent value.
///
/// It borrows from the record, so it cannot be a field under `#[serde(tag)]`, `untagged` or
/// `flatten`. Use one flat struct with `#[serde(default)]`, and match on its type field.
///
/// ```
/// use stella_sessions::reader::Json;
///
/// let record = Json::new(br#"{"type": "reply", "usage": {"input": 900, "output": null}}"#);
/// assert_eq!(record.get("type").word(), "reply");
/// assert_eq!(record.get("usage").get("input").count(), Some(900));
/// assert_eq!(record.get("usage").get("output").count(), None);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Json<'a>(pub(super) Raw<'a>);

impl<'a> Json<'a> {
    /// The value that `bytes` spell. They are not checked.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Raw::new(without_mark(bytes).trim_ascii()))
    }

    /// The value as it is written.
    pub fn bytes(self) -> &'a [u8] {
        self.0.bytes()
    }

    /// Whether it is there and is not `null`.
    pub fn is_present(self) -> bool {
        self.0.is_present()
    }

    /// This value if it is present, and else `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self.is_present() { self } else { other }
    }

    /// An object's member. Each call scans the members before it. A list or an object that is cut
    /// short is given as far as it goes.
    #[must_use]
    pub fn get(self, key: &str) -> Self {
        let mut found = Raw::default();
        let _ = Scanner::new(self.bytes()).object(|name, scanner| {
            if name != key.as_bytes() {
                return scanner.skip();
            }
            let rest = matches!(scanner.peek(), Some(b'[' | b'{')).then(|| scanner.rest());
            found = scanner.value().ok().or(rest.map(Raw::new)).unwrap_or_default();
            Err(Stop::Enough)
        });
        Self(found)
    }

    /// An object's members, in the order that they are written.
    pub fn members(self) -> Vec<(Cow<'a, str>, Self)> {
        let mut members = Vec::new();
        let mut scanner = Scanner::new(self.bytes());
        let mut opening = b'{';
        while scanner.expect(opening).is_ok()
            && let Ok(key) = scanner.key()
            && let Ok(value) = scanner.value()
        {
            members.push((key.text().unwrap_or_default(), Self(value)));
            opening = b',';
        }
        members
    }

    /// An array's items.
    pub fn items(self) -> Vec<Self> {
        self.0.items().into_iter().map(Self).collect()
    }

    /// A string with its escapes left in, to match keywords by. It is empty for any other value.
    pub fn word(self) -> &'a str {
        str::from_utf8(self.0.word()).unwrap_or_default()
    }

    /// A string's text, with U+FFFD for invalid UTF-8 and for lone surrogate escapes.
    pub fn text(self) -> Option<Cow<'a, str>> {
        self.0.text()
    }

    /// A string's text, unless it is empty.
    pub fn string(self) -> Option<String> {
        self.0.string()
    }

    /// `true` or `false`.
    pub fn flag(self) -> Option<bool> {
        self.parse()
    }

    /// A whole number that is not negative, even if it is written as `12.0`.
    pub fn count(self) -> Option<u64> {
        let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
        self.0.number().or_else(|| self.parse().filter(is_whole).map(|number| number as u64))
    }

    /// A time, written in RFC 3339 or as milliseconds since the epoch.
    pub fn time(self) -> Option<Timestamp> {
        match self.bytes() {
            [b'"', ..] => self.0.timestamp(),
            _ => Timestamp::from_millisecond(self.count()?.try_into().ok()?).ok(),
        }
    }

    /// The value as a `T`, if it has that shape.
    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        if !self.is_present() {
            return None;
        }
        skim(self.bytes())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Raw::deserialize(deserializer).map(Self)
    }
}

/// Text for the [`Builder`](super::Builder): a string, or [`Json`] that is decoded only if the
/// depth keeps it. JSON can be a string, or any [provider's blocks](super::wire::blocks).
#[derive(Clone, Debug)]
pub struct Content<'a>(Source<'a>);

#[derive(Clone, Debug)]
enum Source<'a> {
    Text(Cow<'a, str>),
    Part(Json<'a>, fn(Json<'_>) -> Json<'_>),
}

/// What a [`Content`] holds.
pub(super) enum Form<'a> {
    Text(&'a str),
    Json(Json<'a>),
}

impl<'a> Content<'a> {
    /// The part of `whole` that `find` gives. It is not looked for unless it is kept.
    pub fn part_of(whole: Json<'a>, find: fn(Json<'_>) -> Json<'_>) -> Self {
        Self(Source::Part(whole, find))
    }

    pub(super) fn form(&self) -> Form<'_> {
        match &self.0 {
            Source::Text(text) => Form::Text(text),
            Source::Part(whole, find) => Form::Json(find(*whole)),
        }
    }

    /// Its text, without any block that has none.
    pub(super) fn text(&self) -> Cow<'_, str> {
        match self.form() {
            Form::Text(text) => Cow::Borrowed(text),
            Form::Json(json) => super::wire::text(json),
        }
    }

    /// A tool's arguments: a string's text, or any other JSON as it is written.
    pub(super) fn source(&self) -> Cow<'_, str> {
        match self.form() {
            Form::Text(text) => Cow::Borrowed(text),
            Form::Json(json) if !json.is_present() => Cow::Borrowed("{}"),
            Form::Json(json) => json.text().unwrap_or_else(|| json.0.source()),
        }
    }
}

impl<'a> From<Json<'a>> for Content<'a> {
    fn from(json: Json<'a>) -> Self {
        Self::part_of(json, |whole| whole)
    }
}

impl<'a> From<Cow<'a, str>> for Content<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self(Source::Text(text))
    }
}

impl<'a> From<&'a str> for Content<'a> {
    fn from(text: &'a str) -> Self {
        Cow::Borrowed(text).into()
    }
}

impl From<String> for Content<'_> {
    fn from(text: String) -> Self {
        Cow::<str>::Owned(text).into()
    }
}
