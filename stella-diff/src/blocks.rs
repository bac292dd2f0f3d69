//! Slices as arrays of a fixed size, over which the compiler can vectorise a loop.

/// The whole blocks from the start of `items`, and the items after them.
#[inline(always)]
pub(crate) fn from_start<const N: usize, T>(
    items: &[T],
) -> (impl DoubleEndedIterator<Item = &[T; N]> + ExactSizeIterator, &[T]) {
    let chunks = items.chunks_exact(N);
    let rest = chunks.remainder();
    (chunks.map(array), rest)
}

/// The whole blocks from the end of `items`, last first, and the items before them.
#[inline(always)]
pub(crate) fn from_end<const N: usize, T>(items: &[T]) -> (impl Iterator<Item = &[T; N]>, &[T]) {
    let chunks = items.rchunks_exact(N);
    let rest = chunks.remainder();
    (chunks.map(array), rest)
}

#[inline(always)]
fn array<const N: usize, T>(chunk: &[T]) -> &[T; N] {
    chunk.try_into().expect("an exact chunk has N items")
}
