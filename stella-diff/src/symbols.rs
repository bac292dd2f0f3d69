//! Numbering pieces of text, so that equal pieces are equal integers.
//!
//! Only the old side is entered in the table. A piece's symbol is the index of its first
//! occurrence there, so no result depends on the hash, and equality is always confirmed by bytes.
//!
//! The hash at first reads just four words of a piece, whatever its length. Pieces that are alike
//! in those words collide; once that has wasted more work than hashing them whole would take, the
//! table is rebuilt with a hash of every byte. Both hashes have random keys, so collisions cannot
//! be prepared.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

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
    keys: [u64; 4],
    hashes_whole: bool,
    /// What false matches may still cost before the table is rebuilt.
    patience: usize,
}

impl<'a, P: Fn(usize) -> Range<usize>> Table<'a, P> {
    /// The table, and the symbol of each of the `count` pieces.
    pub fn new(text: &'a [u8], count: usize, piece: P) -> (Self, Vec<u32>) {
        let random = RandomState::new();
        let size = (count * if count < 1 << 14 { 4 } else { 2 }).next_power_of_two().max(2);
        let mut table = Self {
            text,
            piece,
            slots: vec![0; size],
            symbol_mask: (count + 1).next_power_of_two() as u32 - 1,
            keys: [0_u8, 1, 2, 3].map(|n| random.hash_one(n)),
            hashes_whole: false,
            patience: text.len(),
        };
        let symbols = (0..count).map(|index| table.insert(index)).collect();
        (table, symbols)
    }

    /// The symbol of `text[piece]`, if the old side has it.
    #[inline(always)]
    pub fn find(&mut self, text: &[u8], piece: Range<usize>) -> Option<u32> {
        self.probe(text, piece).ok()
    }

    #[inline(always)]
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
            whole_hash(wanted, self.keys)
        } else {
            sampled_hash(text, piece, self.keys)
        };
        let tag = (hash >> 32) as u32 & !self.symbol_mask;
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

#[inline]
fn mix(a: u64, b: u64) -> u64 {
    let wide = u128::from(a) * u128::from(b);
    wide as u64 ^ (wide >> 64) as u64
}

/// Up to eight bytes from `at`, padded with zeros.
#[inline]
fn word(text: &[u8], at: usize) -> u64 {
    match text[at..].first_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes),
        None => text[at..].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// Hashes the length and four evenly spread words, with no branch on the length.
#[inline(always)]
fn sampled_hash(text: &[u8], piece: Range<usize>, keys: [u64; 4]) -> u64 {
    let len = piece.end - piece.start;
    let last = len.saturating_sub(8);
    // A short piece is read together with what follows it, which is then masked away.
    let Some(padded) = text.get(piece.start..piece.start + last + 8) else {
        return sampled_short(&text[piece], keys);
    };
    let own = u64::MAX >> (64 - 8 * len.clamp(1, 8));
    let sample = |offset: usize, key: u64| (word(padded, offset) & own) ^ key;
    let third = last / 3;
    let front = mix(sample(0, keys[0]), sample(third, keys[1]));
    let back = mix(sample(last - third, keys[2]), sample(last, keys[3]));
    mix(front ^ len as u64, back)
}

/// [`sampled_hash`] of a piece under eight bytes with too little after it.
#[cold]
fn sampled_short(piece: &[u8], keys: [u64; 4]) -> u64 {
    sampled_hash(&word(piece, 0).to_le_bytes(), 0..piece.len(), keys)
}

fn whole_hash(piece: &[u8], keys: [u64; 4]) -> u64 {
    let hash = piece.chunks(16).fold(keys[0], |hash, chunk| {
        mix(word(chunk, 0) ^ keys[1], word(chunk, chunk.len().min(8)) ^ hash) ^ keys[2]
    });
    mix(hash ^ piece.len() as u64, keys[3])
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
            assert!(looks(2000, line) < 4 * 2000, "{before} bytes in");
        }
    }
}
