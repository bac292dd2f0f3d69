//! Limits and forecasts, on sessions that are built by hand.
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../folds/build.rs"]
mod build;
mod glance;
mod month;
mod support;
mod windows;
