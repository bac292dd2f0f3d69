//! Following a file's lines through the changes that turns made to it.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use stella_diff::{LineOrigins, Op};
use stella_sessions::model::Fidelity;

use super::Revision;
use crate::history::spaces::without_spaces;

/// How many versions from before an unrecorded change are kept to look for lost lines in.
const MOST_SET_ASIDE: usize = 64;

/// How many changes in a row can be undone unrecorded, and still be seen through.
const MOST_UNDONE: usize = 16;

/// Lines, each with the index of the revision that wrote it.
type Origins = LineOrigins<Option<usize>>;

/// For each line of `text`, the index of the revision that wrote it. `revisions` are oldest first,
/// and `text` is in the work tree at `top`.
pub fn trace(
    revisions: &[Revision],
    text: &[u8],
    top: Option<&Path>,
    ignores_whitespace: bool,
) -> Vec<Option<usize>> {
    // A change that is not exact may have the wrong line endings, and would then match no line.
    let loose = revisions.iter().any(|revision| revision.delta.fidelity != Fidelity::Exact);
    let spell: fn(&[u8]) -> Cow<'_, [u8]> = match (ignores_whitespace, loose) {
        (true, _) => |bytes| without_spaces(bytes).into(),
        (false, true) => without_returns,
        (false, false) => |bytes| Cow::Borrowed(bytes),
    };
    let mut sketches = Vec::new();
    let mut trees: BTreeMap<Option<&Path>, Tree<'_>> = BTreeMap::new();
    let mut set_aside = VecDeque::new();
    for (index, revision) in revisions.iter().enumerate() {
        if let Some([old, new]) = revision.delta.hunks.as_deref().and_then(sides) {
            let mut lines = Origins::default();
            lines.push(spell(old.as_bytes()), None);
            lines.push(spell(new.as_bytes()), revision.author.as_ref().map(|_| index));
            sketches.push(lines);
        }
        let Some(after) = revision.delta.after.bytes().map(spell) else { continue };
        let tree = trees.entry(revision.top.as_deref()).or_default();
        let before = revision.delta.before.bytes().map(spell);
        let label = (before.is_some() && revision.author.is_some()).then_some(index);
        match before.filter(|before| *before != tree.text) {
            // A session that ran beside another last saw the file before the other changed it.
            // What the other then took for no one's lines are this one's.
            Some(before) if tree.last.is_some_and(|last| revision.missed(last)) => {
                let mut alone = Origins::default();
                alone.push(before, None);
                alone.push(&after, label);
                set_aside.push_front(alone);
            }
            Some(before) => set_aside.push_front(tree.find(before)),
            None => {}
        }
        set_aside.truncate(MOST_SET_ASIDE);
        tree.change(after, label);
        tree.last = Some(revision);
    }

    // Lines can leave and come back unrecorded, with a stash, a checkout or a merge.
    let (mut own, text) = (trees.remove(&top).unwrap_or_default(), spell(text));
    set_aside.push_front(own.find(text.clone()));
    let others = trees
        .into_values()
        .map(|tree| tree.origins)
        .chain(set_aside)
        .chain(sketches.into_iter().rev());
    let labels = |mut origins: Origins| -> Vec<Option<usize>> {
        origins.push(&text, None);
        origins.lines().map(|(_, label)| *label).collect()
    };
    let has_words: Vec<bool> = text
        .split_inclusive(|&byte| byte == b'\n')
        .map(|line| line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()))
        .collect();
    let mut found = labels(own.origins);
    for origins in others {
        if found.contains(&None) {
            fill(&mut found, &labels(origins), &has_words);
        }
    }
    found
}

/// Gives the lines that have no origin those that `more` has. A brace or a blank line is like too
/// many others, so a run of lines counts only if one of them has words.
fn fill(found: &mut [Option<usize>], more: &[Option<usize>], has_words: &[bool]) {
    let mut start = 0;
    for run in more.chunk_by(|a, b| a.is_some() == b.is_some()) {
        let lines = start..start + run.len();
        if has_words[lines.clone()].contains(&true) {
            found[lines].iter_mut().zip(run).for_each(|(found, more)| *found = found.or(*more));
        }
        start += run.len();
    }
}

/// The lines that `hunks` show before and after.
fn sides(hunks: &str) -> Option<[String; 2]> {
    let diff = stella_diff::parse_hunks(hunks).ok()?;
    Some([Op::Add, Op::Remove].map(|absent| {
        let lines = diff.hunks.iter().flat_map(|hunk| &hunk.lines);
        lines.filter(|line| line.op != absent).map(|line| line.text).collect()
    }))
}

/// The file in one work tree.
#[derive(Default)]
struct Tree<'a> {
    origins: Origins,
    text: Cow<'a, [u8]>,
    last: Option<&'a Revision>,
    /// The versions before the latest few changes, newest first.
    earlier: VecDeque<(Cow<'a, [u8]>, Origins)>,
}

impl<'a> Tree<'a> {
    /// Takes a recorded change.
    fn change(&mut self, text: Cow<'a, [u8]>, label: Option<usize>) {
        self.earlier.push_front((std::mem::replace(&mut self.text, text), self.origins.clone()));
        self.earlier.truncate(MOST_UNDONE);
        self.origins.push(&self.text, label);
    }

    /// Takes the text that the file was found to have, and gives the origins that it had before.
    /// If that undoes the latest changes, as a rewind does, lines get their old origins back.
    fn find(&mut self, text: Cow<'a, [u8]>) -> Origins {
        let left = self.origins.clone();
        match self.earlier.iter().find(|(earlier, _)| *earlier == text && text != self.text) {
            Some((_, origins)) => self.origins = origins.clone(),
            None => self.origins.push(&text, None),
        }
        self.text = text;
        left
    }
}

fn without_returns(text: &[u8]) -> Cow<'_, [u8]> {
    let ends_line = |index: usize| text[index] == b'\r' && text.get(index + 1) == Some(&b'\n');
    match memchr::memchr(b'\r', text) {
        Some(_) => (0..text.len()).filter(|&i| !ends_line(i)).map(|i| text[i]).collect(),
        None => Cow::Borrowed(text),
    }
}
