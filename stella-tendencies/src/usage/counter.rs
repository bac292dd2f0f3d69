//! From sessions to a ledger, with each call counted once.

use jiff::tz::TimeZone;
use stella_sessions::model::{Fact, Session};
use stella_sessions::{Selection, SessionRef, Window};

use super::{By, Ledger, Paid};
use crate::spend::is_incomplete;
use crate::{Prices, once};

/// Counts the calls of many sessions into one [`Ledger`], [each once](crate::once).
#[derive(Clone, Debug)]
pub struct Counter<'a> {
    by: By,
    prices: &'a Prices,
    zone: TimeZone,
    window: Window,
}

impl<'a> Counter<'a> {
    /// A counter of all calls, with days as they are in UTC.
    pub fn new(by: By, prices: &'a Prices) -> Self {
        Self { by, prices, zone: TimeZone::UTC, window: Window::default() }
    }

    /// The same, with days as they are in `zone`.
    #[must_use]
    pub fn zone(self, zone: TimeZone) -> Self {
        Self { zone, ..self }
    }

    /// The same, for the calls in `window` only.
    #[must_use]
    pub fn window(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// Counts `sessions`, in parallel. `read` gives one, for which `Depth::Totals` is enough.
    pub fn count(
        &self,
        sessions: &[SessionRef],
        read: impl Fn(&SessionRef) -> Session + Sync,
    ) -> Ledger {
        let folded = once::fold(sessions, self.window, read, |found, session| {
            self.ledger(found, session, Paid::in_session(session))
        });
        let mut ledger = Ledger { duplicate_calls: folded.repeats, ..Ledger::new(self.by) };
        folded.results.into_iter().for_each(|part| ledger.merge(part));
        ledger
    }

    /// Counts one session, turn or call. To tell whether that is a copy, it reads the few `others`
    /// that [can be its original](once::mark_repeats).
    pub fn count_selection<'s>(
        &self,
        selection: Selection<'_>,
        others: impl IntoIterator<Item = &'s SessionRef>,
        read: impl Fn(&SessionRef) -> Session + Sync,
    ) -> Ledger {
        let Selection { found, session, turn, call, .. } = selection;
        let is_selected = |paid: &Paid<'_>| {
            turn.is_none_or(|named| paid.turn.is_some_and(|turn| turn.number == named.number))
                && call.is_none_or(|named| named.call.number == paid.call.number)
        };
        let mut counted = once::counted_elsewhere(session, found, others, read);
        let (mut calls, mut duplicate_calls) = (Vec::new(), 0);
        for paid in Paid::in_session(session).filter(|paid| self.window.contains(paid.at())) {
            let reply = once::reply_hash(session.agent.name, paid.call);
            let is_new = reply.is_none_or(|reply| counted.insert(reply));
            match (is_selected(&paid), is_new) {
                (true, true) => calls.push(paid),
                (true, false) => duplicate_calls += 1,
                (false, _) => {}
            }
        }
        let mut ledger = Ledger { duplicate_calls, ..self.ledger(found, session, calls) };
        if call.is_some() {
            ledger.records_incomplete = false;
            ledger.rows.iter_mut().for_each(|row| row.spend.records_incomplete = false);
        }
        ledger
    }

    fn ledger<'s>(
        &self,
        found: &SessionRef,
        session: &Session,
        calls: impl IntoIterator<Item = Paid<'s>>,
    ) -> Ledger {
        let calls = calls.into_iter().filter(|paid| self.window.contains(paid.at()));
        let calls = calls.map(|paid| Paid { addressable: found.listed, ..paid });
        let mut ledger = Ledger::of(calls, self.by, &self.zone, self.prices);
        let has_usage = session.records.has(Fact::Usage);
        ledger.sessions_without_usage = usize::from(!has_usage);
        ledger.records_incomplete =
            is_incomplete(session) || !has_usage && !session.turns.is_empty();
        // A lost call can belong to any day or model of its session, but it is no other call.
        if ledger.records_incomplete && !matches!(self.by, By::Turn | By::Call) {
            ledger.rows.iter_mut().for_each(|row| row.spend.records_incomplete = true);
        }
        ledger
    }
}
