//! Listing files that can vanish meanwhile.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The regular files at or under `start`, which like them is counted from `top`. No link is followed.
pub(super) fn files_under(top: &Path, start: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![start.to_owned()]);
    match if_present(top.join(start).symlink_metadata())? {
        Some(found) if found.is_dir() => {}
        Some(found) if found.is_file() => return Ok(folders),
        _ => return Ok(files),
    }
    while let Some(folder) = folders.pop() {
        for entry in if_present(top.join(&folder).read_dir())?.into_iter().flatten() {
            let entry = entry?;
            match entry.file_type()? {
                kind if kind.is_dir() => folders.push(folder.join(entry.file_name())),
                kind if kind.is_file() => files.push(folder.join(entry.file_name())),
                _ => {}
            }
        }
    }
    Ok(files)
}

/// `None` for what does not exist.
pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
