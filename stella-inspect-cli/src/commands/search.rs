//! Where was this said or run?

use std::cmp::Reverse;
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stella_sessions::model::{Depth, Event, EventKind, Session, Trigger};
use stella_sessions::{Address, SessionRef};

use super::Command;
use crate::error::Result;
use crate::query::needle::Needle;
use crate::query::{Query, Request, arguments};
use crate::terminal::{Cell, Column, Render, Screen, Table};

pub const COMMAND: Command = Command::new::<SearchQuery>("search", &["rows"]);

const DEFAULT_LIMIT: usize = 50;
/// Sessions are read this many at a time, until no later one can have a recent enough hit.
const BATCH: usize = 16;
/// How many characters a snippet has before its match, and at most from there on.
const SNIPPET: (usize, usize) = (30, 130);

/// Where was this said or run? Searches prompts, replies, and tool input and output, newest first.
#[derive(Clone, Debug, clap::Args, Deserialize, schemars::JsonSchema)]
#[command(after_help = "\
Examples:
  inspect search 'connection refused' --all
  inspect search -E 'git (push|reset)' --since 7d")]
pub struct SearchQuery {
    /// What to look for; case counts only if it has a capital letter
    pub text: String,
    /// Only in this session or turn
    pub target: Option<String>,
    /// Read the text as a regular expression
    #[arg(long, short = 'E')]
    #[serde(default)]
    pub regex: bool,
}

#[derive(Debug, Serialize)]
pub struct Hits {
    pub rows: Vec<Hit>,
    /// How many older hits the sessions that were read have.
    pub omitted: usize,
    /// How many older sessions may have hits too, and were not read.
    pub omitted_sessions: usize,
}

/// One text that matches.
#[derive(Debug, Serialize)]
pub struct Hit {
    pub address: Address,
    pub agent: &'static str,
    pub at: Option<Timestamp>,
    /// `prompt`, `notification`, `reply`, `tool_input` or `tool_output`.
    pub field: &'static str,
    pub tool: Option<String>,
    /// The text around the first match, within its lines.
    pub snippet: String,
    /// The first match, as far as the snippet holds it.
    pub matched: String,
    /// How many matches the text has.
    pub matches: usize,
}

impl Query for SearchQuery {
    type Answer = Hits;

    fn answer(&self, request: &Request<'_>) -> Result<Hits> {
        let needle = Needle::new(&self.text, self.regex)?;
        let mut hits = Hits { rows: Vec::new(), omitted: 0, omitted_sessions: 0 };
        if let Some(target) = &self.target {
            let located = request.locate(target)?;
            let session = request.read(located.found, Depth::Full);
            let turn = located.focus(&session)?.turn.map(|turn| turn.number);
            let mut found = search(&session, &needle, true);
            found.retain(|hit| turn.is_none() || hit.address.turn == turn);
            hits.add(request, found);
        } else {
            request.hint_at_scope();
            hits.search_scope(request, &needle);
        }
        if hits.rows.is_empty() && !request.found().sessions.is_empty() {
            let wider = if request.filter.all { "" } else { "; --all searches every workspace" };
            request.hint(format!("nothing matches{wider}"));
        }
        Ok(hits)
    }
}

impl Hits {
    fn search_scope(&mut self, request: &Request<'_>, needle: &Needle) {
        let dated = |found| {
            let may_match = SessionRef::any_raw(found, |raw| needle.may_be_in(raw));
            may_match.then(|| (found.last_active(), found))
        };
        let sessions = &request.found().sessions;
        let mut candidates: Vec<_> = request.map(sessions, dated).into_iter().flatten().collect();
        candidates.sort_by_key(|(last_active, _)| Reverse(*last_active));
        let limit = request.limit(DEFAULT_LIMIT);
        let mut unread = &candidates[..];
        while let [(last_active, _), ..] = unread
            && self.rows.get(limit - 1).is_none_or(|oldest| oldest.at <= *last_active)
        {
            let (batch, rest) = unread.split_at(unread.len().min(BATCH.max(limit / 4)));
            let found = request.map(batch, |(_, found)| {
                let session = request.read(found, Depth::Full);
                request.window.saw(&session).then(|| search(&session, needle, false))
            });
            self.add(request, found.into_iter().flatten().flatten());
            unread = rest;
        }
        self.omitted_sessions = unread.len();
    }

    fn add(&mut self, request: &Request<'_>, hits: impl IntoIterator<Item = Hit>) {
        self.rows.extend(hits);
        self.rows.sort_by_key(|hit| Reverse(hit.at));
        self.omitted += request.cut(&mut self.rows, DEFAULT_LIMIT);
    }
}

/// The hits in one session, latest first. What it inherited is found in the session that it came
/// from, unless this is the only one searched.
fn search(session: &Session, needle: &Needle, with_inherited: bool) -> Vec<Hit> {
    let mut hits = Vec::new();
    let mut look = |address: Address, at, field, tool: Option<&str>, text: &str| {
        if let Some((range, matches)) = needle.find(text) {
            let (snippet, matched) = snippet(text, range);
            let (agent, tool) = (session.agent.name, tool.map(str::to_owned));
            hits.push(Hit { address, agent, at, field, tool, snippet, matched, matches });
        }
    };
    let turns: Vec<_> =
        if with_inherited { session.turns.iter().collect() } else { session.own_turns().collect() };
    for turn in turns.into_iter().filter(|turn| turn.trigger != Trigger::Housekeeping) {
        let address = |call| Address::call(&session.id, turn.number, call);
        let field = if turn.trigger == Trigger::Notification { "notification" } else { "prompt" };
        look(address(None), turn.started_at, field, None, turn.prompt.as_str());
        let is_searched = |(_, event): &(_, &Event)| with_inherited || !event.inherited;
        for (call, event) in turn.events_by_call().filter(is_searched) {
            let at = event.at.or(turn.started_at);
            match &event.kind {
                EventKind::Reply(note) => {
                    look(address(call), at, "reply", None, note.text.as_str())
                }
                EventKind::Steering(steering) if steering.by_person => {
                    look(address(None), at, "prompt", None, steering.text.as_str());
                }
                EventKind::Tool(tool) => {
                    let values = arguments::decode(tool.input.as_str()).into_iter();
                    let input = values.map(|(_, value)| value).collect::<Vec<_>>().join("\n");
                    look(address(call), at, "tool_input", Some(&tool.name), &input);
                    let at = tool.finished_at.or(at);
                    look(address(call), at, "tool_output", Some(&tool.name), tool.output.as_str());
                }
                _ => {}
            }
        }
    }
    hits.reverse();
    hits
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

impl Render for Hits {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.table(&self.rows());
        screen.omitted_of(&[
            (self.omitted, "older hit"),
            (self.omitted_sessions, "unsearched session"),
        ]);
    }

    fn table(&self) -> Option<Table> {
        Some(self.rows())
    }
}

impl Hits {
    fn rows(&self) -> Table {
        let mut table = Table::new([
            Column::left("ADDRESS", "address"),
            Column::left("AGENT", "agent").spare(2),
            Column::left("WHEN", "at").spare(1),
            Column::left("IN", ""),
            Column::csv("field"),
            Column::csv("tool"),
            Column::prose("TEXT", "snippet").at_least(48),
        ]);
        for hit in &self.rows {
            let place =
                hit.tool.as_ref().map(|tool| hit.field.replace("tool_", &format!("{tool} ")));
            table.row([
                Cell::address(&hit.address),
                Cell::text(hit.agent),
                Cell::time(hit.at),
                Cell::text(place.as_deref().unwrap_or(hit.field)),
                Cell::text(hit.field),
                Cell::known(hit.tool.clone()),
                Cell::text(&hit.snippet).marking(&hit.matched),
            ]);
        }
        table
    }
}
