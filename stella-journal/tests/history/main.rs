//! File history and blame, for scripted agents that work in repositories of real git.
#![cfg(all(unix, feature = "sessions"))]
#![allow(clippy::unwrap_used)]

mod agent;
mod blame;
mod blame_laws;
mod changes;
mod hidden_work;
mod snapshots;
mod witness;
mod worktrees;
mod world;
