//! From two texts to hunks.
//!
//! The common ends are set aside ([`trim`]), the rest becomes symbols ([`split`]), [`lcs`] picks
//! the lines to keep, ambiguous changes move to their best place ([`slide`]), and the changes are
//! grouped ([`hunks`]).

mod hunks;
mod indent;
mod side;
mod slide;
mod space;
mod split;
mod table;
pub(crate) mod trim;

use std::ops::Range;

use crate::diff::{Diff, Hunk};
use crate::options::{DiffOptions, Whitespace};
use crate::text::Text;
use crate::{lcs, scan};
use side::Side;
pub(crate) use slide::Placement;
use slide::Run;
use split::Split;

/// Whole lines of one side. With none, a place between two lines.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    /// How many lines come before.
    pub line: usize,
    pub count: usize,
    /// Byte offsets.
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn line_after(self) -> usize {
        self.line + self.count
    }

    pub fn bytes(self) -> Range<usize> {
        self.start..self.end
    }
}

/// Old lines that give way to new ones. One side may be empty.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Change {
    pub old: Span,
    pub new: Span,
}

pub(crate) struct Script<'a> {
    /// From the top, with at least one unchanged line between any two.
    pub changes: Vec<Change>,
    minimal: bool,
    old: Side<'a>,
    new: Side<'a>,
}

pub(crate) fn diff<'a, T: Text + ?Sized>(
    old: &'a T,
    new: &'a T,
    options: &DiffOptions,
) -> Diff<'a, T> {
    if options.whitespace != Whitespace::Exact {
        return space::diff(old, new, options);
    }
    let script = script(old.as_ref(), new.as_ref(), Placement::ByIndent, options.budget);
    let hunks = hunks::build(old, new, &script, options);
    script.into_diff(hunks)
}

impl Script<'_> {
    fn into_diff<T: Text + ?Sized>(self, hunks: Vec<Hunk<'_, T>>) -> Diff<'_, T> {
        Diff {
            hunks,
            added: self.changes.iter().map(|change| change.new.count).sum(),
            removed: self.changes.iter().map(|change| change.old.count).sum(),
            minimal: self.minimal,
        }
    }
}

pub(crate) fn script<'a>(
    old: &'a [u8],
    new: &'a [u8],
    placement: Placement,
    budget: u64,
) -> Script<'a> {
    let middle = trim::middle(old, new);
    let trim::Middle { lines_before, bytes_before, .. } = middle;
    let [mut old, mut new] =
        [old, new].map(|text| Side { text, lines_before, bytes_before, starts: Vec::new() });
    let two_sided = !middle.old.is_empty() && !middle.new.is_empty();
    let (removed, added, minimal) = match two_sided.then(|| split::split(middle.old, middle.new)) {
        Some(Some(Split { symbols, starts })) => {
            let kept = lcs::common(symbols, budget);
            [old.starts, new.starts] = starts;
            (runs(&old, &kept.old), runs(&new, &kept.new), kept.longest)
        }
        _ => (whole_run(&old, middle.old), whole_run(&new, middle.new), !two_sided),
    };
    let removed = slide::settle(old.text, &removed, &added, placement);
    let added = slide::settle(new.text, &added, &removed, placement);
    Script { changes: pair(&removed, &added), minimal, old, new }
}

/// The split lines that are not `kept`.
fn runs(side: &Side<'_>, kept: &[Range<usize>]) -> Vec<Run> {
    let mut runs = Vec::with_capacity(kept.len() + 1);
    let (mut anchor, mut from) = (side.lines_before, 0);
    let count = side.starts.len() - 1;
    for kept in kept.iter().chain([&(count..count)]) {
        if kept.start > from {
            let [start, end] = [from, kept.start].map(|line| side.bytes_before + side.starts[line]);
            runs.push(Run { anchor, count: kept.start - from, start, end });
        }
        anchor += kept.len();
        from = kept.end;
    }
    runs
}

/// All of one side's `middle`, unless that is empty.
fn whole_run(side: &Side<'_>, middle: &[u8]) -> Vec<Run> {
    let Some((_, before_last)) = middle.split_last() else { return Vec::new() };
    let (anchor, start) = (side.lines_before, side.bytes_before);
    vec![Run {
        anchor,
        count: scan::count_newlines(before_last) + 1,
        start,
        end: start + middle.len(),
    }]
}

/// Joins the two sides' runs: those with the same anchor face each other.
fn pair(removed: &[Run], added: &[Run]) -> Vec<Change> {
    let mut changes = Vec::with_capacity(removed.len().max(added.len()));
    let (mut removed, mut added) = (removed.iter().peekable(), added.iter().peekable());
    let (mut last, mut last_anchor) = (Change::default(), 0);
    loop {
        let anchors = removed.peek().into_iter().chain(added.peek()).map(|run| run.anchor);
        let Some(anchor) = anchors.min() else {
            return changes;
        };
        let old = removed.next_if(|run| run.anchor == anchor);
        let new = added.next_if(|run| run.anchor == anchor);
        // The unchanged text since the last change is as long on one side as on the other.
        let unchanged = old.map(|run| run.start - last.old.end);
        let unchanged = unchanged.or(new.map(|run| run.start - last.new.end)).unwrap_or(0);
        let span = |run: Option<&Run>, last: Span| Span {
            line: last.line_after() + (anchor - last_anchor),
            count: run.map_or(0, |run| run.count),
            start: last.end + unchanged,
            end: run.map_or(last.end + unchanged, |run| run.end),
        };
        last = Change { old: span(old, last.old), new: span(new, last.new) };
        last_anchor = anchor;
        changes.push(last);
    }
}
