//! Finding rewinds: prompts whose parent is not the end of the conversation.
//!
//! A line with two children is usually a reply with parallel tool calls, so branches are followed
//! by the turn and not by the line. An attachment's id comes after its body, so it is read only if
//! the attachment leaves the current turn. Others are known as the parent that a later line names.

use std::collections::BTreeSet;

use crate::model::{Follows, History, Turn};
use crate::readers::claude::key::{Key, KeyMap};
use crate::readers::claude::record::{Kind, Record};

/// The index of a turn; `None` is the start of the conversation.
type Home = Option<usize>;

#[derive(Debug, Default)]
pub(super) struct Branches {
    /// The turn that each line is in.
    homes: KeyMap<Home>,
    /// The turn that the current line continues.
    current: Home,
    /// The turn that each turn continues, which is always an earlier one.
    continues: Vec<Home>,
    /// The turn of the latest message, if that was an old one written again.
    repeated: Option<Home>,
    /// The last turn of each earlier copy of the transcript.
    ends: Vec<usize>,
}

impl Branches {
    /// Moves to the turn of the line's parent.
    pub fn arrive(&mut self, record: &Record<'_>) {
        let mut parent = match Key::of(record.parent) {
            Some(parent) => *self.homes.entry(parent).or_insert(self.current),
            None if record.parent.is_null() && !record.is_system("compact_boundary") => None,
            None => self.current,
        };
        if record.kind == Kind::Attachment {
            if parent != self.current
                && let Some(uuid) = Key::of(record.line.get("uuid"))
            {
                self.homes.entry(uuid).or_insert(parent);
            }
            return;
        }
        // A compaction can write old history again and go on from that copy, which is no rewind.
        if record.kind.is_message() && self.repeated.take() == Some(parent) {
            parent = self.current;
            self.adopt(Key::of(record.parent));
        }
        // These can be written late, and then point to before the turn that they are in.
        let is_late = record.kind == Kind::Progress
            || record.is_system("api_error")
            || record.message.tool_results().next().is_some();
        if !is_late {
            self.current = parent;
        }
    }

    /// Notes a message that has been read before.
    pub fn repeat(&mut self, record: &Record<'_>) {
        self.repeated = Key::of(record.uuid).and_then(|uuid| self.homes.get(&uuid)).copied();
    }

    /// Notes that the latest turn ends one copy of the transcript, and so was not rewound.
    pub fn keep_latest(&mut self) {
        self.ends.extend(self.continues.len().checked_sub(1));
    }

    /// Files the line under the turn that it turned out to be in.
    pub fn leave(&mut self, record: &Record<'_>) {
        self.adopt(Key::of(record.uuid));
    }

    /// Files a line under the current turn.
    pub fn adopt(&mut self, line: Option<Key>) {
        self.homes.extend(line.map(|line| (line, self.current)));
    }

    pub fn stay_in(&mut self, turn: usize) {
        self.current = Some(turn);
    }

    /// Starts the turn with this index, and says what it follows.
    pub fn open(&mut self, turn: usize) -> Follows {
        let continued = self.current.replace(turn);
        self.continues.push(continued);
        match continued {
            _ if continued == turn.checked_sub(1) => Follows::Previous,
            Some(index) => u32::try_from(index + 1).map_or(Follows::Previous, Follows::Turn),
            None => Follows::Nothing,
        }
    }

    /// Marks the turns that the last one of no copy descends from.
    pub fn mark_abandoned(&self, turns: &mut [Turn]) {
        let mut kept = BTreeSet::from_iter(turns.len().checked_sub(1));
        kept.extend(&self.ends);
        for (index, (turn, continued)) in turns.iter_mut().zip(&self.continues).enumerate().rev() {
            if kept.remove(&index) {
                kept.extend(continued);
            } else {
                turn.history = History::Abandoned;
            }
        }
    }
}
