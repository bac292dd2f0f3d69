//! Dropping the symbols that the other side lacks.
//!
//! They are in no common subsequence, so this is exact, and most changed lines are of this kind.
//! Git also drops frequent lines, which is why its script is not always shortest.

use std::ops::Range;

use super::Symbols;
use crate::bits;

/// The symbols of one side that the other side has too.
pub(super) struct Filtered {
    pub symbols: Vec<u32>,
    /// The original indexes at which each run of them starts and ends, in turn.
    edges: Vec<u32>,
}

impl Filtered {
    pub fn pair(Symbols { old, new, absent, old_is_numbered }: Symbols) -> (Self, Self) {
        let (numbered, other) = if old_is_numbered { (old, new) } else { (new, old) };
        let other = Self::new(other, |symbol| symbol != absent);
        let mut in_other = vec![false; absent as usize];
        other.symbols.iter().for_each(|&symbol| in_other[symbol as usize] = true);
        let numbered = Self::new(numbered, |symbol| in_other[symbol as usize]);
        if old_is_numbered { (numbered, other) } else { (other, numbered) }
    }

    /// Tests 64 symbols at a time, since a branch for each would be hard to predict.
    fn new(mut symbols: Vec<u32>, wanted: impl Fn(u32) -> bool) -> Self {
        let (mut edges, mut kept, mut before) = (Vec::with_capacity(64), 0, 0);
        // A last block that is short, or empty, ends the last run.
        for start in (0..=symbols.len()).step_by(64) {
            let mut flags = [0; 64];
            for (flag, &symbol) in flags.iter_mut().zip(&symbols[start..]) {
                *flag = u8::from(wanted(symbol));
            }
            let keep = bits::of(&flags, 1);
            for i in bits::ones(keep ^ (keep << 1 | before)) {
                edges.push((start + i) as u32);
            }
            before = keep >> 63;
            if keep == u64::MAX {
                symbols.copy_within(start..start + 64, kept);
                kept += 64;
            } else {
                for i in bits::ones(keep) {
                    symbols[kept] = symbols[start + i];
                    kept += 1;
                }
            }
        }
        symbols.truncate(kept);
        Self { symbols, edges }
    }

    /// Turns ascending ranges of the remaining symbols into ranges of the original list.
    pub fn restore(
        &self,
        ranges: impl ExactSizeIterator<Item = Range<usize>>,
    ) -> Vec<Range<usize>> {
        let mut restored = Vec::with_capacity(ranges.len() + self.edges.len() / 2);
        // The run in hand, and how many symbols remain before it.
        let (mut edges, mut before) = (&self.edges[..], 0);
        for Range { mut start, end } in ranges {
            while start < end {
                let (first, len) = (edges[0] as usize, (edges[1] - edges[0]) as usize);
                let stop = end.min(before + len);
                if start < stop {
                    restored.push(first + (start - before)..first + (stop - before));
                    start = stop;
                } else {
                    (edges, before) = (&edges[2..], before + len);
                }
            }
        }
        restored
    }
}
