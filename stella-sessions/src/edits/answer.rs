//! What a replay answers with.

use std::fmt;
use std::sync::Arc;

use crate::model::Fidelity;

/// What a turn, or a run of turns, changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// The files that editing tools changed, by path. A move is a deletion and an addition.
    pub files: Vec<ChangedFile>,
    /// What else may have changed files, in the order of the turns.
    pub gaps: Vec<Gap>,
}

impl Changes {
    /// Whether no other file can have been changed.
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }

    /// Why it is not [complete](Self::is_complete), as a sentence.
    pub fn why_incomplete(&self) -> Option<String> {
        let mut kinds: Vec<GapKind> = self.gaps.iter().map(|gap| gap.kind).collect();
        kinds.sort_unstable();
        let causes: Vec<String> =
            kinds.chunk_by(PartialEq::eq).map(|same| same[0].describe(same.len())).collect();
        let causes = causes.join(", ");
        (!causes.is_empty())
            .then(|| format!("Changes that are not recorded may be missing: {causes}."))
    }
}

/// The net change to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedFile {
    /// Its path within the workspace, or its whole path if it is [`outside`](Self::outside).
    pub path: String,
    /// Whether it lies outside the workspace, where nothing is read from disk.
    pub outside: bool,
    /// The path that a tool moved it from.
    pub moved_from: Option<String>,
    /// What it held at the start.
    pub before: Content,
    /// What it held at the end.
    pub after: Content,
    /// Exact if both sides are proved; unknown if a side is unknown and there are neither
    /// [`hunks`](Self::hunks) nor [`line_counts`](Self::line_counts).
    pub fidelity: Fidelity,
    /// Why it is not exact.
    pub doubt: Option<Doubt>,
    /// Only where a side is unknown: the recorded hunks composed into one net change, which
    /// [`stella_diff::parse_hunks`] reads. Their whitespace may differ from the file's.
    pub hunks: Option<String>,
    /// Only where a side is unknown: the lines added and removed, by those hunks or else summed
    /// over the edits.
    pub line_counts: Option<(u64, u64)>,
}

/// A file at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileAt {
    /// What it held.
    pub content: Content,
    /// How far that can be trusted.
    pub fidelity: Fidelity,
    /// Why it is not exact.
    pub doubt: Option<Doubt>,
}

impl FileAt {
    pub(super) fn new(content: Content, doubt: Option<Doubt>) -> Self {
        let (fidelity, doubt) = match (&content, doubt) {
            (Content::Unknown, _) => (Fidelity::Unknown, Some(Doubt::NoContent)),
            (_, Some(_)) => (Fidelity::Approximate, doubt),
            (_, None) => (Fidelity::Exact, None),
        };
        Self { content, fidelity, doubt }
    }
}

/// What a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// These bytes.
    Bytes(Arc<[u8]>),
    /// There is no such file.
    Absent,
    /// Nothing tells, or it is larger than 64 MiB.
    Unknown,
}

impl Content {
    /// The bytes, if there is a file and they are known.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Absent | Self::Unknown => None,
        }
    }
}

/// Why a file is not exact. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Doubt {
    /// The text is proved, but not whether its lines end in LF or CRLF.
    LineEndings,
    /// It is shown as new, but a file may have been overwritten.
    MayHaveExisted,
    /// The content was carried from another time, and nothing confirms it.
    Unconfirmed,
    /// A command or another tool may also have changed it.
    Command,
    /// Something else changed it between two of the turns, and the net change includes that.
    ChangedBetweenTurns,
    /// A sub-agent edited it after the next turn had started.
    Overlap,
    /// The records contradict each other, as when it is changed from outside in mid-turn.
    Contradicted,
    /// Its whole content is not known.
    NoContent,
    /// As [`NoContent`](Self::NoContent), and the hunks have made-up line numbers.
    NoLineNumbers,
    /// The text is proved, but not whether the file starts with a byte-order mark.
    ByteOrderMark,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LineEndings => "The text is proved, but not whether its lines end in LF or CRLF.",
            Self::MayHaveExisted => {
                "The record does not say whether the file was new or overwritten."
            }
            Self::Unconfirmed => {
                "The content is rebuilt from an earlier or later state, which nothing confirms."
            }
            Self::Command => {
                "A command or tool whose changes are not recorded may have changed it too."
            }
            Self::ChangedBetweenTurns => {
                "Something else changed the file between these turns, and that is included."
            }
            Self::Overlap => "A sub-agent edited the file after the next turn had started.",
            Self::Contradicted => {
                "Something that is not recorded changed the file during the turn."
            }
            Self::NoContent => {
                "Neither the records nor the workspace give the file's whole content."
            }
            Self::NoLineNumbers => "These are the recorded lines, but their numbers are not known.",
            Self::ByteOrderMark => {
                "The text is proved, but not whether a byte-order mark opens it."
            }
        })
    }
}

/// Something in a turn that may have changed files without a record of how.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// The number of the turn.
    pub turn: u32,
    /// What sort of thing it was.
    pub kind: GapKind,
    /// The start of the command, the tool's name or the path, where there is one.
    pub subject: Option<String>,
}

/// What sort of thing a [`Gap`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum GapKind {
    /// A shell command ran that is not known to [only read](super::only_reads).
    Shell,
    /// A script, or a tool whose effects are not known, ran.
    Tool,
    /// An editing tool may have run, and what it did is not recorded.
    Edit,
    /// A file was written and removed again, and the record does not say that it was new.
    Overwrite,
    /// A hook ran, or the agent found a file changed by something else.
    Disturbance,
    /// A sub-agent ran whose work is not recorded.
    SubAgent,
    /// Work that an earlier turn started may still have been running.
    Background,
    /// A record could not be read.
    Damage,
}

impl GapKind {
    fn describe(self, count: usize) -> String {
        let (noun, rest) = match self {
            Self::Shell => ("shell command", "ran"),
            Self::Tool => ("other tool", "ran"),
            Self::Edit => ("edit", "left no result"),
            Self::Overwrite => ("temporary file", "may have replaced another"),
            Self::Disturbance => ("outside change", "may have happened"),
            Self::SubAgent => ("sub-agent", "left no record"),
            Self::Background => ("turn", "overlapped earlier work"),
            Self::Damage => ("turn", "had unreadable records"),
        };
        format!("{count} {noun}{} {rest}", if count == 1 { "" } else { "s" })
    }
}
