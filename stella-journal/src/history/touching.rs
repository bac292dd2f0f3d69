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
        if !tree.may_have_changed(found, session, &path) {
            return false;
        }
        let session = self.read_at(found, Depth::Outline);
        let is_it =
            |other: String| if is_folder { other.starts_with(&path) } else { other == path };
        if session.own_turns().any(|turn| tree.touched(turn).any(|(_, other)| is_it(other))) {
            return true;
        }
        // An old journal can hold a change that no event tells of.
        matches!(session.file_history, FileHistory::Journal(_))
            && !Files::open(&session, tree).record.revisions(&path).is_empty()
    }
}

impl WorkTree {
    /// Whether a session here can have changed `path`, judged without reading its events.
    /// `session` may have been read at any depth.
    pub(crate) fn may_have_changed(
        &self,
        found: &SessionRef,
        session: &Session,
        path: &str,
    ) -> bool {
        // Records spell other characters in many ways.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let plain = name.split(|c| !is_plain(c)).max_by_key(|run| run.len()).unwrap_or_default();
        let finder = memchr::memmem::Finder::new(plain);
        let in_journal = || {
            let FileHistory::Journal(git_dir) = &session.file_history else { return false };
            let Ok(Some(journal)) = Journal::open(git_dir) else { return false };
            self.in_folder(path).is_some_and(|path| journal.may_have_changed(&session.id, path))
        };
        found.any_raw(|records| finder.find(records).is_some()) || in_journal()
    }
}
