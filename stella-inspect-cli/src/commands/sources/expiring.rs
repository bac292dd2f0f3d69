//! The sessions that their agents are about to delete.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::reader::Lifetime;

use crate::query::Request;
use crate::terminal::{Screen, format, style};

/// What one agent deletes soon.
#[derive(Debug, Serialize)]
pub struct Expiring {
    pub agent: &'static str,
    #[serde(skip)]
    title: &'static str,
    /// `sessions`, or only their `snapshots` of files.
    pub deletes: &'static str,
    pub after_days: u32,
    /// How many sessions that concerns.
    pub sessions: u64,
    /// When the first goes. That is in the past if the agent has not run since.
    pub first_at: Timestamp,
    /// That session.
    pub address: Address,
    #[serde(skip)]
    is_overdue: bool,
}

impl Expiring {
    /// What goes within so many `days`, in any workspace.
    pub fn within(request: &Request<'_>, days: u32) -> Vec<Self> {
        let now = request.machine.now();
        let until = now.checked_add(SignedDuration::from_hours(24 * i64::from(days)));
        let mut rows = BTreeMap::new();
        for due in
            request.catalog.expiring(request.found_anywhere(), now, until.unwrap_or(Timestamp::MAX))
        {
            let (deletes, after_days) = match due.lifetime {
                Lifetime::Sessions(days) => ("sessions", days),
                Lifetime::Snapshots(days) => ("snapshots", days),
                _ => continue,
            };
            let (agent, title) = (due.found.agent.name, due.found.agent.title);
            let row = rows.entry((deletes, agent, after_days)).or_insert_with(|| Self {
                agent,
                title,
                deletes,
                after_days,
                sessions: 0,
                first_at: due.at,
                address: Address::session(&due.found.id),
                is_overdue: due.at <= now,
            });
            row.sessions += 1;
        }
        rows.into_values().collect()
    }

    pub fn write(rows: &[Self], days: u32, screen: &mut Screen<'_>) {
        for row in rows {
            let Self { title, deletes, .. } = row;
            let [age, within] = [row.after_days, days].map(|days| format::counted(days, "day"));
            let sessions = format::counted(row.sessions, "session");
            let what =
                if *deletes == "sessions" { sessions } else { format!("those of {sessions}") };
            let first = match row.is_overdue {
                true => "when it next runs".to_owned(),
                false => format!("at {}", screen.time(row.first_at)),
            };
            let line = format!(
                "{title} deletes {deletes} after {age}: {what} will expire within {within}, the first {first}."
            );
            screen.wrapped(style::WARNING, &line);
        }
        if !rows.is_empty() {
            screen.wrapped(style::FAINT, "`inspect archive DIR --all` keeps them.");
            screen.newline();
        }
    }
}
