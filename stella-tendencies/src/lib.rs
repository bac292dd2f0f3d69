//! Usage, cost, tendencies and diagnoses folded from coding agents' sessions.
//!
//! What each day cost, over every agent:
//!
//! ```no_run
//! use stella_sessions::model::Depth;
//! use stella_sessions::{Catalog, Environment, Scope};
//! use stella_tendencies::Prices;
//! use stella_tendencies::usage::{By, Counter};
//!
//! let found = Catalog::new(Environment::current()).discover(&Scope::All);
//! let prices = Prices::embedded();
//! let ledger = Counter::new(By::Day, &prices).count(&found.sessions, |s| s.read(Depth::Totals));
//! for row in ledger.into_rows() {
//!     println!("{:?} {:?}", row.group, row.spend.cost_usd().map(|cost| cost.dollars()));
//! }
//! ```
//!
//! | To learn | Use | Read at least at |
//! |---|---|---|
//! | tokens and cost by day, model, session or call | [`usage::Counter`] | `Depth::Totals` |
//! | what one call, turn or session cost | [`Spend`], [`Totals`], [`Prices`] | `Depth::Totals` |
//! | how often it retried, looped or compacted | [`Tendencies`] | `Depth::Outline` |
//! | which tools ran, failed or were slow | [`tools`] | `Depth::Outline` |
//! | which calls missed the prompt cache, and why | [`cache`] | `Depth::Outline` |
//! | what went wrong, and where first | [`digest`], [`stalls`] | `Depth::Outline` |
//! | raw counts of a session | [`signals`] | `Depth::Outline` |
//!
//! # What every fold keeps to
//!
//! - It opens no file, reads no clock, and never asks which agent wrote the events. A fold over
//!   many sessions takes a closure that reads one.
//! - A fork's inherited events never count. Abandoned turns do, since they were paid for.
//! - A copied transcript shows only beside its original, so sum over sessions with [`once::fold`],
//!   as [`usage::Counter`] does.
//! - What a session does not record is `None`, never 0.
//! - It gives counts, not verdicts. Each threshold is an option.
//!
//! # Features
//!
//! This crate takes only the model of `stella-sessions`. To read an agent's records, depend on that
//! crate too, with its default features.
//!
//! - `export`: sessions as tables for a database, or as OpenTelemetry traces.

pub mod cache;
mod coverage;
mod credits;
pub mod digest;
#[cfg(feature = "export")]
pub mod export;
pub mod limits;
mod money;
pub mod once;
pub mod outcomes;
mod prices;
mod prompt;
pub mod signals;
mod spend;
pub mod stalls;
mod tendencies;
pub mod tokens;
pub mod tools;
mod totals;
pub mod usage;
pub mod waste;

pub use credits::CreditSum;
pub use money::Usd;
pub use prices::{Bill, Prices, PricesError, context_window};
pub use spend::{CostSource, Spend};
pub use tendencies::{Gap, Tendencies, Tendency};
pub use totals::Totals;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
