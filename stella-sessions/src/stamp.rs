//! Telling that files have changed, without opening them.

use std::fmt;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

/// How far below a folder its files are looked at. It also ends a loop of links.
const DEEPEST: usize = 6;

/// The state of some files. Two stamps of the same files differ if one was written, replaced, added
/// or removed in between. Stamps can be compared only within one process.
///
/// ```
/// use stella_sessions::Stamp;
///
/// let folder = tempfile::tempdir()?;
/// let before = Stamp::of([folder.path()]);
/// std::fs::write(folder.path().join("new.jsonl"), "{}")?;
/// assert_ne!(Stamp::of([folder.path()]), before);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

impl Stamp {
    /// The stamp of these paths. A folder stands for everything under it, and a path need not exist.
    pub fn of(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let each = paths.into_iter().map(|path| of_path(path.as_ref(), DEEPEST));
        each.fold(Self::default(), Self::with)
    }

    /// The same stamp, which also changes when `state` does, such as the time of a database's row.
    #[must_use]
    pub fn with(self, state: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (self.0, state).hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

fn of_path(path: &Path, depth: usize) -> Stamp {
    let named = Stamp::default().with(path);
    match path.metadata() {
        Ok(folder) if folder.is_dir() && depth > 0 => {
            let entries = path.read_dir().into_iter().flatten().flatten();
            // A folder lists its entries in no fixed order.
            let each = entries.map(|entry| of_path(&entry.path(), depth - 1).0);
            named.with(each.fold(0, u64::wrapping_add))
        }
        Ok(file) => named.with((file.len(), file.modified().ok(), identity(&file))),
        Err(error) => named.with(error.kind()),
    }
}

/// What shows that a file was replaced by one of the same size and time, as syncing does.
#[cfg(unix)]
fn identity(file: &Metadata) -> impl Hash {
    use std::os::unix::fs::MetadataExt;
    // Not its time of change, which SQLite moves when root so much as opens a database's log.
    file.ino()
}

#[cfg(not(unix))]
fn identity(file: &Metadata) -> impl Hash {
    file.created().ok()
}
