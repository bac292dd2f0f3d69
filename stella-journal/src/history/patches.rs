//! From the two sides of each change to its patch.

use std::collections::{HashMap, HashSet};

use stella_diff::{FilePatch, FileVersion, file_patches, find_renames, parse_patch};

use super::delta::{Delta, Side};

/// A change, or the two that make a rename, with its patch.
#[derive(Debug)]
pub struct Patched<'a> {
    pub delta: &'a Delta,
    /// The deletion that, with `delta`, makes a rename.
    pub source: Option<&'a Delta>,
    /// Two if the file changed kind, and none if its lines are unknown.
    pub patches: Vec<FilePatch>,
}

impl Patched<'_> {
    /// The lines added and removed, unless the file is binary or they are unknown.
    pub fn line_counts(&self) -> Option<(u64, u64)> {
        if self.patches.is_empty() {
            return self.delta.line_counts;
        }
        self.patches.iter().try_fold((0, 0), |(added, removed), patch| {
            let (more_added, more_removed) = patch.line_counts()?;
            Some((added + more_added as u64, removed + more_removed as u64))
        })
    }
}

/// The patch of each change, in order. With `find_renames`, a renamed file stands at its new path.
pub fn patches(deltas: &[Delta], context: usize, find_renames: bool) -> Vec<Patched<'_>> {
    let sources = if find_renames { renames(deltas) } else { HashMap::new() };
    let moved: HashSet<usize> = sources.values().copied().collect();
    let patch = |index: usize| {
        let (delta, source) = (&deltas[index], sources.get(&index).map(|&from| &deltas[from]));
        let old = source.unwrap_or(delta);
        let patches = match (&old.before, &delta.after) {
            (Side::Unknown, _) | (_, Side::Unknown) => sketch(delta).unwrap_or_default(),
            (before, after) => {
                file_patches(before.version(&old.path), after.version(&delta.path), context)
            }
        };
        Patched { delta, source, patches }
    };
    (0..deltas.len()).filter(|index| !moved.contains(index)).map(patch).collect()
}

/// For each addition that is a rename, the deletion that it came from, as indices into `deltas`.
pub fn renames(deltas: &[Delta]) -> HashMap<usize, usize> {
    let alone = |sides: fn(&Delta) -> (&Side, &Side)| -> (Vec<usize>, Vec<FileVersion<'_>>) {
        let inside = deltas.iter().enumerate().filter(|(_, delta)| !delta.outside);
        let found = inside.filter_map(|(index, delta)| match sides(delta) {
            (side, Side::Absent) => Some((index, side.version(&delta.path)?)),
            _ => None,
        });
        found.unzip()
    };
    let (from, deleted) = alone(|delta| (&delta.before, &delta.after));
    let (to, added) = alone(|delta| (&delta.after, &delta.before));
    let pairs = find_renames(&deleted, &added).pairs;
    pairs.into_iter().map(|pair| (to[pair.added], from[pair.deleted])).collect()
}

/// The agent's own hunks, under the header that a change of that kind has.
fn sketch(delta: &Delta) -> Option<Vec<FilePatch>> {
    let stand_in = |side: &Side, text| {
        (!matches!(side, Side::Absent)).then(|| FileVersion::new(&delta.path, text))
    };
    let like_it = file_patches(stand_in(&delta.before, "old"), stand_in(&delta.after, "new"), 0);
    parse_patch(format!("{}{}", like_it.first()?.header(), delta.hunks.as_ref()?).as_bytes()).ok()
}
