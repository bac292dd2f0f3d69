//! The parts of a conversation as data, which the served page draws.

use std::sync::Arc;

use anstyle::Style;
use jiff::tz::TimeZone;
use serde::Serialize;
use stella_sessions::model::EventKind;
use stella_sessions::redact::Redactor;

use super::tool::NESTED_MARK;
use super::{Composer, Detail, Part, Waiting};
use crate::commands::replay::{CallRow, EventRow};
use crate::query::summary::TurnRow;
use crate::query::{ShortNames, TurnHead};
use crate::terminal::markdown::Block;
use crate::terminal::screen::Look;
use crate::terminal::table::clip;
use crate::terminal::{Screen, style};

/// The columns that are kept of a step's subject. Its body has the rest.
const SUBJECT_WIDTH: usize = 300;

/// One thing to read.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Shown {
    /// The start of a turn.
    Turn {
        turn: Box<TurnRow>,
    },
    /// The start of a call.
    Call {
        call: Box<CallRow>,
    },
    /// What a person typed, as it is.
    Prompt {
        text: String,
    },
    Prose {
        blocks: Vec<Block>,
    },
    /// One line for a tool call, a sub-agent or an incident, and what can be opened under it.
    Step {
        name: String,
        tone: Tone,
        subject: String,
        status: String,
        status_tone: Tone,
        /// Whether a script made this tool call.
        nested: bool,
        open: bool,
        body: Vec<Shown>,
    },
    /// Lines that keep their layout. If it is `cut`, a faint line stands for those left out.
    Excerpt {
        lines: Vec<ShownLine>,
        diff: bool,
        cut: bool,
    },
}

#[derive(Debug, Serialize)]
pub struct ShownLine {
    pub tone: Tone,
    pub text: String,
}

/// How a text is coloured. In a diff, added lines are good and removed ones are bad.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Plain,
    Faint,
    Accent,
    Good,
    Warn,
    Bad,
}

impl From<Style> for Tone {
    fn from(style: Style) -> Self {
        match style {
            style::FAINT => Self::Faint,
            style::ACCENT => Self::Accent,
            style::GOOD => Self::Good,
            style::WARNING => Self::Warn,
            style::BAD => Self::Bad,
            _ => Self::Plain,
        }
    }
}

/// Makes what is shown for the events of a session.
pub struct Presenter<'a> {
    /// The folder that paths are shown from.
    pub workspace: Option<&'a str>,
    pub redactor: Option<&'a Arc<Redactor>>,
    /// Whether to show what no one said or did too: injected text, and usage that never came.
    pub detailed: bool,
    /// Whether long texts are shown whole.
    pub whole: bool,
}

impl Presenter<'_> {
    /// What set a turn off.
    pub fn opening(&self, head: &TurnHead) -> Option<Shown> {
        self.compose(|composer| composer.opening(head)).and_then(Shown::of)
    }

    /// What is shown for each of one actor's events. A sub-agent's step lacks its work.
    pub fn each(&self, rows: &[&EventRow]) -> Vec<Option<Shown>> {
        self.compose(|composer| {
            let parts = composer.of_each(rows, &mut Waiting::new(), 0);
            let shown = |(part, row): (Option<Part>, &&EventRow)| {
                let is_detail =
                    matches!(row.kind, EventKind::Injection(_) | EventKind::UsageIncomplete(_));
                let detail = || composer.incident(&row.kind, true);
                Shown::of(if is_detail && self.detailed { detail() } else { part }?)
            };
            parts.into_iter().zip(rows).map(shown).collect()
        })
    }

    /// The step of a sub-agent whose start is not in the turn.
    pub fn sub_agent(&self, id: &str) -> Option<Shown> {
        Shown::of(self.compose(|composer| composer.sub_agent(id, None, &mut Waiting::new(), 0)))
    }

    fn compose<R>(&self, work: impl FnOnce(&Composer<'_>) -> R) -> R {
        let look = Look {
            color: false,
            is_terminal: false,
            width: None,
            zone: TimeZone::UTC,
            full: self.whole,
            redactor: self.redactor.cloned(),
        };
        let names = ShortNames::new(Vec::new());
        let (screen, workspace) = (&Screen::new(&look, &names), self.workspace);
        work(&Composer { screen, detail: Detail::Served, workspace, call_facts: &|_| None })
    }
}

impl Shown {
    /// `None` for the start of a turn or a call, which the page has in figures.
    fn of(part: Part) -> Option<Self> {
        Some(match part {
            Part::Turn { .. } | Part::Call { .. } => return None,
            Part::Prompt(text) => Self::Prompt { text },
            Part::Prose(blocks) => Self::Prose { blocks },
            Part::Step(step) => Self::Step {
                name: step.name,
                tone: step.style.into(),
                subject: clip(step.subject, SUBJECT_WIDTH),
                status: step.status,
                status_tone: step.status_style.into(),
                nested: step.mark == NESTED_MARK,
                open: step.is_open,
                body: step.body.into_iter().filter_map(Self::of).collect(),
            },
            Part::Excerpt(excerpt) => {
                let line = |(style, text): (Style, _)| ShownLine { tone: style.into(), text };
                let lines = excerpt.lines.into_iter().map(line).collect();
                Self::Excerpt { lines, diff: excerpt.is_diff, cut: excerpt.is_cut }
            }
        })
    }
}
