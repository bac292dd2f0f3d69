//! Finding the calls, and counting each one's tokens once.
//!
//! No record says "here is a call". Its items and its usage are records of their own, which come in
//! an order that differs between versions, among counts that only repeat earlier ones.

use std::num::NonZeroU64;

use foldhash::HashSet;
use serde::de::IgnoredAny;

use super::turns::Place;
use super::{Replay, Stamp};
use crate::model::{Call, Compaction, Event, EventKind, Fact, Incident, Usage};
use crate::readers::codex::counts::{TokenCount, Tokens, UsageRecord};
use crate::readers::codex::fingerprint;
use crate::readers::codex::head::ItemKind;
use crate::readers::codex::payload::Compacted;
use crate::records::Span;
use crate::{Problem, ProblemKind};

#[derive(Clone, Default)]
pub(super) struct Calls {
    pub is_paginated: bool,
    /// Whether the next count may repeat one in a file that is gone.
    pub lacks_earlier_counts: bool,
    /// The call that the next item or usage may belong to.
    open: Option<Reply>,
    /// The call that has just ended, if nothing was said since.
    previous: Option<Reply>,
    /// Whether a request was announced that has shown nothing yet.
    is_requested: bool,
    /// The fingerprints of the counts so far.
    pub counts: HashSet<u64>,
    /// The fingerprints of the usage records so far.
    records: HashSet<u64>,
    /// Whether a count that cannot be read was reported. A gateway can write one for every call.
    has_unknown_usage: bool,
    /// The calls that ended with no usage, in order.
    uncounted: Vec<Place>,
    /// The latest usage record, until a count has repeated it.
    awaits_echo: Option<Tokens>,
    /// The size of the context after the latest call, and after the one before it.
    sizes: [Option<u64>; 2],
    /// Codex's estimate of the context's size, if it made one since the latest call.
    estimate: Option<u64>,
    /// The compaction whose estimate is yet to come.
    compaction: Option<Place>,
}

impl Calls {
    pub fn leave_turn(&mut self) {
        (self.previous, self.compaction, self.is_requested) = (None, None, false);
    }
}

/// What has been seen of one call.
#[derive(Clone, Copy, Default)]
struct Reply {
    place: Place,
    has_usage: bool,
    has_items: bool,
    has_prose: bool,
    has_tools: bool,
    has_outputs: bool,
    /// Whether its stream seems to have ended early. Usage that arrives disproves it.
    is_broken: bool,
}

impl Replay<'_> {
    /// Gives an item that the model made to its call, or notes that one of another sort came.
    pub(super) fn place_item(&mut self, kind: ItemKind, stamp: &Stamp) {
        let is_made_up = self.turns.open.as_ref().is_some_and(|open| open.has_made_up_replies);
        match kind {
            ItemKind::Assistant | ItemKind::Reasoning if is_made_up => {}
            ItemKind::Assistant | ItemKind::Reasoning | ItemKind::Call | ItemKind::HostedCall => {
                let is_over =
                    |reply: Reply| !reply.has_usage && (reply.is_broken || reply.has_outputs);
                if self.calls.open.is_some_and(is_over) {
                    self.close_call();
                }
                let reply = self.open_call(stamp);
                reply.has_items = true;
                reply.has_prose |= kind == ItemKind::Assistant;
                reply.has_tools |= kind == ItemKind::Call;
            }
            ItemKind::Output => {
                self.calls.open.iter_mut().for_each(|reply| reply.has_outputs = true)
            }
            ItemKind::User | ItemKind::Letter => {
                // An interrupt is announced to the model before it is recorded as an event.
                self.calls.open.iter_mut().for_each(|reply| reply.is_broken |= !reply.has_tools);
                self.close_call();
                self.calls.previous = None;
            }
            _ => {}
        }
    }

    /// A `turn_context`, which the versions that announce no turns write for every request.
    pub(super) fn request_announced(&mut self) {
        self.close_call();
        self.calls.is_requested = !self.turns.is_announced();
    }

    /// Those versions save a reply's items only once it is whole, so this is all that a cut one
    /// leaves.
    pub(super) fn reply_shown(&mut self, stamp: &Stamp) {
        if self.calls.is_requested {
            self.open_call(stamp);
        }
    }

    pub(super) fn call_broke_off(&mut self) {
        self.calls.open.iter_mut().for_each(|reply| reply.is_broken = true);
    }

    pub(super) fn usage_record(&mut self, record: UsageRecord<'_>, stamp: &Stamp) {
        let tokens = Tokens::of(record.usage.as_ref());
        // A relay can give every reply one id.
        let key = record.response_id.as_ref().map(|id| fingerprint((id, tokens.input)));
        if key.is_some_and(|key| !self.calls.records.insert(key)) {
            return;
        }
        let named = record.turn_id.as_deref().and_then(|id| self.turns.find(id));
        self.calls.awaits_echo = Some(tokens);
        let usage = self.known_usage(tokens, stamp);
        if let Some(turn) = named.filter(|&turn| !self.turns.is_open(turn)) {
            return self.trailing_record(turn, record, usage, stamp);
        }
        // A count that came first may have been of the same call.
        if let (None, Some(reply)) = (self.calls.open, self.calls.previous)
            && self.turns.open.as_ref().is_some_and(|open| !open.has_usage_records)
            && self.call_at(reply.place).is_some_and(|call| call.usage == usage)
        {
            self.calls.open = Some(reply);
        }
        if let Some(call) = self.count(usage, stamp) {
            call.response_id = record.response_id;
            call.discriminator = tokens.input.unwrap_or(0) as u32;
            call.model = record.model.or(call.model.take());
        }
        self.turns.open.iter_mut().for_each(|open| open.has_usage_records = true);
        self.close_call();
    }

    /// Usage that arrived after its `turn` had ended is that of the call which the end cut short.
    fn trailing_record(
        &mut self,
        turn: usize,
        record: UsageRecord<'_>,
        usage: Option<Usage>,
        stamp: &Stamp,
    ) {
        let mut call = self.new_call();
        let events = &mut self.turns.list[turn].events;
        let last = events.iter().rposition(|event| event.call().is_some());
        let waiting = last.filter(|&at| events[at].call().is_some_and(|call| call.usage.is_none()));
        if let Some(earlier) = waiting.and_then(|at| events[at].call()) {
            call = Call { cut: false, ..earlier.clone() };
        }
        call.usage = usage;
        call.discriminator = usage.map_or(0, |usage| usage.input_tokens as u32);
        call.response_id = record.response_id;
        call.model = record.model.or(call.model);
        let event = stamp.event(EventKind::Call(Box::new(call)));
        match waiting {
            Some(at) => events[at] = Event { at: events[at].at, ..event },
            None => events.push(event),
        }
    }

    pub(super) fn token_count(&mut self, count: TokenCount<'_>, stamp: &Stamp) {
        self.limits_read(count.rate_limits, stamp);
        let Some(counts) = count.info else { return self.count_repeated() };
        let (tokens, key) = (counts.last(), counts.fingerprint());
        self.settings.context_window =
            counts.model_context_window.number().or(self.settings.context_window);
        if tokens.input == Some(0) {
            return self.size_estimated(tokens.total.unwrap_or(0));
        }
        let is_new = self.calls.counts.insert(key);
        let is_echo = self.calls.awaits_echo.take() == Some(tokens)
            || self.turns.open.as_ref().is_some_and(|open| open.has_usage_records);
        if std::mem::take(&mut self.calls.lacks_earlier_counts) || !is_new || is_echo {
            return self.count_repeated();
        }
        if self.calls.open.is_some_and(|reply| reply.has_usage) {
            self.close_call();
        }
        let usage = self.known_usage(tokens, stamp);
        self.count(usage, stamp);
        self.copies.count(self.calls.open.map(|reply| reply.place), key);
        // Where turns are not announced, a call's items can follow its count. Where lines are
        // numbered, its usage record can.
        let awaits_more = self.calls.is_paginated || !self.turns.is_announced();
        if !awaits_more || self.calls.open.is_some_and(|reply| reply.has_items) {
            self.close_call();
        }
    }

    /// A stream that ends early makes Codex write its latest count again.
    fn count_repeated(&mut self) {
        self.calls.open.iter_mut().for_each(|reply| reply.is_broken |= reply.has_items);
    }

    fn size_estimated(&mut self, tokens: u64) {
        self.calls.estimate = Some(tokens).filter(|&tokens| tokens > 0);
        let compaction = self.calls.compaction.take().and_then(|place| self.turns.event(place));
        if let Some(Event { kind: EventKind::Compaction(compaction), .. }) = compaction {
            compaction.after_tokens = self.calls.estimate;
        }
    }

    /// The usage in `tokens`. It is a problem if that is unknown.
    fn known_usage(&mut self, tokens: Tokens, stamp: &Stamp) -> Option<Usage> {
        let usage = tokens.usage();
        if usage.is_none() && !std::mem::replace(&mut self.calls.has_unknown_usage, true) {
            let message =
                "a token count is missing or not a whole number, so its call has no usage";
            let problem = Problem::new(ProblemKind::Malformed, &stamp.origin.path, message);
            self.session.problems.push(Problem { line: stamp.origin.line, ..problem });
        }
        usage
    }

    /// Gives `usage` to the open call, or to a new one.
    fn count(&mut self, usage: Option<Usage>, stamp: &Stamp) -> Option<&mut Call> {
        let reply = self.open_call(stamp);
        reply.has_usage = true;
        let place = reply.place;
        let size = usage.map(|usage| usage.input_tokens.saturating_add(usage.output_tokens));
        self.calls.sizes = [size, self.calls.sizes[0]];
        self.calls.estimate = None;
        self.turns.event(place)?.origin = stamp.origin.clone();
        let call = self.call_at(place)?;
        call.usage = usage;
        Some(call)
    }

    fn open_call(&mut self, stamp: &Stamp) -> &mut Reply {
        let reply = match self.calls.open.take() {
            Some(reply) => reply,
            None => self.begin_call(stamp),
        };
        self.calls.open.insert(reply)
    }

    fn begin_call(&mut self, stamp: &Stamp) -> Reply {
        // Only a prompt can be answered: work that has none goes on in the same turn.
        self.turns.open.iter_mut().for_each(|open| open.is_answered &= open.has_prompt);
        self.ensure_turn(stamp);
        self.offer_goal(stamp);
        (self.calls.is_requested, self.calls.compaction) = (false, None);
        let event = stamp.event(EventKind::Call(Box::new(self.new_call())));
        Reply { place: self.turns.add_to(self.turns.list.len() - 1, event), ..Reply::default() }
    }

    fn new_call(&self) -> Call {
        Call {
            number: self.version.number(),
            role: Call::WORKER.to_owned(),
            provider: self.settings.provider.clone(),
            model: self.settings.model.clone(),
            tier: self.settings.tier.clone(),
            context_window: self.settings.context_window.and_then(NonZeroU64::new),
            has_context: true,
            ..Call::default()
        }
    }

    pub(super) fn close_call(&mut self) -> Option<()> {
        let reply = self.calls.open.take()?;
        self.calls.previous = Some(reply);
        let lacks_usage = !reply.has_usage && self.session.records.has(Fact::Usage);
        let is_cut = lacks_usage && (reply.is_broken || !reply.has_items);
        self.call_at(reply.place)?.cut = is_cut;
        self.calls.uncounted.extend(lacks_usage.then_some(reply.place));
        self.turns.open.as_mut()?.is_answered = reply.has_prose && !reply.has_tools && !is_cut;
        Some(())
    }

    /// The call at the end of the records may still be under way, and so has lost nothing yet.
    pub(super) fn leave_call_open(&mut self) {
        if self.session.records.has(Fact::Usage) {
            self.calls.open.take_if(|reply| !reply.has_usage && !reply.is_broken);
        }
    }

    /// Adds an event for each call whose usage never came, not even after its turn's end.
    pub(super) fn report_uncounted(&mut self) {
        for place in std::mem::take(&mut self.calls.uncounted).into_iter().rev() {
            let Some(call) = self.turns.event(place) else { continue };
            if call.call().is_some_and(|call| call.usage.is_none()) {
                let incident = Incident::new("it ended before its usage arrived");
                let event = Event { kind: EventKind::UsageIncomplete(incident), ..call.clone() };
                self.turns.list[place.turn].events.insert(place.event + 1, event);
            }
        }
    }

    /// Gives `model` to the calls of the open turn that were counted before any model was named.
    pub(super) fn name_early_calls(&mut self, model: Option<&str>) {
        let turn = self.turns.list.last_mut().filter(|_| self.turns.open.is_some());
        for event in turn.into_iter().flat_map(|turn| &mut turn.events) {
            if let EventKind::Call(call) = &mut event.kind {
                call.model = call.model.take().or(model.map(str::to_owned));
            }
        }
    }

    pub(super) fn compacted(
        &mut self,
        record: Compacted<'_, IgnoredAny>,
        span: Span,
        stamp: &Stamp,
    ) {
        self.close_call();
        self.change(record.change(), span);
        // The server's summary is no item, and older versions do not count its call at all.
        let is_local = !record.message.word().is_empty();
        let wrote_it = |reply: &Reply| !reply.has_tools && (is_local || !reply.has_items);
        let summariser = self.calls.previous.take().filter(wrote_it);
        if let Some(reply) = summariser {
            self.recast_as_summary(reply.place);
        }
        self.ensure_turn(stamp);
        let summary = self.depth.wants_every_event().then(|| record.message.text()).flatten();
        let compaction = Compaction {
            manual: Some(false),
            before_tokens: self.calls.sizes[usize::from(summariser.is_some_and(|s| s.has_usage))],
            after_tokens: self.calls.estimate.take(),
            summary: self.keep(&summary.unwrap_or_default(), stamp),
        };
        self.calls.sizes = [None; 2];
        self.calls.compaction =
            self.turns.add(stamp.event(EventKind::Compaction(compaction.into())));
        // A turn that nothing announced or prompted ends here, unless it goes on with a call.
        if let Some(open) = &mut self.turns.open {
            open.is_answered = !open.has_prompt;
        }
    }

    /// The call at `place` wrote a summary, which is no answer.
    fn recast_as_summary(&mut self, place: Place) -> Option<()> {
        Call::COMPACTION.clone_into(&mut self.call_at(place)?.role);
        self.turns.open.as_mut()?.is_answered = false;
        let events = &mut self.turns.list.get_mut(place.turn)?.events;
        while events.len() > place.event
            && events.pop_if(|event| matches!(event.kind, EventKind::Reply(_))).is_some()
        {}
        Some(())
    }

    fn call_at(&mut self, place: Place) -> Option<&mut Call> {
        match &mut self.turns.event(place)?.kind {
            EventKind::Call(call) => Some(call),
            _ => None,
        }
    }
}
