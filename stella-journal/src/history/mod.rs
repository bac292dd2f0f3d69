//! What a session did to files, in one shape for every agent.
//!
//! ```no_run
//! use stella_journal::history::{ChangeOptions, Loader};
//! use stella_sessions::{Catalog, Environment, Scope};
//!
//! let environment = Environment::current();
//! let found = Catalog::new(environment.clone()).discover(&Scope::All);
//! let loader = Loader::new(&environment);
//! let session = loader.read(found.named("bf38a956")?);
//! let changes = loader.files(&session).changes(Some(2), &ChangeOptions::default());
//! eprintln!("{}, complete: {}", changes.fidelity().as_str(), changes.is_complete());
//! changes.write_patch(std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Loader`] reads a session and gives its [`Files`]. Every path is counted from the top of the
//! session's [`WorkTree`], with `/` between its parts. An answer is
//! [exact](stella_sessions::model::Fidelity::Exact) only if its bytes are proved.

mod changes;
mod counts;
pub(crate) mod delta;
mod edits;
mod files;
mod journal;
mod later;
mod linked;
mod loader;
pub(crate) mod patches;
mod patterns;
mod places;
mod project;
mod snapshots;
pub(crate) mod spaces;
pub(crate) mod touching;
mod trees;
mod work_tree;

use std::io;
use std::path::PathBuf;

pub use changes::{ChangeOptions, ChangeSource, ChangeStatus, Changes, FileChange};
pub use counts::{LineTotals, SessionLineTotals};
pub use files::{Contents, FileAt, Files};
pub use loader::Loader;
pub use work_tree::WorkTree;

/// Why there is no answer about a path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// It does not lie in the work tree.
    #[error("{path} is outside the workspace {}", top.display())]
    Outside {
        /// The path as it was given.
        path: String,
        /// The top of the work tree.
        top: PathBuf,
    },
    /// What is there cannot be read as a file.
    #[error("cannot read {path}: {source}")]
    Unreadable {
        /// The path from the top.
        path: String,
        /// The cause.
        source: io::Error,
    },
    /// Neither the work tree nor any record has the file.
    #[error("{path} is not in the workspace, and no turn's record holds it")]
    NotRecorded {
        /// The path from the top.
        path: String,
    },
    /// The file is not text.
    #[error("{path} is binary, and has no lines to blame")]
    Binary {
        /// The path from the top.
        path: String,
    },
}
