//! Reading hunks from text.

use std::ops::Range;

use crate::diff::{Diff, DiffLine, Hunk, Op};
use crate::error::Error;
use crate::scan;
use crate::text::{Text, valid_prefix};

/// Reads hunks that have no file header, as `Display` prints them.
///
/// A hunk is read by its counts, so a body line may look like a header. An empty context line
/// may lack its space. For text with file headers, use [`parse_patch`](crate::parse_patch).
///
/// # Errors
///
/// [`Error::Malformed`] if the text is anything but whole hunks, down to the last LF.
pub fn parse_hunks(patch: &str) -> Result<Diff<'_>, Error> {
    only_hunks(patch)
}

/// [`parse_hunks`] for bytes in any encoding.
///
/// # Errors
///
/// As [`parse_hunks`].
pub fn parse_hunks_bytes(patch: &[u8]) -> Result<Diff<'_, [u8]>, Error> {
    only_hunks(patch)
}

const HUNK_HEADER: &str = "a hunk header such as `@@ -1,3 +1,4 @@`";

fn only_hunks<T: Text + ?Sized>(patch: &T) -> Result<Diff<'_, T>, Error> {
    let mut reader = Reader::new(patch);
    let diff = reader.hunks()?;
    if reader.rest().is_empty() { Ok(diff) } else { Err(reader.expected(HUNK_HEADER)) }
}

/// A position at the start of a line of a patch.
pub(crate) struct Reader<'a, T: ?Sized> {
    patch: &'a T,
    offset: usize,
    line: usize,
}

impl<'a, T: Text + ?Sized> Reader<'a, T> {
    pub fn new(patch: &'a T) -> Self {
        Self { patch, offset: 0, line: 1 }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.patch.as_ref()[self.offset..]
    }

    /// The current line, with its LF.
    pub fn peek(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..scan::line_end(rest, 0)]
    }

    /// Steps over the current line and says where it lay.
    pub fn advance(&mut self) -> Range<usize> {
        let start = self.offset;
        self.offset += self.peek().len();
        self.line += 1;
        start..self.offset
    }

    pub fn expected(&self, expected: &'static str) -> Error {
        Error::Malformed { line: self.line, expected }
    }

    /// Reads hunks for as long as they follow each other.
    pub fn hunks(&mut self) -> Result<Diff<'a, T>, Error> {
        let mut hunks = Vec::new();
        while self.rest().starts_with(b"@@") {
            hunks.push(self.hunk()?);
        }
        let count = |op| hunks.iter().flat_map(|h| &h.lines).filter(|line| line.op == op).count();
        Ok(Diff { added: count(Op::Add), removed: count(Op::Remove), minimal: false, hunks })
    }

    fn hunk(&mut self) -> Result<Hunk<'a, T>, Error> {
        let mut hunk = header(self.peek()).ok_or_else(|| self.expected(HUNK_HEADER))?;
        self.advance();
        let (mut old_left, mut new_left) = (hunk.old_count, hunk.new_count);
        while old_left > 0 || new_left > 0 {
            let op = match self.rest().first() {
                Some(b' ' | b'\n') if old_left > 0 && new_left > 0 => Op::Equal,
                Some(b'-') if old_left > 0 => Op::Remove,
                Some(b'+') if new_left > 0 => Op::Add,
                _ => return Err(self.expected("as many lines as the hunk's header counts")),
            };
            old_left -= usize::from(op != Op::Add);
            new_left -= usize::from(op != Op::Remove);
            hunk.lines.push(DiffLine { op, text: self.body_text()? });
        }
        Ok(hunk)
    }

    /// The current line less its sigil, and less its LF if the no-newline marker follows.
    fn body_text(&mut self) -> Result<&'a T, Error> {
        if !self.peek().ends_with(b"\n") {
            return Err(self.expected("a newline at its end"));
        }
        let mut text = self.advance();
        text.start += usize::from(text.len() > 1);
        if self.rest().starts_with(b"\\") {
            text.end -= 1;
            if text.is_empty() {
                return Err(self.expected("text on the line before a no-newline marker"));
            }
            self.advance();
        }
        Ok(&self.patch[text])
    }
}

fn header<T: Text + ?Sized>(line: &[u8]) -> Option<Hunk<'_, T>> {
    let line = valid_prefix(line).trim_end_matches(['\r', '\n']);
    let (ranges, heading) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    let (old, new) = ranges.split_once(" +")?;
    let ((old_start, old_count), (new_start, new_count)) = (range(old)?, range(new)?);
    let heading = heading.strip_prefix(' ').unwrap_or(heading);
    Some(Hunk { old_start, old_count, new_start, new_count, heading, lines: Vec::new() })
}

fn range(text: &str) -> Option<(usize, usize)> {
    let (start, count) = text.split_once(',').unwrap_or((text, "1"));
    // `parse` alone would let a sign through.
    let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
    Some((number(start)?, number(count)?))
}
