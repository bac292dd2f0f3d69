//! Reading objects, loose or packed, each checked against its id.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::path::{Path, PathBuf};

use gix_object::{CommitRef, Exists, Find, FindHeader, Kind, TagRefIter};
use gix_pack::cache::lru::StaticLinkedList;
use jiff::Timestamp;
use stella_diff::MAX_FILE_SIZE;

use super::{ATTEMPTS, hash_of};
use crate::{Error, ErrorKind, Id};

/// How many objects are remembered, and the size of the largest that is.
const RECENT_OBJECTS: usize = 64;
const RECENT_BYTES: usize = 128 << 10;
const PACK_CACHE_BYTES: usize = 2 << 20;

/// The objects of one git directory.
pub(crate) struct Objects {
    git_dir: PathBuf,
    /// Its own first.
    stores: Vec<gix_odb::Handle>,
    /// Along a history, the new side of one change is the old side of the next.
    recent: RefCell<VecDeque<(Id, Kind, Vec<u8>)>>,
}

/// The parts of a commit that this crate uses.
#[derive(Clone, Debug)]
pub(crate) struct CommitData {
    pub id: Id,
    pub tree: Id,
    pub parents: Vec<Id>,
    pub author: String,
    pub author_email: String,
    pub committer: String,
    pub committer_email: String,
    pub authored_at: Timestamp,
    pub committed_at: Timestamp,
    pub message: String,
}

impl Objects {
    pub fn open(git_dir: &Path) -> Result<Self, Error> {
        let options = gix_odb::store::init::Options {
            // A damaged size field must not become an allocation.
            alloc_limit_bytes: Some(2 * MAX_FILE_SIZE),
            current_dir: Some(git_dir.to_owned()),
            ..Default::default()
        };
        let hash = hash_of(git_dir);
        let open = || gix_odb::at_opts(git_dir.join("objects"), hash, None, options.clone());
        let store = (1..ATTEMPTS).fold(open(), |opened, _| opened.or_else(|_| open()));
        let store = store.map_err(|error| Error::new(ErrorKind::Unreadable, git_dir, error))?;
        // Along a history, each packed tree is a delta of the one before.
        let store =
            store.with_pack_cache(|| Box::new(StaticLinkedList::<64>::new(PACK_CACHE_BYTES)));
        Ok(Self { git_dir: git_dir.to_owned(), stores: vec![store], recent: RefCell::default() })
    }

    /// The same, and the objects of `other` too.
    #[cfg(feature = "sessions")]
    pub fn and(mut self, other: Self) -> Self {
        self.stores.extend(other.stores);
        self
    }

    /// The store that has the object, or else its own. One with another kind of hash cannot be asked.
    fn store(&self, id: Id) -> Option<&gix_odb::Handle> {
        let fits = |store: &&gix_odb::Handle| store.store_ref().object_hash() == id.0.kind();
        let (own, others) = self.stores.split_first()?;
        others.iter().filter(fits).find(|store| store.exists(&id.0)).or(Some(own).filter(fits))
    }

    fn header(&self, id: Id) -> Option<gix_object::Header> {
        self.store(id)?.try_header(&id.0).ok()?
    }

    #[cfg(feature = "sessions")]
    pub fn is_tree(&self, id: Id) -> bool {
        id.0.is_empty_tree() || self.kind(id) == Some(Kind::Tree)
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn error(&self, kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error::new(kind, &self.git_dir, message)
    }

    pub fn damaged(&self, id: Id, why: impl fmt::Display) -> Error {
        self.error(ErrorKind::Malformed, format_args!("object {id} is damaged: {why}"))
    }

    pub fn blob(&self, id: Id) -> Result<Vec<u8>, Error> {
        let size = self.header(id).map_or(0, |header| header.size);
        if size > MAX_FILE_SIZE as u64 {
            let message = format_args!("object {id} has {size} bytes, which is over the limit");
            return Err(self.error(ErrorKind::TooLarge, message));
        }
        self.read(id, Kind::Blob)
    }

    pub fn commit(&self, id: Id) -> Result<CommitData, Error> {
        let bytes = self.read(id, Kind::Commit)?;
        let parse = || -> Result<CommitData, Box<dyn std::error::Error>> {
            let commit = CommitRef::from_bytes(&bytes, id.0.kind())?;
            let (author, committer) = (commit.author()?, commit.committer()?);
            let instant = |seconds| Timestamp::from_second(seconds).unwrap_or_default();
            Ok(CommitData {
                id,
                tree: Id(commit.tree()),
                parents: commit.parents().map(Id).collect(),
                author: author.name.to_string(),
                author_email: author.email.to_string(),
                committer: committer.name.to_string(),
                committer_email: committer.email.to_string(),
                authored_at: instant(author.seconds()),
                committed_at: instant(committer.seconds()),
                message: commit.message.to_string(),
            })
        };
        parse().map_err(|error| self.damaged(id, error))
    }

    /// The commit that `id` is or that it tags, or `None` if it leads to another kind of object.
    pub fn peel(&self, mut id: Id) -> Result<Option<Id>, Error> {
        loop {
            match self.kind(id) {
                Some(Kind::Tag) => {
                    let target =
                        TagRefIter::from_bytes(&self.read(id, Kind::Tag)?, id.0.kind()).target_id();
                    id = Id(target.map_err(|error| self.damaged(id, error))?);
                }
                Some(Kind::Blob | Kind::Tree) => return Ok(None),
                // Reading it will say what is wrong.
                Some(Kind::Commit) | None => return Ok(Some(id)),
            }
        }
    }

    /// The one object of this kind whose id starts with `hex`.
    pub fn resolve(&self, hex: &str, kind: Kind) -> Option<Id> {
        // Zeros make it up to a whole id of this repository's kind.
        let digits = self.stores[0].store_ref().object_hash().len_in_hex();
        let padded = Id::from_hex(&format!("{hex:0<digits$}")).filter(|_| hex.len() <= digits)?;
        let prefix = gix_hash::Prefix::new(&padded.0, hex.len()).ok()?;
        let mut candidates = std::collections::HashSet::new();
        let _unique_among_all_kinds =
            self.stores[0].lookup_prefix(prefix, Some(&mut candidates)).ok()?;
        let mut found = candidates.into_iter().map(Id).filter(|&id| self.kind(id) == Some(kind));
        found.next().filter(|_| found.next().is_none())
    }

    fn kind(&self, id: Id) -> Option<Kind> {
        Some(self.header(id)?.kind)
    }

    pub(super) fn read(&self, id: Id, kind: Kind) -> Result<Vec<u8>, Error> {
        #[cfg(feature = "sessions")]
        stella_sessions::Stop::check();
        let mut recent = self.recent.borrow_mut();
        if let Some((.., bytes)) = recent.iter().find(|known| (known.0, known.1) == (id, kind)) {
            return Ok(bytes.clone());
        }
        let bytes = self.read_from_disk(id, kind)?;
        if bytes.len() <= RECENT_BYTES {
            recent.truncate(RECENT_OBJECTS - 1);
            recent.push_front((id, kind, bytes.clone()));
        }
        Ok(bytes)
    }

    /// The check against the id is what makes an answer exact, and it rules out cycles.
    fn read_from_disk(&self, id: Id, kind: Kind) -> Result<Vec<u8>, Error> {
        let read = || {
            let mut buffer = Vec::new();
            let found = self.store(id).map_or(Ok(None), |store| store.try_find(&id.0, &mut buffer));
            let found = found.map_err(|error| self.damaged(id, error))?.ok_or_else(|| {
                self.error(ErrorKind::Missing, format_args!("object {id} is missing"))
            })?;
            if found.verify_checksum(&id.0).is_err() {
                return Err(self.damaged(id, "its content does not match its id"));
            }
            if found.kind != kind {
                return Err(self.damaged(id, format_args!("a {}, not a {kind}", found.kind)));
            }
            Ok(found.data.to_vec())
        };
        (1..ATTEMPTS).fold(read(), |found, _| found.or_else(|_| read()))
    }
}

impl fmt::Debug for Objects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Objects").field(&self.git_dir).finish()
    }
}
