//! Calls at given times, and the activity that they make.

use std::path::PathBuf;

use jiff::Timestamp;
use stella_sessions::model::{Depth, Event, Session};
use stella_sessions::reader::Recording;
use stella_sessions::{Found, SessionRef};
use stella_tendencies::limits::Activity;

use crate::build::*;

#[derive(Debug)]
struct InMemory(Session);

impl Recording for InMemory {
    fn files(&self) -> &[PathBuf] {
        &[]
    }

    fn read(&self, _: Depth) -> Session {
        self.0.clone()
    }
}

/// A time in 2026 and UTC, such as `03-01T09:30`.
pub fn at(time: &str) -> Timestamp {
    format!("2026-{time}Z").parse().unwrap()
}

/// A call that costs this many dollars. Its time is its id.
pub fn paid(time: &str, dollars: u64) -> Event {
    let call = call(dollars * 100_000, 0).with_call(|call| call.response_id = Some(time.into()));
    call.second(at(time).as_second())
}

/// A session of one turn.
pub fn of(id: &str, calls: impl IntoIterator<Item = Event>) -> Session {
    let mut session = session(id, vec![Vec::from_iter(calls)]);
    let times = Vec::from_iter(session.own_events().filter_map(|event| event.at));
    (session.started_at, session.updated_at) = (times.first().copied(), times.last().copied());
    session
}

pub fn activity(sessions: &[Session], now: &str) -> Activity {
    let refer = |it: &Session| SessionRef::new(it.agent, &it.id, None, InMemory(it.clone()));
    let found = with(|found: &mut Found| found.sessions = sessions.iter().map(refer).collect());
    Activity::read(&found, at(now), &prices(), |found| found.read(Depth::Totals))
}
