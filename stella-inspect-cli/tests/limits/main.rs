//! `limits` and `statusline`, as a person would use them.
#![allow(clippy::unwrap_used)]
#![cfg(feature = "default")]

mod command;
mod conformance;
mod statusline;
#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;
#[allow(dead_code)]
#[path = "../cli/transcript.rs"]
mod transcript;
