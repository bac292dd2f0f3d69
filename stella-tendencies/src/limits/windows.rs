//! The windows of one agent: as its provider reported them, or as its calls show them.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::LimitWindow;

use super::account::{Account, Reading};
use super::{BLOCK, HISTORY, WEEK, after, before, block_starts};
use crate::spend::spend_keys;
use crate::{Spend, Usd};

/// A window younger than this has no rate, since one call would set it.
const SHORTEST_RATE: SignedDuration = SignedDuration::from_mins(5);

/// Where the figures of a window come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The provider reported it.
    Recorded,
    /// It follows from the times of the calls.
    Inferred,
}

impl Source {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Recorded => "recorded",
            Self::Inferred => "inferred",
        }
    }
}

/// A period over which usage is limited. It serialises with the keys of its spend in line.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UsageWindow {
    /// The agent's name.
    pub agent: &'static str,
    /// The session that recorded its figures, or else that made its latest call.
    pub address: Option<Address>,
    /// The provider's name of the limit.
    pub name: Option<String>,
    /// The account's plan, in the provider's word.
    pub plan: Option<String>,
    /// Its length.
    pub minutes: Option<u32>,
    /// Where it comes from.
    pub source: Source,
    /// When it opened.
    pub started_at: Option<Timestamp>,
    /// When it closes. Calls do not show that of a week, which is then the last seven days.
    pub resets_at: Option<Timestamp>,
    /// Whether the provider gave that time, with its figures or in a refusal.
    pub reset_is_recorded: bool,
    /// Whether it has closed since it was recorded, so that its figures no longer hold.
    pub has_reset: bool,
    /// How much of the limit was used, from 0 to 100, as of [`recorded_at`](Self::recorded_at).
    pub used_percent: Option<f64>,
    /// When the provider reported that.
    pub recorded_at: Option<Timestamp>,
    /// What all the agent's calls in it spent; `None` if its start is unknown or over 32 days ago.
    #[serde(flatten, serialize_with = "spend_keys")]
    pub spend: Option<Spend>,
    /// Its cost over the time since it opened, if it is open and at least five minutes old. It is a
    /// lower bound if the cost is.
    pub burn_usd_per_hour: Option<Usd>,
}

/// The recorded windows, and inferred ones unless those account for the latest call.
pub(super) fn of(agent: &'static str, account: &Account, now: Timestamp) -> Vec<UsageWindow> {
    let newest = account.readings.values().map(|reading| reading.figures.at).max();
    let mut windows = Vec::new();
    for (name, reading) in &account.readings {
        let figures = reading.figures.windows.iter();
        let recorded = figures.map(|window| recorded(agent, account, reading, window, now));
        // Figures with no name are from before limits had names, so any later ones replace them.
        let is_newest = Some(reading.figures.at) == newest;
        windows.extend(recorded.filter(|it| is_newest || name.is_some() && !it.has_reset));
    }
    let Some(latest) = account.between(before(now, WEEK), now).last() else { return windows };
    let is_covered = |it: &UsageWindow| !it.has_reset || it.resets_at > Some(latest.at);
    if !windows.iter().any(is_covered) {
        windows.extend(block(agent, account, now));
        let reset = stated_reset(account, WEEK).filter(|&reset| reset > now);
        let start = before(reset.unwrap_or(now), WEEK);
        windows.push(inferred(agent, account, WEEK, start, now).resetting(reset, reset.is_some()));
    }
    windows
}

/// The five-hour window that is open at `now`, if one is.
pub(super) fn block(agent: &'static str, account: &Account, now: Timestamp) -> Option<UsageWindow> {
    // A refusal says when a window really closed, which calls made elsewhere can hide.
    let stated = stated_reset(account, BLOCK);
    let start = match stated {
        Some(reset) if reset > now => before(reset, BLOCK),
        _ => {
            let calls = account.between(stated.unwrap_or(Timestamp::MIN), now);
            block_starts(calls.iter().map(|call| call.at)).pop()?
        }
    };
    let reset = Some(after(start, BLOCK)).filter(|&reset| reset > now)?;
    Some(inferred(agent, account, BLOCK, start, now).resetting(Some(reset), stated == Some(reset)))
}

/// When a window of this `length` resets, by the latest refusal that names one.
fn stated_reset(account: &Account, length: SignedDuration) -> Option<Timestamp> {
    account.refusals.iter().rev().find_map(|refusal| {
        let is_of_window = refusal.minutes.map(i64::from) == Some(length.as_mins());
        refusal.resets_at.filter(|&reset| is_of_window && reset <= after(refusal.at, length))
    })
}

fn inferred(
    agent: &'static str,
    account: &Account,
    length: SignedDuration,
    start: Timestamp,
    now: Timestamp,
) -> UsageWindow {
    let spend = account.spend(start, now);
    let latest = account.between(start, now).last();
    UsageWindow {
        agent,
        address: latest.and_then(|call| call.session.as_deref().cloned()),
        name: None,
        plan: None,
        minutes: length.as_mins().try_into().ok(),
        source: Source::Inferred,
        started_at: Some(start),
        resets_at: None,
        reset_is_recorded: false,
        has_reset: false,
        used_percent: None,
        recorded_at: None,
        spend: Some(spend),
        burn_usd_per_hour: burn(&spend, start, now),
    }
}

fn recorded(
    agent: &'static str,
    account: &Account,
    reading: &Reading,
    window: &LimitWindow,
    now: Timestamp,
) -> UsageWindow {
    let length = window.minutes.map(|minutes| SignedDuration::from_mins(minutes.into()));
    let started_at = window.resets_at.zip(length).map(|(reset, length)| before(reset, length));
    let latest_end = window.resets_at.or(length.map(|length| after(reading.figures.at, length)));
    let has_reset = latest_end.is_some_and(|end| end <= now);
    let last = latest_end.map_or(now, |end| before(end, SignedDuration::from_nanos(1)).min(now));
    let start = started_at.filter(|&start| start >= before(now, HISTORY));
    let spend = start.map(|start| account.spend(start, last));
    let open = spend.zip(start).filter(|_| !has_reset);
    UsageWindow {
        agent,
        address: reading.session.clone(),
        name: window.name.as_deref().map(String::from),
        plan: window.plan.as_deref().map(String::from),
        minutes: window.minutes,
        source: Source::Recorded,
        started_at,
        resets_at: window.resets_at,
        reset_is_recorded: window.resets_at.is_some(),
        has_reset,
        used_percent: Some(window.used_percent),
        recorded_at: Some(reading.figures.at),
        spend,
        burn_usd_per_hour: open.and_then(|(spend, start)| burn(&spend, start, now)),
    }
}

impl UsageWindow {
    fn resetting(self, resets_at: Option<Timestamp>, reset_is_recorded: bool) -> Self {
        Self { resets_at, reset_is_recorded, ..self }
    }
}

fn burn(spend: &Spend, start: Timestamp, now: Timestamp) -> Option<Usd> {
    let age = Some(now.duration_since(start)).filter(|&age| age >= SHORTEST_RATE)?;
    Some(spend.cost_usd()?.fraction(3600, age.as_secs().unsigned_abs()))
}
