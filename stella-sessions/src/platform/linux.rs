//! Processes, locks and open files on Linux, read from `/proc`.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use jiff::Timestamp;
use nix::errno::Errno;
use nix::sys::stat::{major, minor};
use nix::unistd::{Pid, getpgid};

use crate::process::{Process, ProcessProbe};

/// The unit of the times in `/proc`, which the kernel's interface fixes.
const TICKS_PER_SECOND: u64 = 100;

/// Asks the operating system that this program runs on.
///
/// The list of open files is taken once, when it is first needed: make a new probe to look again.
#[derive(Debug, Default)]
pub struct SystemProbe {
    being_written: OnceLock<Option<HashSet<PathBuf>>>,
}

impl ProcessProbe for SystemProbe {
    fn process(&self, pid: u32) -> Process {
        let Some(id) = i32::try_from(pid).ok().filter(|&id| id > 0) else {
            return Process::Gone;
        };
        let Ok(stat) = fs::read(format!("/proc/{pid}/stat")) else {
            // `/proc` can be absent, or hide other users' processes.
            return match getpgid(Some(Pid::from_raw(id))) {
                Ok(_) | Err(Errno::EPERM) => {
                    Process::Running { started_at: None, start_ticks: None }
                }
                Err(Errno::ESRCH) => Process::Gone,
                Err(_) => Process::Unknown,
            };
        };
        // The second field is a name in parentheses, and can hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        if matches!(fields.next(), Some("Z" | "X")) {
            return Process::Gone;
        }
        let start_ticks = fields.nth(18).and_then(|field| field.parse().ok());
        Process::Running { started_at: start_ticks.and_then(after_boot), start_ticks }
    }

    fn is_locked(&self, file: &Path) -> Option<bool> {
        let metadata = fs::metadata(file).ok()?;
        let device = format!("{:02x}:{:02x}", major(metadata.dev()), minor(metadata.dev()));
        let inode = metadata.ino().to_string();
        let locks = fs::read_to_string("/proc/locks").ok()?;
        Some(locks.lines().filter(|lock| !lock.contains("->")).any(|lock| {
            let mut fields = lock.split_whitespace().skip(4);
            let (Some(pid), Some(place)) = (fields.next(), fields.next()) else { return false };
            // Layered file systems report one device here and another to `stat`.
            place.rsplit_once(':').is_some_and(|(on_device, of_inode)| {
                of_inode == inode && (on_device == device || has_open(pid, file))
            })
        }))
    }

    fn is_being_written(&self, file: &Path) -> Option<bool> {
        let open = self.being_written.get_or_init(files_being_written).as_ref()?;
        // Most files are not open, and a name settles that without a system call.
        let name = file.file_name();
        let mut alike = open.iter().filter(|path| path.file_name() == name);
        Some(alike.any(|path| file.canonicalize().is_ok_and(|file| file == *path)))
    }

    fn pid_domain(&self) -> Option<String> {
        let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
        let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
        Some(format!("linux:{}:{}", machine.trim(), namespace.display()))
    }
}

fn after_boot(ticks: u64) -> Option<Timestamp> {
    let stat = fs::read_to_string("/proc/stat").ok()?;
    let boot: u64 = stat.lines().find_map(|line| line.strip_prefix("btime "))?.parse().ok()?;
    Timestamp::from_second(boot.checked_add(ticks / TICKS_PER_SECOND)?.try_into().ok()?).ok()
}

fn descriptors(pid: &str) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten()
}

fn has_open(pid: &str, file: &Path) -> bool {
    let Ok(file) = file.canonicalize() else { return false };
    descriptors(pid).any(|entry| fs::read_link(entry.path()).is_ok_and(|path| path == file))
}

fn files_being_written() -> Option<HashSet<PathBuf>> {
    let own = std::process::id().to_string();
    let pids =
        fs::read_dir("/proc").ok()?.flatten().filter_map(|e| e.file_name().into_string().ok());
    let others = pids.filter(|pid| *pid != own && pid.bytes().all(|byte| byte.is_ascii_digit()));
    let open = others.flat_map(|pid| descriptors(&pid));
    // A descriptor's link has the owner's write bit exactly when it was opened for writing.
    let written = open.filter(|e| e.metadata().is_ok_and(|m| m.permissions().mode() & 0o200 != 0));
    Some(written.filter_map(|entry| fs::read_link(entry.path()).ok()).collect())
}
