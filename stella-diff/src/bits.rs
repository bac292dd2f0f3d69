//! Words as sets of small numbers.

use crate::blocks;

/// Bit `8 * column + row` says whether `block[8 * row + column]` is `wanted`. In this order the bits
/// are cheap to gather with vector instructions.
#[inline(always)]
pub(crate) fn by_column(block: &[u8; 64], wanted: u8) -> u64 {
    const ROW_BITS: [u8; 64] = {
        let (mut bits, mut at) = ([0; 64], 0);
        while at < 64 {
            bits[at] = 1 << (at / 8);
            at += 1;
        }
        bits
    };
    let mut bits = [0; 64];
    for at in 0..64 {
        bits[at] = if block[at] == wanted { ROW_BITS[at] } else { 0 };
    }
    blocks::from_start(&bits).0.fold(0, |all, &row| all | u64::from_le_bytes(row))
}

/// Swaps the rows and columns of a square of 8 by 8 bits.
#[inline(always)]
pub(crate) fn transposed(square: u64) -> u64 {
    let steps = [(7, 0x00AA_00AA_00AA_00AA), (14, 0x0000_CCCC_0000_CCCC), (28, 0xF0F0_F0F0)];
    steps.into_iter().fold(square, |square, (distance, lower)| {
        let differing = (square ^ (square >> distance)) & lower;
        square ^ differing ^ (differing << distance)
    })
}

/// Bit `i` says whether `block[i]` is `wanted`.
#[inline(always)]
pub(crate) fn of(block: &[u8; 64], wanted: u8) -> u64 {
    transposed(by_column(block, wanted))
}

/// The index of each bit that is set, from the lowest.
#[inline(always)]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(lowest)
    })
}
