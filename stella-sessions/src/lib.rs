//! Reads the sessions that coding agents leave on disk: in place, with no index, and without
//! writing a byte.
//!
//! ```no_run
//! use stella_sessions::context::{Baseline, Comparison, Part};
//! use stella_sessions::{Catalog, Environment, Finder, Selection, model::Depth};
//!
//! // What changed in the context since the model's last call in this workspace.
//! let finder = Finder::new(Catalog::new(Environment::current())).around(".");
//! let (found, session, mut contexts) = finder.open_newest_call(Depth::Totals)?;
//! if let Some(call) = Selection::whole(found, &session).last_call() {
//!     let both = Comparison::since(Baseline::Prev, found, call, &mut *contexts, Part::Messages);
//!     if let Some(diff) = both.diff(3) {
//!         println!("{} ({})\n{diff}", call.address(), both.fidelity().as_str());
//!     }
//! }
//! # Ok::<(), stella_sessions::Error>(())
//! ```
//!
//! A [`Catalog`] has the readers, and a [`Finder`] the sessions that one question is about. A
//! [`SessionRef`] reads one into the common [`model`], and [`context`] rebuilds what a call was sent.
//! A read never fails as a whole: it gives what it could get, and [`Problem`]s for the rest. A
//! [`Stop`] ends reads that nobody waits for. To add an agent, see [`reader`].
//!
//! # Features
//!
//! Each agent is a feature with its [name](model::Agent::name), and the default `all-agents` turns
//! them all on. With none, the crate is the model, the kit, Stella's [`registry`] and the
//! [`process`] probe, and compiles no C. These add abilities:
//!
//! - `search`: searching and ranking sessions, and masking secrets.
//! - `sqlite`: reading an agent's database without changing it.
//! - `gzip`, `zstd`: [`reader::Lines`] reads files that are compressed so.
//! - `sha256`: the digests with which some agents name folders and prove requests.

pub mod archive;
mod arguments;
mod catalog;
pub mod context;
mod copies;
pub mod edits;
mod environment;
mod error;
mod expiry;
pub mod follow;
mod found;
pub mod marks;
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
mod stop;
mod work;

pub use catalog::Catalog;
pub use environment::Environment;
pub use error::Error;
pub use expiry::Expiry;
pub use found::{Found, KnownWorkspace, SessionRef, Source, SourceState};
pub use parallel::map_parallel;
pub use problem::{Problem, ProblemKind};
pub use project::{Project, Projects, Scope, Workspace, Worktree, native_path};
pub use select::{Address, Finder, Located, Position, Selection, Target, Window};
pub use stamp::Stamp;
pub use stop::{Stop, Stopped};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
