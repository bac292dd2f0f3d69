//! Grouping changes into hunks, with their context and headings.

use super::side::Side;
use super::{Change, Script, Span, space};
use crate::diff::{DiffLine, Hunk, Op};
use crate::options::{DiffOptions, Headings};
use crate::scan;
use crate::text::{Text, valid_prefix};

const MAX_HEADING: usize = 80;

pub(super) fn build<'a, T: Text + ?Sized>(
    old: &'a T,
    new: &'a T,
    script: &Script<'a>,
    options: &DiffOptions,
) -> Vec<Hunk<'a, T>> {
    let DiffOptions { context, headings, .. } = *options;
    let close = |above: &Change, below: &Change| {
        below.old.line - above.old.line_after() <= context.saturating_mul(2)
    };
    let mut builder = Builder { old, new, script, context, headings, searched: 0, heading: "" };
    let mut hunks = Vec::with_capacity(script.changes.chunk_by(close).count());
    hunks.extend(script.changes.chunk_by(close).map(|group| builder.hunk(group)));
    hunks
}

struct Builder<'s, 'a, T: ?Sized> {
    old: &'a T,
    new: &'a T,
    script: &'s Script<'a>,
    context: usize,
    headings: Headings,
    /// `heading` is the last one above this offset, so no byte is searched twice.
    searched: usize,
    heading: &'a str,
}

impl<'a, T: Text + ?Sized> Builder<'_, 'a, T> {
    fn hunk(&mut self, group: &[Change]) -> Hunk<'a, T> {
        let (old_side, new_side) = (&self.script.old, &self.script.new);
        let (first, last) = (group[0], group[group.len() - 1]);
        let lead = self.context.min(first.old.line);
        let top = first.old.line - lead;
        let start = (top..first.old.line)
            .rfold(first.old.start, |end, line| old_side.line_start(line, end));
        let added: usize = group.iter().map(|change| change.new.count).sum();
        let removed: usize = group.iter().map(|change| change.old.count).sum();

        let mut lines =
            Vec::with_capacity(last.old.line_after() - top + added + self.context.min(8));
        let mut equal = Span { line: top, start, ..Span::default() };
        for change in group {
            equal.count = change.old.line - equal.line;
            push_lines(&mut lines, Op::Equal, self.old, old_side, equal);
            push_lines(&mut lines, Op::Remove, self.old, old_side, change.old);
            push_lines(&mut lines, Op::Add, self.new, new_side, change.new);
            (equal.line, equal.start) = (change.old.line_after(), change.old.end);
        }
        push_lines(
            &mut lines,
            Op::Equal,
            self.old,
            old_side,
            Span { count: self.context, ..equal },
        );

        let (old_count, new_count) = (lines.len() - added, lines.len() - removed);
        Hunk {
            old_start: top + usize::from(old_count > 0),
            old_count,
            new_start: first.new.line - lead + usize::from(new_count > 0),
            new_count,
            heading: self.heading_above(top, start),
            lines,
        }
    }

    fn heading_above(&mut self, line: usize, offset: usize) -> &'a str {
        let side = &self.script.old;
        let opens = |byte: u8| byte.is_ascii_alphabetic() | (byte == b'_') | (byte == b'$');
        let found = match self.headings {
            Headings::Git => side.last_line_starting(self.searched..offset, line, opens),
            Headings::Off => None,
            Headings::Matching(accepts) => scan::lines_above(side.text, offset)
                .take_while(|line| line.start >= self.searched)
                .find(|line| accepts(&side.text[line.clone()]))
                .map(|line| line.start),
        };
        if let Some(start) = found {
            let text = &side.text[start..side.text.len().min(start + MAX_HEADING)];
            let text = &text[..scan::line_end(text, 0)];
            // In a patch, a CR there would be read as a part of the line end.
            self.heading = valid_prefix(space::trim_end(text)).trim_end_matches('\r');
        }
        self.searched = offset;
        self.heading
    }
}

/// Adds `span.count` lines from the start of `span`, or as many as the text has.
#[inline]
fn push_lines<'a, T: Text + ?Sized>(
    lines: &mut Vec<DiffLine<'a, T>>,
    op: Op,
    text: &'a T,
    side: &Side<'_>,
    span: Span,
) {
    if let Some(known) = side.split_lines(span.line, span.count) {
        let mut rest = text.split_at(span.start).1;
        return lines.extend(known.map(move |len| {
            let text;
            (text, rest) = rest.split_at(len);
            DiffLine { op, text }
        }));
    }
    let mut start = span.start;
    for line in span.line..span.line.saturating_add(span.count) {
        if start == side.text.len() {
            break;
        }
        let bytes = side.line(line, start);
        start = bytes.end;
        lines.push(DiffLine { op, text: &text[bytes] });
    }
}
