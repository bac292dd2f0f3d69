//! Searching, ranking, following and masking sessions.
#![cfg(all(feature = "claude", feature = "search"))]
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../claude/build.rs"]
mod build;
#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "stella")]
mod database;
mod follow;
#[cfg(feature = "all-agents")]
mod follow_conformance;
mod rank;
mod redact;
mod search;
