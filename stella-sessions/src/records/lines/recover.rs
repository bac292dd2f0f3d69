//! Finding the whole records on a line that is not one record.
//!
//! An agent that is killed in mid-write and resumed goes on where the file ends, so its next record
//! shares a line with a torn one, or with a whole one that lacks only its line end.

use std::ops::Range;

use memchr::memmem;
use serde::de::IgnoredAny;

use super::BYTE_ORDER_MARK;
use crate::records::scan::{Raw, Scanner};
use crate::records::skim;

/// The keys under which agents put a record's time.
const TIME_KEYS: [&str; 2] = ["timestamp", "ts"];

/// What a damaged line holds.
#[derive(Debug, Default)]
pub(in crate::records) struct Recovered {
    /// The whole records, in order.
    pub records: Vec<Range<usize>>,
    /// What lies between those at the line's start and those at its end.
    pub lost: Range<usize>,
}

/// Whether `line` is one JSON value, going only by its quotation marks and brackets.
pub(super) fn is_one_record(line: &[u8]) -> bool {
    let mut scanner = Scanner::new(line);
    scanner.skip().is_ok() && scanner.peek().is_none()
}

/// The whole records at the start and at the end of `line`. There are none if it is one record.
///
/// A line that `is_unfinished` may still be growing.
pub(in crate::records) fn recover(line: &[u8], is_unfinished: bool) -> Recovered {
    if is_one_record(line) {
        return Recovered::default();
    }
    within(line, 0..line.len(), is_unfinished)
}

/// The whole records that runs of NULs have left of `line`; `None` if it has no such run. A lone NUL
/// is a damaged character.
pub(in crate::records) fn between_zeros(
    line: &[u8],
    is_unfinished: bool,
) -> Option<Vec<Range<usize>>> {
    let next_run = |from: usize| Some(from + memmem::find(&line[from..], &[0, 0])?);
    let (mut records, mut start) = (Vec::new(), 0);
    let mut run = Some(next_run(0)?);
    if line.starts_with(BYTE_ORDER_MARK) {
        start = BYTE_ORDER_MARK.len();
    }
    while let Some(end) = run {
        records.extend(within(line, start..end, false).records);
        start = end + line[end..].iter().take_while(|&&byte| byte == 0).count();
        run = next_run(start);
    }
    records.extend(within(line, start..line.len(), is_unfinished).records);
    Some(records)
}

/// The whole records at the start and at the end of this `part` of `line`.
fn within(line: &[u8], part: Range<usize>, is_unfinished: bool) -> Recovered {
    let (mut records, mut lost) = (Vec::new(), trimmed(line, part));
    while let Some(length) = first_record(&line[lost.clone()]) {
        records.push(lost.start..lost.start + length);
        lost = trimmed(line, lost.start + length..lost.end);
    }
    let leading = records.len();
    while let Some(start) = last_record(&line[lost.clone()], is_unfinished) {
        records.push(lost.start + start..lost.end);
        lost = trimmed(line, lost.start..lost.start + start);
    }
    records[leading..].reverse();
    Recovered { records, lost }
}

/// The length of the record that `text` starts with.
fn first_record(text: &[u8]) -> Option<usize> {
    let mut scanner = Scanner::new(text);
    let value = scanner.value().ok()?.bytes();
    // What is left of a record whose start is lost can open with an object from within it.
    let is_nested = matches!(scanner.peek(), Some(b',' | b']' | b'}'));
    (!is_nested && is_record(value)).then_some(value.len())
}

/// Where the record that `text` ends with starts.
fn last_record(text: &[u8], is_unfinished: bool) -> Option<usize> {
    let start = opening_brace(text)?;
    let (before, value) = text.split_at(start);
    // A record that is cut just after an object within it looks the same as one that is cut just
    // before a value and followed by a whole record. A time of its own tells them apart.
    let may_be_nested = matches!(before.trim_ascii_end().last(), Some(b':' | b',' | b'['));
    let has_time = || TIME_KEYS.iter().any(|key| Raw::new(value).get(key).is_present());
    (is_record(value) && (!may_be_nested || !is_unfinished && has_time())).then_some(start)
}

/// The place of the brace that matches the one at the end of `text`.
fn opening_brace(text: &[u8]) -> Option<usize> {
    let (mut depth, mut is_quoted) = (1_usize, false);
    for (at, byte) in text.strip_suffix(b"}")?.iter().enumerate().rev() {
        match byte {
            b'"' => {
                let backslashes = text[..at].iter().rev().take_while(|&&byte| byte == b'\\');
                is_quoted ^= backslashes.count() % 2 == 0;
            }
            b'}' if !is_quoted => depth += 1,
            b'{' if !is_quoted && depth == 1 => return Some(at),
            b'{' if !is_quoted => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether `value` is a JSON object with members.
fn is_record(value: &[u8]) -> bool {
    let members = value.strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
    members.starts_with(b"\"") && skim::<IgnoredAny>(value).is_some()
}

/// `range` of `line`, without the white space and NULs around it.
fn trimmed(line: &[u8], range: Range<usize>) -> Range<usize> {
    let is_filler = |byte: &&u8| **byte == 0 || byte.is_ascii_whitespace();
    let start = range.start + line[range.clone()].iter().take_while(is_filler).count();
    start..range.end - line[start..range.end].iter().rev().take_while(is_filler).count()
}
