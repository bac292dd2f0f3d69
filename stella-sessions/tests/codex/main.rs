//! The reader of Codex's rollouts.
#![cfg(feature = "codex")]
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod conformance;
