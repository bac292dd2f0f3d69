//! Lengths of time that records give only as two instants.

use jiff::Timestamp;

/// The milliseconds from one time to another, unless the clock went backwards.
pub(crate) fn elapsed_ms(from: Option<Timestamp>, to: Option<Timestamp>) -> Option<u64> {
    to?.duration_since(from?).as_millis().try_into().ok()
}
