//! Which turn a commit came out of, and how that is known.

mod activity;
// A symbolic link to the parser of stella-sessions, for builds that do not depend on that crate.
#[cfg(not(feature = "sessions"))]
#[allow(dead_code, unused_imports)]
mod shell;

use std::collections::HashMap;

use gix::objs::Kind;
use jiff::{SignedDuration, Timestamp};
#[cfg(feature = "sessions")]
use stella_sessions::shell;

pub use activity::Activity;

use crate::{Commit, Listing, Repository};

/// How long after a turn a commit can still be linked to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkOptions {
    /// For a commit of files that the turn changed. The default is a day.
    pub same_files_within: SignedDuration,
    /// For a commit with nothing but its time to go by. The default is five minutes.
    pub time_only_within: SignedDuration,
}

impl Default for LinkOptions {
    fn default() -> Self {
        Self {
            same_files_within: SignedDuration::from_hours(24),
            time_only_within: SignedDuration::from_mins(5),
        }
    }
}

/// A commit, and the turns that it came out of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The commit.
    pub commit: Commit,
    /// The paths that it changed.
    pub paths: Vec<Vec<u8>>,
    /// Indices into the activities, at most one for each session. More than one is a tie.
    pub turns: Vec<usize>,
    /// What each of those turns has to show for it.
    pub evidence: Evidence,
}

/// Why a commit is linked to a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Evidence {
    /// The turn made it, and its hash is in a command's output. A hash that was merely printed,
    /// as `git log` prints old ones, does not count.
    HashInOutput,
    /// The turn changed a file that the commit changes, and that no commit had taken since.
    SameFiles,
    /// It was made during the turn or just after.
    TimeOnly,
}

impl Evidence {
    /// Its name in snake case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::HashInOutput => "hash_in_output",
            Self::SameFiles => "same_files",
            Self::TimeOnly => "time_only",
        }
    }
}

/// A turn's claim to a commit, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    JustAfter,
    During,
    SameFiles,
    WhileCommitting,
    WhileCommittingSameFiles,
    HashShown,
    HashAnnounced,
}

impl Claim {
    fn evidence(self) -> Evidence {
        match self {
            Self::JustAfter | Self::During | Self::WhileCommitting => Evidence::TimeOnly,
            Self::SameFiles | Self::WhileCommittingSameFiles => Evidence::SameFiles,
            Self::HashShown | Self::HashAnnounced => Evidence::HashInOutput,
        }
    }
}

impl Repository {
    /// Links this repository's commits to the turns that ran in it, oldest commit first.
    ///
    /// Each commit goes to the turns with the strongest claim, so pass every session's turns even
    /// to ask about one. A turn that was running `git commit` at the time outranks those that
    /// only changed the files. A commit that someone else made and that was fetched is not linked.
    pub fn links(&self, turns: &[Activity], options: &LinkOptions) -> Listing<Link> {
        let Some(since) = self.earliest(turns) else { return Listing::default() };
        let named = turns.iter().flat_map(|turn| &turn.hashes).map(|seen| seen.hex.as_str());
        let mut links = Listing::default();
        let mut taken = Taken::new();
        for commit in self.commits(since, named).report_to(&mut links.problems) {
            if commit.from_elsewhere {
                continue;
            }
            let paths = self.paths(&commit).report_to(&mut links.problems);
            let case = Case { commit: &commit, paths: &paths, taken: &taken, options };
            let best = case.strongest(turns);
            // What an amended commit took, its replacement takes again.
            if commit.reachable {
                let second = commit.authored_at.as_second();
                taken.extend(paths.iter().map(|path| (path.clone(), second)));
            }
            if let Some((claim, turns)) = best {
                links.items.push(Link { commit, paths, turns, evidence: claim.evidence() });
            }
        }
        links
    }

    /// The first turn's start, or the date of a commit that a turn announced and backdated.
    fn earliest(&self, turns: &[Activity]) -> Option<Timestamp> {
        let announced =
            turns.iter().flat_map(|turn| &turn.hashes).filter(|h| h.announced && h.by_git);
        let dates = announced.filter_map(|seen| {
            let commit =
                self.objects.commit(self.objects.resolve(&seen.hex, Kind::Commit)?).ok()?;
            Some(commit.committed_at.as_second())
        });
        Timestamp::from_second(turns.iter().map(|turn| turn.started).chain(dates).min()?).ok()
    }
}

/// For each path, the second of the latest commit so far that changed it.
type Taken = HashMap<Vec<u8>, i64>;

/// One commit, to be weighed against each turn.
struct Case<'a> {
    commit: &'a Commit,
    paths: &'a [Vec<u8>],
    taken: &'a Taken,
    options: &'a LinkOptions,
}

impl Case<'_> {
    /// The strongest claim, and the latest turn of each session that has it.
    fn strongest(&self, turns: &[Activity]) -> Option<(Claim, Vec<usize>)> {
        let claims: Vec<(usize, Claim)> =
            turns.iter().enumerate().filter_map(|(i, turn)| Some((i, self.claim(turn)?))).collect();
        let best = claims.iter().map(|&(_, claim)| claim).max()?;
        let mut tied: Vec<usize> = claims.iter().filter(|c| c.1 == best).map(|c| c.0).collect();
        tied.sort_by_key(|&i| (&turns[i].session, std::cmp::Reverse((turns[i].started, i))));
        tied.dedup_by_key(|i| &turns[*i].session);
        tied.sort_unstable();
        Some((best, tied))
    }

    fn claim(&self, turn: &Activity) -> Option<Claim> {
        self.by_command(turn).or_else(|| self.by_circumstance(turn))
    }

    fn by_command(&self, turn: &Activity) -> Option<Claim> {
        let dates = [self.commit.authored_at, self.commit.committed_at].map(Timestamp::as_second);
        let made_within = |from: i64, to: i64| dates.iter().any(|date| (from..=to).contains(date));
        let by_hash = turn.mentions(self.commit.id).filter_map(|seen| {
            let is_new = made_within(turn.started, seen.second);
            match seen.announced {
                true => (seen.by_git || is_new).then_some(Claim::HashAnnounced),
                false => is_new.then_some(Claim::HashShown),
            }
        });
        by_hash.max().or_else(|| {
            let was_committing = turn.committing.iter().any(|&(from, to)| made_within(from, to));
            was_committing.then(|| {
                match self.paths.iter().any(|path| turn.paths.contains_key(path)) {
                    true => Claim::WhileCommittingSameFiles,
                    false => Claim::WhileCommitting,
                }
            })
        })
    }

    fn by_circumstance(&self, turn: &Activity) -> Option<Claim> {
        let made = self.commit.authored_at.as_second();
        let elsewhere = self.commit.made_in.as_ref().zip(turn.git_dir.as_ref());
        // A commit in the second that a turn starts is the one that the turn starts from.
        if made <= turn.started || elsewhere.is_some_and(|(made_in, ran_in)| made_in != ran_in) {
            return None;
        }
        let delay = SignedDuration::from_secs((made - turn.ended).max(0));
        let still_pending = |path: &Vec<u8>| {
            let is_pending = |&changed: &i64| {
                changed <= made && self.taken.get(path).is_none_or(|&at| at < changed)
            };
            turn.paths.get(path).is_some_and(is_pending)
        };
        if delay <= self.options.same_files_within && self.paths.iter().any(still_pending) {
            Some(Claim::SameFiles)
        } else if delay.is_zero() {
            Some(Claim::During)
        } else {
            (delay <= self.options.time_only_within).then_some(Claim::JustAfter)
        }
    }
}
