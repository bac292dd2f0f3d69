//! What an archive holds beside the agents' folders.

use std::path::{Path, PathBuf};

use crate::records::{list_folder, read_small};

/// The file that a writer locks. It also shows that its home is an archive.
pub const LOCK: &str = ".inspect/lock";
/// The copies of homes that the archive was made from, one path to a line.
pub(super) const ORIGINS: &str = ".inspect/origins";
/// Homes of sessions as they were before a rewrite took some of their calls away.
pub(super) const EARLIER: &str = ".inspect/earlier";
/// Files as they were before a rewrite took anything away.
pub(super) const REPLACED: &str = ".inspect/replaced";

pub(crate) fn is_archive(home: &Path) -> bool {
    home.join(LOCK).is_file()
}

/// The oldest comes first.
pub(crate) fn earlier_homes(archive: &Path) -> Vec<PathBuf> {
    let entries = list_folder(&archive.join(EARLIER), &mut Vec::new()).into_iter();
    entries.filter(|entry| entry.is_folder).map(|entry| entry.path).collect()
}

pub(crate) fn origins(archive: &Path) -> Vec<PathBuf> {
    let text = read_small(&archive.join(ORIGINS)).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    text.lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}
