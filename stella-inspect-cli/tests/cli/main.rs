//! The built `inspect`, used as a person would use it.
#![allow(clippy::unwrap_used)]

mod support;

// drill, sessions, search

// tendencies, tools, usage, cache, signals

// changes, commits

// digest

// serve
