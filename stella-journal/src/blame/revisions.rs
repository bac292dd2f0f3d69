//! Gathering every recorded change to one file, from all of a workspace's sessions.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use gix_object::Kind;
use jiff::Timestamp;
use stella_sessions::model::{Fidelity, FileHistory, Turn};
use stella_sessions::{Address, SessionRef, map_parallel};

use super::moves::moved_from;
use super::{Blamer, Writer};
use crate::history::delta::{Author, Delta, Record, Side};
use crate::history::patches::renames;
use crate::history::touching::mentions;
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

/// The changes to `path`, oldest first. Before it was moved, they are those to its old path.
pub fn gather(
    blamer: &Blamer<'_>,
    here: &WorkTree,
    path: &str,
    others: &[&SessionRef],
) -> Vec<Revision> {
    let repository = here.repository();
    let (mut path, mut until) = (path.to_owned(), Timestamp::MAX);
    let mut revisions = of_path(blamer, here, &path, others);
    // Those that came after the oldest move so far.
    let mut later = Vec::new();
    for _ in 0..MOST_RENAMES {
        if let Some(rename) = revisions.iter().rposition(|r| r.renamed_from.is_some()) {
            later.splice(..0, revisions.split_off(rename));
            let moved: &Revision = &later[0];
            (path, until) =
                (moved.renamed_from.clone().unwrap_or_default(), moved.at.unwrap_or(until));
            revisions = of_path(blamer, here, &path, others);
            revisions.retain(|revision| {
                revision.order() < moved.order() && revision.address != moved.address
            });
        } else if let Some(moved) =
            repository.as_ref().and_then(|git| moved_from(here, git, &path, until))
        {
            later.splice(..0, revisions);
            (path, until) = moved;
            revisions = of_path(blamer, here, &path, others);
            revisions.retain(|revision| {
                revision.at.is_some_and(|at| at.as_second() <= until.as_second())
            });
        } else {
            break;
        }
    }
    revisions.extend(later);
    revisions
}

/// The sessions among `all`, besides the blamer's own, that may have changed the file.
pub fn among_others<'s>(
    blamer: &Blamer<'_>,
    here: &WorkTree,
    path: &str,
    all: &'s [SessionRef],
) -> Vec<&'s SessionRef> {
    let own: HashSet<_> =
        blamer.sessions.iter().map(|found| (found.agent.name, &found.id)).collect();
    let others: Vec<_> =
        all.iter().filter(|found| !own.contains(&(found.agent.name, &found.id))).collect();
    let counts = map_parallel(&others, |found| view(blamer, here, found, path, false).is_some());
    others.iter().zip(counts).filter_map(|(found, counts)| counts.then_some(*found)).collect()
}

/// The work tree by which to count the paths of a session, if it may have changed the file here.
/// `is_in_scope` says that it was found in this workspace.
fn view(
    blamer: &Blamer<'_>,
    here: &WorkTree,
    found: &SessionRef,
    path: &str,
    is_in_scope: bool,
) -> Option<WorkTree> {
    let tree = blamer.loader.work_tree(found.workspace.as_deref());
    let is_gone = tree.top().is_none_or(|top| !top.exists());
    if tree.top() == here.top() || tree.project() == here.project() || is_in_scope && is_gone {
        return Some(tree);
    }
    if !mentions(found, path) {
        return None;
    }
    if is_another_checkout(here, &tree, found) {
        return Some(tree);
    }
    // Another workspace's file of the same name is not this one.
    let project = here.project()?.file_name()?.to_string_lossy();
    mentions(found, &project).then_some(here.visited_from(found.workspace.as_deref()?))
}

/// Whether a commit that the session worked on is one of this project's.
fn is_another_checkout(here: &WorkTree, tree: &WorkTree, found: &SessionRef) -> bool {
    let recorded = found.checkout.as_ref().and_then(|checkout| checkout.commit.clone());
    let checked_out = || {
        let repository = tree.repository_quietly()?;
        Some(tree.logs.head_at(&repository, found.last_active()?)?.to_string())
    };
    let Some(commit) = recorded.or_else(checked_out) else { return false };
    here.repository().is_some_and(|ours| ours.objects.resolve(&commit, Kind::Commit).is_some())
}

fn of_path(
    blamer: &Blamer<'_>,
    here: &WorkTree,
    path: &str,
    others: &[&SessionRef],
) -> Vec<Revision> {
    let Blamer { loader, keep, progress, .. } = blamer;
    let in_session = |found: &SessionRef, is_in_scope| {
        let tree = view(blamer, here, found, path, is_in_scope)?;
        let session = loader.may_have_changed(found, &tree, path).then(|| loader.read(found))?;
        // Snapshots are of the session's own work tree.
        let is_in_view = !tree.is_visited()
            || !matches!(session.file_history, FileHistory::Journal(_) | FileHistory::Snapshots(_));
        (is_in_view && keep(&session))
            .then(|| of_session(&Files::open(loader, &session, tree), path))
    };
    let own = blamer.sessions.iter().map(|found| (found, loader.workspace.is_some()));
    let sessions: Vec<_> = own.chain(others.iter().map(|found| (*found, false))).collect();
    let done = AtomicUsize::new(0);
    let found = map_parallel(&sessions, |&(found, is_in_scope)| {
        let revisions = in_session(found, is_in_scope);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, sessions.len());
        revisions
    });
    let mut revisions: Vec<_> = found.into_iter().flatten().flatten().collect();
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
        let top = match &delta.worktree {
            Some(top) => Some(tree.locate(top)),
            None => tree.top().map(PathBuf::from),
        };
        Revision {
            delta,
            address: Address::turn(&session.id, turn.number),
            author: author.map(|turn| Writer {
                address: Address::turn(&session.id, turn.number),
                agent: session.agent.name,
                started_at: turn.started_at,
                prompt: turn.prompt.headline(PROMPT_CHARS),
            }),
            top,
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
    let known: HashSet<u32> = found.iter().flat_map(credited).collect();
    let lost = |turn: &'a Turn| {
        let touched = !known.contains(&turn.number)
            && files.work_tree().touched(turn).any(|(_, p)| p == path);
        let changes =
            touched.then(|| files.record.deltas(std::slice::from_ref(turn), &|_| false))?;
        // A replay knows of every edit, so there an edit that it leaves out had no net effect.
        let reason = changes.gaps.into_iter().next();
        (reason.is_some() && changes.source.is_none_or(|source| source == ChangeSource::Journal))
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
