//! Where true bytes come from, besides the records: backups, commits and the workspace.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use stella_diff::MAX_FILE_SIZE;

use super::Content;
use super::paths::is_inside;
use super::state::{State, Trust};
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
    /// The commit that the session started from.
    Base(Name),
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
pub(super) type Name = std::rc::Rc<str>;

type Blob<'a> = Box<dyn Fn(&str, &str) -> Content + 'a>;

/// How long after a file is written the result may be recorded.
const RECORDING_DELAY: SignedDuration = SignedDuration::from_secs(2);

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
    /// Many turns name the same backup, and a file must not seem to change between two looks.
    read: RefCell<HashMap<PathBuf, OnDisk>>,
}

impl Sources<'_> {
    pub fn new(base: Option<String>) -> Self {
        let blob = Box::new(|_: &str, _: &str| Content::Unknown);
        Self { workspace: None, base, blob, read: RefCell::default() }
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
            Evidence::Base(path) => State::proved(self.at_start(path)),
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
        self.base.as_ref().map_or(Content::Unknown, |base| self.committed(base, path))
    }

    /// The file in the workspace.
    pub fn now(&self, path: &str) -> OnDisk {
        match &self.workspace {
            Some(root) if is_inside(path) => self.below(root, Path::new(path)),
            _ => OnDisk::UNKNOWN,
        }
    }

    fn committed(&self, commit: &str, path: &str) -> Content {
        let is_hex = !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hex && is_inside(path) { (self.blob)(commit, path) } else { Content::Unknown }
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
