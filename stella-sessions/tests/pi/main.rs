//! The readers of Pi and its relatives.
#![cfg(feature = "pi")]
#![allow(clippy::unwrap_used)]

mod conformance;
#[path = "../support/mod.rs"]
mod support;
