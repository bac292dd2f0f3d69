//! Which sessions a merged figure covers, and what each of them could tell.

use std::collections::BTreeMap;

use stella_sessions::model::{Fact, Facts, Session};

/// The sessions that went into a figure. Parts of one session count as that session, once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Coverage(BTreeMap<(&'static str, String), Facts>);

impl Coverage {
    /// Notes that `session` is covered, and can tell `facts`.
    pub(crate) fn add(&mut self, session: &Session, facts: Facts) {
        self.0.insert((session.agent.name, session.id.clone()), facts);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().map(|(session, facts)| (session.clone(), *facts)));
    }

    pub(crate) fn sessions(&self) -> usize {
        self.0.len()
    }

    /// How many sessions cannot tell `fact`.
    pub(crate) fn lacking(&self, fact: Fact) -> usize {
        self.0.values().filter(|facts| !facts.has(fact)).count()
    }

    /// Whether some session can tell `fact`. Of no sessions, everything is known.
    pub(crate) fn tells(&self, fact: Fact) -> bool {
        self.0.is_empty() || self.0.values().any(|facts| facts.has(fact))
    }
}
