//! The folds, on sessions that are built by hand.
#![allow(clippy::unwrap_used)]

mod build;
mod cache;
mod digest;
#[cfg(feature = "export")]
mod export;
mod findings;
mod laws;
mod once;
mod prices;
mod signals;
mod stalls;
mod tendencies;
mod tools;
mod usage;
