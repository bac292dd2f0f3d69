//! Telling the turns that an older fork or sub-agent copied from its own.
//!
//! The copy comes first in the file. It has new timestamps, but keeps its turn ids and its counts.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::ControlFlow;

use jiff::Timestamp;

use super::Replay;
use super::turns::Place;
use crate::model::{Depth, History};
use crate::readers::codex::counts::TokenCount;
use crate::readers::codex::fingerprint;
use crate::readers::codex::head::Kind;
use crate::readers::codex::payload::TurnStart;
use crate::readers::codex::record;
use crate::readers::codex::rollout::{Rollout, is_older};

#[derive(Default)]
pub(super) struct Copies {
    /// The thread that was copied.
    parent: Option<String>,
    /// Whether the thread was migrated, after which it does not say if it holds a copy at all.
    pub is_migrated: bool,
    /// Each call that was counted since, with the fingerprint of its count.
    counts: Vec<(Place, u64)>,
}

impl Copies {
    /// Notes the count of the call at `place`.
    pub fn count(&mut self, place: Option<Place>, fingerprint: u64) {
        self.counts.extend(self.parent.as_ref().and(place).map(|place| (place, fingerprint)));
    }

    fn counts_of(&self, turn: usize) -> &[(Place, u64)] {
        let from = &self.counts[self.counts.partition_point(|(place, _)| place.turn < turn)..];
        &from[..from.partition_point(|(place, _)| place.turn == turn)]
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
        let in_parent = LazyCell::new(|| fingerprints(self.home.thread(parent)));
        let mut copied = 0;
        for (index, turn) in self.turns.list.iter_mut().enumerate() {
            let (id, counts) = (turn.id.as_deref(), self.copies.counts_of(index));
            let is_parents = |id| self.copies.is_migrated && in_parent.contains(&fingerprint(id));
            let by_time =
                id.and_then(|id| Some(is_older(id, &self.identity.thread)? || is_parents(id)));
            // A count is the better evidence: some versions number turns from 0 in each thread.
            let key = counts.last().map(|(_, key)| *key).or(id.map(fingerprint));
            match by_time.or_else(|| key.map(|key| in_parent.contains(&key))) {
                Some(true) => copied = index + 1,
                Some(false) if by_time.is_some() => break,
                Some(false) => {
                    // The copy can end within a turn.
                    let known =
                        counts.iter().take_while(|(_, key)| in_parent.contains(key)).count();
                    if let Some((own, _)) = counts.get(known).filter(|_| known > 0) {
                        turn.events.iter_mut().take(own.event).for_each(|e| e.inherited = true);
                    }
                    break;
                }
                None => {}
            }
        }
        for turn in &mut self.turns.list[..copied] {
            turn.history = History::Inherited;
        }
        if copied > 0 {
            let own = self.turns.list.get(copied).and_then(|turn| turn.started_at);
            self.drop_limits(own.unwrap_or(Timestamp::MAX));
        }
    }
}

/// The fingerprints of a thread's counts and turn ids.
fn fingerprints(thread: &[Rollout]) -> HashSet<u64> {
    let mut known = HashSet::new();
    for path in thread.iter().flat_map(Rollout::paths) {
        record::glance(path, |record| {
            known.extend(match record.head.kind {
                Kind::TokenCount => {
                    record.parse().and_then(|c: TokenCount<'_>| Some(c.info?.fingerprint()))
                }
                Kind::TurnStarted => {
                    record.parse().and_then(|s: TurnStart| s.turn_id.map(fingerprint))
                }
                _ => record.skip(Depth::Totals).ok().and(None),
            });
            ControlFlow::Continue(())
        });
    }
    known
}
