//! Knowing a record that has been read before.

use super::key::{Key, KeyMap, KeySet};
use super::record::Record;
use super::weave::purpose;

/// The messages of a session so far. A line can be written twice, and a sub-agent's file can begin
/// by replaying its parent's.
#[derive(Debug, Default)]
pub(super) struct Seen {
    /// Counts the conversations: the session's own, and then each sub-agent's.
    conversation: u32,
    /// Whether the current one is of a sort that replays the session's under new ids.
    replays: bool,
    /// Where in its file each message first stood.
    lines: KeyMap<u64>,
    attachments: KeySet,
    /// The conversation that each reply was first seen in, by its id and the size of its prompt.
    replies: KeyMap<u32>,
}

impl Seen {
    /// Moves on to the conversation of the sub-agent with this id.
    pub fn enter(&mut self, sub_agent: &str) {
        self.conversation += 1;
        self.replays = purpose(sub_agent).is_some();
    }

    pub fn is_repeat(&mut self, record: &Record<'_>, line: u64) -> bool {
        let uuid = Key::of(record.uuid);
        if !record.kind.is_message() {
            return uuid.is_some_and(|uuid| !self.attachments.insert(uuid));
        }
        let is_known = uuid.is_some_and(|uuid| self.lines.insert(uuid, line).is_some());
        let Some(id) = Key::of(record.message.id) else { return is_known };
        let reply = id.with(record.message.input_tokens());
        let is_anothers =
            *self.replies.entry(reply).or_insert(self.conversation) != self.conversation;
        // A relay gives no request id, and can give two sub-agents' replies one id.
        is_known || is_anothers && (record.request_id.is_present() || self.replays)
    }

    /// Those of `summaries` that are of this conversation, each with the number and the id of the
    /// line that it reaches to.
    pub fn summaries_among<'a>(
        &self,
        summaries: &'a KeyMap<String>,
    ) -> Vec<(u64, &'a String, Key)> {
        if summaries.len() < self.lines.len() {
            summaries
                .iter()
                .filter_map(|(leaf, text)| Some((*self.lines.get(leaf)?, text, *leaf)))
                .collect()
        } else {
            self.lines
                .iter()
                .filter_map(|(leaf, line)| Some((*line, summaries.get(leaf)?, *leaf)))
                .collect()
        }
    }
}
