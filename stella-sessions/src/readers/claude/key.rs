//! Ids as numbers. A long session has too many to keep as strings, and looks up several a line.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};
use std::num::NonZeroU64;

use foldhash::quality::FixedState;

use crate::records::scan::Raw;

pub(super) type KeyMap<V> = HashMap<Key, V, BuildHasherDefault<AsIs>>;
pub(super) type KeySet = HashSet<Key, BuildHasherDefault<AsIs>>;

/// A hash that stands for an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(NonZeroU64);

impl Key {
    pub fn new(id: &[u8]) -> Self {
        let mut hasher = FixedState::default().build_hasher();
        hasher.write(id);
        Self(NonZeroU64::new(hasher.finish()).unwrap_or(NonZeroU64::MAX))
    }

    /// The key of this id together with another.
    pub fn with(self, other: impl Hash) -> Self {
        let hash = FixedState::default().hash_one((self.0, other));
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MAX))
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
    fn write(&mut self, bytes: &[u8]) {
        self.0 ^= Key::new(bytes).0.get();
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
