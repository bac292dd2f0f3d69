//! `archive`, and several homes read as one.

mod conformance;
mod databases;
mod files;
mod homes;
mod interruptions;
mod journals;
mod places;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Home, Run, items};
use crate::transcript::{SONNET, Transcript};
use crate::untouched::state;

const TRANSCRIPT: &str =
    ".claude/projects/-home-dev-shop/aaaaaaaa-0000-4000-8000-000000000000.jsonl";

/// A folder to archive a home to.
struct Archive<'h> {
    home: &'h Home,
    _shelf: Home,
    path: PathBuf,
}

impl<'h> Archive<'h> {
    fn of(home: &'h Home) -> Self {
        let shelf = Home::new();
        Self { home, path: shelf.path.join("archive"), _shelf: shelf }
    }

    fn command(&self) -> Command {
        let mut command = self.home.command();
        command.args(["archive", "--all", "--format", "json"]).arg(&self.path);
        command
    }

    /// Runs `archive`, and gives its reply.
    fn update(&self) -> Value {
        reply(&self.home.finish(&mut self.command()))
    }

    /// The reply of the archive alone.
    fn json(&self, args: &[&str]) -> Value {
        ask(self.home, &[&self.path], args)
    }

    /// The reply of the home and the archive as one.
    fn json_of_both(&self, args: &[&str]) -> Value {
        ask(self.home, &[&self.home.path, &self.path], args)
    }

    /// Whether any file of it holds these bytes.
    fn holds(&self, text: &str) -> bool {
        state(&self.path).values().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
    }
}

/// `inspect` in the workspace of `home`, with no `--home` yet.
fn inspect(home: &Home) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_inspect"));
    command.env_clear().env("TZ", "UTC").current_dir(home.path.join("shop"));
    command
}

/// The reply of `homes` as one, asked in the workspace of `home`. Each of them is spelled `$HOME`.
fn ask(home: &Home, homes: &[&Path], args: &[&str]) -> Value {
    let mut command = inspect(home);
    command.args(homes.iter().flat_map(|home| ["--home".as_ref(), home.as_os_str()]));
    let mut run = home.finish(command.args(["--format", "json"]).args(args));
    for home in homes {
        run.stdout = run.stdout.replace(home.to_str().unwrap(), "$HOME");
    }
    reply(&run)
}

fn reply(run: &Run) -> Value {
    assert_eq!(run.code, Some(0), "{run}");
    serde_json::from_str(&run.stdout).unwrap()
}

/// A transcript of Claude Code's with a turn for each of `names`, which is its prompt and the id
/// of its call.
fn turns(letter: char, names: &[&str]) -> Transcript {
    let start = Transcript::new(letter, "2026-03-01T08:00:00Z");
    let turn = |so_far: Transcript, name: &&str| so_far.prompt(name).reply(name, SONNET, (0, 900));
    names.iter().fold(start, turn)
}

/// The prompt of each turn that counts, in alphabetical order.
fn prompts(ask: impl FnOnce(&[&str]) -> Value) -> Vec<String> {
    let reply = ask(&["usage", "--all", "--by", "turn", "--limit", "0"]);
    let prompt = |row: &Value| row["prompt"].as_str().unwrap().to_owned();
    let mut prompts = Vec::from_iter(items(&reply["rows"]).iter().map(prompt));
    prompts.sort();
    prompts
}
