//! What other sessions did to a file after some time.

use std::path::Path;

use jiff::Timestamp;
use stella_sessions::model::{Edit, EditAction, EventKind, FileHistory, FileText, Session, Turn};
use stella_sessions::{SessionRef, map_parallel};

use super::delta::{Delta, Side};
use super::{Files, Loader, WorkTree};

/// The edits that `sessions` made since that time to the file at `path` in the work tree at `top`.
pub(super) fn edits_since(
    loader: &Loader<'_>,
    sessions: &[&SessionRef],
    (top, path): (&Path, &str),
    since: Timestamp,
) -> Vec<(Timestamp, Edit)> {
    let of_session = |found: &&SessionRef| {
        let tree = loader.work_tree(found.workspace.as_deref());
        if found.last_active() <= Some(since) || !loader.may_have_changed(found, &tree, path) {
            return Vec::new();
        }
        let session = loader.read(found);
        if session.file_history == FileHistory::Edits {
            return recorded(&session, &tree, top, path);
        }
        if tree.top() != Some(top) {
            return Vec::new();
        }
        let files = Files::open(loader, &session, tree);
        files.record.revisions(path).into_iter().filter_map(as_edit).collect()
    };
    let edits = map_parallel(sessions, of_session).into_iter().flatten();
    edits.filter(|(at, _)| *at > since).collect()
}

fn recorded(session: &Session, tree: &WorkTree, top: &Path, path: &str) -> Vec<(Timestamp, Edit)> {
    let is_it = |recorded: &Path| {
        tree.place(recorded)
            .is_some_and(|place| place.path == path && tree.top_of(&place).as_deref() == Some(top))
    };
    let edits = session.own_events().filter_map(|event| match &event.kind {
        // What a move replaced or took away cannot be undone.
        EventKind::Edit(edit)
            if edit.moved_to.as_deref().is_some_and(|to| is_it(to) || is_it(&edit.path)) =>
        {
            Some((event.at?, Edit::new(path, EditAction::Opaque)))
        }
        EventKind::Edit(edit) if is_it(&edit.path) => Some((event.at?, (**edit).clone())),
        _ => None,
    });
    edits.collect()
}

/// A change that snapshots show, as an edit that says what was there before it.
fn as_edit((turn, delta): (&Turn, Delta)) -> Option<(Timestamp, Edit)> {
    let text = |side: &Side| Some(FileText::Verbatim(str::from_utf8(side.bytes()?).ok()?.into()));
    let edit = match (&delta.before, text(&delta.after)) {
        (Side::Absent, Some(content)) => Edit::write("", content, Some(false)),
        (before, _) => Edit::new("", EditAction::Opaque).with_before(text(before)),
    };
    Some((turn.span()?.1, edit))
}
