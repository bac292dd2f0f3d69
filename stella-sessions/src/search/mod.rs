//! Finding where something was said or run, with no index.
//!
//! ```no_run
//! use stella_sessions::search::Search;
//! use stella_sessions::{Catalog, Environment, Finder};
//!
//! let finder = Finder::new(Catalog::new(Environment::current()));
//! for hit in Search::text("connection refused")?.limit(10).across(&finder).rows {
//!     println!("{} {}", hit.address, hit.snippet.escape_debug());
//! }
//! # Ok::<(), stella_sessions::Error>(())
//! ```

mod needle;

use std::cmp::Reverse;
use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;

use self::needle::Needle;
use crate::model::{Depth, Event, EventKind, History, Session, Trigger};
use crate::{Address, Error, Finder, Problem, Selection, SessionRef};

/// Sessions are read this many at a time, until no later one can have a recent enough hit.
const BATCH: usize = 16;
/// How many characters a snippet has before its match, and at most from there on.
const SNIPPET: (usize, usize) = (30, 130);

/// A search of prompts, replies, and tools' input and output. Case counts only if what is looked
/// for has a capital letter.
#[derive(Debug)]
pub struct Search {
    needle: Needle,
    limit: usize,
}

/// What a search found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hits {
    /// The hits, newest first.
    pub rows: Vec<Hit>,
    /// How many older hits the sessions that were read have.
    pub omitted: usize,
    /// How many older sessions may have hits too, and were not read.
    pub omitted_sessions: usize,
    /// What could not be read of the sessions that were.
    pub problems: Vec<Problem>,
}

/// One text that matches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The turn or the call that holds it.
    pub address: Address,
    /// The agent's name.
    pub agent: &'static str,
    /// When it was recorded.
    pub at: Option<Timestamp>,
    /// What sort of text it is.
    pub field: Field,
    /// The tool whose input or output it is.
    pub tool: Option<String>,
    /// The text around the first match, within its lines.
    pub snippet: String,
    /// The first match, as far as the snippet holds it.
    pub matched: String,
    /// How many matches the text has.
    pub matches: usize,
}

/// A sort of text that is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Field {
    /// What a person typed, to start a turn or during one.
    Prompt,
    /// What started a turn, where no person typed it.
    Notification,
    /// The model's prose.
    Reply,
    /// A tool call's arguments.
    ToolInput,
    /// A tool call's result.
    ToolOutput,
}

impl Field {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Notification => "notification",
            Self::Reply => "reply",
            Self::ToolInput => "tool_input",
            Self::ToolOutput => "tool_output",
        }
    }
}

impl Search {
    /// A search for this very text.
    ///
    /// # Errors
    ///
    /// If it is empty.
    pub fn text(text: &str) -> Result<Self, Error> {
        Ok(Self { needle: Needle::new(text, false)?, limit: usize::MAX })
    }

    /// A search for a regular expression, in the syntax of the `regex` crate.
    ///
    /// # Errors
    ///
    /// If it is empty or malformed.
    pub fn regex(pattern: &str) -> Result<Self, Error> {
        Ok(Self { needle: Needle::new(pattern, true)?, limit: usize::MAX })
    }

    /// The same, for only so many of the newest hits. Older sessions are then not read.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// Searches one session or turn, with what it inherited. Read it at [`Depth::Full`].
    pub fn within(&self, selection: Selection<'_>) -> Hits {
        let turn = selection.turn.map(|turn| turn.number);
        let mut hits = Hits { rows: self.in_session(selection.session, true), ..Hits::default() };
        hits.rows.retain(|hit| turn.is_none() || hit.address.turn == turn);
        hits.keep_newest(self.limit);
        hits
    }

    /// Searches the sessions in scope. What one inherited is found in the session that it came from.
    pub fn across(&self, finder: &Finder) -> Hits {
        let dated = |found| {
            let may_match = SessionRef::any_raw(found, |raw| self.needle.may_be_in(raw));
            may_match.then(|| (found.last_active(), found))
        };
        let mut candidates: Vec<_> =
            finder.map(&finder.found().sessions, dated).into_iter().flatten().collect();
        candidates.sort_by_key(|(last_active, _)| Reverse(*last_active));

        let (mut hits, mut unread) = (Hits::default(), &candidates[..]);
        while let [(last_active, _), ..] = unread
            && hits.rows.get(self.limit - 1).is_none_or(|oldest| oldest.at <= *last_active)
        {
            let (batch, rest) = unread.split_at(unread.len().min(BATCH.max(self.limit / 4)));
            let each = finder.map(batch, |(_, found)| {
                let session = found.read(Depth::Full);
                let rows = finder.window().saw(&session).then(|| self.in_session(&session, false));
                (rows.unwrap_or_default(), session.problems)
            });
            for (rows, problems) in each {
                hits.rows.extend(rows);
                hits.problems.extend(problems);
            }
            hits.keep_newest(self.limit);
            unread = rest;
        }
        hits.omitted_sessions = unread.len();
        hits
    }

    /// The hits in one session, latest first.
    fn in_session(&self, session: &Session, with_inherited: bool) -> Vec<Hit> {
        let mut hits = Vec::new();
        let mut look = |address: Address, at, field, tool: Option<&str>, text: &str| {
            if let Some((range, matches)) = self.needle.find(text) {
                let (snippet, matched) = snippet(text, range);
                let (agent, tool) = (session.agent.name, tool.map(str::to_owned));
                hits.push(Hit { address, agent, at, field, tool, snippet, matched, matches });
            }
        };
        for turn in &session.turns {
            let is_elsewhere = turn.history == History::Inherited && !with_inherited;
            if is_elsewhere || turn.trigger == Trigger::Housekeeping {
                continue;
            }
            let address = |call| Address::call(&session.id, turn.number, call);
            let is_typed = turn.trigger != Trigger::Notification;
            let field = if is_typed { Field::Prompt } else { Field::Notification };
            look(address(None), turn.started_at, field, None, turn.prompt.as_str());
            let is_searched = |(_, event): &(_, &Event)| with_inherited || !event.inherited;
            for (call, event) in turn.events_by_call().filter(is_searched) {
                let at = event.at.or(turn.started_at);
                match &event.kind {
                    EventKind::Reply(note) => {
                        look(address(call), at, Field::Reply, None, note.text.as_str());
                    }
                    EventKind::Steering(steering) if steering.by_person => {
                        look(address(None), at, Field::Prompt, None, steering.text.as_str());
                    }
                    EventKind::Tool(tool) => {
                        let values = tool.arguments().into_iter().map(|(_, value)| value);
                        let (name, input) = (Some(&*tool.name), Vec::from_iter(values).join("\n"));
                        look(address(call), at, Field::ToolInput, name, &input);
                        let at = tool.finished_at.or(at);
                        look(address(call), at, Field::ToolOutput, name, tool.output.as_str());
                    }
                    _ => {}
                }
            }
        }
        hits.reverse();
        hits
    }
}

impl Hits {
    fn keep_newest(&mut self, limit: usize) {
        self.rows.sort_by_key(|hit| Reverse(hit.at));
        self.omitted += self.rows.len().saturating_sub(limit);
        self.rows.truncate(limit);
    }
}

/// The text around `found` within its lines, and the part of the match that is in it.
fn snippet(text: &str, found: Range<usize>) -> (String, String) {
    let line_start = text[..found.start].rfind('\n').map_or(0, |at| at + 1);
    let line_end = text[found.end..].find('\n').map_or(text.len(), |at| found.end + at);
    let before = text[line_start..found.start].char_indices().rev().nth(SNIPPET.0 - 1);
    let start = before.map_or(line_start, |(at, _)| line_start + at);
    let after = text[found.start..line_end].char_indices().nth(SNIPPET.1);
    let end = after.map_or(line_end, |(at, _)| found.start + at);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    let shown =
        format!("{}{}{}", mark(start > line_start), &text[start..end], mark(end < line_end));
    (shown, text[found.start..found.end.min(end)].to_owned())
}
