//! Searching and comparing bytes, a block at a time.
//!
//! The loops over fixed-size arrays have no early exit, which lets the compiler turn them into
//! vector instructions on any target. Measure after changing their shape.

const BLOCK: usize = 64;
/// The block for searches that usually end within a line of source code.
const SHORT_BLOCK: usize = 32;
/// Long enough to be worth a call to `memcmp`, short enough to stay in the nearest cache.
const STRIDE: usize = 1024;

/// Bit `i` says whether `block[i]` is an LF.
#[inline]
fn newline_mask<const N: usize>(block: &[u8; N]) -> u64 {
    // Gathers the lowest bits of eight bytes into the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let flags: [u8; N] = std::array::from_fn(|i| u8::from(block[i] == b'\n'));
    let bytes =
        flags.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word).wrapping_mul(GATHER) >> 56);
    bytes.enumerate().fold(0, |mask, (i, byte)| mask | byte << (8 * i))
}

#[inline]
fn has_newline<const N: usize>(block: &[u8; N]) -> bool {
    block.iter().fold(false, |any, &byte| any | (byte == b'\n'))
}

/// The offset just past the line that holds offset `from`.
#[inline]
pub(crate) fn line_end(text: &[u8], from: usize) -> usize {
    let (blocks, tail) = text[from..].as_chunks::<SHORT_BLOCK>();
    match blocks.iter().position(has_newline) {
        Some(i) => from + i * SHORT_BLOCK + newline_mask(&blocks[i]).trailing_zeros() as usize + 1,
        None => {
            text.len() - tail.iter().position(|&b| b == b'\n').map_or(0, |at| tail.len() - at - 1)
        }
    }
}

/// The offset just past the last LF of `text`, or 0.
#[inline]
pub(crate) fn after_last_newline(text: &[u8]) -> usize {
    let (head, blocks) = text.as_rchunks::<SHORT_BLOCK>();
    match blocks.iter().rposition(has_newline) {
        Some(i) => head.len() + i * SHORT_BLOCK + newline_mask(&blocks[i]).ilog2() as usize + 1,
        None => head.iter().rposition(|&b| b == b'\n').map_or(0, |at| at + 1),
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
    std::iter::from_fn(move || text.split_off(..line_end(text, 0)).filter(|line| !line.is_empty()))
}

/// The offset of each line's start, and then the length of the text.
pub(crate) fn line_starts(text: &[u8]) -> Vec<usize> {
    // Writing this many offsets for every block, wanted or not, spares a branch that is hard to predict.
    const USUAL: usize = 4;
    let mut starts = Vec::with_capacity((text.len() / 24).min(1 << 16) + 2 * USUAL);
    starts.push(0);
    let (blocks, tail) = text.as_chunks::<BLOCK>();
    let mut padded = [0; BLOCK];
    padded[..tail.len()].copy_from_slice(tail);
    for (i, block) in blocks.iter().chain([&padded]).enumerate() {
        if !has_newline(block) {
            continue;
        }
        let mut mask = newline_mask(block);
        let wanted = starts.len() + mask.count_ones() as usize;
        while mask != 0 {
            starts.extend_from_slice(&std::array::from_fn::<_, USUAL, _>(|_| {
                let start = i * BLOCK + mask.trailing_zeros() as usize + 1;
                mask &= mask.wrapping_sub(1);
                start
            }));
        }
        starts.truncate(wanted);
    }
    if starts.last() != Some(&text.len()) {
        starts.push(text.len());
    }
    starts
}

pub(crate) fn count_newlines(text: &[u8]) -> usize {
    let (blocks, tail) = text.as_chunks::<BLOCK>();
    let in_blocks = blocks.chunks(usize::from(u8::MAX)).map(|blocks| {
        let mut lanes = [0_u8; BLOCK];
        for block in blocks {
            for (lane, &byte) in lanes.iter_mut().zip(block) {
                *lane = lane.wrapping_add(u8::from(byte == b'\n'));
            }
        }
        usize::from(lanes.iter().map(|&lane| u16::from(lane)).sum::<u16>())
    });
    in_blocks.sum::<usize>() + tail.iter().filter(|&&byte| byte == b'\n').count()
}

/// The start of the last line whose first byte is `wanted`.
#[inline]
pub(crate) fn last_line_starting(text: &[u8], wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let hit = |(&before, &byte): (&u8, &u8)| (before == b'\n') & wanted(byte);
    let mut rest = text;
    while let Some(window) = rest.last_chunk::<{ BLOCK + 1 }>() {
        if window.iter().zip(&window[1..]).fold(false, |any, pair| any | hit(pair)) {
            break;
        }
        rest = &rest[..rest.len() - BLOCK];
    }
    let later = rest.iter().zip(rest.get(1..)?).rposition(hit);
    later.map(|at| at + 1).or(wanted(text[0]).then_some(0))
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
