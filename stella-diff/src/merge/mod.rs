//! Merging two texts that come from a third.

mod regions;

use std::ops::Range;

use crate::scan;
use crate::text::Text;
use regions::Region;

/// Joins the changes that `ours` and `theirs` each made to `base`, as `git merge-file` does.
///
/// Changes conflict when they overlap or touch, unless they are the same. [`MergeOptions`] has other
/// markers, and takes bytes.
///
/// ```
/// use stella_diff::merge;
///
/// let clean = merge("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n");
/// assert!(clean.conflicts.is_empty());
/// assert_eq!(clean.text, "A\nb\nC\n");
///
/// let theirs = "a\n2\n";
/// let mut both = merge("a\nb\n", "a\n1\n", theirs);
/// assert_eq!(both.text, "a\n<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n");
///
/// // Settle each conflict their way.
/// for conflict in both.conflicts.into_iter().rev() {
///     both.text.replace_range(conflict.marked, &theirs[conflict.theirs]);
/// }
/// assert_eq!(both.text, "a\n2\n");
/// ```
pub fn merge(base: &str, ours: &str, theirs: &str) -> Merge {
    MergeOptions::new().merge(base, ours, theirs)
}

/// The result of a merge: a `String`, or a `Vec<u8>` for bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "the merge may have conflicts"]
pub struct Merge<T = String> {
    /// The merged text, with markers around each conflict.
    pub text: T,
    /// The conflicts, from the top. Empty when the merge is clean.
    pub conflicts: Vec<Conflict>,
}

/// Lines that the two sides changed in different ways. Each range is in bytes, and is whole lines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conflict {
    /// Where it is in the merged text, markers included.
    pub marked: Range<usize>,
    /// What the overlapping changes replace in the base. Where the style cuts them into several
    /// conflicts, each has all of this range.
    pub base: Range<usize>,
    /// Our lines, in `ours`.
    pub ours: Range<usize>,
    /// Their lines, in `theirs`.
    pub theirs: Range<usize>,
}

/// What a conflict shows: git's `merge.conflictStyle`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConflictStyle {
    /// Only the lines in which the two sides differ. Conflicts that lie close together are joined.
    #[default]
    Merge,
    /// Both sides' changes whole, and the base between them.
    Diff3,
    /// As `Diff3`, with the lines that both sides start and end with moved outside the markers.
    ZealousDiff3,
}

/// How to mark conflicts.
///
/// ```
/// use stella_diff::{ConflictStyle, MergeOptions};
///
/// let options = MergeOptions::new().style(ConflictStyle::Diff3).labels("v1", "disk", "agent");
/// let merged = options.marker_size(3).merge("0\n", "1\n", "2\n");
/// assert_eq!(merged.text, "<<< disk\n1\n||| v1\n0\n===\n2\n>>> agent\n");
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MergeOptions<'a> {
    style: ConflictStyle,
    labels: [&'a str; 3],
    marker_size: u8,
}

impl<'a> MergeOptions<'a> {
    /// Git's default style, with markers of seven characters labelled `base`, `ours` and `theirs`.
    pub const fn new() -> Self {
        Self { style: ConflictStyle::Merge, labels: ["base", "ours", "theirs"], marker_size: 7 }
    }

    /// What a conflict shows.
    pub const fn style(self, style: ConflictStyle) -> Self {
        Self { style, ..self }
    }

    /// The names after the markers.
    pub const fn labels(self, base: &'a str, ours: &'a str, theirs: &'a str) -> Self {
        Self { labels: [base, ours, theirs], ..self }
    }

    /// How many characters a marker has.
    pub const fn marker_size(self, characters: u8) -> Self {
        Self { marker_size: characters, ..self }
    }

    /// [`merge()`] with these options.
    pub fn merge(&self, base: &str, ours: &str, theirs: &str) -> Merge {
        self.write([base, ours, theirs])
    }

    /// [`merge`](Self::merge) for bytes in any encoding.
    pub fn merge_bytes(&self, base: &[u8], ours: &[u8], theirs: &[u8]) -> Merge<Vec<u8>> {
        self.write([base, ours, theirs])
    }

    /// Copies our text, with their changes and the conflicts put in.
    fn write<T: Text + ?Sized>(&self, texts: [&T; 3]) -> Merge<T::Owned> {
        let ([_, ours, theirs], bytes) = (texts, texts.map(T::as_ref));
        let markers = self.markers();
        let mut out = Pieces { pieces: Vec::new(), len: 0 };
        let (mut conflicts, mut copied) = (Vec::new(), 0);
        for region in regions::find(bytes, self.style) {
            out.push(&ours[copied..region.ours.start]);
            copied = region.ours.end;
            match region.winner {
                Some(regions::Side::Ours) => out.push(&ours[region.ours]),
                Some(regions::Side::Theirs) => out.push(&theirs[region.theirs]),
                None => {
                    let start = out.len;
                    out.push_conflict(texts, &region, &markers);
                    let Region { base, ours, theirs, .. } = region;
                    conflicts.push(Conflict { marked: start..out.len, base, ours, theirs });
                }
            }
        }
        out.push(&ours[copied..ours.as_ref().len()]);
        Merge { text: T::concat(&out.pieces), conflicts }
    }

    fn markers(&self) -> Markers {
        let marker = |sign: &str| sign.repeat(self.marker_size.into());
        let [base, ours, theirs] = self.labels;
        Markers {
            ours: format!("{} {ours}", marker("<")),
            base: (self.style != ConflictStyle::Merge).then(|| format!("{} {base}", marker("|"))),
            theirs: marker("="),
            end: format!("{} {theirs}", marker(">")),
        }
    }
}

impl Default for MergeOptions<'_> {
    fn default() -> Self {
        Self::new()
    }
}

/// The line above each part of a conflict, and the one below the last.
struct Markers {
    ours: String,
    base: Option<String>,
    theirs: String,
    end: String,
}

/// The merged text so far.
struct Pieces<'a, T: ?Sized> {
    pieces: Vec<&'a T>,
    len: usize,
}

impl<'a, T: Text + ?Sized> Pieces<'a, T> {
    fn push(&mut self, piece: &'a T) {
        self.len += piece.as_ref().len();
        self.pieces.push(piece);
    }

    fn push_conflict(&mut self, texts: [&'a T; 3], region: &Region, markers: &'a Markers) {
        let [base, ours, theirs] = texts;
        let ending = T::from_str(marker_ending(texts.map(T::as_ref), region));
        let parts = [
            Some((&markers.ours, &ours[region.ours.clone()])),
            markers.base.as_ref().map(|marker| (marker, &base[region.base.clone()])),
            Some((&markers.theirs, &theirs[region.theirs.clone()])),
            Some((&markers.end, T::from_str(""))),
        ];
        for (marker, lines) in parts.into_iter().flatten() {
            [T::from_str(marker), ending, lines].into_iter().for_each(|piece| self.push(piece));
            if lines.as_ref().last().is_some_and(|&last| last != b'\n') {
                self.push(ending);
            }
        }
    }
}

/// CRLF if the base's first line ends so, and neither side has a bare LF just above the conflict.
fn marker_ending([base, ours, theirs]: [&[u8]; 3], region: &Region) -> &'static str {
    // At the top, the first line stands in for the one above. With no LF at all, nothing is known.
    let is_crlf = |text: &[u8], at: usize| {
        let above = &text[..if at == 0 { scan::line_end(text, 0) } else { at }];
        let ended = &above[..scan::after_last_newline(above)];
        (!ended.is_empty()).then(|| ended.ends_with(b"\r\n"))
    };
    let sides = [is_crlf(ours, region.ours.start), is_crlf(theirs, region.theirs.start)];
    if is_crlf(base, 0) == Some(true) && !sides.contains(&Some(false)) { "\r\n" } else { "\n" }
}
