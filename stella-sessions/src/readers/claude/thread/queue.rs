//! Messages that arrive while a turn runs.
//!
//! Each is queued, and then either starts a turn or is removed and given to the model in mid-turn.
//! Recent versions also write the latter as an attachment, just before or after the removal.

use std::borrow::Cow;

use super::Thread;
use crate::model::{EventKind, Steering};
use crate::readers::claude::record::{Block, Record};
use crate::readers::claude::utterance::{Utterance, is_from_person, plain, typed_text};
use crate::records::scan::Raw;

/// A queue is a few messages long. Those of a process that was killed are never taken off it.
const LONGEST: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Queue {
    /// Oldest first. `None` is a message that is not recorded, or has been shown already.
    waiting: Vec<Option<String>>,
    /// What was removed since the last call, and needs no attachment to show it.
    shown: Vec<String>,
}

impl Queue {
    /// Notes that a model was called.
    pub fn called(&mut self) {
        self.shown.clear();
    }

    /// Notes that `text` started a turn. Early versions record no operation for that.
    pub fn started(&mut self, text: &str) {
        if let Some(index) = self.position(text) {
            self.waiting.drain(..=index);
        }
    }

    fn position(&self, text: &str) -> Option<usize> {
        self.waiting.iter().position(|waiting| waiting.as_deref() == Some(text))
    }

    /// Takes off the message with this text, or the oldest if the text is not recorded.
    fn take(&mut self, text: &str) -> Option<String> {
        let shown = || self.waiting.iter().position(Option::is_none);
        let index = if text.is_empty() { 0 } else { self.position(text).or_else(shown)? };
        (index < self.waiting.len()).then(|| self.waiting.remove(index))?
    }
}

impl Thread {
    pub(super) fn queue_operation(&mut self, record: &Record<'_>) {
        let text = text_of(record.line.get("content"));
        match record.line.get("operation").word() {
            b"enqueue" => {
                if self.queue.waiting.len() == LONGEST {
                    self.queue.waiting.remove(0);
                }
                self.queue.waiting.push(Some(text.into_owned()).filter(|text| !text.is_empty()));
            }
            b"dequeue" => _ = self.queue.take(&text),
            // A person took the messages back to edit them.
            b"popAll" => self.queue.waiting.clear(),
            b"remove" => {
                let Some(text) = self.queue.take(&text) else { return };
                if self.is_running() && !is_command(&text) {
                    self.arrived(&text, true);
                    self.queue.shown.push(text);
                }
            }
            _ => {}
        }
    }

    /// Takes a `queued_command` attachment.
    pub(super) fn queued(&mut self, attachment: Raw<'_>) {
        let text = text_of(attachment.get("prompt"));
        if let Some(index) = self.queue.shown.iter().position(|shown| *shown == text) {
            self.queue.shown.remove(index);
            return;
        }
        if let Some(index) = self.queue.position(&text) {
            self.queue.waiting[index] = None;
        }
        let may_be_typed = matches!(attachment.get("commandMode").word(), b"" | b"prompt")
            && is_from_person(attachment.get("origin"))
            && !attachment.get("isMeta").is_true();
        self.arrived(&text, may_be_typed);
    }

    fn arrived(&mut self, text: &str, may_be_typed: bool) {
        let is_programs = matches!(
            Utterance::of_text(text.into()),
            Utterance::Notification(_) | Utterance::Notice(_)
        );
        if may_be_typed && !is_programs {
            self.emit(EventKind::Steering(Steering { text: self.keep(text), by_person: true }));
        } else {
            self.note_task_end(text);
            self.emit_text(EventKind::Injection, "notification", &plain(text));
        }
    }
}

fn text_of(content: Raw<'_>) -> Cow<'_, str> {
    typed_text(&Block::all(content))
}

/// Whether `text` opens with a slash command, and not with a path.
fn is_command(text: &str) -> bool {
    let name = text.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| !name.contains(['/', '.']))
}
