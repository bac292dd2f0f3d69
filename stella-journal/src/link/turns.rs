//! Finding the few turns that can have a claim to a commit, without weighing them all.

use std::collections::HashMap;

use super::commands::SHORTEST_HASH;
use super::{Activity, LinkOptions};
use crate::Commit;

pub(super) struct Turns<'a> {
    pub all: &'a [Activity],
    /// In order of their starts.
    spans: Vec<Span>,
    /// The turns that announced a hash, by its first digits.
    by_hash: HashMap<&'a str, Vec<usize>>,
    /// The turns that announced a new commit, and when, by its subject.
    by_subject: HashMap<&'a str, Vec<(usize, i64)>>,
    /// The second at which a session first changed a file.
    first_changes: HashMap<(&'a str, &'a [u8]), i64>,
}

/// The seconds in which a commit can be linked to a turn by its time or its files.
struct Span {
    turn: usize,
    from: i64,
    to: i64,
    /// The latest end of this span and those before it.
    latest: i64,
}

impl<'a> Turns<'a> {
    pub fn new(all: &'a [Activity], options: &LinkOptions) -> Self {
        let mut turns = Self {
            all,
            spans: Vec::new(),
            by_hash: HashMap::new(),
            by_subject: HashMap::new(),
            first_changes: HashMap::new(),
        };
        for (index, turn) in all.iter().enumerate() {
            let mut after = options.time_only_within;
            if !turn.paths.is_empty() {
                after = after.max(options.same_files_within);
            }
            let ends = turn.runs.iter().map(|run| *run.seconds.end());
            let to = ends.fold(turn.ended.saturating_add(after.as_secs().max(0)), i64::max);
            turns.spans.push(Span { turn: index, from: turn.started, to, latest: to });
            for mention in &turn.hashes {
                let Some(subject) = &mention.announced else { continue };
                turns.by_hash.entry(&mention.hex[..SHORTEST_HASH]).or_default().push(index);
                if mention.run.is_some_and(|run| turn.runs[run].only_creates()) {
                    turns.by_subject.entry(subject).or_default().push((index, mention.second));
                }
            }
            for (path, &second) in &turn.paths {
                let first = turns.first_changes.entry((&turn.session, path)).or_insert(second);
                *first = second.min(*first);
            }
        }
        turns.spans.sort_by_key(|span| span.from);
        let mut latest = i64::MIN;
        for span in &mut turns.spans {
            latest = latest.max(span.to);
            span.latest = latest;
        }
        turns
    }

    /// The turns around either date of `commit`, and those that announced its hash, `hex`.
    pub fn near(&self, commit: &Commit, hex: &str) -> Vec<usize> {
        let mut near = self.by_hash.get(&hex[..SHORTEST_HASH]).cloned().unwrap_or_default();
        for date in [commit.authored_at, commit.committed_at].map(|date| date.as_second()) {
            let started = &self.spans[..self.spans.partition_point(|span| span.from <= date)];
            let open = started.iter().rev().take_while(|span| span.latest >= date);
            near.extend(open.filter(|span| span.to >= date).map(|span| span.turn));
        }
        near.sort_unstable();
        near.dedup();
        near
    }

    /// The last turn to announce a new commit with this subject by that second, and when it did.
    pub fn last_to_announce(&self, subject: &str, by: i64) -> Option<(usize, i64)> {
        let before = self.by_subject.get(subject)?.iter().filter(|(_, second)| *second <= by);
        before.copied().max_by_key(|&(_, second)| second)
    }

    /// Whether some turn of `session` had changed the file by that second.
    pub fn had_changed(&self, session: &str, path: &[u8], by: i64) -> bool {
        self.first_changes.get(&(session, path)).is_some_and(|&first| first <= by)
    }
}
