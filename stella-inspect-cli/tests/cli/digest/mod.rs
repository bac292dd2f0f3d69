//! `inspect digest`.

#[cfg(feature = "astra")]
mod astra;
mod conformance;
