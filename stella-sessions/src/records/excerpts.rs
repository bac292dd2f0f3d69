//! Reading single lines of a transcript again, from where a first pass found them.

use std::cell::RefCell;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::lines::source::{self, Source};
use super::{Line, is_compressed, open_regular};

/// A few lines of the usual length.
const READ_AHEAD: usize = 16 << 10;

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

/// An open transcript. It is quick to read in order, and a compressed one only so.
pub(crate) struct Excerpts {
    /// With the offset that it has reached, which is unknown after an error.
    stream: RefCell<(Stream, Option<u64>)>,
}

enum Stream {
    Plain(BufReader<File>),
    Compressed(PathBuf, Source),
}

impl Excerpts {
    pub fn open(path: &Path) -> io::Result<Self> {
        let stream = match is_compressed(path) {
            true => Stream::Compressed(path.to_owned(), source::open(path)?),
            false => Stream::Plain(BufReader::with_capacity(READ_AHEAD, open_regular(path)?.0)),
        };
        Ok(Self { stream: RefCell::new((stream, Some(0))) })
    }

    /// The bytes at `span`.
    pub fn read(&self, span: Span) -> io::Result<Vec<u8>> {
        let (stream, reached) = &mut *self.stream.borrow_mut();
        let ahead = reached.take().and_then(|reached| span.offset.checked_sub(reached));
        let mut bytes = vec![0; span.length];
        match stream {
            Stream::Plain(file) => {
                match ahead {
                    Some(ahead) => file.seek_relative(ahead.cast_signed())?,
                    None => _ = file.seek(SeekFrom::Start(span.offset))?,
                }
                file.read_exact(&mut bytes)?;
            }
            Stream::Compressed(path, source) => {
                if ahead.is_none() {
                    *source = source::open(path)?;
                }
                io::copy(&mut source.take(ahead.unwrap_or(span.offset)), &mut io::sink())?;
                source.read_exact(&mut bytes)?;
            }
        }
        *reached = Some(span.offset + span.length as u64);
        Ok(bytes)
    }
}

impl fmt::Debug for Excerpts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Excerpts").finish_non_exhaustive()
    }
}
