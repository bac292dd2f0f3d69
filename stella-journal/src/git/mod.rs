//! The only code that touches a git directory.
//!
//! It uses gix's object and ref stores directly rather than opening a `gix::Repository`, so no
//! setting but the format, and no environment variable, hook, filter or replacement ref has a way in.

mod objects;
pub(crate) mod refs;
mod tree;

use std::io::{self, Read};
use std::path::Path;

pub(crate) use objects::{CommitData, Objects};
pub(crate) use tree::Difference;

use crate::{Error, ErrorKind};

/// How often a read is tried. `git gc` moves objects and refs, so one miss proves nothing.
const ATTEMPTS: usize = 4;

/// The hash that names the objects of a git directory.
fn hash_of(git_dir: &Path) -> gix_hash::Kind {
    match settings(git_dir).any(|setting| setting == "objectformat=sha256") {
        true => gix_hash::Kind::Sha256,
        false => gix_hash::Kind::Sha1,
    }
}

/// The lines of a git directory's own configuration, as `key=value` in lower case.
pub(crate) fn settings(git_dir: &Path) -> impl Iterator<Item = String> {
    let config = read_file(&git_dir.join("config")).ok().flatten().unwrap_or_default();
    let plain = |line: &str| line.to_ascii_lowercase().replace([' ', '\t', '"'], "");
    String::from_utf8_lossy(&config).lines().map(plain).collect::<Vec<_>>().into_iter()
}

/// The content of a regular file of git's own, or `None` if there is none.
pub(crate) fn read_file(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let read = || -> io::Result<Vec<u8>> {
        // Opening a FIFO would wait for a writer.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut bytes = Vec::new();
        let limit = stella_diff::MAX_FILE_SIZE as u64;
        std::fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    match read() {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::new(ErrorKind::Unreadable, path, error)),
    }
}
