//! What turns changed, file by file, with the patches.

use std::io;

use stella_diff::{FileMode, FilePatch, Skipped};
use stella_sessions::model::Fidelity;

use super::delta::{Delta, Deltas, Side};
use super::patches::{Patched, patches};

/// What to ask of [`Files::changes`](super::Files::changes).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangeOptions {
    /// The unchanged lines around each change; 3 by default.
    pub context: usize,
    /// Whether a deletion and a similar addition are shown as a rename; `true` by default.
    pub find_renames: bool,
    /// Only these files and what is in these folders, counted from the top; by default all.
    /// `*`, `?` and `[abc]` match as in git.
    pub paths: Vec<String>,
    /// Only what the editing tools did, whatever commands may have done besides. A file is then
    /// exact if the lines that they removed and added are proved.
    pub edits_only: bool,
    /// Whether lines that differ only in white space count as unchanged.
    pub ignore_whitespace: bool,
}

impl Default for ChangeOptions {
    fn default() -> Self {
        Self {
            context: 3,
            find_renames: true,
            paths: Vec::new(),
            edits_only: false,
            ignore_whitespace: false,
        }
    }
}

/// What a turn or a session changed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Changes {
    /// Where they were learnt from; `None` if the session has no record of its changes.
    pub source: Option<ChangeSource>,
    /// The files, sorted by path.
    pub files: Vec<FileChange>,
    /// Why other files may have changed too, a sentence each.
    pub gaps: Vec<String>,
}

impl Changes {
    pub(super) fn of(deltas: Deltas, options: &ChangeOptions) -> Self {
        let Deltas { source, mut files, gaps } = deltas;
        if options.ignore_whitespace {
            files = files.into_iter().filter_map(Delta::ignoring_spaces).collect();
        }
        let patched = patches(&files, options.context, options.find_renames);
        let files = patched.into_iter().map(|file| FileChange::of(file, source)).collect();
        Self { source, files, gaps }
    }

    /// Whether no other file can have changed.
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }

    /// The least of the files' fidelities. With no record at all it is unknown.
    pub fn fidelity(&self) -> Fidelity {
        let at_best = if self.source.is_some() { Fidelity::Exact } else { Fidelity::Unknown };
        self.files.iter().map(|file| file.fidelity).fold(at_best, Fidelity::min)
    }

    /// The lines added and removed in all, unless some file's are unknown. A binary file has none.
    pub fn line_counts(&self) -> Option<(u64, u64)> {
        self.source?;
        let mut texts = self.files.iter().filter(|file| !file.binary);
        texts.try_fold((0_u64, 0_u64), |(added, removed), file| {
            let (more_added, more_removed) = file.line_counts?;
            Some((added.saturating_add(more_added), removed.saturating_add(more_removed)))
        })
    }

    /// Writes a patch for `git apply`. It leaves out files outside the work tree, and those whose
    /// lines are unknown.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_patch(&self, mut out: impl io::Write) -> io::Result<()> {
        let inside = self.files.iter().filter(|file| !file.outside);
        inside.flat_map(|file| &file.patches).try_for_each(|patch| patch.write_to(&mut out))
    }
}

/// Where changes were learnt from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeSource {
    /// A work journal of snapshots.
    Journal,
    /// A replay of what editing tools did.
    Edits,
    /// Git trees that the agent recorded of the work tree.
    Snapshots,
}

impl ChangeSource {
    /// The word for it, such as `journal`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Journal => "journal",
            Self::Edits => "edits",
            Self::Snapshots => "snapshots",
        }
    }
}

/// The net change to one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileChange {
    /// Its path from the top, or its whole path if it is [`outside`](Self::outside). It need not be
    /// UTF-8.
    pub path: Vec<u8>,
    /// The path that it was renamed from.
    pub old_path: Option<Vec<u8>>,
    /// What happened to it.
    pub status: ChangeStatus,
    /// The lines added and removed, unless it is binary or they are unknown.
    pub line_counts: Option<(u64, u64)>,
    /// Whether it is binary, so that the patch does not hold its bytes.
    pub binary: bool,
    /// Whether it lies outside all of the project's work trees.
    pub outside: bool,
    /// The recorded top of the work tree that it was changed in, unless that is the session's own.
    pub worktree: Option<String>,
    /// Its mode before. Recorded edits do not tell.
    pub old_mode: Option<FileMode>,
    /// Its mode after.
    pub new_mode: Option<FileMode>,
    /// Exact if the bytes before and after are both proved.
    pub fidelity: Fidelity,
    /// Why it is not exact, or what else a reader should know of it.
    pub reason: Option<String>,
    /// Two if the file changed kind, and none if its lines are unknown.
    pub patches: Vec<FilePatch>,
}

impl FileChange {
    fn of(patched: Patched<'_>, source: Option<ChangeSource>) -> Self {
        let line_counts = patched.line_counts();
        let Patched { delta, source: renamed, patches } = patched;
        let old = renamed.unwrap_or(delta);
        let mode = |side: &Side| match side {
            Side::Present(blob) if source == Some(ChangeSource::Journal) || blob.id.is_some() => {
                Some(blob.mode)
            }
            _ => None,
        };
        let skipped = patches.iter().find_map(FilePatch::skipped);
        let too_large =
            (skipped == Some(Skipped::TooLarge)).then(|| "It is too large to diff.".into());
        Self {
            path: delta.path.clone(),
            old_path: renamed.map(|old| old.path.clone()),
            status: match (renamed, &delta.before, &delta.after) {
                (Some(_), ..) => ChangeStatus::Renamed,
                (_, Side::Absent, _) => ChangeStatus::Added,
                (.., Side::Absent) => ChangeStatus::Deleted,
                _ => ChangeStatus::Modified,
            },
            line_counts,
            binary: skipped == Some(Skipped::Binary),
            outside: delta.outside,
            worktree: delta.worktree.clone(),
            old_mode: mode(&old.before),
            new_mode: mode(&delta.after),
            fidelity: delta.fidelity.min(old.fidelity),
            reason: delta.reason.clone().or_else(|| old.reason.clone()).or(too_large),
            patches,
        }
    }
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeStatus {
    /// It is new.
    Added,
    /// Its content or mode changed.
    Modified,
    /// It is gone.
    Deleted,
    /// It moved, and may have changed too.
    Renamed,
}

impl ChangeStatus {
    /// The word for it, such as `added`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
        }
    }
}
