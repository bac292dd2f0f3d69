//! Where an ambiguous change goes.
//!
//! A run of added or removed lines can slide down when its first line equals the line after it,
//! and up in the mirror case, without making the script longer. Git's choice among those places is
//! followed here. Runs slide over the bytes of the whole text, so the common ends that were never
//! split into lines are in reach too.

use super::indent::Score;
use crate::scan;

/// How many places above the lowest are scored.
const MAX_SCORED: usize = 100;

/// Where a run goes that can slide, but not to face a run of the other side.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Where git's indent heuristic puts it.
    ByIndent,
    Lowest,
}

/// Consecutive lines that only one side has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    /// How many unchanged lines come before. Runs with the same anchor touch, or face each other.
    pub anchor: usize,
    pub count: usize,
    /// Byte offsets.
    pub start: usize,
    pub end: usize,
}

impl Run {
    /// The run one line higher, if its last line equals the line before it.
    fn up(self, text: &[u8]) -> Option<Self> {
        let (above, own) = (&text[..self.start], &text[self.start..self.end]);
        // Most runs cannot move, and two bytes tell so without a search for the line's start.
        let last_two = |bytes: &[u8]| bytes.last_chunk::<2>().copied();
        if above.is_empty() || last_two(above).zip(last_two(own)).is_some_and(|(a, b)| a != b) {
            return None;
        }
        let line = &own[scan::line_start(own, own.len())..];
        let rest = above.strip_suffix(line)?;
        matches!(rest.last(), None | Some(b'\n')).then(|| Self {
            anchor: self.anchor - 1,
            start: rest.len(),
            end: self.end - line.len(),
            ..self
        })
    }

    /// The run one line lower, if its first line equals the line after it.
    fn down(self, text: &[u8]) -> Option<Self> {
        let (own, below) = (&text[self.start..self.end], &text[self.end..]);
        if own.first() != below.first() {
            return None;
        }
        let line = &own[..scan::line_end(own, 0)];
        below.starts_with(line).then(|| Self {
            anchor: self.anchor + 1,
            start: self.start + line.len(),
            end: self.end + line.len(),
            ..self
        })
    }

    fn joined(self, below: Self) -> Self {
        Self { count: self.count + below.count, end: below.end, ..self }
    }
}

/// Moves each run of one side to its best place, given the runs of the `other` side.
pub(super) fn settle(text: &[u8], runs: &[Run], other: &[Run], placement: Placement) -> Vec<Run> {
    let mut settled: Vec<Run> = Vec::with_capacity(runs.len());
    let mut waiting = runs.iter().copied().peekable();
    while let Some(mut run) = waiting.next() {
        // Slide fully up, then fully down, absorbing what is touched, until nothing more is.
        let highest = loop {
            let count = run.count;
            while let Some(moved) = run.up(text) {
                let touched = settled.last().is_some_and(|above| above.anchor == moved.anchor);
                let above = if touched { settled.pop() } else { None };
                run = above.map_or(moved, |above| above.joined(moved));
            }
            let highest = run.anchor;
            while let Some(moved) = run.down(text) {
                let touched = waiting.next_if(|below| below.anchor == moved.anchor);
                run = touched.map_or(moved, |below| moved.joined(below));
            }
            if run.count == count {
                break highest;
            }
        };
        settled.push(best_place(text, run, highest, other, placement));
    }
    settled
}

/// Chooses between the `lowest` place and those above it, up to the anchor `highest`.
fn best_place(
    text: &[u8],
    lowest: Run,
    highest: usize,
    other: &[Run],
    placement: Placement,
) -> Run {
    let room = lowest.anchor - highest;
    if room == 0 {
        return lowest;
    }
    let mut places = std::iter::successors(Some(lowest), |run| run.up(text));
    let not_below = &other[..other.partition_point(|run| run.anchor <= lowest.anchor)];
    if let Some(facing) = not_below.last().filter(|run| run.anchor >= highest) {
        return places.nth(lowest.anchor - facing.anchor).unwrap_or(lowest);
    }
    if placement == Placement::Lowest {
        return lowest;
    }
    // Scores are not totally ordered, so the direction matters: from the top, ties going down.
    let places: Vec<Run> = places.take(room.min(lowest.count + 1).min(MAX_SCORED) + 1).collect();
    let scored = places.into_iter().rev().map(|run| (run, Score::of(text, run.start, run.end)));
    let best = scored.reduce(|best, next| if best.1.beats(next.1) { best } else { next });
    best.map_or(lowest, |(run, _)| run)
}
