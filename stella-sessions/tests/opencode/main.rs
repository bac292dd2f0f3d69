//! The readers of OpenCode and Kilo CLI.
#![cfg(feature = "kilo")]
#![allow(clippy::unwrap_used)]

mod build;
mod conformance;
mod first;
mod generations;
#[path = "../support/mod.rs"]
mod support;
