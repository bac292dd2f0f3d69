//! Stella's registry of sessions: which there are, and which are alive.
//!
//! It is a folder of small JSON files, so reading it needs no cargo feature and no database.
//!
//! ```
//! use stella_sessions::Environment;
//! use stella_sessions::model::{Liveness, Status};
//! use stella_sessions::registry::Registry;
//!
//! # let home = tempfile::tempdir()?;
//! # let folder = home.path().join(".stella/sessions");
//! # std::fs::create_dir_all(&folder)?;
//! std::fs::write(folder.join("ses-1-0.json"), r#"{"status": "in_progress", "pid": 0}"#)?;
//!
//! let environment = Environment::at(&home);
//! let registry = Registry::read(&environment);
//! let standing = registry.records[0].standing(environment.probe());
//! assert_eq!((standing.status, standing.liveness), (Some(Status::Error), Liveness::Crashed));
//! # Ok::<(), std::io::Error>(())
//! ```

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{IgnoredAny, IntoDeserializer, value};

use crate::model::{Liveness, Status};
use crate::process::{self, ProcessProbe};
use crate::records::{is_safe_id, json, list_folder, read_small, unreadable};
use crate::{Environment, Problem, ProblemKind};

/// The registry, as it stood when it was read. All workspaces share it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Registry {
    /// Where it is. The folder need not exist.
    pub folder: PathBuf,
    /// Its records, the most recently updated first.
    pub records: Vec<Record>,
    /// How many of its files are not a usable record.
    pub damaged: usize,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

impl Registry {
    /// Reads the registry in Stella's data folder: `$STELLA_DATA_DIR`, else `$STELLA_HOME`, else
    /// `.stella` in the home, else wherever an old release kept it.
    pub fn read(environment: &Environment) -> Self {
        let mut registry =
            Self { folder: data_folder(environment).join("sessions"), ..Self::default() };
        let entries = list_folder(&registry.folder, &mut registry.problems);
        for entry in entries.iter().filter(|entry| entry.name.ends_with(".json")) {
            match Record::read(&entry.path) {
                Ok(record) => registry.records.push(record),
                // Stella prunes old records while others read.
                Err(problem)
                    if problem.kind == ProblemKind::Missing && !entry.path.is_symlink() => {}
                Err(problem) => {
                    registry.damaged += 1;
                    registry.problems.push(problem);
                }
            }
        }
        registry.records.sort_by_key(|record| std::cmp::Reverse(record.updated_at));
        registry
    }
}

/// What the registry says of one session.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// The file that it was read from.
    pub path: PathBuf,
    /// The session's id, which is safe to use in a path or a git ref.
    pub id: String,
    /// The process that last owned the session.
    pub pid: Option<u64>,
    /// The folder that it was started in, as recorded.
    pub workspace: Option<PathBuf>,
    /// The workspace's name and the start of a prompt.
    pub title: Option<String>,
    /// The start of the latest prompt.
    pub summary: Option<String>,
    /// The status as it was written, which outlives a crash: see [`standing`](Self::standing). A
    /// record without one reads as an error, and a word that this version does not know as `None`.
    pub status: Option<Status>,
    /// When the session started.
    pub started_at: Option<Timestamp>,
    /// When a turn last started or ended, or the process exited.
    pub updated_at: Option<Timestamp>,
    /// Whether it runs detached, under a supervisor.
    pub supervised: bool,
}

/// How a session stands now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// The recorded status, or [`Status::Error`] after a crash.
    pub status: Option<Status>,
    /// Whether its process runs.
    pub liveness: Liveness,
}

impl Record {
    /// Checks the record's claim to be running against the process that it names.
    pub fn standing(&self, probe: &dyn ProcessProbe) -> Standing {
        let liveness = match self.status {
            Some(Status::InProgress | Status::NeedsInput) => {
                process::liveness(probe, self.pid.unwrap_or(0), self.updated_at)
            }
            Some(_) => Liveness::Ended,
            None => Liveness::Unknown,
        };
        let status = if liveness == Liveness::Crashed { Some(Status::Error) } else { self.status };
        Standing { status, liveness }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Problem> {
        let bytes = read_small(path).map_err(|error| unreadable(path, &error))?;
        let malformed = |why: &str| Problem::new(ProblemKind::Malformed, path, why);
        // A struct would also be read from an array.
        if bytes.iter().find(|byte| byte.is_ascii_graphic()) != Some(&b'{') {
            return Err(malformed("not a session's record: it holds no JSON object"));
        }
        let written: Written =
            json::parse_owned(&bytes).map_err(|error| malformed(&json::describe(&error)))?;
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let id = written.id.filter(|id| !id.is_empty()).unwrap_or_else(stem);
        if !is_safe_id(&id) {
            let why = "the session's id has characters that could lead to another folder";
            return Err(Problem::new(ProblemKind::Unsafe, path, why));
        }
        let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
        let time = |ms: Option<i64>| Timestamp::from_millisecond(ms?).ok();
        Ok(Self {
            path: path.to_owned(),
            id,
            pid: written.pid,
            workspace: filled(written.workspace).map(PathBuf::from),
            title: filled(written.title),
            summary: filled(written.summary),
            status: written.status.map_or(Some(Status::Error), |word| status(&word)),
            started_at: time(written.started_at_ms),
            updated_at: time(written.updated_at_ms),
            supervised: written.supervisor.is_some(),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(deserialize_with = "json::lenient")]
    id: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    pid: Option<u64>,
    #[serde(deserialize_with = "json::lenient")]
    workspace: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    title: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    summary: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    status: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    started_at_ms: Option<i64>,
    #[serde(deserialize_with = "json::lenient")]
    updated_at_ms: Option<i64>,
    supervisor: Option<IgnoredAny>,
}

fn status(word: &str) -> Option<Status> {
    Status::deserialize(IntoDeserializer::<value::Error>::into_deserializer(word)).ok()
}

/// The folder of the registry, the work journals and the usage hub.
pub(crate) fn data_folder(environment: &Environment) -> PathBuf {
    let named = ["STELLA_DATA_DIR", "STELLA_HOME"].map(|name| environment.variable(name));
    if let Some(folder) = named.into_iter().flatten().next() {
        return folder.to_owned();
    }
    let home = environment.home();
    let current = home.join(".stella");
    let old = [
        environment.variable("XDG_DATA_HOME").map(Path::to_owned),
        Some(home.join(".local/share")),
        Some(home.join("Library/Application Support")),
        environment.variable("APPDATA").map(Path::to_owned),
    ];
    let old = old.into_iter().flatten().map(|parent| parent.join("stella"));
    let in_use =
        |folder: &PathBuf| ["sessions", "usage.db"].iter().any(|n| folder.join(n).exists());
    std::iter::once(current.clone()).chain(old).find(in_use).unwrap_or(current)
}
