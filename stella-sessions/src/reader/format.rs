//! What the kit needs to know of an agent.

use super::Builder;
use crate::context::Contexts;
use crate::model::{Agent, Depth, Session, ToolKind};

/// An agent and its tools, declared as a `static`. It runs a [`Builder`] over a session's records.
#[derive(Debug)]
pub struct Format {
    pub(super) agent: &'static Agent,
    pub(super) tools: &'static [(&'static str, ToolKind, &'static str)],
    pub(super) subjects: &'static [&'static str],
    pub(super) joins_user_messages: bool,
    pub(super) descriptions: &'static [&'static str],
    pub(super) context_notes: &'static [&'static str],
}

impl Format {
    /// Each of `tools` is a name, its kind, and the argument that is its
    /// [subject](crate::model::ToolCall::subject). Repeat a name to give it a second argument to
    /// try. A tool that is not listed is of the kind `Other`, or `Mcp` if it is named `mcp__…`.
    pub const fn new(
        agent: &'static Agent,
        tools: &'static [(&'static str, ToolKind, &'static str)],
    ) -> Self {
        Self {
            agent,
            tools,
            subjects: &[],
            joins_user_messages: false,
            descriptions: &["description"],
            context_notes: &[],
        }
    }

    /// The arguments to try, in order, as the subject of any tool call that has none of its own.
    #[must_use]
    pub const fn with_subjects(self, subjects: &'static [&'static str]) -> Self {
        Self { subjects, ..self }
    }

    /// For an agent that sends the user's messages as one where nothing is between them.
    #[must_use]
    pub const fn with_user_messages_joined(self) -> Self {
        Self { joins_user_messages: true, ..self }
    }

    /// The arguments that only describe a tool call to a person, and are left out of its
    /// [signature](crate::model::ToolCall::signature). By default that is `description`.
    #[must_use]
    pub const fn with_descriptions(self, descriptions: &'static [&'static str]) -> Self {
        Self { descriptions, ..self }
    }

    /// Sentences on what the agent sends and does not record, for every context's notes.
    #[must_use]
    pub const fn with_context_notes(self, context_notes: &'static [&'static str]) -> Self {
        Self { context_notes, ..self }
    }

    /// The agent.
    pub const fn agent(&self) -> &'static Agent {
        self.agent
    }

    /// The session that `build` describes, for [`Recording::read`](super::Recording::read).
    pub fn read(
        &'static self,
        id: &str,
        depth: Depth,
        build: impl FnOnce(&mut Builder),
    ) -> Session {
        let mut builder = Builder::new(self, id, depth, false);
        build(&mut builder);
        builder.finish().0
    }

    /// The session that `build` describes and its approximate contexts, for
    /// [`Recording::open`](super::Recording::open).
    pub fn open(
        &'static self,
        id: &str,
        depth: Depth,
        build: impl FnOnce(&mut Builder),
    ) -> (Session, Box<dyn Contexts>) {
        let mut builder = Builder::new(self, id, depth, true);
        build(&mut builder);
        let (session, contexts) = builder.finish();
        (session, Box::new(contexts))
    }
}
