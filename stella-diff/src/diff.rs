//! A line diff as data.

use crate::lines;
use crate::options::{DiffOptions, Whitespace};
use crate::text::Text;

/// Compares two texts by line, with up to `context` unchanged lines around each change.
///
/// Git's default context is 3. With `usize::MAX`, one hunk holds every line of both sides.
/// Equal texts have no hunks at any size. [`DiffOptions`] has more choices.
///
/// ```
/// use stella_diff::{Op, unified_diff};
///
/// let diff = unified_diff("a\nb\n", "a\nc", 0);
/// let lines: Vec<_> = diff.hunks[0].lines.iter().map(|line| (line.op, line.text)).collect();
/// assert_eq!(lines, [(Op::Remove, "b\n"), (Op::Add, "c")]);
/// assert_eq!(diff.to_string(), "@@ -2 +2 @@ a\n-b\n+c\n\\ No newline at end of file\n");
/// ```
pub fn unified_diff<'a>(old: &'a str, new: &'a str, context: usize) -> Diff<'a> {
    DiffOptions::new().context(context).diff(old, new)
}

/// [`unified_diff`] for bytes in any encoding. [`Diff::write_to`] prints the result exactly.
pub fn unified_diff_bytes<'a>(old: &'a [u8], new: &'a [u8], context: usize) -> Diff<'a, [u8]> {
    DiffOptions::new().context(context).diff_bytes(old, new)
}

/// [`unified_diff`] as `git diff -w` makes it, of `str` or of bytes: lines that differ only in
/// spaces, tabs and line ends are equal. Those are shown as the new side has them, so the result
/// may not apply to the old one.
///
/// ```
/// let diff = stella_diff::unified_diff_ignoring_space("if a:\n  b\nc\n", "if a :\n\tb\nd\n", 1);
/// assert_eq!(diff.to_string(), "@@ -2,2 +2,2 @@ if a:\n \tb\n-c\n+d\n");
/// ```
pub fn unified_diff_ignoring_space<'a, T: Text + ?Sized>(
    old: &'a T,
    new: &'a T,
    context: usize,
) -> Diff<'a, T> {
    lines::diff(old, new, &DiffOptions::new().context(context).whitespace(Whitespace::IgnoreAll))
}

/// The changes between two texts. `Display` prints the hunks as git does, with no file header.
#[derive(Debug, PartialEq, Eq)]
pub struct Diff<'a, T: Text + ?Sized = str> {
    /// The changes, from the top. Empty when the texts are equal.
    pub hunks: Vec<Hunk<'a, T>>,
    /// How many lines were added.
    pub added: usize,
    /// How many lines were removed.
    pub removed: usize,
    /// Whether the script is proved to be a shortest one.
    ///
    /// A computed diff has `false` only when the [budget](DiffOptions::budget) ran out, which by
    /// default cannot happen with up to 262,144 lines a side; the script is then correct but may be
    /// longer. A parsed diff always has `false`.
    pub minimal: bool,
}

/// Changes that lie close together, with the unchanged lines around them.
///
/// Starts count from 1 and counts include context. A side with a count of 0 starts at the line
/// before the gap, which is 0 at the top.
#[derive(Debug, PartialEq, Eq)]
pub struct Hunk<'a, T: Text + ?Sized = str> {
    /// The first line on the old side.
    pub old_start: usize,
    /// How many lines of the old side it covers.
    pub old_count: usize,
    /// The first line on the new side.
    pub new_start: usize,
    /// How many lines of the new side it covers.
    pub new_count: usize,
    /// Git's "function name": up to 80 bytes of the nearest old line above the hunk that starts
    /// with an ASCII letter, `_` or `$`, unless [other headings](DiffOptions::headings) were
    /// chosen. Empty when there is none.
    pub heading: &'a str,
    /// The body. Within one run of changes, removals come before additions.
    pub lines: Vec<DiffLine<'a, T>>,
}

/// One line of a hunk.
#[derive(Debug, PartialEq, Eq)]
pub struct DiffLine<'a, T: Text + ?Sized = str> {
    /// Which sides have the line.
    pub op: Op,
    /// The line **with its LF**, which only the last line of a text can lack.
    pub text: &'a T,
}

/// Which sides have a piece of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Both.
    Equal,
    /// Only the new one.
    Add,
    /// Only the old one.
    Remove,
}

impl Op {
    /// Its name in lower case.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Equal => "equal",
            Self::Add => "add",
            Self::Remove => "remove",
        }
    }

    /// The character that opens such a line in a patch: a space, `+` or `-`.
    pub const fn sigil(self) -> char {
        match self {
            Self::Equal => ' ',
            Self::Add => '+',
            Self::Remove => '-',
        }
    }
}

// A derive would ask `str` itself to be `Clone`.
impl<T: Text + ?Sized> Copy for DiffLine<'_, T> {}

impl<T: Text + ?Sized> Clone for DiffLine<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Text + ?Sized> Clone for Hunk<'_, T> {
    fn clone(&self) -> Self {
        Self { lines: self.lines.clone(), ..*self }
    }
}

impl<T: Text + ?Sized> Clone for Diff<'_, T> {
    fn clone(&self) -> Self {
        Self { hunks: self.hunks.clone(), ..*self }
    }
}
