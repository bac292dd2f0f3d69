//! The crate against journals and repositories that real git builds.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod commits;
mod concurrency;
mod damage;
mod links;
mod marks;
mod reading;
mod support;
mod timeline;
