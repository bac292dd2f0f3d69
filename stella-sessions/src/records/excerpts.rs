//! Reading single lines of a transcript again, from where a first pass found them.

use std::cell::RefCell;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::lines::source::{self, Source};
use super::{Line, is_compressed, open_regular};

/// Where a line is in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    offset: u64,
    length: usize,
}

impl Span {
    pub fn new(offset: u64, length: usize) -> Self {
        Self { offset, length }
    }

    pub fn offset(self) -> u64 {
        self.offset
    }

    pub fn len(self) -> usize {
        self.length
    }

    pub fn of(line: &Line<'_>) -> Self {
        Self { offset: line.offset, length: line.bytes.len() }
    }
}

/// An open transcript. A compressed one is quick to read only in order.
pub(crate) enum Excerpts {
    Plain(File),
    /// With the offset that the decompressor has reached.
    Compressed(PathBuf, RefCell<(Source, u64)>),
}

impl Excerpts {
    pub fn open(path: &Path) -> io::Result<Self> {
        if is_compressed(path) {
            return Ok(Self::Compressed(path.to_owned(), RefCell::new((source::open(path)?, 0))));
        }
        open_regular(path).map(|(file, _)| Self::Plain(file))
    }

    /// The bytes that are now at `span`.
    pub fn read(&self, span: Span) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; span.length];
        match self {
            Self::Plain(file) => {
                let mut file: &File = file;
                file.seek(SeekFrom::Start(span.offset))?;
                file.read_exact(&mut bytes)?;
            }
            Self::Compressed(path, stream) => {
                let (source, reached) = &mut *stream.borrow_mut();
                if span.offset < *reached {
                    (*source, *reached) = (source::open(path)?, 0);
                }
                // After an error, the next read starts afresh.
                let between = span.offset - std::mem::replace(reached, u64::MAX);
                io::copy(&mut source.take(between), &mut io::sink())?;
                source.read_exact(&mut bytes)?;
                *reached = span.offset + span.length as u64;
            }
        }
        Ok(bytes)
    }
}

impl fmt::Debug for Excerpts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Excerpts").finish_non_exhaustive()
    }
}
