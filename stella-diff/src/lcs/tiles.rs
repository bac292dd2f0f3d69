//! The textbook table, computed in tiles.
//!
//! The table holds the length of a longest common subsequence for each pair of prefixes: rows for
//! the old list, columns for the new. Columns are taken in [strips](super::strip) of 256, which
//! keeps the match masks small for any alphabet. Each strip is cut into square tiles, of which only
//! the top and left edges are saved. The way back recomputes just the tiles that it crosses.

use std::ops::Range;

use super::strip::{Bits, Edges, FLAT, Masks, MatchingRows, SIDE};
use super::{Match, common_suffix};

/// The tiles computed in one strip.
struct Strip {
    tile_rows: Range<usize>,
    /// Where in `Table::saved` the first of them is.
    saved_at: usize,
}

/// The symbols of one row of tiles, or of one strip.
fn part(symbols: &[u32], index: usize) -> &[u32] {
    &symbols[index * SIDE..symbols.len().min((index + 1) * SIDE)]
}

/// A table that is filled strip by strip, each from some tile down to some other.
///
/// Where a tile is left out, the length is taken not to rise. So every length in the table is that
/// of a real subsequence, and is exact if a best path to it lies within the tiles computed.
pub(super) struct Table<'a> {
    old: &'a [u32],
    new: &'a [u32],
    masks: Masks<'a>,
    matching: MatchingRows,
    strips: Vec<Strip>,
    saved: Vec<Edges>,
    /// For each row of tiles, the right edge of the last one computed.
    right: Vec<Bits>,
}

impl<'a> Table<'a> {
    pub fn new(old: &'a [u32], new: &'a [u32], alphabet: usize) -> Self {
        let (masks, matching) = (Masks::new(alphabet), MatchingRows::new(old, alphabet));
        let right = vec![Bits::default(); old.len().div_ceil(SIDE)];
        Self { old, new, masks, matching, strips: Vec::new(), saved: Vec::new(), right }
    }

    pub fn clear(&mut self) {
        self.strips.clear();
        self.saved.clear();
        self.right.fill(Bits::default());
    }

    pub fn tiles(&self) -> usize {
        self.saved.len()
    }

    /// Computes the next strip from tile row `first` down, for as long as `more` says.
    ///
    /// `more` gets the row of the tile just computed and the [rise](Self::rise) along it. Neither
    /// end may be higher than in the strip before.
    pub fn push_strip(&mut self, first: usize, mut more: impl FnMut(usize, usize) -> bool) {
        let columns = part(self.new, self.strips.len());
        self.masks.load(columns);
        self.matching.load(columns);
        let saved_at = self.saved.len();
        let mut top = FLAT;
        for tile_row in first..self.right.len() {
            let edges = Edges { top, left: self.right[tile_row] };
            self.saved.push(edges);
            Edges { top, left: self.right[tile_row] } =
                self.masks.sweep(part(self.old, tile_row), self.matching.of(tile_row), edges);
            if !more(tile_row, self.rise(tile_row)) {
                break;
            }
        }
        self.strips.push(Strip { tile_rows: first..first + self.saved.len() - saved_at, saved_at });
    }

    /// How much the length rises down the right edge of the last tile computed in this row.
    pub fn rise(&self, tile_row: usize) -> usize {
        self.right[tile_row].iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Walks back from the far corner, once every strip is computed.
    ///
    /// Runs of equal symbols and of changes are each followed as far as they go, which keeps a
    /// change in one piece.
    pub fn trace(mut self) -> Vec<Match> {
        let mut matches = Vec::new();
        let (mut i, mut j) = (self.old.len(), self.new.len());
        let mut rows = vec![Bits::default(); SIDE + 1];
        let mut recomputed = None;
        while i > 0 && j > 0 {
            let (tile_row, strip) = ((i - 1) / SIDE, (j - 1) / SIDE);
            let (top, left) = (tile_row * SIDE, strip * SIDE);
            let Strip { ref tile_rows, saved_at } = self.strips[strip];
            if tile_row < tile_rows.start {
                j = left;
                continue;
            } else if tile_row >= tile_rows.end {
                i = top;
                continue;
            }
            if recomputed != Some((tile_row, strip)) {
                let edges = self.saved[saved_at + tile_row - tile_rows.start];
                if recomputed == Some((tile_row + 1, strip)) && edges.is_level(rows[0], j - left) {
                    // The way leads straight up through this tile.
                    (i, recomputed) = (top, Some((tile_row, strip)));
                    rows[0] = edges.top;
                    continue;
                }
                if recomputed.is_none_or(|(_, loaded)| loaded != strip) {
                    self.masks.load(part(self.new, strip));
                }
                rows[0] = edges.top;
                self.masks.sweep_into(&self.old[top..i], edges, &mut rows[1..]);
                recomputed = Some((tile_row, strip));
            }
            let flat =
                |i: usize, j: usize| rows[i - top][(j - 1 - left) / 64] >> ((j - 1) % 64) & 1 == 1;
            while j > left && flat(i, j) {
                j -= 1;
            }
            while j > left && i > top && !flat(i - 1, j) {
                i -= 1;
            }
            if j > left && i > top {
                let len = common_suffix(&self.old[..i], &self.new[..j]);
                (i, j) = (i - len, j - len);
                matches.push(Match { old: i, new: j, len });
            }
        }
        matches.reverse();
        matches
    }
}
