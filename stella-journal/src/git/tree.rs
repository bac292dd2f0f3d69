//! Looking into trees, and comparing two.

use std::cmp::Ordering;

use gix_object::tree::{EntryRef, name_order};
use gix_object::{Kind, TreeRef};
use stella_diff::FileMode;

use super::Objects;
use crate::{Change, Error, ErrorKind, File, Id, State};

/// Git's own default limit is higher, but no file system's paths get near this.
const MAX_DEPTH: usize = 512;
/// A few small trees that list each other many times can spell out billions of paths.
const MAX_ENTRIES: usize = 1 << 20;

/// What differs between two trees.
#[derive(Clone, Debug, Default)]
pub(crate) struct Difference {
    /// In git's order. A folder that could not be read is one unknown change, whose path is
    /// empty or ends in `/`.
    pub changes: Vec<Change>,
    pub problems: Vec<Error>,
}

impl Objects {
    /// The file at `path` in `tree`. No link is followed, and `..` is a name like any other.
    pub fn file(&self, tree: Id, path: &[u8]) -> Result<Option<File>, Error> {
        self.find(tree, path, false)
    }

    #[cfg(feature = "sessions")]
    pub fn has_folder(&self, tree: Id, path: &[u8]) -> bool {
        self.find(tree, path, true).is_ok_and(|found| found.is_some())
    }

    fn find(&self, mut tree: Id, path: &[u8], is_folder: bool) -> Result<Option<File>, Error> {
        let mut parts = path.split(|&byte| byte == b'/').peekable();
        while let Some(name) = parts.next() {
            let goes_on = parts.peek().is_some();
            let bytes = self.tree_bytes(Some(tree))?;
            let entries = self.entries(Some(tree), &bytes)?;
            let wanted = |entry: &&EntryRef<'_>| {
                entry.filename == name
                    && entry.mode.is_tree() == (goes_on || is_folder)
                    && is_safe(name)
            };
            match entries.iter().find(wanted) {
                Some(entry) if goes_on => tree = Id(entry.oid.to_owned()),
                entry => return Ok(entry.map(file)),
            }
        }
        Ok(None)
    }

    /// Compares two trees. `None` is the empty tree.
    pub fn difference(&self, old: Option<Id>, new: Option<Id>) -> Difference {
        let mut walk = Walk { objects: self, found: Difference::default(), budget: MAX_ENTRIES };
        walk.folder(Vec::new(), old, new, 0);
        walk.found
    }

    fn tree_bytes(&self, tree: Option<Id>) -> Result<Vec<u8>, Error> {
        // Git knows the empty tree without storing it.
        let stored = tree.filter(|tree| !tree.0.is_empty_tree());
        stored.map_or(Ok(Vec::new()), |tree| self.read(tree, Kind::Tree))
    }

    fn entries<'a>(&self, tree: Option<Id>, bytes: &'a [u8]) -> Result<Vec<EntryRef<'a>>, Error> {
        let Some(tree) = tree else { return Ok(Vec::new()) };
        Ok(TreeRef::from_bytes(bytes, tree.0.kind())
            .map_err(|error| self.damaged(tree, error))?
            .entries)
    }
}

struct Walk<'a> {
    objects: &'a Objects,
    found: Difference,
    budget: usize,
}

impl Walk<'_> {
    fn folder(&mut self, path: Vec<u8>, old: Option<Id>, new: Option<Id>, depth: usize) {
        if old != new
            && let Err(error) = self.compare(&path, old, new, depth)
        {
            self.found.problems.push(error);
            self.found.changes.push(Change::unknown(path));
        }
    }

    fn compare(
        &mut self,
        folder: &[u8],
        old: Option<Id>,
        new: Option<Id>,
        depth: usize,
    ) -> Result<(), Error> {
        let objects = self.objects;
        let too_large = || objects.error(ErrorKind::TooLarge, "a tree is too deep or too wide");
        if depth > MAX_DEPTH {
            return Err(too_large());
        }
        let (old_bytes, new_bytes) = (objects.tree_bytes(old)?, objects.tree_bytes(new)?);
        let mut olds = objects.entries(old, &old_bytes)?.into_iter().peekable();
        let mut news = objects.entries(new, &new_bytes)?.into_iter().peekable();
        loop {
            let order = match (olds.peek(), news.peek()) {
                (None, None) => return Ok(()),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(a), Some(b)) => {
                    name_order(a.filename, a.mode.is_tree(), b.filename, b.mode.is_tree())
                }
            };
            let (old, new) = (olds.next_if(|_| order.is_le()), news.next_if(|_| order.is_ge()));
            if old != new {
                self.budget = self.budget.checked_sub(1).ok_or_else(too_large)?;
                self.entry(folder, old, new, depth);
            }
        }
    }

    /// Where both sides are present, they have one name and are both folders or both files.
    fn entry(
        &mut self,
        folder: &[u8],
        old: Option<EntryRef<'_>>,
        new: Option<EntryRef<'_>>,
        depth: usize,
    ) {
        let Some(either) = old.or(new) else { return };
        let mut path = [folder, either.filename].concat();
        if !is_safe(either.filename) {
            let message = format!("a tree names {:?}", String::from_utf8_lossy(&path));
            self.found.problems.push(self.objects.error(ErrorKind::Unsafe, message));
        } else if either.mode.is_tree() {
            path.push(b'/');
            let [old, new] = [old, new].map(|side| side.map(|entry| Id(entry.oid.to_owned())));
            self.folder(path, old, new, depth + 1);
        } else {
            let [before, after] = [old, new].map(|side| State::from(side.as_ref().map(file)));
            if before != after {
                self.found.changes.push(Change { path, before, after });
            }
        }
    }
}

fn file(entry: &EntryRef<'_>) -> File {
    let mode = FileMode::from_bits(entry.mode.value().into()).unwrap_or_default();
    File::stored(Id(entry.oid.to_owned()), mode)
}

/// Whether a patch that names it stays in the workspace.
fn is_safe(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..")
        && !name.eq_ignore_ascii_case(b".git")
        && !name.contains(&b'/')
}
