//! `assistant` lines: one for each block of a reply, with tool results in between.

use super::{Ending, Place, Thread};
use crate::model::{CacheMissReason, Call, Event, EventKind, Incident, Note, Outcome, Retry};
use crate::readers::claude::key::Key;
use crate::readers::claude::limits;
use crate::readers::claude::record::{Block, Record, prose};
use crate::records::elapsed_ms;

/// What is known of a call while its lines come in.
#[derive(Debug)]
pub(super) struct Reply {
    place: Place,
    has_prose: bool,
    has_tool_call: bool,
    /// Whether its writer is a version that always records why a whole reply stopped.
    owes_stop_reason: bool,
    /// Whether a line with the reason why it stopped had sound counts.
    has_final_usage: bool,
    /// How many calls that were billed within it have their events.
    inner_calls: usize,
}

impl Thread {
    pub(super) fn assistant(&mut self, record: &Record<'_>, key: Key) {
        if record.is_api_error {
            return self.failure(record);
        }
        if !record.is_from_model() {
            return;
        }
        self.ensure_turn(record);
        if !self.replies.contains_key(&key) {
            self.start_reply(record, key);
        }
        self.count(record, key);
        for block in &record.message.blocks {
            self.block(record, block, key);
        }
        let Some(reply) = self.replies.get(&key) else { return };
        let ending = match record.message.stop_reason.word() {
            _ if reply.has_tool_call && record.message.stop_reason.word() != b"end_turn" => {
                Ending::Open
            }
            b"end_turn" | b"stop_sequence" => Ending::Recorded(Outcome::Completed),
            b"" if reply.has_prose && !reply.owes_stop_reason => Ending::Answered,
            b"" | b"tool_use" | b"pause_turn" => Ending::Open,
            other => Ending::Recorded(Outcome::Other(String::from_utf8_lossy(other).into())),
        };
        self.advance(ending);
    }

    fn start_reply(&mut self, record: &Record<'_>, key: Key) {
        self.end_reply(false);
        let message = &record.message;
        // Without a request id, the reply's id may be one that a relay gives to every reply.
        let at = record.at.filter(|_| !record.request_id.is_present());
        let mut call = Call {
            role: Call::WORKER.into(),
            model: message.model.string(),
            response_id: message.id.string(),
            discriminator: discriminator(message.input_tokens(), at),
            ..Call::default()
        };
        // These came first, and what the reply holds must follow its own call.
        let mut inner_calls = 0;
        if let Some(usage) = &message.usage {
            usage.bill(&mut call);
            for inner in usage.inner_calls(&call) {
                inner_calls += 1;
                self.emit(EventKind::Call(Box::new(inner)));
            }
        }
        self.queue.called();
        let Some(place) = self.emit(EventKind::Call(Box::new(call))) else { return };
        let owes_stop_reason = record.request_ref.is_present();
        if owes_stop_reason {
            self.read.calls_with_request += 1;
        } else {
            self.read.calls_without_request += 1;
        }
        let reply = Reply {
            place,
            has_prose: false,
            has_tool_call: false,
            owes_stop_reason,
            has_final_usage: false,
            inner_calls,
        };
        self.replies.insert(key, reply);
        self.latest_reply = Some(key);
        if let Some(reason) = message.diagnostics.get("cache_miss_reason").get("type").text() {
            self.emit_text(EventKind::Note, "cache_miss", &reason);
        }
    }

    /// Takes the counts of a line that is written again.
    pub(super) fn recount(&mut self, record: &Record<'_>) {
        if let Some(key) = self.reply_keys.of_repeat(record).filter(|_| record.is_from_model()) {
            self.count(record, key);
        }
    }

    /// Every line of a call repeats its usage, and only the output grows.
    fn count(&mut self, record: &Record<'_>, key: Key) {
        let Some(reply) = self.replies.get_mut(&key) else { return };
        let event = &mut self.read.turns[reply.place.turn].events[reply.place.event];
        let EventKind::Call(call) = &mut event.kind else { return };
        if call.finish_reason.is_none() {
            call.finish_reason = record.message.stop_reason.string();
        }
        let sent_at = self.attempts.answered(record.request_ref);
        call.duration_ms = call.duration_ms.max(elapsed_ms(sent_at, record.at));
        call.cache_miss_reason = call.cache_miss_reason.or_else(|| cache_miss_reason(record));
        let Some(usage) = &record.message.usage else { return };
        let Some(tokens) = usage.tokens() else { return };
        if call.usage.is_none_or(|known| known.output_tokens <= tokens.output_tokens) {
            usage.bill(call);
            call.cost_usd = record.cost_usd.parse().filter(|cost| *cost >= 0.0).or(call.cost_usd);
        }
        reply.has_final_usage |= record.message.stop_reason.is_present();
        call.output_is_partial = !reply.has_final_usage;
        let inner_calls = usage.inner_calls(call).into_iter().skip(reply.inner_calls);
        reply.inner_calls += inner_calls.len();
        for inner in inner_calls {
            self.emit(EventKind::Call(Box::new(inner)));
        }
    }

    fn block(&mut self, record: &Record<'_>, block: &Block<'_>, key: Key) {
        if let Some(reply) = self.replies.get_mut(&key) {
            reply.has_tool_call |= block.kind == b"tool_use";
            reply.has_prose |= block.kind == b"text";
        }
        if block.is_tool_use() {
            self.tool_use(block, key);
        } else if block.is_tool_result() {
            self.tool_result(record, block);
        } else if self.depth.wants_every_event() && block.kind == b"fallback" {
            let model = |side| block.whole.get(side).get("model");
            self.fallback(model("from"), model("to"), "");
        } else if self.depth.wants_every_event() && !block.text.word().is_empty() {
            let kind = if block.is_thinking() { EventKind::Reasoning } else { EventKind::Reply };
            self.emit(kind(Note::new(self.keep(&block.prose()))));
        }
    }

    /// No more lines of the latest call will come, so it can be told whether it was cut.
    pub(super) fn end_reply(&mut self, is_interrupted: bool) {
        let Some(reply) = self.latest_reply.take().and_then(|key| self.replies.get(&key)) else {
            return;
        };
        let seems_whole = reply.has_prose && !reply.owes_stop_reason && !is_interrupted;
        if reply.has_tool_call || seems_whole {
            return;
        }
        let place = reply.place;
        let event = self.event(place);
        let EventKind::Call(call) = &mut event.kind else { return };
        call.cut = call.finish_reason.is_none();
        if call.cut {
            let how = if is_interrupted { "was interrupted" } else { "was cut short" };
            let kind = EventKind::UsageIncomplete(Incident::new(format!("the reply {how}")));
            let incident = Event::new(event.at, event.origin.clone(), kind);
            if self.depth.wants_every_event() {
                self.read.turns[place.turn].events.push(incident);
            }
        }
    }

    /// The program's own report that a request failed for good.
    fn failure(&mut self, record: &Record<'_>) {
        self.ensure_turn(record);
        self.end_reply(false);
        self.advance(Ending::Recorded(Outcome::Failed));
        let text = prose(&record.message.blocks);
        if let Some(limit) = record.at.and_then(|at| limits::reached(&text, at)) {
            self.read.limits.push((self.origin(), limit));
        }
        if self.depth.wants_every_event() {
            let in_text = || text.strip_prefix("API Error: ")?.get(..3)?.parse().ok();
            let since = self.read.turns.last().and_then(|turn| turn.started_at);
            let attempt = self.attempts.given_up(since);
            self.emit(EventKind::RetriesExhausted(Retry {
                attempt,
                status: record.line.get("apiErrorStatus").parse().or_else(in_text),
                reason: self.keep(&text),
            }));
        }
    }
}

/// What tells apart replies that share an id. Near values are spread out, since the calls that are
/// billed within a reply take the numbers after its own.
fn discriminator(input_tokens: u64, at: Option<jiff::Timestamp>) -> u32 {
    let at = at.map_or(0, |at| at.as_millisecond() as u32);
    (input_tokens as u32).wrapping_mul(0x9E37_79B1) ^ at.wrapping_mul(0x85EB_CA6B)
}

fn cache_miss_reason(record: &Record<'_>) -> Option<CacheMissReason> {
    match record.message.diagnostics.get("cache_miss_reason").get("type").word() {
        b"model_changed" => Some(CacheMissReason::ModelChanged),
        b"system_changed" => Some(CacheMissReason::SystemChanged),
        b"tools_changed" => Some(CacheMissReason::ToolsChanged),
        b"messages_changed" => Some(CacheMissReason::MessagesChanged),
        b"previous_message_not_found" => Some(CacheMissReason::Expired),
        _ => None,
    }
}
