//! The texts of a turn that are searched.

use std::borrow::Cow;

use jiff::Timestamp;

use super::Field;
use crate::arguments;
use crate::model::{EventKind, Text, Trigger, Turn};

/// One text of a turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passage<'a> {
    pub field: Field,
    pub text: &'a Text,
    pub call: Option<u32>,
    pub at: Option<Timestamp>,
    pub tool: Option<&'a str>,
    /// Whether it is a sub-agent's.
    pub is_delegated: bool,
}

impl<'a> Passage<'a> {
    /// Its text; of a tool's input, the values of the arguments.
    pub fn searched(&self) -> Cow<'a, str> {
        match self.field {
            Field::ToolInput => arguments::values(self.text.as_str()).into(),
            _ => self.text.as_str().into(),
        }
    }
}

/// The texts of `turn` that are not empty, in order. Housekeeping has none.
pub(super) fn passages(turn: &Turn, with_inherited: bool) -> impl Iterator<Item = Passage<'_>> {
    let is_typed = turn.trigger != Trigger::Notification;
    let opening = Passage {
        field: if is_typed { Field::Prompt } else { Field::Notification },
        text: &turn.prompt,
        call: None,
        at: turn.started_at,
        tool: None,
        is_delegated: false,
    };
    let events = turn.events_by_call().filter(move |(_, event)| with_inherited || !event.inherited);
    let later = events.flat_map(move |(call, event)| {
        let (at, is_delegated) = (event.at.or(turn.started_at), event.actor.is_some());
        let of = |field, text| Passage { field, text, call, at, tool: None, is_delegated };
        match &event.kind {
            EventKind::Reply(note) => [Some(of(Field::Reply, &note.text)), None],
            // What one agent told another.
            EventKind::Injection(note) if note.label.as_deref() == Some("agent_message") => {
                [Some(Passage { is_delegated: true, ..of(Field::Reply, &note.text) }), None]
            }
            EventKind::Steering(steering) if steering.by_person => {
                [Some(Passage { call: None, ..of(Field::Prompt, &steering.text) }), None]
            }
            EventKind::Tool(used) => {
                let (tool, at) = (Some(&*used.name), used.finished_at.or(at));
                let input = Passage { tool, ..of(Field::ToolInput, &used.input) };
                [Some(input), Some(Passage { tool, at, ..of(Field::ToolOutput, &used.output) })]
            }
            _ => [None, None],
        }
    });
    let all = std::iter::once(opening).chain(later.flatten());
    all.filter(|passage| !passage.text.is_empty() && turn.trigger != Trigger::Housekeeping)
}
