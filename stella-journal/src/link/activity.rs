//! What the caller knows of a turn that may have led to a commit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::shell::Script;
use crate::Id;

/// Git's shortest default abbreviation. Shorter runs of hex digits are mostly words and numbers.
const HASH_DIGITS: std::ops::RangeInclusive<usize> = 7..=40;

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
    /// When its commands that make commits ran.
    pub(super) committing: Vec<(i64, i64)>,
    pub(super) hashes: Vec<Mention>,
}

/// A hash in a command's output.
#[derive(Clone, Debug)]
pub(super) struct Mention {
    pub hex: String,
    /// When the command ended.
    pub second: i64,
    /// Whether it is in the `[branch hash] subject` line that git prints for a new commit.
    pub announced: bool,
    /// Whether the command was one that makes commits.
    pub by_git: bool,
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
            committing: Vec::new(),
            hashes: Vec::new(),
        }
    }

    /// Says which work tree it ran in, by its [git directory](crate::Repository::git_dir). A
    /// commit made in another is then linked to it only by a command of its own.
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

    /// Adds a command that it ran, in order. Without `during`, it took the whole turn.
    pub fn ran(&mut self, command: &str, output: &str, during: Option<(Timestamp, Timestamp)>) {
        let whole_turn = (self.started, self.ended);
        let (from, to) = during.map_or(whole_turn, |(from, to)| (from.as_second(), to.as_second()));
        let by_git = Self::makes_commits(command);
        if by_git {
            self.committing.push((from, to));
        }
        for line in output.lines() {
            let announced = announced(line);
            // Until a turn has tried to commit, the hashes that it prints are other people's.
            let printed = words(line).filter(|word| is_hash(word) && !self.committing.is_empty());
            for hex in announced.into_iter().chain(printed.filter(|&hex| Some(hex) != announced)) {
                let announced = Some(hex) == announced;
                self.hashes.push(Mention { hex: hex.to_owned(), second: to, announced, by_git });
            }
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
        Script::parse(command).commands().iter().any(|command| {
            matches!(command.git(), Some(("commit" | "merge" | "cherry-pick" | "revert" | "am", _)))
        })
    }

    pub(super) fn mentions(&self, id: Id) -> impl Iterator<Item = &Mention> {
        self.hashes.iter().filter(move |mention| id.starts_with(&mention.hex))
    }
}

/// The hash in `[main (root-commit) 4782529] Subject`.
fn announced(line: &str) -> Option<&str> {
    let (place, _subject) = line.trim_start().strip_prefix('[')?.split_once(']')?;
    place.rsplit_once(' ').map(|(_branch, hex)| hex).filter(|hex| is_hash(hex))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric())
}

fn is_hash(word: &str) -> bool {
    HASH_DIGITS.contains(&word.len())
        && word.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}
