//! Knowing a record that has been read before.

use super::key::{Key, KeyMap, KeySet};
use super::record::Record;

/// The messages of a session so far. A line can be written twice, and a sub-agent's file can begin
/// by replaying its parent's.
#[derive(Debug, Default)]
pub(super) struct Seen {
    /// Counts the files.
    pub file: u32,
    /// Where in its file each message first stood.
    lines: KeyMap<u64>,
    attachments: KeySet,
    /// The file that each reply was first seen in.
    replies: KeyMap<u32>,
}

impl Seen {
    pub fn is_repeat(&mut self, record: &Record<'_>, line: u64) -> bool {
        let uuid = Key::of(record.uuid);
        if !record.kind.is_message() {
            return uuid.is_some_and(|uuid| !self.attachments.insert(uuid));
        }
        let is_known = uuid.is_some_and(|uuid| self.lines.insert(uuid, line).is_some());
        let reply = Key::of(record.message.id);
        is_known
            || reply.is_some_and(|id| *self.replies.entry(id).or_insert(self.file) != self.file)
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
