//! The reader of Codex's rollouts.
#![cfg(feature = "codex")]
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod branches;
mod build;
mod conformance;
mod contexts;
mod damage;
mod discovery;
mod inputs;
mod tools;
mod turns;
mod usage;
