//! The bytes of a transcript, decompressed if need be.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::records::open_regular;

pub(crate) type Source = Box<dyn Read + Send>;

/// Whether `path` is read through a decompressor, so that offsets are not those of the file.
pub(crate) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst" || extension == "gz")
}

pub(in crate::records) fn open(path: &Path) -> io::Result<Source> {
    let (file, size) = open_regular(path)?;
    match path.extension().and_then(OsStr::to_str) {
        #[cfg(feature = "zstd")]
        Some("zst") => Ok(Bounded::boxed(zstd::Decoder::new(file)?)),
        #[cfg(feature = "gzip")]
        Some("gz") => Ok(Bounded::boxed(flate2::read::MultiGzDecoder::new(file))),
        Some(extension) if is_compressed(path) => {
            let message = format!("this build cannot read .{extension} files");
            Err(io::Error::new(ErrorKind::Unsupported, message))
        }
        _ if let Some(view) = crate::follow::view_of(path) => Ok(Box::new(view.over(file))),
        _ => Ok(Box::new(Plain { file, left: size, has_ended: false })),
    }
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
#[cfg(any(feature = "zstd", feature = "gzip"))]
pub(super) struct Bounded<R> {
    pub source: R,
    pub left: u64,
}

#[cfg(any(feature = "zstd", feature = "gzip"))]
impl<R: Read + Send + 'static> Bounded<R> {
    fn boxed(source: R) -> Source {
        Box::new(Self { source, left: 16 << 30 })
    }
}

#[cfg(any(feature = "zstd", feature = "gzip"))]
impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.left = self.left.checked_sub(count as u64).ok_or_else(|| {
            io::Error::new(ErrorKind::FileTooLarge, "decompresses to more than the limit of 16 GiB")
        })?;
        Ok(count)
    }
}
