//! Numbering lines, so that equal lines are equal integers.
//!
//! Only one text is entered in the table. A line's symbol is the index of its first occurrence
//! there, so no result depends on the hash, and equality is always confirmed by bytes.
//!
//! The hash at first reads just 32 bytes of a line, whatever its length. Lines that are alike in
//! those bytes collide; once that has wasted more work than hashing them whole would take, the
//! table is rebuilt with a hash of every byte.

use std::ops::Range;

use crate::bits;
use crate::hash::Keys;

/// What one false match costs beside its length, in bytes hashed.
const MISS_COST: usize = 64;

/// How many lines go through each stage together: one for each bit of a word.
const BATCH: usize = 64;

/// A hash table of the lines of one text.
pub(super) struct Table<'a> {
    text: &'a [u8],
    /// The offset of each line, and then the length of the text.
    starts: &'a [usize],
    /// Zero when free. Else a symbol plus one in the bits of `symbol_mask`, and hash bits in the rest.
    slots: Vec<u32>,
    symbol_mask: u32,
    keys: Keys,
    hashes_whole: bool,
    /// The bytes of the lines taken in batches so far, and what false matches have cost.
    seen: usize,
    wasted: usize,
}

impl<'a> Table<'a> {
    /// The table, and the symbol of each line.
    pub fn new(text: &'a [u8], starts: &'a [usize]) -> (Self, Vec<u32>) {
        let count = starts.len() - 1;
        let size = (count * if count < 1 << 15 { 4 } else { 2 }).next_power_of_two().max(2);
        let mut table = Self {
            text,
            starts,
            slots: vec![0; size],
            symbol_mask: (count + 2).next_power_of_two() as u32 - 1,
            keys: Keys::random(),
            hashes_whole: false,
            seen: 0,
            wasted: 0,
        };
        let mut symbols = Vec::with_capacity(count);
        table.number::<true>(text, starts, &mut symbols);
        (table, symbols)
    }

    /// The symbol of every line that the table lacks.
    pub fn absent(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// The symbol of `text[line]`, if the table has it.
    #[inline(always)]
    pub fn find(&mut self, text: &[u8], line: Range<usize>) -> Option<u32> {
        self.probe(text, line).ok()
    }

    /// Adds to `symbols` that of each line of `text` between two of `starts`.
    pub fn find_all(&mut self, text: &[u8], starts: &[usize], symbols: &mut Vec<u32>) {
        self.number::<false>(text, starts, symbols);
    }

    /// Takes lines with the same hash bits for equal, and checks them afterwards. Whether a line is
    /// in the table is hard to predict, and this way no branch depends on it.
    fn number<const INSERT: bool>(
        &mut self,
        text: &[u8],
        starts: &[usize],
        symbols: &mut Vec<u32>,
    ) {
        let mut hashes = [0; BATCH];
        for first in (0..starts.len() - 1).step_by(BATCH) {
            let starts = &starts[first..starts.len().min(first + BATCH + 1)];
            let (hashes, done) = (&mut hashes[..starts.len() - 1], symbols.len());
            self.seen += starts[hashes.len()] - starts[0];
            self.hash_all(text, starts, hashes);
            symbols.resize(done + hashes.len(), 0);
            let symbols = &mut symbols[done..];
            for i in bits::ones(self.trust::<INSERT>(hashes, first, symbols)) {
                let line = starts[i]..starts[i + 1];
                if text[line.clone()] != self.text[self.line(symbols[i])] {
                    symbols[i] = self.after_false_match(text, line, INSERT.then_some(first + i));
                }
            }
        }
    }

    #[inline(never)]
    fn hash_all(&self, text: &[u8], starts: &[usize], hashes: &mut [u64]) {
        let lines = hashes.iter_mut().zip(starts.windows(2));
        if self.hashes_whole {
            lines.for_each(|(hash, ends)| *hash = self.keys.whole(&text[ends[0]..ends[1]]));
        } else {
            lines.for_each(|(hash, ends)| *hash = self.keys.sampled(text, ends[0]..ends[1]));
        }
    }

    /// Gives lines `first` and on the symbols of their hash bits. Sets a bit for each that was found.
    #[inline(never)]
    fn trust<const INSERT: bool>(
        &mut self,
        hashes: &[u64],
        first: usize,
        symbols: &mut [u32],
    ) -> u64 {
        let (absent, mask, slots) = (self.absent(), self.symbol_mask, &mut self.slots[..]);
        let mut found = 0_u64;
        for (i, (&hash, symbol)) in hashes.iter().zip(symbols).enumerate() {
            let own = tag(hash, mask) | (if INSERT { (first + i) as u32 } else { absent } + 1);
            let mut slot = hash as usize;
            let entry = loop {
                slot &= slots.len() - 1;
                let entry = slots[slot] | (own & u32::from(slots[slot] == 0).wrapping_neg());
                if entry ^ own <= mask {
                    break entry;
                }
                slot += 1;
            };
            if INSERT {
                slots[slot] = entry;
            }
            found = found << 1 | u64::from(entry != own);
            *symbol = (entry & mask) - 1;
        }
        (found << (BATCH - hashes.len())).reverse_bits()
    }

    /// The true symbol of `text[line]`. If it has none and is the table's line `index`, it is entered.
    #[cold]
    fn after_false_match(&mut self, text: &[u8], line: Range<usize>, index: Option<usize>) -> u32 {
        match index {
            Some(index) => self.insert(index as u32),
            None => self.find(text, line).unwrap_or(self.absent()),
        }
    }

    #[inline(always)]
    fn line(&self, symbol: u32) -> Range<usize> {
        self.starts[symbol as usize]..self.starts[symbol as usize + 1]
    }

    fn insert(&mut self, index: u32) -> u32 {
        self.probe(self.text, self.line(index)).unwrap_or_else(|(slot, tag)| {
            self.slots[slot] = tag | (index + 1);
            index
        })
    }

    /// The line's symbol, or else a free slot for it and the hash bits to store there.
    #[inline(always)]
    fn probe(&mut self, text: &[u8], line: Range<usize>) -> Result<u32, (usize, u32)> {
        if self.wasted > self.seen && !self.hashes_whole {
            self.rebuild();
        }
        let wanted = &text[line.clone()];
        let hash =
            if self.hashes_whole { self.keys.whole(wanted) } else { self.keys.sampled(text, line) };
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
                if self.text[self.line(symbol)] == *wanted {
                    return Ok(symbol);
                }
                self.wasted = self.wasted.saturating_add(MISS_COST + wanted.len());
            }
            slot += 1;
        }
    }

    #[cold]
    fn rebuild(&mut self) {
        self.hashes_whole = true;
        let entries: Vec<u32> = self.slots.iter().copied().filter(|&entry| entry != 0).collect();
        self.slots.fill(0);
        for entry in entries {
            self.insert((entry & self.symbol_mask) - 1);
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
    use super::*;

    #[test]
    fn lines_that_differ_in_one_place_take_linear_work_wherever_it_is() {
        for before in (0..=200).step_by(10) {
            let line = |n| format!("{}{n:04}{}\n", "x".repeat(before), "x".repeat(200 - before));
            let [text, other] =
                [0..2000, 1000..3000].map(|lines| String::from_iter(lines.map(line)));
            let starts = crate::scan::line_starts(text.as_bytes());
            let (mut table, mut symbols) = Table::new(text.as_bytes(), &starts);
            table.find_all(other.as_bytes(), &starts, &mut symbols);
            assert!(symbols.into_iter().eq((0..2000).chain(1000..2000).chain([2000; 1000])));
            assert!(table.wasted < 3 * text.len(), "{before} bytes in");
        }
    }
}
