//! Reading single lines of a transcript again, from where a first pass found them.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::{Line, open_regular};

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

    pub fn of(line: &Line<'_>) -> Self {
        Self { offset: line.offset, length: line.bytes.len() }
    }
}

/// An open transcript that is not compressed.
#[derive(Debug)]
pub(crate) struct Excerpts(File);

impl Excerpts {
    pub fn open(path: &Path) -> io::Result<Self> {
        open_regular(path).map(|(file, _)| Self(file))
    }

    /// The bytes that are now at `span`.
    pub fn read(&self, span: Span) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (&self.0, vec![0; span.length]);
        file.seek(SeekFrom::Start(span.offset))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
