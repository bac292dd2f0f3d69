//! Where turns start and end, and which of them the conversation still holds.

use std::collections::HashMap;

use super::review::{self, Review};
use super::{Replay, Stamp};
use crate::model::{Call, Event, EventKind, Fact, Follows, History, Incident, Outcome, Retry};
use crate::model::{Session, ToolOutcome, Trigger, Turn};
use crate::readers::codex::payload::{Failure, FailureClass, TurnEnd, TurnStart};

/// An event that trails its turn's end is looked for among this many of the latest turns.
pub(super) const TRAILING_TURNS: usize = 64;
/// How the id starts of a turn that Codex took over from another agent's session.
const IMPORTED: &str = "external-import-turn-";

#[derive(Clone, Default)]
pub(super) struct Turns {
    pub list: Vec<Turn>,
    /// The turn that the next one will follow.
    pub tip: Option<usize>,
    /// Whether an ancestor's file is being read.
    pub inherits: bool,
    /// What is known of the last turn, until it ends.
    pub open: Option<Open>,
    /// What was recorded ahead of the turn that it belongs to.
    early: Vec<Event>,
    links: Vec<Link>,
    root_turns: HashMap<String, String>,
}

#[derive(Clone, Default)]
pub(super) struct Open {
    /// Whether it began with `task_started`, which older versions do not write.
    pub is_announced: bool,
    pub has_prompt: bool,
    /// Whether its calls have usage records, so that the counts only repeat them.
    pub has_usage_records: bool,
    /// Whether its latest call ended in a reply and asked for no tool.
    pub is_answered: bool,
    /// Whether its items were written by Codex itself, and not by a call of its model.
    pub has_made_up_replies: bool,
    pub review: Option<Review>,
}

#[derive(Clone, Copy)]
struct Link {
    follows: Option<usize>,
    /// How many messages were typed in it, which is what a rollback counts.
    typed: u32,
}

/// Where an event is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub turn: usize,
    pub event: usize,
}

impl Turns {
    pub fn is_announced(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.is_announced)
    }

    /// Whether what comes next belongs to the last turn. With no events to say so, a turn is over
    /// once it is answered.
    pub fn is_running(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.is_announced || !open.is_answered)
    }

    pub fn is_open(&self, turn: usize) -> bool {
        self.open.is_some() && turn + 1 == self.list.len()
    }

    pub fn last(&mut self) -> Option<&mut Turn> {
        self.list.last_mut()
    }

    /// The index of the recent turn with this id.
    pub fn find(&self, id: &str) -> Option<usize> {
        let mut recent = self.list.iter().enumerate().rev().take(TRAILING_TURNS);
        recent.find(|(_, turn)| turn.id.as_deref() == Some(id)).map(|(index, _)| index)
    }

    pub fn event(&mut self, place: Place) -> Option<&mut Event> {
        self.list.get_mut(place.turn)?.events.get_mut(place.event)
    }

    /// Adds `event` to the running turn, or else keeps it for the next.
    pub fn add(&mut self, event: Event) -> Option<Place> {
        if !self.is_running() {
            self.early.push(event);
            return None;
        }
        Some(self.add_to(self.list.len() - 1, event))
    }

    pub fn add_to(&mut self, turn: usize, event: Event) -> Place {
        let events = &mut self.list[turn].events;
        events.push(event);
        Place { turn, event: events.len() - 1 }
    }

    /// Gives an id to a turn that was not announced.
    pub fn identify(&mut self, id: String) {
        if let (true, Some(turn)) = (self.is_running(), self.last()) {
            turn.id.get_or_insert(id);
        }
    }

    /// Notes that a message was typed in the last turn.
    pub fn count_typed(&mut self) {
        if let Some(link) = self.links.last_mut() {
            link.typed = link.typed.saturating_add(1);
        }
    }

    /// Takes the last `count` typed messages out of the conversation, with all that followed them.
    pub fn roll_back(&mut self, mut count: u32) {
        while count > 0
            && let Some(link) = self.tip.and_then(|tip| self.links.get_mut(tip))
        {
            if link.typed > count {
                link.typed -= count;
                return;
            }
            count -= link.typed;
            self.tip = link.follows;
        }
    }

    fn begin(&mut self, is_announced: bool, stamp: &Stamp) -> &mut Turn {
        let follows = self.tip.filter(|&tip| tip < self.list.len());
        self.links.push(Link { follows, typed: 0 });
        self.tip = Some(self.list.len());
        self.open = Some(Open { is_announced, ..Open::default() });
        self.list.push_mut(Turn {
            trigger: Trigger::Notification,
            origin: Some(stamp.origin.clone()),
            history: if self.inherits { History::Inherited } else { History::Own },
            started_at: stamp.at,
            events: std::mem::take(&mut self.early),
            ..Turn::default()
        })
    }

    /// Settles what could only be known once the last turn was over.
    fn close(&mut self) -> Option<()> {
        let open = self.open.take()?;
        let turn = self.list.last_mut()?;
        if !open.is_announced && open.is_answered && turn.outcome.is_none() {
            turn.outcome = Some(Outcome::Completed);
            turn.finished_at = turn.span().map(|(_, end)| end);
        }
        turn.events.shrink_to_fit();
        if open.has_prompt {
            return Some(());
        }
        if turn.calls().all(|(_, call)| call.role != Call::WORKER) {
            for event in &mut turn.events {
                if let EventKind::Compaction(compaction) = &mut event.kind {
                    compaction.manual = Some(true);
                    turn.trigger = Trigger::Compaction;
                }
            }
        } else if !open.is_announced && self.links.last()?.follows == self.list.len().checked_sub(2)
        {
            self.rejoin();
        }
        Some(())
    }

    /// Work that nothing set off went on with the turn before it, which was not over after all.
    fn rejoin(&mut self) {
        if let [.., before, rest] = &mut self.list[..] {
            before.events.append(&mut rest.events);
            before.uses.append(&mut rest.uses);
            if before.id.is_none() {
                (before.outcome, before.finished_at) = (rest.outcome.take(), rest.finished_at);
            }
            self.list.pop();
            self.tip = self.links.pop().and_then(|link| link.follows);
        }
    }

    /// Moves the turns into `session`, and gives the root turn of each by their ids.
    pub fn finish(mut self, session: &mut Session) -> HashMap<String, String> {
        match self.list.last_mut() {
            Some(turn) => turn.events.append(&mut self.early),
            None => session.loose_events = self.early,
        }
        let mut held = self.tip.filter(|&tip| tip < self.list.len());
        let turns = self.list.iter_mut().zip(&self.links).enumerate();
        for (index, (turn, link)) in turns.rev() {
            if held == Some(index) {
                held = link.follows;
            } else if turn.history == History::Own {
                turn.history = History::Abandoned;
            }
            turn.follows = match link.follows {
                None if index > 0 => Follows::Nothing,
                Some(earlier) if earlier + 1 < index => Follows::Turn(earlier as u32 + 1),
                _ => Follows::Previous,
            };
        }
        session.turns = self.list;
        self.root_turns
    }
}

impl Replay<'_> {
    pub(super) fn start_turn(&mut self, start: TurnStart, stamp: &Stamp) {
        if self.reviewer_starts(start.turn_id.as_deref()) {
            return;
        }
        self.close_turn();
        self.settings.tier.clone_from(&self.settings.next_tier);
        self.declare(Fact::Steering);
        self.declare(Fact::Interrupts);
        self.settings.context_window = start.model_context_window.or(self.settings.context_window);
        if let (true, Some(id), Some(root)) =
            (self.identity.is_sub_agent, &start.turn_id, start.root_turn_id)
        {
            self.turns.root_turns.insert(id.clone(), root);
        }
        let turn = self.turns.begin(true, stamp);
        turn.id = start.turn_id;
        turn.mode = start.collaboration_mode_kind.filter(|mode| mode != "default");
        if is_imported(turn) {
            turn.history = History::Inherited;
            self.turns.open.iter_mut().for_each(|open| open.has_made_up_replies = true);
        }
    }

    /// Starts a turn that no event announced.
    pub(super) fn imply_turn(&mut self, stamp: &Stamp) {
        self.close_turn();
        self.settings.tier.clone_from(&self.settings.next_tier);
        self.turns.begin(false, stamp);
    }

    pub(super) fn ensure_turn(&mut self, stamp: &Stamp) {
        if !self.turns.is_running() {
            self.imply_turn(stamp);
        }
    }

    pub(super) fn close_turn(&mut self) {
        self.close_call();
        self.calls.leave_turn();
        self.turns.close();
    }

    /// Ends the last turn, if it was open, in a state that more records may yet change.
    pub(super) fn end_records(&mut self) {
        self.leave_call_open();
        self.close_turn();
    }

    pub(super) fn complete_turn(&mut self, end: TurnEnd, stamp: &Stamp) {
        if self.is_reviewers_end(&end) {
            return;
        }
        let Some(index) = self.ending_turn(&end) else { return };
        let turn = &self.turns.list[index];
        let expects_reply = !turn.prompt.is_empty()
            && turn.trigger != Trigger::Shell
            && turn.mode.as_deref() != Some(review::MODE)
            && !is_imported(turn);
        let is_silent = expects_reply && matches!(end.last_agent_message, Some(None));
        let outcome = match end.error {
            Some(failure) => {
                self.note_limit(&failure, stamp);
                self.turns.add_to(index, stamp.event(failure.into()));
                Outcome::Failed
            }
            None if turn.outcome == Some(Outcome::Failed) => Outcome::Failed,
            // Older versions record no error, and a turn that failed looks like this.
            None if is_silent && !self.calls.is_paginated => Outcome::Other("no_reply".to_owned()),
            None => Outcome::Completed,
        };
        self.end_turn(index, outcome, stamp);
    }

    pub(super) fn abort_turn(&mut self, end: TurnEnd, stamp: &Stamp) {
        self.call_broke_off();
        let Some(index) = self.ending_turn(&end) else { return };
        for event in &mut self.turns.list[index].events {
            if let EventKind::Tool(tool) = &mut event.kind
                && tool.outcome == ToolOutcome::Unfinished
            {
                tool.outcome = ToolOutcome::Abandoned;
            }
        }
        let reason = end.reason.unwrap_or_else(|| "interrupted".to_owned());
        if reason != "interrupted" {
            return self.end_turn(index, Outcome::Aborted, stamp);
        }
        self.declare(Fact::Interrupts);
        self.turns.add_to(index, stamp.event(EventKind::Interrupt(Incident::new(reason))));
        self.end_turn(index, Outcome::Cancelled, stamp);
    }

    /// The `error` event, which some versions write ahead of the turn's end.
    pub(super) fn fail_turn(&mut self, failure: Failure, stamp: &Stamp) {
        self.note_limit(&failure, stamp);
        if self.turns.add(stamp.event(failure.into())).is_some()
            && let Some(turn) = self.turns.last()
        {
            (turn.outcome, turn.finished_at) = (Some(Outcome::Failed), stamp.at);
        }
    }

    /// The turn that `end` names, or else the open one.
    fn ending_turn(&mut self, end: &TurnEnd) -> Option<usize> {
        let open = self.turns.open.as_ref().map(|_| self.turns.list.len() - 1);
        let index = end.turn_id.as_deref().and_then(|id| self.turns.find(id)).or(open)?;
        if self.turns.is_open(index) {
            self.close_call();
        }
        Some(index)
    }

    fn end_turn(&mut self, index: usize, outcome: Outcome, stamp: &Stamp) {
        let turn = &mut self.turns.list[index];
        (turn.outcome, turn.finished_at) = (Some(outcome), stamp.at);
        if index + 1 == self.turns.list.len() {
            self.close_turn();
        }
    }
}

impl From<Failure> for EventKind {
    fn from(failure: Failure) -> Self {
        let reason = failure.message.into();
        match failure.codex_error_info {
            Some(FailureClass::ResponseTooManyFailedAttempts { http_status_code: status }) => {
                Self::RetriesExhausted(Retry { attempt: None, status, reason })
            }
            _ => Self::Error(Incident { reason }),
        }
    }
}

fn is_imported(turn: &Turn) -> bool {
    turn.id.as_ref().is_some_and(|id| id.starts_with(IMPORTED))
}
