//! The change to one file.

use std::{fmt, io};

use super::similarity;
use super::version::{FileMode, FileVersion, is_binary};
use crate::diff::{Diff, unified_diff_bytes};
use crate::parse::parse_hunks_bytes;

/// The patch from one version of a file to another. `None` is a side where it does not exist.
///
/// There is usually one entry. There is none when nothing changed, and there are two, deleted
/// then added, when the kind changed (a file became a symlink, say). Two paths make a rename.
///
/// ```
/// use stella_diff::{FileStatus, FileVersion, file_patches};
///
/// let patches = file_patches(None, Some(FileVersion::new("hi.txt", "hello\n")), 3);
/// assert_eq!(patches[0].status(), FileStatus::Added);
/// assert_eq!(
///     patches[0].to_string(),
///     "diff --git a/hi.txt b/hi.txt\nnew file mode 100644\n\
///      --- /dev/null\n+++ b/hi.txt\n@@ -0,0 +1 @@\n+hello\n",
/// );
/// ```
pub fn file_patches(
    old: Option<FileVersion<'_>>,
    new: Option<FileVersion<'_>>,
    context: usize,
) -> Vec<FilePatch> {
    match (old, new) {
        (None, None) => Vec::new(),
        (Some(a), Some(b)) if (a.path, a.mode) == (b.path, b.mode) && a.same_content(&b) => {
            Vec::new()
        }
        (Some(a), Some(b)) if a.mode.kind() != b.mode.kind() => {
            vec![FilePatch::new(old, None, context), FilePatch::new(None, new, context)]
        }
        _ => vec![FilePatch::new(old, new, context)],
    }
}

/// The change to one file, from [`file_patches`] or [`parse_patch`](crate::parse_patch).
///
/// It owns a copy of its hunks and nothing more, so the contents can be dropped. `Display` prints
/// it as `git diff` does; [`write_to`](Self::write_to) also keeps bytes that are not UTF-8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePatch {
    /// At least one side is present.
    pub(super) old: Option<Side>,
    pub(super) new: Option<Side>,
    pub(super) similarity: Option<u8>,
    pub(super) body: Body,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Side {
    pub path: Vec<u8>,
    pub mode: FileMode,
    /// Kept only when the contents differ.
    pub id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Body {
    /// `text` is the hunks as printed, which is their smallest form. It may be empty.
    Hunks {
        text: Vec<u8>,
        added: usize,
        removed: usize,
        minimal: bool,
    },
    Skipped(Skipped),
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileStatus {
    /// It is new.
    Added,
    /// Its content or its mode changed.
    Modified,
    /// It is gone.
    Deleted,
    /// Its path changed, and perhaps more.
    Renamed,
}

/// Why a changed content has no hunks. Either prints as git's `Binary files … differ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Skipped {
    /// A side has a NUL in its first 8,000 bytes.
    Binary,
    /// A side is over [`MAX_FILE_SIZE`](crate::MAX_FILE_SIZE).
    TooLarge,
}

impl Body {
    pub fn of(diff: &Diff<'_, [u8]>) -> Self {
        let mut text = Vec::new();
        diff.write_to(&mut text).expect("writing to a Vec cannot fail");
        Self::Hunks { text, added: diff.added, removed: diff.removed, minimal: diff.minimal }
    }

    fn between(old: Option<FileVersion<'_>>, new: Option<FileVersion<'_>>, context: usize) -> Self {
        let [old, new] = [old, new].map(|side| side.map_or(Some(&[][..]), |side| side.diffable()));
        match old.zip(new) {
            None => Self::Skipped(Skipped::TooLarge),
            Some((old, new)) if is_binary(old) || is_binary(new) => Self::Skipped(Skipped::Binary),
            Some((old, new)) => Self::of(&unified_diff_bytes(old, new, context)),
        }
    }
}

impl FilePatch {
    fn new(old: Option<FileVersion<'_>>, new: Option<FileVersion<'_>>, context: usize) -> Self {
        let same = old.zip(new).is_some_and(|(old, new)| old.same_content(&new));
        let renamed = old.zip(new).filter(|(old, new)| old.path != new.path);
        let side = |version: FileVersion<'_>| Side {
            path: version.path.to_vec(),
            mode: version.mode,
            id: version.id.filter(|_| !same).map(str::to_owned),
        };
        Self {
            old: old.map(side),
            new: new.map(side),
            similarity: renamed.and_then(|(old, new)| similarity::percent(&old, &new)),
            body: if same {
                Body::between(None, None, 0)
            } else {
                Body::between(old, new, context)
            },
        }
    }

    /// What happened to the file.
    pub fn status(&self) -> FileStatus {
        match (&self.old, &self.new) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            (Some(old), Some(new)) if old.path == new.path => FileStatus::Modified,
            _ => FileStatus::Renamed,
        }
    }

    /// The new path, or the old one if the file was deleted.
    pub fn path(&self) -> &[u8] {
        self.new.as_ref().or(self.old.as_ref()).map_or(&[], |side| &side.path)
    }

    /// The old path, unless the file was added.
    pub fn old_path(&self) -> Option<&[u8]> {
        self.old.as_ref().map(|side| &side.path[..])
    }

    /// The old mode, unless the file was added. A parsed patch that names none has the default.
    pub fn old_mode(&self) -> Option<FileMode> {
        self.old.as_ref().map(|side| side.mode)
    }

    /// The new mode, unless the file was deleted. A parsed patch that names none has the default.
    pub fn new_mode(&self) -> Option<FileMode> {
        self.new.as_ref().map(|side| side.mode)
    }

    /// For a rename, the percentage of the content that stayed, if it is known.
    pub fn similarity(&self) -> Option<u8> {
        self.similarity
    }

    /// Why there are no hunks although the content changed.
    pub fn skipped(&self) -> Option<Skipped> {
        match self.body {
            Body::Skipped(reason) => Some(reason),
            Body::Hunks { .. } => None,
        }
    }

    /// How many lines were added, and how many removed. `None` if the content was skipped.
    pub fn line_counts(&self) -> Option<(usize, usize)> {
        match self.body {
            Body::Hunks { added, removed, .. } => Some((added, removed)),
            Body::Skipped(_) => None,
        }
    }

    /// The hunks, to show or to apply. `None` if the content was [skipped](Self::skipped).
    ///
    /// Each call takes time in proportion to their size.
    pub fn diff(&self) -> Option<Diff<'_, [u8]>> {
        let Body::Hunks { ref text, minimal, .. } = self.body else {
            return None;
        };
        let diff = parse_hunks_bytes(text).expect("the text was printed from whole hunks");
        Some(Diff { minimal, ..diff })
    }

    /// Writes the header and the hunks, byte for byte.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_to(&self, mut out: impl io::Write) -> io::Result<()> {
        write!(out, "{}", self.header())?;
        out.write_all(self.hunk_text())
    }

    pub(super) fn hunk_text(&self) -> &[u8] {
        match &self.body {
            Body::Hunks { text, .. } => text,
            Body::Skipped(_) => &[],
        }
    }
}

/// Bytes that are not UTF-8 are shown as U+FFFD.
impl fmt::Display for FilePatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.header(), String::from_utf8_lossy(self.hunk_text()))
    }
}
