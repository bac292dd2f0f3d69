//! Dropping the symbols that the other side lacks.
//!
//! They are in no common subsequence, so this is exact, and most changed lines are of this kind.
//! Git also drops frequent lines, which is why its script is not always shortest.

use std::ops::Range;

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
    pub fn pair(old: Vec<u32>, new: Vec<u32>, alphabet: usize) -> (Self, Self) {
        let [in_old, in_new] = [&old, &new].map(|symbols| {
            let mut present = vec![false; alphabet];
            symbols.iter().for_each(|&symbol| present[symbol as usize] = true);
            present
        });
        (Self::new(old, &in_new), Self::new(new, &in_old))
    }

    fn new(mut symbols: Vec<u32>, wanted: &[bool]) -> Self {
        let run = |symbols: &[u32], kind| {
            symbols.iter().take_while(|&&s| wanted[s as usize] == kind).count()
        };
        let mut gaps = Vec::new();
        let mut read = run(&symbols, true);
        let mut at = read;
        while read < symbols.len() {
            let len = run(&symbols[read..], false);
            gaps.push(Gap { at, len });
            read += len;
            let kept = run(&symbols[read..], true);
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
