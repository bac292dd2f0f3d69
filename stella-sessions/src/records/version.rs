//! Telling one state of a file from another.

use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::SystemTime;

/// A file's size and time of last change, both of which a faithful copy has too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Version {
    /// Its size.
    pub bytes: u64,
    /// When it was last written to.
    pub modified: SystemTime,
}

impl Version {
    /// The version that `file` describes.
    ///
    /// # Errors
    ///
    /// The system keeps no times of files.
    pub fn of(file: &Metadata) -> io::Result<Self> {
        Ok(Self { bytes: file.len(), modified: file.modified()? })
    }

    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        Self::of(&path.metadata()?)
    }
}
