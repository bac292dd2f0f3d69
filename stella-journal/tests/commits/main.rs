//! Commit links, for a scripted agent that runs real git.
#![cfg(all(unix, feature = "sessions"))]
#![allow(clippy::unwrap_used)]

mod linker;
mod rules;
mod survival;
mod team;
mod world;
