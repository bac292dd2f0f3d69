//! The copies of files that the terminal UI keeps for a rewind.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::model::{Backup, Checkpoint, EventKind};
use crate::reader::{Builder, Json};

/// A turn's snapshot is recorded when it starts, and again whenever it gains a file.
#[derive(Default)]
pub(super) struct Backups {
    folder: Option<PathBuf>,
    seen: HashSet<String>,
    current: Option<String>,
    /// Each file's copy in the current snapshot, and whether it was made as the turn started.
    files: BTreeMap<String, (Option<PathBuf>, bool)>,
}

impl Backups {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn record(&mut self, out: &mut Builder, payload: Json<'_>) {
        let snapshots = payload.get("snapshots").items();
        for &snapshot in &snapshots {
            // A prompt's id can repeat.
            let key = [snapshot.get("promptId").word(), snapshot.get("timestamp").word()].concat();
            let starts = self.seen.insert(key.clone()) && snapshots.len() == 1 && out.is_running();
            if starts {
                self.describe(out);
                self.current = Some(key);
            } else if self.current != Some(key) {
                continue;
            }
            for (path, backup) in snapshot.get("trackedFileBackups").members() {
                if let Some(copy) = self.copy(backup) {
                    self.files.entry(path.into_owned()).or_insert((None, starts)).0 = copy;
                }
            }
        }
    }

    /// Adds the current snapshot to its turn.
    pub fn describe(&mut self, out: &mut Builder) {
        self.current = None;
        let mut backups = Vec::new();
        for (path, (copy, is_from_start)) in std::mem::take(&mut self.files) {
            let backup = Backup::new(path, copy);
            if is_from_start {
                backups.push(backup);
            } else {
                out.event(|| EventKind::Checkpoint(Box::new(Checkpoint::FirstEdit(backup))));
            }
        }
        if !backups.is_empty() {
            out.event(|| EventKind::Checkpoint(Box::new(Checkpoint::TurnStart { backups })));
        }
    }

    /// Where a usable backup's copy is, or `Some(None)` if its file did not exist.
    fn copy(&self, backup: Json<'_>) -> Option<Option<PathBuf>> {
        let name = backup.get("backupFileName");
        if backup.get("failed").flag() == Some(true) {
            return None;
        }
        if name.bytes() == b"null" {
            return Some(None);
        }
        let name =
            name.string().filter(|name| Path::new(name).file_name() == Some(name.as_ref()))?;
        Some(Some(self.folder.as_ref()?.join(name)))
    }
}
