//! Keeping a SQLite writer from removing its write-ahead log while a database is read.
//!
//! The last writer to close a database deletes its `-wal` and `-shm`, unless a reader holds the
//! shared lock. SQLite takes that lock too late: if the writer closes first, even a read-only
//! connection creates an empty `-wal`. So the lock is taken beforehand, in a form that belongs to
//! one open file and is not lost when the process closes another descriptor of the database.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::records::open_regular;

/// The bytes that SQLite's file format sets aside for readers to lock.
#[cfg(any(target_os = "linux", target_os = "android", windows))]
const READERS: std::ops::Range<usize> = 0x4000_0002..0x4000_0200;

/// An open database file, on which the reader's lock can be held. Dropping it releases the lock.
#[derive(Debug)]
pub(crate) struct SharedLock {
    file: Arc<File>,
    #[cfg(windows)]
    held: Option<file_guard::FileGuard<Arc<File>>>,
}

impl SharedLock {
    /// Opens the database at `path`, without locking it yet.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let (file, _) = open_regular(path)?;
        Ok(Self {
            file: Arc::new(file),
            #[cfg(windows)]
            held: None,
        })
    }

    /// The database file, to be read without opening it again.
    pub(crate) fn file(&self) -> &File {
        &self.file
    }
}

#[cfg(any(target_os = "linux", target_os = "android"))]
impl SharedLock {
    /// Takes the lock; `false` while a writer has the database to itself. A file system without
    /// locks has no such writer.
    pub(crate) fn try_acquire(&mut self) -> bool {
        use nix::errno::Errno;
        !matches!(self.set(nix::libc::F_RDLCK), Err(Errno::EAGAIN | Errno::EACCES | Errno::EINTR))
    }

    /// Gives the lock up.
    pub(crate) fn release(&mut self) {
        // This fails only where there was no lock to take.
        let _ = self.set(nix::libc::F_UNLCK);
    }

    fn set(&self, kind: nix::libc::c_int) -> nix::Result<nix::libc::c_int> {
        let range = nix::libc::flock {
            l_type: kind as _,
            l_whence: nix::libc::SEEK_SET as _,
            l_start: READERS.start as _,
            l_len: READERS.len() as _,
            l_pid: 0,
        };
        nix::fcntl::fcntl(self.file(), nix::fcntl::FcntlArg::F_OFD_SETLK(&range))
    }
}

/// On macOS and the BSDs, `flock` belongs to the open file and conflicts with SQLite's byte-range
/// locks. It covers the whole file, where a writer in WAL mode locks for writing only to close.
#[cfg(not(any(target_os = "linux", target_os = "android", windows)))]
impl SharedLock {
    /// Takes the lock; `false` while a writer has the database to itself.
    pub(crate) fn try_acquire(&mut self) -> bool {
        !matches!(self.file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock))
    }

    /// Gives the lock up.
    pub(crate) fn release(&mut self) {
        // This fails only where there was no lock to take.
        let _ = self.file.unlock();
    }
}

/// On Windows a lock belongs to its handle, and keeps others from writing to its bytes. SQLite stores
/// nothing in these. The handle shares deletion, as all that the standard library opens do.
#[cfg(windows)]
impl SharedLock {
    /// Takes the lock; `false` while a writer has the database to itself.
    pub(crate) fn try_acquire(&mut self) -> bool {
        if self.held.is_some() {
            return true;
        }
        let (file, shared) = (Arc::clone(&self.file), file_guard::Lock::Shared);
        match file_guard::try_lock(file, shared, READERS.start, READERS.len()) {
            Ok(guard) => self.held = Some(guard),
            Err(error) => return error.kind() != io::ErrorKind::WouldBlock,
        }
        true
    }

    /// Gives the lock up.
    pub(crate) fn release(&mut self) {
        self.held = None;
    }
}

/// The file that SQLite keeps beside `database`, under its name and this suffix.
pub(crate) fn sidecar(database: &Path, suffix: &str) -> std::path::PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
