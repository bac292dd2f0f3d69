//! One connection to a database, opened in the way that its sidecar files call for.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::TempDir;

use super::Database;
use super::transaction::{Knowledge, Transaction};
use crate::environment::resolve;
use crate::platform::sqlite_lock::{SharedLock, sidecar};
use crate::records::{open_regular, unreadable};
use crate::{Problem, ProblemKind};

/// Why a database could not be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("a writer keeps it to itself; try again in a moment")]
    Busy,
    #[error(transparent)]
    File(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl Failure {
    /// Whether a writer that is starting, recovering or closing can be the cause.
    pub fn may_pass(&self) -> bool {
        use ErrorCode::{DatabaseBusy, DatabaseLocked, FileLockingProtocolFailed, ReadOnly};
        let passing = [DatabaseBusy, DatabaseLocked, FileLockingProtocolFailed, ReadOnly];
        matches!(self, Self::Busy) || self.code().is_some_and(|code| passing.contains(&code))
    }

    pub fn problem(&self, database: &Database) -> Problem {
        let path = database.path();
        let malformed = |what: &str| {
            let sentence = Vec::from_iter([what].into_iter().chain(database.advice)).join("; ");
            Problem::new(ProblemKind::Malformed, path, sentence)
        };
        match (self, self.code()) {
            (Self::File(error), _) => unreadable(path, error),
            (_, Some(ErrorCode::NotADatabase)) => malformed("not a SQLite database"),
            (_, Some(ErrorCode::DatabaseCorrupt)) => malformed("the database is damaged"),
            _ => Problem::new(ProblemKind::Unreadable, path, self),
        }
    }

    fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            _ => None,
        }
    }
}

/// The paths of a database and of the files that SQLite keeps beside it.
#[derive(Debug)]
pub(super) struct Files {
    main: PathBuf,
    log: PathBuf,
    index: PathBuf,
    journal: PathBuf,
}

impl Files {
    pub fn of(path: &Path) -> Self {
        // SQLite puts the sidecars beside the target of a symbolic link.
        let main = resolve(path);
        let [log, index, journal] = ["-wal", "-shm", "-journal"].map(|end| sidecar(&main, end));
        Self { main, log, index, journal }
    }

    pub fn log(&self) -> &Path {
        &self.log
    }

    /// Copies them into a temporary folder, which only this user can read. `main` is open already.
    fn copy_privately(&self, mut main: &File) -> io::Result<(TempDir, Self)> {
        let (mut folder, mut options) = (tempfile::Builder::new(), File::options());
        #[cfg(unix)]
        {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            folder.permissions(fs::Permissions::from_mode(0o700));
            options.mode(0o600);
        }
        options.write(true).create_new(true);
        let folder = folder.prefix("stella-sessions-").tempdir()?;
        let copy = Self::of(&folder.path().join("copy.db"));
        main.rewind()?;
        io::copy(&mut main, &mut options.open(&copy.main)?)?;
        for (from, to) in [(&self.log, &copy.log), (&self.journal, &copy.journal)] {
            if from.exists() {
                io::copy(&mut open_regular(from)?.0, &mut options.open(to)?)?;
            }
        }
        Ok((folder, copy))
    }

    fn layout(&self) -> io::Result<Layout> {
        // SQLite would delete the log of an empty database.
        let main = Stamp::of(&self.main)?.ok_or(ErrorKind::NotFound)?;
        let pending = match Stamp::of(&self.log)? {
            _ if main.bytes == 0 => None,
            Some(_) if Stamp::of(&self.index)?.is_some() => return Ok(Layout::Shared),
            Some(log) => Some(log),
            None => Stamp::of(&self.journal)?,
        };
        Ok(match pending.filter(|pending| pending.bytes > 0) {
            Some(pending) => Layout::Unindexed(main, pending),
            None => Layout::Alone(main),
        })
    }
}

/// Where a database's rows are, which decides how it is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    /// All in the main file, which is read as immutable. A writer can start meanwhile.
    Alone(Stamp),
    /// Partly in a log that has its index. SQLite's own protocol keeps a read whole.
    Shared,
    /// Partly in a log without an index, or to be undone from a rollback journal. SQLite cannot
    /// read that without writing, so it is given a private copy.
    Unindexed(Stamp, Stamp),
}

/// What shows that a file has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp {
    bytes: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> io::Result<Option<Self>> {
        match fs::metadata(path) {
            Ok(found) if found.is_file() => {
                Ok(Some(Self { bytes: found.len(), modified: found.modified()? }))
            }
            Ok(_) => Err(io::Error::other(format!("{} is not a regular file", path.display()))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether any further write would change it. File times advance in ticks, of 10 ms at most
    /// where they have fractions and of up to two seconds where they have none.
    fn is_settled(self) -> bool {
        let since_epoch = self.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let tick = Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 });
        self.modified.elapsed().unwrap_or_else(|ahead| ahead.duration()) > tick
    }
}

/// The reader's lock on a database, and a connection that is good for one layout of it.
#[derive(Debug)]
pub(super) struct Link {
    /// Declared first, so that it closes before the lock goes.
    open: Option<Open>,
    layout: Option<Layout>,
    lock: SharedLock,
}

#[derive(Debug)]
struct Open {
    connection: Connection,
    knowledge: Option<Knowledge>,
    /// The folder of a private copy, removed once the connection has closed.
    _copy: Option<TempDir>,
}

impl Link {
    pub fn new(files: &Files) -> io::Result<Self> {
        Ok(Self { open: None, layout: None, lock: SharedLock::open(&files.main)? })
    }

    /// Takes the lock, and drops a connection that no longer fits the files.
    pub fn lock(&mut self, files: &Files) -> Result<(), Failure> {
        if self.layout == Some(Layout::Shared) {
            return Ok(());
        }
        if !self.lock.try_acquire() {
            return Err(Failure::Busy);
        }
        let layout = Some(files.layout()?);
        if self.layout != layout {
            (self.open, self.layout) = (None, layout);
        }
        Ok(())
    }

    /// Makes it fit to lie idle. An open log keeps its lock, as SQLite's own readers do: it must
    /// not be deleted under the connection. Any other lock goes, and so does a connection that
    /// could miss a write made without it.
    pub fn rest(mut self) -> Self {
        match self.layout {
            Some(Layout::Shared) => return self,
            Some(Layout::Alone(main) | Layout::Unindexed(main, _)) if main.is_settled() => {}
            _ => self.open = None,
        }
        self.lock.release();
        self
    }

    pub fn needs_copy(&self) -> bool {
        matches!(self.layout, Some(Layout::Unindexed(..)))
    }

    /// Runs `read` without the lock, on a connection that was left open to a file with no log.
    /// The answer stands if there was no log at the start, and the file is the same at the end.
    /// Lists read thousands of sessions this way, at two system calls each.
    pub fn read_unchanged<T>(
        &mut self,
        database: &Database,
        read: &mut impl FnMut(&Transaction<'_>) -> T,
    ) -> Option<(T, Vec<Problem>)> {
        let files = &database.files;
        let (Some(Layout::Alone(main)), Some(open)) = (self.layout, &self.open) else {
            return None;
        };
        if !matches!(Stamp::of(&files.log), Ok(None)) {
            return None;
        }
        let answer =
            Transaction::run_known(&open.connection, open.knowledge.as_ref()?, database, read);
        let unchanged = Stamp::of(&files.main).is_ok_and(|now| now == Some(main));
        self.open.take_if(|_| !unchanged);
        unchanged.then_some(answer)
    }

    /// Runs `read` in a transaction. The link must be [locked](Self::lock).
    pub fn read<T>(
        &mut self,
        database: &Database,
        read: &mut impl FnMut(&Transaction<'_>) -> T,
    ) -> Result<(T, Vec<Problem>), Failure> {
        let files = &database.files;
        let answer = self.connect(files).and_then(|open| {
            Ok(Transaction::run(&open.connection, &mut open.knowledge, database, read)?)
        });
        // A writer that started meanwhile cannot have removed its log, since the lock is held.
        let disturbed = self.layout != Some(Layout::Shared) && self.layout != Some(files.layout()?);
        if disturbed || answer.is_err() {
            (self.open, self.layout) = (None, None);
        }
        if disturbed { Err(Failure::Busy) } else { answer }
    }

    fn connect(&mut self, files: &Files) -> Result<&mut Open, Failure> {
        let open = match (self.open.take(), self.layout) {
            (Some(open), _) => open,
            (_, Some(Layout::Unindexed(..))) => Open::copy(files, self.lock.file())?,
            (_, Some(Layout::Shared)) => Open::in_place(files, "mode=ro&readonly_shm=1")?,
            _ => Open::in_place(files, "immutable=1")?,
        };
        Ok(self.open.insert(open))
    }
}

impl Open {
    fn in_place(files: &Files, options: &str) -> Result<Self, Failure> {
        let connection = connect(&files.main, options, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        Ok(Self { connection, knowledge: None, _copy: None })
    }

    fn copy(files: &Files, main: &File) -> Result<Self, Failure> {
        let (folder, copy) = files.copy_privately(main)?;
        let connection = connect(&copy.main, "mode=rw", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version")?;
        // SQLite now holds every file that it needs. Where open files can be unlinked, the copy
        // does not outlive even a process that is killed; elsewhere it goes with the connection.
        let _ = fs::remove_dir_all(folder.path());
        Ok(Self { connection, knowledge: None, _copy: Some(folder) })
    }
}

fn connect(path: &Path, options: &str, access: OpenFlags) -> rusqlite::Result<Connection> {
    let mut uri = String::from("file:");
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'/' | b'.' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => uri.push(byte.into()),
            _ => uri.push_str(&format!("%{byte:02X}")),
        }
    }
    let flags = access | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(format!("{uri}?{options}"), flags)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.set_prepared_statement_cache_capacity(64);
    // A sort must not spill into a file.
    connection.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok(connection)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_its_owner_can_read_a_private_copy() {
        let folder = tempfile::tempdir().unwrap();
        let files = Files::of(&folder.path().join("agent.db"));
        for file in [&files.main, &files.log] {
            fs::write(file, "rows").unwrap();
        }
        let (private, copy) = files.copy_privately(&File::open(&files.main).unwrap()).unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!([private.path(), &copy.main, &copy.log].map(mode), [0o700, 0o600, 0o600]);
    }
}
