//! The textbook table, computed 256 cells at a time.
//!
//! The table holds the length of a longest common subsequence for each pair of prefixes: rows for
//! the old list, columns for the new. Along a row that length rises by 0 or 1, so a row is a bit
//! vector, and the next row follows from it by one addition (Allison and Dix; Hyyrö).
//!
//! Columns are taken in strips of 256, which keeps the match masks small for any alphabet, and the
//! addition's carries pass from strip to strip. Each strip is cut into square tiles, of which only
//! the top and left edges are saved. The way back recomputes just the tiles that it crosses.

use std::ops::Range;

use super::{Match, common_suffix};

/// The side of a tile.
pub(super) const SIDE: usize = WORDS * 64;
const WORDS: usize = 4;

type Bits = [u64; WORDS];

/// What a tile is computed from.
#[derive(Clone, Copy)]
struct Edges {
    /// A bit is clear where the length rises along the row above the tile.
    top: Bits,
    /// A bit is set where the length rises down the column left of the tile.
    left: Bits,
}

/// The tiles computed in one strip.
struct Strip {
    tile_rows: Range<usize>,
    /// Where in `Table::saved` the first of them is.
    saved_at: usize,
}

/// For each symbol, the columns of one strip that hold it.
struct Masks<'a> {
    columns: &'a [u32],
    /// For each symbol, an index into `bits`. Index 0 has no bit set.
    slots: Vec<u16>,
    bits: Box<[Bits; 2 * SIDE]>,
}

impl<'a> Masks<'a> {
    fn load(&mut self, new: &'a [u32], strip: usize) {
        self.columns.iter().for_each(|&symbol| self.slots[symbol as usize] = 0);
        self.columns = part(new, strip);
        self.bits[..=SIDE].fill([0; WORDS]);
        for (column, &symbol) in self.columns.iter().enumerate() {
            let slot = &mut self.slots[symbol as usize];
            *slot = if *slot == 0 { column as u16 + 1 } else { *slot };
            self.bits[usize::from(*slot)][column / 64] |= 1 << (column % 64);
        }
    }

    /// Computes a tile, showing each row to `visit`. Gives the bottom and right edges.
    #[inline]
    fn sweep(&self, rows: &[u32], edges: Edges, mut visit: impl FnMut(Bits)) -> Edges {
        let Edges { top: mut row, left: mut carries } = edges;
        for (symbols, carries) in rows.chunks(64).zip(&mut carries) {
            // Carries in leave at the top of the word as carries out enter at the bottom.
            let mut queue = *carries;
            for &symbol in symbols {
                let mask = &self.bits[usize::from(self.slots[symbol as usize]) % self.bits.len()];
                let matched: Bits = std::array::from_fn(|w| row[w] & mask[w]);
                let mut carry = queue >> 63 != 0;
                for (word, matched) in row.iter_mut().zip(matched) {
                    let (sum, first) = word.overflowing_add(matched);
                    let (sum, second) = sum.overflowing_add(u64::from(carry));
                    carry = first | second;
                    *word = sum | (*word ^ matched);
                }
                queue = queue.wrapping_add(queue).wrapping_add(u64::from(carry));
                visit(row);
            }
            *carries = queue << (64 - symbols.len());
        }
        Edges { top: row, left: carries }
    }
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
    strips: Vec<Strip>,
    saved: Vec<Edges>,
    /// For each row of tiles, the right edge of the last one computed.
    right: Vec<Bits>,
}

impl<'a> Table<'a> {
    pub fn new(old: &'a [u32], new: &'a [u32], alphabet: usize) -> Self {
        let masks = Masks {
            columns: &[],
            slots: vec![0; alphabet],
            bits: Box::new([[0; WORDS]; 2 * SIDE]),
        };
        let right = vec![[0; WORDS]; old.len().div_ceil(SIDE)];
        Self { old, new, masks, strips: Vec::new(), saved: Vec::new(), right }
    }

    pub fn clear(&mut self) {
        self.strips.clear();
        self.saved.clear();
        self.right.fill([0; WORDS]);
    }

    pub fn tiles(&self) -> usize {
        self.saved.len()
    }

    /// Computes the next strip from tile row `first` down, for as long as `more` says.
    ///
    /// `more` gets the row of the tile just computed and the [rise](Self::rise) along it. Neither
    /// end may be higher than in the strip before.
    pub fn push_strip(&mut self, first: usize, mut more: impl FnMut(usize, usize) -> bool) {
        self.masks.load(self.new, self.strips.len());
        let saved_at = self.saved.len();
        let mut top = [u64::MAX; WORDS];
        for tile_row in first..self.right.len() {
            let edges = Edges { top, left: self.right[tile_row] };
            self.saved.push(edges);
            Edges { top, left: self.right[tile_row] } =
                self.masks.sweep(part(self.old, tile_row), edges, |_| {});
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
        let mut rows = Vec::with_capacity(SIDE + 1);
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
                if recomputed.is_none_or(|(_, loaded)| loaded != strip) {
                    self.masks.load(self.new, strip);
                }
                let edges = self.saved[saved_at + tile_row - tile_rows.start];
                rows.clear();
                rows.push(edges.top);
                self.masks.sweep(&self.old[top..i], edges, |row| rows.push(row));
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
