//! What a session did to files, in one shape whether it comes from a journal or from edits.

mod authorship;
mod counts;
mod edits;
mod journal;
mod patches;
mod place;
mod touching;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use stella_diff::{FileMode, FileVersion};
use stella_journal::ErrorKind;
use stella_sessions::model::{Depth, EventKind, Fidelity, FileHistory, Session, Turn};
use stella_sessions::{Problem, ProblemKind, SessionRef};

pub use counts::line_totals;
pub use patches::{Patched, patches, renames};
pub use place::Place;
pub use touching::{may_have_changed, touches};

use super::Request;

/// What a session did to files. Paths are relative to the top of its [`Place`].
pub trait History {
    /// The net change of a run of turns, to the paths that are `wanted`.
    fn changes(&self, turns: &[Turn], wanted: &dyn Fn(&[u8]) -> bool) -> Changes;

    /// What was at `path` when `turn` ended.
    fn file_after(&self, turn: &Turn, path: &str) -> FileAt;

    /// Each own turn that changed `path`, with the change.
    fn revisions(&self, path: &str) -> Vec<(&Turn, Delta)>;
}

/// Where changes were learnt from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Snapshots of the workspace.
    Journal,
    /// A replay of what editing tools did.
    Edits,
}

/// What a run of turns changed.
#[derive(Debug, Default)]
pub struct Changes {
    /// `None` if there is no record at all.
    pub source: Option<Source>,
    /// Sorted by path.
    pub files: Vec<Delta>,
    /// Why other files may have changed too, a sentence each.
    pub gaps: Vec<String>,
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

    fn version<'a>(&'a self, path: &'a [u8]) -> Option<FileVersion<'a>> {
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

/// A file at the end of a turn.
#[derive(Debug, Default)]
pub struct FileAt {
    pub side: Side,
    pub fidelity: Fidelity,
    /// Why it is not exact.
    pub reason: Option<String>,
}

impl FileAt {
    fn unknown(reason: &str) -> Self {
        Self { reason: Some(reason.to_owned()), ..Self::default() }
    }
}

/// Reads a session as deeply as its file history needs.
pub fn read(request: &Request<'_>, found: &SessionRef) -> Session {
    let outline = request.read(found, Depth::Outline);
    if needs_whole_text(&outline) { request.read(found, Depth::Full) } else { outline }
}

/// Whether an outline of a session is too little to work out its changes from.
fn needs_whole_text(outline: &Session) -> bool {
    match &outline.file_history {
        FileHistory::Journal(git_dir) => journal::needs_whole_patches(git_dir, outline),
        FileHistory::Edits => outline
            .turns
            .iter()
            .flat_map(|turn| &turn.events)
            .any(|event| matches!(event.kind, EventKind::Edit(_) | EventKind::Sighting(_))),
        _ => false,
    }
}

/// The history of a session that was [`read`]. It is worked out once, however much is asked of it.
pub fn open<'a>(
    request: &'a Request<'a>,
    session: &'a Session,
    place: &'a Place,
) -> Box<dyn History + 'a> {
    match &session.file_history {
        FileHistory::Journal(git_dir) => match stella_journal::Journal::open(git_dir) {
            Ok(Some(found)) => Box::new(journal::Journalled::new(request, session, place, found)),
            Ok(None) => Box::new(Unrecorded(format!(
                "There is no work journal at {}, so no changes are known.",
                git_dir.display()
            ))),
            Err(error) => {
                request.report([problem(error)]);
                Box::new(Unrecorded("The work journal cannot be read.".to_owned()))
            }
        },
        FileHistory::Edits => Box::new(edits::Replayed::new(request, session, place)),
        _ => Box::new(Unrecorded(format!(
            "{} kept no work journal or edits for this session, so no changes are known.",
            session.agent.title
        ))),
    }
}

/// The history of a session that has none, with the reason.
struct Unrecorded(String);

impl History for Unrecorded {
    fn changes(&self, _: &[Turn], _: &dyn Fn(&[u8]) -> bool) -> Changes {
        Changes { gaps: vec![self.0.clone()], ..Changes::default() }
    }

    fn file_after(&self, _: &Turn, _: &str) -> FileAt {
        FileAt::unknown(&self.0)
    }

    fn revisions(&self, _: &str) -> Vec<(&Turn, Delta)> {
        Vec::new()
    }
}

/// Trouble with a git directory, as every reply lists it.
pub fn problem(error: stella_journal::Error) -> Problem {
    let kind = match error.kind {
        ErrorKind::Malformed => ProblemKind::Malformed,
        ErrorKind::Missing => ProblemKind::Missing,
        ErrorKind::TooLarge => ProblemKind::TooLarge,
        ErrorKind::Unsafe => ProblemKind::Unsafe,
        _ => ProblemKind::Unreadable,
    };
    Problem::new(kind, &error.path, error.message)
}
