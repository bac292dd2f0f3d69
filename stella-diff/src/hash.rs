//! Fast hashes with random keys, so that collisions cannot be prepared.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::ops::Range;

use crate::blocks;

/// An arbitrary constant with well-mixed bits, to make several keys of one seed.
const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// For each length up to 16, a mask of that many bytes.
const OWN_BYTES: [u128; 17] = {
    let (mut masks, mut len) = ([0; 17], 1);
    while len <= 16 {
        masks[len] = masks[len - 1] << 8 | 0xFF;
        len += 1;
    }
    masks
};

#[derive(Clone, Copy)]
pub(crate) struct Keys([u64; 4]);

impl Keys {
    pub fn random() -> Self {
        let seed = RandomState::new().hash_one(());
        Self([mix(seed, SPREAD), mix(!seed, SPREAD), seed, mix(seed, !SPREAD)])
    }

    /// Hashes the length, 16 bytes near the start (past some indentation) and the last 16, with no
    /// branch on the length: a short piece is read with what follows it, which is then masked away.
    #[inline(always)]
    pub fn sampled(self, text: &[u8], piece: Range<usize>) -> u64 {
        let len = piece.end - piece.start;
        let own = len.min(16);
        let skip = (len - own) / 4;
        let padded = text.get(piece.start + skip..piece.start + len.max(16)).unwrap_or_default();
        let (Some(&front), Some(&back)) = (padded.first_chunk(), padded.last_chunk()) else {
            return self.sampled_at_end(&text[piece]);
        };
        let [front, back] = [front, back].map(|bytes| u128::from_le_bytes(bytes) & OWN_BYTES[own]);
        let [a, b, c, d] = self.0;
        mix_block(front, a, b) ^ mix_block(back, c ^ len as u64, d)
    }

    /// [`sampled`](Self::sampled) for a short piece that has too little text after it.
    #[cold]
    fn sampled_at_end(self, piece: &[u8]) -> u64 {
        let mut padded = [0; 16];
        padded[..piece.len()].copy_from_slice(piece);
        self.sampled(&padded, 0..piece.len())
    }

    /// Hashes every byte.
    pub fn whole(self, piece: &[u8]) -> u64 {
        let [_, b, c, _] = self.0;
        // The sample covers the bytes after the last whole block.
        blocks::from_start(piece).0.fold(self.sampled(piece, 0..piece.len()), |hash, &block| {
            mix_block(u128::from_le_bytes(block), b, c ^ hash)
        })
    }
}

#[inline(always)]
fn mix(a: u64, b: u64) -> u64 {
    let wide = u128::from(a) * u128::from(b);
    wide as u64 ^ (wide >> 64) as u64
}

#[inline(always)]
fn mix_block(block: u128, low_key: u64, high_key: u64) -> u64 {
    mix(block as u64 ^ low_key, (block >> 64) as u64 ^ high_key)
}

impl BuildHasher for Keys {
    type Hasher = KeyedHasher;

    #[inline]
    fn build_hasher(&self) -> KeyedHasher {
        KeyedHasher { keys: *self, hash: self.0[0] }
    }
}

/// Hashes any item, several times faster than the standard library's default.
pub(crate) struct KeyedHasher {
    keys: Keys,
    hash: u64,
}

impl Hasher for KeyedHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        // Integers come this way too, with a length that is known once this is inlined.
        let word = if bytes.len() < 8 {
            bytes.iter().fold(1, |word, &byte| word << 8 | u64::from(byte))
        } else {
            bytes.try_into().map_or_else(|_| self.keys.whole(bytes), u64::from_le_bytes)
        };
        self.hash = mix(self.hash ^ word, self.keys.0[1]);
    }

    #[inline]
    fn finish(&self) -> u64 {
        mix(self.hash, SPREAD)
    }
}
