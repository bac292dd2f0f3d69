//! A first ranking from raw records, which decides the sessions that are worth parsing.

use foldhash::HashMap;
use memchr::memchr_iter;

use super::words::{Word, WordSet};
use crate::SessionRef;

/// A longer record is nearly always a tool's, and is searched only for words not yet seen.
const LONG_RECORD: usize = 32 << 10;
/// The length of a record that holds a short prompt.
const SHORT_RECORD: f64 = 1000.0;

/// What one pass over a session's raw records shows.
#[derive(Debug, Default)]
pub(super) struct Survey {
    pub bytes: usize,
    records: usize,
    /// For each word, the records that have it.
    records_with: Vec<usize>,
    /// For each set of words that some record has, how many have it and the length of the shortest.
    sets: HashMap<WordSet, (usize, usize)>,
    seen: WordSet,
    /// Whether some of it could not be read.
    is_partial: bool,
}

impl Survey {
    pub fn of(found: &SessionRef, words: &[Word]) -> Self {
        let mut survey = Self { records_with: vec![0; words.len()], ..Self::default() };
        let mut lower = Vec::new();
        let is_partial = found.any_raw(|piece| {
            lower.clear();
            lower.extend_from_slice(piece);
            lower.make_ascii_lowercase();
            let mut start = 0;
            for end in memchr_iter(b'\n', &lower).chain([lower.len()]) {
                survey.add(&lower[start..end], words);
                start = end + 1;
            }
            false
        });
        Self { is_partial, ..survey }
    }

    fn add(&mut self, record: &[u8], words: &[Word]) {
        self.bytes += record.len();
        self.records += 1;
        let known = if record.len() > LONG_RECORD { self.seen } else { 0 };
        let mut set = 0;
        for (index, word) in words.iter().enumerate() {
            if known & 1 << index == 0 && word.may_be_in(record) {
                set |= 1 << index;
                self.records_with[index] += 1;
            }
        }
        if set != 0 {
            self.seen |= set;
            let (count, shortest) = self.sets.entry(set).or_insert((0, record.len()));
            (*count, *shortest) = (*count + 1, record.len().min(*shortest));
        }
    }

    /// Whether the session can have any of the words.
    pub fn may_match(&self) -> bool {
        self.seen != 0 || self.is_partial
    }

    /// How likely the session is to rank well: most of all, if a short record has many rare words.
    pub fn promise(&self, weights: &[f64]) -> f64 {
        let weight = |set: WordSet| -> f64 {
            let present = weights.iter().enumerate().filter(|(index, _)| set & 1 << index != 0);
            present.map(|(_, weight)| weight).sum()
        };
        let each = self.sets.iter().map(|(&set, &(count, shortest))| {
            let brevity = SHORT_RECORD / (SHORT_RECORD + shortest as f64);
            weight(set) * (1.0 + 0.5 * brevity + 0.02 * (count as f64).ln())
        });
        each.fold(0.0, f64::max) + 0.25 * weight(self.seen)
    }
}

/// BM25's inverse document frequency of each of so many words, with records as the documents.
pub(super) fn weights(surveys: &[Survey], words: usize) -> Vec<f64> {
    let all = surveys.iter().map(|survey| survey.records).sum::<usize>() as f64;
    let weight = |word: usize| {
        let with = surveys.iter().map(|survey| survey.records_with[word]).sum::<usize>() as f64;
        (1.0 + (all - with + 0.5) / (with + 0.5)).ln()
    };
    (0..words).map(weight).collect()
}
