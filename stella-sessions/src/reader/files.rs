//! Looking into a file without reading a session.

use std::path::{Path, PathBuf};

use super::{Json, Lines};
use crate::{Problem, records};

/// The bytes of a file that is one record.
///
/// # Errors
///
/// The file is missing, unreadable, not a regular file, or larger than 128 MiB.
pub fn read_file(file: &Path) -> Result<Vec<u8>, Problem> {
    records::read_small(file).map_err(|error| records::unreadable(file, &error))
}

/// The first answer that `pick` gives for one of the first `lines` of a transcript.
///
/// # Errors
///
/// The file cannot be opened.
pub fn first_lines<T>(
    file: &Path,
    lines: usize,
    mut pick: impl FnMut(Json<'_>) -> Option<T>,
) -> Result<Option<T>, Problem> {
    let mut transcript = Lines::open(file)?;
    let answers = (0..lines).map_while(|_| Some(pick(Json::new(transcript.next_line()?.bytes))));
    Ok(answers.flatten().next())
}

/// The answer of `pick` for the latest line that has one, in the last few megabytes of a
/// transcript. There is none for a file that is compressed or cannot be read.
pub fn last_lines<T>(file: &Path, mut pick: impl FnMut(Json<'_>) -> Option<T>) -> Option<T> {
    records::last_lines(file, |line| pick(Json::new(line)))
}

/// [`Recording::any_raw`](super::Recording::any_raw), for these files of text.
pub fn any_raw_in(files: &[PathBuf], test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
    files.iter().any(|file| Lines::open(file).map_or(true, |lines| lines.any_raw(test)))
}

/// Whether an id from a record is one harmless component of a path or a git ref.
pub fn is_safe_id(id: &str) -> bool {
    records::is_safe_id(id)
}

/// The SHA-256 of `bytes` in lower-case hex, by which agents name folders and contents.
#[cfg(feature = "sha256")]
pub fn sha256_hex(bytes: &[u8]) -> String {
    records::sha256_hex(bytes)
}
