//! The Gemini CLI reader.
#![cfg(feature = "gemini")]
#![allow(clippy::unwrap_used)]

mod build;
mod conformance;
mod contexts;
mod discovery;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod turns;
mod wording;
