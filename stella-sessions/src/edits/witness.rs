//! What commits say of a file that the records leave in doubt.
//!
//! A commit from before an edit is carried forwards only, and one from after it backwards only. So
//! a proof always takes two of them, or one and a record.

use jiff::Timestamp;

use super::Version;
use super::activity::Hazard;
use super::solve::{Link, Point, advance};
use super::sources::Sources;
use super::staging::Staging;
use super::state::{State, Trust};
use super::timeline::Step;
use crate::model::ToolCall;

/// How many commits on each side of an edit are tried.
const MOST_TRIED: usize = 6;
/// A candidate that so many edits fit is good enough.
const MOST_EDITS: usize = 16;

/// Puts what commits show in the links of the steps that ask for it, where `points` are not proved.
/// Says whether it changed any.
pub(super) fn consult(
    steps: &[Step<'_>],
    links: &mut [Link<'_>],
    points: &[Point],
    sources: &Sources<'_>,
) -> bool {
    let mut state: Option<State> = None;
    let mut changed = false;
    for (index, step) in steps.iter().enumerate() {
        let is_proved = points[index + 1].state.as_ref().is_some_and(State::is_proved);
        let link = match step {
            Step::Earlier(earlier) if !is_proved && leads_to_an_edit(&steps[index..]) => {
                let rest = Rest { steps: &steps[index + 1..], links: &links[index + 1..], sources };
                rest.best(state.as_ref(), earlier.candidates(sources)).map(Link::Earlier)
            }
            Step::Staged(path, staging) if !is_proved => {
                staged(path, staging, state.as_ref(), &points[..index], sources)
            }
            _ => None,
        };
        if let Some(link) = link {
            (links[index], changed) = (link, true);
        }
        state = advance(&links[index], state.as_ref()).state;
    }
    changed
}

/// Whether the turn that these steps start in, or are just ahead of, edits the file.
fn leads_to_an_edit(steps: &[Step<'_>]) -> bool {
    let is_turn_end = |step: &Step<'_>| matches!(step, Step::Hazard(Hazard::BetweenTurns));
    let mut turn = steps[1..].iter().skip_while(|step| is_turn_end(step));
    turn.find(|step| is_turn_end(step) || matches!(step, Step::Edit(_)))
        .is_some_and(|step| !is_turn_end(step))
}

/// A place where the file may have been as some commit has it.
pub(super) struct Earlier {
    pub path: super::sources::Name,
    pub at: Timestamp,
    pub kind: EarlierKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EarlierKind {
    /// The start of a turn.
    Start,
    /// Just before a turn's first edit.
    Edit,
}

impl Earlier {
    /// The versions to try, the likeliest first.
    fn candidates<'s>(&'s self, sources: &'s Sources<'_>) -> impl Iterator<Item = State> {
        let head = sources.head_at(&self.path, self.at);
        let is_open = match self.kind {
            EarlierKind::Start => head.is_none(),
            EarlierKind::Edit => true,
        };
        // The history is not read unless the checked-out commit fails.
        let others = is_open.then_some(()).into_iter().flat_map(|()| {
            let versions = sources.versions(&self.path);
            let (past, future) =
                versions.split_at(versions.partition_point(|v| v.committed_at <= self.at));
            // What a later commit changed was there before, unless a commit in between made it.
            let bases = future.iter().take(MOST_TRIED).filter_map(|version| version.parent.clone());
            let is_old = |commit: &String| {
                let file = sources.committed(commit, &self.path);
                let mut made = future.iter().take(MOST_TRIED);
                !made.any(|version| sources.committed(&version.commit, &self.path) == file)
            };
            let bases = bases.filter(|commit| self.kind == EarlierKind::Edit || is_old(commit));
            let made = past.iter().rev().take(MOST_TRIED).map(|version| version.commit.clone());
            made.chain(bases).chain(sources.starting_commit()).collect::<Vec<_>>()
        });
        // An untracked file is in no commit, so absence shows nothing.
        let states = head
            .into_iter()
            .chain(others)
            .filter_map(|commit| sources.witness(&commit, &self.path));
        let trust = || {
            if sources.may_be_rebased(&self.path, self.at) { Trust::Guess } else { Trust::Carried }
        };
        states.filter(|state| state.bytes.is_some()).map(move |state| state.at_most(trust()))
    }
}

/// How well a state agrees with what follows it, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// So many edits apply to it, and nothing confirms it.
    Edits(usize),
    Confirmed,
}

/// The steps after some point, with their links.
struct Rest<'r, 'a> {
    steps: &'r [Step<'a>],
    links: &'r [Link<'r>],
    sources: &'r Sources<'r>,
}

impl Rest<'_, '_> {
    /// The candidate to go on with, if one fits better than `current`.
    fn best(
        &self,
        current: Option<&State>,
        candidates: impl Iterator<Item = State>,
    ) -> Option<State> {
        let mut fit = current.map_or(Fit::Edits(0), |state| self.fit(state));
        // A commit's bytes are worth more than a guess that fits as well.
        let mut wins_tie =
            current.is_none_or(|state| state.text.min(state.endings) < Trust::Presumed);
        if fit == Fit::Confirmed && !wins_tie {
            return None;
        }
        let mut tried: Vec<State> = current.filter(|_| !wins_tie).into_iter().cloned().collect();
        let mut best = None;
        for candidate in candidates {
            if tried.iter().any(|other| other.same_bytes(&candidate)) {
                continue;
            }
            let found = self.fit(&candidate);
            if found > fit || found == fit && wins_tie && found > Fit::Edits(0) {
                (fit, wins_tie, best) = (found, false, Some(candidate.clone()));
            }
            if found == Fit::Confirmed {
                break;
            }
            tried.push(candidate);
        }
        best
    }

    fn fit(&self, start: &State) -> Fit {
        let (mut state, mut edits) = (start.clone(), 0);
        for (step, link) in self.steps.iter().zip(self.links) {
            match (step, link) {
                (_, Link::Seen(Some(seen))) if seen.text > Trust::Guess => {
                    return if seen.same_text(&state) { Fit::Confirmed } else { Fit::Edits(edits) };
                }
                (Step::Staged(path, staging), _) => {
                    let mut committed = later(path, staging, self.sources);
                    if committed.any(|(file, _)| file.same_text(&state)) {
                        return Fit::Confirmed;
                    }
                }
                // Writing a whole file fits whatever was there.
                (_, Link::Edit(edit)) if !edit.is_to_lines() => return Fit::Edits(edits + 1),
                (_, Link::Edit(_)) => match advance(link, Some(&state)).state {
                    Some(next) if edits < MOST_EDITS => (state, edits) = (next, edits + 1),
                    _ => break,
                },
                _ => {}
            }
        }
        Fit::Edits(edits)
    }
}

/// The file as later commits have it, each with whether the turn itself made the commit. If it made
/// any, only its last one counts.
fn later<'s>(
    path: &'s str,
    staging: &Staging<'_>,
    sources: &'s Sources<'_>,
) -> impl Iterator<Item = (State, bool)> + use<'s> {
    let versions = sources.versions(path);
    let is_own = |version: &&Version| staging.commits.iter().any(|run| made(run, version));
    let own = versions.iter().rfind(is_own);
    let is_late = |version: &&Version| {
        // A rebase gives an old copy a new committer's date, and an amend keeps the old author's.
        let is_amended = version.authored_at.as_second() < staging.edited_at.as_second();
        let staged = if is_amended { version.committed_at } else { version.authored_at };
        !version.made_elsewhere && staged.as_second() >= staging.not_before.as_second()
    };
    let commits: Vec<String> = match own {
        Some(version) => vec![version.commit.clone()],
        None => {
            versions.iter().filter(is_late).take(MOST_TRIED).map(|v| v.commit.clone()).collect()
        }
    };
    let is_own = own.is_some();
    commits.into_iter().filter_map(move |commit| Some((sources.witness(&commit, path)?, is_own)))
}

/// Whether a command made `version`: it said so, as in `[main 4782529] Subject`, or it ran at that
/// second. A copy that a rebase made later is not its work.
fn made((started, tool): &(Timestamp, &ToolCall), version: &Version) -> bool {
    let mut announced = tool.output.as_str().lines().filter_map(|line| {
        line.strip_prefix('[')?.split_once("] ")?.0.rsplit(' ').next().filter(|hex| hex.len() >= 7)
    });
    let second = version.committed_at.as_second();
    let ran_then = |ended: Timestamp| (started.as_second()..=ended.as_second()).contains(&second);
    announced.any(|hex| version.commit.starts_with(hex))
        || !version.made_elsewhere && tool.finished_at.is_some_and(ran_then)
}

/// What later commits show of the file at its staging, where the replay has it as `state`.
fn staged(
    path: &str,
    staging: &Staging<'_>,
    state: Option<&State>,
    earlier: &[Point],
    sources: &Sources<'_>,
) -> Option<Link<'static>> {
    let committed: Vec<(State, bool)> = later(path, staging, sources).collect();
    if let Some(state) = state
        && let Some((file, is_own)) = committed.iter().find(|(file, _)| file.same_text(state))
    {
        let endings = match state.endings {
            Trust::Guess if *is_own && file.endings > Trust::Guess => Trust::Proved,
            Trust::Guess => file.endings,
            _ if file.same_bytes(state) => Trust::Proved,
            _ => return None,
        };
        let proved = State { text: Trust::Proved, endings, ..file.clone() };
        return (staging.proves && state.text > Trust::Guess).then_some(Link::Seen(Some(proved)));
    }
    let (file, is_own) = committed.into_iter().next().filter(|(file, _)| file.bytes.is_some())?;
    // Git may have taken its copy before the last edit.
    let mut versions = earlier.iter().filter(|point| !point.is_from_later).flat_map(|p| &p.state);
    if !staging.proves || versions.any(|version| version.same_text(&file)) {
        return None;
    }
    if is_own { Some(Link::Committed(file)) } else { state.is_none().then_some(Link::Later(file)) }
}
