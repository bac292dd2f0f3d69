//! Grouping changes into hunks, with their context and headings.

use super::Change;
use crate::diff::{DiffLine, Hunk, Op};
use crate::scan;
use crate::text::{Text, valid_prefix};

const MAX_HEADING: usize = 80;

pub(super) fn build<'a, T: Text + ?Sized>(
    old: &'a T,
    new: &'a T,
    changes: &[Change],
    context: usize,
) -> Vec<Hunk<'a, T>> {
    let close = |a: &Change, b: &Change| lines_between(a, b) <= context.saturating_mul(2);
    let mut headings = Headings { text: old.as_ref(), searched: 0, last: "" };
    changes.chunk_by(close).map(|group| hunk(old, new, group, context, &mut headings)).collect()
}

fn lines_between(above: &Change, below: &Change) -> usize {
    below.old.line - above.old.line - above.old.count
}

fn hunk<'a, T: Text + ?Sized>(
    old: &'a T,
    new: &'a T,
    group: &[Change],
    context: usize,
    headings: &mut Headings<'a>,
) -> Hunk<'a, T> {
    let (first, last) = (group[0], group[group.len() - 1]);
    let lead = context.min(first.old.line);
    let start = (0..lead).fold(first.old.start, |end, _| scan::line_start(old.as_ref(), end));
    let added: usize = group.iter().map(|change| change.new.count).sum();
    let removed: usize = group.iter().map(|change| change.old.count).sum();

    let old_lines = lead + last.old.line + last.old.count - first.old.line;
    let mut lines = Vec::with_capacity(old_lines + added + context.min(8));
    let mut push = |op, text: &'a T, mut start: usize, end: usize, limit: usize| {
        for line in scan::lines(&text.as_ref()[start..end]).take(limit) {
            lines.push(DiffLine { op, text: &text[start..start + line.len()] });
            start += line.len();
        }
    };
    let mut at = start;
    for change in group {
        push(Op::Equal, old, at, change.old.start, usize::MAX);
        push(Op::Remove, old, change.old.start, change.old.end, usize::MAX);
        push(Op::Add, new, change.new.start, change.new.end, usize::MAX);
        at = change.old.end;
    }
    push(Op::Equal, old, at, old.as_ref().len(), context);

    let (old_count, new_count) = (lines.len() - added, lines.len() - removed);
    Hunk {
        old_start: first.old.line - lead + usize::from(old_count > 0),
        old_count,
        new_start: first.new.line - lead + usize::from(new_count > 0),
        new_count,
        heading: headings.above(start),
        lines,
    }
}

/// Finds headings from the top down, and never searches a byte twice.
struct Headings<'a> {
    text: &'a [u8],
    searched: usize,
    last: &'a str,
}

impl<'a> Headings<'a> {
    fn above(&mut self, offset: usize) -> &'a str {
        let unsearched = &self.text[self.searched..offset];
        self.searched = offset;
        if let Some(start) = scan::last_line_starting(unsearched, opens_heading) {
            let line = &unsearched[start..unsearched.len().min(start + MAX_HEADING)];
            let line = &line[..scan::line_end(line, 0)];
            let spaces = line.iter().rev().take_while(|byte| b" \t\r\n".contains(byte)).count();
            self.last = valid_prefix(&line[..line.len() - spaces]);
        }
        self.last
    }
}

#[inline]
fn opens_heading(byte: u8) -> bool {
    byte.is_ascii_alphabetic() | (byte == b'_') | (byte == b'$')
}
