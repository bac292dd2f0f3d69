//! The built `inspect`, used as a person would use it.
#![allow(clippy::unwrap_used)]

mod support;

// drill, sessions, search

#[cfg(feature = "claude")]
mod folds;
mod folds_conformance;

// changes, commits

mod digest;

// serve
