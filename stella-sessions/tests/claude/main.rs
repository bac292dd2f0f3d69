//! The Claude Code reader.
#![cfg(feature = "claude")]
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod build;
mod conformance;
mod contexts;
mod copies;
mod damage;
mod discovery;
mod edits;
mod forks;
mod incidents;
mod inputs;
mod liveness;
mod progress;
mod prompts;
mod relays;
mod sub_agents;
mod tools;
mod turns;
mod usage;
