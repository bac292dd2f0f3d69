//! Setting aside the lines that both texts start and end with.
//!
//! They are compared as bytes and never split, so an append to a long text costs little more than
//! reading it.

use crate::scan;

/// Newlines are counted a piece at a time, while the comparison has left the piece in the cache.
const PIECE: usize = 8 << 10;

/// What is left of two texts. Each is whole lines.
pub(crate) struct Middle<'a> {
    pub old: &'a [u8],
    pub new: &'a [u8],
    pub bytes_before: usize,
    pub lines_before: usize,
}

pub(crate) fn middle<'a>(old: &'a [u8], new: &'a [u8]) -> Middle<'a> {
    let (mut same, mut lines_before) = (0, 0);
    for (a, b) in old.chunks(PIECE).zip(new.chunks(PIECE)) {
        let len = if a == b { a.len() } else { scan::common_prefix(a, b) };
        same += len;
        lines_before += scan::count_newlines(&a[..len]);
        if len < PIECE {
            break;
        }
    }
    let bytes_before = scan::after_last_newline(&old[..same]);
    let (old, new) = (&old[bytes_before..], &new[bytes_before..]);

    let mut after = scan::common_suffix(old, new);
    let starts_a_line =
        |text: &[u8]| matches!(text[..text.len() - after].last(), None | Some(b'\n'));
    if !(starts_a_line(old) && starts_a_line(new)) {
        after = old.len() - scan::line_end(old, old.len() - after);
    }
    Middle {
        old: &old[..old.len() - after],
        new: &new[..new.len() - after],
        bytes_before,
        lines_before,
    }
}
