//! Results that were too large to send, and are whole only in a session's `tool-results` folder.

use std::path::{Path, PathBuf};

use crate::model::{Depth, EventKind, Session};
use crate::records::{is_safe_id, list_folder, read_small};

const FOLDER: &str = "tool-results";

/// The files of the results beside a session.
pub(super) fn files(side_folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let entries = side_folders.iter().flat_map(|side| list_folder(&side.join(FOLDER), &mut vec![]));
    entries.filter(|entry| !entry.is_folder).map(|entry| entry.path)
}

/// Puts each whole result in the place of its preview, where `depth` keeps it and its file is left.
pub(super) fn restore(session: &mut Session, side_folders: &[PathBuf], depth: Depth) {
    let events = session.turns.iter_mut().flat_map(|turn| &mut turn.events);
    for event in events.chain(&mut session.loose_events) {
        if let EventKind::Tool(tool) = &mut event.kind
            && depth.keeps_whole(tool.finished_at)
            && let Some(name) = file_name(tool.output.as_str())
            && let Some(whole) = side_folders.iter().find_map(|side| read(side, name))
        {
            tool.output = depth.keep(tool.finished_at, &whole);
        }
    }
}

/// The name of the file that a result says it was saved to. The rest of that path is not trusted.
fn file_name(output: &str) -> Option<&str> {
    let is_notice =
        output.starts_with("<persisted-output>") || output.starts_with("Error: result (");
    let notice = output.lines().take(2).find(|line| is_notice && line.contains(" saved to"))?;
    let name = notice.rsplit(['/', '\\']).next()?.split_whitespace().next()?.trim_end_matches('.');
    is_safe_id(name).then_some(name)
}

/// A link could lead outside the agent's folders, so none is followed.
fn read(side_folder: &Path, name: &str) -> Option<String> {
    let file = side_folder.join(FOLDER).join(name);
    if file.ancestors().take(2).any(Path::is_symlink) {
        return None;
    }
    Some(String::from_utf8_lossy(&read_small(&file).ok()?).into_owned())
}
