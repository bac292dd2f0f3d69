//! The readers of Pi and its relatives.
#![cfg(feature = "pi")]
#![allow(clippy::unwrap_used)]

mod build;
mod conformance;
#[cfg(all(feature = "omp", feature = "openclaw"))]
mod relatives;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod turns;
