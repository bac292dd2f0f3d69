//! The payloads that count tokens, and that tell how much of a usage limit is spent.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::model::{LimitWindow, Usage};
use crate::records::json::shaped;
use crate::records::scan::Raw;

/// Token counts. The input holds the cached tokens, and the output holds the reasoning. A count
/// that is not a whole number is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tokens {
    pub input: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    output: Option<u64>,
    pub total: Option<u64>,
}

/// [`Tokens`] as they are written.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct RawTokens<'a> {
    #[serde(borrow)]
    input_tokens: Raw<'a>,
    cached_input_tokens: Raw<'a>,
    cache_write_input_tokens: Raw<'a>,
    output_tokens: Raw<'a>,
    total_tokens: Raw<'a>,
}

impl Tokens {
    pub fn of(raw: Option<&RawTokens<'_>>) -> Self {
        // Gateways write `null` where nothing was cached.
        let cached = |count: Raw<'_>| if count.is_present() { count.number() } else { Some(0) };
        raw.map_or_else(Self::default, |raw| Self {
            input: raw.input_tokens.number(),
            cache_read: cached(raw.cached_input_tokens),
            cache_write: cached(raw.cache_write_input_tokens),
            output: raw.output_tokens.number(),
            total: raw.total_tokens.number(),
        })
    }

    /// The usage, unless a count is unknown.
    pub fn usage(self) -> Option<Usage> {
        Some(Usage {
            input_tokens: self.input?,
            cache_read_tokens: self.cache_read?,
            cache_write_tokens: self.cache_write?,
            output_tokens: self.output?,
            ..Usage::default()
        })
    }
}

/// `token_count`, which is also written when nothing was counted.
#[derive(Debug, Deserialize)]
pub(super) struct TokenCount<'a> {
    #[serde(borrow)]
    pub info: Option<Counts<'a>>,
    #[serde(default)]
    pub rate_limits: Raw<'a>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Counts<'a> {
    #[serde(borrow)]
    total_token_usage: Option<RawTokens<'a>>,
    last_token_usage: Option<RawTokens<'a>>,
    #[serde(default)]
    pub model_context_window: Raw<'a>,
}

impl Counts<'_> {
    /// Those of the latest call.
    pub fn last(&self) -> Tokens {
        Tokens::of(self.last_token_usage.as_ref())
    }

    /// The same for a repeat of this count. Two calls of equal size differ in the running total.
    pub fn fingerprint(&self) -> u64 {
        let key = |raw: &Option<RawTokens<'_>>| {
            raw.as_ref().map(|raw| (raw.input_tokens.number(), raw.output_tokens.number()))
        };
        super::fingerprint((key(&self.total_token_usage), key(&self.last_token_usage)))
    }
}

/// `token_usage_record`.
#[derive(Debug, Deserialize)]
pub(super) struct UsageRecord<'a> {
    pub response_id: Option<String>,
    pub turn_id: Option<String>,
    pub model: Option<String>,
    #[serde(borrow)]
    pub usage: Option<RawTokens<'a>>,
}

/// The windows in the `rate_limits` of a count that was recorded `at` that time.
pub(super) fn limit_windows(rate_limits: Raw<'_>, at: Timestamp) -> Vec<LimitWindow> {
    #[derive(Deserialize)]
    struct Window {
        used_percent: f64,
        window_minutes: Option<u32>,
        resets_at: Option<i64>,
        /// What early versions have instead.
        resets_in_seconds: Option<i64>,
    }
    let [name, plan] =
        ["limit_id", "plan_type"].map(|key| rate_limits.get(key).text().map(Arc::from));
    let windows = ["primary", "secondary"].into_iter().filter_map(|key| {
        let window = shaped::<Option<Window>>(rate_limits.get(key))?;
        let resets_at = match (window.resets_at, window.resets_in_seconds) {
            (Some(second), _) => Timestamp::from_second(second).ok(),
            (None, Some(wait)) => at.checked_add(SignedDuration::from_secs(wait)).ok(),
            (None, None) => None,
        };
        Some(LimitWindow {
            name: name.clone(),
            plan: plan.clone(),
            minutes: window.window_minutes,
            used_percent: window.used_percent,
            resets_at,
        })
    });
    windows.collect()
}
