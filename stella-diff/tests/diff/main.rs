//! The crate's behaviour, seen from outside.
#![allow(clippy::unwrap_used)]

mod files;
mod format;
mod git_hunks;
mod large;
mod laws;
mod merge;
mod options;
mod patches;
mod slices;
mod space;
mod support;
mod words;
