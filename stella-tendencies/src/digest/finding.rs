//! One thing that went wrong.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use stella_sessions::Address;
use stella_sessions::model::{Event, Text};

use super::{Focus, output};

/// One thing that went wrong, and where its evidence is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// Whether it is routine: a failure that the turn got past, or an ordinary large read.
    pub minor: bool,
    /// Where it starts: the call if there is one, else the turn or the session.
    pub address: Address,
    /// When that was recorded.
    pub at: Option<Timestamp>,
    /// The sub-agent that it happened to.
    pub actor: Option<String>,
    /// How many times it happened: the failures of a cascade, the repeats of a stall.
    pub count: u64,
    /// The tool that it is about.
    pub tool: Option<String>,
    /// The facts, in a line. It quotes recorded text, which is untrusted.
    pub message: String,
    /// The recorded line that the message ends with, such as the one that states the error.
    pub quote: Option<String>,
    /// Every place where it shows, in order.
    pub evidence: Vec<Address>,
}

impl Finding {
    pub(super) fn new(
        kind: FindingKind,
        address: Address,
        event: Option<&Event>,
        message: String,
    ) -> Self {
        Self {
            kind,
            minor: false,
            quote: None,
            evidence: vec![address.clone()],
            address,
            at: event.and_then(|event| event.at),
            actor: event.and_then(|event| event.actor.as_deref()).map(str::to_owned),
            count: 1,
            tool: None,
            message,
        }
    }

    /// The message without its [`quote`](Self::quote).
    pub fn facts(&self) -> &str {
        let facts = self.quote.as_ref().and_then(|quote| self.message.strip_suffix(quote));
        facts.map_or(&self.message, |facts| facts.trim_end_matches(": "))
    }

    /// The same finding, with `quote` at the end of its message.
    pub(super) fn quoting(mut self, quote: Option<String>) -> Self {
        if let Some(quote) = &quote {
            let gap = if self.message.is_empty() { "" } else { ": " };
            self.message.extend([gap, quote]);
        }
        Self { quote, ..self }
    }

    /// The same finding, with the start of `text` at the end of its message.
    pub(super) fn citing(self, text: &Text) -> Self {
        self.quoting(output::opening(text))
    }

    pub(super) fn minor_if(self, minor: bool) -> Self {
        Self { minor, ..self }
    }

    /// The same finding, seen once at each of these places.
    pub(super) fn across(mut self, places: impl Iterator<Item = Address>) -> Self {
        self.evidence = places.collect();
        self.count = self.evidence.len() as u64;
        self.evidence.dedup();
        self
    }
}

/// What sort of thing a [`Finding`] is. It serialises as [one word](Self::as_str).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Requests failed and were sent again.
    Retries,
    /// The context was compacted between two calls of one turn.
    MidTurnCompaction,
    /// A prompt came near the model's context window, or the agent's own budget for it.
    ContextPressure,
    /// A reply ended before it was complete.
    CutReply,
    /// The first of one or more tool calls that failed with no success between them.
    ToolFailure,
    /// A rule or a person refused a tool call.
    Denial,
    /// Tool calls repeated with the same result, or the agent recorded a loop.
    Stall,
    /// A tool's result was large.
    LargeResult,
    /// A sub-agent had not finished when its turn ended.
    UnfinishedSubAgent,
    /// The agent reported an error that did not end the turn.
    Error,
    /// Work was refused for want of budget.
    BudgetDenial,
    /// A person stopped the turn.
    Interruption,
    /// The turn ended in an error, or the agent gave it up.
    TurnError,
    /// The turn has no recorded end, and is not known to be running.
    UnfinishedTurn,
    /// The agent switched to another model or provider by itself.
    Fallback,
}

impl FindingKind {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        self.describe().0
    }

    pub(super) fn is_in(self, focus: Focus) -> bool {
        matches!(focus, Focus::All | Focus::Summary) || self.describe().1.contains(&focus)
    }

    fn describe(self) -> (&'static str, &'static [Focus]) {
        use Focus::{Context, Errors, Flow, Tokens, Tools};
        match self {
            Self::Retries => ("retries", &[Errors]),
            Self::MidTurnCompaction => ("mid_turn_compaction", &[Context, Tokens, Flow]),
            Self::ContextPressure => ("context_pressure", &[Context, Tokens]),
            Self::CutReply => ("cut_reply", &[Errors]),
            Self::ToolFailure => ("tool_failure", &[Tools, Errors]),
            Self::Denial => ("denial", &[Tools, Errors]),
            Self::Stall => ("stall", &[Tools, Errors, Flow]),
            Self::LargeResult => ("large_result", &[Context, Tools, Tokens]),
            Self::UnfinishedSubAgent => ("unfinished_sub_agent", &[Flow]),
            Self::Error => ("error", &[Errors]),
            Self::BudgetDenial => ("budget_denial", &[Tokens, Errors]),
            Self::Interruption => ("interruption", &[Flow]),
            Self::TurnError => ("turn_error", &[Errors, Flow]),
            Self::UnfinishedTurn => ("unfinished_turn", &[Errors, Flow]),
            Self::Fallback => ("fallback", &[Errors, Flow]),
        }
    }
}

impl Serialize for FindingKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
