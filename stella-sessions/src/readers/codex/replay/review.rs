//! A `/review`: one turn, whose work a reviewer does in a thread of its own.
//!
//! Codex forwards the reviewer's events into this thread, then adds the findings as a reply that no
//! call made.

use super::{Replay, Stamp};
use crate::model::{Outcome, Trigger};
use crate::readers::codex::head::{Kind, Subject};
use crate::readers::codex::payload::{ReviewStart, TurnEnd};

/// The [mode](crate::model::Turn::mode) of such a turn.
pub(super) const MODE: &str = "review";

/// A review whose reviewer is at work.
#[derive(Clone)]
pub(super) struct Review {
    /// Whether the reviewer's own rollout is there, so that its work is counted from that.
    has_rollout: bool,
    /// Whether the start of the reviewer's turn has been forwarded.
    has_started: bool,
    /// The id of the reviewer's turn.
    turn: Option<String>,
}

impl Replay<'_> {
    pub(super) fn enter_review(&mut self, start: ReviewStart<'_>, stamp: &Stamp) -> Option<()> {
        let prompt = format!("/review {}", start.hint().unwrap_or_default());
        if !(self.turns.is_announced() && self.offer_prompt(prompt.trim(), Trigger::Command, stamp))
        {
            self.imply_turn(stamp);
            self.offer_prompt(prompt.trim(), Trigger::Command, stamp);
        }
        self.turns.count_typed();
        let turn = self.turns.last()?;
        turn.mode = Some(MODE.to_owned());
        turn.id = turn.id.take().or(start.turn_id);
        let has_rollout = self.home.has_reviewer(self.identity, stamp.at);
        let open = self.turns.open.as_mut()?;
        open.has_made_up_replies = true;
        open.review = Some(Review { has_rollout, has_started: false, turn: None });
        Some(())
    }

    pub(super) fn exit_review(&mut self, stamp: &Stamp) -> Option<()> {
        let open = self.turns.open.as_mut()?;
        open.review.take()?;
        if !open.is_announced {
            let turn = self.turns.last()?;
            turn.outcome.get_or_insert(Outcome::Completed);
            turn.finished_at = stamp.at;
        }
        Some(())
    }

    pub(super) fn is_reviewing(&self) -> bool {
        self.review().is_some()
    }

    /// Whether a record of this kind only repeats what the reviewer's rollout holds.
    pub(super) fn is_forwarded(&self, kind: Kind) -> bool {
        self.review().is_some_and(|review| match kind {
            // Its instructions, which no person typed.
            Kind::UserMessage | Kind::Completed(Subject::Prompt) => true,
            Kind::Completed(_) | Kind::Ended(_) | Kind::Lookup { .. } => review.has_rollout,
            Kind::TokenCount | Kind::UsageRecord => review.has_rollout,
            _ => false,
        })
    }

    /// Takes the start of the turn with this id as the reviewer's, if that is awaited.
    pub(super) fn reviewer_starts(&mut self, id: Option<&str>) -> bool {
        let Some(open) = &mut self.turns.open else { return false };
        let Some(review) = open.review.as_mut().filter(|review| !review.has_started) else {
            return false;
        };
        (review.has_started, review.turn) = (true, id.map(str::to_owned));
        open.is_announced = true;
        true
    }

    /// Whether `end` is that of the reviewer's turn, after which this one goes on.
    pub(super) fn is_reviewers_end(&self, end: &TurnEnd) -> bool {
        self.review().is_some_and(|review| review.turn.is_some() && review.turn == end.turn_id)
    }

    fn review(&self) -> Option<&Review> {
        self.turns.open.as_ref()?.review.as_ref()
    }
}
