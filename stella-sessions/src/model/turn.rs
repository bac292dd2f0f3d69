//! What one prompt or notification set off.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::{Call, Event, Origin, Text, ToolCall, Use};

/// What one prompt or notification set off. For Stella, an execution.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Turn {
    /// Its place in the session, from 1, whatever its [`history`](Self::history).
    pub number: u32,
    /// The agent's own id of it.
    pub id: Option<String>,
    /// Its execution id in Stella's store, which also works as its address.
    pub execution: Option<i64>,
    /// The number of its mark in Stella's work journal, which only some old stores record. Not
    /// read at [`Depth::Totals`](super::Depth::Totals).
    pub journal_turn: Option<u32>,
    /// The mode that it ran in, in the agent's word, such as `goal`.
    pub mode: Option<String>,
    /// What set it off.
    pub trigger: Trigger,
    /// The prompt as it was submitted. It is empty where there was none, as for a compaction.
    pub prompt: Text,
    /// Where its start is recorded.
    pub origin: Option<Origin>,
    /// Whose work it is, and whether the conversation still holds it.
    pub history: History,
    /// The turn that it continues.
    pub follows: Follows,
    /// The git branch that it began on. Where the agent records none for any turn, it is the one
    /// that the [session started on](super::Session::checkout).
    pub branch: Option<Arc<str>>,
    /// The provider that it began with.
    pub provider: Option<String>,
    /// The model that it began with.
    pub model: Option<String>,
    /// When it started.
    pub started_at: Option<Timestamp>,
    /// When it ended; `None` while it runs, and for ever after a crash.
    pub finished_at: Option<Timestamp>,
    /// How it ended, by the records and never by a guess.
    pub outcome: Option<Outcome>,
    /// The agent's own total of what it cost, which its calls' costs should add up to.
    pub cost_usd: Option<f64>,
    /// The agent's own count of what it changed, which can be wrong.
    pub line_counts: Option<LineCounts>,
    /// The agent's own review of it.
    pub reflection: Option<Reflection>,
    /// The agent's own figures for it.
    pub report: Option<Box<super::TurnReport>>,
    /// The skills, sub-agents and MCP tools that it used.
    pub uses: Vec<Use>,
    /// What happened, in order. A sub-agent's events are here too, even if it outlived the turn.
    pub events: Vec<Event>,
}

impl Turn {
    /// Its calls, in order.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (&Event, &Call)> {
        self.events.iter().filter_map(|event| Some((event, event.call()?)))
    }

    /// Its tool calls, in order, nested ones included.
    pub fn tools(&self) -> impl DoubleEndedIterator<Item = (&Event, &ToolCall)> {
        self.events.iter().filter_map(|event| Some((event, event.tool()?)))
    }

    /// The events that count here rather than in the session that they were inherited from.
    pub fn own_events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events.iter().filter(|event| !event.inherited)
    }

    /// Its events, each with the number of the call that it is or that its actor last made.
    pub fn events_by_call(&self) -> impl Iterator<Item = (Option<u32>, &Event)> {
        let mut latest = std::collections::HashMap::new();
        self.events.iter().map(move |event| {
            if let Some(call) = event.call() {
                latest.insert(&event.actor, call.number);
            }
            (latest.get(&event.actor).copied(), event)
        })
    }

    /// Gives back the room for more events, which is a tenth of a long session's memory.
    #[cfg(feature = "claude")]
    pub(crate) fn trim(&mut self) {
        // Some allocators ignore a request to shrink by less than half.
        let mut events = Vec::with_capacity(self.events.len());
        events.append(&mut self.events);
        self.events = events;
    }

    /// The earliest and the latest time recorded in it.
    pub fn span(&self) -> Option<(Timestamp, Timestamp)> {
        let events = self.events.iter();
        let within = events.flat_map(|event| [event.at, event.tool().and_then(|t| t.finished_at)]);
        let mut times = within.chain([self.started_at, self.finished_at]).flatten();
        let first = times.next()?;
        Some(times.fold((first, first), |(from, to), at| (from.min(at), to.max(at))))
    }
}

/// What set a turn off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trigger {
    /// A person's prompt.
    #[default]
    Prompt,
    /// A person's slash command, which the agent expanded into a prompt.
    Command,
    /// A shell command that a person ran from within the agent.
    Shell,
    /// A person's request to compact the context.
    Compaction,
    /// A message that no person typed, such as a finished background task's.
    Notification,
    /// A job handed to a parallel worker, which has a conversation of its own.
    Lane,
    /// The agent's own housekeeping, such as a reflection. It belongs to no conversation.
    Housekeeping,
}

/// Whose work a turn is, and whether the conversation still holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum History {
    /// Done in this session.
    #[default]
    Own,
    /// Done in the session that this one was forked from, and counted there.
    Inherited,
    /// Done and paid for in this session, then rewound.
    Abandoned,
}

/// The turn that a turn continues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Follows {
    /// The nearest earlier turn that is not a lane, nor abandoned unless this one is too.
    #[default]
    Previous,
    /// The earlier turn with this number.
    Turn(u32),
    /// None: it starts a conversation.
    Nothing,
}

/// How a turn ended. It serialises as [one word](Self::as_str).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It ran to its end.
    Completed,
    /// It ran to its end, and a verifier found its goal met.
    GoalMet,
    /// A person stopped it.
    Cancelled,
    /// The agent gave it up.
    Aborted,
    /// It ended in an error.
    Failed,
    /// Another word of the agent's.
    Other(String),
}

impl Outcome {
    /// The word for it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Completed => "completed",
            Self::GoalMet => "goal_met",
            Self::Cancelled => "cancelled",
            Self::Aborted => "aborted",
            Self::Failed => "failed",
            Self::Other(word) => word,
        }
    }

    /// Whether the turn ran to its end.
    pub fn is_resolved(&self) -> bool {
        matches!(self, Self::Completed | Self::GoalMet)
    }
}

impl From<&str> for Outcome {
    fn from(word: &str) -> Self {
        [Self::Completed, Self::GoalMet, Self::Cancelled, Self::Aborted, Self::Failed]
            .into_iter()
            .find(|known| known.as_str() == word)
            .unwrap_or_else(|| Self::Other(word.to_owned()))
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// How much a turn changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineCounts {
    /// The files touched.
    pub files: u64,
    /// The lines added.
    pub added: u64,
    /// The lines removed.
    pub removed: u64,
}

/// The agent's own review of a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reflection {
    /// Whether it says that it delivered.
    pub delivered: Option<bool>,
    /// The mark that it gave itself, from 0 to 10.
    pub self_rating: Option<u8>,
}
