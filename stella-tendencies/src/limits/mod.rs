//! The windows in which providers limit an account's usage.

mod blocks;

pub use blocks::{BLOCK, block_starts};
