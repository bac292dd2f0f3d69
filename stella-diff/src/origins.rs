//! Which version last wrote each line.

use crate::lines::{self, Placement};
use crate::{lcs, scan};

/// Follows lines through successive versions of a text, as `git blame` does.
///
/// It keeps only the latest version, and the label of each.
///
/// ```
/// let mut origins = stella_diff::LineOrigins::new();
/// origins.push("a\nb\n", "first");
/// origins.push("a\nx\nb\n", "second");
///
/// let labels: Vec<_> = origins.lines().map(|(_text, label)| *label).collect();
/// assert_eq!(labels, ["first", "second", "first"]);
/// ```
#[derive(Clone, Debug)]
pub struct LineOrigins<L> {
    text: Vec<u8>,
    labels: Vec<L>,
    /// For each line of `text`, an index into `labels`.
    origins: Vec<usize>,
}

impl<L> LineOrigins<L> {
    /// Starts from an empty text.
    pub const fn new() -> Self {
        Self { text: Vec::new(), labels: Vec::new(), origins: Vec::new() }
    }

    /// Moves on to the next version. The lines that it adds or changes get `label`.
    pub fn push(&mut self, version: impl AsRef<[u8]>, label: L) {
        let version = version.as_ref();
        let mut origins = Vec::with_capacity(self.origins.len());
        let mut kept_from = 0;
        for change in
            lines::script(&self.text, version, Placement::ByIndent, lcs::DEFAULT_BUDGET).changes
        {
            origins.extend_from_slice(&self.origins[kept_from..change.old.line]);
            origins.resize(origins.len() + change.new.count, self.labels.len());
            kept_from = change.old.line_after();
        }
        origins.extend_from_slice(&self.origins[kept_from..]);
        self.origins = origins;
        self.labels.push(label);
        version.clone_into(&mut self.text);
    }

    /// Each line of the latest version, with its LF, and the label of the version that wrote it.
    pub fn lines(&self) -> impl Iterator<Item = (&[u8], &L)> {
        scan::lines(&self.text).zip(self.origins.iter().map(|&index| &self.labels[index]))
    }
}

impl<L> Default for LineOrigins<L> {
    fn default() -> Self {
        Self::new()
    }
}
