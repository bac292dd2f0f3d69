//! Reading turns from an old journal, which has only marks.

use std::collections::{BTreeMap, HashSet};

use super::{ChangeKind, Coverage, FileReport, TurnChanges, TurnReport, undo};
use crate::git::CommitData;
use crate::journal::is_reserved;
use crate::{Change, Error, Journal, Mark, Point, State};

pub(super) fn assign(
    journal: &Journal,
    marks: &[Mark],
    turns: &[TurnReport<'_>],
    problems: &mut Vec<Error>,
) -> Vec<TurnChanges> {
    let mut found = vec![TurnChanges::default(); turns.len()];
    let mut seen = HashSet::new();
    let mut previous: Option<&Mark> = None;
    let mut first_unreported = 0;
    let known = owners(marks, turns);
    for ((mark, owner), known) in marks.iter().zip(guessed(&known, turns)).zip(&known) {
        let base = previous.map(|mark| mark.point);
        let follows_on = previous.map_or(0, |mark| mark.number) == mark.number - 1;
        previous = Some(mark);
        // What a turn with no mark wrote is in the next mark.
        let since = owner.and_then(|owner| turns.get(first_unreported..=owner)).unwrap_or(&[]);
        let interval = Interval::new(journal, base, mark.point, since, problems);
        let changes = interval.changes(&mut seen, problems);
        if let Some(owner) = owner {
            first_unreported = owner + 1;
            let is_sure = follows_on && known.is_some();
            let coverage = if is_sure { Coverage::EditedFiles } else { Coverage::Partial };
            let target = Some(mark.point);
            found[owner] = TurnChanges { changes, snapshots: Vec::new(), base, target, coverage };
        }
    }
    found
}

/// For each mark, the turn that left it.
fn owners(marks: &[Mark], turns: &[TurnReport<'_>]) -> Vec<Option<usize>> {
    let linked = |mark: &Mark| turns.iter().position(|turn| turn.mark == Some(mark.number));
    let links: Option<Vec<usize>> = marks.iter().map(linked).collect();
    if let Some(links) = links.filter(|links| links.is_sorted()) {
        return links.into_iter().map(Some).collect();
    }
    let markable = |from: usize| -> Vec<usize> {
        (from..turns.len()).filter(|&turn| turns[turn].can_be_marked).collect()
    };
    let first_with_tools = turns.iter().position(|turn| turn.ran_tools).unwrap_or(turns.len());
    let count = marks.last().map_or(0, |mark| mark.number as usize);
    let counted = [first_with_tools, 0].map(markable).into_iter().find(|all| all.len() == count);
    if let Some(owners) = counted {
        return marks.iter().map(|mark| Some(owners[mark.number as usize - 1])).collect();
    }
    // The count is off, as it is between a turn's end and its mark. Only time is left, and a mark
    // that repeats a commit has none of its own.
    let candidates = markable(0);
    let mut after = None;
    let by_time = |mark: &Mark| {
        let fits = |&&turn: &&usize| Some(turn) > after && turns[turn].was_running(mark.point.at);
        let mut running = candidates.iter().filter(fits);
        let owner = running.next().copied().filter(|_| running.next().is_none());
        after = owner.or(after);
        owner
    };
    marks.iter().map(by_time).collect()
}

/// `owners`, with each mark that has none given the next turn that is free, so that its changes are
/// shown somewhere.
fn guessed(owners: &[Option<usize>], turns: &[TurnReport<'_>]) -> Vec<Option<usize>> {
    let mut next = 0;
    let guess = |(index, owner): (usize, &Option<usize>)| {
        let taken = owners[index..].iter().flatten().next().map_or(turns.len(), |turn| *turn);
        let owner = owner.or_else(|| (next..taken).find(|&turn| turns[turn].can_be_marked));
        next = owner.map_or(next, |turn| turn + 1);
        owner
    };
    owners.iter().enumerate().map(guess).collect()
}

/// What lies between two marks.
struct Interval<'a> {
    journal: &'a Journal,
    base: Option<Point>,
    target: Point,
    commits: Vec<CommitData>,
    events: BTreeMap<&'a str, Vec<&'a FileReport<'a>>>,
}

impl<'a> Interval<'a> {
    fn new(
        journal: &'a Journal,
        base: Option<Point>,
        target: Point,
        turns: &'a [TurnReport<'a>],
        problems: &mut Vec<Error>,
    ) -> Self {
        let commits = journal.history(Some(target.id), base.map(|base| base.id), problems);
        let mut events: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for event in turns.iter().flat_map(|turn| &turn.files) {
            events.entry(event.path).or_default().push(event);
        }
        Self { journal, base, target, commits, events }
    }

    /// `seen` holds the paths that earlier marks have told of.
    fn changes(&self, seen: &mut HashSet<Vec<u8>>, problems: &mut Vec<Error>) -> Vec<Change> {
        let mut found = self.journal.difference(self.base, self.target);
        problems.append(&mut found.problems);
        let mut changes = found.changes;
        // A mark holds only files that were written, so it cannot show any other being deleted.
        let reported = self.events.iter().filter_map(|(path, events)| {
            (events.last()?.kind == ChangeKind::Deleted).then_some(*path)
        });
        let committed = self.commits.iter().filter_map(|commit| subject(commit, "delete"));
        for path in reported.chain(committed).map(str::as_bytes) {
            let is_new = !seen.contains(path) && changes.iter().all(|change| change.path != path);
            if is_new && !is_reserved(path) && self.journal.file(self.target, path) == Ok(None) {
                let path = path.to_vec();
                changes.push(Change { path, before: State::Absent, after: State::Absent });
            }
        }
        for change in &mut changes {
            if seen.insert(change.path.clone()) && change.before == State::Absent {
                change.before = self.first_state(change);
            }
        }
        Change::net(&changes)
    }

    /// What a file was before the session first wrote it.
    fn first_state(&self, change: &Change) -> State {
        let path = String::from_utf8_lossy(&change.path);
        let events = self.events.get(&*path).map_or(&[][..], Vec::as_slice);
        let created = match events.first() {
            Some(event) => event.kind == ChangeKind::Added,
            None => self
                .commits
                .iter()
                .flat_map(|commit| ["create", "update", "delete"].map(|verb| (commit, verb)))
                .find(|&(commit, verb)| subject(commit, verb) == Some(&path))
                .is_some_and(|(_, verb)| verb == "create"),
        };
        if created {
            return State::Absent;
        }
        let content = change.after.file().map_or(Ok(Vec::new()), |file| self.journal.read(file));
        let mode = change.after.file().map(|file| file.mode).unwrap_or_default();
        let recovered = content.ok().and_then(|content| undo::recover(content, mode, events));
        recovered.map_or(State::Unknown, State::Present)
    }
}

/// The path in a message of the form `stella(AGENT): VERB PATH — REASON`.
fn subject<'a>(commit: &'a CommitData, verb: &str) -> Option<&'a str> {
    let (_agent, said) =
        commit.message.lines().next()?.strip_prefix("stella(")?.split_once("): ")?;
    let rest = said.strip_prefix(verb)?.strip_prefix(' ')?;
    Some(rest.split_once(" — ").map_or(rest, |(path, _reason)| path))
}
