//! The five-hour windows that calls open.

use jiff::{SignedDuration, Timestamp};

/// How long a block lasts.
pub const BLOCK: SignedDuration = SignedDuration::from_hours(5);

/// When each block opened, oldest first, given the times of one agent's calls in any order.
///
/// A block opens at the first call after the last one closed, and its start is not rounded. A call
/// is in the latest block that opened at or before it.
///
/// ```
/// use jiff::Timestamp;
/// use stella_tendencies::limits::block_starts;
///
/// let at = |clock| format!("2026-03-01T{clock}Z").parse::<Timestamp>().unwrap();
/// let calls = ["09:20", "14:19", "14:20", "21:00"].map(at);
/// assert_eq!(block_starts(calls), ["09:20", "14:20", "21:00"].map(at));
/// ```
pub fn block_starts(calls: impl IntoIterator<Item = Timestamp>) -> Vec<Timestamp> {
    let mut times = Vec::from_iter(calls);
    times.sort_unstable();
    times.dedup_by(|call, start| call.duration_since(*start) < BLOCK);
    times
}
