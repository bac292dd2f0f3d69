//! Which records an agent is about to delete.

use jiff::{SignedDuration, Timestamp};

use crate::model::Agent;
use crate::reader::Lifetime;
use crate::records::Version;
use crate::{Catalog, Found, SessionRef, map_parallel};

/// A session, or its snapshots, that its agent will delete.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Expiry<'a> {
    /// The session.
    pub found: &'a SessionRef,
    /// What the agent deletes, and after how long.
    pub lifetime: Lifetime,
    /// When. A session whose time has passed goes when its agent next runs.
    pub at: Timestamp,
}

impl Catalog {
    /// What of `found` is deleted between `now` and `until`, the soonest first. A session that
    /// one of the homes has safe in an archive is left out.
    pub fn expiring<'a>(
        &self,
        found: &'a Found,
        now: Timestamp,
        until: Timestamp,
    ) -> Vec<Expiry<'a>> {
        let storages = self.storages();
        let lifetime_in = |home, agent: &Agent| storages.get(home, agent)?.lifetime;
        let each = map_parallel(&found.sessions, |found| {
            let copies = found.copies(self.environment());
            let (home, live) = *copies.iter().find(|(home, _)| !home.is_archive())?;
            let lifetime = lifetime_in(home, found.agent).filter(|_| found.listed)?;
            let after = |since: Timestamp, days| {
                since.checked_add(SignedDuration::from_hours(24 * i64::from(days))).ok()
            };
            let at = match lifetime {
                Lifetime::Sessions(days) => {
                    after(Version::at(live.files().first()?).ok()?.modified.try_into().ok()?, days)?
                }
                Lifetime::Snapshots(days) => {
                    after(live.last_active()?, days).filter(|at| *at > now)?
                }
            };
            let mut archived = copies.iter().filter(|(home, _)| home.is_archive());
            let is_due =
                at <= until && !archived.any(|(_, it)| it.last_active() >= live.last_active());
            is_due.then_some(Expiry { found, lifetime, at })
        });
        let mut due = Vec::from_iter(each.into_iter().flatten());
        due.sort_by_key(|expiry| (expiry.at, &expiry.found.id));
        due
    }
}
