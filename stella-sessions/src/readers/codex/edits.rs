//! What patches did to files: from Codex's report where there is one, else from the patch itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use stella_diff::Op;

use crate::edits::patch::{ADD, DELETE, END, MOVE, UPDATE};
use crate::model::{Depth, Edit, EditAction, FileText, Text};
use crate::records::scan::Raw;

const BEGIN: &str = "*** Begin Patch";

/// How the patch tool's output starts when it changed the files.
pub(super) const APPLIED: &str = "Success";

#[derive(Deserialize)]
struct Change {
    #[serde(default)]
    r#type: String,
    content: Option<String>,
    unified_diff: Option<String>,
    move_path: Option<PathBuf>,
}

fn by_path(changes: Raw<'_>) -> BTreeMap<PathBuf, Change> {
    changes.parse().unwrap_or_default()
}

/// The `changes` of a report in the form of a patch, for a call whose own patch is not recorded.
pub(super) fn as_patch(changes: Raw<'_>) -> String {
    let mut lines = vec![BEGIN.to_owned()];
    for (path, change) in by_path(changes) {
        let (verb, added) = match change.r#type.as_str() {
            "add" => (ADD, change.content.unwrap_or_default()),
            "delete" => (DELETE, String::new()),
            _ => (UPDATE, String::new()),
        };
        lines.push(format!("{verb}{}", path.display()));
        lines.extend(change.move_path.map(|to| format!("{MOVE}{}", to.display())));
        lines.extend(added.lines().map(|line| format!("+{line}")));
        lines.extend(change.unified_diff.iter().flat_map(|diff| diff.lines()).map(str::to_owned));
    }
    lines.push(END.to_owned());
    lines.join("\n")
}

/// The edits in the `changes` of a report, in the order of their paths.
pub(super) fn reported(changes: Raw<'_>, depth: Depth, at: Option<Timestamp>) -> Vec<Edit> {
    let edits = by_path(changes).into_iter().map(|(path, change)| {
        let content = change.content.map(|content| depth.keep(at, &content));
        let (action, before) = match (change.r#type.as_str(), content, change.unified_diff) {
            ("add", Some(content), _) => (write(content), None),
            ("delete", content, _) => (EditAction::Delete, content.map(FileText::Verbatim)),
            ("update", _, Some(diff)) => {
                // Some versions close the diff of a move with a line of prose.
                let moved = change.move_path.as_ref().and_then(|_| diff.rfind("\n\nMoved to: "));
                let hunks = depth.keep(at, &diff[..moved.unwrap_or(diff.len())]);
                let before = whole_file_in(hunks.as_str()).filter(|_| hunks.is_whole());
                let before = before.map(|text| FileText::Verbatim(depth.keep(at, &text)));
                (EditAction::Hunks { hunks }, before)
            }
            _ => (EditAction::Opaque, None),
        };
        Edit { before, moved_to: change.move_path, ..Edit::new(path, action) }
    });
    edits.collect()
}

/// The old file, if `hunks` show all of it. They have a line of context wherever there is one to
/// give, so a hunk that ends in a change ends with the file.
fn whole_file_in(hunks: &str) -> Option<String> {
    let diff = stella_diff::parse_hunks(hunks).ok()?;
    let [hunk] = diff.hunks.as_slice() else { return None };
    let reaches_end = hunk.lines.last()?.op != Op::Equal;
    let old = hunk.lines.iter().filter(|line| line.op != Op::Add).map(|line| line.text);
    (hunk.old_start == 1 && hunk.old_count > 0 && reaches_end).then(|| old.collect())
}

/// Adding a file and overwriting one are recorded alike.
fn write(content: Text) -> EditAction {
    EditAction::Write { content: FileText::Verbatim(content), existed: None }
}

/// The edits that `patch` asks for, with its paths taken from `folder`.
pub(super) fn asked(patch: &str, folder: &Path, depth: Depth, at: Option<Timestamp>) -> Vec<Edit> {
    Edit::from_apply_patch(patch, folder, depth, at)
}

/// The files that `patch` names, one to a line.
pub(super) fn paths_in(patch: &str) -> String {
    Edit::paths_in_apply_patch(patch)
}

/// The patch in a shell command that does nothing but apply it, and the folder that the command
/// enters first.
pub(super) fn sent_through_shell(command: &str) -> Option<(&str, &str)> {
    let (start, end) = (command.find(BEGIN)?, command.rfind(END)? + END.len());
    let (folder, call) = match command[..start].trim().strip_prefix("cd ") {
        Some(rest) => rest.split_once("&&")?,
        None => ("", &command[..start]),
    };
    let redirection = call.trim().strip_prefix("apply_patch")?;
    let marker = redirection.trim_matches([' ', '<', '-', '\'', '"']);
    let folder = folder.trim().trim_matches(['\'', '"']);
    (command[end..].trim() == marker).then_some((command.get(start..end)?, folder))
}
