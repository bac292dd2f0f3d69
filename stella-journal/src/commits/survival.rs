//! What each turn wrote in each file, and how much of that the file still holds.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use stella_diff::{DiffOptions, Op, Whitespace};
use stella_sessions::model::{EventKind, Session, ToolKind, ToolOutcome};
use stella_sessions::{Address, SessionRef, map_parallel};

use super::{turns, written};
use crate::history::{Loader, WorkTree};

/// What one turn did to one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileWork {
    /// The turn.
    pub address: Address,
    /// The top of the work tree that has the file now, if there still is one.
    pub top: Option<PathBuf>,
    /// The file, from that top.
    pub path: String,
    /// When each call of an editing tool that succeeded was made.
    pub edits: Vec<Option<Timestamp>>,
    /// The calls of an editing tool that failed.
    pub failed_edits: u64,
    /// The lines that it added and did not remove again, unless the records lack them.
    pub lines_written: Option<u64>,
    /// How many of those the file holds now, unless it cannot be read.
    pub lines_surviving: Option<u64>,
}

/// What every turn of `sessions` did to each file. It reads each session and each file once.
///
/// Lines are matched by their text without white space, and of equal lines the last written
/// survive. So pass all the sessions of a workspace, even to ask about one.
pub fn file_work(loader: &Loader<'_>, sessions: &[SessionRef]) -> Vec<FileWork> {
    let listed: Vec<&SessionRef> = sessions.iter().filter(|found| found.listed).collect();
    let mut tops: HashMap<Option<&Path>, (WorkTree, Option<PathBuf>)> = HashMap::new();
    for folder in listed.iter().map(|found| found.workspace.as_deref()) {
        tops.entry(folder).or_insert_with(|| {
            let tree = loader.work_tree(folder);
            let top = present_top(&tree);
            (tree, top)
        });
    }
    let read = map_parallel(&listed, |found| {
        let (tree, top) = &tops[&found.workspace.as_deref()];
        drafts(&turns::read(loader, found), tree, top.as_deref())
    });
    let mut drafts: Vec<Draft> = read.into_iter().flatten().collect();
    drafts.sort_by_key(|draft| draft.changes.first().map(|change| change.at));

    // A file that an editing tool moved has the lines of its old path too.
    let mut files: BTreeMap<(Option<PathBuf>, String), Vec<usize>> = BTreeMap::new();
    for (index, draft) in drafts.iter().enumerate() {
        let key = |path: &str| (draft.work.top.clone(), path.to_owned());
        let moved = draft.moved_from.as_deref().and_then(|from| files.remove(&key(from)));
        files
            .entry(key(&draft.work.path))
            .or_default()
            .extend(moved.into_iter().flatten().chain([index]));
    }
    for ((top, path), indices) in files {
        let Some(top) = top else { continue };
        let Ok(text) = loader.work_tree(Some(&top)).read(&path) else { continue };
        let of_file: Vec<&Draft> = indices.iter().map(|&index| &drafts[index]).collect();
        let surviving = surviving(&of_file, &text.unwrap_or_default());
        for (index, count) in indices.into_iter().zip(surviving) {
            let work = &mut drafts[index].work;
            work.lines_surviving = work.lines_written.map(|written| written.min(count));
        }
    }
    drafts.into_iter().map(|draft| draft.work).collect()
}

/// The top of `tree`, or if that was a worktree and is gone, of its project.
fn present_top(tree: &WorkTree) -> Option<PathBuf> {
    match tree.top().filter(|top| top.is_dir()) {
        Some(top) => Some(top.to_owned()),
        None => Some(tree.repository_quietly()?.common_dir().parent()?.to_owned()),
    }
}

struct Draft {
    work: FileWork,
    changes: Vec<Change>,
    moved_from: Option<String>,
}

#[derive(PartialEq, Eq, Hash)]
struct Change {
    at: Option<Timestamp>,
    added: Vec<Line>,
    removed: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Line {
    /// Of its text without white space.
    hash: u64,
    /// A blank line or a lone bracket has none, and is found in any file.
    has_words: bool,
}

impl Line {
    fn of(text: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        text.iter().filter(|byte| !byte.is_ascii_whitespace()).for_each(|b| b.hash(&mut hasher));
        let has_words = text.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
        Self { hash: hasher.finish(), has_words }
    }
}

impl Change {
    fn between(old: &str, new: &str, at: Option<Timestamp>) -> Self {
        // A replacement need not end its last line.
        let options = DiffOptions::new().context(0).whitespace(Whitespace::IgnoreLineEnding);
        let diff = options.diff(old, new);
        let lines = |op: Op| {
            let all = diff.hunks.iter().flat_map(|hunk| &hunk.lines);
            all.filter(|line| line.op == op).map(|line| Line::of(line.text.as_bytes())).collect()
        };
        Self { at, added: lines(Op::Add), removed: lines(Op::Remove) }
    }
}

fn drafts(session: &Session, tree: &WorkTree, top: Option<&Path>) -> Vec<Draft> {
    let mut all = Vec::new();
    for turn in session.own_turns() {
        let mut files: BTreeMap<String, Draft> = BTreeMap::new();
        let empty = |path: &String| Draft {
            work: FileWork {
                address: Address::turn(&session.id, turn.number),
                top: top.map(Path::to_owned),
                path: path.clone(),
                edits: Vec::new(),
                failed_edits: 0,
                lines_written: Some(0),
                lines_surviving: None,
            },
            changes: Vec::new(),
            moved_from: None,
        };
        for (_, path) in tree.touched(turn) {
            files.entry(path).or_insert_with_key(empty).work.lines_written = None;
        }
        for (event, path, lines) in written::by(turn) {
            let Some(path) = tree.name(path) else { continue };
            let (old, new) = lines.sides();
            let draft = files.entry(path).or_insert_with_key(empty);
            draft.changes.push(Change::between(&old, &new, event.at));
        }
        for event in turn.own_events() {
            match &event.kind {
                EventKind::Tool(tool) if tool.kind == ToolKind::Edit => {
                    for path in tool.subject.as_str().lines().filter_map(|path| tree.name(path)) {
                        let work = match tool.outcome {
                            ToolOutcome::Ok | ToolOutcome::Failed => {
                                &mut files.entry(path).or_insert_with_key(empty).work
                            }
                            _ => continue,
                        };
                        work.edits.extend((tool.outcome == ToolOutcome::Ok).then_some(event.at));
                        work.failed_edits += u64::from(tool.outcome == ToolOutcome::Failed);
                    }
                }
                EventKind::Edit(edit) => {
                    let to = edit.moved_to.as_deref().and_then(|to| tree.name(to));
                    let Some((from, to)) = tree.name(&edit.path).zip(to) else { continue };
                    files.entry(to).or_insert_with_key(empty).moved_from = Some(from.clone());
                    files.entry(from).or_insert_with_key(empty).work.lines_written = Some(0);
                }
                _ => {}
            }
        }
        for draft in files.values_mut().filter(|draft| !draft.changes.is_empty()) {
            draft.work.lines_written = Some(net_added(&draft.changes));
        }
        all.extend(files.into_values());
    }
    all
}

/// The lines that `changes` add, less those that a later one of them removes.
fn net_added(changes: &[Change]) -> u64 {
    let mut counts: HashMap<Line, u64> = HashMap::new();
    for change in changes {
        for line in &change.removed {
            counts.entry(*line).and_modify(|count| *count = count.saturating_sub(1));
        }
        change.added.iter().for_each(|line| *counts.entry(*line).or_default() += 1);
    }
    counts.values().sum()
}

/// How many lines of each of `drafts`, which are in order of time, are in the file's text `now`.
fn surviving(drafts: &[&Draft], now: &[u8]) -> Vec<u64> {
    let mut unclaimed: HashMap<Line, u64> = HashMap::new();
    for line in now.split_inclusive(|&byte| byte == b'\n') {
        *unclaimed.entry(Line::of(line)).or_default() += 1;
    }
    let take = |counts: &mut HashMap<Line, u64>, line: &Line| {
        counts.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    };
    let mut removed_later: HashMap<Line, u64> = HashMap::new();
    // A copy of a transcript has the same changes at the same times, and the same count.
    let mut counted: HashMap<&[Change], u64> = HashMap::new();
    let mut counts = Vec::new();
    for draft in drafts.iter().rev() {
        let has_times = draft.changes.iter().all(|change| change.at.is_some());
        if let Some(&count) = counted.get(draft.changes.as_slice()).filter(|_| has_times) {
            counts.push(count);
            continue;
        }
        let mut count = 0;
        for Change { added, removed, .. } in draft.changes.iter().rev() {
            let stays = |line: &Line| {
                line.has_words && !take(&mut removed_later, line) && take(&mut unclaimed, line)
            };
            let kept: Vec<bool> = added.iter().map(stays).collect();
            count += kept.iter().filter(|&&stays| stays).count() as u64;
            // Lines without words share the fate of the lines around them.
            let mut start = 0;
            for run in added.chunk_by(|a, b| a.has_words == b.has_words) {
                let end = start + run.len();
                let around = [kept[..start].last(), kept.get(end)];
                if !run[0].has_words && (around == [None, None] || around.contains(&Some(&true))) {
                    count += run.iter().filter(|line| take(&mut unclaimed, line)).count() as u64;
                }
                start = end;
            }
            removed.iter().for_each(|line| *removed_later.entry(*line).or_default() += 1);
        }
        counted.insert(&draft.changes, count);
        counts.push(count);
    }
    counts.reverse();
    counts
}
