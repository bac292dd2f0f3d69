//! Choosing the call to compare a call with.

use std::iter::successors;

use serde::Serialize;

use crate::model::{Call, CallRef, Follows, History, Session, Trigger, Turn};

/// What to compare a call's context with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Baseline {
    /// The call before it.
    #[default]
    Prev,
    /// The first call of its conversation.
    First,
    /// The prompt as it was submitted.
    Prompt,
}

impl Baseline {
    /// The call that this baseline names for `target`. With `None`, compare with its turn's
    /// [prompt](Turn::prompt).
    ///
    /// Only calls with a recorded context count, among its [predecessors](CallRef::predecessors).
    pub fn resolve(self, target: CallRef<'_>) -> Option<CallRef<'_>> {
        let mut earlier = target.predecessors().filter(|earlier| earlier.call.has_context);
        match self {
            Self::Prev => earlier.next(),
            Self::First => earlier.last(),
            Self::Prompt => None,
        }
    }
}

impl<'a> CallRef<'a> {
    /// The earlier calls of the same conversation, nearest first: the same role and the same
    /// actor, along this call's own branch, through any history that the session inherited.
    /// Sub-agents that share a role of their own, as a goal's verifiers do, count as one actor.
    pub fn predecessors(self) -> impl Iterator<Item = CallRef<'a>> {
        let Self { session, turn, event, call } = self;
        let has_own_role = ![Call::WORKER, Call::COMPACTION].contains(&call.role.as_str());
        successors(Some(turn), move |turn| session.turn_before(turn))
            .flat_map(move |turn| {
                let end = turn.events.element_offset(event).unwrap_or(turn.events.len());
                let before = turn.events[..end].iter().rev();
                before.filter_map(move |event| {
                    Some(Self { session, turn, event, call: event.call()? })
                })
            })
            .filter(move |other| other.call.role == call.role)
            .filter(move |other| has_own_role || other.event.actor == event.actor)
    }
}

impl Session {
    /// The turn that `turn` [continues](Turn::follows). It is always an earlier one, so a walk ends.
    pub fn turn_before(&self, turn: &Turn) -> Option<&Turn> {
        match turn.follows {
            Follows::Turn(number) if number < turn.number => self.turn(number),
            Follows::Previous if turn.trigger != Trigger::Lane => {
                let mut earlier = (1..turn.number).rev().filter_map(|number| self.turn(number));
                earlier.find(|other| {
                    let dead = other.history == History::Abandoned && turn.history != other.history;
                    other.trigger != Trigger::Lane && !dead
                })
            }
            _ => None,
        }
    }
}
