//! What a turn's git commands, and the hashes in its output, say of a commit.

use std::ops::RangeInclusive;

use super::Activity;
use super::shell::{Command, Script};
use crate::Commit;

/// Git's shortest default abbreviation. Shorter runs of hex digits are mostly words and numbers.
pub(super) const SHORTEST_HASH: usize = 7;
const LONGEST_HASH: usize = 64;

/// A command line that makes or rewrites commits.
#[derive(Clone, Debug)]
pub(super) struct GitRun {
    pub seconds: RangeInclusive<i64>,
    pub line: String,
    /// It makes a new commit.
    pub creates: bool,
    pub amends: bool,
    /// It copies a commit, keeping its author and date.
    pub picks: bool,
    pub rebases: bool,
    /// It puts the changes of commits in the index, to be committed again.
    pub squashes: bool,
}

impl GitRun {
    pub fn of(line: &str, seconds: RangeInclusive<i64>) -> Option<Self> {
        if !line.contains("git") {
            return None;
        }
        let script = Script::parse(line);
        let [mut creates, mut amends, mut picks, mut rebases, mut squashes] = [false; 5];
        for (name, arguments) in script.commands().iter().filter_map(Command::git) {
            let has = |options: &[&str]| arguments.iter().any(|word| options.contains(&&**word));
            match name {
                "commit" if has(&["--amend"]) => amends = true,
                "commit" if has(&["-C", "-c"]) => picks = true,
                "commit" | "merge" | "revert" | "am" => creates = true,
                "cherry-pick" => picks = true,
                "rebase" | "pull" => rebases = true,
                _ => {}
            }
            squashes |= match name {
                "merge" => has(&["--squash"]),
                "reset" => has(&["--soft"]),
                "cherry-pick" => has(&["-n", "--no-commit"]),
                _ => false,
            };
        }
        (creates || amends || picks || rebases || squashes).then(|| Self {
            seconds,
            line: line.to_owned(),
            creates,
            amends,
            picks,
            rebases,
            squashes,
        })
    }

    /// Whether whatever it commits is new, whichever date that is given.
    pub fn only_creates(&self) -> bool {
        self.creates && !(self.amends || self.picks || self.rebases)
    }
}

/// A hash in a command's output.
#[derive(Clone, Debug)]
pub(super) struct Mention {
    pub hex: String,
    /// When the command ended.
    pub second: i64,
    /// The subject, if it is in the `[branch hash] subject` line that git prints for a new commit.
    pub announced: Option<String>,
    /// The command, as an index into the turn's runs, if it is among those.
    pub run: Option<usize>,
}

/// The hashes that `output` announces, and with `all` the others too.
pub(super) fn mentions(output: &str, second: i64, run: Option<usize>, all: bool) -> Vec<Mention> {
    let mut found = Vec::new();
    let mention = |hex: &str, announced| Mention { hex: hex.to_owned(), second, announced, run };
    for line in output.lines() {
        if let Some((hex, subject)) = announcement(line) {
            found.push(mention(hex, Some(subject.trim().to_owned())));
        } else if all {
            let words = line.split(|c: char| !c.is_ascii_alphanumeric());
            found.extend(words.filter(|word| is_hash(word)).map(|hex| mention(hex, None)));
        }
    }
    found
}

/// The hash and the subject in `[main (root-commit) 4782529] Subject`.
fn announcement(line: &str) -> Option<(&str, &str)> {
    let (place, subject) = line.trim_start().strip_prefix('[')?.split_once(']')?;
    let (_branch, hex) = place.rsplit_once(' ')?;
    is_hash(hex).then_some((hex, subject))
}

fn is_hash(word: &str) -> bool {
    (SHORTEST_HASH..=LONGEST_HASH).contains(&word.len())
        && word.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

/// What one turn's commands have to do with one commit.
#[derive(Debug, Default)]
pub(super) struct Involvement {
    /// A command that makes commits was running at the author's date.
    pub was_committing: bool,
    /// That command has the commit's subject in it.
    pub gave_subject: bool,
    /// That command announced a commit with this subject, under whatever hash.
    pub announced_subject: bool,
    /// `git commit --amend` was running at the committer's date, or announced this hash.
    pub was_amending: bool,
    /// Some command announced this hash.
    pub announced: bool,
    /// A command that makes only new commits announced this hash.
    pub announced_as_new: bool,
    /// A command that may make new commits, such as a script, announced this hash, and the author's
    /// date is within the turn.
    pub announced_in_turn: bool,
    /// The hash was printed, and the author's date is within the turn.
    pub printed: bool,
}

impl Involvement {
    /// `hex` is the commit's hash.
    pub fn of(turn: &Activity, commit: &Commit, hex: &str) -> Self {
        let (authored, committed) =
            (commit.authored_at.as_second(), commit.committed_at.as_second());
        let mut found = Self::default();
        for (index, run) in turn.runs.iter().enumerate() {
            found.was_amending |= run.amends && run.seconds.contains(&committed);
            if run.creates && run.seconds.contains(&authored) {
                found.was_committing = true;
                found.gave_subject |=
                    !commit.subject.is_empty() && run.line.contains(&commit.subject);
                found.announced_subject |= turn.hashes.iter().any(|mention| {
                    mention.run == Some(index)
                        && mention.announced.as_ref() == Some(&commit.subject)
                });
            }
        }
        for mention in turn.hashes.iter().filter(|mention| hex.starts_with(&mention.hex)) {
            let is_new = (turn.started..=mention.second).contains(&authored);
            found.printed |= is_new;
            if mention.announced.is_some() {
                let run = mention.run.map(|index| &turn.runs[index]);
                found.announced = true;
                found.announced_as_new |= run.is_some_and(GitRun::only_creates);
                found.announced_in_turn |=
                    is_new && run.is_none_or(|run| run.creates && !run.picks);
                found.was_amending |= run.is_some_and(|run| run.amends);
            }
        }
        found
    }
}
