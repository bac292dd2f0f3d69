//! Marks as replies show them.

use jiff::Timestamp;
use serde::Serialize;
use stella_sessions::marks::{Mark, Marks};
use stella_sessions::model::Session;
use stella_sessions::{Address, Problem};

use super::{Machine, Request};
use crate::error::{Error, Result};

const LABEL_CHARS: usize = 240;

/// A mark, where its record is now.
#[derive(Clone, Debug, Serialize)]
pub struct MarkRow {
    /// That of its session, if its record is not found.
    pub address: Address,
    pub agent: String,
    pub tags: Vec<String>,
    pub note: Option<String>,
    /// The title of its session, or the start of its turn's prompt.
    pub label: Option<String>,
    pub found: bool,
    /// The address that it had when it was made.
    pub marked_as: Address,
    pub marked_at: Option<Timestamp>,
}

impl MarkRow {
    /// `session` is the mark's, unless that is gone.
    pub fn of(mark: &Mark, session: Option<&Session>) -> Self {
        let address = session.and_then(|session| mark.find(session));
        let label = session.zip(address.as_ref()).and_then(|(session, at)| match at.turn {
            Some(turn) => Some(session.turn(turn)?.prompt.headline(LABEL_CHARS)),
            None => session.title.clone(),
        });
        Self {
            found: address.is_some(),
            address: address.unwrap_or_else(|| Address::session(&mark.session)),
            agent: mark.agent.clone(),
            tags: mark.tags.clone(),
            note: mark.note.clone(),
            label,
            marked_as: mark.marked_as(),
            marked_at: mark.marked_at,
        }
    }
}

impl Request<'_> {
    /// The marks on `session` and on its turns and calls, in the order of their addresses. A marks
    /// file that cannot be read is a problem of the reply.
    pub fn marks_of(&self, session: &Session) -> Vec<MarkRow> {
        let marks = self.marks.get_or_init(|| {
            Marks::read(&self.machine.marks_file()).unwrap_or_else(|problem| {
                self.report([problem]);
                Marks::default()
            })
        });
        let mut rows: Vec<_> = marks.of(session).map(|it| MarkRow::of(it, Some(session))).collect();
        rows.sort_by(|a, b| a.address.cmp(&b.address));
        rows
    }
}

/// The tags as they were typed, without the spaces around them or the `#` that lists show.
/// It refuses an empty one.
pub fn tidy_tags(typed: &[String]) -> Result<Vec<String>> {
    let tidy = |tag: &String| match tag.trim().trim_start_matches('#') {
        "" => Err(Error::usage("a tag cannot be empty")),
        tag => Ok(tag.to_owned()),
    };
    typed.iter().map(tidy).collect()
}

/// The marks in the user's file, for an answer that cannot do without them.
pub fn stored(machine: &Machine) -> Result<Marks> {
    Marks::read(&machine.marks_file()).map_err(unreadable)
}

/// The error for a marks file that cannot be read.
pub fn unreadable(problem: Problem) -> Error {
    Error::failed(format!("cannot read the marks: {problem}"))
        .hint("the file was left as it is; mend it, or move it away to start afresh")
}
