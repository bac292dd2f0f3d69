//! How much of one file's content is in another, by git's measure.
//!
//! A content is cut after each LF and at least every 64 bytes. The similarity is the bytes in the
//! pieces that both have, in any order, over the size of the larger.

use std::hash::{DefaultHasher, Hasher};

use super::version::{FileVersion, is_binary};

const MAX_PIECE: usize = 64;

/// A piece's hash, and the bytes in all of its occurrences.
pub(super) type Piece = (u64, usize);

/// The distinct pieces of `content`, in order of hash.
pub(super) fn pieces(content: &[u8]) -> Vec<Piece> {
    let text = !is_binary(content);
    let mut pieces = Vec::new();
    let mut without_cr = Vec::new();
    for mut line in crate::scan::lines(content) {
        if let Some(body) = line.strip_suffix(b"\r\n").filter(|_| text) {
            body.clone_into(&mut without_cr);
            without_cr.push(b'\n');
            line = &without_cr;
        }
        pieces.extend(line.chunks(MAX_PIECE).map(|piece| {
            let mut hasher = DefaultHasher::new();
            hasher.write(piece);
            (hasher.finish(), piece.len())
        }));
    }
    pieces.sort_unstable();
    let same = pieces.chunk_by(|a, b| a.0 == b.0);
    same.map(|same| (same[0].0, same.iter().map(|piece| piece.1).sum())).collect()
}

/// Git's finer scale, on which ties are decided.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Similarity(u64);

impl Similarity {
    const PER_PERCENT: u64 = 600;

    pub fn new(shared: usize, old_size: usize, new_size: usize) -> Self {
        Self(shared as u64 * 100 * Self::PER_PERCENT / old_size.max(new_size).max(1) as u64)
    }

    pub fn percent(self) -> u8 {
        (self.0 / Self::PER_PERCENT).min(100) as u8
    }
}

/// `None` when the contents differ and one is too large to measure.
pub(super) fn percent(old: &FileVersion<'_>, new: &FileVersion<'_>) -> Option<u8> {
    if old.same_content(new) {
        return Some(100);
    }
    let (old, new) = (old.diffable()?, new.diffable()?);
    let theirs = pieces(new);
    let shared = pieces(old).into_iter().filter_map(|(hash, bytes)| {
        let at = theirs.binary_search_by_key(&hash, |piece| piece.0).ok()?;
        Some(bytes.min(theirs[at].1))
    });
    Some(Similarity::new(shared.sum(), old.len(), new.len()).percent())
}
