//! Ids as numbers. A long session has too many to keep as strings, and looks up several a line.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

use crate::records::scan::Raw;

/// A multiplier whose bits have no pattern: the golden ratio's.
const ODD: u64 = 0x9E37_79B9_7F4A_7C15;

pub(super) type KeyMap<V> = HashMap<Key, V, BuildHasherDefault<AsIs>>;
pub(super) type KeySet = HashSet<Key, BuildHasherDefault<AsIs>>;

/// A hash that stands for an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(u64);

impl Key {
    pub fn new(id: &[u8]) -> Self {
        let mut hasher = AsIs((id.len() as u64).wrapping_mul(ODD));
        hasher.write(id);
        Self(hasher.0)
    }

    /// The key of a string that is not empty.
    pub fn of(id: Raw<'_>) -> Option<Self> {
        Some(id.word()).filter(|id| !id.is_empty()).map(Self::new)
    }
}

/// Takes a [`Key`] for its own hash.
#[derive(Debug, Default)]
pub(super) struct AsIs(u64);

impl Hasher for AsIs {
    /// Mixes in each word by folding the two halves of a wide product together.
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        let rest = rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        for word in words.iter().copied().map(u64::from_le_bytes).chain([rest, 0]) {
            let product = u128::from(self.0 ^ word) * u128::from(ODD);
            self.0 = product as u64 ^ (product >> 64) as u64;
        }
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_differ_in_a_digit_or_in_length_have_different_keys() {
        let spellings = |n: u32| {
            [
                format!("{n}"),
                format!("msg_{n:04}"),
                format!("msg_{n:08}"),
                format!("{n:08x}-0-{n:x}"),
            ]
        };
        let keys: KeySet =
            (0..50_000).flat_map(spellings).map(|id| Key::new(id.as_bytes())).collect();
        assert_eq!(keys.len(), 200_000);
    }
}
