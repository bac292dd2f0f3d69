//! Searching and comparing bytes, a block at a time.
//!
//! The loops over fixed-size arrays have no early exit, which lets the compiler turn them into
//! vector instructions on any target. Measure after changing their shape.

use std::ops::Range;

use crate::{bits, blocks};

pub(crate) const BLOCK: usize = 64;
/// Long enough to be worth a call to `memcmp`, short enough to stay in the nearest cache.
const STRIDE: usize = 1024;
/// How many blocks go through each stage of splitting together.
const GROUP: usize = 64;
/// More lines than most blocks have.
const AT_ONCE: usize = 4;

type Block = [u8; BLOCK];

#[inline(always)]
fn has_newline(block: &Block) -> bool {
    block.iter().fold(false, |any, &byte| any | (byte == b'\n'))
}

/// The index of the first LF in a block that has one.
#[inline(always)]
fn first_newline(block: &Block) -> usize {
    let mut first = u8::MAX;
    for (i, &byte) in block.iter().enumerate() {
        first = first.min(u8::from(byte != b'\n').wrapping_neg() | i as u8);
    }
    usize::from(first)
}

/// The offset just past the line that holds offset `from`.
#[inline]
pub(crate) fn line_end(text: &[u8], from: usize) -> usize {
    let (blocks, tail) = blocks::from_start(&text[from..]);
    for (i, block) in blocks.enumerate() {
        if has_newline(block) {
            return from + i * BLOCK + first_newline(block) + 1;
        }
    }
    tail.iter()
        .position(|&byte| byte == b'\n')
        .map_or(text.len(), |at| text.len() - tail.len() + at + 1)
}

/// The offset just past the last LF of `text`, or 0.
#[inline]
pub(crate) fn after_last_newline(text: &[u8]) -> usize {
    let (blocks, head) = blocks::from_end(text);
    match blocks.enumerate().find(|(_, block)| has_newline(block)) {
        Some((i, block)) => {
            text.len() - i * BLOCK - bits::of(block, b'\n').leading_zeros() as usize
        }
        None => head.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1),
    }
}

/// The start of the line that ends at offset `end`.
#[inline]
pub(crate) fn line_start(text: &[u8], end: usize) -> usize {
    after_last_newline(&text[..end.saturating_sub(1)])
}

/// The lines of `text`, each with its LF.
#[inline]
pub(crate) fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let line;
        (line, text) = text.split_at(line_end(text, 0));
        (!line.is_empty()).then_some(line)
    })
}

/// The bytes of each line above offset `end`, from the nearest up.
#[inline]
pub(crate) fn lines_above(text: &[u8], mut end: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let line = (end > 0).then(|| line_start(text, end)..end)?;
        end = line.start;
        Some(line)
    })
}

/// The offset of each line's start, and then the length of the text.
pub(crate) fn line_starts(text: &[u8]) -> Vec<usize> {
    let mut starts = Vec::with_capacity((text.len() / 24).min(1 << 17) + 8);
    starts.push(0);
    push_line_ends(&mut starts, text, 0..text.len());
    if starts.last() != Some(&text.len()) {
        starts.push(text.len());
    }
    starts
}

/// Adds the offset just past each LF that lies `within` the text.
pub(crate) fn push_line_ends(ends: &mut Vec<usize>, text: &[u8], within: Range<usize>) {
    let (mut masks, mut offsets) = ([0; GROUP], [0; GROUP]);
    let (text, mut start) = (&text[..within.end], within.start);
    while start < text.len() {
        let (blocks, tail) =
            blocks::from_start(&text[start..text.len().min(start + GROUP * BLOCK)]);
        // Every block is listed, and only those with an LF are kept.
        let (mut count, mut offset) = (0, start);
        let mut list = |block: &Block| {
            let mask = bits::by_column(block, b'\n');
            (masks[count % GROUP], offsets[count % GROUP]) = (mask, offset);
            count += usize::from(mask != 0);
            offset += BLOCK;
        };
        blocks.for_each(&mut list);
        if !tail.is_empty() {
            let mut padded = [0; BLOCK];
            padded[..tail.len()].copy_from_slice(tail);
            list(&padded);
        }
        push_listed(ends, &mut masks[..count], &offsets);
        start = offset;
        if count == 0 && start < text.len() {
            // The rest of a long line is faster to pass over.
            start = line_end(text, start) - 1;
        }
    }
}

/// Adds the offset just past each LF of the blocks at `offsets`, whose `masks` are by column.
///
/// Writes several for every block and keeps the true ones, which is faster than a branch for each.
#[inline(never)]
fn push_listed(ends: &mut Vec<usize>, masks: &mut [u64], offsets: &[usize; GROUP]) {
    let mut counts = [0; GROUP];
    for (mask, count) in masks.iter_mut().zip(&mut counts) {
        (*mask, *count) = (bits::transposed(*mask), u64::from(mask.count_ones()));
    }
    let mut len = ends.len();
    ends.resize(len + counts[..masks.len()].iter().sum::<u64>() as usize + AT_ONCE, 0);
    let room = &mut ends[..];
    for ((&(mut mask), &offset), &count) in masks.iter().zip(offsets).zip(&counts) {
        let mut at = len;
        len += count as usize;
        loop {
            for end in &mut room[at..at + AT_ONCE] {
                *end = offset + mask.trailing_zeros() as usize + 1;
                mask &= mask.wrapping_sub(1);
            }
            at += AT_ONCE;
            if mask == 0 {
                break;
            }
        }
    }
    ends.truncate(len);
}

pub(crate) fn count_newlines(text: &[u8]) -> usize {
    let (whole, tail) = text.split_at(text.len() / BLOCK * BLOCK);
    let in_blocks = whole.chunks(BLOCK * usize::from(u8::MAX)).map(|piece| {
        let mut lanes = [0_u8; BLOCK];
        for block in blocks::from_start::<BLOCK, _>(piece).0 {
            for (lane, &byte) in lanes.iter_mut().zip(block) {
                *lane = lane.wrapping_add(u8::from(byte == b'\n'));
            }
        }
        usize::from(lanes.iter().map(|&lane| u16::from(lane)).sum::<u16>())
    });
    in_blocks.sum::<usize>()
        + usize::from(tail.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>())
}

/// The start of the last line whose first byte is `wanted`.
#[inline]
pub(crate) fn last_line_starting(text: &[u8], wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let mut rest = text;
    while let Some(window) = rest.last_chunk::<{ BLOCK + 1 }>() {
        rest = &rest[..rest.len() - BLOCK];
        if !window.first_chunk().is_some_and(has_newline) {
            continue;
        }
        // One more than the index of the last hit.
        let mut last = 0;
        for (i, (&before, &byte)) in window.iter().zip(&window[1..]).enumerate() {
            last =
                last.max(u8::from((before == b'\n') & wanted(byte)).wrapping_neg() & (i as u8 + 1));
        }
        if last > 0 {
            return Some(rest.len() + usize::from(last) - 1);
        }
    }
    (0..rest.len()).rfind(|&at| (at == 0 || rest[at - 1] == b'\n') && wanted(rest[at]))
}

/// How many bytes are the same at the start of both.
#[inline]
pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut at = 0;
    while let (Some(x), Some(y)) = (a[at..].first_chunk(), b[at..].first_chunk()) {
        let difference = u128::from_le_bytes(*x) ^ u128::from_le_bytes(*y);
        if difference != 0 {
            return at + difference.trailing_zeros() as usize / 8;
        }
        at += x.len();
        if at == BLOCK {
            let strides = a[at..].chunks_exact(STRIDE).zip(b[at..].chunks_exact(STRIDE));
            at += STRIDE * strides.take_while(|(x, y)| x == y).count();
        }
    }
    at + a[at..].iter().zip(&b[at..]).take_while(|(x, y)| x == y).count()
}

/// How many bytes are the same at the end of both.
pub(crate) fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    [STRIDE, 16, 1].into_iter().fold(0, |same, step| {
        let [a, b] = [a, b].map(|text| text[..text.len() - same].rchunks_exact(step));
        same + step * a.zip(b).take_while(|(x, y)| x == y).count()
    })
}
