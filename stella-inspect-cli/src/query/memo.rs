//! Remembering, in memory, what was read from files that have not changed since.

use std::collections::HashMap;
use std::sync::Mutex;

use stella_sessions::model::{Depth, Liveness, Session};
use stella_sessions::{SessionRef, Stamp};

use super::lock;

/// Sessions are forgotten once they hold this many events in all, at some hundred bytes each.
const MOST_EVENTS: usize = 400_000;

/// Sessions as they were last read, for a server that is asked the same again and again.
#[derive(Debug, Default)]
pub struct Memo(Mutex<Remembered>);

#[derive(Debug, Default)]
struct Remembered {
    /// By agent, id and depth: its stamp, and the session.
    sessions: HashMap<(&'static str, String, Depth), (Stamp, Session)>,
    events: usize,
}

impl Memo {
    /// Reads `found`, unless its inputs are as they were.
    pub(super) fn read(&self, found: &SessionRef, depth: Depth) -> Session {
        if matches!(depth, Depth::During(..) | Depth::Full) {
            return found.read(depth);
        }
        let key = (found.agent.name, found.id.clone(), depth);
        // Taken before the read, so that a write during it is noticed next time.
        let now = found.stamp();
        if let Some((_, session)) =
            lock(&self.0).sessions.get(&key).filter(|(then, _)| *then == now)
        {
            return session.clone();
        }
        let session = found.read(depth);
        // A process can die without touching a file.
        if session.liveness != Liveness::Live {
            let mut remembered = lock(&self.0);
            remembered.events +=
                session.turns.iter().map(|turn| 1 + turn.events.len()).sum::<usize>();
            if remembered.events > MOST_EVENTS {
                *remembered = Remembered::default();
            } else {
                remembered.sessions.insert(key, (now, session.clone()));
            }
        }
        session
    }
}
