//! Usage, cost, tendencies and diagnoses folded from coding agents' sessions.
//!
//! ```
//! use stella_sessions::model::Depth;
//! use stella_sessions::{Catalog, Environment, Scope};
//! use stella_tendencies::{Prices, Tendencies, Tendency, Totals};
//!
//! # let backup = std::path::Path::new("no-such-home");
//! // `Environment::current()` reads your own home.
//! let found = Catalog::new(Environment::at(backup)).discover(&Scope::All);
//! let prices = Prices::embedded();
//! let (mut totals, mut tendencies) = (Totals::default(), Tendencies::default());
//! for session in found.sessions.iter().map(|found| found.read(Depth::Outline)) {
//!     totals.merge(&Totals::of_session(&session, &prices));
//!     tendencies.merge(&Tendencies::of_session(&session));
//! }
//! println!("cost: {:?}", totals.cost_usd().map(|cost| cost.dollars()));
//! println!("retries: {:?}", tendencies.count(Tendency::Retries));
//! ```
//!
//! | To learn | Use | Read at least at |
//! |---|---|---|
//! | what a call, a turn or a session cost | [`Spend`], [`Totals`], [`Prices`] | `Depth::Totals` |
//! | the same by day, model, session or call | [`usage`] | `Depth::Totals` |
//! | how often it retried, looped or compacted | [`Tendencies`] | `Depth::Outline` |
//! | which tools ran, failed or were slow | [`tools`] | `Depth::Outline` |
//! | which calls missed the prompt cache, and why | [`cache`] | `Depth::Outline` |
//! | what went wrong, and where first | [`digest`], [`stalls`] | `Depth::Outline` |
//! | raw counts of a session | [`signals`] | `Depth::Outline` |
//!
//! # What every fold keeps to
//!
//! - It is pure: it does no I/O, reads no clock, and never asks which agent wrote the events.
//! - Inherited events never count, so summing over sessions counts all work once. Abandoned turns
//!   do, since they were paid for.
//! - What a session does not record is `None`, never 0.
//! - It gives counts, not verdicts. Each threshold is an option.
//!
//! # Features
//!
//! This crate takes only the model of `stella-sessions`. To read an agent's records, depend on that
//! crate too, with its default features.

pub mod cache;
mod coverage;
pub mod digest;
mod money;
mod prices;
mod prompt;
pub mod signals;
mod spend;
pub mod stalls;
mod tendencies;
pub mod tools;
mod totals;
pub mod usage;

pub use money::Usd;
pub use prices::{Prices, PricesError};
pub use spend::{CostSource, Spend};
pub use tendencies::{Gap, Tendencies, Tendency};
pub use totals::Totals;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
