//! Tokens and waste, on sessions that are built by hand.
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../folds/build.rs"]
mod build;
mod changes;
mod laws;
mod sizes;
mod support;
mod waste;
