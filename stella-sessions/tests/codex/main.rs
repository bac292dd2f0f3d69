//! The reader of Codex's rollouts.
#![cfg(feature = "codex")]
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod branches;
mod build;
mod conformance;
mod contexts;
mod copies;
mod damage;
mod discovery;
mod inputs;
mod limits;
mod prompts;
mod refusals;
mod reviews;
mod tools;
mod turns;
mod usage;
