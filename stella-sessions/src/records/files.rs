//! Opening and listing files without hanging on, or being led away by, what is there.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::lines::BYTE_ORDER_MARK;
use super::{RECORD_LIMIT, json};
use crate::{Problem, ProblemKind, Stop, platform};

/// Opens a regular file for reading, and gives its size. A FIFO or a device is refused.
pub(crate) fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    Stop::check();
    let file = platform::open_without_blocking(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file"));
    }
    Ok((file, metadata.len()))
}

/// Reads a file that is one record.
pub(crate) fn read_small(path: &Path) -> io::Result<Vec<u8>> {
    let (file, size) = open_regular(path)?;
    if size > RECORD_LIMIT as u64 {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "larger than the limit of 128 MiB"));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(RECORD_LIMIT as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a file that is one JSON value.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Problem> {
    let bytes = read_small(path).map_err(|error| unreadable(path, &error))?;
    json::parse_owned(&bytes).map_err(|error| malformed(path, &error))
}

/// The start of a file, less the byte-order mark that an editor may have put there.
pub(crate) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

/// The problem that `error` is for a record in `path`.
pub(crate) fn malformed(path: &Path, error: &serde_json::Error) -> Problem {
    Problem::new(ProblemKind::Malformed, path, json::describe(error))
}

/// The problem that `error` is for `path`.
pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Problem {
    let kind = match error.kind() {
        ErrorKind::FileTooLarge => ProblemKind::TooLarge,
        ErrorKind::NotFound => ProblemKind::Missing,
        _ => ProblemKind::Unreadable,
    };
    Problem::new(kind, path, error)
}

/// Something in a folder.
#[derive(Debug)]
pub(crate) struct Entry {
    pub name: String,
    pub path: PathBuf,
    /// Symbolic links are followed, so a walk must bound its depth.
    pub is_folder: bool,
}

/// What a folder holds, by name. An absent folder holds nothing, and is no problem.
pub(crate) fn list_folder(folder: &Path, problems: &mut Vec<Problem>) -> Vec<Entry> {
    let listing = match fs::read_dir(folder) {
        Ok(listing) => listing,
        Err(error) => {
            if error.kind() != ErrorKind::NotFound {
                problems.push(unreadable(folder, &error));
            }
            return Vec::new();
        }
    };
    let mut entries = Vec::new();
    for entry in listing {
        match entry.and_then(|entry| Ok((entry.file_type()?, entry))) {
            Ok((kind, entry)) => {
                let path = entry.path();
                let is_folder = kind.is_dir() || kind.is_symlink() && path.is_dir();
                let name = entry.file_name().to_string_lossy().into_owned();
                entries.push(Entry { name, path, is_folder });
            }
            Err(error) => {
                problems.push(unreadable(folder, &error));
                break;
            }
        }
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    entries
}

/// Whether an id from a record is one harmless component of a path or a git ref.
pub(crate) fn is_safe_id(id: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    !id.is_empty() && !id.starts_with('.') && id.bytes().all(plain)
}

pub(crate) const UUID_LENGTH: usize = 36;

/// Whether `text` is a UUID in its usual form, as agents name files.
pub(crate) fn is_uuid(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| match at {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    text.len() == UUID_LENGTH && text.bytes().enumerate().all(fits)
}
