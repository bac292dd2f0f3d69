//! Comparing lists of anything.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use crate::diff::Op;
use crate::hash::Keys;
use crate::lcs::{self, Symbols};

/// The changes between two slices.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SliceDiff {
    /// Every item of both slices, in order. No run is empty, neighbours differ in their `op`, and a
    /// removal comes before the addition that takes its place.
    pub runs: Vec<Run>,
    /// How many items were added.
    pub added: usize,
    /// How many items were removed.
    pub removed: usize,
    /// Whether the script is proved to be a shortest one, as [for lines](crate::Diff::minimal).
    pub minimal: bool,
}

/// Neighbouring items that were all kept, all added or all removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Which sides have the items.
    pub op: Op,
    /// Their indexes in the old slice. For an addition, the empty range at its place.
    pub old: Range<usize>,
    /// Their indexes in the new slice. For a removal, the empty range at its place.
    pub new: Range<usize>,
}

/// Finds the fewest items to remove from `old` and add to it that make it `new`.
///
/// ```
/// use stella_diff::{Op, diff_slices};
///
/// let (old, new) = (["read", "edit", "test"], ["read", "test", "commit"]);
/// let runs = diff_slices(&old, &new).runs;
/// let ops: Vec<_> = runs.iter().map(|run| run.op).collect();
/// assert_eq!(ops, [Op::Equal, Op::Remove, Op::Equal, Op::Add]);
/// assert_eq!(old[runs[1].old.clone()], ["edit"]);
/// assert_eq!(new[runs[3].new.clone()], ["commit"]);
/// ```
pub fn diff_slices<T: Hash + Eq>(old: &[T], new: &[T]) -> SliceDiff {
    diff(old, new, lcs::DEFAULT_BUDGET)
}

pub(crate) fn diff<T: Hash + Eq>(old: &[T], new: &[T], budget: u64) -> SliceDiff {
    let same = |(a, b): &(&T, &T)| a == b;
    let head = old.iter().zip(new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let middle = symbols(&old[head..old.len() - tail], &new[head..new.len() - tail]);
    SliceDiff::new([old.len(), new.len()], head, middle, tail, budget)
}

/// `None` if there are too many items to number.
fn symbols<T: Hash + Eq>(old: &[T], new: &[T]) -> Option<Symbols> {
    if old.len().max(new.len()) > lcs::MAX_LEN {
        return None;
    }
    let mut known = HashMap::with_hasher(Keys::random());
    let number = |item| {
        let next = known.len() as u32;
        *known.entry(item).or_insert(next)
    };
    let old = old.iter().map(number).collect();
    let absent = known.len() as u32;
    let new = new.iter().map(|item| known.get(item).copied().unwrap_or(absent)).collect();
    Some(Symbols { old, new, old_is_numbered: true, absent })
}

impl SliceDiff {
    /// The diff of slices of these `lengths`, which share `head` items before their `middle` and
    /// `tail` items after it.
    fn new(
        lengths: [usize; 2],
        head: usize,
        middle: Option<Symbols>,
        tail: usize,
        budget: u64,
    ) -> Self {
        let mut diff = Self { runs: Vec::new(), added: 0, removed: 0, minimal: false };
        diff.keep(0, 0, head);
        if let Some(symbols) = middle {
            let kept = lcs::common(symbols, budget);
            diff.minimal = kept.longest;
            kept.pairs().for_each(|(old, new)| diff.keep(head + old, head + new, 1));
        }
        diff.keep(lengths[0] - tail, lengths[1] - tail, tail);
        diff
    }

    /// Keeps `len` items from these indexes on, after changing whatever lies before them.
    fn keep(&mut self, old: usize, new: usize, len: usize) {
        let (i, j) = self.runs.last().map_or((0, 0), |run| (run.old.end, run.new.end));
        self.removed += old - i;
        self.added += new - j;
        self.push(Op::Remove, i..old, j..j);
        self.push(Op::Add, old..old, j..new);
        self.push(Op::Equal, old..old + len, new..new + len);
    }

    fn push(&mut self, op: Op, old: Range<usize>, new: Range<usize>) {
        match self.runs.last_mut() {
            _ if old.is_empty() && new.is_empty() => {}
            Some(last) if last.op == op => (last.old.end, last.new.end) = (old.end, new.end),
            _ => self.runs.push(Run { op, old, new }),
        }
    }
}
