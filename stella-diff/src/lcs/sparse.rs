//! Hunt and Szymanski's method, whose cost follows the number of equal pairs.
//!
//! It wins on a shuffle of distinct lines, and loses badly once blanks and braces repeat. The pairs
//! are cheap to count, which tells the two cases apart.

use super::Match;

/// Above this many equal pairs for each symbol, tiles are faster and need less memory.
const MAX_PAIRS_PER_SYMBOL: u64 = 2;

/// How often each symbol occurs in the old list and in the new.
pub(super) struct Census {
    counts: Vec<[u32; 2]>,
    total: usize,
}

impl Census {
    pub fn new(old: &[u32], new: &[u32], alphabet: usize) -> Self {
        let mut counts = vec![[0; 2]; alphabet];
        for (side, symbols) in [old, new].into_iter().enumerate() {
            symbols.iter().for_each(|&symbol| counts[symbol as usize][side] += 1);
        }
        Self { counts, total: old.len() + new.len() }
    }

    pub fn is_sparse(&self) -> bool {
        let pairs: u64 =
            self.counts.iter().map(|&[old, new]| u64::from(old) * u64::from(new)).sum();
        pairs <= MAX_PAIRS_PER_SYMBOL * self.total as u64
    }

    pub fn is_unique(&self, symbol: u32) -> bool {
        self.counts[symbol as usize] == [1, 1]
    }

    /// How long the subsequence would be if order did not matter.
    pub fn most_in_common(&self) -> usize {
        self.counts.iter().map(|&[old, new]| old.min(new) as usize).sum()
    }
}

/// An equal pair, and the index of the link before it in its subsequence.
struct Link {
    old: u32,
    new: u32,
    before: Option<u32>,
}

/// A longest common subsequence among the symbols that are `wanted`.
pub(super) fn solve(
    old: &[u32],
    new: &[u32],
    census: &Census,
    wanted: impl Fn(u32) -> bool,
) -> Vec<Match> {
    // Chains through the occurrences of each symbol in `new`, from the last to the first.
    let mut last = vec![None; census.counts.len()];
    let earlier: Vec<Option<u32>> =
        (0..).zip(new).map(|(j, &symbol)| last[symbol as usize].replace(j)).collect();

    // For each length, the lowest index of `new` at which a subsequence ends, and its last link.
    let mut ends: Vec<(u32, u32)> = Vec::new();
    let mut links = Vec::new();
    for (i, &symbol) in (0..).zip(old).filter(|&(_, &symbol)| wanted(symbol)) {
        for j in std::iter::successors(last[symbol as usize], |&j| earlier[j as usize]) {
            let len = match ends.last() {
                Some(&(end, _)) if end >= j => ends.partition_point(|&(end, _)| end < j),
                _ => ends.len(),
            };
            let end = (j, links.len() as u32);
            match ends.get_mut(len) {
                Some(known) if known.0 == j => continue,
                Some(known) => *known = end,
                None => ends.push(end),
            }
            links.push(Link { old: i, new: j, before: ends[..len].last().map(|end| end.1) });
        }
    }

    let link = |index: u32| &links[index as usize];
    let chain =
        std::iter::successors(ends.last().map(|end| link(end.1)), |last| last.before.map(link));
    let mut matches: Vec<_> = chain
        .map(|link| Match { old: link.old as usize, new: link.new as usize, len: 1 })
        .collect();
    matches.reverse();
    matches
}
