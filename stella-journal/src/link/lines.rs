//! Finding the lines that turns wrote in a commit.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Activity;
use crate::{Change, Commit, Repository, State};

/// Stands for a line's text without its white space, and for whether it came or went.
pub(super) type LineKey = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Line {
    pub key: LineKey,
    /// Its bytes, without white space.
    size: usize,
}

/// The lines that are only in the new text, and only in the old. Mere punctuation is left out.
pub(super) struct Difference {
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
}

pub(super) fn difference(old: &[u8], new: &[u8]) -> Difference {
    let [old, new] = without_common_ends(old, new).map(|text| {
        let lines = text.split(|&byte| byte == b'\n');
        let lines = lines.filter(|line| line.iter().any(|b| b.is_ascii_alphanumeric() || *b > 127));
        let squeeze =
            |line: &[u8]| line.iter().copied().filter(|b| !b.is_ascii_whitespace()).collect();
        lines.map(squeeze).collect::<HashSet<Vec<u8>>>()
    });
    let line = |text: &Vec<u8>, is_added: bool| {
        let mut hasher = DefaultHasher::new();
        (text, is_added).hash(&mut hasher);
        Line { key: hasher.finish(), size: text.len() }
    };
    Difference {
        added: new.difference(&old).map(|text| line(text, true)).collect(),
        removed: old.difference(&new).map(|text| line(text, false)).collect(),
    }
}

/// The two texts without the whole lines that both start or end with.
fn without_common_ends<'a>(old: &'a [u8], new: &'a [u8]) -> [&'a [u8]; 2] {
    let lines = |text: &'a [u8]| text.split_inclusive(|&byte| byte == b'\n');
    let size = |(a, b): (&[u8], &[u8])| (a == b).then_some(a.len());
    let start: usize = lines(old).zip(lines(new)).map_while(size).sum();
    let (old, new) = (&old[start..], &new[start..]);
    let end: usize = lines(old).rev().zip(lines(new).rev()).map_while(size).sum();
    [&old[..old.len() - end], &new[..new.len() - end]]
}

/// How much of a commit one session wrote.
#[derive(Clone, Debug, Default)]
pub(super) struct Share {
    /// The latest of its turns that wrote some.
    pub turn: usize,
    pub lines: usize,
    /// The size of those lines.
    pub size: usize,
    /// The files that have them.
    pub paths: HashSet<Vec<u8>>,
    /// The size of all the commit's lines in those files.
    pub size_of_all: usize,
}

/// The second at which a line was written, and the turn.
type Writing = (i64, usize);

/// The lines that the turns wrote, by path.
pub(super) struct Written<'a> {
    turns: &'a [Activity],
    files: HashMap<&'a [u8], WrittenFile>,
}

/// Both are in order of time.
#[derive(Default)]
struct WrittenFile {
    seconds: Vec<i64>,
    lines: HashMap<LineKey, Vec<Writing>>,
}

impl<'a> Written<'a> {
    pub fn new(turns: &'a [Activity]) -> Self {
        let mut files: HashMap<&[u8], WrittenFile> = HashMap::new();
        for (index, turn) in turns.iter().enumerate() {
            for (path, lines) in &turn.lines {
                let file = files.entry(path).or_default();
                for &(key, second) in lines {
                    file.seconds.push(second);
                    file.lines.entry(key).or_default().push((second, index));
                }
                file.seconds.dedup();
            }
        }
        for file in files.values_mut() {
            file.seconds.sort_unstable();
            file.lines.values_mut().for_each(|writings| writings.sort_unstable());
        }
        Self { turns, files }
    }

    /// The share of each session that wrote some of `commit`, at most `within` seconds before it.
    pub fn shares(
        &self,
        repository: &Repository,
        commit: &Commit,
        changes: &[Change],
        within: i64,
    ) -> Vec<Share> {
        let dates = [commit.authored_at, commit.committed_at].map(|date| date.as_second());
        let is_in_time = |second: i64, date: i64| (0..=within).contains(&(date - second));
        let mut shares: BTreeMap<&str, Share> = BTreeMap::new();
        for change in changes {
            let Some(file) = self.files.get(change.path.as_slice()) else { continue };
            let was_written = |date: i64| {
                let before = &file.seconds[..file.seconds.partition_point(|&at| at <= date)];
                before.last().is_some_and(|&second| is_in_time(second, date))
            };
            if !dates.into_iter().any(was_written) {
                continue;
            }
            let lines = lines_of(repository, change);
            let size_of_all: usize = lines.iter().map(|line| line.size).sum();
            for line in &lines {
                let Some(writings) = file.lines.get(&line.key) else { continue };
                // A line is its last writer's. Only an amend can take one from after the first date.
                let last_before = |date: i64| {
                    let before = &writings[..writings.partition_point(|w| w.0 <= date)];
                    before.last().filter(|&&(second, _)| is_in_time(second, date))
                };
                let Some(&(_, turn)) = dates.into_iter().find_map(last_before) else { continue };
                let session = self.turns[turn].session.as_str();
                let share = shares.entry(session).or_insert(Share { turn, ..Share::default() });
                if (self.turns[turn].started, turn) > (self.turns[share.turn].started, share.turn) {
                    share.turn = turn;
                }
                share.lines += 1;
                share.size += line.size;
                if share.paths.insert(change.path.clone()) {
                    share.size_of_all += size_of_all;
                }
            }
        }
        shares.into_values().collect()
    }
}

/// The lines that a commit adds to a file, or if it adds none, those that it removes. Two people
/// who change one line in different ways remove the same text.
fn lines_of(repository: &Repository, change: &Change) -> Vec<Line> {
    let read = |state: &State| match state {
        State::Present(file) => repository.objects.blob(file.id).ok(),
        State::Absent => Some(Vec::new()),
        State::Unknown => None,
    };
    // A file that cannot be read still counts by its name.
    let Some((old, new)) = read(&change.before).zip(read(&change.after)) else { return Vec::new() };
    let Difference { added, removed } = difference(&old, &new);
    if added.is_empty() { removed } else { added }
}
