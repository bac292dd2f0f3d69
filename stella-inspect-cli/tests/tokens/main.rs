//! `tokens`, `waste`, and `--stat` and `-w` of a diff, as a person would use them.
#![allow(clippy::unwrap_used)]
#![cfg(feature = "default")]

mod commands;
mod conformance;
#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;
