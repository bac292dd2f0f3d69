//! Telling which deleted files came back under another name.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use super::similarity::{self, Similarity};
use super::version::{FileMode, FileVersion};

const MIN_PERCENT: u8 = 50;
/// Enough for two files that alone have their name to pair up without a look at the others.
const MIN_PERCENT_BY_NAME: u8 = 75;
/// How many sources are remembered for each added file.
const CANDIDATES: usize = 4;
/// A step is one piece of an added file met in one deleted file.
const MAX_STEPS: usize = 200_000_000;

/// A deleted file and the added file that it became.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rename {
    /// An index into the deleted files.
    pub deleted: usize,
    /// An index into the added files.
    pub added: usize,
}

/// What [`find_renames`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Renames {
    /// In the order of the added files. No file is in two pairs.
    pub pairs: Vec<Rename>,
    /// `false` if the work budget ran out, so that some renames with edits may be missing.
    pub complete: bool,
}

/// Pairs deleted files with added ones as `git diff -M` does.
///
/// Equal contents pair first, then regular files that are at least 50% alike, the most alike
/// first. A file that keeps its name in another folder is preferred. Hand each pair to
/// [`file_patches`](crate::file_patches).
///
/// ```
/// use stella_diff::{FileVersion, Rename, find_renames};
///
/// let deleted = [FileVersion::new("old", "one\ntwo\nthree\n")];
/// let added = [FileVersion::new("other", "x\n"), FileVersion::new("new", "one\n2\nthree\n")];
/// assert_eq!(find_renames(&deleted, &added).pairs, [Rename { deleted: 0, added: 1 }]);
/// ```
pub fn find_renames(deleted: &[FileVersion<'_>], added: &[FileVersion<'_>]) -> Renames {
    find_within(deleted, added, MAX_STEPS)
}

fn find_within(deleted: &[FileVersion<'_>], added: &[FileVersion<'_>], steps: usize) -> Renames {
    let mut pairing = Pairing {
        deleted,
        added,
        taken: vec![false; deleted.len()],
        sources: vec![None; added.len()],
    };
    pairing.equal_by(|file| file.content);
    pairing.equal_by(|file| file.id.filter(|_| file.content.is_none()));
    pairing.by_name();
    let complete = pairing.by_similarity(steps);
    let sources = pairing.sources.into_iter().enumerate();
    let pairs = sources.filter_map(|(added, deleted)| Some(Rename { deleted: deleted?, added }));
    Renames { pairs: pairs.collect(), complete }
}

struct Pairing<'a> {
    deleted: &'a [FileVersion<'a>],
    added: &'a [FileVersion<'a>],
    /// For each deleted file, whether it has a partner.
    taken: Vec<bool>,
    /// For each added file, its partner.
    sources: Vec<Option<usize>>,
}

impl<'a> Pairing<'a> {
    fn join(&mut self, deleted: usize, added: usize) {
        if !self.taken[deleted] && self.sources[added].is_none() {
            self.taken[deleted] = true;
            self.sources[added] = Some(deleted);
        }
    }

    /// Pairs files of one kind whose `key` is equal, by choice one with the same name.
    fn equal_by<K: Copy + Eq + Hash>(&mut self, key: impl Fn(&FileVersion<'a>) -> Option<K>) {
        let keys = |file: &FileVersion<'a>| {
            let key = key(file).map(|key| (key, file.mode.kind()));
            [Some(name(file)), None].into_iter().filter_map(move |name| Some((key?, name)))
        };
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, file) in self.deleted.iter().enumerate() {
            keys(file).for_each(|key| waiting.entry(key).or_default().push_back(index));
        }
        for (added, file) in self.added.iter().enumerate() {
            let source = keys(file).find_map(|key| {
                let queue = waiting.get_mut(&key)?;
                std::iter::from_fn(|| queue.pop_front()).find(|&index| !self.taken[index])
            });
            if let Some(deleted) = source {
                self.join(deleted, added);
            }
        }
    }

    /// The deleted and the added regular files that have no partner yet, with their contents.
    fn unpaired(&self) -> [Vec<(usize, &'a [u8])>; 2] {
        let list = |files: &[FileVersion<'a>], free: &dyn Fn(usize) -> bool| {
            let files = files.iter().enumerate();
            files
                .filter(|(index, file)| free(*index) && file.mode.kind() == FileMode::Regular)
                .filter_map(|(index, file)| Some((index, file.diffable()?)))
                .collect()
        };
        [list(self.deleted, &|i| !self.taken[i]), list(self.added, &|i| self.sources[i].is_none())]
    }

    fn by_name(&mut self) {
        let mut named: HashMap<&[u8], [Vec<usize>; 2]> = HashMap::new();
        for (side, unpaired) in self.unpaired().into_iter().enumerate() {
            let files = [self.deleted, self.added][side];
            for (index, _) in unpaired {
                named.entry(name(&files[index])).or_default()[side].push(index);
            }
        }
        for [deleted, added] in named.values() {
            let (&[deleted], &[added]) = (&deleted[..], &added[..]) else { continue };
            let percent = similarity::percent(&self.deleted[deleted], &self.added[added]);
            if percent >= Some(MIN_PERCENT_BY_NAME) {
                self.join(deleted, added);
            }
        }
    }

    /// Looks each added file's pieces up in an index of the deleted files, so that files with
    /// nothing in common never meet. Says whether `steps` were enough.
    fn by_similarity(&mut self, mut steps: usize) -> bool {
        let [deleted, added] = self.unpaired();
        if deleted.is_empty() || added.is_empty() {
            return true;
        }
        let mut index = Vec::new();
        for (slot, (_, content)) in deleted.iter().enumerate() {
            index.extend(similarity::pieces(content).into_iter().map(|piece| (piece, slot)));
        }
        index.sort_unstable();

        let mut candidates = Vec::new();
        let mut shared = vec![0; deleted.len()];
        let complete = added.iter().all(|&(to, content)| {
            let mut met = Vec::new();
            for (hash, bytes) in similarity::pieces(content) {
                let from = index.partition_point(|(piece, _)| piece.0 < hash);
                for &(piece, slot) in index[from..].iter().take_while(|(piece, _)| piece.0 == hash)
                {
                    let Some(left) = steps.checked_sub(1) else {
                        return false;
                    };
                    steps = left;
                    met.extend((shared[slot] == 0).then_some(slot));
                    shared[slot] += bytes.min(piece.1);
                }
            }
            let scored = met.into_iter().filter_map(|slot| {
                let (from, source) = deleted[slot];
                let score =
                    Similarity::new(std::mem::take(&mut shared[slot]), source.len(), content.len());
                let same_name = || name(&self.deleted[from]) == name(&self.added[to]);
                (score.percent() >= MIN_PERCENT).then(|| (Reverse((score, same_name())), to, from))
            });
            let mut scored: Vec<_> = scored.collect();
            scored.sort_unstable();
            candidates.extend(scored.into_iter().take(CANDIDATES));
            true
        });
        candidates.sort_unstable();
        candidates.into_iter().for_each(|(_, to, from)| self.join(from, to));
        complete
    }
}

fn name<'a>(file: &FileVersion<'a>) -> &'a [u8] {
    file.path.rsplit(|&byte| byte == b'/').next().unwrap_or(file.path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_is_announced_and_keeps_the_exact_renames() {
        let deleted = [FileVersion::new("a", "same\n"), FileVersion::new("b", "1\n2\n3\n")];
        let added = [FileVersion::new("c", "same\n"), FileVersion::new("d", "1\n2\n4\n")];
        let (short, enough) = (find_within(&deleted, &added, 1), find_within(&deleted, &added, 2));
        assert_eq!((short.pairs, short.complete), (vec![Rename { deleted: 0, added: 0 }], false));
        assert_eq!((enough.pairs.len(), enough.complete), (2, true));
    }
}
