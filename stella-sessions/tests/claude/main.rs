//! The Claude Code reader.
#![cfg(feature = "claude")]
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod build;
mod conformance;
mod contexts;
mod damage;
mod discovery;
mod edits;
mod forks;
mod inputs;
mod liveness;
mod sub_agents;
mod tools;
mod turns;
mod usage;
