//! Following a file's lines through the changes that turns made to it.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use stella_diff::LineOrigins;
use stella_sessions::model::Fidelity;

use super::Revision;

/// How many versions from before an unrecorded change are kept to look for lost lines in.
const MOST_SET_ASIDE: usize = 64;

/// Lines, each with the index of the revision that wrote it.
type Origins = LineOrigins<Option<usize>>;

/// For each line of `text`, the index of the revision that wrote it. `revisions` are oldest first,
/// and `text` is in the work tree at `top`.
pub fn trace(revisions: &[Revision], text: &[u8], top: Option<&Path>) -> Vec<Option<usize>> {
    // A change that is not exact may have the wrong line endings, and would then match no line.
    let loose = revisions.iter().any(|revision| revision.delta.fidelity != Fidelity::Exact);
    let spell = |bytes| if loose { without_returns(bytes) } else { Cow::Borrowed(bytes) };
    let mut trees: BTreeMap<Option<&Path>, Tree<'_>> = BTreeMap::new();
    let mut set_aside = VecDeque::new();
    for (index, revision) in revisions.iter().enumerate() {
        let Some(after) = revision.delta.after.bytes() else { continue };
        let tree = trees.entry(revision.top.as_deref()).or_default();
        let before = revision.delta.before.bytes().map(spell);
        // A session that ran beside another last saw the file before the other changed it.
        let is_stale = tree.last.is_some_and(|last| revision.missed(last));
        if let Some(before) = before.as_ref().filter(|before| !is_stale && **before != tree.text) {
            set_aside.push_front(tree.origins.clone());
            set_aside.truncate(MOST_SET_ASIDE);
            tree.origins.push(before, None);
        }
        tree.text = spell(after);
        tree.origins
            .push(&tree.text, (before.is_some() && revision.author.is_some()).then_some(index));
        tree.last = Some(revision);
    }

    // Lines can leave and come back unrecorded, with a stash, a checkout or a merge.
    let own = trees.remove(&top).unwrap_or_default().origins;
    let others = trees.into_values().map(|tree| tree.origins).chain(set_aside);
    let text = spell(text);
    let labels = |mut origins: Origins| -> Vec<Option<usize>> {
        origins.push(&text, None);
        origins.lines().map(|(_, label)| *label).collect()
    };
    let fill = |found: Vec<Option<usize>>, more: Vec<Option<usize>>| {
        found.into_iter().zip(more).map(|(found, more)| found.or(more)).collect()
    };
    others.map(labels).fold(labels(own), fill)
}

/// The file in one work tree.
#[derive(Default)]
struct Tree<'a> {
    origins: Origins,
    text: Cow<'a, [u8]>,
    last: Option<&'a Revision>,
}

fn without_returns(text: &[u8]) -> Cow<'_, [u8]> {
    let ends_line = |index: usize| text[index] == b'\r' && text.get(index + 1) == Some(&b'\n');
    match memchr::memchr(b'\r', text) {
        Some(_) => (0..text.len()).filter(|&i| !ends_line(i)).map(|i| text[i]).collect(),
        None => Cow::Borrowed(text),
    }
}
