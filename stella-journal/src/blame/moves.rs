//! What a file was called before a move that no session recorded, by the repository's history.

use jiff::Timestamp;
use stella_diff::{FileVersion, find_renames};

use crate::history::WorkTree;
use crate::{File, Id, Repository};

/// A file that is older than so many commits of the main line is taken never to have moved.
const MOST_COMMITS: usize = 1 << 13;
/// Where more files than this went at once, only one with the same name or content is considered.
const MOST_COMPARED: usize = 200;

/// The path that the file at `path` was moved from, and by when. `text` is its content now.
pub(super) fn moved_from(
    tree: &WorkTree,
    repository: &Repository,
    path: &str,
    until: Timestamp,
) -> Option<(String, Timestamp)> {
    let objects = &repository.objects;
    let commit = |back: usize| objects.commit(tree.logs.ancestor(repository, back)?).ok();
    let file = |back: usize| objects.file(commit(back)?.tree, path.as_bytes()).ok().flatten();
    let is_earlier = |back: usize| commit(back).is_none_or(|commit| commit.committed_at < until);
    let holds = |back: usize| file(back).is_some() || !is_earlier(back);
    if !holds(0) {
        let text = tree.read(path).ok()??;
        let top = tree.top()?;
        let committed = objects.difference(Some(commit(0)?.tree), None).changes.into_iter();
        let is_gone =
            |path: &[u8]| top.join(&*String::from_utf8_lossy(path)).symlink_metadata().is_err();
        let gone = committed.filter(|change| is_gone(&change.path));
        let gone = gone.filter_map(|change| Some((change.before.file()?.clone(), change.path)));
        return Some((likest(repository, path, &text, gone.collect())?, until));
    }
    // Only a few of the commits are looked into: ever further back, and then by halves.
    let mut lacking = std::iter::successors(Some(1), |back| Some(back * 2))
        .take_while(|&back| back <= MOST_COMMITS)
        .find(|&back| !holds(back))?;
    let mut holding = lacking / 2;
    while holding + 1 < lacking {
        let middle = holding.midpoint(lacking);
        if holds(middle) { holding = middle } else { lacking = middle }
    }
    let (new, old) = (commit(holding)?, commit(lacking)?);
    let text = objects.blob(file(holding)?.id).ok()?;
    let changes = objects.difference(Some(old.tree), Some(new.tree)).changes.into_iter();
    let gone = changes.filter(|change| change.after.file().is_none());
    let gone = gone.filter_map(|change| Some((change.before.file()?.clone(), change.path)));
    Some((likest(repository, path, &text, gone.collect())?, new.committed_at))
}

/// The file among those that are `gone` which `text` is a rename of.
fn likest(
    repository: &Repository,
    path: &str,
    text: &[u8],
    mut gone: Vec<(File, Vec<u8>)>,
) -> Option<String> {
    if gone.len() > MOST_COMPARED {
        let (name, id) = (path.rsplit('/').next().unwrap_or_default(), Id::of_blob(text));
        gone.retain(|(file, old)| Some(file.id) == id || old.ends_with(name.as_bytes()));
    }
    let read = |(file, old): (File, Vec<u8>)| Some((old, repository.objects.blob(file.id).ok()?));
    let gone: Vec<_> = gone.into_iter().take(MOST_COMPARED).filter_map(read).collect();
    let deleted: Vec<_> = gone.iter().map(|(old, bytes)| FileVersion::new(old, bytes)).collect();
    let pair = *find_renames(&deleted, &[FileVersion::new(path, text)]).pairs.first()?;
    String::from_utf8(gone[pair.deleted].0.clone()).ok()
}
