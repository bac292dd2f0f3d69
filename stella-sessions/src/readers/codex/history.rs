//! Every change that was made to the model's history, as places in files.
//!
//! The changes form a tree, since a rewind or a fork continues from an earlier one. A call's
//! context is the path to one change, so remembering it costs four bytes.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use super::head::ItemKind;
use crate::records::Span;

/// The history as it stood after some change. The default is the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Version(Option<NonZeroU32>);

impl Version {
    pub fn from_number(number: u32) -> Self {
        Self(NonZeroU32::new(number))
    }

    pub fn number(self) -> u32 {
        self.0.map_or(0, NonZeroU32::get)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    /// The record is one more item. A call or an output has the fingerprint of its id, if it was read.
    Append(ItemKind, Option<u64>),
    /// The record holds the history that takes the place of all before.
    Replace,
    /// The record holds only a summary, from which Codex built a new history.
    Summarise,
    /// This many of the person's messages were dropped, with all that followed them.
    RollBack(u32),
    /// What came before is in a file that is gone.
    Gap,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub change: Change,
    /// Its place in [`Changes::files`].
    pub file: usize,
    pub span: Span,
    previous: Version,
}

/// A file that changes were read from.
#[derive(Debug)]
pub(super) struct File {
    pub path: Arc<Path>,
    /// The record that holds the system prompt.
    pub instructions: Option<Span>,
    pub is_bare: bool,
}

#[derive(Debug, Default)]
pub(super) struct Changes {
    pub files: Vec<File>,
    nodes: Vec<Node>,
    is_kept: bool,
}

impl Changes {
    /// Changes that are kept. The default ones are not, and every version of them is empty.
    pub fn kept() -> Self {
        Self { is_kept: true, ..Self::default() }
    }

    /// The version that `change`, recorded at `span` in the latest file, makes of `previous`.
    pub fn push(&mut self, previous: Version, change: Change, span: Span) -> Version {
        let (true, Ok(number)) = (self.is_kept, u32::try_from(self.nodes.len() + 1)) else {
            return previous;
        };
        self.nodes.push(Node { change, file: self.files.len() - 1, span, previous });
        Version::from_number(number)
    }

    /// The nodes that make `version`, in order, each with the version that it makes.
    pub fn path_to(&self, mut version: Version) -> Vec<(Version, Node)> {
        let mut path = Vec::new();
        while let Some(node) = version.0.and_then(|n| self.nodes.get(n.get() as usize - 1)) {
            path.push((version, *node));
            if node.change == Change::Replace {
                break;
            }
            version = node.previous;
        }
        path.reverse();
        path
    }
}
