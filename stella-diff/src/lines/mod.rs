//! From two texts to hunks.

mod hunks;
mod indent;
mod slide;

use std::collections::HashMap;

use crate::diff::Diff;
use crate::text::Text;
use crate::{lcs, scan};
use slide::Run;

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

/// Old lines that give way to new ones. One side may be empty.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Change {
    pub old: Span,
    pub new: Span,
}

pub(crate) struct Script {
    /// From the top, with at least one unchanged line between any two.
    pub changes: Vec<Change>,
    pub minimal: bool,
}

pub(crate) fn diff<'a, T: Text + ?Sized>(old: &'a T, new: &'a T, context: usize) -> Diff<'a, T> {
    let Script { changes, minimal } = script(old.as_ref(), new.as_ref());
    Diff {
        hunks: hunks::build(old, new, &changes, context),
        added: changes.iter().map(|change| change.new.count).sum(),
        removed: changes.iter().map(|change| change.old.count).sum(),
        minimal,
    }
}

pub(crate) fn script<'a>(old: &'a [u8], new: &'a [u8]) -> Script {
    let mut known = HashMap::new();
    let mut split = |text: &'a [u8]| {
        let (mut ids, mut starts, mut at) = (Vec::new(), vec![0], 0);
        for line in scan::lines(text) {
            let next = known.len() as u32;
            ids.push(*known.entry(line).or_insert(next));
            at += line.len();
            starts.push(at);
        }
        (ids, starts)
    };
    let ((old_ids, old_starts), (new_ids, new_starts)) = (split(old), split(new));
    let common = lcs::common(&old_ids, &new_ids, known.len());
    let removed = runs(&old_starts, 0, common.matches.iter().map(|m| (m.old, m.len)));
    let added = runs(&new_starts, 0, common.matches.iter().map(|m| (m.new, m.len)));
    let removed = slide::settle(old, &removed, &added);
    let added = slide::settle(new, &added, &removed);
    Script { changes: pair(&removed, &added), minimal: common.longest }
}

/// The lines of one side that lie between its `kept` stretches, each a first line and a count.
fn runs(
    starts: &[usize],
    mut anchor: usize,
    kept: impl Iterator<Item = (usize, usize)>,
) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut from = 0;
    for (to, len) in kept.chain([(starts.len() - 1, 0)]) {
        if to > from {
            runs.push(Run { anchor, count: to - from, start: starts[from], end: starts[to] });
        }
        anchor += len;
        from = to + len;
    }
    runs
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
            line: last.line + last.count + (anchor - last_anchor),
            count: run.map_or(0, |run| run.count),
            start: last.end + unchanged,
            end: run.map_or(last.end + unchanged, |run| run.end),
        };
        last = Change { old: span(old, last.old), new: span(new, last.new) };
        last_anchor = anchor;
        changes.push(last);
    }
}
