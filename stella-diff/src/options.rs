//! Choosing how texts are compared.

use std::hash::Hash;

use crate::diff::Diff;
use crate::slices::{self, SliceDiff};
use crate::{lcs, lines};

/// How to compare. The defaults are those of `git diff`.
///
/// ```
/// use stella_diff::{DiffOptions, Headings, Whitespace};
///
/// let options = DiffOptions::new()
///     .context(0)
///     .whitespace(Whitespace::IgnoreAmount)
///     .headings(Headings::Matching(|line| line.starts_with(b"#")));
/// let diff = options.diff("# Menu\ntea,  hot\nsoup\n", "# Menu\ntea, hot\nstew\n");
/// assert_eq!(diff.to_string(), "@@ -3 +3 @@ # Menu\n-soup\n+stew\n");
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct DiffOptions {
    pub(crate) context: usize,
    pub(crate) whitespace: Whitespace,
    pub(crate) headings: Headings,
    pub(crate) budget: u64,
}

/// Which spaces, tabs, CRs and LFs count when two lines are compared.
///
/// Where any are ignored, an unchanged line is shown as the new side has it, as in git. The diff
/// may then not apply to the old side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Whitespace {
    /// All of them.
    #[default]
    Exact,
    /// A line may end in LF, in CRLF or with the text: `git diff --ignore-cr-at-eol`.
    IgnoreLineEnding,
    /// None at the end of a line: `git diff --ignore-space-at-eol`.
    IgnoreTrailing,
    /// None at the end of a line, and elsewhere one run is as good as another: `git diff -b`.
    IgnoreAmount,
    /// None: `git diff -w`.
    IgnoreAll,
}

/// Which lines can be a [hunk's heading](crate::Hunk::heading).
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub enum Headings {
    /// Git's "function names": the lines that start with an ASCII letter, `_` or `$`.
    #[default]
    Git,
    /// None, as in `diff -u`.
    Off,
    /// Those that the function accepts, like git's `xfuncname`. It gets a line with its LF.
    Matching(fn(&[u8]) -> bool),
}

impl DiffOptions {
    /// Three lines of context, exact white space, git's headings and a budget of 2³⁶.
    pub const fn new() -> Self {
        Self {
            context: 3,
            whitespace: Whitespace::Exact,
            headings: Headings::Git,
            budget: lcs::DEFAULT_BUDGET,
        }
    }

    /// The most unchanged lines to show around each change. With `usize::MAX`, one hunk holds
    /// every line of both sides.
    pub const fn context(self, lines: usize) -> Self {
        Self { context: lines, ..self }
    }

    /// Which white space counts.
    pub const fn whitespace(self, whitespace: Whitespace) -> Self {
        Self { whitespace, ..self }
    }

    /// Which lines can head a hunk.
    pub const fn headings(self, headings: Headings) -> Self {
        Self { headings, ..self }
    }

    /// How many pairs of an old and a new line one pass of the search may compare.
    ///
    /// When that is too few to prove a script shortest, the result is a correct script with
    /// `minimal: false`. The default covers any two texts of 262,144 lines. A pass needs a byte of
    /// memory for each 1,024 pairs.
    ///
    /// Only the quadratic search draws on the budget. Texts with few changes, or few repeated lines,
    /// get a shortest script even with a budget of 0.
    ///
    /// ```
    /// let text = |step| (0..5000).map(|n| format!("{}\n", n / step % 7)).collect::<String>();
    /// let (old, new) = (text(2), text(3));
    /// let diff = stella_diff::DiffOptions::new().budget(1_000_000).diff(&old, &new);
    /// assert!(!diff.minimal);
    /// assert_eq!(diff.apply(&old)?, new);
    /// # Ok::<(), stella_diff::Error>(())
    /// ```
    pub const fn budget(self, pairs: u64) -> Self {
        Self { budget: pairs, ..self }
    }

    /// Compares two texts by line.
    pub fn diff<'a>(&self, old: &'a str, new: &'a str) -> Diff<'a> {
        lines::diff(old, new, self)
    }

    /// [`diff`](Self::diff) for bytes in any encoding.
    pub fn diff_bytes<'a>(&self, old: &'a [u8], new: &'a [u8]) -> Diff<'a, [u8]> {
        lines::diff(old, new, self)
    }

    /// [`diff_slices`](crate::diff_slices) within the [budget](Self::budget). The other options
    /// are about text, and play no part.
    pub fn diff_slices<T: Hash + Eq>(&self, old: &[T], new: &[T]) -> SliceDiff {
        slices::diff(old, new, self.budget)
    }
}

impl Default for DiffOptions {
    fn default() -> Self {
        Self::new()
    }
}
