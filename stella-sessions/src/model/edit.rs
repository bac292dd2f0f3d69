//! What editing tools did to files, and what shows a file's content along the way.
//!
//! A reader emits these only when [`Depth::wants_events`](super::Depth::wants_events), and passes
//! their text through [`Depth::keep`](super::Depth::keep). Every path here is as recorded: absolute,
//! or relative to the session's [workspace](super::Session::workspace).

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::Text;
use crate::problem::lossy;

/// Where to learn what a session did to files.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileHistory {
    /// In this git directory of snapshots, under the session's id. It need not exist.
    Journal(PathBuf),
    /// In the edits among the session's events.
    Edits,
    /// Nowhere.
    Unrecorded,
    /// In the [trees](Checkpoint::Tree) among the session's events, whose objects are in one of
    /// these git directories or in the workspace's own repository. None need exist. Where objects
    /// are gone, a turn's [diff](Checkpoint::Diff) is used, and failing that its edits.
    Snapshots(Vec<PathBuf>),
}

/// What one call of an editing tool did to one file.
///
/// It is emitted only for a call that succeeded, after that call's [`ToolCall`](super::ToolCall),
/// with the time at which its result was recorded. A call that changes several files has one for
/// each. It serialises as its path and the sort of edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// The [id](super::ToolCall::id) of the call, if these edits are all that it did to files. An
    /// editing call that succeeded and that no edit names makes its turn incomplete, and so does
    /// any shell command that no edit names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call: Option<String>,
    /// What was done.
    #[serde(flatten)]
    pub action: EditAction,
    /// Where the file went afterwards. A bare move is an [`EditAction::Hunks`] with no hunks.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy_if_some")]
    pub moved_to: Option<PathBuf>,
    /// The whole file just before, if it existed and the record has it.
    #[serde(skip)]
    pub before: Option<FileText>,
    /// The agent's own picture of the edit, as the `@@` hunks of a unified diff. Its line numbers
    /// must be real, or else left out as in `@@` alone. It may have lost carriage returns and show
    /// leading tabs as spaces. It checks a replay, and stands in for one where the file's content
    /// is unknown.
    #[serde(skip)]
    pub shown: Option<Text>,
    /// The lines added and removed by the agent's own count, as a last resort.
    #[serde(skip)]
    pub line_counts: Option<(u64, u64)>,
    /// Whether a shell command made it and the agent only noticed, rather than an editing tool.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub by_command: bool,
}

impl Edit {
    /// An edit of which nothing more is known yet.
    pub fn new(path: impl Into<PathBuf>, action: EditAction) -> Self {
        Self { path: path.into(), action, ..Self::default() }
    }

    /// A [write](EditAction::Write) of the whole file.
    pub fn write(path: impl Into<PathBuf>, content: FileText, existed: Option<bool>) -> Self {
        Self::new(path, EditAction::Write { content, existed })
    }

    /// A [replacement](EditAction::Replace) of the one occurrence of `old`, or of `all` of them.
    pub fn replace(
        path: impl Into<PathBuf>,
        old: impl Into<Text>,
        new: impl Into<Text>,
        all: bool,
    ) -> Self {
        Self::new(path, EditAction::Replace { old: old.into(), new: new.into(), all })
    }

    /// A change that is recorded as numbered [hunks](EditAction::Hunks), byte for byte.
    pub fn hunks(path: impl Into<PathBuf>, hunks: impl Into<Text>) -> Self {
        Self::new(path, EditAction::Hunks { hunks: hunks.into() })
    }

    /// A [deletion](EditAction::Delete).
    pub fn delete(path: impl Into<PathBuf>) -> Self {
        Self::new(path, EditAction::Delete)
    }

    /// The same edit, with the whole file [before](Self::before) it if the record has that.
    #[must_use]
    pub fn with_before(self, before: impl Into<Option<FileText>>) -> Self {
        Self { before: before.into(), ..self }
    }

    /// The same edit, with the agent's own [picture](Self::shown) of it if the record has one.
    #[must_use]
    pub fn with_shown(self, hunks: impl Into<Option<Text>>) -> Self {
        Self { shown: hunks.into(), ..self }
    }

    /// Whether it changed some lines of a file, and left the rest and the file's name alone.
    pub(crate) fn is_to_lines(&self) -> bool {
        let is_whole = match self.action {
            EditAction::Write { .. } | EditAction::Delete => true,
            EditAction::Opaque => !self.by_command || self.shown.is_none(),
            _ => false,
        };
        !is_whole && self.moved_to.is_none()
    }
}

/// What an editing tool did to a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditAction {
    /// It wrote the whole file.
    Write {
        /// What it wrote. [`FileText::Folded`] is for a tool that may have given the text the line
        /// endings of the file that was there.
        #[serde(skip)]
        content: FileText,
        /// Whether a file was there; `None` if the record looks the same either way.
        existed: Option<bool>,
    },
    /// It replaced literal text. The tool reads CRLF as LF, and writes the file back with the line
    /// ending that it had. Several replacements in one call are several edits, in order.
    Replace {
        /// The text that it found, which is not empty.
        #[serde(skip)]
        old: Text,
        /// The text that it put there.
        #[serde(skip)]
        new: Text,
        /// Whether it replaced every occurrence, rather than the only one.
        all: bool,
    },
    /// It changed lines, and recorded them byte for byte and with their real numbers.
    Hunks {
        /// The `@@` hunks of a unified diff, with no file header.
        #[serde(skip)]
        hunks: Text,
    },
    /// It applied a patch that has no line numbers, matching its context loosely. The tool writes
    /// the patch's lines with LF, and ends the file with a newline.
    LoosePatch {
        /// This file's part of the patch: hunks opened by `@@` or `@@ anchor line`, whose lines
        /// start with a space, `-` or `+`, and perhaps a closing `*** End of File`.
        #[serde(skip)]
        hunks: Text,
    },
    /// It deleted the file, whose content is in [`Edit::before`] if it was recorded.
    Delete,
    /// It changed the file in a way that cannot be replayed, such as in a notebook's cell.
    #[default]
    Opaque,
}

/// The whole text of a file, as a record has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileText {
    /// Its true bytes.
    Verbatim(Text),
    /// Its bytes, except that a line which ends in LF here may end in CRLF in the file.
    Folded(Text),
    /// Its bytes, except that the file may start with a byte-order mark.
    Decoded(Text),
}

/// A tool read the whole of a file. A part of a file, or one with lines cut short, is no sighting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sighting {
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// What it held.
    #[serde(skip)]
    pub content: FileText,
}

impl Sighting {
    /// A sighting of `content` in the file at `path`.
    pub fn new(path: impl Into<PathBuf>, content: FileText) -> Self {
        Self { path: path.into(), content }
    }
}

/// What the agent kept of files so that a turn can be undone. All but a [`Tree`](Self::Tree) and a
/// [`Stash`](Self::Stash) may stand anywhere among the events of that turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kept", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Checkpoint {
    /// These files as they were when the turn started.
    TurnStart {
        /// The files.
        #[serde(rename = "files", serialize_with = "count")]
        backups: Vec<Backup>,
    },
    /// This file as it was just before the turn first edited it.
    FirstEdit(Backup),
    /// The whole work tree, but for ignored files, near the turn's start.
    Commit {
        /// A commit in the workspace's repository, in hex.
        commit: String,
    },
    /// The whole work tree from its top, but for ignored files, at this place among the events:
    /// after the tools that come before it, and before the others. It goes with
    /// [`FileHistory::Snapshots`].
    Tree {
        /// A git tree or commit, in hex.
        id: String,
    },
    /// As [`Tree`](Self::Tree), but made by `git stash`: untracked files are in a third parent.
    Stash {
        /// The commit, in hex.
        commit: String,
    },
    /// The net change of the whole turn, what commands did included. No other file changed.
    Diff {
        /// One edit for each file.
        #[serde(serialize_with = "count")]
        files: Vec<Edit>,
    },
    /// The hashes of these files as they were when the turn ended.
    TurnEnd {
        /// The files.
        #[serde(serialize_with = "count")]
        files: Vec<FileHash>,
    },
}

/// The hash of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileHash {
    /// The file.
    pub path: PathBuf,
    /// The SHA-256 of its bytes, in hex; `None` if the file did not exist. It is checked only with
    /// the feature `sha256`.
    pub sha256: Option<String>,
}

impl FileHash {
    /// The hash of the file at `path`.
    pub fn new(path: impl Into<PathBuf>, sha256: Option<String>) -> Self {
        Self { path: path.into(), sha256 }
    }
}

/// A copy of one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Backup {
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Where the copy is on this machine; `None` if the file did not exist. The reader makes sure
    /// that its last component is a plain name, in a folder of the agent's. It need not exist.
    #[serde(skip)]
    pub copy: Option<PathBuf>,
}

impl Backup {
    /// A backup of the file at `path`.
    pub fn new(path: impl Into<PathBuf>, copy: Option<PathBuf>) -> Self {
        Self { path: path.into(), copy }
    }
}

fn lossy_if_some<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

fn count<T, S: Serializer>(files: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    files.len().serialize(serializer)
}
