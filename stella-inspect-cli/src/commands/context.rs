//! What was one call sent?

use serde::{Deserialize, Serialize};
use stella_sessions::context::{Message, Part, Role, ToolDefinition};
use stella_sessions::model::{Depth, Fidelity};

use super::replay::CallRow;
use super::{Command, replay};
use crate::error::Result;
use crate::query::{Coordinates, Query, Request};
use crate::terminal::{Cell, Render, Screen, format, heads, style};

pub const COMMAND: Command = Command::reached_by_target::<ContextQuery>("context", &["messages"]);

/// What one call was sent: its messages in order, and how far they can be trusted.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
pub struct ContextQuery {
    /// The call: SESSION:TURN:CALL. A session or a turn means its last call
    pub target: String,
    /// The part of the context to give
    #[serde(default)]
    pub only: Only,
    #[serde(flatten)]
    pub coordinates: Coordinates,
}

/// A part of a context.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Only {
    #[default]
    All,
    System,
    User,
    Assistant,
    Tool,
    Tools,
}

impl Only {
    pub fn part(self) -> Part {
        match self {
            Self::All => Part::Messages,
            Self::System => Part::Role(Role::System),
            Self::User => Part::Role(Role::User),
            Self::Assistant => Part::Role(Role::Assistant),
            Self::Tool => Part::Role(Role::Tool),
            Self::Tools => Part::Tools,
        }
    }

    /// The part in words.
    pub fn scope(self) -> String {
        match self.part() {
            Part::Role(role) => format!("{} messages", role.as_str()),
            Part::Tools => "tool definitions".to_owned(),
            _ => "all messages".to_owned(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Sent {
    #[serde(flatten)]
    pub call: CallRow,
    pub agent: &'static str,
    pub execution_id: Option<i64>,
    pub scope: String,
    pub fidelity: Fidelity,
    /// Whether every block is proved by its digest.
    pub verified: bool,
    /// What is missing or unproved.
    pub notes: Vec<String>,
    pub unresolved: Vec<String>,
    pub digest_mismatches: Vec<String>,
    pub journal_era: Option<&'static str>,
    pub digest_mismatch_severity: &'static str,
    pub system_recorded: bool,
    /// The names of the tools on offer, if they are recorded.
    pub tool_names: Option<Vec<String>>,
    /// Their definitions, if those were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<ToolDefinition>>,
    pub messages: Vec<Message>,
}

impl Query for ContextQuery {
    type Answer = Sent;

    fn answer(&self, request: &Request<'_>) -> Result<Sent> {
        self.coordinates.check(Some(&self.target))?;
        let (located, session, mut contexts) =
            request.open_call(Some(&self.target), Depth::Totals)?;
        let call = self.coordinates.call(&located.select(&session)?, &mut *contexts)?;
        let mut context = contexts.rebuild(call);
        request.report(context.problems.drain(..));
        context.narrow(self.only.part(), call);
        let names = |tools: &Vec<ToolDefinition>| tools.iter().map(|t| t.name.clone()).collect();
        Ok(Sent {
            call: CallRow::of(call, request.prices()),
            agent: session.agent.name,
            execution_id: call.turn.execution,
            scope: self.only.scope(),
            fidelity: context.fidelity,
            verified: context.fidelity == Fidelity::Exact,
            journal_era: context.rewrites_recorded.map(|recorded| match recorded {
                true => "compaction_journaled",
                false => "compaction_unjournaled",
            }),
            digest_mismatch_severity: match context.rewrites_recorded {
                _ if context.digest_mismatches.is_empty() => "none",
                Some(false) => "compaction",
                _ => "integrity",
            },
            notes: context.notes,
            unresolved: context.unresolved,
            digest_mismatches: context.digest_mismatches,
            system_recorded: context.system_recorded,
            tool_names: context.tools.as_ref().map(names),
            tools: context.tools.filter(|_| self.only == Only::Tools),
            messages: context.messages,
        })
    }
}

/// The lines of one message that are shown without `--full`.
const MESSAGE_LINES: usize = 60;

impl Render for Sent {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.cells(&replay::call_cells(&self.call));
        let count = match &self.tools {
            Some(tools) => format::counted(tools.len(), "tool definition"),
            None => format::counted(self.messages.len(), "message"),
        };
        let offered = self.tool_names.as_ref().filter(|_| self.tools.is_none());
        let offered = offered.map(|tools| format::counted(tools.len(), "tool") + " (--only tools)");
        screen.cells(&[
            heads::fidelity(self.fidelity),
            Cell::text(format::dotted([Some(count), offered])),
        ]);
        self.notes.iter().for_each(|note| screen.wrapped(style::FAINT, note));
        let messages = self.messages.iter().map(|m| (m.role.as_str(), m.content.as_str()));
        let tools = self.tools.iter().flatten().map(|t| (t.name.as_str(), t.definition.as_str()));
        for (heading, body) in messages.chain(tools) {
            screen.newline();
            screen.line(style::ACCENT.bold(), format!("── {heading} ──"));
            screen.block("", style::PLAIN, body, MESSAGE_LINES);
        }
        screen.suggest(format!(
            "what changed: inspect {} --diff",
            screen.address(&self.call.address)
        ));
    }
}
