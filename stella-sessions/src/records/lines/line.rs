//! One record of a transcript, and the account of those that could not be read.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::recover::{self, recover};
use crate::model::{LineTally, Origin};
use crate::records::{json, skim};
use crate::{Problem, ProblemKind};

/// A file of garbage gets this many problems, and one more that counts the rest.
pub(super) const MOST_PROBLEMS: usize = 20;

/// What became of a file's lines.
#[derive(Debug, Default)]
pub(super) struct Log {
    pub tally: LineTally,
    pub problems: Vec<Problem>,
    pub unreported: u64,
    /// The records found on the latest line that are yet to be handed out, as places in the file.
    pub recovered: VecDeque<Range<u64>>,
}

impl Log {
    /// Counts a record on this line as lost.
    pub fn reject(&mut self, line: u64, problem: impl FnOnce() -> Problem) {
        self.tally.malformed += 1;
        if self.problems.len() < MOST_PROBLEMS {
            self.problems.push(problem().on_line(line));
        } else {
            self.unreported += 1;
        }
    }
}

/// One line of a transcript, or one of the records on a damaged line.
#[derive(Debug)]
pub struct Line<'a> {
    /// Its number, from 1. The records of a damaged line share it.
    pub number: u64,
    /// Where it starts in the file, after any decompression.
    pub offset: u64,
    /// Its bytes, without the line end.
    pub bytes: &'a [u8],
    pub(super) path: &'a Arc<Path>,
    pub(super) torn: bool,
    pub(super) is_reported: bool,
    pub(super) repaired: &'a mut Vec<u8>,
    pub(super) log: &'a mut Log,
}

impl<'a> Line<'a> {
    /// The origin of an event that is read from it.
    pub fn origin(&self) -> Origin {
        Origin::line(self.path, self.number)
    }

    /// Parses it as JSON, borrowing from it. Invalid UTF-8 and lone surrogate escapes become
    /// U+FFFD. A line that still does not parse is reported by [`Lines::finish`].
    ///
    /// If it fails because records ran together, as after a crash, the whole ones among them are
    /// the next lines that [`Lines::next_line`] gives.
    ///
    /// [`Lines::finish`]: super::Lines::finish
    /// [`Lines::next_line`]: super::Lines::next_line
    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        let error = match json::parse(self.bytes, self.repaired) {
            Ok(record) => return Some(record),
            Err(_) if self.is_reported => return None,
            Err(error) => error,
        };
        let found = recover(self.bytes, self.torn);
        let in_file = |at: usize| self.offset + at as u64;
        self.log.recovered.extend(found.records.iter().map(|r| in_file(r.start)..in_file(r.end)));
        let has_records = !found.records.is_empty();
        if has_records && found.lost.is_empty() {
            self.log.tally.total -= 1;
            return None;
        }
        let is_cut = if has_records { found.lost.end == self.bytes.len() } else { error.is_eof() };
        self.log.reject(self.number, || {
            if self.torn && is_cut {
                Problem::new(ProblemKind::Torn, self.path, "the last line is half written")
            } else if has_records {
                let message = "a record is cut short; the whole ones on its line were read";
                Problem::new(ProblemKind::Malformed, self.path, message)
            } else {
                Problem::new(ProblemKind::Malformed, self.path, json::describe(&error))
            }
        });
        None
    }

    /// Whether `bytes` are one record, going only by quotation marks and brackets. A reader that
    /// stops in mid-line asks this, and [parses](Self::parse) a line that is not, to recover it.
    pub(crate) fn is_one_record(bytes: &[u8]) -> bool {
        recover::is_one_record(bytes)
    }

    /// As [`parse`](Self::parse), but quicker where long strings are ignored or kept undecoded.
    pub(crate) fn skim<T: Deserialize<'a>>(self) -> Option<T> {
        skim(self.bytes).or_else(|| self.parse())
    }
}
