//! The files in which running processes name their sessions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;

use crate::model::{Liveness, Status};
use crate::process::{self, Process, ProcessProbe};
use crate::records::{json, list_folder, read_json};
use crate::{Problem, ProblemKind};

/// `sessions/<pid>.json`. A clean exit removes it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    pid: u64,
    session_id: String,
    #[serde(default, deserialize_with = "json::lenient")]
    started_at: Option<i64>,
    /// On Linux, the process's start in clock ticks since boot.
    #[serde(default, deserialize_with = "json::lenient")]
    proc_start: Option<String>,
    #[serde(default, deserialize_with = "json::lenient")]
    pid_domain: Option<String>,
    #[serde(default, deserialize_with = "json::lenient")]
    status: Option<String>,
}

impl Entry {
    fn liveness(&self, probe: &dyn ProcessProbe) -> Liveness {
        let here = self.pid_domain.as_ref().and_then(|_| probe.pid_domain());
        if here.is_some() && here != self.pid_domain {
            return Liveness::Unknown;
        }
        let recorded = self.proc_start.as_ref().and_then(|ticks| ticks.parse::<u64>().ok());
        match recorded.zip(u32::try_from(self.pid).ok().map(|pid| probe.process(pid))) {
            Some((recorded, Process::Running { start_ticks: Some(ticks), .. })) => {
                if ticks == recorded { Liveness::Live } else { Liveness::Crashed }
            }
            _ => {
                let started = self.started_at.and_then(|ms| Timestamp::from_millisecond(ms).ok());
                process::liveness(probe, self.pid, started)
            }
        }
    }
}

/// What the registry says of a session.
#[derive(Clone, Copy, Debug)]
pub(super) struct Presence {
    pub liveness: Liveness,
    /// How it stands, if its process runs and says so.
    pub status: Option<Status>,
    /// Whether a turn was under way when the entry was last written.
    pub was_working: bool,
}

/// The registry as it was when the sessions were found.
#[derive(Debug, Default)]
pub(super) struct Registry {
    /// Whether some version that keeps a registry has run here.
    pub exists: bool,
    files: HashMap<String, Vec<PathBuf>>,
}

impl Registry {
    /// Also says how many entries are damaged.
    pub fn read(folder: &Path, problems: &mut Vec<Problem>) -> (Self, usize) {
        let (mut registry, mut damaged) = (Self { exists: folder.is_dir(), ..Self::default() }, 0);
        // The `.key` files beside the entries hold secrets.
        for file in list_folder(folder, problems).into_iter().filter(|f| f.name.ends_with(".json"))
        {
            match read_json::<Entry>(&file.path) {
                Ok(entry) => registry.files.entry(entry.session_id).or_default().push(file.path),
                Err(problem) if problem.kind == ProblemKind::Missing => {}
                Err(problem) => {
                    damaged += 1;
                    problems.push(problem);
                }
            }
        }
        (registry, damaged)
    }

    /// The entries that named this session.
    pub fn entries(&self, session: &str) -> &[PathBuf] {
        self.files.get(session).map_or(&[], Vec::as_slice)
    }

    /// How a session stands now. Of several entries, the one that may be alive counts.
    pub fn presence(&self, session: &str, probe: &dyn ProcessProbe) -> Option<Presence> {
        let entries =
            self.files.get(session)?.iter().filter_map(|file| read_json::<Entry>(file).ok());
        let found = entries.filter(|entry| entry.session_id == session).map(|entry| {
            let (liveness, word) = (entry.liveness(probe), entry.status.as_deref());
            let status = match word.filter(|_| liveness == Liveness::Live) {
                Some("busy" | "shell") => Some(Status::InProgress),
                Some("idle" | "waiting") => Some(Status::NeedsInput),
                _ => None,
            };
            Presence { liveness, status, was_working: word == Some("busy") }
        });
        found.max_by_key(|found| {
            (found.liveness == Liveness::Live, found.liveness == Liveness::Unknown)
        })
    }
}
