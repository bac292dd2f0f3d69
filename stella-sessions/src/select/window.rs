//! A span of time, and what happened inside it.

use jiff::Timestamp;

use crate::SessionRef;
use crate::model::{History, Session};

/// A span of time, open at either end. The default is all time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// Its first instant.
    pub since: Option<Timestamp>,
    /// Its last instant.
    pub until: Option<Timestamp>,
}

impl Window {
    /// Whether it is all time.
    pub fn is_open(&self) -> bool {
        *self == Self::default()
    }

    /// Whether something that happened `at` that time is inside. An unknown time is inside only
    /// the open window.
    pub fn contains(&self, at: Option<Timestamp>) -> bool {
        at.map_or(self.is_open(), |at| self.overlaps((at, at)))
    }

    /// Whether `session` itself did anything inside. One that lay idle throughout did not.
    pub fn saw(&self, session: &Session) -> bool {
        self.is_open()
            || session.own_turns().filter_map(|turn| turn.span()).any(|span| self.overlaps(span))
            || session.loose_events.iter().any(|event| self.contains(event.at))
            || self.contains(session.started_at)
            || self.contains(session.updated_at)
    }

    /// Whether it may have [seen](Self::saw) a session, as far as that shows without reading it.
    pub fn may_hold(&self, found: &SessionRef) -> bool {
        self.since.is_none_or(|since| found.last_active().is_none_or(|last| last >= since))
    }

    /// Marks what `session` did outside as inherited, so that every fold counts only the rest.
    pub fn clip(&self, session: &mut Session) {
        if self.is_open() {
            return;
        }
        for turn in &mut session.turns {
            if !turn.span().is_some_and(|span| self.overlaps(span)) {
                turn.history = History::Inherited;
            }
            for event in &mut turn.events {
                event.inherited |= !self.contains(event.at.or(turn.started_at));
            }
        }
        for event in &mut session.loose_events {
            event.inherited |= !self.contains(event.at);
        }
    }

    fn overlaps(&self, (from, to): (Timestamp, Timestamp)) -> bool {
        self.since.is_none_or(|since| since <= to) && self.until.is_none_or(|until| from <= until)
    }
}
