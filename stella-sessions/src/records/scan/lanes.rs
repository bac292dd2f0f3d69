//! Testing sixteen bytes with one instruction.

use wide::u8x16;

/// Bit `i` says whether `test` holds for `bytes[i]`. There are at most 64, in whole lanes of 16.
#[inline(always)]
pub(super) fn marks(bytes: &[u8], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let lanes = bytes.as_chunks().0.iter().enumerate();
    lanes.fold(0, |marks, (i, &lane)| {
        marks | u64::from(test(u8x16::from_array(lane)).to_bitmask()) << (16 * i)
    })
}

/// The index of the first of the [`marks`].
#[inline(always)]
pub(super) fn first(bytes: &[u8], test: impl Fn(u8x16) -> u8x16) -> Option<usize> {
    Some(marks(bytes, test).trailing_zeros() as usize).filter(|&index| index < bytes.len())
}

/// The test for `byte`.
#[inline(always)]
pub(super) fn is(byte: u8) -> impl Fn(u8x16) -> u8x16 {
    move |lane| lane.simd_eq(u8x16::splat(byte))
}
