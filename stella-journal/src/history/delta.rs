//! The two sides of each change, whichever kind of record they come from.

use std::sync::Arc;

use jiff::Timestamp;
use stella_diff::{FileMode, FileVersion};
use stella_sessions::model::{Fidelity, Turn};

use super::{ChangeSource, FileAt};

/// One kind of record of what a session did to files. Paths are counted from the top.
pub trait Record {
    /// The net change of a run of turns, to the paths that are `wanted`.
    fn deltas(&self, turns: &[Turn], wanted: &dyn Fn(&[u8]) -> bool) -> Deltas;

    /// What was at `path` when `turn` ended.
    fn file_after(&self, turn: &Turn, path: &str) -> FileAt;

    /// Each own turn that changed `path`, with the change.
    fn revisions(&self, path: &str) -> Vec<(&Turn, Delta)>;
}

/// What a run of turns changed.
#[derive(Debug, Default)]
pub struct Deltas {
    /// `None` if there is no record at all.
    pub source: Option<ChangeSource>,
    /// Sorted by path.
    pub files: Vec<Delta>,
    /// Why other files may have changed too, a sentence each.
    pub gaps: Vec<String>,
}

impl Deltas {
    /// No record at all, and why.
    pub fn none(reason: &str) -> Self {
        Self { gaps: vec![reason.to_owned()], ..Self::default() }
    }
}

/// What happened at one path.
#[derive(Clone, Debug, Default)]
pub struct Delta {
    pub path: Vec<u8>,
    /// Whether it lies outside the workspace, and so has its whole path.
    pub outside: bool,
    pub before: Side,
    pub after: Side,
    pub fidelity: Fidelity,
    /// Why it is not exact, or what else a reader should know of it.
    pub reason: Option<String>,
    /// Where a side is unknown, the agent's own hunks.
    pub hunks: Option<String>,
    /// Where a side is unknown, the agent's own count of lines added and removed.
    pub line_counts: Option<(u64, u64)>,
    pub author: Author,
    /// When `before` was last seen to be true, if that was before the turn.
    pub seen_at: Option<Timestamp>,
}

/// Who made a change that was found in a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Author {
    #[default]
    Turn,
    /// A command of the turn that does not name the file, or else someone before the turn.
    Presumed,
    /// The turn with this number, whose own changes were not recorded.
    Earlier(u32),
    /// A person, or another session.
    Other,
}

/// What was at a path.
#[derive(Clone, Debug, Default)]
pub enum Side {
    Absent,
    Present(Blob),
    #[default]
    Unknown,
}

impl Side {
    /// The bytes, if they are known. A file that is absent has none.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Absent => Some(&[]),
            Self::Present(blob) => blob.content.as_deref(),
            Self::Unknown => None,
        }
    }

    pub fn version<'a>(&'a self, path: &'a [u8]) -> Option<FileVersion<'a>> {
        let Self::Present(Blob { content, mode, id }) = self else { return None };
        let unread = FileVersion::too_large(path);
        let version = content.as_deref().map_or(unread, |bytes| FileVersion::new(path, bytes));
        Some(id.as_deref().map_or(version, |id| version.with_id(id)).with_mode(*mode))
    }
}

/// A file.
#[derive(Clone, Debug, Default)]
pub struct Blob {
    /// `None` if it is too large to read.
    pub content: Option<Arc<[u8]>>,
    pub mode: FileMode,
    pub id: Option<String>,
}
