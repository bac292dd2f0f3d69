//! Searching and comparing bytes.

/// The offset just past the line that holds offset `from`.
pub(crate) fn line_end(text: &[u8], from: usize) -> usize {
    text[from..].iter().position(|&b| b == b'\n').map_or(text.len(), |at| from + at + 1)
}

/// The offset just past the last LF of `text`, or 0.
pub(crate) fn after_last_newline(text: &[u8]) -> usize {
    text.iter().rposition(|&b| b == b'\n').map_or(0, |at| at + 1)
}

/// The start of the line that ends at offset `end`.
pub(crate) fn line_start(text: &[u8], end: usize) -> usize {
    after_last_newline(&text[..end.saturating_sub(1)])
}

/// The lines of `text`, each with its LF.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&b| b == b'\n')
}
