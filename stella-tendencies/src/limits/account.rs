//! What is kept of one agent's sessions.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use stella_sessions::Address;
use stella_sessions::model::{Fact, LimitReading, Session};

use super::{HISTORY, Refusal, before};
use crate::spend::is_incomplete;
use crate::usage::Paid;
use crate::{Prices, Spend};

/// One call.
#[derive(Debug)]
pub(super) struct Charge {
    pub at: Timestamp,
    pub spend: Spend,
    pub session: Option<Arc<Address>>,
}

/// The provider's figures for one limit, and the session that recorded them.
#[derive(Debug)]
pub(super) struct Reading {
    pub figures: LimitReading,
    pub session: Option<Address>,
}

/// What one agent recorded up to some time.
#[derive(Debug, Default)]
pub(super) struct Account {
    /// The calls within [`HISTORY`].
    pub calls: Vec<Charge>,
    /// The earliest call that was seen, however old.
    pub first_call_at: Option<Timestamp>,
    /// The last reading of each limit, by its name.
    pub readings: BTreeMap<Option<Arc<str>>, Reading>,
    pub refusals: Vec<Refusal>,
    /// The first and the last instant of each period in which calls may be missing.
    pub gaps: Vec<(Timestamp, Timestamp)>,
}

impl Account {
    /// What `session` recorded up to `now`. An address leads to it only if it `is_listed`.
    pub fn of(session: &Session, is_listed: bool, now: Timestamp, prices: &Prices) -> Self {
        let address = is_listed.then(|| Address::session(&session.id));
        let (mut account, shared) = (Self::default(), address.clone().map(Arc::new));
        let since = before(now, HISTORY);
        for paid in Paid::in_session(session) {
            let Some(at) = paid.at().filter(|&at| at <= now) else { continue };
            account.first_call_at = account.first_call_at.into_iter().chain([at]).min();
            if at >= since {
                let spend = Spend::of_call(paid.call, prices);
                account.calls.push(Charge { at, spend, session: shared.clone() });
            }
        }
        for figures in session.limits.readings.iter().filter(|reading| reading.at <= now) {
            account.add_reading(Reading { figures: figures.clone(), session: address.clone() });
        }
        let refused = session.limits.reached.iter().filter(|reached| reached.at <= now);
        account.refusals.extend(refused.map(|reached| Refusal {
            agent: session.agent.name,
            address: address.clone(),
            at: reached.at,
            message: reached.message.clone(),
            minutes: reached.minutes,
            resets_at: reached.resets_at,
        }));
        let lacks_usage = !session.records.has(Fact::Usage) && !session.turns.is_empty();
        if lacks_usage || is_incomplete(session) {
            let from = session.started_at.unwrap_or(Timestamp::MIN);
            account.gaps.push((from, session.updated_at.unwrap_or(Timestamp::MAX)));
        }
        account
    }

    /// Adds another session's. [Sort](Self::sort) after the last.
    pub fn merge(&mut self, other: Self) {
        self.calls.extend(other.calls);
        self.first_call_at = self.first_call_at.into_iter().chain(other.first_call_at).min();
        other.readings.into_values().for_each(|reading| self.add_reading(reading));
        self.refusals.extend(other.refusals);
        self.gaps.extend(other.gaps);
    }

    /// Puts the calls and the refusals in the order of time, which the other methods rely on.
    pub fn sort(&mut self) {
        self.calls.sort_by_key(|call| call.at);
        self.refusals.sort_by_key(|refusal| refusal.at);
    }

    /// The calls from one instant to another, both included.
    pub fn between(&self, first: Timestamp, last: Timestamp) -> &[Charge] {
        let calls = &self.calls[self.calls.partition_point(|call| call.at < first)..];
        &calls[..calls.partition_point(|call| call.at <= last)]
    }

    /// What those calls spent.
    pub fn spend(&self, first: Timestamp, last: Timestamp) -> Spend {
        let mut spend = Spend::default();
        self.between(first, last).iter().for_each(|call| spend.merge(&call.spend));
        spend.records_incomplete = self.gaps.iter().any(|&(from, to)| from <= last && first <= to);
        spend
    }

    fn add_reading(&mut self, reading: Reading) {
        let name = reading.figures.windows.first().and_then(|window| window.name.clone());
        if self.readings.get(&name).is_none_or(|known| known.figures.at <= reading.figures.at) {
            self.readings.insert(name, reading);
        }
    }
}
