//! A conversation as one would want to read it.
//!
//! Events become [`Part`]s once, here. A terminal, a Markdown file and a page are each written from
//! those, and decide nothing but how a part looks.

#[cfg(feature = "web")]
pub mod entries;
mod excerpt;
mod html;
mod markdown_file;
mod plan;
mod text;
mod tool;

use std::collections::HashMap;

use anstyle::Style;
use stella_sessions::model::{Call, EventKind, SubAgent, Text, Trigger};

use self::excerpt::Excerpt;
pub use self::excerpt::{diff_of, without_colour};
pub use self::text::write_parts;
use super::markdown::{self, Block};
use super::{Screen, format, incident, output, style};
use crate::commands::replay::EventRow;
use crate::query::TurnHead;

/// Sub-agents that are nested deeper are shown at the end of their turn.
const DEEPEST: usize = 8;

/// A conversation under its head.
#[derive(Debug, Default)]
pub struct Document {
    pub title: String,
    /// The lines under the title.
    pub facts: Vec<String>,
    /// The command that resumes it.
    pub resume: Option<String>,
    pub parts: Vec<Part>,
}

impl Document {
    /// The same, saying in its head how much was masked, since a file is read without our notes.
    pub(super) fn with_note_of_masked(mut self, screen: &Screen<'_>) -> Self {
        self.facts.extend(screen.masked_count().map(output::masked_note));
        self
    }
}

#[derive(Debug)]
pub enum Part {
    /// The start of a turn.
    Turn {
        address: String,
        facts: String,
    },
    /// The start of a call.
    Call {
        address: String,
        facts: String,
    },
    /// What a person typed, as it is.
    Prompt(String),
    Prose(Vec<Block>),
    Step(Step),
    Excerpt(Excerpt),
}

/// One line for a tool call, a sub-agent or an incident, and what can be opened under it.
#[derive(Debug, Default)]
pub struct Step {
    pub mark: &'static str,
    pub name: String,
    pub style: Style,
    pub subject: String,
    /// How it ended, if that is worth a word.
    pub status: String,
    pub status_style: Style,
    pub body: Vec<Part>,
    pub is_open: bool,
}

/// How much is shown without `--full`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// What was said, edits, plans and failures, and a line for anything else.
    Log,
    /// The same, with the rest closed, for a page on which it can be opened.
    Page,
    /// Also each call, the start of each result, and the work of sub-agents.
    Replay,
    /// As [`Page`](Self::Page), for a page that can ask the server for what is left out.
    #[cfg_attr(not(feature = "web"), allow(dead_code))]
    Served,
}

/// Makes the parts of a session's turns.
pub struct Composer<'a> {
    pub screen: &'a Screen<'a>,
    pub detail: Detail,
    /// The folder that paths are shown from.
    pub workspace: Option<&'a str>,
    /// The figures of a call, where calls are shown.
    pub call_facts: &'a dyn Fn(&Call) -> Option<String>,
}

/// The events of a turn that are not yet shown, by whose they are.
type Waiting<'e> = HashMap<Option<&'e str>, Vec<&'e EventRow>>;

impl Composer<'_> {
    /// What set a turn off.
    pub fn opening(&self, head: &TurnHead) -> Option<Part> {
        if let Some(text) = head.notification.as_ref().filter(|text| !text.is_empty()) {
            return Some(self.notice(style::FAINT, "notification".to_owned(), text));
        }
        let mark =
            if head.trigger == Trigger::Shell && !head.prompt.starts_with('!') { "! " } else { "" };
        (!head.prompt.is_empty()).then(|| self.prompt(&format!("{mark}{}", head.prompt)))
    }

    /// The parts for some events of one turn, with each sub-agent's under it.
    pub fn events(&self, events: &[EventRow]) -> Vec<Part> {
        let mut waiting = Waiting::new();
        for row in events {
            waiting.entry(row.actor.as_deref()).or_default().push(row);
        }
        let mut parts = self.of_actor(None, &mut waiting, 0);
        // These began in an earlier turn.
        for id in events.iter().filter_map(|row| row.actor.as_deref()) {
            if waiting.contains_key(&Some(id)) {
                parts.push(self.sub_agent(id, None, &mut waiting, 0));
            }
        }
        parts
    }

    fn of_actor<'e>(
        &self,
        actor: Option<&'e str>,
        waiting: &mut Waiting<'e>,
        depth: usize,
    ) -> Vec<Part> {
        let rows = waiting.remove(&actor).unwrap_or_default();
        self.of_each(&rows, waiting, depth).into_iter().flatten().collect()
    }

    /// The part for each of one actor's events, if it has one of its own.
    fn of_each<'e>(
        &self,
        rows: &[&'e EventRow],
        waiting: &mut Waiting<'e>,
        depth: usize,
    ) -> Vec<Option<Part>> {
        let mut edits = tool::Edits::of(rows);
        let started = rows.iter().filter_map(|row| match &row.kind {
            EventKind::SubAgent(sub) => sub.tool_call.as_deref(),
            _ => None,
        });
        let started: Vec<&str> = started.collect();
        let part = |(index, row): (usize, &&'e EventRow)| match &row.kind {
            EventKind::Call(call) => (self.call_facts)(call)
                .map(|facts| Part::Call { address: self.screen.address(&row.address), facts }),
            EventKind::Reply(note) => self.prose(note.text.as_str()),
            EventKind::Reasoning(note) => self.reasoning(note.text.as_str()),
            EventKind::Steering(it) if it.by_person => Some(self.prompt(it.text.as_str())),
            EventKind::Tool(tool) if !tool.outcome.is_error() && started.contains(&&*tool.id) => {
                None
            }
            EventKind::Tool(tool) => Some(self.tool(tool, &edits.take(index))),
            EventKind::Edit(_) => edits.is_alone(index).then(|| self.edit(row)),
            EventKind::FileChange(_) => Some(self.edit(row)),
            EventKind::SubAgent(sub) => Some(self.sub_agent(&sub.id, Some(sub), waiting, depth)),
            EventKind::UsageIncomplete(_) if !self.opens_all() => None,
            kind => self.incident(kind, self.screen.shows_all()),
        };
        rows.iter().enumerate().map(part).collect()
    }

    /// `None` for bookkeeping, of which the routine part is shown only if `all` is set.
    fn incident(&self, kind: &EventKind, all: bool) -> Option<Part> {
        let (style, what, text) = incident::describe(kind, all)?;
        Some(self.notice(style, what, text.map(Text::as_str).unwrap_or_default()))
    }

    fn sub_agent<'e>(
        &self,
        id: &'e str,
        start: Option<&SubAgent>,
        waiting: &mut Waiting<'e>,
        depth: usize,
    ) -> Part {
        let rows = waiting.get(&Some(id)).into_iter().flatten();
        let tools = rows.filter(|row| matches!(row.kind, EventKind::Tool(_))).count();
        let brief = start.map(|sub| self.clean(sub.brief.as_str())).unwrap_or_default();
        let mut body =
            Vec::from_iter((!brief.is_empty()).then(|| self.excerpt(style::PLAIN, &brief)));
        let work =
            if depth < DEEPEST { self.of_actor(Some(id), waiting, depth + 1) } else { Vec::new() };
        if work.is_empty() {
            body.extend(start.and_then(|sub| self.prose(sub.summary.as_str())));
        }
        body.extend(work);
        let end =
            start.map(|sub| sub.status.clone().unwrap_or_else(|| "no end recorded".to_owned()));
        let end = end.filter(|end| end != "completed");
        Part::Step(Step {
            mark: "⇒",
            name: self.clean(&format!(
                "sub-agent {}",
                start.and_then(|sub| sub.name.as_deref()).unwrap_or(id)
            )),
            style: style::ACCENT,
            subject: brief,
            status_style: if end.is_some() { style::WARNING } else { style::FAINT },
            status: format::dotted([end, (tools > 0).then(|| format::counted(tools, "tool call"))]),
            body,
            is_open: self.opens_all(),
        })
    }

    /// One line that stands for `body`.
    pub fn folded(&self, name: &str, body: Vec<Part>) -> Option<Part> {
        let subject = format!("{} (--full)", format::counted(body.len(), "step"));
        let (name, is_open) = (name.to_owned(), self.opens_all());
        let step = Step {
            mark: "⇒",
            name,
            style: style::FAINT,
            subject,
            body,
            is_open,
            ..Step::default()
        };
        (!step.body.is_empty()).then_some(Part::Step(step))
    }

    fn prose(&self, text: &str) -> Option<Part> {
        Some(markdown::parse(&self.clean(text)))
            .filter(|blocks| !blocks.is_empty())
            .map(Part::Prose)
    }

    fn reasoning(&self, text: &str) -> Option<Part> {
        if text.trim().is_empty() || !self.keeps_closed() {
            return None;
        }
        let words = markdown::plain(&markdown::parse(&self.clean(text)));
        let Part::Step(step) = self.notice(style::FAINT, "thinking".to_owned(), &words) else {
            return None;
        };
        Some(Part::Step(Step { mark: "~", ..step }))
    }

    /// A line for something that happened, with the start of its text.
    pub fn notice(&self, style: Style, name: String, text: &str) -> Part {
        let subject = self.clean(text);
        let is_long = subject.contains('\n') || name.len() + subject.len() > 70;
        let body = Vec::from_iter(
            (is_long && !subject.is_empty()).then(|| self.excerpt(style::FAINT, &subject)),
        );
        let is_open = self.screen.shows_all() || style == style::BAD;
        let subject = if is_open && is_long { String::new() } else { subject };
        Part::Step(Step {
            mark: "•",
            name: self.clean(&name),
            style,
            subject,
            body,
            is_open,
            ..Step::default()
        })
    }

    /// Recorded text without its colour codes and the blank lines around it, and masked if asked.
    fn clean(&self, text: &str) -> String {
        self.screen.masked(without_colour(text).trim_end().trim_start_matches('\n')).into_owned()
    }

    fn opens_all(&self) -> bool {
        self.screen.shows_all() || self.detail == Detail::Replay
    }

    /// Whether what is routine is there to be seen, open or closed.
    fn keeps_closed(&self) -> bool {
        self.screen.shows_all() || self.detail != Detail::Log
    }
}
