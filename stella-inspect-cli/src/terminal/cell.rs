//! One value of a table, which is rounded in text and whole in CSV.

use anstyle::Style;
use jiff::Timestamp;
use stella_sessions::Address;

use super::screen::Screen;
use super::{escape, format, style};

/// One value of a table.
#[derive(Clone, Debug)]
pub struct Cell {
    value: Value,
    pub style: Style,
    /// A part of the text to pick out.
    marked: Option<Box<str>>,
}

#[derive(Clone, Debug)]
enum Value {
    Unknown,
    Text(String),
    Integer(u64, fn(u64) -> String),
    Real(f64, fn(f64) -> String),
    /// Text that stands where a number is unknown, and is no part of CSV.
    Instead(String),
    Time(Timestamp),
    Address(Address),
}

impl Cell {
    fn new(value: Option<Value>) -> Self {
        match value {
            Some(value) => Self { value, style: style::PLAIN, marked: None },
            None => Self { value: Value::Unknown, style: style::FAINT, marked: None },
        }
    }

    /// Text, recorded or our own.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Some(Value::Text(text.into())))
    }

    /// Text that the records may lack.
    pub fn known(text: Option<impl Into<String>>) -> Self {
        Self::new(text.map(|text| Value::Text(text.into())))
    }

    /// A whole number, shown by one of the functions of [`format`](mod@format).
    pub fn integer(number: impl Into<Option<u64>>, show: fn(u64) -> String) -> Self {
        Self::new(number.into().map(|number| Value::Integer(number, show)))
    }

    /// A count, shown in full.
    pub fn count(number: impl Into<Option<u64>>) -> Self {
        Self::integer(number, format::grouped)
    }

    /// A fraction, shown by `show`.
    pub fn real(number: impl Into<Option<f64>>, show: fn(f64) -> String) -> Self {
        Self::new(number.into().map(|number| Value::Real(number, show)))
    }

    /// Text to show in the place of an unknown number. In CSV the cell is empty.
    pub fn instead(text: String) -> Self {
        Self::new(Some(Value::Instead(text)))
    }

    pub fn money(usd: impl Into<Option<f64>>) -> Self {
        Self::real(usd, format::money)
    }

    pub fn time(at: impl Into<Option<Timestamp>>) -> Self {
        Self::new(at.into().map(Value::Time))
    }

    /// An address, or an empty cell for a row that has none.
    pub fn address<'a>(address: impl Into<Option<&'a Address>>) -> Self {
        let value = address.into().cloned().map(Value::Address);
        value.map_or_else(|| Self::text(""), |value| Self::new(Some(value)).styled(style::ADDRESS))
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// The same, with the first `part` of its text picked out.
    pub fn marking(self, part: &str) -> Self {
        Self { marked: Some(escape::one_line(part).into()), ..self }
    }

    /// Puts `text`, which is what fits of the [shown](Self::shown) one, in its style.
    pub fn put(&self, screen: &mut Screen<'_>, text: &str) {
        let part = self.marked.as_deref().unwrap_or_default();
        match text.split_once(part).filter(|_| !part.is_empty()) {
            Some((before, after)) => {
                screen.put(self.style, before);
                screen.put(style::BAD.bold(), part);
                screen.put(self.style, after);
            }
            None => screen.put(self.style, text),
        }
    }

    /// How it reads in text. It is safe for a terminal.
    pub fn shown(&self, screen: &Screen<'_>) -> String {
        match &self.value {
            Value::Unknown => format::UNKNOWN.to_owned(),
            Value::Text(text) => escape::one_line(&screen.masked(text)),
            Value::Integer(number, show) => show(*number),
            Value::Real(number, show) => show(*number),
            Value::Instead(text) => text.clone(),
            Value::Time(at) => screen.time(*at),
            Value::Address(address) => escape::one_line(&screen.address(address)),
        }
    }

    /// Its field in CSV: empty if unknown, and never a formula.
    pub fn csv(&self) -> String {
        match &self.value {
            Value::Unknown | Value::Instead(_) => String::new(),
            Value::Text(text) => csv_text(text),
            Value::Integer(number, _) => number.to_string(),
            Value::Real(number, _) => number.to_string(),
            Value::Time(at) => at.to_string(),
            Value::Address(address) => csv_text(&address.to_string()),
        }
    }
}

fn csv_text(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(escape::visible).collect();
    let mut field = lines.join("\n");
    // A spreadsheet runs a cell that starts so, and takes a leading apostrophe to mean text.
    if field.trim_start().starts_with(['=', '+', '-', '@']) || field.starts_with('\t') {
        field.insert(0, '\'');
    }
    // Some spreadsheets split at semicolons or tabs too, which would start a new cell.
    if field.contains([',', '"', '\n', ';', '\t']) {
        field = format!("\"{}\"", field.replace('"', "\"\""));
    }
    field
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_csv_field_is_never_a_formula() {
        let fields = ["=1+1", " @SUM(A1)", "-2", "a;=1", "say \"hi\"\n\x1b"].map(csv_text);
        assert_eq!(fields, ["'=1+1", "' @SUM(A1)", "'-2", "\"a;=1\"", "\"say \"\"hi\"\"\n␛\""]);
    }
}
