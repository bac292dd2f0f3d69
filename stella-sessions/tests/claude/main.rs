//! The Claude Code reader.
#![cfg(feature = "claude")]
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod conformance;
