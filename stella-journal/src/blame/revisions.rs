//! Gathering every recorded change to one file, from all of a workspace's sessions.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use stella_sessions::model::{Depth, Fidelity, Turn};
use stella_sessions::{Address, SessionRef, map_parallel};

use super::{Blamer, Writer};
use crate::history::delta::{Author, Delta, Record, Side};
use crate::history::patches::renames;
use crate::history::{ChangeSource, Files, WorkTree};

/// A chain of renames longer than this is not followed to its start.
const MOST_RENAMES: usize = 16;
const PROMPT_CHARS: usize = 240;

/// One turn's change to the file.
#[derive(Debug)]
pub struct Revision {
    pub delta: Delta,
    /// The turn that it was found in.
    pub address: Address,
    /// The turn that made it, unless none did.
    pub author: Option<Writer>,
    /// The top of the work tree where it was made.
    pub top: Option<PathBuf>,
    /// When the turn last changed the file.
    at: Option<Timestamp>,
    renamed_from: Option<String>,
}

impl Revision {
    /// Whether this revision's session had not looked at the file since `other` was made.
    pub fn missed(&self, other: &Self) -> bool {
        let seen = self.delta.seen_at.zip(other.at);
        self.address.session != other.address.session
            && seen.is_some_and(|(seen, made)| seen.as_second() < made.as_second())
    }

    fn order(&self) -> (Option<Timestamp>, &Address) {
        (self.at, &self.address)
    }
}

/// The changes to `path`, oldest first. Before a turn that renamed it, they are those to its old
/// path.
pub fn gather(blamer: &Blamer<'_>, here: &WorkTree, path: &str) -> Vec<Revision> {
    let mut revisions = of_path(blamer, here, path);
    for _ in 0..MOST_RENAMES {
        let Some(rename) = revisions.iter().rposition(|r| r.renamed_from.is_some()) else { break };
        let later = revisions.split_off(rename);
        let old_path = later[0].renamed_from.as_deref().unwrap_or_default();
        revisions = of_path(blamer, here, old_path);
        revisions.retain(|revision| revision.order() < later[0].order());
        revisions.retain(|revision| revision.address != later[0].address);
        let followed = |revision| Revision { renamed_from: None, ..revision };
        revisions.extend(later.into_iter().map(followed));
    }
    revisions
}

fn of_path(blamer: &Blamer<'_>, here: &WorkTree, path: &str) -> Vec<Revision> {
    let Blamer { loader, sessions, keep, progress } = blamer;
    let in_session = |found: &SessionRef| {
        let tree = loader.work_tree(found.workspace.as_deref());
        // Another workspace's file of the same name is not this one.
        if loader.workspace.is_none() && tree.top() != here.top() {
            return Vec::new();
        }
        let totals = loader.read_at(found, Depth::Totals);
        if !keep(&totals) || !tree.may_have_changed(found, &totals, path) {
            return Vec::new();
        }
        of_session(&Files::open(&loader.read(found), tree), path)
    };
    let done = AtomicUsize::new(0);
    let found = map_parallel(sessions, |found| {
        let revisions = in_session(found);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, sessions.len());
        revisions
    });
    let mut revisions: Vec<_> = found.into_iter().flatten().collect();
    revisions.sort_by(|a, b| a.order().cmp(&b.order()));
    revisions
}

fn of_session(files: &Files<'_>, path: &str) -> Vec<Revision> {
    let (session, tree) = (files.session, files.work_tree());
    let mut found = files.record.revisions(path);
    found.extend(unrecorded(files, path, &found));
    found.sort_by_key(|(turn, _)| turn.number);
    let mut latest = None;
    let revision = |(turn, mut delta): (&Turn, Delta)| {
        let author = match delta.author {
            Author::Turn | Author::Presumed => Some(turn),
            Author::Earlier(number) => session.turn(number),
            Author::Other => None,
        };
        let source =
            matches!(delta.before, Side::Absent).then(|| source(&*files.record, turn, path));
        let renamed_from = source.flatten().map(|old| {
            delta.before = old.before;
            String::from_utf8_lossy(&old.path).into_owned()
        });
        if delta.author == Author::Presumed {
            delta.fidelity = delta.fidelity.min(Fidelity::Approximate);
        }
        // A change that is not exact can take in another session's from within its turn.
        if delta.fidelity != Fidelity::Exact {
            delta.seen_at = delta.seen_at.or(turn.started_at);
        }
        // Whatever the clock did, a session's turns are in order.
        latest = latest.max(tree.last_touched(turn, path).or(turn.finished_at).or(turn.started_at));
        Revision {
            delta,
            address: Address::turn(&session.id, turn.number),
            author: author.map(|turn| Writer {
                address: Address::turn(&session.id, turn.number),
                agent: session.agent.name,
                started_at: turn.started_at,
                prompt: turn.prompt.headline(PROMPT_CHARS),
            }),
            top: tree.top().map(Path::to_owned),
            at: latest,
            renamed_from,
        }
    };
    found.into_iter().map(revision).collect()
}

/// The turns whose tools edited the file, but whose changes were not kept.
fn unrecorded<'a>(
    files: &Files<'a>,
    path: &str,
    found: &[(&Turn, Delta)],
) -> Vec<(&'a Turn, Delta)> {
    let credited = |(turn, delta): &(&Turn, Delta)| match delta.author {
        Author::Earlier(number) => [turn.number, number],
        _ => [turn.number; 2],
    };
    let known: std::collections::HashSet<u32> = found.iter().flat_map(credited).collect();
    let lost = |turn: &'a Turn| {
        let touched = !known.contains(&turn.number)
            && files.work_tree().touched(turn).any(|(_, p)| p == path);
        let changes =
            touched.then(|| files.record.deltas(std::slice::from_ref(turn), &|_| false))?;
        // A replay knows of every edit, so there an edit that it leaves out had no net effect.
        let reason = changes.gaps.into_iter().next();
        (reason.is_some() && changes.source != Some(ChangeSource::Edits))
            .then(|| (turn, Delta { reason, ..Delta::default() }))
    };
    files.session.own_turns().filter_map(lost).collect()
}

/// The deletion in `turn` that the new file at `path` is a rename of.
fn source(record: &dyn Record, turn: &Turn, path: &str) -> Option<Delta> {
    let mut files = record.deltas(std::slice::from_ref(turn), &|_| true).files;
    let added = files.iter().position(|delta| delta.path == path.as_bytes())?;
    let deleted = *renames(&files).get(&added)?;
    Some(files.swap_remove(deleted))
}
