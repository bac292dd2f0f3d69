//! Putting the files of an export in their folder.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use stella_tendencies::export::{File, Newer};

use super::{Folder, cannot_write};
use crate::error::{Error, Result};
use crate::query::Request;

/// Far more than the row of a session takes.
const LONGEST_ROW: u64 = 1 << 20;

/// The folder of an export, which no other export writes to meanwhile.
#[derive(Debug)]
pub struct Destination {
    folder: Folder,
    _lock: fs::File,
}

impl Destination {
    pub fn open(request: &Request<'_>, path: &Path) -> Result<Self> {
        let folder = Folder::create(request, path)?;
        let lock = folder.lock(".lock").map_err(|error| cannot_write(folder.path(), &error))?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes the `files` of one session, and gives the path and the size of each. It writes none
    /// if a longer copy of the session is there already.
    pub fn put(&self, files: &[File<'_>]) -> Result<Option<Vec<(PathBuf, u64)>>> {
        if let Some(first) = files.first() {
            let path = self.path().join(first.path());
            match first.may_replace(&first_line(&path).unwrap_or_default()) {
                Ok(()) => {}
                Err(Newer::Revision) => return Ok(None),
                Err(why) => {
                    let error = Error::failed(format!("cannot replace {}: {why}", path.display()));
                    return Err(error.hint("export to another folder, or upgrade inspect"));
                }
            }
        }
        let put = |file: &File<'_>| {
            let path = self.path().join(file.path());
            let write = || {
                let mut staged = self.folder.stage(file.path())?;
                file.write_to(&mut staged)?;
                staged.commit()?;
                Ok(path.metadata()?.len())
            };
            let size = write().map_err(|error| cannot_write(&path, &error))?;
            Ok((path, size))
        };
        files.iter().map(put).collect::<Result<_>>().map(Some)
    }
}

fn first_line(path: &Path) -> Option<Vec<u8>> {
    let file = path.is_file().then(|| fs::File::open(path))?.ok()?;
    BufReader::new(file.take(LONGEST_ROW)).split(b'\n').next()?.ok()
}
