//! Showing a reader only some lines of a transcript.
//!
//! The lines that are left out read as blank, so the others keep their numbers, and neither
//! [`Lines`](crate::reader::Lines) nor a reader needs to know.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::records::open_regular;
use crate::stop::Finally;

thread_local! {
    static VIEWS: RefCell<HashMap<PathBuf, View>> = RefCell::default();
}

/// Runs `read`, during which this thread sees those files through their views.
pub(super) fn through<T>(views: HashMap<PathBuf, View>, read: impl FnOnce() -> T) -> T {
    VIEWS.set(views);
    let _reset = Finally(|| drop(VIEWS.take()));
    read()
}

/// The view that this thread has of the file at `path`, if it is not to see all of it.
pub(crate) fn view_of(path: &Path) -> Option<View> {
    VIEWS.with_borrow(|views| views.get(path).cloned())
}

/// Some lines of a file. The default has none.
#[derive(Clone, Debug, Default)]
pub(crate) struct View(VecDeque<Piece>);

/// Some blank lines, and then some bytes of the file.
#[derive(Clone, Debug)]
struct Piece {
    blank_lines: u64,
    bytes: Range<u64>,
}

impl View {
    pub fn over(self, file: File) -> impl Read + Send {
        Viewed { file, left: self.0 }
    }
}

struct Viewed {
    file: File,
    left: VecDeque<Piece>,
}

impl Read for Viewed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(Piece { blank_lines, bytes }) = self.left.front_mut() {
            if *blank_lines > 0 {
                let count = io::repeat(b'\n').take(*blank_lines).read(buffer)?;
                *blank_lines -= count as u64;
                return Ok(count);
            }
            if !bytes.is_empty() {
                self.file.seek(SeekFrom::Start(bytes.start))?;
                let count = (&self.file).take(bytes.end - bytes.start).read(buffer)?;
                bytes.start += count as u64;
                return Ok(count);
            }
            self.left.pop_front();
        }
        Ok(0)
    }
}

/// Where each line of a growing file starts.
#[derive(Debug, Default)]
pub(super) struct LineStarts {
    /// From the second line on.
    starts: Vec<u64>,
    scanned: u64,
}

impl LineStarts {
    /// Takes in what was added to the file. `None` if it cannot be read, or has shrunk.
    pub fn extend(&mut self, path: &Path) -> Option<()> {
        let (mut file, _) = open_regular(path).ok().filter(|(_, size)| *size >= self.scanned)?;
        file.seek(SeekFrom::Start(self.scanned)).ok()?;
        let mut buffer = vec![0; 64 << 10];
        while let count @ 1.. = file.read(&mut buffer).ok()? {
            let ends = memchr::memchr_iter(b'\n', &buffer[..count]);
            self.starts.extend(ends.map(|end| self.scanned + end as u64 + 1));
            self.scanned += count as u64;
        }
        Some(())
    }

    /// A view of these lines, numbered from 1, and of all from the line `rest` on.
    pub fn view(&self, mut lines: Vec<Range<u64>>, rest: u64) -> Option<View> {
        let start_of = |line: u64| match line.checked_sub(2) {
            Some(index) => self.starts.get(usize::try_from(index).ok()?).copied(),
            None => Some(0),
        };
        lines.sort_by_key(|range| range.start);
        let (mut pieces, mut next) = (VecDeque::new(), 1);
        for range in lines {
            let (first, end) = (range.start.max(next), range.end.min(rest));
            if first < end {
                pieces.push_back(Piece {
                    blank_lines: first - next,
                    bytes: start_of(first)?..start_of(end)?,
                });
                next = end;
            }
        }
        pieces.push_back(Piece {
            blank_lines: rest.checked_sub(next)?,
            bytes: start_of(rest)?..u64::MAX,
        });
        Some(View(pieces))
    }
}
