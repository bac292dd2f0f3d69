//! A query that fits itself to the columns that a table has.

use std::collections::HashSet;
use std::sync::Arc;

use rusqlite::types::ValueRef;

use crate::records::RECORD_LIMIT;

/// A `SELECT` of `N` columns from one table, to be declared as a `static`.
///
/// A column that the table lacks reads as NULL, and so does a value over 128 MiB, which is
/// reported. There are no rows if the table is missing, or a column that the clauses name:
/// [`Transaction::lacks`](super::Transaction::lacks) tells that from an empty table.
#[derive(Debug)]
pub struct Query<const N: usize> {
    pub(super) table: &'static str,
    pub(super) columns: [&'static str; N],
    clauses: &'static str,
    large: Option<&'static [&'static str]>,
}

impl<const N: usize> Query<N> {
    /// `clauses` is what follows the table's name, such as `WHERE key >= ?1 AND key < ?2`. Its
    /// keywords and functions are in upper case. Every other word in it is one of the table's
    /// columns, so it can name no second table.
    pub const fn new(
        table: &'static str,
        columns: [&'static str; N],
        clauses: &'static str,
    ) -> Self {
        Self { table, columns, clauses, large: None }
    }

    /// The same, checking the size of only these columns. It saves time on a table of many rows
    /// whose other columns hold numbers and short names.
    #[must_use]
    pub const fn with_large(self, columns: &'static [&'static str]) -> Self {
        Self { large: Some(columns), ..self }
    }

    /// The columns that the clauses name.
    pub(super) fn required(&self) -> impl Iterator<Item = &'static str> {
        let ends_word = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        let unquoted = self.clauses.split('\'').step_by(2);
        let words = unquoted.flat_map(move |part| part.split(ends_word));
        words.filter(|word| word.bytes().any(|byte| byte.is_ascii_lowercase()))
    }

    /// Its text for a table that has the columns `present`. One more column than it names says
    /// whether a value was left out for its size.
    pub(super) fn sql(&self, present: &HashSet<String>) -> Option<Arc<str>> {
        let mut oversized = vec!["0".to_owned()];
        let columns = self.columns.map(|name| match name {
            _ if !present.contains(name) => "NULL".to_owned(),
            // The length is in the row's header, so an oversized value is never loaded.
            _ if self.large.is_none_or(|large| large.contains(&name)) => {
                oversized.push(format!("octet_length([{name}]) > {RECORD_LIMIT}"));
                format!("iif(octet_length([{name}]) > {RECORD_LIMIT}, NULL, [{name}])")
            }
            _ => format!("[{name}]"),
        });
        let (columns, oversized) = (columns.join(", "), oversized.join(" OR "));
        let sql = format!("SELECT {columns}, {oversized} FROM [{}] {}", self.table, self.clauses);
        self.required().all(|name| present.contains(name)).then(|| sql.into())
    }
}

/// The value of a query's `?1`, `?2` and so on: a text or an integer.
#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a>(ValueRef<'a>);

impl<'a> Parameter<'a> {
    pub(super) fn bound(self) -> ValueRef<'a> {
        self.0
    }
}

impl<'a> From<&'a str> for Parameter<'a> {
    fn from(text: &'a str) -> Self {
        Self(ValueRef::Text(text.as_bytes()))
    }
}

impl From<i64> for Parameter<'_> {
    fn from(number: i64) -> Self {
        Self(ValueRef::Integer(number))
    }
}
