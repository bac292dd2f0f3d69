//! `system` and `attachment` lines: what the program did and added by itself.

use serde::Deserialize;

use super::{Ending, Thread};
use crate::model::{Compaction, EventKind, Fallback, Incident, Outcome, Retry, Text};
use crate::readers::claude::key::Key;
use crate::readers::claude::record::{Block, Record};
use crate::readers::claude::utterance::Utterance;
use crate::records::scan::Raw;

/// A `compact_boundary`'s `compactMetadata`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Compacted {
    trigger: Option<String>,
    pre_tokens: Option<u64>,
    post_tokens: Option<u64>,
}

impl Thread {
    pub(super) fn system(&mut self, record: &Record<'_>) {
        let content = || record.line.get("content").text().unwrap_or_default();
        // The Stop hook runs once a reply has ended, even if the reply's last line is not here.
        if record.subtype.word() == b"stop_hook_summary" && self.is_running() {
            self.latest_reply = None;
            self.advance(Ending::Answered);
        }
        match record.subtype.word() {
            b"compact_boundary" => self.boundary(record),
            b"local_command" => self.utterance(record, Utterance::of_text(content())),
            b"turn_duration" if !matches!(self.ending, Ending::Recorded(_)) => {
                self.advance(Ending::Recorded(Outcome::Completed));
            }
            _ if !self.depth.wants_events() => {}
            b"microcompact_boundary" => {
                let before_tokens =
                    record.line.get("microcompactMetadata").get("preTokens").number();
                let trimmed =
                    Compaction { manual: Some(false), before_tokens, ..Compaction::default() };
                self.emit(EventKind::Compaction(Box::new(trimmed)));
            }
            _ if !self.depth.wants_every_event() => {}
            b"api_error" => self.retry(record),
            b"model_refusal_fallback" | b"model_fallback" => {
                let (from, to) =
                    (record.line.get("originalModel"), record.line.get("fallbackModel"));
                self.fallback(from, to, &content());
            }
            b"stop_hook_summary" => {
                for error in record.line.get("hookErrors").items().into_iter().filter_map(Raw::text)
                {
                    self.hook_error("Stop", &error);
                }
            }
            _ => {
                let (label, content) = (record.subtype.text(), content());
                if !content.is_empty() {
                    self.emit_text(EventKind::Note, label.as_deref().unwrap_or("system"), &content);
                }
            }
        }
    }

    /// A compaction is kept at every depth, since the call that made it is placed by it.
    fn boundary(&mut self, record: &Record<'_>) {
        let metadata = record.line.get("compactMetadata");
        let compacted: Compacted = metadata.parse().unwrap_or_default();
        let manual = compacted.trigger.map(|trigger| trigger == "manual");
        if manual == Some(true) {
            self.start_compaction(record);
        } else if self.command.is_some() {
            self.answer_command();
        }
        // The conversation can go on from the last preserved line, which is no rewind.
        self.branches.adopt(Key::of(metadata.get("preservedSegment").get("tailUuid")));
        self.compaction = self.emit(EventKind::Compaction(Box::new(Compaction {
            manual,
            before_tokens: compacted.pre_tokens,
            after_tokens: compacted.post_tokens,
            summary: Text::default(),
        })));
    }

    pub(super) fn summarise(&mut self, text: &str) {
        let Some(place) = self.compaction.take() else {
            return self.emit_text(EventKind::Injection, "compaction_summary", text);
        };
        let summary = self.depth.keep(self.read.turns[place.turn].events[place.event].at, text);
        if let EventKind::Compaction(compaction) = &mut self.event(place).kind {
            compaction.summary = summary;
        }
    }

    fn retry(&mut self, record: &Record<'_>) {
        let error = record.line.get("error");
        let nested = error.get("error").get("error").get("message");
        let reason = [error.get("formatted"), error.get("message"), nested, error];
        self.emit(EventKind::Retry(Retry {
            attempt: record.line.get("retryAttempt").parse(),
            status: error.get("status").parse(),
            reason: self.keep(&reason.into_iter().find_map(Raw::text).unwrap_or_default()),
        }));
    }

    pub(super) fn attachment(&mut self, record: &Record<'_>) {
        let attachment = record.attachment;
        let label = attachment.get("type").text().unwrap_or_default();
        if label == "queued_command" {
            return self.queued(attachment);
        }
        if self.depth.wants_every_event()
            && let Some(cause) = disturbance(&label, attachment)
        {
            self.emit(EventKind::Disturbance(Incident::new(cause)));
        }
        if matches!(&*label, "hook_non_blocking_error" | "hook_error_during_execution") {
            let first = |keys: &[&str]| keys.iter().find_map(|key| attachment.get(key).string());
            let hook = first(&["hookName", "hookEvent"]).unwrap_or_else(|| "A".into());
            let error = first(&["stderr", "content", "stdout", "command"]).unwrap_or_default();
            return self.hook_error(&hook, &error);
        }
        let texts = injected_texts(record);
        if !texts.is_empty() {
            self.emit_text(EventKind::Injection, &label, &texts.join("\n"));
        }
    }

    /// A hook that failed. A `Stop` hook's failure is recorded twice, and is one event.
    fn hook_error(&mut self, hook: &str, error: &str) {
        let error = error.strip_prefix("Failed with non-blocking status code:").unwrap_or(error);
        let reason = self.keep(&format!("{hook} hook failed: {}", error.trim()));
        let kind = EventKind::Error(Incident::new(reason));
        let events = self.read.turns.last().into_iter().flat_map(|turn| turn.events.iter().rev());
        if !events.take_while(|event| event.call().is_none()).any(|event| event.kind == kind) {
            self.emit(kind);
        }
    }

    /// A switch to another model. The reply and then a notice with the reason both record it.
    pub(super) fn fallback(&mut self, from: Raw<'_>, to: Raw<'_>, reason: &str) {
        let (from, to) = (from.string().unwrap_or_default(), to.string().unwrap_or_default());
        let reason = self.keep(reason);
        let events = self.read.turns.last_mut().into_iter().flat_map(|turn| &mut turn.events);
        let latest = events.rev().find_map(|event| match &mut event.kind {
            EventKind::ProviderFallback(known) => Some(known),
            _ => None,
        });
        match latest.filter(|known| known.from == from && known.to == to) {
            Some(known) if known.reason.is_empty() => known.reason = reason,
            Some(_) => {}
            None => {
                _ = self.emit(EventKind::ProviderFallback(Box::new(Fallback { from, to, reason })))
            }
        }
    }
}

/// The file that was found changed, or the hook that ran where a formatter would.
fn disturbance(label: &str, attachment: Raw<'_>) -> Option<String> {
    let follows_edits = || matches!(attachment.get("hookEvent").word(), b"PostToolUse" | b"Stop");
    let cause = match label {
        "edited_text_file" => "filename",
        _ if label.starts_with("hook_") && follows_edits() => "hookName",
        _ => return None,
    };
    Some(attachment.get(cause).string().unwrap_or_default())
}

/// What an attachment added to the conversation: as it was sent if that is recorded, or else the
/// text that it was made from.
pub(in crate::readers::claude) fn injected_texts(record: &Record<'_>) -> Vec<String> {
    let rendered = record.rendered.items().into_iter();
    let blocks = rendered.flat_map(|message| Block::all(message.get("content")));
    let sent: Vec<String> = blocks.map(|block| block.prose().into_owned()).collect();
    if !sent.is_empty() {
        return sent;
    }
    let attachment = record.attachment;
    let content = attachment.get("content");
    let files = attachment.get("files").items().into_iter().map(|file| file.get("content"));
    let nested = [content.get("file").get("content"), content.get("content")];
    let plain = [content, attachment.get("snippet"), attachment.get("prompt")];
    plain.into_iter().chain(nested).chain(files).filter_map(Raw::string).collect()
}
