//! Telling which `assistant` lines are one reply.
//!
//! The provider gives each reply an id of its own and a request id. A relay can give every reply one
//! id and no request id, so without that an id joins only lines that can be one reply.

use super::key::{Key, KeyMap};
use super::record::{Kind, Record};

/// Names the replies of one conversation.
#[derive(Debug, Default)]
pub(super) struct ReplyKeys {
    /// The latest reply with each id, among those that have no request id.
    latest: KeyMap<Reply>,
    /// For the conversation itself, and for the sub-agents that are written into it.
    heard: [Heard; 2],
}

/// How many `user` lines have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Heard {
    prompts: u32,
    results: u32,
}

/// A reply, as of one of its lines.
#[derive(Clone, Copy, Debug)]
struct Reply {
    key: Key,
    /// The size of its prompt. Some relays write 0 on all lines but the last.
    input: u64,
    stop_reason: Option<Key>,
    heard: Heard,
}

impl Reply {
    fn goes_on_with(&self, next: &Self) -> bool {
        let has_same_input = self.input == next.input || self.input == 0 || next.input == 0;
        if self.heard == next.heard {
            // Until a reply stops, its counts can be estimates.
            return has_same_input || self.stop_reason.is_none();
        }
        // Tools start while a reply streams, so their results can lie between its lines.
        let stops_alike = self.stop_reason.zip(next.stop_reason).is_none_or(|(a, b)| a == b);
        self.heard.prompts == next.heard.prompts && has_same_input && stops_alike
    }
}

impl ReplyKeys {
    /// Takes each record in turn. For an `assistant` line it gives the key of the reply, which is
    /// the same in a copy of the transcript.
    pub fn take(&mut self, record: &Record<'_>, line: u64) -> Option<Key> {
        let heard = &mut self.heard[usize::from(record.on_sidechain())];
        match record.kind {
            Kind::Assistant => return Some(self.reply(record, line)),
            Kind::User if record.message.tool_results().next().is_some() => heard.results += 1,
            Kind::User if !record.is_meta => heard.prompts += 1,
            _ => {}
        }
        None
    }

    /// The reply that a line which is written again is of, if that can be told.
    pub fn of_repeat(&self, record: &Record<'_>) -> Option<Key> {
        by_request(record).or_else(|| {
            let latest = self.latest.get(&Key::of(record.message.id)?)?;
            (latest.input == record.message.input_tokens()).then_some(latest.key)
        })
    }

    fn reply(&mut self, record: &Record<'_>, line: u64) -> Key {
        if let Some(key) = by_request(record) {
            return key;
        }
        let mut next = Reply {
            key: record.identity().unwrap_or_else(|| Key::new(&line.to_le_bytes())),
            input: record.message.input_tokens(),
            stop_reason: Key::of(record.message.stop_reason),
            heard: self.heard[usize::from(record.on_sidechain())],
        };
        let Some(id) = Key::of(record.message.id) else { return next.key };
        if let Some(latest) = self.latest.get(&id).filter(|latest| latest.goes_on_with(&next)) {
            next.key = latest.key;
            next.input = if next.input == 0 { latest.input } else { next.input };
        }
        self.latest.insert(id, next);
        next.key
    }
}

fn by_request(record: &Record<'_>) -> Option<Key> {
    Some(Key::of(record.request_id)?.with(Key::of(record.message.id)))
}
