//! Streaming a transcript, one record to a line.

mod line;
pub(super) mod recover;
pub(super) mod source;

use std::cell::RefCell;
use std::fmt;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memchr::{memchr, memchr2, memrchr};
use serde::de::IgnoredAny;

pub use self::line::Line;
use self::line::Log;
use self::source::Source;
pub(crate) use self::source::is_compressed;
use super::scan::escapes;
use super::{RECORD_LIMIT, json, skim, unreadable};
use crate::model::{Depth, LineTally};
use crate::{Problem, ProblemKind, Stop};

/// The first read is small, since discovery wants only a file's first lines.
const FIRST_READ: usize = 4 << 10;
/// Later reads are large, but stay within the processor's cache.
const BUFFER: usize = 64 << 10;
pub(super) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

thread_local! {
    /// Zeroing a new buffer for each of thousands of small files would cost more than reading them.
    static SPARE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// The lines of a transcript, streamed in memory that follows the longest one.
///
/// Only LF ends a line. A byte-order mark, a closing CR and blank lines are dropped. A line over
/// 128 MiB is skipped and reported. A file named `*.zst` or `*.gz` is decompressed, up to 16 GiB.
///
/// Whole records are recovered from damage. A line with a run of NULs, which a power cut leaves, is
/// reported, and the records that it still holds are handed out one by one. Records that ran together
/// are taken apart when [`Line::parse`] fails on them, so a sound line is not searched for them.
pub struct Lines {
    path: Arc<Path>,
    source: Source,
    buffer: Vec<u8>,
    /// The part of the buffer that is read and not yet handed out.
    unread: Range<usize>,
    /// The offset in the file of the buffer's start.
    base: u64,
    number: u64,
    ended: bool,
    /// The longest line that is read. It falls if memory is refused.
    limit: usize,
    checks_strings: bool,
    repaired: Vec<u8>,
    log: Log,
}

impl Lines {
    /// Opens a transcript. Anything but a regular file is refused, without waiting on it.
    pub fn open(path: &Path) -> Result<Self, Problem> {
        Ok(Self::over(path, source::open(path).map_err(|error| unreadable(path, &error))?))
    }

    fn over(path: &Path, source: Source) -> Self {
        Self {
            path: path.into(),
            source,
            buffer: SPARE.take(),
            unread: 0..0,
            base: 0,
            number: 0,
            ended: false,
            limit: RECORD_LIMIT,
            checks_strings: false,
            repaired: Vec::new(),
            log: Log::default(),
        }
    }

    /// The same, reporting damage within strings if `depth` reads them. A reader that only finds
    /// their ends would not notice it, and still gets the line.
    pub(crate) fn checked_for(mut self, depth: Depth) -> Self {
        self.checks_strings = depth.wants_every_event();
        self
    }

    /// The file.
    pub fn path(&self) -> &Arc<Path> {
        &self.path
    }

    /// The next line that is not blank.
    pub fn next_line(&mut self) -> Option<Line<'_>> {
        let (range, torn) = loop {
            if let Some(Range { start, end }) = self.log.recovered.pop_front() {
                break ((start - self.base) as usize..(end - self.base) as usize, false);
            }
            let (mut range, torn) = self.next_range()?;
            if self.number == 1 && self.buffer[range.clone()].starts_with(BYTE_ORDER_MARK) {
                range.start += BYTE_ORDER_MARK.len();
            }
            range.end = range.start + self.buffer[range.clone()].trim_ascii_end().len();
            if !range.is_empty() {
                break (range, torn);
            }
        };
        self.log.tally.total += 1;
        let (offset, bytes) = (self.base + range.start as u64, &self.buffer[range]);
        let damage = self.checks_strings.then(|| damage_in_strings(bytes)).flatten();
        if let Some(why) = &damage {
            let problem = || Problem::new(ProblemKind::Malformed, &self.path, why);
            self.log.reject(self.number, problem);
        }
        Some(Line {
            is_reported: damage.is_some(),
            number: self.number,
            offset,
            bytes,
            path: &self.path,
            torn,
            repaired: &mut self.repaired,
            log: &mut self.log,
        })
    }

    /// Adds the lines that were seen to `tally`, and what could not be read to `problems`.
    pub fn finish(mut self, tally: &mut LineTally, problems: &mut Vec<Problem>) {
        tally.total += self.log.tally.total;
        tally.malformed += self.log.tally.malformed;
        problems.append(&mut self.log.problems);
        if self.log.unreported > 0 {
            let message = format!("{} more lines could not be read", self.log.unreported);
            problems.push(Problem::new(ProblemKind::Malformed, &self.path, message));
        }
    }

    /// Whether `test` holds for some run of whole lines, or the file cannot all be read.
    pub(crate) fn any_raw(mut self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        loop {
            let known = self.unread.len();
            if known > self.limit {
                return true;
            }
            if !self.fill() {
                return !self.log.problems.is_empty() || test(&self.buffer[self.unread.clone()]);
            }
            let fresh = self.unread.start + known;
            if let Some(last) = memrchr(b'\n', &self.buffer[fresh..self.unread.end]) {
                if test(&self.buffer[self.unread.start..fresh + last]) {
                    return true;
                }
                self.unread.start = fresh + last + 1;
            }
        }
    }

    /// Where in the buffer the next line is, and whether the file ends without closing it.
    fn next_range(&mut self) -> Option<(Range<usize>, bool)> {
        self.number += 1;
        let (mut searched, mut oversized, mut has_nul) = (0, false, false);
        loop {
            let Range { start, end } = self.unread;
            let rest = &self.buffer[start + searched..end];
            let mut newline = memchr2(b'\n', 0, rest);
            if newline.is_some_and(|at| rest[at] == 0) {
                (newline, has_nul) = (memchr(b'\n', rest), true);
            }
            let length = newline.map_or(end - start, |at| searched + at);
            if length > self.limit && !oversized {
                oversized = true;
                self.log.tally.total += 1;
                let message = match self.limit {
                    RECORD_LIMIT => "the line is longer than the limit of 128 MiB, and was skipped",
                    _ => "the line is too long for the memory that is left, and was skipped",
                };
                let problem = || Problem::new(ProblemKind::TooLarge, &self.path, message);
                self.log.reject(self.number, problem);
            }
            let (line, torn) = if newline.is_some() {
                self.unread.start += length + 1;
                (start..start + if oversized { 0 } else { length }, false)
            } else {
                if oversized {
                    self.unread.start = end;
                }
                searched = self.unread.len();
                if self.fill() {
                    continue;
                }
                (Some(std::mem::take(&mut self.unread)).filter(|rest| !rest.is_empty())?, true)
            };
            return Some((if has_nul { self.unless_zeroed(line, torn) } else { line }, torn));
        }
    }

    /// `line`, unless it has a run of NULs. That is reported, and its whole records come next.
    #[cold]
    fn unless_zeroed(&mut self, line: Range<usize>, torn: bool) -> Range<usize> {
        let Some(records) = recover::between_zeros(&self.buffer[line.clone()], torn) else {
            return line;
        };
        let in_file = |at: usize| self.base + (line.start + at) as u64;
        self.log.recovered.extend(records.iter().map(|it| in_file(it.start)..in_file(it.end)));
        let message = "some of the line is zeros, as after a power cut, so records may be lost";
        self.log.tally.total += 1;
        self.log.reject(self.number, || Problem::new(ProblemKind::Malformed, &self.path, message));
        0..0
    }

    /// Reads more of the file after what is unread. `false` at its end, or after an error.
    fn fill(&mut self) -> bool {
        if self.ended {
            return false;
        }
        Stop::check();
        let is_first = self.base == 0 && self.unread.end == 0;
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.base += self.unread.start as u64;
            self.unread = 0..self.unread.len();
        }
        let end = self.unread.end + if is_first { FIRST_READ } else { BUFFER };
        if self.buffer.len() < end {
            // Doubling would take twice the limit for a line just past it.
            let room = (end * 2).min(RECORD_LIMIT + 2 * BUFFER).max(end);
            if self.buffer.capacity() < end
                && self.buffer.try_reserve_exact(room - self.buffer.len()).is_err()
                && self.unread.len() > BUFFER
            {
                self.limit = self.unread.len() - 1;
                return true;
            }
            self.buffer.resize(end, 0);
        }
        loop {
            match self.source.read(&mut self.buffer[self.unread.end..end]) {
                Ok(0) => break,
                Ok(count) => {
                    self.unread.end += count;
                    return true;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    self.log.problems.push(unreadable(&self.path, &error));
                    break;
                }
            }
        }
        self.ended = true;
        false
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        if self.buffer.capacity() <= 32 * BUFFER {
            // The thread's storage is already gone if the thread is ending.
            let _ = SPARE.try_with(|spare| spare.replace(std::mem::take(&mut self.buffer)));
        }
    }
}

impl fmt::Debug for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lines").field("path", &self.path).finish_non_exhaustive()
    }
}

/// What is wrong with a line of JSON whose structure is sound.
fn damage_in_strings(line: &[u8]) -> Option<String> {
    let parsed = escapes::may_be_damaged(line).then(|| json::parse_owned::<IgnoredAny>(line))?;
    let error = parsed.err()?;
    skim(line).map(|IgnoredAny| json::describe(&error))
}

#[cfg(test)]
mod tests;
