//! Computing the rows of one strip of the table, 256 cells at a time.
//!
//! Along a row the length rises by 0 or 1, so a row is a bit vector, and the next row follows from
//! it by one addition (Allison and Dix; Hyyrö). The addition's carries pass from strip to strip.
//!
//! A row that has no match in the strip and takes no carry is the same as the one above. Most lines
//! of a text are rare, so most rows are of this kind, and they are skipped.

use crate::bits;

/// The width of a strip, and the side of a tile.
pub(super) const SIDE: usize = WORDS * 64;
const WORDS: usize = 4;

/// A symbol that is in no more rows than this has them listed.
const MAX_RARE: u8 = 4;
/// With more rows than this to compute among 64, skipping the others costs more than it saves.
const MAX_SPARSE: u32 = 48;

pub(super) type Bits = [u64; WORDS];

/// A row along which the length never rises.
pub(super) const FLAT: Bits = [u64::MAX; WORDS];

/// What a tile is computed from.
#[derive(Clone, Copy)]
pub(super) struct Edges {
    /// A bit is clear where the length rises along the row above the tile.
    pub top: Bits,
    /// A bit is set where the length rises down the column left of the tile.
    pub left: Bits,
}

impl Edges {
    /// Whether no length rises down the tile's first `columns`, given its `bottom` row.
    pub fn is_level(&self, bottom: Bits, columns: usize) -> bool {
        let differing = |word: usize| self.top[word] ^ bottom[word];
        let first =
            (0..WORDS).find_map(|word| Some(64 * word + bits::ones(differing(word)).next()?));
        self.left == [0; WORDS] && first.is_none_or(|first| first >= columns)
    }
}

/// For each symbol, the columns of one strip that hold it.
pub(super) struct Masks<'a> {
    columns: &'a [u32],
    /// For each symbol, an index into `bits`. Index 0 has no bit set.
    slots: Vec<u16>,
    bits: Box<[Bits; 2 * SIDE]>,
}

impl<'a> Masks<'a> {
    pub fn new(alphabet: usize) -> Self {
        Self { columns: &[], slots: vec![0; alphabet], bits: Box::new([[0; WORDS]; 2 * SIDE]) }
    }

    pub fn load(&mut self, columns: &'a [u32]) {
        let (slots, bits) = (&mut self.slots[..], &mut *self.bits);
        self.columns.iter().for_each(|&symbol| slots[symbol as usize] = 0);
        self.columns = columns;
        (1..).zip(columns).for_each(|(slot, &symbol)| slots[symbol as usize] = slot);
        bits[..=columns.len()].fill([0; WORDS]);
        for (column, &symbol) in columns.iter().enumerate() {
            let slot = usize::from(slots[symbol as usize]) % bits.len();
            bits[slot][column / 64 % WORDS] |= 1 << (column % 64);
        }
    }

    /// Computes a tile, of whose `rows` only the `matching` ones can have a match. Gives the bottom
    /// and right edges.
    pub fn sweep(&self, rows: &[u32], matching: Bits, mut edges: Edges) -> Edges {
        for ((rows, matching), carries) in rows.chunks(64).zip(matching).zip(&mut edges.left) {
            let wanted = matching | *carries;
            *carries = match rows.try_into() {
                Ok(rows) if wanted.count_ones() <= MAX_SPARSE => {
                    self.some_rows(&mut edges.top, rows, wanted, *carries)
                }
                _ => self.all_rows(&mut edges.top, rows, *carries, |_, _| {}),
            };
        }
        edges
    }

    /// Computes a tile, and writes the row after each of its `rows` to `out`.
    pub fn sweep_into(&self, rows: &[u32], mut edges: Edges, out: &mut [Bits]) {
        for ((rows, out), carries) in rows.chunks(64).zip(out.chunks_mut(64)).zip(edges.left) {
            let out = &mut out[..rows.len()];
            self.all_rows(&mut edges.top, rows, carries, |index, row| out[index] = row);
        }
    }

    /// Moves `top` down past up to 64 rows. Takes their carries in and gives their carries out.
    #[inline(never)]
    fn all_rows(
        &self,
        top: &mut Bits,
        rows: &[u32],
        carries: u64,
        mut visit: impl FnMut(usize, Bits),
    ) -> u64 {
        let (mut row, mut out) = (*top, 0_u64);
        for (index, &symbol) in rows.iter().enumerate() {
            let carry = self.step(&mut row, symbol, carries >> (index % 64) & 1 == 1);
            // In reverse order, which takes one instruction.
            out = out.wrapping_add(out).wrapping_add(u64::from(carry));
            visit(index, row);
        }
        *top = row;
        (out << (64 - rows.len())).reverse_bits()
    }

    /// [`all_rows`](Self::all_rows), where only the `wanted` ones can differ from the row above.
    #[inline(never)]
    fn some_rows(&self, top: &mut Bits, rows: &[u32; 64], wanted: u64, carries: u64) -> u64 {
        let (mut row, mut out) = (*top, 0);
        for index in bits::ones(wanted) {
            let carry = self.step(&mut row, rows[index], carries >> index & 1 == 1);
            out |= u64::from(carry) << index;
        }
        *top = row;
        out
    }

    /// Turns `row` into the one below, which is for `symbol`. Gives the carry out.
    #[inline(always)]
    fn step(&self, row: &mut Bits, symbol: u32, mut carry: bool) -> bool {
        let mask = &self.bits[usize::from(self.slots[symbol as usize]) % self.bits.len()];
        let matched: Bits = std::array::from_fn(|word| row[word] & mask[word]);
        for (word, matched) in row.iter_mut().zip(matched) {
            let (sum, first) = word.overflowing_add(matched);
            let (sum, second) = sum.overflowing_add(u64::from(carry));
            (*word, carry) = (sum | (*word ^ matched), first | second);
        }
        carry
    }
}

/// Which rows can have a match in a strip: those of frequent symbols, and of the rare ones it holds.
pub(super) struct MatchingRows {
    /// One entry for each row of tiles.
    frequent: Vec<Bits>,
    rare: Vec<Bits>,
    /// The words of `rare` that are not zero.
    rare_words: Vec<usize>,
    /// Chains through the rows of each rare symbol, from the last up. Rows count from 1, and 0 ends
    /// a chain.
    last: Vec<u32>,
    above: Vec<u32>,
}

impl MatchingRows {
    pub fn new(rows: &[u32], alphabet: usize) -> Self {
        let (mut counts, mut last) = (vec![0_u8; alphabet], vec![0; alphabet]);
        for &symbol in rows {
            counts[symbol as usize] = counts[symbol as usize].saturating_add(1);
        }
        let none = vec![[0; WORDS]; rows.len().div_ceil(SIDE)];
        let mut frequent = none.clone();
        let chain = |(row, &symbol): (usize, &u32)| {
            let is_frequent = counts[symbol as usize] > MAX_RARE;
            frequent.as_flattened_mut()[row / 64] |= u64::from(is_frequent) << (row % 64);
            std::mem::replace(
                &mut last[symbol as usize],
                (row as u32 + 1) * u32::from(!is_frequent),
            )
        };
        let above = rows.iter().enumerate().map(chain).collect();
        Self { frequent, rare: none, rare_words: Vec::with_capacity(SIDE), last, above }
    }

    pub fn load(&mut self, columns: &[u32]) {
        let rare = self.rare.as_flattened_mut();
        self.rare_words.drain(..).for_each(|word| rare[word] = 0);
        // All chains are followed in step. Each link is written and only a real one stays, so no
        // branch depends on a chain's length.
        let (mut rows, mut count) = ([0; SIDE], 0);
        for &symbol in columns {
            rows[count % SIDE] = self.last[symbol as usize];
            count += usize::from(self.last[symbol as usize] != 0);
        }
        while count > 0 {
            for index in 0..std::mem::take(&mut count) {
                let row = rows[index] as usize - 1;
                rare[row / 64] |= 1 << (row % 64);
                self.rare_words.push(row / 64);
                rows[count] = self.above[row];
                count += usize::from(self.above[row] != 0);
            }
        }
    }

    pub fn of(&self, tile_row: usize) -> Bits {
        std::array::from_fn(|word| self.frequent[tile_row][word] | self.rare[tile_row][word])
    }
}
