//! Where the two sides of a merge changed the base, and which changes conflict.

use std::iter::Peekable;
use std::ops::Range;
use std::vec;

use super::ConflictStyle;
use crate::lines::{self, Change, Placement};
use crate::{lcs, scan};

/// Conflicts with no more lines than this between them are easier to read as one.
const MAX_JOINED_GAP: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Ours,
    Theirs,
}

/// The bytes of each text that stand for one another.
#[derive(Clone)]
pub(super) struct Region {
    /// Whose lines the result gets. `None` for a conflict.
    pub winner: Option<Side>,
    pub base: Range<usize>,
    pub ours: Range<usize>,
    pub theirs: Range<usize>,
}

/// The changed regions from the top. Between them, our text and theirs are the same.
pub(super) fn find([base, ours, theirs]: [&[u8]; 3], style: ConflictStyle) -> Vec<Region> {
    let regions = changed(base, ours, theirs).into_iter();
    match style {
        ConflictStyle::Diff3 => regions.collect(),
        ConflictStyle::ZealousDiff3 => regions.map(|it| trimmed(it, ours, theirs)).collect(),
        ConflictStyle::Merge => joined(regions.flat_map(|it| cut(it, ours, theirs)), ours),
    }
}

/// Git merges without its indent heuristic.
fn changes(old: &[u8], new: &[u8]) -> Vec<Change> {
    lines::script(old, new, Placement::Lowest, lcs::DEFAULT_BUDGET).changes
}

/// One side's changes to the base, taken from the top.
struct Changes {
    waiting: Peekable<vec::IntoIter<Change>>,
    last: Change,
    taken: usize,
}

impl Changes {
    fn next_start(&mut self) -> Option<usize> {
        self.waiting.peek().map(|change| change.old.start)
    }

    /// Takes the next change if it starts by the base's offset `end`. Gives its own end.
    fn take_until(&mut self, end: usize) -> Option<usize> {
        self.last = self.waiting.next_if(|change| change.old.start <= end)?;
        self.taken += 1;
        Some(self.last.old.end)
    }

    /// This side's offset for one of the base that lies between the last change and the next.
    fn offset(&self, in_base: usize) -> usize {
        self.last.new.end + (in_base - self.last.old.end)
    }
}

/// One region for each group of changes that overlap or touch.
fn changed(base: &[u8], ours: &[u8], theirs: &[u8]) -> Vec<Region> {
    let [mut our, mut their] = [ours, theirs].map(|side| Changes {
        waiting: changes(base, side).into_iter().peekable(),
        last: Change::default(),
        taken: 0,
    });
    let mut regions = Vec::new();
    while let Some(start) = our.next_start().into_iter().chain(their.next_start()).min() {
        let (our_start, their_start) = (our.offset(start), their.offset(start));
        (our.taken, their.taken) = (0, 0);
        let mut end = start;
        while let Some(reached) = our.take_until(end).or_else(|| their.take_until(end)) {
            end = end.max(reached);
        }
        let (in_ours, in_theirs) = (our_start..our.offset(end), their_start..their.offset(end));
        let same_place = our.last.old.bytes() == their.last.old.bytes();
        let winner = match (our.taken, their.taken) {
            (_, 0) => Some(Side::Ours),
            (0, _) => Some(Side::Theirs),
            (1, 1) if same_place && ours[in_ours.clone()] == theirs[in_theirs.clone()] => continue,
            _ => None,
        };
        regions.push(Region { winner, base: start..end, ours: in_ours, theirs: in_theirs });
    }
    regions
}

impl Region {
    /// A part of this region, by offsets from its start.
    fn part(&self, ours: Range<usize>, theirs: Range<usize>) -> Self {
        let within = |whole: &Range<usize>, part: Range<usize>| {
            whole.start + part.start..whole.start + part.end
        };
        Self {
            ours: within(&self.ours, ours),
            theirs: within(&self.theirs, theirs),
            ..self.clone()
        }
    }
}

/// A conflict without the lines that both sides start and end with.
fn trimmed(region: Region, ours: &[u8], theirs: &[u8]) -> Region {
    if region.winner.is_some() {
        return region;
    }
    let middle = lines::trim::middle(&ours[region.ours.clone()], &theirs[region.theirs.clone()]);
    let start = middle.bytes_before;
    region.part(start..start + middle.old.len(), start..start + middle.new.len())
}

/// A conflict for each place in which the two sides of a conflict differ.
fn cut(region: Region, ours: &[u8], theirs: &[u8]) -> Vec<Region> {
    let (ours, theirs) = (&ours[region.ours.clone()], &theirs[region.theirs.clone()]);
    if region.winner.is_some() {
        vec![region]
    } else if ours == theirs {
        vec![Region { winner: Some(Side::Ours), ..region }]
    } else {
        changes(ours, theirs).iter().map(|it| region.part(it.old.bytes(), it.new.bytes())).collect()
    }
}

/// Joins conflicts that have few lines between them, or no letter or digit.
fn joined(regions: impl Iterator<Item = Region>, ours: &[u8]) -> Vec<Region> {
    let close = |above: &Region, below: &Region| {
        let gap = &ours[above.ours.end..below.ours.start];
        scan::count_newlines(gap) <= MAX_JOINED_GAP || !gap.iter().any(u8::is_ascii_alphanumeric)
    };
    let mut joined: Vec<Region> = Vec::new();
    for region in regions {
        match joined.last_mut() {
            Some(last) if last.winner.or(region.winner).is_none() && close(last, &region) => {
                last.base.end = region.base.end;
                last.ours.end = region.ours.end;
                last.theirs.end = region.theirs.end;
            }
            _ => joined.push(region),
        }
    }
    joined
}
