//! Numbering pieces of text, so that equal pieces are equal integers.
//!
//! Only the old side is entered in the table. A piece's symbol is the index of its first
//! occurrence there, so no result depends on the hash, and equality is always confirmed by bytes.
//!
//! The hash at first reads just 32 bytes of a piece, whatever its length. Pieces that are alike
//! in those bytes collide; once that has wasted more work than hashing them whole would take, the
//! table is rebuilt with a hash of every byte. Both hashes have random keys, so collisions cannot
//! be prepared.

use std::ops::Range;

use crate::hash::Keys;

/// With more pieces than this on a side, symbols would not fit their type.
pub(crate) const MAX_PIECES: usize = 1 << 30;

/// What one false match costs beside its length, in bytes hashed.
const MISS_COST: usize = 64;

/// A hash table of the pieces of `text`, where `piece(index)` says where each lies.
pub(crate) struct Table<'a, P> {
    text: &'a [u8],
    piece: P,
    /// Zero when free. Else a symbol plus one in the bits of `symbol_mask`, and hash bits in the rest.
    slots: Vec<u32>,
    symbol_mask: u32,
    keys: Keys,
    hashes_whole: bool,
    /// What false matches may still cost before the table is rebuilt.
    patience: usize,
}

impl<'a, P: Fn(usize) -> Range<usize>> Table<'a, P> {
    /// The table, and the symbol of each of the `count` pieces.
    pub fn new(text: &'a [u8], count: usize, piece: P) -> (Self, Vec<u32>) {
        let size = (count * if count < 1 << 14 { 4 } else { 2 }).next_power_of_two().max(2);
        let mut table = Self {
            text,
            piece,
            slots: vec![0; size],
            symbol_mask: (count + 1).next_power_of_two() as u32 - 1,
            keys: Keys::random(),
            hashes_whole: false,
            patience: text.len(),
        };
        let (mut symbols, repeats) = table.insert_on_trust(count);
        for index in repeats.into_iter().map(|index| index as usize) {
            if text[(table.piece)(index)] != text[(table.piece)(symbols[index] as usize)] {
                symbols[index] = table.insert(index);
            }
        }
        (table, symbols)
    }

    /// Takes pieces with the same hash bits for equal, and lists the repeats for checking. Whether
    /// a piece is a repeat is hard to predict, and this way no branch depends on it.
    #[inline(never)]
    fn insert_on_trust(&mut self, count: usize) -> (Vec<u32>, Vec<u32>) {
        let (mut repeats, mut repeated) = (vec![u32::MAX; count], 0);
        let Self { text, ref piece, ref mut slots, symbol_mask, keys, .. } = *self;
        let slots = &mut slots[..];
        let symbols = (0..count).map(|index| {
            let hash = keys.sampled(text, piece(index));
            let own = tag(hash, symbol_mask) | (index as u32 + 1);
            let mut slot = hash as usize;
            let entry = loop {
                slot &= slots.len() - 1;
                let entry = slots[slot] | (own & u32::from(slots[slot] == 0).wrapping_neg());
                if entry ^ own <= symbol_mask {
                    break entry;
                }
                slot += 1;
            };
            slots[slot] = entry;
            repeats[repeated] = index as u32;
            repeated += usize::from(entry != own);
            (entry & symbol_mask) - 1
        });
        let symbols = symbols.collect();
        repeats.truncate(repeated);
        (symbols, repeats)
    }

    /// The symbol of `text[piece]`, if the old side has it.
    #[inline(always)]
    pub fn find(&mut self, text: &[u8], piece: Range<usize>) -> Option<u32> {
        self.probe(text, piece).ok()
    }

    fn insert(&mut self, index: usize) -> u32 {
        self.probe(self.text, (self.piece)(index)).unwrap_or_else(|(slot, tag)| {
            self.slots[slot] = tag | (index as u32 + 1);
            index as u32
        })
    }

    /// The piece's symbol, or else a free slot for it and the hash bits to store there.
    #[inline(always)]
    fn probe(&mut self, text: &[u8], piece: Range<usize>) -> Result<u32, (usize, u32)> {
        if self.patience == 0 && !self.hashes_whole {
            self.rebuild();
        }
        let wanted = &text[piece.clone()];
        let hash = if self.hashes_whole {
            self.keys.whole(wanted)
        } else {
            self.keys.sampled(text, piece)
        };
        let tag = tag(hash, self.symbol_mask);
        let mut slot = hash as usize;
        loop {
            slot &= self.slots.len() - 1;
            let entry = self.slots[slot];
            if entry == 0 {
                return Err((slot, tag));
            }
            if entry & !self.symbol_mask == tag {
                let symbol = (entry & self.symbol_mask) - 1;
                if self.text[(self.piece)(symbol as usize)] == *wanted {
                    return Ok(symbol);
                }
                self.patience = self.patience.saturating_sub(MISS_COST + wanted.len());
            }
            slot += 1;
        }
    }

    #[cold]
    fn rebuild(&mut self) {
        self.hashes_whole = true;
        let fresh = vec![0; self.slots.len()];
        for entry in std::mem::replace(&mut self.slots, fresh) {
            if entry != 0 {
                self.insert((entry & self.symbol_mask) as usize - 1);
            }
        }
    }
}

/// The hash bits that are stored beside a symbol.
#[inline]
fn tag(hash: u64, symbol_mask: u32) -> u32 {
    (hash >> 32) as u32 & !symbol_mask
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// How often the table looks at a piece while it takes in and then finds `count` of them.
    fn looks(count: usize, line: impl Fn(usize) -> String) -> usize {
        let text: String = (0..count).map(&line).collect();
        let (width, looks) = (line(0).len(), Cell::new(0));
        let piece = |index: usize| index * width..(index + 1) * width;
        let (mut table, symbols) = Table::new(text.as_bytes(), count, |index| {
            looks.set(looks.get() + 1);
            piece(index)
        });
        assert!(symbols.iter().copied().eq(0..count as u32));
        assert!((0..count).all(|i| table.find(text.as_bytes(), piece(i)) == Some(i as u32)));
        looks.get()
    }

    #[test]
    fn lines_that_differ_in_one_place_take_linear_work_wherever_it_is() {
        for before in (0..=200).step_by(10) {
            let line = |n| format!("{}{n:04}{}\n", "x".repeat(before), "x".repeat(200 - before));
            assert!(looks(2000, line) < 6 * 2000, "{before} bytes in");
        }
    }
}
