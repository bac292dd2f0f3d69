//! Finding where something was said or run, and [which session](Ranking) was about it, with no
//! index.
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
mod passage;
mod rank;
mod scanner;
mod shortlist;
mod words;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use self::needle::Needle;
use self::passage::{Passage, passages};
pub use self::rank::{Ranked, RankedSession, Ranking};
use self::scanner::Scanned;
pub(crate) use self::scanner::scan;
use crate::model::{History, Session, Turn};
use crate::redact::Redactor;
use crate::{Address, Error, Finder, Located, Problem, Selection, SessionRef, Window};

/// Sessions are read this many at a time, until no later one can have a recent enough hit.
const BATCH: usize = 16;
/// How many characters a snippet has before its match, and at most from there on.
const SNIPPET: (usize, usize) = (30, 130);
/// How many characters of a prompt its title can come from.
const TITLE_SOURCE: usize = 1000;

/// A search of titles, prompts, replies, and tools' input and output. Case counts only if what is looked
/// for has a capital letter.
#[derive(Clone, Debug)]
pub struct Search {
    needle: Needle,
    limit: usize,
    fields: Vec<Field>,
    window: Window,
    redactor: Option<Arc<Redactor>>,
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
    /// The turn or the call that holds it; for a title, the session.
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
    /// The session's title.
    Title,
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
            Self::Title => "title",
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
        Needle::new(text, false).map(Self::new)
    }

    /// A search for a regular expression, in the syntax of the `regex` crate.
    ///
    /// # Errors
    ///
    /// If it is empty or malformed.
    pub fn regex(pattern: &str) -> Result<Self, Error> {
        Needle::new(pattern, true).map(Self::new)
    }

    fn new(needle: Needle) -> Self {
        Self {
            needle,
            limit: usize::MAX,
            fields: Vec::new(),
            window: Window::default(),
            redactor: None,
        }
    }

    /// The same, in only these sorts of text. None means all.
    #[must_use]
    pub fn only_in(self, fields: impl IntoIterator<Item = Field>) -> Self {
        Self { fields: fields.into_iter().collect(), ..self }
    }

    /// The same, in only the texts that were recorded within `window`.
    #[must_use]
    pub fn during(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// The same, in texts as `redactor` masks them, so that no snippet starts within a secret.
    #[must_use]
    pub fn redacted(self, redactor: Arc<Redactor>) -> Self {
        Self { redactor: Some(redactor), ..self }
    }

    /// The same, for only so many of the newest hits. Older sessions are then not read.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// Searches one session or turn, with what it inherited. Read it at
    /// [`Depth::Full`](crate::model::Depth::Full).
    pub fn within(&self, selection: Selection<'_>) -> Hits {
        self.in_selection(selection, &Scanned::default())
    }

    /// Reads and searches what a target names. The long texts of a large session are not held.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] if the session has no such turn or call.
    pub fn at(&self, target: Located<'_>) -> Result<Hits, Error> {
        let (session, scanned) = scanner::read(self, target.found);
        let hits = self.in_selection(target.select(&session)?, &scanned);
        Ok(Hits { problems: session.problems, ..hits })
    }

    fn in_selection(&self, selection: Selection<'_>, scanned: &Scanned) -> Hits {
        let turn = selection.turn.map(|turn| turn.number);
        let mut hits =
            Hits { rows: self.in_session(selection.session, scanned, true), ..Hits::default() };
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
                let (session, scanned) = scanner::read(self, found);
                let rows = finder
                    .window()
                    .saw(&session)
                    .then(|| self.in_session(&session, &scanned, false));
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
    fn in_session(&self, session: &Session, scanned: &Scanned, with_inherited: bool) -> Vec<Hit> {
        let hit = |address, at, field, tool: Option<&str>, found: Match| {
            let (agent, tool) = (session.agent.name, tool.map(str::to_owned));
            let Match { snippet, matched, matches } = found;
            Hit { address, agent, at, field, tool, snippet, matched, matches }
        };
        let mut title = session.title.as_deref().filter(|_| self.looks_in(Field::Title));
        let mut hits = Vec::new();
        let is_here = |turn: &&Turn| with_inherited || turn.history != History::Inherited;
        for turn in session.turns.iter().filter(is_here) {
            for passage in passages(turn, with_inherited).filter(|it| self.looks_in(it.field)) {
                let Some(found) = self.find_in(&passage, scanned) else { continue };
                // A title that was taken from a prompt is the same hit.
                if passage.field == Field::Prompt {
                    title = title.filter(|title| {
                        !passage.text.headline(TITLE_SOURCE).contains(title.trim_end_matches('…'))
                    });
                }
                let address = Address::call(&session.id, turn.number, passage.call);
                hits.push(hit(address, passage.at, passage.field, passage.tool, found));
            }
        }
        if let Some(found) = title.and_then(|title| self.find(title)) {
            let (address, at) = (Address::session(&session.id), session.updated_at);
            hits.push(hit(address, at, Field::Title, None, found));
        }
        hits.retain(|hit| self.window.contains(hit.at));
        hits.reverse();
        hits
    }

    fn looks_in(&self, field: Field) -> bool {
        self.fields.is_empty() || self.fields.contains(&field)
    }

    fn find_in(&self, passage: &Passage<'_>, scanned: &Scanned) -> Option<Match> {
        if passage.text.is_whole() || !scanned.is_used {
            return self.find(&passage.searched());
        }
        let is_json = passage.field == Field::ToolInput && passage.text.as_str().starts_with('{');
        let matches = if is_json { &scanned.as_arguments } else { &scanned.as_text };
        matches.get(&passage.text.fingerprint()).cloned()
    }

    fn find(&self, text: &str) -> Option<Match> {
        let found = self.needle.find(text)?;
        let (text, (range, matches)) = match self.redactor.as_ref().map(|it| it.mask(text)) {
            Some(Cow::Owned(masked)) => {
                let found = self.needle.find(&masked)?;
                (Cow::Owned(masked), found)
            }
            _ => (Cow::Borrowed(text), found),
        };
        let (snippet, matched) = snippet(&text, range);
        Some(Match { snippet, matched, matches })
    }
}

/// What a [`Hit`] says of its text.
#[derive(Clone, Debug)]
struct Match {
    snippet: String,
    matched: String,
    matches: usize,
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
