//! A longest common subsequence of two lists of symbols.
//!
//! Symbols that the other side lacks are dropped first ([`filter`]). Then the cheapest exact
//! method runs:
//!
//! | When | Method |
//! |---|---|
//! | few changes | [`myers`] |
//! | many changes, few repeated symbols | [`sparse`] |
//! | otherwise | [`tiles`], within a [`band`] |
//!
//! Exactness is quadratic at worst, so the tiles have a budget. Past it, they are computed only
//! near the symbols that are unique on both sides, and the result may not be longest.

mod band;
mod filter;
mod myers;
mod sparse;
mod strip;
mod tiles;

use std::ops::Range;

use crate::blocks;
use filter::Filtered;
use sparse::Census;
use strip::SIDE;

/// How many pairs of symbols one pass may compare: all those of two lists of 262,144. Their tiles
/// take 64 MiB.
pub(crate) const DEFAULT_BUDGET: u64 = 1 << 36;

/// With more things than this on a side, symbols would not fit their type.
pub(crate) const MAX_LEN: usize = 1 << 30;

/// Two lists in which equal things have equal numbers.
pub(crate) struct Symbols {
    pub old: Vec<u32>,
    pub new: Vec<u32>,
    /// Which list was numbered. The other was looked up in it.
    pub old_is_numbered: bool,
    /// The symbol of everything that was looked up in vain. All others are lower.
    pub absent: u32,
}

/// The indexes that each side keeps, in order. Read in step, they name equal symbols.
pub(crate) struct Kept {
    pub old: Vec<Range<usize>>,
    pub new: Vec<Range<usize>>,
    /// Whether the subsequence is proved to be a longest one.
    pub longest: bool,
}

impl Kept {
    /// The old and the new index of each symbol that is kept.
    pub fn pairs(self) -> impl Iterator<Item = (usize, usize)> {
        self.old.into_iter().flatten().zip(self.new.into_iter().flatten())
    }
}

/// `len` symbols that are the same from index `old` of one list and index `new` of the other.
#[derive(Clone, Copy, Debug)]
struct Match {
    old: usize,
    new: usize,
    len: usize,
}

pub(crate) fn common(symbols: Symbols, budget: u64) -> Kept {
    let alphabet = symbols.absent as usize;
    let max_tiles = usize::try_from(budget / (SIDE * SIDE) as u64).unwrap_or(usize::MAX);
    let (old, new) = Filtered::pair(symbols);
    let (matches, longest) = match myers::solve(&old.symbols, &new.symbols) {
        Some(matches) => (matches, true),
        None => many_changes(&old.symbols, &new.symbols, alphabet, max_tiles),
    };
    Kept {
        old: old.restore(matches.iter().map(|run| run.old..run.old + run.len)),
        new: new.restore(matches.iter().map(|run| run.new..run.new + run.len)),
        longest,
    }
}

fn many_changes(old: &[u32], new: &[u32], alphabet: usize, max_tiles: usize) -> (Vec<Match>, bool) {
    let census = Census::new(old, new, alphabet);
    if census.is_sparse() {
        return (sparse::solve(old, new, &census, |_| true), true);
    }
    if let Some(matches) = band::exact(old, new, alphabet, census.most_in_common(), max_tiles) {
        return (matches, true);
    }
    let anchors = sparse::solve(old, new, &census, |symbol| census.is_unique(symbol));
    (band::near(&anchors, old, new, alphabet, max_tiles), false)
}

/// How many symbols are the same at the start of both.
#[inline]
fn common_prefix(a: &[u32], b: &[u32]) -> usize {
    let mut same = 0;
    for (x, y) in blocks::from_start(a).0.zip(blocks::from_start(b).0) {
        let differing = packed(x) ^ packed(y);
        if differing != 0 {
            return same + differing.trailing_zeros() as usize / 32;
        }
        same += x.len();
    }
    same + a[same..].iter().zip(&b[same..]).take_while(|(x, y)| x == y).count()
}

/// How many symbols are the same at the end of both.
#[inline]
fn common_suffix(a: &[u32], b: &[u32]) -> usize {
    let mut same = 0;
    for (x, y) in blocks::from_end(a).0.zip(blocks::from_end(b).0) {
        let differing = packed(x) ^ packed(y);
        if differing != 0 {
            return same + differing.leading_zeros() as usize / 32;
        }
        same += x.len();
    }
    let [a, b] = [a, b].map(|list| list[..list.len() - same].iter().rev());
    same + a.zip(b).take_while(|(x, y)| x == y).count()
}

/// Four symbols as one number, the first lowest.
#[inline(always)]
fn packed(symbols: &[u32; 4]) -> u128 {
    symbols.iter().rfold(0, |packed, &symbol| packed << 32 | u128::from(symbol))
}

#[cfg(test)]
mod tests;
