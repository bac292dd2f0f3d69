//! Line endings, which some agents' records leave out.

use std::borrow::Cow;

use memchr::{memchr_iter, memmem};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How many lines end in CRLF, and how many in a bare LF.
fn tally(bytes: &[u8]) -> (usize, usize) {
    let crlf = memmem::find_iter(bytes, b"\r\n").count();
    (crlf, memchr_iter(b'\n', bytes).count() - crlf)
}

pub(super) fn has_crlf(bytes: &[u8]) -> bool {
    memmem::find(bytes, b"\r\n").is_some()
}

pub(super) fn is_mostly_crlf(bytes: &[u8]) -> bool {
    let (crlf, lf) = tally(bytes);
    crlf > lf
}

pub(super) fn is_mixed(bytes: &[u8]) -> bool {
    let (crlf, lf) = tally(bytes);
    crlf > 0 && lf > 0
}

/// `bytes` with every CRLF turned into LF.
pub(super) fn fold(bytes: &[u8]) -> Cow<'_, [u8]> {
    if has_crlf(bytes) { replace(bytes, b"\r\n", b"\n").into() } else { bytes.into() }
}

/// `text` with the line ending that most of the lines of `model` have.
pub(super) fn dress(text: &[u8], model: &[u8]) -> Vec<u8> {
    let text = fold(text);
    if is_mostly_crlf(model) { replace(&text, b"\n", b"\r\n") } else { text.into_owned() }
}

/// Whether two files read the same to a tool that hides line endings and a byte-order mark.
pub(super) fn same_text(a: &[u8], b: &[u8]) -> bool {
    let [a, b] = [a, b].map(|bytes| bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes));
    fold(a) == fold(b)
}

/// `bytes` with every `old` replaced.
pub(super) fn replace(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for at in memmem::find_iter(bytes, old) {
        replaced.extend_from_slice(&bytes[copied..at]);
        replaced.extend_from_slice(new);
        copied = at + old.len();
    }
    replaced.extend_from_slice(&bytes[copied..]);
    replaced
}
