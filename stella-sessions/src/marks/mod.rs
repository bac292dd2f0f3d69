//! Tags and notes that a person puts on sessions, turns and calls.
//!
//! ```no_run
//! use stella_sessions::marks::Marks;
//! use stella_sessions::{Catalog, Environment, Finder, model::Depth};
//!
//! // Where the tag `bug` is now.
//! let environment = Environment::current();
//! let marks = Marks::read(&Marks::path(&environment))?;
//! let tagged = marks.tagged(&["bug".to_owned()]);
//! let finder = Finder::new(Catalog::new(environment)).only(tagged);
//! for found in &finder.found().sessions {
//!     let session = found.read(Depth::Totals);
//!     for mark in marks.of(&session) {
//!         println!("{:?} {:?}", mark.find(&session), mark.note);
//!     }
//! }
//! # Ok::<(), stella_sessions::Problem>(())
//! ```
//!
//! This crate writes nothing. To store a change, take a lock, [read](Marks::read) the file, change
//! the marks, and replace the file with [`Marks::to_json`]. If the read fails, leave the file alone.

mod anchor;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::anchor::Anchor;
use crate::copies::BRANCH;
use crate::model::Session;
use crate::records::{json, malformed, read_small, unreadable};
use crate::{Address, Environment, Problem, ProblemKind, Selection, SessionRef};

/// The fields that a later release added. They are written back as they were.
type Unknown = BTreeMap<String, serde_json::Value>;

/// The contents of a marks file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    version: u32,
    marks: Vec<Mark>,
    #[serde(flatten)]
    unknown: Unknown,
}

/// The tags and the note on one session, turn or call. One with neither is a plain bookmark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mark {
    /// The [name](crate::model::Agent::name) of the session's agent.
    pub agent: String,
    /// The [agent's id](Session::agents_id) of the session.
    pub session: String,
    /// The folder that the session was started in, as recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    turn: Option<Anchor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    call: Option<Anchor>,
    /// Its tags, in the order they were given.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Its note.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When it was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marked_at: Option<Timestamp>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Default for Marks {
    fn default() -> Self {
        Self { version: Self::VERSION, marks: Vec::new(), unknown: Unknown::new() }
    }
}

impl Marks {
    /// The version of the format that this release writes, and the newest that it reads.
    pub const VERSION: u32 = 1;

    /// Where the user's marks are: `inspect/marks.json` in `$XDG_DATA_HOME`, or else in
    /// `.local/share`. It is the same on every system, so that a copy of a home reads anywhere.
    pub fn path(environment: &Environment) -> PathBuf {
        let chosen = environment.variable("XDG_DATA_HOME").filter(|folder| folder.is_absolute());
        let data = chosen.map_or_else(|| environment.home().join(".local/share"), Path::to_owned);
        data.join("inspect").join("marks.json")
    }

    /// Reads a marks file. Where there is none, there are no marks.
    ///
    /// # Errors
    ///
    /// The file cannot be read, is malformed, or is of a newer version.
    pub fn read(file: &Path) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }

        let bytes = match read_small(file).map_err(|error| unreadable(file, &error)) {
            Err(problem) if problem.kind == ProblemKind::Missing => return Ok(Self::default()),
            other => other?,
        };
        let refused = |why: &str| Problem::new(ProblemKind::Malformed, file, why);
        // The parser would repair such text, and the next write would make that loss final.
        if str::from_utf8(&bytes).is_err() {
            return Err(refused("it is not saved as UTF-8"));
        }
        let bad = |error: serde_json::Error| malformed(file, &error).on_line(error.line() as u64);
        let Versioned { version } = json::parse_owned(&bytes).map_err(bad)?;
        if version > u64::from(Self::VERSION) {
            return Err(refused(&format!(
                "a newer release wrote it: it has version {version}, and this one reads up to {}",
                Self::VERSION
            )));
        }
        json::parse_owned(&bytes).map_err(bad)
    }

    /// The text of the file that holds these marks.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// Every mark, the oldest first.
    pub fn all(&self) -> &[Mark] {
        &self.marks
    }

    /// The marks on `session` and on its turns and calls.
    pub fn of(&self, session: &Session) -> impl Iterator<Item = &Mark> {
        self.marks.iter().filter(|mark| mark.is_in(session))
    }

    /// A test for [`Finder::only`](crate::Finder::only): whether a session, or a turn or call of
    /// it, carries any of `tags`.
    pub fn tagged(&self, tags: &[String]) -> impl Fn(&SessionRef) -> bool + Send + Sync + use<> {
        let carriers: Vec<_> = self.marks.iter().filter(|it| it.has_any(tags)).cloned().collect();
        move |found| carriers.iter().any(|mark| mark.belongs_to(found))
    }

    /// Marks `selection` with `tags`, besides any that it has, and gives the mark.
    pub fn add(&mut self, selection: Selection<'_>, tags: &[String], now: Timestamp) -> &mut Mark {
        let (session, address) = (selection.session, Some(selection.address()));
        let known = self.marks.iter().position(|mark| mark.find(session) == address);
        let index = known.unwrap_or_else(|| {
            self.marks.push(Mark::new(selection, now));
            self.marks.len() - 1
        });
        let mark = &mut self.marks[index];
        for tag in tags {
            if !mark.tags.contains(tag) {
                mark.tags.push(tag.clone());
            }
        }
        mark
    }

    /// Takes `tags` off the marks that `is_meant` accepts. A mark that is left with no tag and no
    /// note goes, and with no `tags` each goes whole. Gives those that changed, as they were.
    pub fn remove(&mut self, tags: &[String], is_meant: &dyn Fn(&Mark) -> bool) -> Vec<Mark> {
        let mut changed = Vec::new();
        self.marks.retain_mut(|mark| {
            if !(is_meant(mark) && (tags.is_empty() || mark.has_any(tags))) {
                return true;
            }
            changed.push(mark.clone());
            mark.tags.retain(|tag| !tags.contains(tag));
            !tags.is_empty() && (!mark.tags.is_empty() || mark.note.is_some())
        });
        changed
    }
}

impl Mark {
    fn new(selection: Selection<'_>, now: Timestamp) -> Self {
        let session = selection.session;
        Self {
            agent: session.agent.name.to_owned(),
            session: session.agents_id().to_owned(),
            workspace: session.workspace.as_ref().map(|it| it.to_string_lossy().into_owned()),
            turn: selection.turn.map(Anchor::of_turn),
            call: selection.call.map(Anchor::of_call),
            tags: Vec::new(),
            note: None,
            marked_at: Some(now),
            unknown: Unknown::new(),
        }
    }

    /// Whether it carries any of `tags`.
    pub fn has_any(&self, tags: &[String]) -> bool {
        self.tags.iter().any(|tag| tags.contains(tag))
    }

    /// Whether `found` is its session, or a copy of that which went its own way in another home.
    pub fn belongs_to(&self, found: &SessionRef) -> bool {
        let rest = found.id.strip_prefix(&self.session).filter(|_| found.agent.name == self.agent);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(BRANCH))
    }

    /// The address that it had when it was made. Its numbers may mean something else by now.
    pub fn marked_as(&self) -> Address {
        let number = |anchor: &Option<Anchor>| anchor.as_ref().map(|anchor| anchor.number);
        match number(&self.turn) {
            Some(turn) => Address::call(&self.session, turn, number(&self.call)),
            None => Address::session(&self.session),
        }
    }

    /// The address that its record has in `session` now, at any depth of reading. `None` if it is
    /// another session's mark, or the record is gone.
    pub fn find(&self, session: &Session) -> Option<Address> {
        if !self.is_in(session) {
            return None;
        }
        let Some(turn) = &self.turn else { return Some(Address::session(&session.id)) };
        let turn = turn.find_turn(session);
        match &self.call {
            Some(call) => Some(call.find_call(session, turn)?.address()),
            None => Some(Address::turn(&session.id, turn?.number)),
        }
    }

    fn is_in(&self, session: &Session) -> bool {
        self.session == session.agents_id() && self.agent == session.agent.name
    }
}
