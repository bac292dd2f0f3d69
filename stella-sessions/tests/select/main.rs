//! Naming sessions, turns and calls, and comparing what calls were sent.
#![cfg(feature = "claude")]
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../claude/build.rs"]
mod build;
#[path = "../support/mod.rs"]
mod support;

mod compare;
mod marks;
mod projects;
mod targets;
