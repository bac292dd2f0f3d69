//! Stella's work journal: a git directory with no checkout, and a set of refs for each session.

use std::path::Path;

use jiff::Timestamp;
use stella_diff::{FilePatch, FileVersion, file_patches};

use crate::error::or_report;
use crate::git::{CommitData, Difference, Objects, refs};
use crate::{Change, Error, ErrorKind, File, Id, Listing, State};

const SESSIONS: &str = "refs/stella/";
/// Stella's own bookkeeping, which is no part of the workspace.
const RESERVED: &[u8] = b".stella-journal/";

/// The snapshots that Stella took of one workspace.
///
/// It may be read while Stella commits to it and git packs it. Opening one is cheap: open one for
/// each thread.
#[derive(Debug)]
pub struct Journal {
    pub(crate) objects: Objects,
}

/// A commit of the journal: the files at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Point {
    /// The commit.
    pub id: Id,
    /// When it was made, to the second.
    pub at: Timestamp,
    pub(crate) tree: Id,
}

impl From<&CommitData> for Point {
    fn from(commit: &CommitData) -> Self {
        Self { id: commit.id, at: commit.committed_at, tree: commit.tree }
    }
}

/// Where a session stood when a turn ended.
///
/// Up to Stella 0.9.42 it holds the files that the session had changed so far. Since snapshots
/// were introduced it is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    /// Its place among the session's marks, from 1. Some turns get no mark.
    pub number: u32,
    /// The files.
    pub point: Point,
}

impl Journal {
    /// Opens the journal in `git_dir`, or gives `None` if there is nothing at that path.
    ///
    /// # Errors
    ///
    /// If something is there that cannot be read as a git directory.
    pub fn open(git_dir: impl AsRef<Path>) -> Result<Option<Self>, Error> {
        let git_dir = git_dir.as_ref();
        match git_dir.try_exists() {
            Ok(true) => Ok(Some(Self { objects: Objects::open(git_dir)? })),
            Ok(false) => Ok(None),
            Err(error) => Err(Error::new(ErrorKind::Unreadable, git_dir, error)),
        }
    }

    /// The ids of the sessions that it has refs for, sorted.
    pub fn sessions(&self) -> Listing<String> {
        let Listing { items, problems } = refs::list(self.objects.git_dir(), SESSIONS);
        let ids = items.iter().filter_map(|(name, _)| Some(name.split_once('/')?.0.to_owned()));
        let mut items: Vec<String> = ids.collect();
        items.sort();
        items.dedup();
        Listing { items, problems }
    }

    /// A session's snapshots of the whole workspace, oldest first. An old journal has none.
    /// A damaged commit hides those before it.
    pub fn snapshots(&self, session: &str) -> Listing<Point> {
        let mut problems = Vec::new();
        let refs = self.refs(session).report_to(&mut problems);
        let items = self.snapshots_among(&refs, &mut problems);
        Listing { items, problems }
    }

    /// A session's turn marks, in numeric order.
    pub fn marks(&self, session: &str) -> Listing<Mark> {
        let mut problems = Vec::new();
        let refs = self.refs(session).report_to(&mut problems);
        let items = self.marks_among(&refs, &mut problems);
        Listing { items, problems }
    }

    /// What differs between two points, in git's order. A folder whose tree is damaged is one
    /// [unknown](State::Unknown) change, with a path that is empty or ends in `/`.
    pub fn changes(&self, from: Point, to: Point) -> Listing<Change> {
        let Difference { changes, problems } = self.difference(Some(from), to);
        Listing { items: changes, problems }
    }

    /// The file at `path`, which is relative to the workspace. No link is followed.
    ///
    /// # Errors
    ///
    /// If a tree on the way to it is damaged.
    pub fn file(&self, at: Point, path: impl AsRef<[u8]>) -> Result<Option<File>, Error> {
        let path = path.as_ref();
        if is_reserved(path) { Ok(None) } else { self.objects.file(at.tree, path) }
    }

    /// Whether any turn of the session can have changed `path`. This is far cheaper than a
    /// [timeline](Self::timeline), and is `true` when in doubt.
    pub fn may_have_changed(&self, session: &str, path: impl AsRef<[u8]>) -> bool {
        let Ok(snapshots) = self.snapshots(session).whole() else { return true };
        let mut states = snapshots.iter().map(|&point| self.file(point, &path));
        let first = states.next();
        if matches!(first, Some(Err(_))) || states.any(|state| Some(state) != first) {
            return true;
        }
        let Ok(marks) = self.marks(session).whole() else { return true };
        marks.iter().any(|mark| self.file(mark.point, &path) != Ok(None))
    }

    /// A file's bytes. Those of a link are its target, and those of a submodule are the line
    /// that git shows for it.
    ///
    /// # Errors
    ///
    /// If the object is damaged, missing or [too large](ErrorKind::TooLarge).
    pub fn read(&self, file: &File) -> Result<Vec<u8>, Error> {
        file.read(&self.objects)
    }

    /// A change as `git diff --full-index` prints it, with `context` lines around each hunk.
    /// There are two entries if the file changed kind, and none if a side is unknown.
    ///
    /// # Errors
    ///
    /// If a side's object is damaged or missing.
    pub fn patch(&self, change: &Change, context: usize) -> Result<Vec<FilePatch>, Error> {
        if change.before == State::Unknown || change.after == State::Unknown {
            return Ok(Vec::new());
        }
        let load = |file: &File| match self.read(file) {
            Err(error) if error.kind != ErrorKind::TooLarge => Err(error),
            content => Ok((content.ok(), file.mode, file.id.to_string())),
        };
        let old = change.before.file().map(load).transpose()?;
        let new = change.after.file().map(load).transpose()?;
        let [old, new] = [&old, &new].map(|side| {
            let (content, mode, id) = side.as_ref()?;
            let unread = FileVersion::too_large(&change.path);
            let version = content.as_ref().map_or(unread, |c| FileVersion::new(&change.path, c));
            Some(version.with_mode(*mode).with_id(id))
        });
        Ok(file_patches(old, new, context))
    }

    pub(crate) fn difference(&self, from: Option<Point>, to: Point) -> Difference {
        let mut difference = self.objects.difference(from.map(|from| from.tree), Some(to.tree));
        difference.changes.retain(|change| !is_reserved(&change.path));
        difference
    }

    /// A session's refs, by their names within it.
    pub(crate) fn refs(&self, session: &str) -> Listing<(String, Id)> {
        let is_one_name = !session.contains(['/', '\\'])
            && gix_validate::reference::name_partial(session.into()).is_ok();
        if is_one_name {
            return refs::list(self.objects.git_dir(), &format!("{SESSIONS}{session}/"));
        }
        let message = format_args!("{session:?} cannot be the id of a session");
        Listing {
            items: Vec::new(),
            problems: vec![self.objects.error(ErrorKind::Unsafe, message)],
        }
    }

    pub(crate) fn snapshots_among(
        &self,
        refs: &[(String, Id)],
        problems: &mut Vec<Error>,
    ) -> Vec<Point> {
        let tip = refs.iter().find(|(name, _)| name == "tree").map(|&(_, id)| id);
        self.history(tip, None, problems).iter().map(Point::from).collect()
    }

    pub(crate) fn marks_among(
        &self,
        refs: &[(String, Id)],
        problems: &mut Vec<Error>,
    ) -> Vec<Mark> {
        let mark = |(name, id): &(String, Id)| {
            let number = name.strip_prefix("turn/")?.parse().ok().filter(|&number| number > 0)?;
            let commit = or_report(self.objects.commit(*id), problems)?;
            Some(Mark { number, point: Point::from(&commit) })
        };
        let mut marks: Vec<Mark> = refs.iter().filter_map(mark).collect();
        marks.sort_by_key(|mark| mark.number);
        marks
    }

    /// The commits after `stop` up to `tip`, oldest first.
    pub(crate) fn history(
        &self,
        tip: Option<Id>,
        stop: Option<Id>,
        problems: &mut Vec<Error>,
    ) -> Vec<CommitData> {
        let mut read = |id: Option<Id>| {
            or_report(self.objects.commit(id.filter(|&id| Some(id) != stop)?), problems)
        };
        let mut commits: Vec<CommitData> =
            std::iter::successors(read(tip), |commit| read(commit.parents.first().copied()))
                .collect();
        commits.reverse();
        commits
    }
}

pub(crate) fn is_reserved(path: &[u8]) -> bool {
    path.starts_with(RESERVED)
}
