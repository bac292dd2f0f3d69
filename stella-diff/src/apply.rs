//! Applying hunks, with no fuzz and no search.

use crate::diff::{Diff, Hunk, Op};
use crate::error::Error;
use crate::scan;
use crate::text::Text;

impl<T: Text + ?Sized> Diff<'_, T> {
    /// Turns the old text into the new one.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] unless every hunk's starts, counts, context and removed lines are
    /// exactly right. Unlike `git apply`, it never looks for a better place.
    pub fn apply(&self, old: &T) -> Result<T::Owned, Error> {
        self.apply_to(old, Op::Add)
    }

    /// Turns the new text back into the old one.
    ///
    /// # Errors
    ///
    /// As [`apply`](Self::apply).
    pub fn apply_reverse(&self, new: &T) -> Result<T::Owned, Error> {
        self.apply_to(new, Op::Remove)
    }

    fn apply_to(&self, source: &T, inserts: Op) -> Result<T::Owned, Error> {
        let mut applier = Applier {
            source,
            inserts,
            offset: 0,
            lines_read: 0,
            lines_written: 0,
            parts: Vec::new(),
        };
        let mismatch = |hunk, lines_read: usize| Error::Mismatch { hunk, line: lines_read + 1 };
        for (index, hunk) in self.hunks.iter().enumerate() {
            applier.hunk(hunk).ok_or_else(|| mismatch(index + 1, applier.lines_read))?;
        }
        applier
            .copy_to(source.as_ref().len())
            .ok_or_else(|| mismatch(self.hunks.len(), applier.lines_read))?;
        Ok(T::concat(&applier.parts))
    }
}

/// Each step gives `None` when the hunk does not fit.
struct Applier<'a, T: ?Sized> {
    source: &'a T,
    /// The kind of line that the source lacks.
    inserts: Op,
    offset: usize,
    lines_read: usize,
    lines_written: usize,
    parts: Vec<&'a T>,
}

impl<'a, T: Text + ?Sized> Applier<'a, T> {
    fn hunk(&mut self, hunk: &Hunk<'a, T>) -> Option<()> {
        let (old, new) = ((hunk.old_start, hunk.old_count), (hunk.new_start, hunk.new_count));
        let (from, to) = if self.inserts == Op::Add { (old, new) } else { (new, old) };
        let (read_before, written_before) = (lines_before(from)?, lines_before(to)?);
        self.copy_lines_until(read_before)?;
        if self.lines_written != written_before {
            return None;
        }
        for line in &hunk.lines {
            if line.op != self.inserts {
                self.read(Some(line.text.as_ref()))?;
            }
            if line.op == self.inserts || line.op == Op::Equal {
                self.write(line.text)?;
                self.lines_written += 1;
            }
        }
        let counts = (self.lines_read - read_before, self.lines_written - written_before);
        (counts == (from.1, to.1)).then_some(())
    }

    fn copy_lines_until(&mut self, lines_read: usize) -> Option<()> {
        let (start, count) = (self.offset, lines_read.checked_sub(self.lines_read)?);
        for _ in 0..count {
            self.read(None)?;
        }
        self.lines_written += count;
        self.write(&self.source[start..self.offset])
    }

    fn copy_to(&mut self, end: usize) -> Option<()> {
        self.write(&self.source[self.offset..end])
    }

    fn read(&mut self, expected: Option<&[u8]>) -> Option<()> {
        let source = self.source.as_ref();
        let line = &source[self.offset..scan::line_end(source, self.offset)];
        if line.is_empty() || expected.is_some_and(|expected| expected != line) {
            return None;
        }
        self.offset += line.len();
        self.lines_read += 1;
        Some(())
    }

    /// Nothing may follow a line that has no LF: the two would fuse.
    fn write(&mut self, text: &'a T) -> Option<()> {
        if text.as_ref().is_empty() {
            return Some(());
        }
        let open = self.parts.last().is_none_or(|&last| last.as_ref().ends_with(b"\n"));
        open.then(|| self.parts.push(text))
    }
}

fn lines_before((start, count): (usize, usize)) -> Option<usize> {
    start.checked_sub(usize::from(count > 0))
}
