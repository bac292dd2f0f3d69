//! Whether a thread's process still runs. No process id is recorded.

use super::home::Home;
use super::rollout::Rollout;
use crate::model::Liveness;
use crate::records::is_safe_id;

const LOCKS: &str = "thread-writer-locks";

/// How the thread whose newest rollout is `head` stands. `in_mid_turn` is whether its records
/// announce a turn and not its end.
///
/// The lock is looked at and never taken: Codex refuses to open a thread whose lock is held.
pub(super) fn of(home: &Home, head: &Rollout, in_mid_turn: bool) -> Liveness {
    let probe = home.environment.probe();
    // No process here holds a copy, whether or not one held the original when it was copied.
    let unheld = if home.environment.is_copy() { Liveness::Unknown } else { Liveness::Crashed };
    if let Some(locks) = home.root.as_ref().map(|root| root.join(LOCKS))
        && is_safe_id(&head.thread)
    {
        let lock = locks.join(format!("{}.lock", head.thread));
        if lock.exists() {
            // A clean exit removes the file.
            return match probe.is_locked(&lock) {
                Some(true) => Liveness::Live,
                Some(false) => unheld,
                None => Liveness::Unknown,
            };
        }
        if head.is_paginated && locks.is_dir() {
            return Liveness::Ended;
        }
    }
    // Versions without the lock keep the rollout open.
    match probe.is_being_written(&head.path) {
        Some(true) => Liveness::Live,
        // A file that was taken out of Codex's folder is not the one that Codex would hold.
        Some(false) if home.root.is_none() => Liveness::Unknown,
        Some(false) if in_mid_turn => unheld,
        Some(false) => Liveness::Ended,
        None => Liveness::Unknown,
    }
}
