//! Whether a session changed a file, found out as cheaply as it can be.

use std::path::Path;

use stella_sessions::SessionRef;
use stella_sessions::model::{Depth, FileHistory, Session};

use super::{Files, Loader, WorkTree};
use crate::Journal;

impl Loader<'_> {
    /// Whether one of a session's own turns changed the file at `typed`, or with a closing `/` a
    /// file in that folder. A change that was undone counts.
    ///
    /// `session` is `found` read at any depth. `typed` is [resolved](WorkTree::resolve) from the
    /// `current` folder.
    pub fn touches(
        &self,
        found: &SessionRef,
        session: &Session,
        current: &Path,
        typed: &str,
    ) -> bool {
        let tree = self.work_tree(session.workspace.as_deref());
        let Ok(mut path) = tree.resolve(current, typed) else { return false };
        let is_folder = typed.ends_with('/') || path.is_empty();
        if is_folder && !path.is_empty() {
            path.push('/');
        }
        if !mentions(found, &path) && !tree.may_have_snapshot(session, &path) {
            return false;
        }
        let session = self.read_at(found, Depth::Outline);
        let is_it =
            |other: String| if is_folder { other.starts_with(&path) } else { other == path };
        if session.own_turns().any(|turn| tree.touched(turn).any(|(_, other)| is_it(other))) {
            return true;
        }
        match session.file_history {
            // An old journal can hold a change that no event tells of.
            FileHistory::Journal(_) => {
                !Files::open(self, &session, tree).record.revisions(&path).is_empty()
            }
            FileHistory::Snapshots(_) => {
                let files = Files::open(self, &session, tree);
                let wanted = |other: &[u8]| is_it(String::from_utf8_lossy(other).into_owned());
                let changes = |turn| files.record.deltas(std::slice::from_ref(turn), &wanted).files;
                session.own_turns().any(|turn| !changes(turn).is_empty())
            }
            _ => false,
        }
    }

    /// Whether a session in `tree` can have changed `path`, judged without reading its events.
    pub(crate) fn may_have_changed(&self, found: &SessionRef, tree: &WorkTree, path: &str) -> bool {
        mentions(found, path) || tree.may_have_snapshot(&self.read_at(found, Depth::Totals), path)
    }
}

/// Whether a session's raw records may hold the last part of `path`.
pub(crate) fn mentions(found: &SessionRef, path: &str) -> bool {
    // Records spell other characters in many ways.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let plain = name.split(|c| !is_plain(c)).max_by_key(|run| run.len()).unwrap_or_default();
    let finder = memchr::memmem::Finder::new(plain);
    found.any_raw(|records| finder.find(records).is_some())
}

impl WorkTree {
    /// Whether the snapshots of a session here can show a change to `path` that its records do not
    /// name. `session` may have been read at any depth.
    fn may_have_snapshot(&self, session: &Session, path: &str) -> bool {
        let FileHistory::Journal(git_dir) = &session.file_history else {
            return matches!(session.file_history, FileHistory::Snapshots(_));
        };
        let Ok(Some(journal)) = Journal::open(git_dir) else { return false };
        self.in_folder(path).is_some_and(|path| journal.may_have_changed(&session.id, path))
    }
}
