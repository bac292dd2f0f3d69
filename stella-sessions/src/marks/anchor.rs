//! How a mark names a turn or a call, so that it is found again when the numbers change.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Unknown;
use crate::model::{CallRef, Session, Turn};

/// How much of a prompt is kept. This is part of the format, since the whole text is compared.
const PROMPT_CHARS: usize = 80;

/// What the records said of a turn or a call when it was marked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Anchor {
    pub number: u32,
    /// The agent's id of a turn, or the provider's id of a call's reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    at: Option<Timestamp>,
    /// The start of a turn's prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
    /// The size of a call's prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    input_tokens: Option<u64>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Anchor {
    pub fn of_turn(turn: &Turn) -> Self {
        let words = turn.prompt.preview().split_whitespace().collect::<Vec<_>>().join(" ");
        Self {
            number: turn.number,
            id: turn.id.clone().filter(|id| !id.is_empty()),
            at: turn.started_at,
            prompt: (!words.is_empty()).then(|| words.chars().take(PROMPT_CHARS).collect()),
            input_tokens: None,
            unknown: Unknown::new(),
        }
    }

    pub fn of_call(at: CallRef<'_>) -> Self {
        Self {
            number: at.call.number,
            id: at.call.response_id.clone().filter(|id| !id.is_empty()),
            at: at.event.at,
            prompt: None,
            input_tokens: at.call.usage.map(|usage| usage.input_tokens),
            unknown: Unknown::new(),
        }
    }

    pub fn find_turn<'s>(&self, session: &'s Session) -> Option<&'s Turn> {
        let candidates = session.turns.iter().map(|turn| (Self::of_turn(turn), turn));
        self.best_of(candidates).or_else(|| {
            // A message that once seemed to start a turn may now be part of the turn before.
            let at = Some(self.at?);
            session.turns.iter().rev().find(|turn| {
                let goes_on = turn.calls().any(|(call, _)| call.actor.is_none() && call.at >= at);
                turn.started_at.is_some() && turn.started_at <= at && goes_on
            })
        })
    }

    /// Looks in the call's `turn` first. One that has an id or a time may have moved to another.
    pub fn find_call<'s>(
        &self,
        session: &'s Session,
        turn: Option<&'s Turn>,
    ) -> Option<CallRef<'s>> {
        let can_move = self.id.is_some() || self.at.is_some();
        let in_turn = turn.into_iter().flat_map(|turn| session.calls_of(turn));
        let anywhere = can_move.then(|| session.calls()).into_iter().flatten();
        self.best_of(in_turn.chain(anywhere).map(|at| (Self::of_call(at), at)))
    }

    /// The candidate that is this record. The strongest fact that both have must agree, and at most
    /// one other may differ. The weaker facts, the nearest number and then their order choose.
    fn best_of<T>(&self, candidates: impl Iterator<Item = (Self, T)>) -> Option<T> {
        fn agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> Option<bool> {
            Some(one.as_ref()? == other.as_ref()?)
        }

        let ranked = candidates.filter_map(|(other, candidate)| {
            let facts = [
                agree(&self.id, &other.id),
                agree(&self.at, &other.at),
                agree(&self.prompt, &other.prompt),
                agree(&self.input_tokens, &other.input_tokens),
            ];
            let distance = self.number.abs_diff(other.number);
            let is_same = facts.into_iter().flatten().next().unwrap_or(distance == 0);
            // Some ids are only a count, which another record can take over.
            let is_outvoted = facts.iter().filter(|&&fact| fact == Some(false)).count() > 1;
            let agreed = facts.map(|fact| fact == Some(true));
            (is_same && !is_outvoted).then_some(((Reverse(agreed), distance), candidate))
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, candidate)| candidate)
    }
}
