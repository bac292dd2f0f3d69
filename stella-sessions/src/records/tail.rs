//! Reading a transcript from its end.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::lines::is_compressed;
use super::lines::recover::{between_zeros, recover};
use super::{open_regular, without_mark};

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
            if let Some(found) = last_on(&tail[newline + 1..end], end == tail.len(), &mut pick) {
                return Some(found);
            }
            end = newline;
        }
        // Only at the start of the file is the text before the first newline a whole line.
        if start == 0 {
            return last_on(without_mark(&tail[..end]), end == tail.len(), &mut pick);
        }
    }
    None
}

/// The answer of `pick` for the last record on `line` that has one. The records are those that
/// [`Lines`](super::Lines) finds there.
fn last_on<T>(
    line: &[u8],
    is_unfinished: bool,
    pick: &mut impl FnMut(&[u8]) -> Option<T>,
) -> Option<T> {
    let records = match between_zeros(line, is_unfinished) {
        Some(records) => records,
        None => match recover(line, is_unfinished).records {
            records if records.is_empty() => return pick(line),
            records => records,
        },
    };
    records.into_iter().rev().find_map(|record| pick(&line[record]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The latest line of `text` that starts with `!`.
    fn latest_marked(name: &str, text: &str) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        last_lines(&path, |line| {
            line.starts_with(b"!").then(|| String::from_utf8_lossy(line).into())
        })
    }

    #[test]
    fn the_latest_line_with_an_answer_wins() {
        for (text, found) in [
            ("!a\n!b\nc\n", Some("!b")),
            ("!a\n!b", Some("!b")),
            ("\u{FEFF}!a\nb\n", Some("!a")),
            ("a\n", None),
            ("", None),
        ] {
            assert_eq!(latest_marked("t", text).as_deref(), found, "{text:?}");
        }
        assert_eq!(latest_marked("t.zst", "!a\n"), None);
    }

    #[test]
    fn the_end_of_a_long_line_is_never_taken_for_a_line() {
        for (length, found) in [(10 << 10, Some("!a")), (300 << 10, Some("!a")), (9 << 20, None)] {
            let text = format!("!a\nb{}\n", "!".repeat(length));
            assert_eq!(latest_marked("t", &text).as_deref(), found, "{length}");
        }
    }
}
