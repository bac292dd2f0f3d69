//! Turning two texts into lists of symbols, one for each line.
//!
//! Only the old text is split and hashed in full. When a new line turns up in the old text, the
//! bytes that follow it are compared on both sides, and every line of the equal run takes its
//! symbol and its length from the old side.

use crate::scan;
use crate::symbols::{MAX_PIECES, Table};

pub(super) struct Lines {
    pub symbols: Vec<u32>,
    /// The offset of each line, and then the length of the text.
    pub starts: Vec<usize>,
}

/// New lines that the old text lacks all have the symbol `old.symbols.len()`.
///
/// `None` if there are too many lines to number.
pub(super) fn split(old: &[u8], new: &[u8]) -> Option<(Lines, Lines)> {
    let old_starts = scan::line_starts(old);
    let count = Some(old_starts.len() - 1).filter(|&count| count <= MAX_PIECES)?;
    let (mut table, old_symbols) = Table::new(old, count, {
        let starts = &old_starts[..];
        move |i| starts[i]..starts[i + 1]
    });

    let expected = count + count / 8 + 64;
    let (mut symbols, mut starts) = (Vec::with_capacity(expected), Vec::with_capacity(expected));
    starts.push(0);
    let mut at = 0;
    while at < new.len() {
        let end = scan::line_end(new, at);
        let found = table.find(new, at..end);
        symbols.push(found.unwrap_or(count as u32));
        starts.push(end);
        at = end;
        if let Some(symbol) = found {
            let next = symbol as usize + 1;
            let run = equal_run(old, &old_starts[next..], &new[end..]);
            if let Some(last) = run.last() {
                let from = old_starts[next];
                symbols.extend_from_slice(&old_symbols[next..next + run.len()]);
                starts.extend(run.iter().map(|start| start - from + end));
                at += last - from;
            }
        }
    }
    let old = Lines { symbols: old_symbols, starts: old_starts };
    (symbols.len() <= MAX_PIECES).then_some((old, Lines { symbols, starts }))
}

/// The ends of the lines of `old`, from `starts[0]` on, that `new` begins with.
#[inline]
fn equal_run<'a>(old: &[u8], starts: &'a [usize], new: &[u8]) -> &'a [usize] {
    let same = starts[0] + scan::common_prefix(&old[starts[0]..], new);
    // The last line may have no LF, and then be a mere prefix of the new one.
    let limit = same.min(old.len() - 1);
    let ends = &starts[1..];
    let mut reach = 1;
    while ends.get(reach - 1).is_some_and(|&end| end <= limit) {
        reach *= 4;
    }
    &ends[..ends[..ends.len().min(reach - 1)].partition_point(|&end| end <= limit)]
}
