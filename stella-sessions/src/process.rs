//! Asking the operating system whether a session's process still runs.
//!
//! Readers ask through a [`ProcessProbe`], which a test or another tool can replace with
//! [`Environment::with_probe`](crate::Environment::with_probe).

use std::fmt::Debug;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use crate::model::Liveness;
pub use crate::platform::SystemProbe;

/// Answers questions about processes, without signalling one or taking a lock.
pub trait ProcessProbe: Debug + Send + Sync {
    /// How the process with this id stands.
    fn process(&self, pid: u32) -> Process;

    /// Whether some process holds an advisory lock on this file; `None` if that cannot be known.
    fn is_locked(&self, _file: &Path) -> Option<bool> {
        None
    }

    /// Whether some other process has this file open for writing; `None` if that cannot be known.
    fn is_being_written(&self, _file: &Path) -> Option<bool> {
        None
    }

    /// Names the machine and namespace in which process ids have their meaning, as
    /// `linux:<machine id>:<pid namespace>`; `None` if that cannot be known.
    fn pid_domain(&self) -> Option<String> {
        None
    }
}

/// How a process stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Process {
    /// It runs, under any user.
    Running {
        /// When it started, to about a second.
        started_at: Option<Timestamp>,
        /// When it started, in Linux's clock ticks since boot.
        start_ticks: Option<u64>,
    },
    /// There is none, or it has exited and only waits to be reaped.
    Gone,
    /// This platform cannot tell.
    Unknown,
}

/// The liveness of a record that claims a running process `pid`, and was last written `at` that
/// time. A process that started later has only been given the same id.
pub fn liveness(probe: &dyn ProcessProbe, pid: u64, at: Option<Timestamp>) -> Liveness {
    /// Start times are worked out from a boot time in whole seconds.
    const SLACK: SignedDuration = SignedDuration::from_secs(2);

    // Zero and anything that a cast would make negative address process groups.
    let Some(pid) = i32::try_from(pid).ok().filter(|&pid| pid > 0) else {
        return Liveness::Crashed;
    };
    match (probe.process(pid.unsigned_abs()), at) {
        (Process::Running { started_at: Some(started), .. }, Some(at))
            if started.duration_since(at) > SLACK =>
        {
            Liveness::Crashed
        }
        (Process::Running { .. }, _) => Liveness::Live,
        (Process::Gone, _) => Liveness::Crashed,
        (Process::Unknown, _) => Liveness::Unknown,
    }
}
