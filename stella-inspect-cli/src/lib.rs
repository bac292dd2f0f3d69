//! The `inspect` program as one function, so that another crate can ship it with its own reader.
//!
//! ```no_run
//! use stella_sessions::Catalog;
//!
//! fn main() -> std::process::ExitCode {
//!     // Add yours: `Catalog::new(environment).with_reader(Mine)`.
//!     stella_inspect_cli::run(|environment| Catalog::new(environment))
//! }
//! ```
//!
//! Every command, the page and the MCP server then read that agent too. The answers themselves are
//! in `stella-sessions`, `stella-tendencies`, `stella-journal` and `stella-diff`.

mod args;
mod commands;
mod drill;
mod error;
mod help;
#[cfg(feature = "mcp")]
mod mcp;
mod query;
#[cfg(any(feature = "mcp", feature = "web"))]
mod remote;
mod run;
mod terminal;
#[cfg(feature = "web")]
mod web;
mod write;

pub use run::run;
