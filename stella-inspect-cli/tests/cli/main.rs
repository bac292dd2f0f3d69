//! The built `inspect`, used as a person would use it.
#![allow(clippy::unwrap_used)]

mod support;

#[cfg(all(unix, feature = "claude"))]
mod confinement;
#[cfg(feature = "claude")]
mod drill;
#[cfg(feature = "claude")]
mod export;
#[cfg(feature = "claude")]
mod hardening;
#[cfg(feature = "claude")]
mod marks;
mod stella_conformance;
mod transcript;
mod untouched;
#[cfg(feature = "claude")]
mod workspaces;

#[cfg(feature = "claude")]
mod folds;
mod folds_conformance;

#[cfg(all(unix, feature = "stella", feature = "claude"))]
mod files;
mod files_conformance;
mod git;

#[cfg(all(unix, feature = "all-agents"))]
mod archive;
mod digest;

#[cfg(all(unix, feature = "claude", feature = "codex", feature = "mcp", feature = "web"))]
mod leaving;
#[cfg(all(feature = "claude", feature = "mcp", feature = "web"))]
mod replies;
#[cfg(all(feature = "claude", feature = "mcp", feature = "web"))]
mod serving;
#[cfg(all(feature = "claude", feature = "mcp", feature = "web"))]
mod surfaces;
