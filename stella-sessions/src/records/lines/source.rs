//! The bytes of a transcript, decompressed if need be.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::records::open_regular;

pub(super) type Source = Box<dyn Read + Send>;

/// Whether `path` is read through a decompressor, so that offsets are not those of the file.
pub(crate) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

pub(super) fn open(path: &Path) -> io::Result<Source> {
    let (file, size) = open_regular(path)?;
    if !is_compressed(path) {
        return Ok(Box::new(Plain { file, left: size, has_ended: false }));
    }
    #[cfg(feature = "zstd")]
    return Ok(Box::new(Bounded { source: zstd::Decoder::new(file)?, left: 16 << 30 }));
    #[cfg(not(feature = "zstd"))]
    Err(io::Error::new(ErrorKind::Unsupported, "this build cannot read compressed files"))
}

/// A file of known size, whose end then takes no system call to find.
struct Plain {
    file: File,
    left: u64,
    has_ended: bool,
}

impl Read for Plain {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.has_ended { 0 } else { self.file.read(buffer)? };
        self.left = self.left.saturating_sub(count as u64);
        self.has_ended = self.left == 0 && count < buffer.len();
        Ok(count)
    }
}

/// Refuses to decompress without end.
#[cfg(feature = "zstd")]
pub(super) struct Bounded<R> {
    pub source: R,
    pub left: u64,
}

#[cfg(feature = "zstd")]
impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.left = self.left.checked_sub(count as u64).ok_or_else(|| {
            io::Error::new(ErrorKind::FileTooLarge, "decompresses to more than the limit of 16 GiB")
        })?;
        Ok(count)
    }
}
