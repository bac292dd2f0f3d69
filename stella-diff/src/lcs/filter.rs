//! Dropping the symbols that the other side lacks.
//!
//! They are in no common subsequence, so this is exact, and most changed lines are of this kind.
//! Git also drops frequent lines, which is why its script is not always shortest.

use std::ops::Range;

use super::Symbols;
use crate::blocks;

/// The symbols of one side that the other side has too.
pub(super) struct Filtered {
    pub symbols: Vec<u32>,
    gaps: Vec<Gap>,
}

/// `len` symbols were dropped before index `at` of those that remain.
struct Gap {
    at: usize,
    len: usize,
}

impl Filtered {
    pub fn pair(Symbols { old, new, absent }: Symbols) -> (Self, Self) {
        let mut in_new = vec![false; absent as usize + 1];
        new.iter().for_each(|&symbol| in_new[symbol as usize] = true);
        (
            Self::new(old, |symbol| in_new[symbol as usize]),
            Self::new(new, |symbol| symbol != absent),
        )
    }

    fn new(mut symbols: Vec<u32>, wanted: impl Fn(u32) -> bool) -> Self {
        let mut gaps = Vec::with_capacity(32);
        let mut read = run(&symbols, &wanted);
        let mut at = read;
        while read < symbols.len() {
            let len = symbols[read..].iter().take_while(|&&symbol| !wanted(symbol)).count();
            gaps.push(Gap { at, len });
            read += len;
            let kept = run(&symbols[read..], &wanted);
            symbols.copy_within(read..read + kept, at);
            read += kept;
            at += kept;
        }
        symbols.truncate(at);
        Self { symbols, gaps }
    }

    /// Turns ascending ranges of the remaining symbols into ranges of the original list.
    pub fn restore(
        &self,
        ranges: impl ExactSizeIterator<Item = Range<usize>>,
    ) -> Vec<Range<usize>> {
        let mut restored = Vec::with_capacity(ranges.len() + self.gaps.len());
        let (mut gaps, mut shift) = (self.gaps.iter().peekable(), 0);
        for Range { mut start, end } in ranges {
            while let Some(gap) = gaps.next_if(|gap| gap.at < end) {
                if gap.at > start {
                    restored.push(start + shift..gap.at + shift);
                    start = gap.at;
                }
                shift += gap.len;
            }
            restored.push(start + shift..end + shift);
        }
        restored
    }
}

/// How many symbols at the start are `wanted`. Most are, so eight are tested for each branch.
#[inline]
fn run(symbols: &[u32], wanted: impl Fn(u32) -> bool) -> usize {
    let all_wanted =
        |block: &&[u32; 8]| block.iter().fold(true, |all, &symbol| all & wanted(symbol));
    let whole = 8 * blocks::from_start(symbols).0.take_while(all_wanted).count();
    whole + symbols[whole..].iter().take_while(|&&symbol| wanted(symbol)).count()
}
