//! A workspace's own repository.

mod commits;
#[cfg(feature = "sessions")]
pub(crate) mod log;
mod reflog;

use std::path::{Path, PathBuf};

use gix_object::Kind;

pub use commits::Commit;

use crate::git::{Objects, read_file, settings};
use crate::{Error, ErrorKind, Listing};

/// The repository of a work tree. Opening one is cheap: open one for each thread.
#[derive(Debug)]
pub struct Repository {
    pub(crate) objects: Objects,
    git_dir: PathBuf,
}

impl Repository {
    /// Opens the repository whose work tree has its top at `work_tree`, or gives `None` if there
    /// is no `.git` there. A linked worktree opens the repository that it belongs to.
    ///
    /// # Errors
    ///
    /// If the repository cannot be read, or is of a [kind](ErrorKind::Unsupported) that this
    /// crate does not read.
    pub fn open(work_tree: impl AsRef<Path>) -> Result<Option<Self>, Error> {
        Self::open_moved(work_tree, Path::to_owned)
    }

    /// As [`open`](Self::open), for a copy such as a backup. A linked worktree records where its
    /// repository was, and `locate` says where that path is now.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn open_moved(
        work_tree: impl AsRef<Path>,
        locate: impl Fn(&Path) -> PathBuf,
    ) -> Result<Option<Self>, Error> {
        let follow = |folder: &Path, file: &str, label: &str| -> Result<_, Error> {
            let Some(bytes) = read_file(&folder.join(file))? else { return Ok(None) };
            let text = String::from_utf8_lossy(&bytes);
            let path = text.strip_prefix(label).ok_or_else(|| {
                Error::new(ErrorKind::Malformed, &folder.join(file), "it names no git directory")
            })?;
            Ok(Some(locate(&folder.join(path.trim()))))
        };
        let own = work_tree.as_ref().join(".git");
        let found =
            if own.is_dir() { Some(own) } else { follow(work_tree.as_ref(), ".git", "gitdir:")? };
        let Some(git_dir) = found else { return Ok(None) };
        let common_dir = follow(&git_dir, "commondir", "")?.unwrap_or_else(|| git_dir.clone());
        let [git_dir, common_dir] =
            [git_dir, common_dir].map(|dir| dir.canonicalize().unwrap_or(dir));
        check_format(&common_dir)?;
        Ok(Some(Self { objects: Objects::open(&common_dir)?, git_dir }))
    }

    /// The git directory of this work tree.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The git directory that all the repository's work trees share, which identifies it.
    pub fn common_dir(&self) -> &Path {
        self.objects.git_dir()
    }

    /// The bytes of the file at `path` in a commit, or `None` if it has no such file. `commit` is
    /// a hash, which may be abbreviated. No link is followed: a link's bytes are its target.
    ///
    /// # Errors
    ///
    /// If there is no such commit, or an object is damaged or too large.
    pub fn file(&self, commit: &str, path: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>, Error> {
        let id = self.objects.resolve(commit, Kind::Commit).ok_or_else(|| {
            self.objects.error(ErrorKind::Missing, format_args!("{commit:?} names no one commit"))
        })?;
        let file = self.objects.file(self.objects.commit(id)?.tree, path.as_ref())?;
        file.map(|file| self.objects.blob(file.id)).transpose()
    }

    /// The paths that a commit changed, in git's order. A merge has none of its own.
    pub fn paths(&self, commit: &Commit) -> Listing<Vec<u8>> {
        let Listing { items, problems } = self.changes_of(commit);
        Listing { items: items.into_iter().map(|change| change.path).collect(), problems }
    }

    /// Whether git runs a hook that could change files when it commits, pushes or checks out.
    #[cfg(feature = "sessions")]
    pub(crate) fn has_hooks(&self) -> bool {
        let hooks = self.common_dir().join("hooks");
        ["pre-commit", "post-commit", "pre-push", "post-checkout"]
            .iter()
            .any(|name| hooks.join(name).exists())
            || settings(self.common_dir()).any(|setting| setting.starts_with("hookspath="))
    }

    /// The git directory of every work tree.
    fn git_dirs(&self) -> Vec<PathBuf> {
        let linked = self.common_dir().join("worktrees").read_dir().into_iter().flatten().flatten();
        let mut dirs = vec![self.common_dir().to_owned()];
        dirs.extend(linked.map(|entry| entry.path()).filter(|dir| dir.is_dir()));
        dirs
    }
}

/// Such a repository would otherwise look empty or damaged.
fn check_format(common_dir: &Path) -> Result<(), Error> {
    if settings(common_dir).any(|setting| setting == "refstorage=reftable") {
        let message = "repositories that use reftable are not supported";
        return Err(Error::new(ErrorKind::Unsupported, common_dir, message));
    }
    Ok(())
}
