//! The net change to a file of which only the edits are known.

use stella_diff::{Diff, Hunk, Op, parse_hunks, unified_diff};

use super::loose;
use crate::model::{Edit, EditAction};

/// Hunks further down than this are not composed, since each line above them takes memory.
const LINE_LIMIT: usize = 1 << 20;
/// Opens the stand-in for a line that no hunk shows.
const UNSEEN: char = '\0';

pub(super) struct Composed {
    pub hunks: String,
    pub line_counts: (u64, u64),
}

/// The hunks of all the edits as one change, if each edit has hunks and they fit together.
pub(super) fn compose(edits: &[&Edit]) -> Option<Composed> {
    let mut file = Outline::default();
    for edit in edits {
        // From the bottom up, so that the line numbers above stay true.
        hunks_of(edit)?.hunks.iter().rev().try_for_each(|hunk| file.apply(hunk))?;
    }
    let old = file.text((0..file.original.len()).map(Line::Original));
    let new = file.text(file.current.iter().copied());
    let is_seen = |hunk: &Hunk<'_>| hunk.lines.iter().all(|line| !line.text.starts_with(UNSEEN));
    let mut diffs = (0..=3).rev().map(|context| unified_diff(&old, &new, context));
    let mut diff = diffs.find(|diff| diff.hunks.iter().all(is_seen))?;
    diff.hunks.iter_mut().for_each(|hunk| hunk.heading = "");
    Some(Composed { hunks: diff.to_string(), line_counts: counts_of(&diff) })
}

/// The lines that the edits added and removed, each counted by itself.
pub(super) fn sum_counts(edits: &[&Edit]) -> Option<(u64, u64)> {
    edits.iter().try_fold((0_u64, 0_u64), |(added, removed), edit| {
        let (more, fewer) = match (&edit.action, hunks_of(edit), edit.line_counts) {
            (_, Some(diff), _) => counts_of(&diff),
            (_, _, Some(counts)) => counts,
            (EditAction::LoosePatch { hunks }, ..) if hunks.is_whole() => {
                loose::counts(hunks.as_str())
            }
            (EditAction::Replace { old, new, all: false }, ..)
                if old.is_whole() && new.is_whole() =>
            {
                let [old, new] = [old, new].map(|text| format!("{}\n", text.as_str()));
                counts_of(&unified_diff(&old, &new, 0))
            }
            _ => return None,
        };
        Some((added.saturating_add(more), removed.saturating_add(fewer)))
    })
}

fn hunks_of(edit: &Edit) -> Option<Diff<'_>> {
    let text = match &edit.action {
        EditAction::Hunks { hunks } => hunks,
        _ => edit.shown.as_ref().filter(|shown| !shown.is_empty())?,
    };
    parse_hunks(text.is_whole().then_some(text.as_str())?).ok()
}

fn counts_of(diff: &Diff<'_>) -> (u64, u64) {
    (diff.added as u64, diff.removed as u64)
}

#[derive(Clone, Copy)]
enum Line<'a> {
    /// The line with this index in the file as it first was.
    Original(usize),
    Added(&'a str),
}

/// A file down to the last line that a hunk has reached.
#[derive(Default)]
struct Outline<'a> {
    /// Each line as it first was, if a hunk has shown it.
    original: Vec<Option<&'a str>>,
    current: Vec<Line<'a>>,
}

impl<'a> Outline<'a> {
    fn apply(&mut self, hunk: &Hunk<'a>) -> Option<()> {
        let start = hunk.old_start.checked_sub(usize::from(hunk.old_count > 0))?;
        let end = start.checked_add(hunk.old_count).filter(|end| *end <= LINE_LIMIT)?;
        while self.current.len() < end {
            self.current.push(Line::Original(self.original.len()));
            self.original.push(None);
        }
        let mut old = self.current[start..end].iter().copied();
        let mut new = Vec::new();
        for line in &hunk.lines {
            if line.op == Op::Add {
                new.push(Line::Added(line.text));
                continue;
            }
            let have = old.next()?;
            let text = match have {
                Line::Original(index) => *self.original[index].get_or_insert(line.text),
                Line::Added(text) => text,
            };
            if text != line.text {
                return None;
            }
            new.extend((line.op == Op::Equal).then_some(have));
        }
        self.current.splice(start..end, new);
        Some(())
    }

    fn text(&self, lines: impl Iterator<Item = Line<'a>>) -> String {
        let shown = lines.map(|line| match line {
            Line::Added(text) => text.to_owned(),
            Line::Original(index) => {
                self.original[index].map_or_else(|| format!("{UNSEEN}{index}\n"), str::to_owned)
            }
        });
        shown.collect()
    }
}
