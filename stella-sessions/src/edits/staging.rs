//! When git took a copy of an edited file. A commit shows the file as it was then, and says nothing
//! of what a command did to it afterwards.

use jiff::Timestamp;

use super::activity::Clock;
use crate::model::{ToolCall, ToolKind};
use crate::shell::{Command, Effect, Script};

/// Git's commands that put in place what is in other commits.
const CHECKING_OUT: &[&str] = &[
    "am",
    "checkout",
    "cherry-pick",
    "merge",
    "pull",
    "rebase",
    "reset",
    "restore",
    "revert",
    "stash",
    "switch",
];

/// The words that make `gh` do so. Deleting a merged branch leaves it for the main one.
const GH_CHECKING_OUT: &[&str] = &["--checkout", "--delete-branch", "-d", "checkout", "co", "sync"];

/// Whether a shell's command `line` has git put other commits' versions of files in place, so that
/// the lines which it changes are not the work of whoever ran it.
///
/// ```
/// use stella_sessions::edits::checks_out;
///
/// assert!(checks_out("git fetch && git rebase origin/main"));
/// assert!(!checks_out("git checkout -b fix && cargo fmt"));
/// assert!(checks_out("gh pr checkout 7") && !checks_out("gh run rerun 7"));
/// ```
pub fn checks_out(line: &str) -> bool {
    let is_one = |command: &Command| match command.git() {
        Some((name, _)) => CHECKING_OUT.contains(&name),
        None => {
            let mut words = command.arguments().iter();
            command.program() == "gh" && words.any(|word| GH_CHECKING_OUT.contains(&word.as_str()))
        }
    };
    (line.contains("git") || line.contains("gh "))
        && Script::parse(line)
            .commands()
            .iter()
            .any(|command| is_one(command) && command.effect() == Effect::Any)
}

/// A call that may change files unrecorded, or that gives them to git.
pub(super) struct Run<'a> {
    pub tool: &'a ToolCall,
    pub started_at: Timestamp,
    /// The clock just before it started, and just after it ended.
    pub start: Clock,
    pub end: Clock,
    pub git: GitUse,
}

/// What a call does with git.
#[derive(Default)]
pub(super) struct GitUse {
    /// The paths that it stages, as they are typed. An empty one stands for any.
    staged: Vec<String>,
    /// Whether it stages only some of a file's changes.
    is_partial: bool,
    commits: bool,
    /// Whether anything but a hook may change files before its last staging, and after it.
    writes_before: bool,
    writes_after: bool,
}

impl GitUse {
    pub fn of(tool: &ToolCall) -> Self {
        let line = tool.subject.as_str();
        let mut found = Self::default();
        if tool.kind != ToolKind::Shell || !tool.subject.is_whole() {
            return Self { writes_after: true, ..found };
        }
        let script = Script::parse(line);
        for command in script.commands() {
            let staged = found.staged.len();
            found.add(command);
            if found.staged.len() > staged {
                found.writes_before |= std::mem::take(&mut found.writes_after);
            }
            found.writes_after |= command.effect() == Effect::Any;
        }
        found.writes_after |= !script.is_understood();
        found
    }

    pub fn stages(&self) -> bool {
        !self.staged.is_empty()
    }

    fn add(&mut self, command: &Command) {
        let Some((name, arguments)) = command.git() else { return };
        let has = |letter: char, long: &str| {
            let is_short = |word: &str| !word.starts_with("--") && word.starts_with('-');
            arguments.iter().any(|word| word == long || is_short(word) && word.contains(letter))
        };
        match name {
            "add" | "stage" => {
                self.is_partial |= has('p', "--patch") || has('i', "--interactive");
                let paths: Vec<_> =
                    arguments.iter().filter(|word| !word.starts_with('-')).collect();
                let is_pattern = |path: &&String| path.ends_with('.') || path.contains(['*', ':']);
                if paths.is_empty() || command.expands() || paths.iter().any(is_pattern) {
                    self.staged.push(String::new());
                }
                self.staged.extend(paths.into_iter().cloned());
            }
            "commit" => {
                self.commits = true;
                self.is_partial |= has('p', "--patch");
                if has('a', "--all") {
                    self.staged.push(String::new());
                }
            }
            "apply" | "update-index" => self.is_partial = true,
            _ => {}
        }
    }

    /// The folder that a command ran in is not known, so one part of the path in common will do.
    fn may_stage(&self, path: &str) -> bool {
        self.staged.iter().any(|staged| {
            let last = staged.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next();
            staged.is_empty() || path.split('/').any(|part| Some(part) == last)
        })
    }

    fn writes(&self) -> bool {
        self.writes_before || self.writes_after
    }
}

/// The point in a turn of which a later commit of a file can tell.
pub(super) struct Staging<'a> {
    pub clock: Clock,
    pub edited_at: Timestamp,
    /// A commit from before this time tells of an earlier point.
    pub not_before: Timestamp,
    /// Whether a commit that agrees with the replay proves it at this point.
    pub proves: bool,
    /// The turn's commands that may have committed the file: when each started, and its call.
    pub commits: Vec<(Timestamp, &'a ToolCall)>,
}

impl<'a> Staging<'a> {
    /// The staging of a file that the turn last edited at `edited_at`. `runs` are those that started
    /// since, and `end` is the clock at the turn's end.
    pub fn after(
        path: &str,
        edited_at: Timestamp,
        runs: &[Run<'a>],
        end: Clock,
        has_hooks: bool,
    ) -> Self {
        let mut staged = None;
        for (index, run) in runs.iter().enumerate() {
            if run.git.may_stage(path) {
                staged = Some(index);
            }
            if staged.is_some() && run.git.commits {
                break;
            }
        }
        let committing = runs[staged.unwrap_or(runs.len())..].iter().filter(|run| run.git.commits);
        let commits = committing.map(|run| (run.started_at, run.tool)).collect();
        // `git commit PATH` stages too. With neither, a person or a later turn did.
        let staged = staged.or_else(|| runs.iter().position(|run| run.git.commits));
        let (earlier, later) = runs.split_at(staged.unwrap_or(runs.len()));
        let writers = earlier.iter().filter(|run| run.git.writes());
        let written = writers.map(|run| run.tool.finished_at.unwrap_or(Timestamp::MAX)).max();
        let mut staging = Self {
            clock: end,
            edited_at,
            not_before: written.unwrap_or(edited_at).max(edited_at),
            proves: !runs.iter().any(|run| run.git.is_partial),
            commits,
        };
        let Some((first, rest)) = later.split_first() else { return staging };
        if first.git.writes_after || has_hooks && first.git.commits {
            staging.clock = first.start;
            staging.proves &= !first.git.writes_before;
        } else {
            let harmless = rest.iter().take_while(|run| !has_hooks && !run.git.writes());
            staging.clock = harmless.last().unwrap_or(first).end;
        }
        staging
    }
}
