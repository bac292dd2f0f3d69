//! The crate's behaviour, seen from outside.
#![allow(clippy::unwrap_used)]

mod laws;
mod support;
