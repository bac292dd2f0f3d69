//! Telling the turns that an older fork or sub-agent copied from its own.
//!
//! The copy comes first in the file. It has new timestamps, but keeps its turn ids and its counts.

use std::collections::HashSet;
use std::ops::ControlFlow;

use super::Replay;
use crate::model::{History, LineTally};
use crate::readers::codex::fingerprint;
use crate::readers::codex::head::Kind;
use crate::readers::codex::payload::{TokenCount, TurnStart};
use crate::readers::codex::record;
use crate::readers::codex::rollout::{Rollout, is_older};

#[derive(Default)]
pub(super) struct Copies {
    /// The thread that was copied.
    parent: Option<String>,
    /// Each turn that was read since, with the fingerprint of its first count.
    first_counts: Vec<(usize, u64)>,
}

impl Copies {
    /// Notes a count of the turn with this index.
    pub fn count(&mut self, turn: usize, fingerprint: u64) {
        if self.parent.is_some() && self.first_counts.last().is_none_or(|(last, _)| *last != turn) {
            self.first_counts.push((turn, fingerprint));
        }
    }
}

impl Replay<'_> {
    /// Notes that the records that follow start with a copy of the thread `parent`.
    pub(super) fn copy_found(&mut self, parent: String) {
        if !self.turns.inherits {
            self.copies.parent.get_or_insert(parent);
        }
    }

    /// Marks the copied turns as inherited.
    ///
    /// Ids that start with their time settle it, even if the parent's file is gone. Other turns
    /// are looked for in that file.
    pub(super) fn mark_copies(&mut self) {
        let Some(parent) = &self.copies.parent else { return };
        let mut in_parent = None;
        let (mut copied, mut counts) = (0, self.copies.first_counts.iter().peekable());
        for (index, turn) in self.turns.list.iter().enumerate() {
            while counts.next_if(|(of, _)| *of < index).is_some() {}
            let count = counts.peek().filter(|(of, _)| *of == index).map(|(_, count)| *count);
            let id = turn.id.as_deref();
            let is_copy = id.and_then(|id| is_older(id, &self.identity.thread)).or_else(|| {
                let known = in_parent.get_or_insert_with(|| fingerprints(self.home.thread(parent)));
                // Some versions count their turn ids from 0 in each thread.
                count.or(id.map(fingerprint)).map(|key| known.contains(&key))
            });
            match is_copy {
                Some(true) => copied = index + 1,
                Some(false) => break,
                None => {}
            }
        }
        for turn in &mut self.turns.list[..copied] {
            turn.history = History::Inherited;
        }
    }
}

/// The fingerprints of a thread's counts and turn ids.
fn fingerprints(thread: &[Rollout]) -> HashSet<u64> {
    let mut known = HashSet::new();
    for rollout in thread {
        record::for_each(&rollout.path, &mut LineTally::default(), &mut Vec::new(), |record| {
            known.extend(match record.head.kind {
                Kind::TokenCount => {
                    record.parse().and_then(|c: TokenCount| Some(c.info?.fingerprint()))
                }
                Kind::TurnStarted => {
                    record.parse().and_then(|s: TurnStart| s.turn_id.map(fingerprint))
                }
                _ => None,
            });
            ControlFlow::Continue(())
        });
    }
    known
}
