//! Reading a transcript from its end.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::lines::is_compressed;
use super::open_regular;

/// The answer of `pick` for the latest line that has one, among those near the end of the file.
///
/// `None` if there is none in the last few megabytes, or the file is compressed or unreadable.
pub(crate) fn last_lines<T>(path: &Path, mut pick: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
    if is_compressed(path) {
        return None;
    }
    let (mut file, size) = open_regular(path).ok()?;
    for window in [8 << 10, 256 << 10, 8 << 20] {
        let start = size.saturating_sub(window);
        let mut tail = vec![0; (size - start) as usize];
        file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut tail)).ok()?;
        let mut end = tail.len();
        for newline in memchr::memrchr_iter(b'\n', &tail) {
            if let Some(found) = pick(&tail[newline + 1..end]) {
                return Some(found);
            }
            end = newline;
        }
        // Only at the start of the file is the text before the first newline a whole line.
        if start == 0 {
            return pick(&tail[..end]);
        }
    }
    None
}
