//! Fast hashes with random keys, so that no input can be prepared to collide in [`Keys::whole`].

use std::hash::{BuildHasher, Hasher, RandomState};
use std::ops::Range;

use crate::blocks;

/// An arbitrary constant with well-mixed bits, to make several keys of one seed.
const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// For each length up to 16, a mask of that many bytes.
const OWN_BYTES: [[u64; 2]; 17] = {
    let (mut masks, mut len) = ([[0; 2]; 17], 1);
    while len <= 16 {
        let mask = u128::MAX >> (128 - 8 * len);
        masks[len] = [mask as u64, (mask >> 64) as u64];
        len += 1;
    }
    masks
};

#[derive(Clone, Copy)]
pub(crate) struct Keys([u64; 2]);

impl Keys {
    pub fn random() -> Self {
        let seed = RandomState::new().hash_one(());
        Self([mix(seed, SPREAD), mix(!seed, SPREAD)])
    }

    /// Hashes the length, 16 bytes near the start (past some indentation) and the last 16, with no
    /// branch on the length: a short piece is read with what follows it, which is then masked away.
    ///
    /// Whatever the keys, pieces of over 16 bytes can be made to collide.
    #[inline(always)]
    pub fn sampled(self, text: &[u8], piece: Range<usize>) -> u64 {
        let len = piece.end - piece.start;
        let own = len.min(16);
        let block = |at: usize| {
            let fits = at <= text.len().checked_sub(16)?;
            if fits { text[at..at + 16].try_into().ok().map(halves) } else { None }
        };
        let (Some(back), Some(front)) =
            (block(piece.end - own), block(piece.start + (len - own) / 4))
        else {
            return self.sampled_at_end(&text[piece]);
        };
        // A sum's low bytes depend only on low bytes, so one mask serves both blocks.
        let half = |i: usize| front[i].wrapping_add(back[i] << 1) & OWN_BYTES[own][i];
        mix(half(0) ^ self.0[0], half(1) ^ self.0[1].wrapping_add(len as u64))
    }

    /// [`sampled`](Self::sampled) for a short piece that has too little text after it.
    #[cold]
    fn sampled_at_end(self, piece: &[u8]) -> u64 {
        let mut padded = [0; 16];
        padded[..piece.len()].copy_from_slice(piece);
        self.sampled(&padded, 0..piece.len())
    }

    /// Hashes every byte.
    #[inline]
    pub fn whole(self, piece: &[u8]) -> u64 {
        let Some(last) = piece.last_chunk() else { return self.sampled_at_end(piece) };
        // Each block has a key of its own, so no product waits for another.
        let add = |(hash, key): (u64, u64), block| {
            let [low, high] = halves(block);
            (hash ^ mix(low ^ key, high ^ self.0[1]), key.wrapping_add(self.0[0]))
        };
        let seed = mix(piece.len() as u64 ^ self.0[0], self.0[1]);
        add(blocks::from_start(piece).0.fold((0, seed), add), last).0
    }
}

#[inline(always)]
fn halves(block: &[u8; 16]) -> [u64; 2] {
    let block = u128::from_le_bytes(*block);
    [block as u64, (block >> 64) as u64]
}

#[inline(always)]
fn mix(a: u64, b: u64) -> u64 {
    let wide = u128::from(a) * u128::from(b);
    wide as u64 ^ (wide >> 64) as u64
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
