//! The calls behind a tool's count of errors.

use std::borrow::Cow;

use jiff::Timestamp;
use stella_sessions::Address;
use stella_sessions::model::{Session, ToolCall, Turn};

use super::{Namer, commands};

/// A tool call that failed or was denied.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure<'a> {
    /// The model call that asked for it.
    pub address: Address,
    /// When it was called.
    pub at: Option<Timestamp>,
    /// The tool call.
    pub tool: &'a ToolCall,
}

impl<'a> Failure<'a> {
    /// The errors that [`ToolStats::of_turns`](super::ToolStats::of_turns) counts in the row `name`.
    pub fn of_tool(session: &Session, turns: &'a [Turn], name: &str) -> Vec<Self> {
        Self::named(session, turns, name, |tool| Cow::Borrowed(&tool.name))
    }

    /// The errors that [`ToolStats::by_command`](super::ToolStats::by_command) counts in that row.
    pub fn of_command(session: &Session, turns: &'a [Turn], name: &str) -> Vec<Self> {
        Self::named(session, turns, name, commands::name_of_tool)
    }

    fn named(session: &Session, turns: &'a [Turn], name: &str, name_of: Namer) -> Vec<Self> {
        let in_turn = |turn: &'a Turn| {
            turn.events_by_call().filter_map(|(call, event)| {
                let tool = event.tool().filter(|tool| tool.outcome.is_error())?;
                (!event.inherited && name_of(tool) == name).then(|| Self {
                    address: Address::call(&session.id, turn.number, call),
                    at: event.at,
                    tool,
                })
            })
        };
        turns.iter().flat_map(in_turn).collect()
    }
}
