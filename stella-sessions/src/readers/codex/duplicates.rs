//! Choosing what to read of a rollout that is in more than one file, as syncing leaves it.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::path::Path;

use foldhash::HashSet;
use jiff::Timestamp;

use super::rollout::Rollout;
use super::{fingerprint, record};
use crate::model::Depth;

/// What a file repeats of those that are read before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Repeats {
    Nothing,
    /// The records before this offset. From there the two went separate ways.
    Before(u64),
    /// The turns with the same ids. No line is the same, as when one of the two was migrated.
    Turns,
}

/// The files of `rollout` that hold something that no other does, the one last written to last.
pub(super) fn to_read(rollout: &Rollout) -> Vec<(&Path, Repeats)> {
    if rollout.duplicates.is_empty() {
        return vec![(&rollout.path, Repeats::Nothing)];
    }
    let mut files: Vec<_> = rollout.paths().map(|path| Contents::of(path)).collect();
    files.sort_by_key(|file| Reverse(file.records.len()));
    let mut seen = HashSet::default();
    // A file with no record is kept, so that what is wrong with it is reported.
    files.retain(|file| file.add_to(&mut seen).is_some() || file.records.is_empty());
    files.sort_by_key(|file| file.last_at);

    seen.clear();
    let planned = files.iter().map(|file| {
        let is_first = seen.is_empty();
        let repeats = match file.add_to(&mut seen) {
            _ if is_first => Repeats::Nothing,
            Some(index) if index > 0 => Repeats::Before(file.records[index].0),
            _ => Repeats::Turns,
        };
        (file.path, repeats)
    });
    planned.collect()
}

struct Contents<'a> {
    path: &'a Path,
    /// The offset of each record, and a fingerprint of it together with all before it.
    records: Vec<(u64, u64)>,
    last_at: Option<Timestamp>,
}

impl<'a> Contents<'a> {
    fn of(path: &'a Path) -> Self {
        let mut file = Self { path, records: Vec::new(), last_at: None };
        record::glance(path, |record| {
            let before = file.records.last().map(|&(_, so_far)| so_far);
            let (at, offset) = (record.head.at, record.span.offset());
            let so_far = fingerprint((before, record.bytes()));
            if record.skip(Depth::Totals).is_ok() {
                file.records.push((offset, so_far));
                file.last_at = file.last_at.max(at);
            }
            ControlFlow::Continue(())
        });
        file
    }

    /// Adds its fingerprints to `seen`, and gives the index of the first that was not there.
    fn add_to(&self, seen: &mut HashSet<u64>) -> Option<usize> {
        let fingerprints = self.records.iter().map(|&(_, so_far)| so_far);
        let first_new = fingerprints.clone().position(|so_far| !seen.contains(&so_far));
        seen.extend(fingerprints);
        first_new
    }
}
