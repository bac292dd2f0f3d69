//! The connections that are not in use, of every database in the process.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::link::Link;
use super::locked;

/// Each holds up to four files open, and macOS allows a process 256.
const MOST_IDLE: usize = 32;

/// The one that was used longest ago comes first.
static IDLE: Mutex<VecDeque<(u64, Link)>> = Mutex::new(VecDeque::new());

/// Some connections that can stand in for each other. Any of them may be closed to make room.
#[derive(Debug)]
pub(super) struct Idle(u64);

impl Idle {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn take(&self) -> Option<Link> {
        let mut idle = locked(&IDLE);
        let latest = idle.iter().rposition(|(owner, _)| *owner == self.0)?;
        idle.remove(latest).map(|(_, link)| link)
    }

    pub fn put(&self, link: Option<Link>) {
        let mut idle = locked(&IDLE);
        idle.extend(link.map(|link| (self.0, link)));
        let oldest = (idle.len() > MOST_IDLE).then(|| idle.pop_front());
        // Other threads need not wait while it closes.
        drop(idle);
        drop(oldest);
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        while self.take().is_some() {}
    }
}
