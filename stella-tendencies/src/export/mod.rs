//! Sessions as flat tables for a database, or as OpenTelemetry traces.
//!
//! ```no_run
//! use stella_sessions::{Catalog, Environment, Scope, Window};
//! use stella_tendencies::Prices;
//! use stella_tendencies::export::{Exporter, Format};
//!
//! let found = Catalog::new(Environment::current()).discover(&Scope::All);
//! Exporter::new(Format::Tables, &Prices::embedded()).run(
//!     &found.sessions,
//!     Window::default(),
//!     |found, depth| found.read(depth),
//!     |_, files| {
//!         let mut calls = files.iter().filter(|file| file.table() == "calls");
//!         calls.try_for_each(|file| file.write_to(&mut std::io::stdout().lock()))
//!     },
//! )?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Every row has a `key` that is the same in every export of its record, on any machine, and a
//! `revision` that grows with its session. Keep the highest revision of each key, and nothing
//! counts twice. Each file holds the rows of one session, so a later export replaces it whole.

mod key;
mod otlp;
mod rows;
mod spans;
mod walk;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io};

use jiff::civil::Date;
use serde::Deserialize;
use stella_sessions::model::{Depth, Session};
use stella_sessions::{SessionRef, Window, map_parallel};

use self::rows::{CallRow, ChangeRow, SessionRow, ToolRow, TurnRow};
pub use self::rows::{ChangedFile, TurnChanges};
use crate::{Prices, once};

/// The version of the tables and of the traces' own attributes. Within a version, columns are only
/// added, and keys are made in the same way.
pub const VERSION: u32 = 1;

/// What an export is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// JSON lines, in the tables `sessions`, `turns`, `calls`, `tool_calls` and `file_changes`.
    Tables,
    /// OTLP's JSON with the GenAI conventions, one request to a line, in `traces`.
    Otlp,
}

type Mask<'a> = &'a (dyn Fn(&str) -> Cow<'_, str> + Sync);
type Changes<'a> = &'a (dyn Fn(&Session) -> HashMap<u32, TurnChanges> + Sync);

/// Turns sessions into the [`File`]s of an export.
#[derive(Clone, Copy)]
pub struct Exporter<'a> {
    format: Format,
    prices: &'a Prices,
    text: bool,
    mask: Option<Mask<'a>>,
    changes: Option<Changes<'a>>,
}

impl<'a> Exporter<'a> {
    /// An exporter of figures, ids and names, and of no text that a person or a model wrote.
    pub fn new(format: Format, prices: &'a Prices) -> Self {
        Self { format, prices, text: false, mask: None, changes: None }
    }

    /// The same, with titles, prompts, replies, and the arguments and results of tools.
    #[must_use]
    pub fn with_text(self) -> Self {
        Self { text: true, ..self }
    }

    /// The same, passing every text, path and name through `mask`.
    #[must_use]
    pub fn with_mask(self, mask: &'a (dyn Fn(&str) -> Cow<'_, str> + Sync)) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// The same, with the table `file_changes`. `changes` says what each turn did, by its number.
    #[must_use]
    pub fn with_changes(
        self,
        changes: &'a (dyn Fn(&Session) -> HashMap<u32, TurnChanges> + Sync),
    ) -> Self {
        Self { changes: Some(changes), ..self }
    }

    /// Hands `deliver` the files of each session that was active in `window`, with
    /// [each call once](crate::once). The file of the table `sessions` comes first. Traces leave
    /// out a session that has no time at all.
    ///
    /// `read` gives a session at a depth, or deeper. Sessions are read in parallel, and only one a
    /// thread is in memory at a time. The results are in the same order on every run.
    ///
    /// # Errors
    ///
    /// The first of `deliver`, after which no more sessions are read.
    pub fn run<R: Send, E: Send>(
        &self,
        sessions: &[SessionRef],
        window: Window,
        read: impl Fn(&SessionRef, Depth) -> Session + Sync,
        deliver: impl Fn(&Session, &[File<'_>]) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        let mut active = once::plan(sessions, window, &|found| read(found, Depth::Totals));
        active.sort_by_key(|(found, _)| (found.agent.name, &found.id, found.files()));
        // One id can lie in two folders, and neither copy may replace the other's files.
        let copies =
            active.chunk_by(|(a, _), (b, _)| (a.agent.name, &a.id) == (b.agent.name, &b.id));
        let numbered: Vec<_> = copies.flat_map(|same| same.iter().zip(1..)).collect();
        let has_failed = AtomicBool::new(false);
        let results = map_parallel(&numbered, |((found, elsewhere), copy)| {
            (!has_failed.load(Ordering::Relaxed)).then(|| {
                let mut session = read(found, if self.text { Depth::Full } else { Depth::Outline });
                once::mark(&mut session, Window::default(), elsewhere);
                let result = deliver(&session, &self.files(&session, *copy));
                has_failed.fetch_or(result.is_err(), Ordering::Relaxed);
                result
            })
        });
        results.into_iter().flatten().collect()
    }

    fn files<'s>(&self, session: &'s Session, copy: u32) -> Vec<File<'s>> {
        let changes = self.changes.filter(|_| self.format == Format::Tables);
        let changes = changes.map(|changes| changes(session)).unwrap_or_default();
        let (row, parts) = walk::session(self, session, &changes);
        let key = key::Keys::new(session).session(&session.id);
        let name = if copy == 1 { key.to_string() } else { format!("{key}-{copy}") };
        let revision = row.head.revision;
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        let mut add = |line: Line<'s>| lines.entry(line.place()).or_default().push(line);
        if self.format == Format::Otlp {
            let requests = parts.into_iter().flat_map(|part| spans::requests(&row, part));
            requests.for_each(|(day, request)| add(Line::Traces(day, request)));
        } else {
            add(Line::Session(Box::new(row)));
            for part in parts {
                part.turn.into_iter().for_each(|row| add(Line::Turn(Box::new(row))));
                part.calls.into_iter().for_each(|row| add(Line::Call(Box::new(row))));
                part.tools.into_iter().for_each(|row| add(Line::Tool(Box::new(row))));
                part.changes.into_iter().for_each(|row| add(Line::Change(Box::new(row))));
            }
        }
        let file = |((table, day), lines)| File { table, day, name: name.clone(), revision, lines };
        let mut files: Vec<_> = lines.into_iter().map(file).collect();
        files.sort_by_key(|file| file.table != SESSIONS);
        files
    }
}

impl fmt::Debug for Exporter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Exporter");
        fields.field("format", &self.format).field("text", &self.text).finish_non_exhaustive()
    }
}

const SESSIONS: &str = "sessions";

/// What one session has in one table on one day.
#[derive(Debug)]
pub struct File<'s> {
    table: &'static str,
    day: Option<Date>,
    name: String,
    revision: i64,
    lines: Vec<Line<'s>>,
}

impl File<'_> {
    /// Its table, or `traces`.
    pub fn table(&self) -> &'static str {
        self.table
    }

    /// The day in UTC; `None` for what has no time.
    pub fn day(&self) -> Option<Date> {
        self.day
    }

    /// Where it belongs in an export, with `/` between the parts: `TABLE/day=DAY/SESSION_KEY.jsonl`.
    pub fn path(&self) -> String {
        let day = self.day.map_or("__HIVE_DEFAULT_PARTITION__".to_owned(), |day| day.to_string());
        format!("{}/day={day}/{}.jsonl", self.table, self.name)
    }

    /// How many rows or spans it holds.
    pub fn rows(&self) -> usize {
        let rows = |line: &Line<'_>| match line {
            Line::Traces(_, request) => request.spans(),
            _ => 1,
        };
        self.lines.iter().map(rows).sum()
    }

    /// Writes its lines.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_to(&self, out: &mut dyn io::Write) -> io::Result<()> {
        self.lines.iter().try_for_each(|line| {
            match line {
                Line::Session(row) => serde_json::to_writer(&mut *out, row),
                Line::Turn(row) => serde_json::to_writer(&mut *out, row),
                Line::Call(row) => serde_json::to_writer(&mut *out, row),
                Line::Tool(row) => serde_json::to_writer(&mut *out, row),
                Line::Change(row) => serde_json::to_writer(&mut *out, row),
                Line::Traces(_, request) => serde_json::to_writer(&mut *out, request),
            }?;
            out.write_all(b"\n")
        })
    }

    /// Whether its session may replace an earlier export, given the `first_line` of the file that
    /// is at its [path](Self::path). A line that tells nothing is no obstacle.
    ///
    /// # Errors
    ///
    /// That file has more of the session, or is of a newer version.
    pub fn may_replace(&self, first_line: &[u8]) -> Result<(), Newer> {
        match serde_json::from_slice(first_line) {
            Ok(Stamp { schema_version, .. }) if schema_version > VERSION => {
                Err(Newer::Version(schema_version))
            }
            Ok(Stamp { revision, .. }) if revision > self.revision => Err(Newer::Revision),
            _ => Ok(()),
        }
    }
}

/// What a row says of its own age.
#[derive(Deserialize)]
struct Stamp {
    schema_version: u32,
    #[serde(default)]
    revision: i64,
}

/// Why an earlier export is not to be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Newer {
    /// It was made from a longer copy of the session.
    #[error("it holds a longer copy of the session")]
    Revision,
    /// A later release wrote it, in this version of the format.
    #[error("a newer release wrote it: it has version {0}, and this one writes {VERSION}")]
    Version(u32),
}

#[derive(Debug)]
enum Line<'s> {
    Session(Box<SessionRow<'s>>),
    Turn(Box<TurnRow<'s>>),
    Call(Box<CallRow<'s>>),
    Tool(Box<ToolRow<'s>>),
    Change(Box<ChangeRow>),
    Traces(Date, otlp::Request<'s>),
}

impl Line<'_> {
    fn place(&self) -> (&'static str, Option<Date>) {
        match self {
            Self::Session(row) => (SESSIONS, row.head.day),
            Self::Turn(row) => ("turns", row.head.day),
            Self::Call(row) => ("calls", row.head.day),
            Self::Tool(row) => ("tool_calls", row.head.day),
            Self::Change(row) => ("file_changes", row.head.day),
            Self::Traces(day, _) => ("traces", Some(*day)),
        }
    }
}
