//! How near each agent is to its usage limits, and what the month will cost.
//!
//! A share of a limit is given only where the provider recorded one. No quota is guessed.
//!
//! ```
//! use jiff::Timestamp;
//! use jiff::tz::TimeZone;
//! use stella_sessions::Found;
//! use stella_sessions::model::Depth;
//! use stella_tendencies::Prices;
//! use stella_tendencies::limits::Activity;
//!
//! fn print_limits(everywhere: &Found, now: Timestamp, prices: &Prices) {
//!     let activity = Activity::read(everywhere, now, prices, |found| found.read(Depth::Totals));
//!     for window in activity.windows().iter().filter(|window| !window.has_reset) {
//!         println!("{} {:?}: {:?}", window.agent, window.minutes, window.used_percent);
//!     }
//!     println!("{:?}", activity.month(&TimeZone::UTC, None).projected_usd);
//! }
//! ```

mod account;
mod blocks;
mod glance;
mod month;
mod windows;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use stella_sessions::model::{Fact, Session};
use stella_sessions::{Address, Found, SessionRef, Window, map_parallel};

use self::account::Account;
pub use self::blocks::{BLOCK, block_starts};
pub use self::glance::Glance;
pub use self::month::Month;
pub use self::windows::{Source, UsageWindow};
use crate::spend::may_lose_calls;
use crate::{Prices, Usd, once};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

/// How far back calls are read. No month is longer.
const HISTORY: SignedDuration = SignedDuration::from_hours(32 * 24);

/// What every agent did in the 32 days up to one time, with [each call once](crate::once).
#[derive(Debug)]
pub struct Activity {
    now: Timestamp,
    accounts: BTreeMap<&'static str, Account>,
}

/// A request that was refused because a limit was reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The agent's name.
    pub agent: &'static str,
    /// Its session, if an address leads there.
    pub address: Option<Address>,
    /// When it was refused.
    pub at: Timestamp,
    /// What the agent showed. It is untrusted text.
    pub message: String,
    /// The length of the window that was full, if the message names it.
    pub minutes: Option<u32>,
    /// When the limit is lifted, if the message says.
    pub resets_at: Option<Timestamp>,
}

impl Activity {
    /// Reads what was `found`, as it stood at `now`. Limits are an account's, so it should be
    /// found in every workspace. `read` gives a session, for which `Depth::Totals` is enough.
    pub fn read(
        found: &Found,
        now: Timestamp,
        prices: &Prices,
        read: impl Fn(&SessionRef) -> Session + Sync,
    ) -> Self {
        let recent = Window { since: Some(before(now, HISTORY)), until: Some(now) };
        let account_of =
            |found: &SessionRef, session: &Session| Account::of(session, found.listed, now, prices);
        let mut accounts = BTreeMap::<_, Account>::new();
        let is_recent = map_parallel(&found.sessions, |session| recent.may_hold(session));
        let (mut newer, mut older) = (Vec::new(), Vec::new());
        for (session, is_recent) in found.sessions.iter().zip(is_recent) {
            if is_recent { newer.push(session) } else { older.push(session) }
        }
        // No window here: a session that lay idle through those days can hold the last reading.
        let parts = once::fold(&newer, Window::default(), &read, |found, session| {
            (session.agent.name, account_of(found, session))
        });
        for (agent, part) in parts.results {
            accounts.entry(agent).or_default().merge(part);
        }
        // Older sessions matter only back to the newest with a call. It has the last reading of an
        // agent that was not used since, and shows that the records go back further.
        older.sort_by_key(|session| Reverse(session.last_active()));
        let mut settled = BTreeSet::new();
        for session in older {
            if !settled.contains(session.agent.name) {
                let part = account_of(session, &read(session));
                if part.first_call_at.is_some() || !session.agent.always.has(Fact::Usage) {
                    settled.insert(session.agent.name);
                }
                accounts.entry(session.agent.name).or_default().merge(part);
            }
        }
        let lacks_sessions = found.problems.iter().any(may_lose_calls);
        for account in accounts.values_mut() {
            account.gaps.extend(lacks_sessions.then_some((Timestamp::MIN, Timestamp::MAX)));
            account.sort();
        }
        Self { now, accounts }
    }

    /// Each agent's windows: those that its provider last reported, or else those that its calls
    /// show. An agent with no figures of its own and no call in the last seven days has none.
    pub fn windows(&self) -> Vec<UsageWindow> {
        let accounts = self.accounts.iter();
        accounts.flat_map(|(agent, account)| windows::of(agent, account, self.now)).collect()
    }

    /// The refusals of the last seven days and any older one still in force, the newest first. Of
    /// those that say the same, only the newest is given.
    pub fn refusals(&self) -> Vec<Refusal> {
        let is_current =
            |it: &&Refusal| it.at >= before(self.now, WEEK) || it.resets_at > Some(self.now);
        let all = self.accounts.values().flat_map(|account| &account.refusals);
        let mut refusals = Vec::from_iter(all.filter(is_current));
        refusals.sort_by_key(|it| Reverse(it.at));
        let mut seen = BTreeSet::new();
        refusals.retain(|&it| seen.insert((it.agent, &it.message, it.resets_at)));
        refusals.into_iter().cloned().collect()
    }

    /// What the month has cost over all agents, as it is in `zone`, and what it will cost.
    pub fn month(&self, zone: &TimeZone, budget: Option<Usd>) -> Month {
        Month::of(&Vec::from_iter(self.accounts.values()), self.now, zone, budget)
    }
}

/// The time that long before `at`, or the earliest that there is.
fn before(at: Timestamp, length: SignedDuration) -> Timestamp {
    at.checked_sub(length).unwrap_or(Timestamp::MIN)
}

/// The time that long after `at`, or the latest that there is.
fn after(at: Timestamp, length: SignedDuration) -> Timestamp {
    at.checked_add(length).unwrap_or(Timestamp::MAX)
}
