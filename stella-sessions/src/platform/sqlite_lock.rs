//! Keeping a SQLite writer from removing its write-ahead log while a database is read.
//!
//! The last writer to close a database deletes its `-wal` and `-shm`, unless a reader holds the
//! shared lock. SQLite takes that lock too late: if the writer closes first, even a read-only
//! connection creates an empty `-wal`. So the lock is taken beforehand, in a form that belongs to
//! one open file and is not lost when the process closes another descriptor of the database.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::records::open_regular;

/// An open database file, on which the reader's lock can be held. Dropping it releases the lock.
#[derive(Debug)]
pub(crate) struct SharedLock {
    file: File,
    #[cfg(windows)]
    pins: windows::Pins,
}

impl SharedLock {
    /// Opens the database at `path`, without locking it yet.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let (file, _) = open_regular(path)?;
        Ok(Self {
            file,
            #[cfg(windows)]
            pins: windows::Pins::beside(path),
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
        // The bytes that SQLite's file format sets aside for readers.
        let range = nix::libc::flock {
            l_type: kind as _,
            l_whence: nix::libc::SEEK_SET as _,
            l_start: 0x4000_0002,
            l_len: 510,
            l_pid: 0,
        };
        nix::fcntl::fcntl(&self.file, nix::fcntl::FcntlArg::F_OFD_SETLK(&range))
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

/// A lock on the whole file would fail the writer's checkpoints on Windows. There the sidecars are
/// held open instead, in a way that lets others write to them but not delete them.
#[cfg(windows)]
mod windows {
    use std::fs::{File, OpenOptions};
    use std::os::windows::fs::OpenOptionsExt;
    use std::path::{Path, PathBuf};

    const FILE_SHARE_READ_AND_WRITE: u32 = 0b11;

    #[derive(Debug)]
    pub(super) struct Pins {
        paths: [PathBuf; 2],
        held: Vec<File>,
    }

    impl Pins {
        pub(super) fn beside(database: &Path) -> Self {
            let paths = ["-wal", "-shm"].map(|suffix| super::sidecar(database, suffix));
            Self { paths, held: Vec::new() }
        }
    }

    impl super::SharedLock {
        /// Holds the sidecars that exist; `false` while one of them is being deleted.
        pub(crate) fn try_acquire(&mut self) -> bool {
            let mut options = OpenOptions::new();
            options.read(true).share_mode(FILE_SHARE_READ_AND_WRITE);
            let present: Vec<_> = self.pins.paths.iter().filter(|path| path.exists()).collect();
            self.pins.held = present.iter().filter_map(|path| options.open(path).ok()).collect();
            self.pins.held.len() == present.len()
        }

        /// Lets the sidecars go.
        pub(crate) fn release(&mut self) {
            self.pins.held.clear();
        }
    }
}

/// The file that SQLite keeps beside `database`, under its name and this suffix.
pub(crate) fn sidecar(database: &Path, suffix: &str) -> std::path::PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
