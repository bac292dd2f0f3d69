//! Weighing the claims of turns to one commit.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::SignedDuration;

use super::commands::Involvement;
use super::lines::Share;
use super::people::{Author, Users, is_by_bot, is_by_forge};
use super::turns::Turns;
use super::{Activity, Evidence, LinkOptions};
use crate::{Commit, Id};

/// This many of a session's lines are no coincidence, whatever else their files gain.
const MANY_LINES: usize = 10;
/// Fewer bytes of lines than this, in a commit that has many others, are what anyone writes.
const LEAST_SIZE: usize = 24;
/// Someone else's commit must hold this many bytes of a session's lines.
const LEAST_SIZE_FOR_OTHERS: usize = 60;
/// A session is tied with the one that wrote most if it wrote at least one part in this many.
const TIE_RATIO: usize = 3;

/// A turn's claim to a commit, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    JustAfter,
    During,
    SameFiles,
    /// A forge squashed a pull request whose title is the subject that the turn announced.
    SameTitle,
    SameFilesSomeLines,
    SameLines,
    WhileCommitting,
    WhileCommittingSameFiles,
    Rewritten,
    HashShown,
    HashAnnounced,
}

impl Claim {
    pub fn evidence(self) -> Evidence {
        match self {
            Self::JustAfter | Self::During | Self::WhileCommitting => Evidence::TimeOnly,
            Self::SameFiles
            | Self::SameFilesSomeLines
            | Self::SameLines
            | Self::WhileCommittingSameFiles => Evidence::SameFiles,
            Self::SameTitle | Self::Rewritten => Evidence::Rewritten,
            Self::HashShown | Self::HashAnnounced => Evidence::HashInOutput,
        }
    }
}

/// The strongest claim to a commit, and the latest turn of each session that has it.
#[derive(Clone, Debug)]
pub(super) struct Verdict {
    pub claim: Claim,
    pub turns: Vec<usize>,
}

/// A commit as it was before a rebase, an amend or a cherry-pick.
pub(super) struct EarlierForm {
    pub id: Id,
    pub subject: String,
    pub paths: Vec<Vec<u8>>,
    pub tree: Id,
    pub made_here: bool,
    pub verdict: Option<Verdict>,
}

/// One commit, to be weighed against each turn.
pub(super) struct Case<'a> {
    pub commit: &'a Commit,
    pub paths: &'a [Vec<u8>],
    pub earlier: Option<&'a EarlierForm>,
    /// For each path, the second of the latest commit so far that changed it.
    pub taken: &'a HashMap<Vec<u8>, i64>,
    pub turns: &'a Turns<'a>,
    pub users: &'a Users<'a>,
    pub options: &'a LinkOptions,
}

impl Case<'_> {
    /// The verdict, and the shares if they were needed. Working those out reads the commit's files.
    pub fn decide(&self, shares: impl FnOnce() -> Vec<Share>) -> (Option<Verdict>, Vec<Share>) {
        let hex = self.commit.id.to_string();
        let near = self.turns.near(self.commit, &hex);
        let by_command = |&index: &usize| {
            let turn = &self.turns.all[index];
            Some((index, self.by_command(turn, &Involvement::of(turn, self.commit, &hex))?))
        };
        let mut claims: Vec<(usize, Claim)> = near.iter().filter_map(by_command).collect();
        // Lines that were squashed keep their writers, whoever then ran `git commit`.
        let squashed = |&(index, _): &(usize, Claim)| {
            self.turns.all[index].runs.iter().any(|run| {
                run.squashes && *run.seconds.start() <= self.commit.authored_at.as_second()
            })
        };
        let inherited = self.inherited().filter(|_| !self.commit.is_checkpoint);
        if self.commit.is_checkpoint || !claims.is_empty() && !claims.iter().any(squashed) {
            return (stronger(inherited, self.strongest(claims)), Vec::new());
        }
        // A revert brings back old lines, and their writers have no part in that.
        let shares = if self.commit.is_revert { Vec::new() } else { shares() };
        let writers = self.writers(&shares);
        let session = |index: usize| &self.turns.all[index].session;
        let has_writers = !writers.is_empty();
        if has_writers {
            claims
                .retain(|claim| shares.iter().any(|share| session(share.turn) == session(claim.0)));
        }
        claims.extend(writers.into_iter().map(|index| (index, Claim::SameLines)));
        claims.extend(self.by_title().map(|index| (index, Claim::SameTitle)));
        claims.extend(
            near.iter().filter_map(|&i| Some((i, self.by_circumstance(i, &shares, has_writers)?))),
        );
        (stronger(inherited, self.strongest(claims)), shares)
    }

    /// Whether this clone made the commit, in this form or an earlier one.
    pub fn made_here(&self) -> bool {
        self.commit.made_here || self.earlier.is_some_and(|earlier| earlier.made_here)
    }

    fn author(&self, turn: &Activity) -> Author {
        if self.made_here() { Author::Own } else { self.users.author(&turn.session, self.commit) }
    }

    /// Whether the commit may be one that a person made in this clone.
    fn may_be_local(&self) -> bool {
        let commit = self.commit;
        !(commit.from_elsewhere || commit.is_checkpoint || is_by_bot(commit) || is_by_forge(commit))
    }

    fn strongest(&self, claims: Vec<(usize, Claim)>) -> Option<Verdict> {
        let all = self.turns.all;
        let claim = claims.iter().map(|&(_, claim)| claim).max()?;
        let mut turns: Vec<usize> = claims.iter().filter(|c| c.1 == claim).map(|c| c.0).collect();
        turns.sort_by_key(|&i| (&all[i].session, Reverse((all[i].started, i))));
        turns.dedup_by_key(|i| &all[*i].session);
        turns.sort_unstable();
        Some(Verdict { claim, turns })
    }

    fn inherited(&self) -> Option<Verdict> {
        let mut verdict = self.earlier?.verdict.clone()?;
        verdict.claim = verdict.claim.min(Claim::Rewritten);
        Some(verdict)
    }

    fn by_command(&self, turn: &Activity, seen: &Involvement) -> Option<Claim> {
        let author = self.author(turn);
        let is_plausible = self.may_be_local() && author != Author::Other;
        let shares_files = self.paths.iter().any(|path| turn.paths.contains_key(path));
        let amended = seen.was_amending && self.amend_has_work_of(turn);
        let is_new = seen.announced_as_new || seen.announced_in_turn && is_plausible;
        if seen.announced && (seen.was_committing || amended) || is_new && self.earlier.is_none() {
            return Some(Claim::HashAnnounced);
        }
        if self.commit.is_checkpoint {
            return None;
        }
        let committed = seen.gave_subject || seen.was_committing && is_plausible;
        if seen.printed && committed {
            Some(Claim::HashShown)
        } else if seen.announced_subject {
            Some(Claim::Rewritten)
        } else if shares_files && (committed || amended && is_plausible) {
            Some(Claim::WhileCommittingSameFiles)
        } else {
            (committed && author == Author::Own && self.may_be_local() || seen.gave_subject)
                .then_some(Claim::WhileCommitting)
        }
    }

    /// An amend that only rewords a commit does not write it.
    fn amend_has_work_of(&self, turn: &Activity) -> bool {
        let by = self.commit.committed_at.as_second();
        match self.earlier {
            Some(earlier) => earlier.tree != self.commit.tree,
            None => self.paths.iter().any(|path| self.turns.had_changed(&turn.session, path, by)),
        }
    }

    /// The turns of the sessions that wrote enough of the commit's lines.
    fn writers(&self, shares: &[Share]) -> Vec<usize> {
        let is_enough = |share: &&Share| {
            let turn = &self.turns.all[share.turn];
            let is_most = 2 * share.size >= share.size_of_all;
            if is_by_bot(self.commit) {
                is_most && self.users.author(&turn.session, self.commit) == Author::Own
            } else if self.author(turn) == Author::Other {
                is_most && share.size >= LEAST_SIZE_FOR_OTHERS
            } else {
                is_most || share.lines >= MANY_LINES
            }
        };
        let enough: Vec<&Share> = shares.iter().filter(is_enough).collect();
        let most = enough.iter().map(|share| share.lines).max().unwrap_or(0);
        enough.iter().filter(|share| TIE_RATIO * share.lines >= most).map(|s| s.turn).collect()
    }

    /// The turn whose commit a forge squashed as `Subject (#12)`.
    fn by_title(&self) -> Option<usize> {
        let (title, _number) = self.commit.subject.strip_suffix(')')?.rsplit_once(" (#")?;
        let made = self.commit.committed_at.as_second();
        let (index, second) = self.turns.last_to_announce(title, made)?;
        let is_recent = made - second <= self.options.same_lines_within.as_secs();
        let is_theirs = self.author(&self.turns.all[index]) != Author::Other;
        (is_recent && is_theirs && !is_by_bot(self.commit)).then_some(index)
    }

    fn by_circumstance(&self, index: usize, shares: &[Share], has_writers: bool) -> Option<Claim> {
        let (turn, made) = (&self.turns.all[index], self.commit.authored_at.as_second());
        let elsewhere = self.commit.made_in.as_ref().zip(turn.git_dir.as_ref());
        // A commit in the second that a turn starts is the one that the turn starts from.
        if made <= turn.started || elsewhere.is_some_and(|(made_in, ran_in)| made_in != ran_in) {
            return None;
        }
        let delay = SignedDuration::from_secs((made - turn.ended).max(0));
        let is_pending = |path: &&Vec<u8>| {
            turn.paths.get(*path).is_some_and(|&changed| {
                changed <= made && self.taken.get(*path).is_none_or(|&at| at < changed)
            })
        };
        let is_recent = delay <= self.options.same_files_within;
        let pending: Vec<_> =
            self.paths.iter().filter(|path| is_recent && is_pending(path)).collect();
        let has_files = !pending.is_empty();
        if !(has_files || delay <= self.options.time_only_within) || !self.may_be_local() {
            return None;
        }
        let has_lines = shares.iter().any(|share| share.turn == index && share.size >= LEAST_SIZE);
        let is_unexplained = |path: &&Vec<u8>| {
            !turn.lines.contains_key(*path)
                && !shares.iter().any(|share| share.paths.contains(*path))
        };
        let may_have_lines = pending.iter().any(is_unexplained);
        match self.author(turn) {
            Author::Other => None,
            // Lines that are not recorded are not fewer than another session's.
            _ if may_have_lines && has_writers => Some(Claim::SameLines),
            _ if has_files && has_lines => Some(Claim::SameFilesSomeLines),
            // Where the turn's lines are known and the commit has none, it was made somewhere else.
            _ if has_files => (may_have_lines || self.made_here()).then_some(Claim::SameFiles),
            Author::Unknown => None,
            Author::Own if delay.is_zero() => Some(Claim::During),
            Author::Own => Some(Claim::JustAfter),
        }
    }
}

/// An earlier form's verdict stands unless the later form has a stronger one.
fn stronger(inherited: Option<Verdict>, own: Option<Verdict>) -> Option<Verdict> {
    match (inherited, own) {
        (Some(inherited), Some(own)) if own.claim > inherited.claim => Some(own),
        (inherited, own) => inherited.or(own),
    }
}
