//! One value of a row.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use rusqlite::Row;
use rusqlite::types::ValueRef;

/// One value of a row. SQLite lets any column hold any type, so a wrong one reads as absent.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a>(ValueRef<'a>);

impl<'a> Cell<'a> {
    #[inline]
    pub(crate) fn of(row: &'a Row<'_>, index: usize) -> Self {
        Self(row.get_ref(index).unwrap_or(ValueRef::Null))
    }

    /// An integer, if it fits a `T`.
    pub fn int<T: TryFrom<i64>>(self) -> Option<T> {
        self.0.as_i64().ok()?.try_into().ok()
    }

    /// Whether an integer is other than 0.
    pub fn flag(self) -> Option<bool> {
        self.int::<i64>().map(|value| value != 0)
    }

    /// A finite number.
    pub fn real(self) -> Option<f64> {
        match self.0 {
            ValueRef::Real(value) => value.is_finite().then_some(value),
            ValueRef::Integer(value) => Some(value as f64),
            _ => None,
        }
    }

    /// The bytes of a text or a BLOB.
    pub fn bytes(self) -> Option<&'a [u8]> {
        self.0.as_bytes().ok()
    }

    /// Its text, which is empty if it has none.
    pub fn text(self) -> Cow<'a, str> {
        let bytes = self.bytes().unwrap_or_default();
        str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
    }

    /// Its text, unless that is empty.
    pub fn string(self) -> Option<String> {
        Some(self.text().into_owned()).filter(|text| !text.is_empty())
    }

    /// A time written as text. SQLite's own form is in UTC and does not say so.
    pub fn time(self) -> Option<Timestamp> {
        let pieces = Pieces::parse(self.bytes()?).ok()?;
        let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
        offset.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default())).ok()
    }

    /// A time written as milliseconds since the epoch.
    pub fn time_ms(self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.int()?).ok()
    }
}
