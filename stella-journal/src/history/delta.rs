//! The two sides of each change, whichever kind of record they come from.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use stella_diff::{FileMode, FileVersion};
use stella_sessions::edits::{checks_out, only_reads};
use stella_sessions::model::{Edit, Fidelity, ToolCall, ToolKind, Turn};

use super::spaces::{respaced, respaced_hunks};
use super::{ChangeSource, FileAt};
use crate::git::Objects;
use crate::{Error, ErrorKind, State};

pub const NOT_ITS_OWN: &str =
    "None of this turn's tools can have changed it: a person or another session did.";
pub const BETWEEN_TURNS: &str = "It also changed between these turns, and that is included.";

/// Whether a path from the top was asked about.
pub type Wanted<'a> = &'a dyn Fn(&[u8]) -> bool;

/// The edits that other sessions have made to a file in the work tree with this top since some time.
pub type Later<'a> = &'a dyn Fn(&Path, Timestamp) -> Vec<(Timestamp, Edit)>;

/// One kind of record of what a session did to files. Paths are counted from the top.
pub trait Record {
    /// The net change of a run of turns, to the paths that are `wanted`.
    fn deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas;

    /// As [`deltas`](Self::deltas), but only what the editing tools did.
    fn tool_deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas;

    /// What was at `path` when `turn` ended.
    fn file_after(&self, turn: &Turn, path: &str, later: Later<'_>) -> FileAt;

    /// Each own turn that changed `path`, with the change. Where the record can tell, that leaves out
    /// what the turn only checked out, and a turn can then come more than once.
    fn revisions(&self, path: &str) -> Vec<(&Turn, Delta)>;
}

/// Whether a command of `turn` had git put other commits' versions of files in place.
pub fn has_checked_out(turn: &Turn) -> bool {
    let mut tools = turn.tools().map(|(_, tool)| tool);
    tools.any(|tool| {
        tool.kind == ToolKind::Shell && tool.may_write() && checks_out(tool.subject.as_str())
    })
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
    /// The recorded top of the work tree that it is in, unless that is the session's own.
    pub worktree: Option<String>,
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

impl Delta {
    /// The same without the changes to white space alone, if anything is left.
    pub fn ignoring_spaces(mut self) -> Option<Self> {
        if let Some(hunks) = self.hunks.as_deref().and_then(respaced_hunks) {
            return (!hunks.is_empty()).then_some(Self { hunks: Some(hunks), ..self });
        }
        let (Side::Present(old), Side::Present(new)) = (&mut self.before, &self.after) else {
            return Some(self);
        };
        if let Some((before, after)) = old.content.as_deref().zip(new.content.as_deref())
            && !before.contains(&0)
            && !after.contains(&0)
        {
            old.content = Some(respaced(before, after).into());
            return (old.content != new.content || old.mode != new.mode).then_some(self);
        }
        Some(self)
    }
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
    /// What `state` stands for among `objects`. A file that is too large is there, and has no bytes.
    pub fn stored(objects: &Objects, state: &State) -> Result<Self, Error> {
        let file = match state {
            State::Present(file) => file,
            State::Absent => return Ok(Self::Absent),
            State::Unknown => return Ok(Self::Unknown),
        };
        let content = match file.read(objects) {
            Err(error) if error.kind != ErrorKind::TooLarge => return Err(error),
            content => content.ok().map(Into::into),
        };
        Ok(Self::Present(Blob { content, mode: file.mode, id: Some(file.id.to_string()) }))
    }

    /// Whether both are known, and alike.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Present(a), Self::Present(b)) if a.id.is_some() && b.id.is_some() => {
                (&a.id, a.mode) == (&b.id, b.mode)
            }
            (Self::Present(a), Self::Present(b)) => a.content == b.content,
            _ => matches!((self, other), (Self::Absent, Self::Absent)),
        }
    }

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

/// As [`ToolCall::may_write`], but a command is taken at its word.
pub fn writes(tool: &ToolCall) -> bool {
    let is_command = tool.kind == ToolKind::Shell && tool.subject.is_whole();
    tool.may_write() && !(is_command && only_reads(tool.subject.as_str()))
}

/// Whether it may have changed files that it does not name.
pub fn is_opaque(tool: &ToolCall) -> bool {
    tool.may_write() && (tool.kind != ToolKind::Edit || tool.subject.is_empty())
}
