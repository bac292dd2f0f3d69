//! The net change to a file of which only the edits are known.

use std::borrow::Cow;

use stella_diff::{Diff, Hunk, Op, parse_hunks, unified_diff};

use crate::model::{Edit, EditAction};

/// Hunks further down than this are not composed, since each line above them takes memory.
pub(super) const LINE_LIMIT: usize = 1 << 20;
/// Opens the stand-in for a line that no hunk shows.
const UNSEEN: char = '\0';

pub(super) struct Composed {
    pub hunks: String,
    pub line_counts: (u64, u64),
}

/// The hunks of all the edits as one change, if each edit has hunks and they fit together.
pub(super) fn compose(edits: &[&Edit]) -> Option<Composed> {
    let recorded: Vec<Recorded<'_>> = recorded(edits).collect::<Option<_>>()?;
    let mut file = Outline::default();
    for hunks in &recorded {
        // From the bottom up, so that the line numbers above stay true.
        parse_hunks(hunks).ok()?.hunks.iter().rev().try_for_each(|hunk| file.apply(hunk))?;
    }
    let old = file.text((0..file.original.len()).map(Line::Original));
    let new = file.text(file.current.iter().copied());
    let is_seen = |hunk: &Hunk<'_>| hunk.lines.iter().all(|line| !line.text.starts_with(UNSEEN));
    let mut diffs = (0..=3).rev().map(|context| unified_diff(&old, &new, context));
    let mut diff = diffs.find(|diff| diff.hunks.iter().all(is_seen))?;
    diff.hunks.iter_mut().for_each(|hunk| hunk.heading = "");
    Some(Composed { hunks: diff.to_string(), line_counts: counts_of(&diff) })
}

/// The lines that the edits added and removed by the agent's own count.
pub(super) fn sum_counts(edits: &[&Edit]) -> Option<(u64, u64)> {
    edits.iter().try_fold((0_u64, 0_u64), |(added, removed), edit| {
        let (more, fewer) = edit.line_counts?;
        Some((added.saturating_add(more), removed.saturating_add(fewer)))
    })
}

/// The hunks that an edit's record has.
pub(super) type Recorded<'a> = Cow<'a, str>;

/// The hunks of each of the edits to one file. Where the edits' own text shows that the file is
/// indented with tabs, a picture gets them back.
pub(super) fn recorded<'a>(edits: &[&'a Edit]) -> impl Iterator<Item = Option<Recorded<'a>>> {
    let has_tabs = edits.iter().any(|edit| match &edit.action {
        EditAction::Replace { old, new, .. } => {
            [old, new].iter().any(|text| text.as_str().lines().any(|line| line.starts_with('\t')))
        }
        _ => false,
    });
    edits.iter().map(move |edit| match (&edit.action, &edit.shown) {
        (EditAction::Hunks { hunks }, _) => hunks.is_whole().then(|| hunks.as_str().into()),
        (_, Some(shown)) if shown.is_empty() || !shown.is_whole() => None,
        (_, Some(shown)) if has_tabs => Some(with_tabs(shown.as_str()).into()),
        (_, shown) => shown.as_ref().map(|shown| shown.as_str().into()),
    })
}

/// `hunks` with a tab for each two spaces at the start of a line.
pub(super) fn with_tabs(hunks: &str) -> String {
    let line = |line: &str| match line.split_at_checked(1) {
        Some((sign @ (" " | "+" | "-"), text)) => {
            let tabs = text.bytes().take_while(|&byte| byte == b' ').count() / 2;
            format!("{sign}{}{}", "\t".repeat(tabs), &text[2 * tabs..])
        }
        _ => line.to_owned(),
    };
    hunks.split_inclusive('\n').map(line).collect()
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
