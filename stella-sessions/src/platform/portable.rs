//! Processes on macOS, Windows and the BSDs. On Linux it is built only to be tested.

use jiff::Timestamp;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use crate::process::{Process, ProcessProbe};

/// Asks the operating system that this program runs on.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct SystemProbe;

impl ProcessProbe for SystemProbe {
    fn process(&self, pid: u32) -> Process {
        let Ok(mut system) = System::new() else { return Process::Unknown };
        let pid = Pid::from_u32(pid);
        let only = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
        match system.process(pid) {
            // `Dead` is not gone: on macOS and FreeBSD it is a process in an uninterruptible wait.
            Some(found) if found.status() != ProcessStatus::Zombie => {
                let second = i64::try_from(found.start_time()).ok().filter(|&second| second > 0);
                let started_at = second.and_then(|second| Timestamp::from_second(second).ok());
                Process::Running { started_at, start_ticks: None }
            }
            _ => Process::Gone,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_this_process_from_one_that_does_not_exist() {
        let own = SystemProbe.process(std::process::id());
        assert!(matches!(own, Process::Running { started_at: Some(_), .. }), "{own:?}");
        assert_eq!(SystemProbe.process(i32::MAX.unsigned_abs()), Process::Gone);
    }
}
