//! Where true bytes come from, besides the records: backups, commits and the workspace.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use stella_diff::MAX_FILE_SIZE;

use super::paths::is_inside;
use super::state::{State, Trust};
use super::{Content, Project, Version, endings};
use crate::model::FileText;
use crate::records::open_regular;

/// Something that may show a file's content at one point.
pub(super) enum Evidence<'a> {
    Absent,
    /// The text that an editing tool found.
    Found(&'a FileText),
    /// The text that a reading tool showed.
    Read(&'a FileText),
    Backup(&'a Path),
    /// The commit that the session started from, and when the file is first heard of.
    Base(Name, Option<Timestamp>),
    /// A commit of the work tree, and the next one.
    Snapshot {
        path: Name,
        commit: &'a str,
        next: Option<&'a str>,
    },
    /// The workspace as it is now.
    Now(Name),
    /// The workspace as it is now, if the file was last modified by an edit that was recorded at
    /// `edited`, or later up to `until`.
    Untouched {
        path: Name,
        edited: Timestamp,
        until: Timestamp,
    },
}

/// A file's [name](super::paths::Root::name).
pub(super) type Name = Rc<str>;

type Blob<'a> = Box<dyn Fn(&str, &str) -> Content + 'a>;

/// How long after a file is written the result may be recorded.
pub(super) const RECORDING_DELAY: SignedDuration = SignedDuration::from_secs(2);

/// A file on disk.
#[derive(Clone)]
pub(super) struct OnDisk {
    pub content: Content,
    modified: Option<Timestamp>,
}

impl OnDisk {
    const UNKNOWN: Self = Self { content: Content::Unknown, modified: None };

    /// Whether it was surely last modified no later than `time`.
    pub fn is_as_old_as(&self, time: Timestamp) -> bool {
        self.modified.is_some_and(|modified| {
            // Archives and some file systems round down to a second or two.
            let rounding = if modified.subsec_nanosecond() == 0 { 2 } else { 0 };
            time.duration_since(modified) >= SignedDuration::from_secs(rounding)
        })
    }

    fn was_modified_within(&self, edited: Timestamp, until: Timestamp) -> bool {
        let is_recent = |modified| edited.duration_since(modified) <= RECORDING_DELAY;
        self.modified.is_some_and(is_recent) && self.is_as_old_as(until)
    }
}

pub(super) struct Sources<'a> {
    pub workspace: Option<PathBuf>,
    pub base: Option<String>,
    pub blob: Blob<'a>,
    pub project: Option<Rc<dyn Project + 'a>>,
    versions: RefCell<HashMap<String, Rc<[Version]>>>,
    /// Many turns name the same backup, and a file must not seem to change between two looks.
    read: RefCell<HashMap<PathBuf, OnDisk>>,
}

impl Sources<'_> {
    pub fn new(base: Option<String>) -> Self {
        let blob = Box::new(|_: &str, _: &str| Content::Unknown);
        let (versions, read) = Default::default();
        Self { workspace: None, base, blob, project: None, versions, read }
    }

    pub fn forget(&mut self) {
        self.read.get_mut().clear();
    }

    pub fn load(&self, evidence: &Evidence<'_>) -> Option<State> {
        match evidence {
            Evidence::Absent => Some(State::ABSENT),
            Evidence::Found(text) | Evidence::Read(text @ FileText::Verbatim(_)) => {
                State::recorded(text)
            }
            // A reading tool also hides a byte-order mark, so not even one line is sure.
            Evidence::Read(text) => Some(State::recorded(text)?.endings_at_most(Trust::Guess)),
            Evidence::Backup(copy) => State::proved(self.backup(copy)?),
            Evidence::Base(path, at) => {
                let is_guess =
                    self.base.is_none() && at.is_some_and(|at| self.may_be_rebased(path, at));
                Some(State::proved(self.at_start(path))?.at_most(if is_guess {
                    Trust::Guess
                } else {
                    Trust::Proved
                }))
            }
            Evidence::Snapshot { path, commit, next } => {
                let state = State::proved(self.committed(commit, path))?;
                // An ignored file is in no snapshot, so absence counts only for one in the next.
                let is_kept = |next| self.committed(next, path).bytes().is_some();
                let is_sure = state.bytes.is_some() || next.is_some_and(is_kept);
                Some(if is_sure { state } else { state.at_most(Trust::Guess) })
            }
            Evidence::Now(path) => State::proved(self.now(path).content),
            Evidence::Untouched { path, edited, until } => {
                let file = self.now(path);
                file.was_modified_within(*edited, *until).then(|| State::proved(file.content))?
            }
        }
    }

    /// The file in the commit that the session started from.
    pub fn at_start(&self, path: &str) -> Content {
        self.starting_commit().map_or(Content::Unknown, |base| self.committed(&base, path))
    }

    pub fn starting_commit(&self) -> Option<String> {
        self.base.clone().or_else(|| self.project.as_ref()?.starting_commit())
    }

    /// The file in the workspace.
    pub fn now(&self, path: &str) -> OnDisk {
        match (&self.workspace, &self.project) {
            (Some(root), _) if is_inside(path) => self.below(root, Path::new(path)),
            (None, Some(project)) => match project.locate(path) {
                Some((root, way)) if is_inside(&way) => self.below(&root, Path::new(&way)),
                _ => OnDisk::UNKNOWN,
            },
            _ => OnDisk::UNKNOWN,
        }
    }

    pub fn committed(&self, commit: &str, path: &str) -> Content {
        let is_hex = !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        match &self.project {
            Some(project) if is_hex => project.committed(commit, path),
            None if is_hex && is_inside(path) => (self.blob)(commit, path),
            _ => Content::Unknown,
        }
    }

    /// The file as a commit has it, which is how it was at some other time.
    pub fn witness(&self, commit: &str, path: &str) -> Option<State> {
        let state = State::proved(self.committed(commit, path))?.at_most(Trust::Carried);
        // Git may turn CRLF into LF as it stores a file.
        let is_converted =
            !state.is_crlf() && self.now(path).content.bytes().is_some_and(endings::is_mostly_crlf);
        Some(if is_converted { state.endings_at_most(Trust::Guess) } else { state })
    }

    pub fn versions(&self, path: &str) -> Rc<[Version]> {
        let Some(project) = &self.project else { return Rc::default() };
        let mut known = self.versions.borrow_mut();
        Rc::clone(known.entry(path.to_owned()).or_insert_with(|| project.versions(path).into()))
    }

    /// Whether work on the file after that time may since have been put on top of a commit which the
    /// work tree did not then have. That commit would pass for the one that the work started from.
    pub fn may_be_rebased(&self, path: &str, at: Timestamp) -> bool {
        if self.head_at(path, at).is_some() {
            return false;
        }
        let versions = self.versions(path);
        let (past, future) = versions.split_at(versions.partition_point(|v| v.committed_at <= at));
        !past.is_empty() && future.first().is_some_and(|version| version.is_rewritten)
    }

    pub fn head_at(&self, path: &str, time: Timestamp) -> Option<String> {
        self.project.as_ref()?.head_at(path, time)
    }

    /// A copy that is gone says nothing of the file.
    fn backup(&self, copy: &Path) -> Option<Content> {
        let root = copy.parent()?.parent()?;
        let content = self.below(root, copy.strip_prefix(root).ok()?).content;
        content.bytes().is_some().then_some(content)
    }

    fn below(&self, root: &Path, path: &Path) -> OnDisk {
        let mut read = self.read.borrow_mut();
        let file = read.entry(root.join(path));
        file.or_insert_with(|| read_below(root, path).unwrap_or(OnDisk::UNKNOWN)).clone()
    }
}

/// Reads a file that is reached from `root` through no symbolic link.
fn read_below(root: &Path, path: &Path) -> Option<OnDisk> {
    let mut whole = root.is_dir().then(|| root.to_owned())?;
    for part in path.components() {
        whole.push(part);
        match whole.symlink_metadata() {
            Ok(metadata) if !metadata.is_symlink() => {}
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Some(OnDisk { content: Content::Absent, modified: None });
            }
            _ => return None,
        }
    }
    let (file, size) =
        open_regular(&whole).ok().filter(|(_, size)| *size <= MAX_FILE_SIZE as u64)?;
    let mut bytes = Vec::with_capacity(size as usize);
    (&file).take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes).ok()?;
    // Asked after the read, so that a write during it shows.
    let modified = file.metadata().and_then(|metadata| metadata.modified()).ok();
    let modified = modified.and_then(|time| Timestamp::try_from(time).ok());
    Some(OnDisk { content: Content::Bytes(bytes.into()), modified })
}
