//! From sessions to a ledger, with each call counted once.

use jiff::tz::TimeZone;
use stella_sessions::model::{Fact, Session};
use stella_sessions::{Address, Projects, Selection, SessionRef, Window};

use super::{By, Group, Ledger, Paid};
use crate::spend::{is_incomplete, is_turn_incomplete};
use crate::{Prices, once};

/// Counts the calls of many sessions into one [`Ledger`], [each once](crate::once).
#[derive(Clone, Debug)]
pub struct Counter<'a> {
    by: By,
    then: Option<By>,
    prices: &'a Prices,
    zone: TimeZone,
    window: Window,
    projects: Option<&'a Projects>,
}

impl<'a> Counter<'a> {
    /// A counter of all calls, with days as they are in UTC.
    pub fn new(by: By, prices: &'a Prices) -> Self {
        Self {
            by,
            then: None,
            prices,
            zone: TimeZone::UTC,
            window: Window::default(),
            projects: None,
        }
    }

    /// The same, with each row split by a second grouping.
    #[must_use]
    pub fn then_by(self, then: By) -> Self {
        Self { then: Some(then), ..self }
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

    /// The same, with the projects that [`By::Project`] groups by.
    #[must_use]
    pub fn projects(self, projects: &'a Projects) -> Self {
        Self { projects: Some(projects), ..self }
    }

    /// Counts `sessions`, in parallel. `read` gives one, for which `Depth::OwnTotals` is enough.
    pub fn count(
        &self,
        sessions: &[SessionRef],
        read: impl Fn(&SessionRef) -> Session + Sync,
    ) -> Ledger {
        let folded = once::fold(sessions, self.window, read, |found, session| {
            self.ledger(Selection::whole(found, session), Paid::in_session(session))
        });
        let mut ledger = Ledger { duplicate_calls: folded.repeats, ..self.empty() };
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
        Ledger { duplicate_calls, ..self.ledger(selection, calls) }
    }

    fn empty(&self) -> Ledger {
        Ledger { then: self.then, ..Ledger::new(self.by) }
    }

    fn ledger<'s>(
        &self,
        selection: Selection<'_>,
        calls: impl IntoIterator<Item = Paid<'s>>,
    ) -> Ledger {
        let Selection { found, session, .. } = selection;
        let calls = calls.into_iter().filter(|paid| self.window.contains(paid.at()));
        let calls = calls.map(|paid| Paid { addressable: found.listed, ..paid });
        let mut ledger = self.empty().with_calls(calls, &self.zone, self.prices);
        let has_usage = session.records.has(Fact::Usage);
        ledger.sessions_without_usage = usize::from(!has_usage);
        ledger.records_incomplete = match (selection.turn, selection.call) {
            (_, Some(_)) => false,
            (Some(turn), _) => is_turn_incomplete(session, turn),
            _ => is_incomplete(session) || !has_usage && !session.turns.is_empty(),
        };
        let folder = found.workspace.as_deref().or(session.workspace.as_deref());
        let project = folder.and_then(|folder| self.projects?.of(folder));
        let may_lack_calls = ledger.records_incomplete && !ledger.has(By::Call);
        for row in &mut ledger.rows {
            // A lost call can be of any day or model of its session.
            let mut lacks_calls = may_lack_calls;
            for (by, group) in [Some(self.by), self.then].into_iter().zip(row.groups_mut()) {
                match (by, group, project) {
                    (Some(By::Project), Some(Group::Workspace(folder)), Some(project)) => {
                        folder.clone_from(&project.recorded);
                    }
                    (_, Some(Group::Address(Address { turn: Some(number), .. })), _)
                        if lacks_calls =>
                    {
                        lacks_calls = session
                            .turn(*number)
                            .is_some_and(|turn| is_turn_incomplete(session, turn));
                    }
                    _ => {}
                }
            }
            (row.spend.records_incomplete, row.spend.is_unmetered) = (lacks_calls, !has_usage);
        }
        ledger
    }
}
