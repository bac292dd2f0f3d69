//! What happens in a session, whichever agent records it.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::json::write_file;
use super::text::{RARE_WORD, Random};
use crate::Result;

const FILES: usize = 20;
const FILE_LINES: usize = 60;
/// The tokens of the system prompt and the tools.
const FIXED_TOKENS: u64 = 12_000;

/// The shape of one session.
#[derive(Clone, Copy)]
pub struct Plan {
    /// Sessions with different numbers have different ids, text and times.
    pub number: usize,
    pub turns: usize,
    pub turns_per_compaction: usize,
    /// The mean size of what a command or a read of a file returns.
    pub output_bytes: usize,
    /// How often a turn repeats its four tool calls.
    pub rounds: usize,
    /// How many tokens each call fails to read from the cache.
    pub lost_tokens: u64,
    /// Whether each turn is a fork of the one before. Only Claude Code's and Codex's records can be.
    pub forks: bool,
}

impl Plan {
    /// One short turn.
    pub const SMALL: Self = Self {
        number: 0,
        turns: 1,
        turns_per_compaction: usize::MAX,
        output_bytes: 100,
        rounds: 1,
        lost_tokens: 0,
        forks: false,
    };
}

/// What calls used, with the keys of `inspect usage`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub calls: u64,
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub output_tokens: u64,
}

impl Totals {
    pub fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.input_tokens += other.input_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.output_tokens += other.output_tokens;
    }

    pub fn uncached(self) -> u64 {
        self.input_tokens - self.cache_read_tokens
    }
}

pub struct Turn {
    pub number: usize,
    /// Whether it starts a fork of the session so far.
    pub is_fork: bool,
    /// What replaced the conversation just before this turn.
    pub summary: Option<String>,
    pub prompt: String,
    pub calls: Vec<Call>,
}

pub struct Call {
    pub usage: Totals,
    pub text: String,
    /// Only a turn's last call has none.
    pub tool: Option<Tool>,
}

pub struct Tool {
    pub id: String,
    pub action: Action,
    pub output: String,
}

pub enum Action {
    Read { path: String },
    Run { command: String },
    Edit(Edit),
}

/// The replacement of one line.
pub struct Edit {
    pub path: String,
    pub line: usize,
    pub old: String,
    pub new: String,
    pub before: String,
    pub after: String,
}

impl Edit {
    pub fn hunk(&self) -> String {
        format!("@@ -{0} +{0} @@\n-{1}+{2}", self.line, self.old, self.new)
    }
}

/// A session that is being made up.
pub struct Story {
    pub random: Random,
    /// The workspace, as the records spell it.
    pub workspace: String,
    pub totals: Totals,
    pub now: Timestamp,
    plan: Plan,
    files: Vec<Vec<String>>,
    turns: usize,
    tokens: u64,
    cached_tokens: u64,
}

/// The path of one of the files that turns edit.
pub fn file_path(index: usize) -> String {
    format!("src/part_{index}.py")
}

impl Story {
    pub fn new(plan: Plan, workspace: &str) -> Self {
        let mut random = Random::new(plan.number as u64);
        let mut file = |_| (0..FILE_LINES).map(|_| random.code_line()).collect();
        Self {
            files: (0..FILES).map(&mut file).collect(),
            random,
            workspace: format!("/home/dev/{workspace}"),
            totals: Totals::default(),
            now: Timestamp::constant(1_750_000_000 + plan.number as i64 * 1800, 0),
            plan,
            turns: 0,
            tokens: FIXED_TOKENS,
            cached_tokens: 0,
        }
    }

    /// Lets a little time pass, and tells the time.
    pub fn tick(&mut self) -> String {
        self.now += SignedDuration::from_millis(700);
        format!("{:.3}", self.now)
    }

    /// Each file's path and present content.
    pub fn files(&self) -> impl Iterator<Item = (String, String)> {
        self.files.iter().enumerate().map(|(index, lines)| (file_path(index), lines.concat()))
    }

    pub fn write_files(&self, folder: &Path) -> Result {
        self.files().try_for_each(|(path, content)| write_file(&folder.join(path), content))
    }

    /// The next turn: it reads a file, runs a command, edits a file, runs another and answers.
    pub fn next_turn(&mut self) -> Option<Turn> {
        if self.turns == self.plan.turns {
            return None;
        }
        let compacts = self.turns > 0 && self.turns.is_multiple_of(self.plan.turns_per_compaction);
        if compacts {
            (self.tokens, self.cached_tokens) = (FIXED_TOKENS, 0);
        }
        self.turns += 1;
        let summary = compacts.then(|| self.random.prose(4000));
        let mut prompt = self.random.prose(150);
        if self.random.below(1000) == 0 {
            prompt += RARE_WORD;
        }
        let rounds = 0..self.plan.rounds;
        let tools =
            Vec::from_iter(rounds.flat_map(|_| [self.read(), self.run(), self.edit(), self.run()]));
        let calls = tools.into_iter().map(Some).chain([None]).map(|tool| self.call(tool)).collect();
        let is_fork = self.plan.forks && self.turns > 1;
        Some(Turn { number: self.turns, is_fork, summary, prompt, calls })
    }

    fn call(&mut self, tool: Option<(Action, String)>) -> Call {
        let text = self.random.prose(if tool.is_some() { 60 } else { 500 });
        let usage = Totals {
            calls: 1,
            input_tokens: self.tokens,
            cache_read_tokens: self.cached_tokens,
            output_tokens: 40 + text.len() as u64 / 4,
        };
        let output_tokens = tool.as_ref().map_or(0, |(_, output)| output.len() as u64 / 4);
        self.cached_tokens = self.tokens - self.plan.lost_tokens;
        self.tokens += usage.output_tokens + output_tokens;
        self.totals.add(usage);
        let tool = tool.map(|(action, output)| Tool { id: self.random.id("call"), action, output });
        Call { usage, text, tool }
    }

    /// Most outputs are small, and one in eight holds over half of the bytes.
    fn output_bytes(&mut self) -> usize {
        let factor = if self.random.below(8) == 0 { 9 } else { 1 };
        1 + self.random.below(self.plan.output_bytes * factor)
    }

    fn read(&mut self) -> (Action, String) {
        let path = format!("lib/module_{}.py", self.random.below(1_000_000));
        let bytes = self.output_bytes();
        (Action::Read { path }, self.random.code(bytes))
    }

    fn run(&mut self) -> (Action, String) {
        let command = format!("python3 -m pytest -v -k case_{}", self.random.below(1000));
        let bytes = self.output_bytes();
        (Action::Run { command }, self.random.log(bytes))
    }

    fn edit(&mut self) -> (Action, String) {
        let (file, line) = (self.turns % FILES, self.random.below(FILE_LINES));
        let (before, new) = (self.files[file].concat(), self.random.code_line());
        let old = std::mem::replace(&mut self.files[file][line], new.clone());
        let (path, after) = (file_path(file), self.files[file].concat());
        let output = format!("Success. Updated the following files:\nM {path}\n");
        (Action::Edit(Edit { path, line: line + 1, old, new, before, after }), output)
    }
}
