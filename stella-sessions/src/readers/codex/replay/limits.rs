//! What the records say of the account's usage limits.

use jiff::Timestamp;

use super::{Replay, Stamp};
use crate::model::{LimitReached, LimitWindow};
use crate::readers::codex::counts::limit_windows;
use crate::readers::codex::payload::Failure;
use crate::records::scan::Raw;

/// The latest reading, which most counts repeat.
#[derive(Default)]
pub(super) struct LatestReading {
    written: Vec<u8>,
    windows: Vec<LimitWindow>,
}

impl Replay<'_> {
    pub(super) fn limits_read(&mut self, rate_limits: Raw<'_>, stamp: &Stamp) {
        let Some(at) = stamp.at.filter(|_| rate_limits.is_present() && !self.turns.inherits) else {
            return;
        };
        let latest = &mut self.latest_reading;
        if latest.written != rate_limits.bytes() {
            rate_limits.bytes().clone_into(&mut latest.written);
            latest.windows = limit_windows(rate_limits, at);
        }
        self.session.limits.add_reading(at, &latest.windows);
    }

    /// Notes `failure` if it is that a limit was reached.
    pub(super) fn note_limit(&mut self, failure: &Failure, stamp: &Stamp) {
        if let Some(at) = stamp.at.filter(|_| failure.is_usage_limit() && !self.turns.inherits) {
            self.session.limits.reached.push(LimitReached::new(at, &*failure.message));
        }
    }

    /// Drops what was recorded `until` that time. A copy of it has times that are not its own.
    pub(super) fn drop_limits(&mut self, until: Timestamp) {
        self.session.limits.readings.retain(|reading| reading.at > until);
        self.session.limits.reached.retain(|reached| reached.at > until);
    }
}
