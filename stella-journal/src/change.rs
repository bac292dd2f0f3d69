//! A file at one point, and its change between two.

use std::collections::BTreeMap;
use std::sync::Arc;

use stella_diff::FileMode;

use crate::git::Objects;
use crate::{Error, Id};

/// A file's content and mode. [`Journal::read`](crate::Journal::read) gives the bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct File {
    /// The id of its content.
    pub id: Id,
    /// What kind of file it is.
    pub mode: FileMode,
    /// `false` if it was rebuilt from a patch, and no blob id was recorded to check it against.
    pub exact: bool,
    /// The content, where the journal does not hold it.
    pub(crate) recovered: Option<Arc<[u8]>>,
}

impl File {
    pub(crate) fn stored(id: Id, mode: FileMode) -> Self {
        Self { id, mode, exact: true, recovered: None }
    }

    /// Its bytes. Those of a submodule are the line that git shows for it.
    pub(crate) fn read(&self, objects: &Objects) -> Result<Vec<u8>, Error> {
        match &self.recovered {
            Some(content) => Ok(content.to_vec()),
            None if self.mode == FileMode::Submodule => {
                Ok(format!("Subproject commit {}\n", self.id).into_bytes())
            }
            None => objects.blob(self.id),
        }
    }
}

/// Two files are equal when their contents and modes are.
impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.mode) == (other.id, other.mode)
    }
}

impl Eq for File {}

/// What was at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// Nothing, or a file that git ignores.
    Absent,
    /// This file.
    Present(File),
    /// The journal cannot tell: it never held the file, or the tree that lists it is damaged.
    Unknown,
}

impl State {
    /// The file, if one is known to have been there.
    pub fn file(&self) -> Option<&File> {
        match self {
            Self::Present(file) => Some(file),
            Self::Absent | Self::Unknown => None,
        }
    }
}

impl From<Option<File>> for State {
    fn from(file: Option<File>) -> Self {
        file.map_or(Self::Absent, Self::Present)
    }
}

/// What happened at one path. A rename is a deletion and an addition, which
/// [`stella_diff::find_renames`] can pair.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The path within the workspace, with `/` between its parts. It need not be UTF-8.
    pub path: Vec<u8>,
    /// What was there before.
    pub before: State,
    /// What was there after.
    pub after: State,
}

impl Change {
    pub(crate) fn unknown(path: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), before: State::Unknown, after: State::Unknown }
    }

    /// The net effect of changes made in this order, sorted by path: each file from its first
    /// state to its last. A file that ends as it began is left out.
    pub fn net<'a>(changes: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut ends: BTreeMap<&[u8], (&State, &State)> = BTreeMap::new();
        for Self { path, before, after } in changes {
            ends.entry(path).or_insert((before, after)).1 = after;
        }
        ends.into_iter()
            .filter(|(_, (before, after))| before != after || **after == State::Unknown)
            .map(|(path, (before, after))| Self {
                path: path.to_vec(),
                before: before.clone(),
                after: after.clone(),
            })
            .collect()
    }
}
