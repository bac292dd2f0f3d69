//! The backups that the program keeps so that a turn can be undone.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::record::{Kind, Record};
use crate::model::{Backup, Checkpoint, Event, EventKind, Origin, Turn};
use crate::records::is_safe_id;
use crate::{Problem, ProblemKind};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SnapshotRecord {
    snapshot: Snapshot,
    #[serde(default)]
    is_snapshot_update: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    /// The `uuid` of the turn's prompt.
    message_id: String,
    tracked_file_backups: BTreeMap<String, Stored>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeltaRecord {
    snapshot_message_id: String,
    tracking_path: String,
    backup: Stored,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    /// Must be there, since `null` says that the file was not.
    #[serde(deserialize_with = "Option::deserialize")]
    backup_file_name: Option<String>,
    version: Option<u64>,
}

/// The checkpoints of a transcript. They can be written before the prompts that they name.
#[derive(Debug)]
pub(super) struct Checkpoints {
    /// Where the session's backups are.
    folder: PathBuf,
    by_prompt: HashMap<String, Kept>,
    problems: Vec<Problem>,
}

#[derive(Debug, Default)]
struct Kept {
    /// A later record repeats these files, and only their first mention counts.
    paths: HashSet<String>,
    checkpoints: Vec<(Origin, Checkpoint)>,
}

impl Checkpoints {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, by_prompt: HashMap::new(), problems: Vec::new() }
    }

    pub fn take(&mut self, record: &Record<'_>, origin: &Origin) -> Option<()> {
        let (prompt, mut files, is_update) = if record.kind == Kind::SnapshotDelta {
            let delta: DeltaRecord = record.line.parse()?;
            (delta.snapshot_message_id, [(delta.tracking_path, delta.backup)].into(), true)
        } else {
            let SnapshotRecord { snapshot, is_snapshot_update } = record.line.parse()?;
            (snapshot.message_id, snapshot.tracked_file_backups, is_snapshot_update)
        };
        let kept = self.by_prompt.entry(prompt).or_default();
        if is_update && record.kind == Kind::Snapshot {
            // The rest were tracked before this turn.
            files.retain(|_, stored| stored.version.is_none_or(|version| version <= 1));
        }
        let fresh = files.into_iter().filter(|(path, _)| kept.paths.insert(path.clone()));
        let backups = fresh.filter_map(|(path, stored)| {
            let located = stored.locate(&self.folder, origin);
            Some(Backup::new(path, located.map_err(|problem| self.problems.push(problem)).ok()?))
        });
        let checkpoints: Vec<_> = if is_update || !kept.checkpoints.is_empty() {
            backups.map(Checkpoint::FirstEdit).collect()
        } else {
            vec![Checkpoint::TurnStart { backups: backups.collect() }]
        };
        kept.checkpoints.extend(checkpoints.into_iter().map(|kept| (origin.clone(), kept)));
        Some(())
    }

    /// Puts each checkpoint at the start of its turn.
    pub fn place(mut self, turns: &mut [Turn], problems: &mut Vec<Problem>) {
        for turn in turns {
            let Some(kept) = turn.id.as_ref().and_then(|id| self.by_prompt.remove(id)) else {
                continue;
            };
            let events = kept.checkpoints.into_iter().map(|(origin, checkpoint)| {
                Event::new(turn.started_at, origin, EventKind::Checkpoint(Box::new(checkpoint)))
            });
            turn.events.splice(0..0, events);
        }
        problems.append(&mut self.problems);
    }
}

impl Stored {
    fn locate(self, folder: &Path, origin: &Origin) -> Result<Option<PathBuf>, Problem> {
        let Some(name) = self.backup_file_name else { return Ok(None) };
        if name.split('@').all(is_safe_id) {
            return Ok(Some(folder.join(name)));
        }
        let message = "the name of a backup would lead outside the session's folder";
        let problem = Problem::new(ProblemKind::Unsafe, &origin.path, message);
        Err(Problem { line: origin.line, ..problem })
    }
}
