//! The history of a session whose agent keeps a journal of snapshots.

mod authorship;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use stella_sessions::model::{ChangeKind, EventKind, Fidelity, FileChange, Session, Trigger, Turn};

use self::authorship::{author, edited_by, gap, ran_to_its_end};
use super::delta::{Author, Blob, Delta, Deltas, Later, Record, Side, Wanted, has_checked_out};
use super::delta::{BETWEEN_TURNS, NOT_ITS_OWN};
use super::{ChangeSource, FileAt, WorkTree};
use crate::{Change, Coverage, ErrorKind, FileReport, Journal, State, TurnChanges, TurnReport};

const DAMAGED: &str = "The journal's copy of it is damaged.";
const NO_EARLIER: &str = "The journal does not hold its earlier content.";
const UNDONE: &str =
    "Its earlier content is rebuilt by undoing the reported patch, which nothing confirms.";
const MISMATCHED: &str = "The journal and the turn's own reports disagree on what it changed.";
const PRESUMED: &str = "No tool of the turn names it, so it may have changed before the turn.";
const ALSO_A_COMMAND: &str = "A command changed it too, and that is included.";
const CHECKED_OUT: &str = "Git brought in lines from other commits during the turn.";

pub struct Journalled<'a> {
    session: &'a Session,
    tree: WorkTree,
    journal: Journal,
    /// One for each of the session's turns.
    timeline: Vec<TurnChanges>,
}

impl<'a> Journalled<'a> {
    pub fn new(session: &'a Session, tree: WorkTree, journal: Journal) -> Self {
        let reports: Vec<_> = session.turns.iter().map(turn_report).collect();
        let timeline = journal.timeline(&session.id, &reports);
        timeline.problems.into_iter().for_each(|error| tree.problems.add(error));
        Self { session, tree, journal, timeline: timeline.items }
    }

    fn of(&self, turn: &Turn) -> &TurnChanges {
        &self.timeline[turn.number as usize - 1]
    }

    fn side(&self, state: &State) -> Side {
        let file = match state {
            State::Present(file) => file,
            State::Absent => return Side::Absent,
            State::Unknown => return Side::Unknown,
        };
        let read = self.journal.read(file);
        let is_known = read.as_ref().err().is_none_or(|error| error.kind == ErrorKind::TooLarge);
        let content = read.map_err(|error| self.tree.problems.add(error)).ok();
        let id = file.exact.then(|| file.id.to_string());
        let blob = Blob { content: content.map(Into::into), mode: file.mode, id };
        if is_known { Side::Present(blob) } else { Side::Unknown }
    }

    /// A change with its contents.
    fn delta(&self, change: &Change) -> Delta {
        let (before, after) = (self.side(&change.before), self.side(&change.after));
        let (fidelity, reason) = match (&before, &after, &change.before) {
            (_, Side::Unknown, _) | (Side::Unknown, _, State::Present(_)) => {
                (Fidelity::Unknown, Some(DAMAGED))
            }
            (Side::Unknown, ..) => (Fidelity::Unknown, Some(NO_EARLIER)),
            (.., State::Present(file)) if !file.exact => (Fidelity::Approximate, Some(UNDONE)),
            _ => (Fidelity::Exact, None),
        };
        let (path, reason) = (self.tree.at_top(&change.path), reason.map(str::to_owned));
        Delta { path, before, after, fidelity, reason, ..Delta::default() }
    }

    /// A change of one turn, with what that turn says of it.
    fn turn_delta(&self, turn: &Turn, change: &Change) -> Delta {
        let mut delta = self.delta(change);
        let found = self.of(turn);
        let previous = self.session.turn(turn.number - 1).and_then(|turn| turn.finished_at);
        delta.seen_at = found.base.map(|base| base.at).max(previous);
        let path = String::from_utf8_lossy(&change.path);
        delta.author = match author(turn, &path, self.unrecorded_before(turn)) {
            Author::Presumed if was_just_seen(turn, &delta) => Author::Turn,
            author => author,
        };
        if delta.fidelity == Fidelity::Exact && is_mismatched(found) {
            (delta.fidelity, delta.reason) = (Fidelity::Approximate, Some(MISMATCHED.to_owned()));
        }
        delta.reason = delta.reason.or(match delta.author {
            Author::Turn => None,
            Author::Presumed => Some(PRESUMED.to_owned()),
            Author::Earlier(number) => Some(format!("Turn {number} made this change.")),
            Author::Other => Some(NOT_ITS_OWN.to_owned()),
        });
        delta
    }

    /// The turns whose changes land in `turn` for want of a record of their own, latest first.
    fn unrecorded_before(&self, turn: &Turn) -> impl Iterator<Item = &Turn> {
        let left_nothing = |turn: &&Turn| {
            let found = self.of(turn);
            found.snapshots.is_empty() && found.coverage != Coverage::EditedFiles
        };
        let earlier = self.session.turns[..turn.number as usize - 1].iter().rev();
        earlier.take_while(left_nothing).filter(|turn| gap(turn, self.of(turn)).is_some())
    }

    fn net_deltas(&self, turns: &[Turn], wanted: impl Fn(&&Change) -> bool) -> Vec<Delta> {
        let all = || turns.iter().flat_map(|turn| &self.of(turn).changes).filter(&wanted);
        let mut latest = HashMap::new();
        let mut reasons = HashMap::new();
        for change in all() {
            if latest.insert(&change.path, &change.after).is_some_and(|was| *was != change.before) {
                reasons.insert(&change.path, BETWEEN_TURNS);
            }
        }
        let noted = |change: &Change| {
            let delta = self.delta(change);
            let note = reasons.get(&change.path).map(|&note| note.to_owned());
            Delta { reason: delta.reason.or(note), ..delta }
        };
        Change::net(all()).iter().map(noted).collect()
    }

    /// One sentence for each cause, naming the turns that it applies to.
    fn gaps(&self, turns: &[Turn]) -> Vec<String> {
        const MOST_NAMED: usize = 8;

        let mut causes: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for turn in turns {
            if let Some(why) = gap(turn, self.of(turn)) {
                causes.entry(why).or_default().push(turn.number.to_string());
            }
        }
        let sentence = |(why, numbers): (&str, Vec<String>)| match numbers.len() {
            1 => format!("Turn {} {why}.", numbers[0]),
            2..=MOST_NAMED => format!("Each of turns {} {why}.", numbers.join(", ")),
            count => format!("Each of {count} turns {why}."),
        };
        causes.into_iter().map(sentence).collect()
    }

    /// An old journal holds a file from its first change on, and that change tells of it before.
    fn marked_state(&self, turn: &Turn, path: &str) -> Option<(&State, bool)> {
        let (past, future) = self.timeline.split_at(turn.number as usize);
        let now = change_to(self.of(turn), path).map(|change| (&change.after, true));
        let earlier = || past.iter().rev().find_map(|turn| change_to(turn, path));
        let later = || future.iter().find_map(|turn| change_to(turn, path));
        now.or_else(|| Some((&earlier()?.after, false))).or_else(|| Some((&later()?.before, false)))
    }
}

impl Record for Journalled<'_> {
    fn deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas {
        let wanted = |change: &&Change| wanted(&self.tree.at_top(&change.path));
        let files = match turns {
            [turn] => {
                let changes = self.of(turn).changes.iter().filter(wanted);
                changes.map(|change| self.turn_delta(turn, change)).collect()
            }
            _ => self.net_deltas(turns, wanted),
        };
        Deltas { source: Some(ChangeSource::Journal), files, gaps: self.gaps(turns) }
    }

    fn tool_deltas(&self, turns: &[Turn], wanted: Wanted<'_>) -> Deltas {
        let mut deltas = self.deltas(turns, wanted);
        deltas.files.retain_mut(|delta| {
            let path = String::from_utf8_lossy(&delta.path).into_owned();
            let path = self.tree.in_folder(&path).unwrap_or_default();
            let changers = || turns.iter().flat_map(|turn| edited_by(turn, path));
            if !changers().all(|is_edit| is_edit) {
                delta.fidelity = delta.fidelity.min(Fidelity::Approximate);
                delta.reason = Some(ALSO_A_COMMAND.to_owned());
            }
            // An old journal holds only what editing tools wrote.
            changers().next().is_none() || changers().any(|is_edit| is_edit)
        });
        deltas
    }

    fn file_after(&self, turn: &Turn, path: &str, _: Later<'_>) -> FileAt {
        let Some(path) = self.tree.in_folder(path) else {
            return FileAt::unknown("It lies outside the folder that the session journalled.");
        };
        let found = self.of(turn);
        let mut doubt = gap(turn, found).map(|why| format!("Turn {} {why}.", turn.number));
        let is_marked = found.coverage == Coverage::EditedFiles;
        let state = match found.target.filter(|_| !is_marked).map(|at| self.journal.file(at, path))
        {
            Some(Ok(file)) => State::from(file),
            Some(Err(error)) => {
                self.tree.problems.add(error);
                return FileAt::unknown(DAMAGED);
            }
            None => match self.marked_state(turn, path) {
                None | Some((State::Unknown, _)) => {
                    return FileAt::unknown("The journal does not hold the file as of that turn.");
                }
                Some((state, is_of_this_turn)) => {
                    let carried = "It is carried over from another turn that wrote it.";
                    doubt = doubt.or((!is_of_this_turn).then(|| carried.to_owned()));
                    state.clone()
                }
            },
        };
        match self.side(&state) {
            Side::Unknown => FileAt::unknown(DAMAGED),
            side if doubt.is_some() => FileAt::new(side, Fidelity::Approximate, doubt),
            side => FileAt::new(side, Fidelity::Exact, None),
        }
    }

    fn revisions(&self, path: &str) -> Vec<(&Turn, Delta)> {
        let Some(path) = self.tree.in_folder(path) else { return Vec::new() };
        let revision = |turn| {
            let mut delta = self.turn_delta(turn, change_to(self.of(turn), path)?);
            if has_checked_out(turn) && edited_by(turn, path).any(|is_edit| !is_edit) {
                let is_edited = edited_by(turn, path).any(|is_edit| is_edit);
                delta.author = if is_edited { Author::Presumed } else { Author::Other };
                delta.reason = Some(CHECKED_OUT.to_owned());
            }
            Some((turn, delta))
        };
        self.session.own_turns().filter_map(revision).collect()
    }
}

fn change_to<'a>(turn: &'a TurnChanges, path: &str) -> Option<&'a Change> {
    let index = turn.changes.binary_search_by(|change| change.path[..].cmp(path.as_bytes()));
    turn.changes.get(index.ok()?)
}

/// Whether the session last looked at the file as the turn began, as a one-shot run does.
fn was_just_seen(turn: &Turn, delta: &Delta) -> bool {
    let times = delta.seen_at.zip(turn.started_at);
    times.is_some_and(|(seen, started)| started.as_second() - seen.as_second() <= 1)
}

/// Whether a turn is partial for any reason but a damaged tree, which costs only its own files.
fn is_mismatched(turn: &TurnChanges) -> bool {
    turn.coverage == Coverage::Partial && turn.changes.iter().all(|c| c.after != State::Unknown)
}

/// Whether the session is from before snapshots, and has patches that its outline cuts.
pub fn needs_whole_patches(git_dir: &Path, outline: &Session) -> bool {
    let mut patches = outline.turns.iter().flat_map(file_changes).flat_map(|change| &change.patch);
    let is_old = |journal: Journal| journal.snapshots(&outline.id).items.is_empty();
    patches.any(|patch| !patch.is_whole())
        && Journal::open(git_dir).ok().flatten().is_some_and(is_old)
}

fn file_changes(turn: &Turn) -> impl Iterator<Item = &FileChange> {
    turn.events.iter().filter_map(|event| match &event.kind {
        EventKind::FileChange(change) => Some(&**change),
        _ => None,
    })
}

fn turn_report(turn: &Turn) -> TurnReport<'_> {
    let is_lane = turn.trigger == Trigger::Lane;
    TurnReport {
        files: file_changes(turn).map(file_report).collect(),
        mark: turn.journal_turn,
        span: turn.span(),
        can_be_marked: !is_lane && ran_to_its_end(turn),
        ran_tools: !is_lane && turn.tools().next().is_some(),
    }
}

fn file_report(change: &FileChange) -> FileReport<'_> {
    let kind = match change.kind {
        ChangeKind::Added => crate::ChangeKind::Added,
        ChangeKind::Deleted => crate::ChangeKind::Deleted,
        _ => crate::ChangeKind::Modified,
    };
    let mut report = FileReport::new(&change.path, kind);
    report.blobs = change.blobs.as_ref().map(|(old, new)| (old.as_str(), new.as_str()));
    report.patch =
        change.patch.as_ref().filter(|patch| patch.is_whole()).map(|patch| patch.as_str());
    report.line_counts = change.added.zip(change.removed);
    report
}
