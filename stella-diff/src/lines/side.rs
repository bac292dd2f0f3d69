//! Stepping through the lines of one text.

use std::ops::Range;

use crate::scan;

/// A text, and the lines of it that were split. Any other line is searched for when it is needed.
pub(super) struct Side<'a> {
    pub text: &'a [u8],
    /// How many lines and bytes come before the split ones.
    pub lines_before: usize,
    pub bytes_before: usize,
    /// The offset of each split line from the first, and then of their end.
    pub starts: Vec<usize>,
}

impl Side<'_> {
    /// The offset of a line, by its index in the whole text, if that is known.
    #[inline]
    fn known_start(&self, line: usize) -> Option<usize> {
        self.starts.get(line.wrapping_sub(self.lines_before)).map(|start| self.bytes_before + start)
    }

    /// The length of each of `count` lines from line `first` on, if they were all split.
    #[inline]
    pub fn split_lines(&self, first: usize, count: usize) -> Option<impl Iterator<Item = usize>> {
        let starts = self.starts.get(first.checked_sub(self.lines_before)?..)?.get(..=count)?;
        Some(starts.iter().zip(&starts[1..]).map(|(start, end)| end - start))
    }

    /// The bytes of line `line`, which starts at `start`. Empty at the end of the text.
    #[inline]
    pub fn line(&self, line: usize, start: usize) -> Range<usize> {
        start..self.known_start(line + 1).unwrap_or_else(|| scan::line_end(self.text, start))
    }

    /// The offset of line `line`, which ends at `end`.
    #[inline]
    pub fn line_start(&self, line: usize, end: usize) -> usize {
        self.known_start(line).unwrap_or_else(|| scan::line_start(self.text, end))
    }

    /// The offset of the last line within `bytes` whose first byte is `wanted`. Line `below`
    /// starts where `bytes` end.
    #[inline]
    pub fn last_line_starting(
        &self,
        mut bytes: Range<usize>,
        below: usize,
        wanted: impl Fn(u8) -> bool,
    ) -> Option<usize> {
        let above = below.wrapping_sub(self.lines_before);
        if above < self.starts.len() {
            let starts = self.starts[..above].iter().rev().map(|start| self.bytes_before + start);
            let found = starts
                .take_while(|&start| start >= bytes.start)
                .find(|&start| wanted(self.text[start]));
            if found.is_some() {
                return found;
            }
            bytes.end = bytes.start.max(self.bytes_before);
        }
        scan::last_line_starting(&self.text[bytes.clone()], wanted).map(|at| bytes.start + at)
    }
}
