//! Which turn wrote each line of a file, over the sessions of every agent.
//!
//! ```no_run
//! use stella_journal::blame::Blamer;
//! use stella_journal::history::Loader;
//! use stella_sessions::{Catalog, Environment};
//!
//! let environment = Environment::current();
//! let (workspace, found) = Catalog::new(environment.clone()).discover_around(".".as_ref());
//! let loader = Loader::new(&environment).with_workspace(&workspace);
//! let tree = loader.work_tree_around(workspace.root());
//! for line in Blamer::new(&loader, &found.sessions).blame(&tree, "src/cart.py")?.lines() {
//!     let turn = line.writer.map(|writer| writer.address.to_string());
//!     println!("{:40} {}", turn.unwrap_or_default(), String::from_utf8_lossy(line.text));
//! }
//! # Ok::<(), stella_journal::history::PathError>(())
//! ```

mod moves;
mod origins;
mod revisions;

use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use stella_sessions::model::{Fidelity, Session};
use stella_sessions::{Address, SessionRef};

use self::revisions::Revision;
use crate::history::delta::Side;
use crate::history::{Loader, PathError, WorkTree};

/// Blames files on the turns of some sessions.
pub struct Blamer<'a> {
    loader: &'a Loader<'a>,
    sessions: &'a [SessionRef],
    others: Box<dyn Fn() -> &'a [SessionRef] + Sync + 'a>,
    ignores_whitespace: bool,
    keep: Box<dyn Fn(&Session) -> bool + Sync + 'a>,
    progress: Box<dyn Fn(usize, usize) + Sync + 'a>,
}

impl<'a> Blamer<'a> {
    /// Prepares to look for changes in `sessions`. This reads nothing.
    pub fn new(loader: &'a Loader<'a>, sessions: &'a [SessionRef]) -> Self {
        Self {
            loader,
            sessions,
            others: Box::new(|| &[]),
            ignores_whitespace: false,
            keep: Box::new(|_| true),
            progress: Box::new(|_, _| ()),
        }
    }

    /// The same, also looking in the sessions of other workspaces, which `others` finds. Such a session
    /// counts if it edited the file from afar, or worked in another checkout of the project. They are
    /// asked for only if a line has no writer without them.
    #[must_use]
    pub fn with_others(self, others: impl Fn() -> &'a [SessionRef] + Sync + 'a) -> Self {
        Self { others: Box::new(others), ..self }
    }

    /// The same, where a line keeps its writer if only its white space has changed since.
    #[must_use]
    pub fn ignoring_whitespace(self, ignores_whitespace: bool) -> Self {
        Self { ignores_whitespace, ..self }
    }

    /// The same, for only the sessions that `keep` accepts.
    #[must_use]
    pub fn with_filter(self, keep: impl Fn(&Session) -> bool + Sync + 'a) -> Self {
        Self { keep: Box::new(keep), ..self }
    }

    /// The same, telling `progress` how many sessions have been searched, and of how many.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(usize, usize) + Sync + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Blames the file at `path`, which is counted from the top of `tree`, as it is now. If it is
    /// gone, its last recorded content is blamed.
    ///
    /// # Errors
    ///
    /// If the path leads out of `tree`, or the file is unreadable, binary or nowhere to be found.
    pub fn blame(&self, tree: &WorkTree, path: &str) -> Result<Blame, PathError> {
        let on_disk = tree.read(path)?;
        let own = self.trace(tree, path, on_disk.clone(), &[]);
        let is_whole = |blame: &Blame| blame.lines().all(|line| line.writer.is_some());
        if own.as_ref().map_or_else(|error| matches!(error, PathError::Binary { .. }), is_whole) {
            return own;
        }
        let others = revisions::among_others(self, tree, path, (self.others)());
        if others.is_empty() { own } else { self.trace(tree, path, on_disk, &others) }
    }

    fn trace(
        &self,
        tree: &WorkTree,
        path: &str,
        on_disk: Option<Vec<u8>>,
        others: &[&SessionRef],
    ) -> Result<Blame, PathError> {
        let revisions = revisions::gather(self, tree, path, others);
        let is_deleted = on_disk.is_none();
        let (text, written) = match on_disk {
            Some(text) => (text, revisions.len()),
            None => last_recorded(&revisions)
                .ok_or_else(|| PathError::NotRecorded { path: path.to_owned() })?,
        };
        if text.contains(&0) {
            return Err(PathError::Binary { path: path.to_owned() });
        }
        let origins =
            origins::trace(&revisions[..written], &text, tree.top(), self.ignores_whitespace);
        Ok(Blame { text, origins, revisions, is_deleted })
    }
}

impl fmt::Debug for Blamer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blamer").field("sessions", &self.sessions.len()).finish_non_exhaustive()
    }
}

/// What a file that is gone last held, and how many revisions led up to that.
fn last_recorded(revisions: &[Revision]) -> Option<(Vec<u8>, usize)> {
    let mut states = revisions.iter().enumerate().flat_map(|(index, revision)| {
        [(&revision.delta.before, index), (&revision.delta.after, index + 1)]
    });
    let (side, count) = states.rfind(|(side, _)| matches!(side, Side::Present(_)))?;
    Some((side.bytes()?.to_vec(), count))
}

/// A file, with the turn that wrote each line.
#[derive(Debug)]
pub struct Blame {
    text: Vec<u8>,
    /// For each line, an index into `revisions`.
    origins: Vec<Option<usize>>,
    revisions: Vec<Revision>,
    is_deleted: bool,
}

impl Blame {
    /// The file's lines, in order.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let texts = self.text.split_inclusive(|&byte| byte == b'\n');
        (1..).zip(texts.zip(&self.origins)).map(|(number, (text, &origin))| {
            let revision = origin.map(|index| &self.revisions[index]);
            Line {
                number,
                text: text.strip_suffix(b"\n").unwrap_or(text),
                writer: revision.and_then(|revision| revision.author.as_ref()),
                fidelity: revision.map(|revision| revision.delta.fidelity),
                origin,
            }
        })
    }

    /// The turns that wrote some of this file's `lines`, oldest first.
    pub fn writers(&self, lines: &[Line<'_>]) -> Vec<&Writer> {
        let used: BTreeSet<usize> = lines.iter().filter_map(|line| line.origin).collect();
        let writer = |index: usize| self.revisions.get(index)?.author.as_ref();
        let mut writers: Vec<_> = used.into_iter().filter_map(writer).collect();
        writers.dedup_by(|a, b| a.address == b.address);
        writers
    }

    /// The changes to the file that are not known exactly, and so may be blamed wrongly.
    pub fn doubts(&self) -> impl Iterator<Item = Doubt<'_>> {
        let mut doubted: Vec<_> =
            self.revisions.iter().filter(|r| r.delta.fidelity != Fidelity::Exact).collect();
        doubted.dedup_by_key(|revision| &revision.address);
        doubted.into_iter().map(|revision| Doubt {
            address: &revision.address,
            fidelity: revision.delta.fidelity,
            reason: revision.delta.reason.as_deref(),
        })
    }

    /// Whether any recorded turn changed the file.
    pub fn has_history(&self) -> bool {
        !self.revisions.is_empty()
    }

    /// Whether the file is gone, so that these are the lines of its last recorded content.
    pub fn is_deleted(&self) -> bool {
        self.is_deleted
    }
}

/// A line of a file.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Line<'a> {
    /// Its number, from 1.
    pub number: usize,
    /// Its bytes without the LF; a CR stays.
    pub text: &'a [u8],
    /// The turn that wrote it, if a recorded one did.
    pub writer: Option<&'a Writer>,
    /// That of the change that wrote it.
    pub fidelity: Option<Fidelity>,
    origin: Option<usize>,
}

/// A turn that wrote lines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Writer {
    /// The turn.
    pub address: Address,
    /// The [name](stella_sessions::model::Agent::name) of its agent.
    pub agent: &'static str,
    /// When it started.
    pub started_at: Option<Timestamp>,
    /// The start of its prompt, on one line.
    pub prompt: String,
}

/// A change to a file that is not known exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Doubt<'a> {
    /// The turn that it was found in.
    pub address: &'a Address,
    /// How well it is known.
    pub fidelity: Fidelity,
    /// Why it is not exact.
    pub reason: Option<&'a str>,
}
