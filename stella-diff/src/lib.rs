//! Shortest diffs of lines, words or any slices, with git's patches and merges, and no dependencies.
//!
//! ```
//! let (old, new) = ("one\ntwo\nthree\n", "one\n2\nthree\n");
//!
//! let diff = stella_diff::unified_diff(old, new, 3);
//! assert_eq!((diff.added, diff.removed, diff.minimal), (1, 1, true));
//! assert_eq!(diff.to_string(), "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n");
//!
//! let text = diff.to_string();
//! let parsed = stella_diff::parse_hunks(&text)?;
//! assert_eq!(parsed.apply(old)?, new);
//! assert_eq!(parsed.apply_reverse(new)?, old);
//! # Ok::<(), stella_diff::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | compare two texts by line | [`unified_diff`], [`unified_diff_bytes`], [`unified_diff_ignoring_space`] |
//! | ignore white space, choose headings or bound the work | [`DiffOptions`] |
//! | see what changed within lines | [`word_diff`] |
//! | compare two slices of anything hashable | [`diff_slices`] |
//! | merge two texts that come from a third | [`merge()`], [`MergeOptions`] |
//! | write a patch with git's file headers | [`file_patches`], [`find_renames`] |
//! | read a patch | [`parse_hunks`], [`parse_hunks_bytes`], [`parse_patch`] |
//! | apply one, with no fuzz | [`Diff::apply`], [`Diff::apply_reverse`], [`FilePatch::diff`] |
//! | learn which version wrote each line | [`LineOrigins`] |
//!
//! # Lines
//!
//! Only LF ends a line, and the LF is part of it. CR, a byte-order mark and invalid UTF-8 are
//! content. So `"a\r\n"`, `"a\n"` and a final `"a"` are three different lines, and no byte is lost
//! between a diff and its patch.
//!
//! # Shortest, and like git
//!
//! The unchanged lines are a longest common subsequence, unless [`Diff::minimal`] says otherwise.
//! Where several scripts are as short, a change is placed by git's indent heuristic. Git's own
//! script is not always shortest, so the two sometimes differ. The same input always gives the
//! same result.

mod apply;
mod bits;
mod blocks;
mod diff;
mod error;
mod file;
mod hash;
mod lcs;
mod lines;
mod merge;
mod options;
mod origins;
mod parse;
mod print;
mod scan;
mod slices;
mod text;
mod words;

pub use diff::{
    Diff, DiffLine, Hunk, Op, unified_diff, unified_diff_bytes, unified_diff_ignoring_space,
};
pub use error::Error;
pub use file::{
    FileMode, FilePatch, FileStatus, FileVersion, MAX_FILE_SIZE, Rename, Renames, Skipped,
    file_patches, find_renames, parse_patch,
};
pub use merge::{Conflict, ConflictStyle, Merge, MergeOptions, merge};
pub use options::{DiffOptions, Headings, Whitespace};
pub use origins::LineOrigins;
pub use parse::{parse_hunks, parse_hunks_bytes};
pub use slices::{Run, SliceDiff, diff_slices};
pub use text::Text;
pub use words::{Segment, word_diff};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
