//! Finding, from usage alone, what each call did not read from the cache.

use foldhash::{HashMap, HashMapExt};
use jiff::SignedDuration;
use stella_sessions::model::{Call, CallRef, Event, EventKind, History, Session, Trigger};
use stella_sessions::model::{Turn, Usage};

use super::Options;

/// A call, the one before it, and how much of what they could share was not read from the cache.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Loss<'a> {
    /// The call.
    pub at: CallRef<'a>,
    /// The nearest of its [predecessors](CallRef::predecessors) whose usage is recorded.
    pub previous: CallRef<'a>,
    /// The smaller of the two calls' inputs, less this call's cache read.
    pub lost_tokens: u64,
    pub(super) usage: Usage,
    /// Whether the conversation's last write to the cache was for an hour.
    kept_for_an_hour: bool,
    /// The events of its actor since the last compaction, which rebuilding its context costs.
    pub(super) history: usize,
}

/// What is known of the calls of one actor in one role.
#[derive(Clone, Copy, Default)]
struct Conversation<'a> {
    /// The latest call that has a prompt.
    latest: Option<CallRef<'a>>,
    kept_for_an_hour: bool,
}

impl<'a> Loss<'a> {
    /// The loss of each call of `session` that could have read from the cache, most often 0.
    ///
    /// The first call of a session, a fork or a sub-agent has none, nor has housekeeping.
    pub fn in_session(session: &'a Session) -> impl Iterator<Item = Self> {
        let mut conversations = HashMap::<_, Conversation<'a>>::new();
        let mut histories = HashMap::<_, usize>::new();
        let mut calls = session.calls();
        session.turns.iter().flat_map(|turn| &turn.events).filter_map(move |event| {
            let history = histories.entry(&event.actor).or_default();
            *history = if is_compaction(event) { 0 } else { *history + 1 };
            let call = event.call()?;
            let at = calls.next()?;
            let has_own_role = ![Call::WORKER, Call::COMPACTION].contains(&call.role.as_str());
            let actor = event.actor.as_ref().filter(|_| !has_own_role);
            let conversation = conversations.entry((actor, &call.role)).or_default();
            let before = *conversation;
            let usage = call.usage.filter(|usage| usage.input_tokens > 0);
            if let Some(usage) = usage {
                conversation.latest = Some(at);
                if usage.cache_write_tokens > 0 {
                    conversation.kept_for_an_hour =
                        usage.cache_write_1h_tokens >= usage.cache_write_tokens;
                }
            }
            Self::of(at, before, *history)
        })
    }

    fn of(at: CallRef<'a>, before: Conversation<'a>, history: usize) -> Option<Self> {
        if at.event.inherited || at.turn.trigger == Trigger::Housekeeping {
            return None;
        }
        let usage = at.call.prompt_usage()?;
        let mut previous = before.latest?;
        // Only an earlier turn can be on another branch.
        if previous.turn.number != at.turn.number {
            let has_prompt = |it: &CallRef<'_>| it.call.usage.is_some_and(|u| u.input_tokens > 0);
            previous = at.predecessors().find(has_prompt)?;
        }
        if previous.event.inherited {
            return None;
        }
        let shared = usage.input_tokens.min(previous.call.prompt_usage()?.input_tokens);
        let lost_tokens = shared.saturating_sub(usage.cache_read_tokens);
        let kept_for_an_hour = before.kept_for_an_hour;
        Some(Self { at, previous, lost_tokens, usage, kept_for_an_hour, history })
    }

    /// Whether enough was lost to be more than rounding.
    pub fn is_miss(&self, options: &Options) -> bool {
        let share = if self.usage.cache_write_tokens == 0 { 8 } else { 50 };
        let is_last_block = self.at.call.cache_miss_reason.is_none()
            && self.at.call.model == self.previous.call.model
            && self.lost_tokens <= options.block_tokens.min(self.usage.cache_read_tokens / share);
        self.lost_tokens >= options.min_lost.max(1) && !is_last_block
    }

    /// Whether this call's actor compacted its context since the previous call.
    pub(super) fn follows_compaction(&self) -> bool {
        let Self { at, previous, .. } = *self;
        let between = (previous.turn.number..=at.turn.number).filter_map(|n| at.session.turn(n));
        let on_branch = between.filter(|turn| {
            let dead = turn.history == History::Abandoned && at.turn.history != turn.history;
            let is_end = [previous.turn.number, at.turn.number].contains(&turn.number);
            is_end || !dead && turn.trigger != Trigger::Lane
        });
        let in_between = |turn: &'a Turn| {
            let from = turn.events.element_offset(previous.event).unwrap_or(0);
            let to = turn.events.element_offset(at.event).unwrap_or(turn.events.len());
            turn.events.get(from..to).unwrap_or_default()
        };
        on_branch.flat_map(in_between).any(|e| e.actor == at.event.actor && is_compaction(e))
    }

    /// The time since the previous call.
    pub(super) fn idle(&self) -> Option<SignedDuration> {
        Some(self.at.event.at?.duration_since(self.previous.event.at?))
    }

    /// Whether the wait was too long for the cache, and most of the prefix was lost.
    pub(super) fn has_expired(&self, options: &Options) -> bool {
        let hour = SignedDuration::from_hours(1);
        let kept = if self.kept_for_an_hour { options.expiry.max(hour) } else { options.expiry };
        self.idle().is_some_and(|idle| idle > kept)
            && self.lost_tokens >= self.usage.cache_read_tokens
    }
}

fn is_compaction(event: &Event) -> bool {
    matches!(event.kind, EventKind::Compaction(_))
}
