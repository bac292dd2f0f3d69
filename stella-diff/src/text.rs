//! The two kinds of input, behind one trait.

use std::borrow::Cow;
use std::ops::{Index, Range};

/// What a [`Diff`](crate::Diff) borrows: `str` or `[u8]`. No other type can implement it.
pub trait Text: sealed::Sealed {}

impl Text for str {}
impl Text for [u8] {}

mod sealed {
    use super::{Cow, Index, Range};

    pub trait Sealed: ToOwned + AsRef<[u8]> + Index<Range<usize>, Output = Self> {
        fn concat(parts: &[&Self]) -> Self::Owned;
        fn from_str(text: &str) -> &Self;
        fn split_at(&self, at: usize) -> (&Self, &Self);
        fn lossy(&self) -> Cow<'_, str>;
    }

    impl Sealed for str {
        fn concat(parts: &[&Self]) -> String {
            parts.concat()
        }

        fn from_str(text: &str) -> &Self {
            text
        }

        #[inline]
        fn split_at(&self, at: usize) -> (&Self, &Self) {
            self.split_at(at)
        }

        #[inline]
        fn lossy(&self) -> Cow<'_, str> {
            Cow::Borrowed(self)
        }
    }

    impl Sealed for [u8] {
        fn concat(parts: &[&Self]) -> Vec<u8> {
            parts.concat()
        }

        fn from_str(text: &str) -> &Self {
            text.as_bytes()
        }

        #[inline]
        fn split_at(&self, at: usize) -> (&Self, &Self) {
            self.split_at(at)
        }

        fn lossy(&self) -> Cow<'_, str> {
            String::from_utf8_lossy(self)
        }
    }
}

/// The bytes before the first invalid or cut UTF-8 sequence.
pub(crate) fn valid_prefix(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes)
        .unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}
