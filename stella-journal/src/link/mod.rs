//! Which turn a commit came out of, and how that is known.

mod activity;
mod claim;
mod commands;
mod lines;
mod people;
// A symbolic link to the parser of stella-sessions, for builds that do not depend on that crate.
#[cfg(not(feature = "sessions"))]
#[allow(dead_code, unused_imports)]
mod shell;
mod turns;

use std::collections::{BTreeSet, HashMap};

use gix_object::Kind;
use jiff::{SignedDuration, Timestamp};
#[cfg(feature = "sessions")]
use stella_sessions::shell;

pub use activity::Activity;

use crate::{Commit, Listing, Repository};
use claim::{Case, EarlierForm};
use lines::Written;
use people::Users;
use turns::Turns;

/// How long after a turn a commit can still be linked to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkOptions {
    /// For a commit of lines that the turn wrote. The default is two weeks.
    pub same_lines_within: SignedDuration,
    /// For a commit of files that the turn changed. The default is a day.
    pub same_files_within: SignedDuration,
    /// For a commit with nothing but its time to go by. The default is five minutes.
    pub time_only_within: SignedDuration,
}

impl Default for LinkOptions {
    fn default() -> Self {
        Self {
            same_lines_within: SignedDuration::from_hours(14 * 24),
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
    /// For each of those turns, how many of the commit's lines its session wrote. They are counted
    /// only where no command settles whose the commit is, and `None` means that none was found.
    pub matching_lines: Vec<Option<u64>>,
}

/// Why a commit is linked to a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Evidence {
    /// The turn made it, and its hash is in a command's output. A hash that was merely printed,
    /// as `git log` prints old ones, does not count.
    HashInOutput,
    /// The commit holds [lines](Link::matching_lines) that the turn wrote, or failing that changes
    /// a file that the turn changed and that no commit had taken since.
    SameFiles,
    /// It was made during the turn or just after, in this clone or by the session's own user.
    TimeOnly,
    /// The turn made it under another hash, and it has since been rebased, picked, reworded or
    /// squashed.
    Rewritten,
}

impl Evidence {
    /// Its name in snake case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::HashInOutput => "hash_in_output",
            Self::SameFiles => "same_files",
            Self::TimeOnly => "time_only",
            Self::Rewritten => "rewritten",
        }
    }
}

impl Repository {
    /// Links this repository's commits to the turns that ran in it, oldest commit first.
    ///
    /// Each commit goes to the turns with the strongest claim, so pass every session's turns even
    /// to ask about one. A turn that was running `git commit` at the time outranks those that
    /// wrote the lines, and they outrank those that only changed the files. A turn that only
    /// rebased a commit has no claim. The history is walked once.
    pub fn links(&self, activities: &[Activity], options: &LinkOptions) -> Listing<Link> {
        let Some(since) = self.earliest(activities) else { return Listing::default() };
        let named = activities.iter().flat_map(|turn| &turn.hashes).map(|seen| seen.hex.as_str());
        let mut links = Listing::default();
        let commits = self.commits(since, named.collect::<BTreeSet<_>>());
        let commits = commits.report_to(&mut links.problems);
        let (turns, written) = (&Turns::new(activities, options), Written::new(activities));
        let users = &Users::new(turns, &commits);
        let (mut taken, mut forms) = (HashMap::new(), Forms::new());
        for commit in commits {
            let changes = self.changes_of(&commit).report_to(&mut links.problems);
            let paths: Vec<Vec<u8>> = changes.iter().map(|change| change.path.clone()).collect();
            let forms = forms.entry((commit.author_email.clone(), commit.authored_at)).or_default();
            let earlier = earlier_form(&commit, &paths, forms);
            let case = Case {
                commit: &commit,
                paths: &paths,
                earlier,
                taken: &taken,
                turns,
                users,
                options,
            };
            let within = options.same_lines_within.as_secs();
            let (verdict, shares) = case.decide(|| written.shares(self, &commit, &changes, within));
            forms.push(EarlierForm {
                id: commit.id,
                subject: commit.subject.clone(),
                paths: paths.clone(),
                tree: commit.tree,
                made_here: case.made_here(),
                verdict: verdict.clone(),
            });
            // What an amended commit took, its replacement takes again.
            let is_ours = verdict.is_some() || !(commit.is_checkpoint || commit.from_elsewhere);
            if commit.reachable && is_ours {
                let second = commit.authored_at.as_second();
                taken.extend(paths.iter().map(|path| (path.clone(), second)));
            }
            let Some(verdict) = verdict else { continue };
            let lines_of = |&index: &usize| {
                let session = &activities[index].session;
                let share = shares.iter().find(|share| activities[share.turn].session == *session);
                share.map(|share| share.lines as u64)
            };
            links.items.push(Link {
                commit,
                paths,
                matching_lines: verdict.turns.iter().map(lines_of).collect(),
                turns: verdict.turns,
                evidence: verdict.claim.evidence(),
            });
        }
        links
    }

    /// The first turn's start, or the date of a commit that a turn announced and backdated.
    fn earliest(&self, turns: &[Activity]) -> Option<Timestamp> {
        let hashes = turns.iter().flat_map(|turn| &turn.hashes);
        let announced = hashes.filter(|seen| seen.announced.is_some() && seen.run.is_some());
        let dates = announced.filter_map(|seen| {
            let commit =
                self.objects.commit(self.objects.resolve(&seen.hex, Kind::Commit)?).ok()?;
            Some(commit.committed_at.as_second())
        });
        Timestamp::from_second(turns.iter().map(|turn| turn.started).chain(dates).min()?).ok()
    }
}

/// The commits so far, by their author's address and date, which rewriting a commit keeps.
type Forms = HashMap<(String, Timestamp), Vec<EarlierForm>>;

/// Which of the commits with its author and date `commit` was made from. One person can make
/// several in a second, so the subject or else the files must agree too.
fn earlier_form<'a>(
    commit: &Commit,
    paths: &[Vec<u8>],
    forms: &'a [EarlierForm],
) -> Option<&'a EarlierForm> {
    if commit.committed_at == commit.authored_at {
        return None;
    }
    let mut latest_first = forms.iter().rev().filter(|form| !commit.parents.contains(&form.id));
    let same_subject = latest_first.clone().find(|form| form.subject == commit.subject);
    same_subject.or_else(|| latest_first.find(|form| form.paths.iter().any(|p| paths.contains(p))))
}
