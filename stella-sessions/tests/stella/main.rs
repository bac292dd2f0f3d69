//! Stella's registry, which needs no feature, and the reader of its stores.
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod home;
mod registry;
#[cfg(feature = "stella")]
mod store;
