//! The copies and hashes of files that are kept for a rewind.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::model::{Backup, Checkpoint, Edit, EditAction, EventKind, FileHash};
use crate::reader::{Builder, Json, is_safe_id};

/// One file that a turn touched.
struct Touched {
    before: Backup,
    hash_before: Option<String>,
    after: FileHash,
}

/// What is kept of each turn, by the id of its prompt.
#[derive(Default)]
pub(super) struct Backups {
    touched: HashMap<String, Vec<Touched>>,
    /// What older versions keep: the files that differed from the commit as the turn started.
    dirty: HashMap<String, Vec<Backup>>,
    current: Vec<Touched>,
}

impl Backups {
    pub fn read(out: &mut Builder, session: &Path) -> Self {
        let mut backups = Self::default();
        let folder = session.join("rewind-file-snapshots");
        backups.touched = each_file(out, &folder, |_, _, file| touched(&folder, file));
        let folder = session.join("rewind-snapshots");
        backups.dirty = each_file(out, &folder, |paths, key, file| {
            Some(Backup::new(paths.get(key).string()?, Some(copy(&folder, file)?)))
        });
        backups
    }

    pub fn start_turn(&mut self, out: &mut Builder, prompt: &str) {
        self.current = self.touched.remove(prompt).unwrap_or_default();
        if let Some(backups) = self.dirty.remove(prompt).filter(|backups| !backups.is_empty()) {
            checkpoint(out, Checkpoint::TurnStart { backups });
        }
    }

    /// Adds the current turn's backups and hashes. A file that changed and that no tool edited
    /// was named in a shell command.
    pub fn end_turn(&mut self, out: &mut Builder) {
        let (now, touched) = (out.time(), std::mem::take(&mut self.current));
        let Some(turn) = out.current_turn().filter(|_| !touched.is_empty()) else { return };
        let edits = turn.events.iter().filter_map(|event| match &event.kind {
            EventKind::Edit(edit) => Some(edit),
            _ => None,
        });
        let edited = edits.flat_map(|edit| edit.moved_to.iter().chain([&edit.path]));
        let edited = Vec::from_iter(edited.cloned());
        let ended_at = turn.span().map(|(_, end)| end);
        out.at(ended_at);
        let mut files = Vec::new();
        for Touched { before, hash_before, after } in touched {
            if hash_before != after.sha256 && !edited.iter().any(|it| after.path.ends_with(it)) {
                let action =
                    if after.sha256.is_some() { EditAction::Opaque } else { EditAction::Delete };
                let mut edit = Edit::new(&after.path, action);
                edit.by_command = true;
                out.event(|| EventKind::Edit(Box::new(edit)));
            }
            checkpoint(out, Checkpoint::FirstEdit(before));
            files.push(after);
        }
        checkpoint(out, Checkpoint::TurnEnd { files });
        out.at(now);
    }
}

fn checkpoint(out: &mut Builder, checkpoint: Checkpoint) {
    out.event(|| EventKind::Checkpoint(Box::new(checkpoint)));
}

/// What `read` makes of the files of each snapshot in `folder`. It gets the index's map of paths,
/// a file's key, and the file.
fn each_file<T>(
    out: &mut Builder,
    folder: &Path,
    read: impl Fn(Json<'_>, &str, Json<'_>) -> Option<T>,
) -> HashMap<String, Vec<T>> {
    let (index, mut by_prompt) = (folder.join("index.json"), HashMap::new());
    if index.exists() {
        out.document(&index, |_, index| {
            let paths = index.get("filePathMap");
            for snapshot in index.get("snapshots").items() {
                let files = snapshot.get("files").members().into_iter();
                let files = files.filter_map(|(key, file)| read(paths, &key, file)).collect();
                by_prompt.insert(snapshot.get("eventId").word().to_owned(), files);
            }
        });
    }
    by_prompt
}

fn touched(folder: &Path, file: Json<'_>) -> Option<Touched> {
    let hash = |image: Json<'_>| match image.get("kind").word() {
        "absent" => Some(None),
        "content" => Some(Some(image.get("contentHash").string()?)),
        _ => None,
    };
    let (path, before) = (file.get("path").string()?, file.get("preimage"));
    let hash_before = hash(before)?;
    let copy = if hash_before.is_some() { Some(copy(folder, before)?) } else { None };
    let after = FileHash::new(&path, hash(file.get("postimage"))?);
    Some(Touched { before: Backup::new(path, copy), hash_before, after })
}

fn copy(folder: &Path, image: Json<'_>) -> Option<PathBuf> {
    let name = image.get("backupFile").word();
    is_safe_id(name).then(|| folder.join("backups").join(name))
}
