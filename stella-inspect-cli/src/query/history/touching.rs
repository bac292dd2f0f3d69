//! Whether a session changed a file, found out as cheaply as it can be.

use stella_sessions::SessionRef;
use stella_sessions::model::{Depth, FileHistory, Session};

use super::{Place, open};
use crate::query::Request;

/// Whether a session can have changed `path`, judged without reading its events. `session` may
/// have been read at any depth.
pub fn may_have_changed(found: &SessionRef, session: &Session, place: &Place, path: &str) -> bool {
    // Records spell other characters in many ways.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let plain = name.split(|c| !is_plain(c)).max_by_key(|run| run.len()).unwrap_or_default();
    let finder = memchr::memmem::Finder::new(plain);
    let in_journal = || {
        let FileHistory::Journal(git_dir) = &session.file_history else { return false };
        let Ok(Some(journal)) = stella_journal::Journal::open(git_dir) else { return false };
        place.in_folder(path).is_some_and(|path| journal.may_have_changed(&session.id, path))
    };
    found.any_raw(|records| finder.find(records).is_some()) || in_journal()
}

/// Whether one of a session's own turns changed the file at `typed`, or with a closing `/` a file
/// in that folder. `totals` may have been read at any depth.
pub fn touches(request: &Request<'_>, found: &SessionRef, totals: &Session, typed: &str) -> bool {
    let place = Place::of(request, totals.workspace.as_deref());
    let Ok(mut path) = place.typed(request, typed) else { return false };
    let is_folder = typed.ends_with('/') || path.is_empty();
    if is_folder && !path.is_empty() {
        path.push('/');
    }
    if !may_have_changed(found, totals, &place, &path) {
        return false;
    }
    let session = request.read(found, Depth::Outline);
    let is_it = |other: String| if is_folder { other.starts_with(&path) } else { other == path };
    // An old journal can hold a change that no event tells of.
    let journalled = || {
        matches!(session.file_history, FileHistory::Journal(_))
            && !open(request, &session, &place).revisions(&path).is_empty()
    };
    session.own_turns().any(|turn| place.touched(turn).any(|(_, other)| is_it(other)))
        || journalled()
}
