//! What the caller knows of a turn. The journal itself does not say which turn made a commit.

use jiff::Timestamp;

use crate::{Change, State};

/// What Stella's store says of one turn.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TurnReport<'a> {
    /// Its `file_change` events, in order.
    pub files: Vec<FileReport<'a>>,
    /// Its first and last recorded instants. They settle only what the events leave open.
    pub span: Option<(Timestamp, Timestamp)>,
    /// Whether it could have got a mark: it is no lane, and was neither cancelled nor killed.
    pub can_be_marked: bool,
    /// Whether it ran a tool. Marks start with the first turn that did.
    pub ran_tools: bool,
    /// The number of its mark, where the store records one.
    pub mark: Option<u32>,
}

impl TurnReport<'_> {
    /// The span in whole seconds, which is all that a commit records.
    pub(super) fn seconds(&self) -> Option<(i64, i64)> {
        self.span.map(|(from, to)| (from.as_second(), to.as_second()))
    }

    pub(super) fn was_running(&self, at: Timestamp) -> bool {
        self.seconds().is_some_and(|(from, to)| (from..=to).contains(&at.as_second()))
    }
}

/// One `file_change` event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileReport<'a> {
    /// The path within the workspace.
    pub path: &'a str,
    /// What happened to it.
    pub kind: ChangeKind,
    /// The abbreviated blob ids before and after, from the patch's `index` line.
    pub blobs: Option<(&'a str, &'a str)>,
    /// The recorded patch. Only an old journal needs it, to recover earlier content.
    pub patch: Option<&'a str>,
    /// The lines added and removed, which show whether the patch was cut short.
    pub line_counts: Option<(u64, u64)>,
}

impl<'a> FileReport<'a> {
    /// An event with no patch.
    pub fn new(path: &'a str, kind: ChangeKind) -> Self {
        Self { path, kind, blobs: None, patch: None, line_counts: None }
    }

    /// Events are JSON, so they hold a path that is not UTF-8 in its lossy form.
    pub(super) fn names(&self, path: &[u8]) -> bool {
        self.path == String::from_utf8_lossy(path)
    }

    pub(super) fn describes(&self, change: &Change) -> bool {
        let kind = match (&change.before, &change.after) {
            (State::Absent, _) => ChangeKind::Added,
            (_, State::Absent) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        // Git prints a change of kind as two patches, so zeros can stand for a file that exists.
        let fits = |hex: &str, state: &State| {
            is_zeros(hex) || state.file().is_some_and(|file| file.id.starts_with(hex))
        };
        self.kind == kind
            && self.names(&change.path)
            && self.blobs.is_none_or(|(a, b)| fits(a, &change.before) && fits(b, &change.after))
    }
}

pub(super) fn is_zeros(hex: &str) -> bool {
    hex.bytes().all(|digit| digit == b'0')
}

/// What an event says happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It appeared.
    Added,
    /// Its content or mode changed.
    Modified,
    /// It went.
    Deleted,
}
