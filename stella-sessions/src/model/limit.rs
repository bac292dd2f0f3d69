//! What a provider said of an account's usage limits.

use std::sync::Arc;

use jiff::Timestamp;

/// What a session recorded of its account's usage limits. Every [depth](super::Depth) reads it.
///
/// A fork can repeat its parent's records, with the same times.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// How much of each window was used, in the order recorded.
    pub readings: Vec<LimitReading>,
    /// The requests that were refused because a limit was reached, in the order recorded.
    pub reached: Vec<LimitReached>,
}

impl Limits {
    /// Adds a reading, unless it has no window. Equal readings in a row share their memory.
    pub fn add_reading(&mut self, at: Timestamp, windows: &[LimitWindow]) {
        let windows = match self.readings.last() {
            _ if windows.is_empty() => return,
            Some(last) if *last.windows == *windows => Arc::clone(&last.windows),
            _ => windows.into(),
        };
        self.readings.push(LimitReading { at, windows });
    }
}

/// The provider's figures at one time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LimitReading {
    /// When they were recorded.
    pub at: Timestamp,
    /// Each window that it gave figures for.
    pub windows: Arc<[LimitWindow]>,
}

/// A period in which only so much may be used.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LimitWindow {
    /// The provider's name of the limit, where an account can have several.
    pub name: Option<Arc<str>>,
    /// The account's plan, in the provider's word.
    pub plan: Option<Arc<str>>,
    /// The length of the window.
    pub minutes: Option<u32>,
    /// How much of it was used, from 0 to 100.
    pub used_percent: f64,
    /// When it starts anew.
    pub resets_at: Option<Timestamp>,
}

/// A request that was refused because a limit was reached.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LimitReached {
    /// When it was refused.
    pub at: Timestamp,
    /// What the agent showed. It is untrusted text.
    pub message: String,
    /// When the limit is lifted, if the message says so with its time zone.
    pub resets_at: Option<Timestamp>,
    /// The length of the window that was full, if the message names it.
    pub minutes: Option<u32>,
}

impl LimitReached {
    /// A refusal that does not say when the limit is lifted.
    pub fn new(at: Timestamp, message: impl Into<String>) -> Self {
        Self { at, message: message.into(), resets_at: None, minutes: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reading_keeps_its_time_and_equal_ones_share_their_windows() {
        let mut limits = Limits::default();
        for (second, used_percent) in [(1, 5.0), (2, 5.0), (3, 6.0)] {
            let window = LimitWindow { used_percent, ..LimitWindow::default() };
            limits.add_reading(Timestamp::from_second(second).unwrap(), &[window]);
        }
        limits.add_reading(Timestamp::MAX, &[]);
        let seen = limits.readings.iter().map(|it| (it.at.as_second(), it.windows[0].used_percent));
        assert_eq!(seen.collect::<Vec<_>>(), [(1, 5.0), (2, 5.0), (3, 6.0)]);
        assert!(Arc::ptr_eq(&limits.readings[0].windows, &limits.readings[1].windows));
    }
}
