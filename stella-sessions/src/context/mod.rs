//! What a call was sent, and what to compare it with.
//!
//! [`SessionRef::open`](crate::SessionRef::open) gives a session together with its [`Contexts`],
//! which rebuilds the [`Context`] of any of its calls. [`Baseline`] picks the call to compare
//! with, and a [`Comparison`] gives the difference.

mod baseline;
mod compare;
mod message;

use serde::Serialize;

pub use baseline::Baseline;
pub use compare::{Comparison, Side};
pub use message::{Block, Message, Role};

use crate::Problem;
use crate::model::{CallRef, Fidelity};

/// A reader keeps no pieces of a context whose records are larger, since that doubles its memory.
#[cfg(any(feature = "claude", feature = "codex"))]
pub(crate) const MOST_CACHED_BYTES: usize = 64 << 20;

/// Rebuilds the contexts of one opened session. It keeps what it has learnt, so asking for many
/// calls does not read the session many times.
pub trait Contexts: Send {
    /// What `call` was sent. The call must be of the session that was opened with this value.
    fn rebuild(&mut self, call: CallRef<'_>) -> Context;

    /// What two calls were sent, less some of the messages that both were sent alike. This is a
    /// quick way to learn that nothing changed: if the second starts with all of the first, so do the
    /// whole contexts. Their tools, system prompts and fidelities are those of the whole ones.
    /// What is left out is not read, so its damage is not among their problems.
    ///
    /// `None` where that would be no quicker than [rebuilding](Self::rebuild) both.
    fn abridge(&mut self, earlier: CallRef<'_>, later: CallRef<'_>) -> Option<[Context; 2]> {
        let _ = (earlier, later);
        None
    }
}

/// What one call was sent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Context {
    /// The messages in order, the system prompt first. Each tool result has the role
    /// [`Role::Tool`], however the provider frames it.
    pub messages: Vec<Message>,
    /// Whether the system prompt is recorded, and so among the messages.
    pub system_recorded: bool,
    /// The tools on offer, if they are recorded.
    pub tools: Option<Vec<ToolDefinition>>,
    /// How far the messages can be trusted.
    pub fidelity: Fidelity,
    /// What is missing or unproved, a sentence each.
    pub notes: Vec<String>,
    /// The ids or digests of blocks that could not be found. Each is a gap in the messages.
    pub unresolved: Vec<String>,
    /// The ids of blocks that were found only with other bytes than their digest names.
    pub digest_mismatches: Vec<String>,
    /// Whether the writer logged the results that compaction rewrote; if it did not, a mismatch is
    /// to be expected. `None` where the question does not arise.
    pub rewrites_recorded: Option<bool>,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

impl Context {
    /// The context of a call of which the records cannot tell, and the sentence that says why.
    pub fn unknown(why: impl Into<String>) -> Self {
        Self { notes: vec![why.into()], ..Self::default() }
    }

    /// Whether the records hold this part of the context at all.
    pub fn records(&self, part: Part) -> bool {
        match part {
            Part::Tools => self.tools.is_some(),
            Part::Role(Role::System) => self.system_recorded,
            Part::Messages | Part::Role(_) => self.fidelity != Fidelity::Unknown,
        }
    }

    /// Keeps only the messages of `part`. If the records of `call`, whose context this is, lack
    /// that part, the context becomes unknown and its first note says so.
    pub fn narrow(&mut self, part: Part, call: CallRef<'_>) {
        if !self.records(part) && self.fidelity != Fidelity::Unknown {
            let what = match part {
                Part::Role(Role::System) => "The system prompt is",
                Part::Tools => "The tool definitions are",
                _ => "The messages are",
            };
            self.notes.insert(0, format!("{what} not recorded for {}.", call.address()));
            self.fidelity = Fidelity::Unknown;
        }
        self.messages.retain(|message| part.holds(message));
    }

    /// One part of the context as text to diff: each message or tool under a `── heading ──` line,
    /// with a blank line between them.
    pub fn document(&self, part: Part) -> String {
        let sections: Vec<(&str, &str)> = match part {
            Part::Tools => {
                let tools = self.tools.iter().flatten();
                tools.map(|tool| (tool.name.as_str(), tool.definition.as_str())).collect()
            }
            Part::Messages | Part::Role(_) => {
                let kept = self.messages.iter().filter(|message| part.holds(message));
                kept.map(|message| (message.role.as_str(), message.content.as_str())).collect()
            }
        };
        let size = sections.iter().map(|(heading, body)| heading.len() + body.len() + 17).sum();
        let mut document = String::with_capacity(size);
        for (heading, body) in sections {
            let gap = if document.is_empty() { "" } else { "\n" };
            document.extend([gap, "── ", heading, " ──\n", body, "\n"]);
        }
        document
    }
}

/// A part of a context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// Every message.
    #[default]
    Messages,
    /// The messages of one role.
    Role(Role),
    /// The tool definitions.
    Tools,
}

impl Part {
    /// Whether `message` is in this part.
    pub fn holds(self, message: &Message) -> bool {
        self == Self::Messages || self == Self::Role(message.role)
    }
}

/// A tool as it was offered to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// Its name.
    pub name: String,
    /// Its description and schema, laid out over lines so that it diffs well.
    pub definition: String,
}

impl ToolDefinition {
    /// A tool with this name and text.
    pub fn new(name: impl Into<String>, definition: impl Into<String>) -> Self {
        Self { name: name.into(), definition: definition.into() }
    }
}
