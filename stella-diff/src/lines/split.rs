//! Turning two texts into lists of symbols, one for each line.
//!
//! Only one text is split and hashed in full. When a line of the other turns up in it, the bytes
//! that follow are compared on both sides, and every line of the equal run takes its symbol and its
//! length from the first text. Where such runs are rare, lines are looked up in batches instead.

use std::ops::Range;

use super::table::Table;
use crate::lcs::{MAX_LEN, Symbols};
use crate::scan;

/// An equal run of this many lines is a sign that more will follow.
const LONG_RUN: usize = 4;
/// How many lines are tried as the start of a long run before each batch.
const TRIES: usize = 6;
/// The most bytes in a batch. Up to this, it is as long as the text since the last long run.
const MAX_BATCH: usize = 16 << 10;

pub(super) struct Split {
    pub symbols: Symbols,
    /// For the old text and the new, the offset of each line and then the text's length.
    pub starts: [Vec<usize>; 2],
}

struct Lines {
    symbols: Vec<u32>,
    starts: Vec<usize>,
}

/// `None` if there are too many lines to number.
pub(super) fn split(old: &[u8], new: &[u8]) -> Option<Split> {
    // A small table is faster both to fill and to search.
    let old_is_numbered = old.len() <= new.len();
    let (text, other) = if old_is_numbered { (old, new) } else { (new, old) };
    let starts = Some(scan::line_starts(text)).filter(|starts| starts.len() <= MAX_LEN)?;
    let (table, symbols) = Table::new(text, &starts);
    let absent = table.absent();
    let other = Known { text, starts: &starts, symbols: &symbols, table }.number(other);
    let own = Lines { symbols, starts };
    let (old, new) = if old_is_numbered { (own, other) } else { (other, own) };
    (old.starts.len().max(new.starts.len()) <= MAX_LEN).then_some(Split {
        symbols: Symbols { old: old.symbols, new: new.symbols, old_is_numbered, absent },
        starts: [old.starts, new.starts],
    })
}

/// The text that is in the table.
struct Known<'a> {
    text: &'a [u8],
    starts: &'a [usize],
    symbols: &'a [u32],
    table: Table<'a>,
}

impl Known<'_> {
    fn number(mut self, other: &[u8]) -> Lines {
        let expected = other.len() / (self.text.len() / self.symbols.len()).max(16) * 9 / 8 + 64;
        let mut lines =
            Lines { symbols: Vec::with_capacity(expected), starts: Vec::with_capacity(expected) };
        lines.starts.push(0);
        let (mut at, mut after_run, mut tries) = (0, 0, 0);
        while at < other.len() {
            let followed = self.push_line_and_run(other, at, &mut lines);
            at = lines.end();
            tries += 1;
            if followed >= LONG_RUN {
                (after_run, tries) = (at, 0);
            } else if tries == TRIES {
                let size = (at - after_run).min(MAX_BATCH).next_multiple_of(scan::BLOCK);
                self.push_batch(other, at..other.len().min(at + size), &mut lines);
                (at, tries) = (lines.end(), 0);
            }
        }
        lines
    }

    /// Adds the line at offset `at`, and the equal run after it. Gives that run's length.
    #[inline(always)]
    fn push_line_and_run(&mut self, other: &[u8], at: usize, lines: &mut Lines) -> usize {
        let end = scan::line_end(other, at);
        let found = self.table.find(other, at..end);
        lines.symbols.push(found.unwrap_or(self.table.absent()));
        lines.starts.push(end);
        let Some(next) = found.map(|symbol| symbol as usize + 1) else { return 0 };
        let run = equal_run(self.text, &self.starts[next..], &other[end..]);
        if !run.is_empty() {
            let from = self.starts[next];
            lines.symbols.extend_from_slice(&self.symbols[next..next + run.len()]);
            lines.starts.extend(run.iter().map(|start| start - from + end));
        }
        run.len()
    }

    /// Adds the lines that end within `bytes`.
    fn push_batch(&mut self, other: &[u8], bytes: Range<usize>, lines: &mut Lines) {
        scan::push_line_ends(&mut lines.starts, other, bytes);
        self.table.find_all(other, &lines.starts[lines.symbols.len()..], &mut lines.symbols);
    }
}

impl Lines {
    fn end(&self) -> usize {
        self.starts[self.symbols.len()]
    }
}

/// The ends of the lines of `known`, from `starts[0]` on, that `other` begins with.
#[inline]
fn equal_run<'a>(known: &[u8], starts: &'a [usize], other: &[u8]) -> &'a [usize] {
    let same = starts[0] + scan::common_prefix(&known[starts[0]..], other);
    // The last line may have no LF, and then be a mere prefix of the other one.
    let limit = same.min(known.len() - 1);
    let ends = &starts[1..];
    let mut reach = 1;
    while ends.get(reach - 1).is_some_and(|&end| end <= limit) {
        reach *= 4;
    }
    &ends[..ends[..ends.len().min(reach - 1)].partition_point(|&end| end <= limit)]
}
