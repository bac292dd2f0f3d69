//! Git's indent heuristic: how natural it looks to cut a text above and below a change.

use crate::scan;

const MAX_INDENT: i32 = 200;
/// A search for text gives up after this many blank lines.
const MAX_BLANKS: i32 = 20;

const START_OF_FILE: i32 = 1;
const END_OF_FILE: i32 = 21;
const EACH_BLANK: i32 = -30;
const EACH_BLANK_BELOW: i32 = 6;
const INDENT: i32 = -4;
const INDENT_WITH_BLANKS: i32 = 10;
const OUTDENT_THAT_OPENS_A_BLOCK: i32 = 24;
const OUTDENT: i32 = 23;
const OUTDENT_WITH_BLANKS: i32 = 17;
const DEEPER: i32 = 60;

/// The cost of a place for a change. Lower is better.
#[derive(Clone, Copy)]
pub(super) struct Score {
    penalty: i32,
    indent: i32,
}

impl Score {
    /// The score of a change that covers the bytes from `start` to `end`.
    pub fn of(text: &[u8], start: usize, end: usize) -> Self {
        let (top, bottom) = (Self::of_cut(text, start), Self::of_cut(text, end));
        Self { penalty: top.penalty + bottom.penalty, indent: top.indent + bottom.indent }
    }

    pub fn beats(self, other: Self) -> bool {
        DEEPER * (self.indent - other.indent).signum() + self.penalty < other.penalty
    }

    fn of_cut(text: &[u8], cut: usize) -> Self {
        let above = scan::lines_above(text, cut).map(|line| &text[line]);
        let (blanks_above, before) = first_text(above);

        let mut below = scan::lines(&text[cut..]);
        let first = below.next().and_then(indent);
        let (blanks_after_first, next) = first_text(below);
        let (blanks_below, here) = match first {
            Some(_) => (0, first),
            None => (1 + blanks_after_first, next),
        };

        let blanks = blanks_above + blanks_below;
        let step = match here.zip(before) {
            Some((here, before)) if here > before && blanks > 0 => INDENT_WITH_BLANKS,
            Some((here, before)) if here > before => INDENT,
            Some((here, before)) if here < before && blanks > 0 => OUTDENT_WITH_BLANKS,
            Some((here, before)) if here < before && next > Some(here) => {
                OUTDENT_THAT_OPENS_A_BLOCK
            }
            Some((here, before)) if here < before => OUTDENT,
            _ => 0,
        };
        let edges =
            START_OF_FILE * i32::from(cut == 0) + END_OF_FILE * i32::from(cut == text.len());
        Self {
            penalty: edges + EACH_BLANK * blanks + EACH_BLANK_BELOW * blanks_below + step,
            indent: here.unwrap_or(-1),
        }
    }
}

/// How many blank lines come first, and the indent of the line after them.
fn first_text<'a>(lines: impl Iterator<Item = &'a [u8]>) -> (i32, Option<i32>) {
    let mut blanks = 0;
    for line in lines {
        if let Some(indent) = indent(line) {
            return (blanks, Some(indent));
        }
        blanks += 1;
        if blanks == MAX_BLANKS {
            return (blanks, Some(0));
        }
    }
    (blanks, None)
}

/// The indent of the first line of `text`, or `None` if it is blank.
fn indent(text: &[u8]) -> Option<i32> {
    let mut width = 0;
    for byte in text {
        match byte {
            b' ' => width += 1,
            b'\t' => width += 8 - width % 8,
            b'\r' => {}
            b'\n' => break,
            _ => return Some(width),
        }
        if width >= MAX_INDENT {
            return Some(MAX_INDENT);
        }
    }
    None
}
