//! The Astra reader, on journals that are built from the description of the format.
#![cfg(feature = "astra")]
#![allow(clippy::unwrap_used)]

mod build;
mod contexts;
mod dumps;
mod files;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod turns;
