//! What coding agents did to files: each turn's patch, the turn that wrote each line, and the
//! commits that came of them. It reads git directories with no subprocess, no lock and no write.
//!
//! ```no_run
//! # #[cfg(feature = "sessions")] {
//! use stella_journal::history::{ChangeOptions, Loader};
//! use stella_sessions::{Catalog, Environment, Scope};
//!
//! let environment = Environment::current();
//! let found = Catalog::new(environment.clone()).discover(&Scope::All);
//! let loader = Loader::new(&environment);
//! let session = loader.read(found.newest_first()[0]);
//! // The patch of its second turn, whichever agent ran it.
//! let changes = loader.files(&session).changes(Some(2), &ChangeOptions::default());
//! changes.write_patch(std::io::stdout())?;
//! # }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! That needs the feature `sessions`, which adds the modules `history`, `blame` and `commits`.
//!
//! # Without `sessions`
//!
//! The crate reads Stella's work journal and a repository's commits.
//!
//! ```
//! use stella_journal::Journal;
//!
//! # let folder = tempfile::tempdir()?;
//! # let git_dir = folder.path();
//! # let git = |args: &[&str]| {
//! #     let mut git = std::process::Command::new("git");
//! #     git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
//! #     git.env("GIT_CONFIG_NOSYSTEM", "1").arg("-C").arg(git_dir);
//! #     git.args(["-c", "user.name=stella", "-c", "user.email=stella@localhost"]);
//! #     assert!(git.args(args).output().unwrap().status.success());
//! # };
//! # git(&["init"]);
//! # for version in ["0.1.0\n", "0.2.0\n"] {
//! #     std::fs::write(git_dir.join("VERSION"), version)?;
//! #     git(&["add", "VERSION"]);
//! #     git(&["commit", "-m", "turn snapshot"]);
//! # }
//! # git(&["update-ref", "refs/stella/ses-1/tree", "HEAD"]);
//! # let git_dir = git_dir.join(".git");
//! // Stella keeps one for each workspace, at `~/.stella/work/<id>.git`.
//! let journal = Journal::open(git_dir)?.expect("there is a journal");
//! let snapshots = journal.snapshots("ses-1").whole()?;
//! let changes = journal.changes(snapshots[0], snapshots[1]).whole()?;
//!
//! let patch = journal.patch(&changes[0], 3)?[0].to_string();
//! assert!(patch.ends_with("--- a/VERSION\n+++ b/VERSION\n@@ -1 +1 @@\n-0.1.0\n+0.2.0\n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To learn | Use |
//! |---|---|
//! | what a journal holds | [`Journal::sessions`], [`Journal::snapshots`], [`Journal::marks`] |
//! | what differs between two points | [`Journal::changes`], [`Journal::patch`] |
//! | what a file held | [`Journal::file`], [`Journal::read`] |
//! | what each turn changed | [`Journal::timeline`] |
//! | what a workspace's repository holds | [`Repository::commits`], [`Repository::file`] |
//! | which turn a commit came out of | [`Repository::links`] |
//!
//! These need only a git directory. What turns did is in the agent's other records, so the
//! caller describes them, as [`TurnReport`]s or [`Activity`]s.
//!
//! # Damage
//!
//! Every object is checked against its id. A list comes as a [`Listing`]: what could be read, and
//! the problems with the rest. A damaged blob costs one file.

#[cfg(feature = "sessions")]
pub mod blame;
mod change;
#[cfg(feature = "sessions")]
pub mod commits;
mod error;
mod git;
#[cfg(feature = "sessions")]
pub mod history;
mod id;
mod journal;
mod link;
mod repository;
mod timeline;

pub use change::{Change, File, State};
pub use error::{Error, ErrorKind, Listing};
pub use id::Id;
pub use journal::{Journal, Mark, Point};
pub use link::{Activity, Evidence, Link, LinkOptions};
pub use repository::{Commit, Repository};
pub use timeline::{ChangeKind, Coverage, FileReport, TurnChanges, TurnReport};

#[cfg(all(doctest, feature = "sessions"))]
#[doc = include_str!("../README.md")]
struct Readme;
