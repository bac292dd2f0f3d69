//! The kit for reading an agent's records.
//!
//! A [`Reader`] finds sessions with a [`Search`], and hands each over as a [`Recording`]. That
//! describes its records to a [`Builder`], which makes the turns, calls and contexts at any depth.
//!
//! ```
//! use stella_sessions::model::{Agent, Depth, Fact, Facts, Outcome, ToolKind, Trigger};
//! use stella_sessions::reader::{Format, Json, wire};
//!
//! static AGENT: Agent = Agent::new("parrot", "Parrot", Facts::of(&[Fact::Usage]), Facts::of(&[]));
//! static FORMAT: Format = Format::new(&AGENT, &[("bash", ToolKind::Shell, "command")]);
//!
//! # let folder = tempfile::tempdir()?;
//! # let file = folder.path().join("first.jsonl");
//! # std::fs::write(&file, "{\"role\":\"user\",\"content\":\"Hi\"}\n{\"role\":\"assistant\"}")?;
//! let session = FORMAT.read("first", Depth::Full, |out| {
//!     out.each_line(&file, |out, line| {
//!         let Some(message) = out.parse::<Json>(line) else { return };
//!         match message.get("role").word() {
//!             "user" => out.turn(Trigger::Prompt, message.get("content")),
//!             "assistant" => {
//!                 out.call().usage = wire::openai_usage(message.get("usage"));
//!                 out.answer(message);
//!                 out.end(Outcome::Completed);
//!             }
//!             other => out.unknown(other),
//!         }
//!     });
//! });
//! assert_eq!((session.turns.len(), session.calls().count()), (1, 1));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`wire`] reads the providers' messages and usage, and `sqlite`, with the feature of that name,
//! an agent's database. Register a reader with [`Catalog::with_reader`](crate::Catalog::with_reader),
//! and test it with [`check`].

mod builder;
mod check;
mod contexts;
mod files;
mod format;
mod json;
mod search;
#[cfg(feature = "sqlite")]
pub mod sqlite;
mod storage;
pub mod wire;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use self::builder::{Builder, Record, ToolUse};
pub use self::check::{Violation, check};
#[cfg(feature = "sha256")]
pub use self::files::sha256_hex;
pub use self::files::{any_raw_in, first_lines, is_safe_id, last_lines, read_file};
pub use self::format::Format;
pub use self::json::{Content, Json};
pub use self::search::Search;
pub use self::storage::{Lifetime, Storage, Table};
use crate::context::{Context, Contexts};
use crate::model::{Agent, CallRef, Depth, Session};
pub use crate::records::{Line, Lines};
use crate::{Environment, Found, Scope, SessionRef, Stamp};

/// Finds one agent's sessions.
pub trait Reader: Debug + Send + Sync {
    /// The agent, and what it records.
    fn agent(&self) -> &'static Agent;

    /// Finds the sessions in `scope`, and those that record no workspace, reading as little as it
    /// can. It names every place where it looked, and never writes.
    fn discover(&self, environment: &Environment, scope: &Scope) -> Found;

    /// The session in this file, wherever it is, if the file is one of this agent's transcripts.
    fn claim(&self, _environment: &Environment, _file: &Path) -> Option<SessionRef> {
        None
    }

    /// Where the agent keeps its records, what of them an archive may copy, and when it deletes
    /// them. Without this, an archive takes a session's files but no database.
    fn storage(&self, _search: &Search<'_>) -> Storage {
        Storage::default()
    }
}

/// The records of one session, not yet read.
///
/// Reading does not fail: what cannot be read goes into [`Session::problems`]. [`SessionRef`]
/// numbers the turns and calls afterwards, and fills in a missing title, summary and times.
pub trait Recording: Debug + Send + Sync {
    /// The files that hold the session's own records, its main one first.
    fn files(&self) -> &[PathBuf];

    /// Everything of the agent's that an answer about the session can depend on: its
    /// [files](Self::files), and such things as a fork's parent, an index of titles, backups, task
    /// lists and journals. A folder stands for everything under it, and a path need not exist.
    fn inputs(&self) -> Vec<PathBuf> {
        self.files().to_vec()
    }

    /// As many of its [inputs](Self::inputs) as can be named without reading it. They include its
    /// files, and whatever else changes as the session goes on.
    fn known_inputs(&self) -> Vec<PathBuf> {
        self.inputs()
    }

    /// While this stays the same, nothing about the session changes but its liveness.
    fn stamp(&self) -> Stamp {
        Stamp::of(self.inputs())
    }

    /// Reads the session. Work that counts in another session must be marked as inherited.
    fn read(&self, depth: Depth) -> Session;

    /// Reads the session, and in the same pass keeps what rebuilding its contexts needs.
    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        (self.read(depth), Box::new(Unrecorded))
    }

    /// Its title, times, status and number of turns, where the records are so large that a list
    /// should not read them. It declares no fact. `None` has the session read.
    fn brief(&self) -> Option<Session> {
        None
    }

    /// The time of its latest record, found more cheaply than by reading it all. `None` has the
    /// session read to find out.
    fn last_active(&self) -> Option<Timestamp> {
        None
    }

    /// Whether `test` holds for some piece of the raw records. Each piece is one or more whole
    /// records, as JSON or plain text. This lets a search pass over a session without parsing it,
    /// so the answer is `true` if some of it cannot be read. A title that is kept outside the
    /// records is a piece too.
    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        any_raw_in(self.files(), test)
    }
}

/// The contexts of an agent that records none.
struct Unrecorded;

impl Contexts for Unrecorded {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        Context::unknown(format!(
            "{} does not record what a call was sent.",
            call.session.agent.title
        ))
    }
}
