//! Stella's records: its registry, its store and its work journal.

mod conversation;
mod event;
pub mod journal;
pub mod session;
pub mod store;
mod tools;
