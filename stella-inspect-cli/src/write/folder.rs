//! A folder to write in, and files that appear in it whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use stella_sessions::Environment;

use crate::error::{Error, Result};
use crate::query::Request;

/// How the name of a file starts while it is being written. The folder can hold others' files too.
const PARTIAL: &str = ".inspect-partial-";

/// A folder that may be written in. Every path that it takes is relative to it.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
}

impl Folder {
    /// The folder at `path`, which is made if it is missing. One that is empty becomes its owner's
    /// alone. It is refused if it is inside an agent's folder, or if a server asks.
    pub fn create(request: &Request<'_>, path: &Path) -> Result<Self> {
        let machine = request.machine;
        if machine.served.is_some() {
            return Err(Error::usage("a server cannot write"));
        }
        let path = Environment::current().locate(&machine.folder.join(path));
        // Every agent counts, whatever --agent and --home say.
        for environment in [request.catalog.environment().clone(), Environment::current()] {
            if let Some((agent, folder)) = (machine.catalog)(environment).folder_around(&path) {
                let message = format!(
                    "cannot write to {}: {} belongs to {}",
                    path.display(),
                    folder.display(),
                    agent.title
                );
                return Err(Error::usage(message).hint("name a folder outside it"));
            }
        }
        let make = || {
            if path.exists() && !path.is_dir() {
                return Err(io::Error::other("it is not a folder"));
            }
            private_folder().recursive(true).create(&path)?;
            #[cfg(unix)]
            if path.read_dir()?.next().is_none() {
                use std::os::unix::fs::PermissionsExt;
                fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
            }
            Ok(())
        };
        make().map_err(|error| cannot_write(&path, &error))?;
        Ok(Self { path })
    }

    /// Its whole path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Waits until no other process holds the lock file `name`, and holds it until the result is
    /// dropped. It then removes what a killed process was writing.
    pub fn lock(&self, name: impl AsRef<Path>) -> io::Result<File> {
        let lock = private_file().create(true).open(self.prepare(name.as_ref())?)?;
        lock.lock()?;
        for entry in self.path.read_dir()? {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().starts_with(PARTIAL.as_bytes()) {
                let is_folder = entry.file_type()?.is_dir();
                let remove = if is_folder { fs::remove_dir_all } else { fs::remove_file };
                remove(entry.path())?;
            }
        }
        Ok(lock)
    }

    /// Starts a file that takes the place of `name` when it is [committed](Staged::commit).
    pub fn stage(&self, name: impl AsRef<Path>) -> io::Result<Staged> {
        let (target, partial) = (self.prepare(name.as_ref())?, self.path.join(partial_name()));
        let file = BufWriter::new(private_file().create_new(true).open(&partial)?);
        Ok(Staged { file, partial, target })
    }

    /// Gives `name` this content, in one step.
    pub fn replace(&self, name: impl AsRef<Path>, content: &[u8]) -> io::Result<()> {
        let mut staged = self.stage(name)?;
        staged.write_all(content)?;
        staged.commit()
    }

    /// Makes the folders above `name`, and gives its whole path. Neither `..` nor a symbolic link
    /// may lead out of this folder.
    pub(super) fn prepare(&self, name: &Path) -> io::Result<PathBuf> {
        let mut path = self.path.clone();
        for part in name.components() {
            if path != self.path {
                match private_folder().create(&path) {
                    Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                    _ => {}
                }
            }
            path.push(part);
            if !matches!(part, Component::Normal(_)) || path.is_symlink() {
                let why = format!("{} leads out of {}", path.display(), self.path.display());
                return Err(io::Error::other(why));
            }
        }
        Ok(path)
    }
}

/// A file that is being written. It is removed if it is dropped before it is committed.
#[derive(Debug)]
pub struct Staged {
    file: BufWriter<File>,
    partial: PathBuf,
    target: PathBuf,
}

impl Staged {
    /// The file, for a writer that needs no buffer.
    pub(super) fn file(&self) -> &File {
        self.file.get_ref()
    }

    /// Where it is until it is committed.
    #[cfg(feature = "sqlite")]
    pub(super) fn path(&self) -> &Path {
        &self.partial
    }

    /// Puts the file in its place.
    pub fn commit(mut self) -> io::Result<()> {
        self.file.flush()?;
        // A power cut must not leave an empty file in the place of a full one.
        if self.target.exists() {
            self.file.get_ref().sync_all()?;
        }
        fs::rename(&self.partial, &self.target)
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // After a commit there is nothing to remove.
        let _ = fs::remove_file(&self.partial);
    }
}

/// The error of a command that could not write `path`.
pub fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::failed(format!("cannot write to {}: {error}", path.display()))
}

/// A name for something unfinished, which no other thread or process uses.
pub(super) fn partial_name() -> PathBuf {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("{PARTIAL}{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed)).into()
}

pub(super) fn private_file() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

fn private_folder() -> DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}
