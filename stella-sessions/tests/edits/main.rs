//! Replaying recorded edits.
#![allow(clippy::unwrap_used)]

mod anchors;
mod confinement;
#[cfg(all(feature = "claude", feature = "codex", feature = "gemini"))]
mod conformance;
mod gaps;
mod hidden_changes;
mod net;
#[cfg(all(feature = "claude", feature = "codex"))]
mod readers;
mod script;
#[path = "../support/mod.rs"]
mod support;
