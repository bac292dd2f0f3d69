//! The crate's behaviour, seen from outside.
#![allow(clippy::unwrap_used)]

mod files;
mod format;
mod git_hunks;
mod large;
mod laws;
mod patches;
mod space;
mod support;
mod words;
