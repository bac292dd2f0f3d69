//! Reads the sessions that coding agents leave on disk: in place, with no index, and without
//! writing a byte.
//!
//! ```
//! use stella_sessions::model::Depth;
//! use stella_sessions::{Catalog, Environment, Scope};
//!
//! # let backup = tempfile::tempdir()?;
//! // `Environment::current()` reads your own home.
//! let catalog = Catalog::new(Environment::at(&backup));
//! for found in catalog.discover(&Scope::All).newest_first() {
//!     let session = found.read(Depth::Totals);
//!     let calls = session.own_events().filter_map(|event| event.call()).count();
//!     println!("{} {} made {calls} calls", session.agent.title, session.id);
//!     for problem in &session.problems {
//!         eprintln!("{problem}");
//!     }
//! }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! A [`Catalog`] finds sessions, a [`SessionRef`] reads one into the common [`model`], and
//! [`context`] rebuilds what a call was sent. A read never fails as a whole: it gives what it could
//! get, and [`Problem`]s for the rest. To add an agent, see [`reader`].
//!
//! # Features
//!
//! Each agent's reader is a default feature: `stella`, `claude`, `codex`, `gemini` and `astra`.
//! With none of them the crate is the model, Stella's [`registry`] and the [`process`] probe, and
//! compiles no C. `zstd`, which `codex` turns on, lets [`reader::Lines`] read compressed files.

mod arguments;
mod catalog;
pub mod context;
pub mod edits;
mod environment;
mod error;
pub mod follow;
mod found;
pub mod model;
mod parallel;
mod platform;
mod problem;
pub mod process;
mod project;
pub mod reader;
mod readers;
mod records;
#[cfg(feature = "search")]
pub mod redact;
pub mod registry;
#[cfg(feature = "search")]
pub mod search;
mod select;
pub mod shell;
mod stamp;

pub use catalog::Catalog;
pub use environment::Environment;
pub use error::Error;
pub use found::{Found, KnownWorkspace, SessionRef, Source, SourceState};
pub use parallel::map_parallel;
pub use problem::{Problem, ProblemKind};
pub use project::{Project, Projects, Scope, Workspace, Worktree, native_path};
pub use select::{Address, Finder, Located, Position, Selection, Target, Window};
pub use stamp::Stamp;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
