//! What the caller knows of a turn that may have led to a commit.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::commands::{GitRun, Mention, mentions};
use super::lines::{self, LineKey};
use super::people::{self, Person};

/// What one turn did in a repository. It keeps the hashes in a command's output, not the output.
#[derive(Clone, Debug)]
pub struct Activity {
    pub(super) session: String,
    /// In seconds, which is all that a commit records.
    pub(super) started: i64,
    pub(super) ended: i64,
    pub(super) git_dir: Option<PathBuf>,
    /// The files that it changed, and when it last did.
    pub(super) paths: HashMap<Vec<u8>, i64>,
    /// The lines that it added to each file or removed from it, and when.
    pub(super) lines: HashMap<Vec<u8>, Vec<(LineKey, i64)>>,
    pub(super) runs: Vec<GitRun>,
    pub(super) hashes: Vec<Mention>,
    /// Who git said that its user is.
    pub(super) users: HashSet<Person>,
    /// The authors of the commits that its commands listed.
    pub(super) authors: HashSet<Person>,
}

impl Activity {
    /// A turn of `session` that ran from one instant to the other.
    pub fn new(session: impl Into<String>, started: Timestamp, ended: Timestamp) -> Self {
        Self {
            session: session.into(),
            started: started.as_second(),
            ended: ended.as_second(),
            git_dir: None,
            paths: HashMap::new(),
            lines: HashMap::new(),
            runs: Vec::new(),
            hashes: Vec::new(),
            users: HashSet::new(),
            authors: HashSet::new(),
        }
    }

    /// Says which work tree it ran in, by its [git directory](crate::Repository::git_dir). A
    /// commit made in another is then linked to it only by its own commands or lines.
    pub fn ran_in(&mut self, git_dir: &Path) {
        self.git_dir = Some(git_dir.to_owned());
    }

    /// Adds a file that it changed, relative to the top of the work tree. Without `at`, it did
    /// so as it ended.
    pub fn changed(&mut self, path: impl Into<Vec<u8>>, at: Option<Timestamp>) {
        let second = at.map_or(self.ended, Timestamp::as_second);
        let latest = self.paths.entry(path.into()).or_insert(second);
        *latest = second.max(*latest);
    }

    /// As [`changed`](Self::changed), where it is known that the lines `old` became `new`. They
    /// may be the whole file or a part. A commit that holds them is linked to the turn even after
    /// a rebase or a squash.
    pub fn replaced(
        &mut self,
        path: impl Into<Vec<u8>>,
        old: &str,
        new: &str,
        at: Option<Timestamp>,
    ) {
        let (path, second) = (path.into(), at.map_or(self.ended, Timestamp::as_second));
        let difference = lines::difference(old.as_bytes(), new.as_bytes());
        let keys = difference.added.into_iter().chain(difference.removed);
        self.lines.entry(path.clone()).or_default().extend(keys.map(|line| (line.key, second)));
        self.changed(path, at);
    }

    /// Adds a command that it ran, in order. Without `during`, it took the whole turn.
    pub fn ran(&mut self, command: &str, output: &str, during: Option<(Timestamp, Timestamp)>) {
        let whole_turn = (self.started, self.ended);
        let (from, to) = during.map_or(whole_turn, |(from, to)| (from.as_second(), to.as_second()));
        let run = GitRun::of(command, from..=to);
        let index = run.is_some().then_some(self.runs.len());
        self.runs.extend(run);
        // Until a turn has tried to commit, the hashes that it prints are other people's.
        let has_committed = self.runs.iter().any(|run| run.creates || run.amends);
        self.hashes.extend(mentions(output, to, index, has_committed));
        if command.contains("git") {
            self.users.extend(people::users_in(command, output));
            self.authors.extend(people::authors_in(output));
        }
    }

    /// Whether a shell command runs `git commit`, `merge`, `cherry-pick`, `revert` or `am`.
    ///
    /// ```
    /// use stella_journal::Activity;
    ///
    /// assert!(Activity::makes_commits("cd shop && git -c user.name=Dev commit -am 'Fix totals'"));
    /// assert!(!Activity::makes_commits("git log --grep commit"));
    /// assert!(!Activity::makes_commits("grep -r 'git commit' docs"));
    /// ```
    pub fn makes_commits(command: &str) -> bool {
        GitRun::of(command, 0..=0).is_some_and(|run| run.creates || run.amends || run.picks)
    }
}
