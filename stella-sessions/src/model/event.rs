//! The one vocabulary of things that happen in a turn.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::{BudgetDenial, Call, Compaction, Fallback, Incident, Loop, Retry};
use super::{Checkpoint, Edit, Sighting, Text, ToolCall, Verdict};

/// Something that happened, and where it is written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// When it was recorded.
    pub at: Option<Timestamp>,
    /// Where it was recorded.
    pub origin: Origin,
    /// The [`SubAgent::id`] of the sub-agent whose event it is; `None` for the session's own agent.
    pub actor: Option<Arc<str>>,
    /// Whether it was copied from, or belongs to, another session, which is where it counts.
    pub inherited: bool,
    /// What happened.
    pub kind: EventKind,
    /// The agent's own account of it, if it keeps [such accounts](super::Fact::TurnReports).
    pub report: Option<Box<super::EventReport>>,
}

impl Event {
    /// An event of the session's own agent.
    pub fn new(at: Option<Timestamp>, origin: Origin, kind: EventKind) -> Self {
        Self { at, origin, actor: None, inherited: false, kind, report: None }
    }

    /// The call, if this event is one.
    pub fn call(&self) -> Option<&Call> {
        match &self.kind {
            EventKind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The texts in it that a [`Depth`](super::Depth) can cut, apart from the contents of files.
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        use EventKind as Kind;
        let (first, second) = match &self.kind {
            Kind::Reply(note)
            | Kind::Reasoning(note)
            | Kind::Injection(note)
            | Kind::Note(note) => (Some(&note.text), None),
            Kind::Tool(tool) => (Some(&tool.input), Some(&tool.output)),
            Kind::SubAgent(sub) => (Some(&sub.brief), Some(&sub.summary)),
            Kind::Steering(steering) => (Some(&steering.text), None),
            Kind::Retry(retry) | Kind::RetriesExhausted(retry) => (Some(&retry.reason), None),
            Kind::UsageIncomplete(incident)
            | Kind::SpeculationDiscarded(incident)
            | Kind::Interrupt(incident)
            | Kind::Disturbance(incident)
            | Kind::Error(incident) => (Some(&incident.reason), None),
            Kind::Loop(found) => (Some(&found.evidence), None),
            Kind::Compaction(compaction) => (Some(&compaction.summary), None),
            Kind::Policy(verdict) => (Some(&verdict.outcome), None),
            Kind::ProviderFallback(fallback) => (Some(&fallback.reason), None),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The tool call, if this event is one.
    pub fn tool(&self) -> Option<&ToolCall> {
        match &self.kind {
            EventKind::Tool(tool) => Some(tool),
            _ => None,
        }
    }
}

/// What happened. It serialises as the payload's fields beside a `type`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A request to a model. It comes before the events that its reply holds.
    Call(Box<Call>),
    /// The model's prose.
    Reply(Note),
    /// The model's reasoning, or the summary of it that can be read.
    Reasoning(Note),
    /// A tool call and its result.
    Tool(Box<ToolCall>),
    /// A message that arrived in mid-turn.
    Steering(Steering),
    /// Text that the agent's program added to the conversation, which no person typed.
    Injection(Note),
    /// The start of a sub-agent, with how it ended. Its events follow, marked with its id.
    SubAgent(Box<SubAgent>),
    /// A request failed and was sent again.
    Retry(Retry),
    /// A request failed for good.
    RetriesExhausted(Retry),
    /// A request ended before its usage arrived.
    UsageIncomplete(Incident),
    /// The agent found itself in a loop.
    Loop(Box<Loop>),
    /// Work was refused for want of budget.
    BudgetDenied(BudgetDenial),
    /// The context was made smaller.
    Compaction(Box<Compaction>),
    /// A policy engine ruled.
    Policy(Box<Verdict>),
    /// A tool call that was started early was thrown away.
    SpeculationDiscarded(Incident),
    /// The agent switched provider.
    ProviderFallback(Box<Fallback>),
    /// A person stopped the turn.
    Interrupt(Incident),
    /// The agent reported an error of its own.
    Error(Incident),
    /// A snapshot of the workspace found a file changed.
    FileChange(Box<FileChange>),
    /// An editing tool changed a file.
    Edit(Box<Edit>),
    /// A tool read a whole file.
    Sighting(Box<Sighting>),
    /// The agent kept copies of files.
    Checkpoint(Box<Checkpoint>),
    /// Something other than a tool changed files, or may have: a hook ran, or the agent found a
    /// file changed. Ahead of a turn's first call, it tells of the time before the turn.
    Disturbance(Incident),
    /// Anything else worth a line in a replay, such as a goal's verdict.
    Note(Note),
}

/// The record that an event was read from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Origin {
    /// The transcript or database.
    pub path: Arc<Path>,
    /// The line of a transcript, from 1.
    pub line: Option<u64>,
    /// The row of a database: its execution, and its sequence number there.
    pub row: Option<(i64, i64)>,
    /// The row of a database, by its table and key.
    pub key: Option<Arc<RowKey>>,
}

impl Origin {
    /// A whole file.
    pub fn file(path: &Arc<Path>) -> Self {
        Self { path: Arc::clone(path), line: None, row: None, key: None }
    }

    /// A line of a transcript.
    pub fn line(path: &Arc<Path>, line: u64) -> Self {
        Self { line: Some(line), ..Self::file(path) }
    }

    /// A row of a database that is keyed by an execution and a sequence number.
    pub fn row(path: &Arc<Path>, execution: i64, seq: i64) -> Self {
        Self { row: Some((execution, seq)), ..Self::file(path) }
    }

    /// The row of a database's `table` that has this key.
    pub fn key(path: &Arc<Path>, table: &'static str, key: impl Into<String>) -> Self {
        Self { key: Some(Arc::new(RowKey { table, key: key.into() })), ..Self::file(path) }
    }
}

/// A row of a database. It displays as its table and its key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct RowKey {
    /// The table.
    pub table: &'static str,
    /// What tells the row from the table's others.
    pub key: String,
}

impl fmt::Display for RowKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.table, self.key)
    }
}

/// A piece of text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// What sort of text it is, in the agent's word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The text.
    pub text: Text,
}

impl Note {
    /// Text with no label.
    pub fn new(text: Text) -> Self {
        Self { label: None, text }
    }

    /// Text of a named sort.
    pub fn labelled(label: impl Into<String>, text: Text) -> Self {
        Self { label: Some(label.into()), text }
    }
}

/// A message that arrived while a turn ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Steering {
    /// The message.
    pub text: Text,
    /// Whether a person typed it, rather than a loop detector.
    pub by_person: bool,
}

/// A sub-agent that a turn started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SubAgent {
    /// What its events carry as their [actor](Event::actor). Unique within the session.
    pub id: String,
    /// Its type or nickname.
    pub name: Option<String>,
    /// The id of the tool call that started it.
    pub tool_call: Option<String>,
    /// What it was asked to do.
    pub brief: Text,
    /// How it ended, in the agent's word; `None` if no end is recorded.
    pub status: Option<String>,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// What it reported.
    pub summary: Text,
}

/// One file that a snapshot of the workspace found changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// The path within the workspace.
    pub path: String,
    /// What happened to it.
    pub kind: ChangeKind,
    /// The lines added, by the agent's count.
    pub added: Option<u64>,
    /// The lines removed, by the agent's count.
    pub removed: Option<u64>,
    /// The abbreviated git blob ids before and after.
    #[serde(skip)]
    pub blobs: Option<(String, String)>,
    /// The agent's own patch of it, which can have lost carriage returns or its end.
    #[serde(skip)]
    pub patch: Option<Text>,
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It appeared.
    Added,
    /// Its content or mode changed.
    #[default]
    Modified,
    /// It went.
    Deleted,
}
