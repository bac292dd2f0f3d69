//! `usage`, `cache`, `tendencies`, `tools` and `signals`, on transcripts written here.

mod cache;
mod counts;
mod usage;
