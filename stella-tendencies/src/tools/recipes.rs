//! Sequences of commands that succeeded in several sessions.

use std::cmp::Reverse;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::edits::only_reads;
use stella_sessions::model::{Session, ToolKind, Turn};
use stella_sessions::shell::{Command, Join, Script};

use super::{Occurrence, commands};
use crate::digest::has_succeeded;
use crate::stalls::Step;

/// The most commands in a recipe.
const LONGEST: usize = 8;
/// The programs that only move about, wait, print or shape text.
const PLUMBING: &[&str] = &[
    "", ".", "[", "[[", "awk", "cat", "cd", "echo", "exit", "export", "jq", "popd", "printf",
    "pushd", "read", "sed", "set", "sleep", "source", "tee", "test", "true", "unset",
];
const INTERPRETERS: &[&str] = &["bash", "node", "perl", "python", "python3", "ruby", "sh"];

/// Commands that succeeded one after the other, within a turn, in several sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recipe {
    /// Each command, with the arguments that it started with every time.
    pub commands: Vec<String>,
    /// How many sessions ran them.
    pub sessions: usize,
    /// The model call that last began them.
    pub address: Address,
    /// The command lines of that last time. They are recorded text, which is untrusted.
    pub example: Vec<String>,
}

/// The sequences of commands in any number of sessions.
///
/// Commands are alike if their programs and sub-commands are. Those that only look, such as `ls` or
/// `git status`, are passed over, and a command that did not succeed ends a sequence.
#[derive(Clone, Debug, Default)]
pub struct Recipes(BTreeMap<Vec<Arc<str>>, Tally>);

#[derive(Clone, Debug)]
struct Tally {
    sessions: usize,
    /// The latest time that the sequence ran.
    latest: Vec<Arc<Ran>>,
    /// How many words of each command were the same every time.
    shared_words: Vec<usize>,
}

/// One command that succeeded.
#[derive(Debug)]
struct Ran {
    name: Arc<str>,
    /// Its words, up to the first that would need quotes.
    words: Vec<String>,
    /// The command line that it was part of.
    line: Arc<str>,
    at: Occurrence,
}

impl Recipes {
    /// The sequences in these turns of `session`.
    pub fn of_turns(session: &Session, turns: &[Turn]) -> Self {
        let mut recipes = Self::default();
        for run in turns.iter().flat_map(|turn| runs(session, turn)) {
            for steps in (2..=LONGEST).flat_map(|length| run.windows(length)) {
                let names: Vec<_> = steps.iter().map(|ran| Arc::clone(&ran.name)).collect();
                if HashSet::<_>::from_iter(&names).len() == names.len() {
                    let shared_words = steps.iter().map(|ran| ran.words.len()).collect();
                    recipes.add(names, Tally { sessions: 0, latest: steps.to_vec(), shared_words });
                }
            }
        }
        recipes.0.values_mut().for_each(|tally| tally.sessions = 1);
        recipes
    }

    /// Adds the sequences of other sessions.
    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(names, tally)| self.add(names, tally));
    }

    /// The recipes of at least `min_sessions` sessions, the most widely used first. One that is part
    /// of a longer one, and ran in no more sessions, is left out.
    pub fn found(&self, min_sessions: usize) -> Vec<Recipe> {
        let common = || self.0.iter().filter(|(_, tally)| tally.sessions >= min_sessions);
        let parts = common().flat_map(|(names, tally)| {
            [&names[1..], &names[..names.len() - 1]].map(|part| (part, tally.sessions))
        });
        let parts: HashSet<_> = parts.collect();
        let whole = common().filter(|(names, tally)| !parts.contains(&(names, tally.sessions)));
        let mut recipes: Vec<_> = whole.map(|(_, tally)| tally.recipe()).collect();
        recipes.sort_by_key(|recipe| Reverse((recipe.sessions, recipe.commands.len())));
        recipes
    }

    fn add(&mut self, names: Vec<Arc<str>>, more: Tally) {
        let tally = match self.0.entry(names) {
            Entry::Vacant(entry) => {
                entry.insert(more);
                return;
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        for (place, shared) in tally.shared_words.iter_mut().enumerate() {
            let words = tally.latest[place].words.iter().zip(&more.latest[place].words);
            let same = words.take_while(|(one, other)| one == other).count();
            *shared = same.min(*shared).min(more.shared_words[place]);
        }
        tally.sessions += more.sessions;
        if more.latest[0].at > tally.latest[0].at {
            tally.latest = more.latest;
        }
    }
}

impl Tally {
    fn recipe(&self) -> Recipe {
        let commands = self.latest.iter().zip(&self.shared_words).map(|(ran, &shared)| {
            let start = ran.words[..shared].join(" ");
            if start.starts_with(&*ran.name) { start } else { ran.name.to_string() }
        });
        let mut example: Vec<_> = self.latest.iter().map(|ran| ran.line.to_string()).collect();
        example.dedup();
        let address = self.latest[0].at.1.clone();
        Recipe { commands: commands.collect(), sessions: self.sessions, address, example }
    }
}

/// Each stretch of commands that one actor ran in `turn` with no failure between them.
fn runs(session: &Session, turn: &Turn) -> Vec<Vec<Arc<Ran>>> {
    let mut runs = Vec::new();
    for steps in Step::by_actor(turn) {
        let mut run = Vec::<Arc<Ran>>::new();
        for Step { call, event, tool } in steps {
            if tool.kind != ToolKind::Shell {
                continue;
            }
            let script = Script::parse(tool.subject.as_str());
            if script.commands().iter().all(|command| step_name(command).is_none()) {
                continue;
            }
            if !has_succeeded(tool) || !script.is_understood() && tool.subject.is_whole() {
                runs.push(std::mem::take(&mut run));
                continue;
            }
            let cut = if tool.subject.is_whole() { "" } else { "…" };
            let line = Arc::<str>::from([tool.subject.as_str(), cut].concat());
            let at = (event.at, Address::call(&session.id, turn.number, call));
            // What follows `||` may not have run, and what follows `|` only shapes the output.
            let mut join = Join::Then;
            for command in script.commands().iter().filter(|command| !command.is_substituted()) {
                let is_step = !matches!(join, Join::Or | Join::Pipe);
                join = command.join();
                if let Some(name) = step_name(command).filter(|_| is_step) {
                    let plain = command.words().iter().take_while(|word| is_plain(word));
                    let (words, line, at) = (plain.cloned().collect(), line.clone(), at.clone());
                    run.push(Arc::new(Ran { name: name.into(), words, line, at }));
                }
            }
        }
        runs.push(run);
    }
    runs.iter_mut().for_each(|run| run.dedup_by(|a, b| a.name == b.name));
    runs
}

/// What `command` is alike by, unless it is no step of a recipe.
fn step_name(command: &Command) -> Option<String> {
    let program = command.program();
    if PLUMBING.contains(&program) || only_looks(command) {
        return None;
    }
    let name = commands::name(command);
    if name != program || !INTERPRETERS.contains(&program) {
        return Some(name);
    }
    // A program given as text is a new one each time.
    let file = command.arguments().first().filter(|word| !word.starts_with('-'))?;
    Some(format!("{program} {file}"))
}

fn only_looks(command: &Command) -> bool {
    // These change no file of the workspace, and are steps all the same.
    let changes_repository = |(verb, _)| ["add", "commit", "fetch", "push", "tag"].contains(&verb);
    let quoted = command.words().iter().map(|word| format!("'{}'", word.replace('\'', "")));
    !command.git().is_some_and(changes_repository) && only_reads(&Vec::from_iter(quoted).join(" "))
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@,+".contains(c))
}
