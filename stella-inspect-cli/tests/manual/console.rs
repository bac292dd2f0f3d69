//! In a `console` block of the manual, each `$` line is followed by what it really prints.
//!
//! A page's commands run in order, in `sh`, in the `shop` of a fresh copy of the sample.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use jiff::Timestamp;
use regex::{Captures, Regex};
use tempfile::TempDir;

use crate::{assert_current, pages, root};

const OPENING: &str = "```console\n";
/// When a command of the manual makes a commit: the evening of the sample's second day.
const COMMIT_DATE: &str = "2026-03-03T18:00:00Z";
/// What the manual shows in place of the time at which a command ran.
const SHOWN_NOW: &str = "2026-03-04 09:00";

struct Sample {
    home: PathBuf,
    _folder: TempDir,
}

impl Sample {
    fn copy() -> Self {
        // A longer path, as in `TMPDIR`, would change where the output wraps.
        let folder = TempDir::new_in("/tmp").unwrap();
        let home = folder.path().canonicalize().unwrap().join("dev");
        let copied =
            Command::new("cp").arg("-R").arg(root().join("examples/home")).arg(&home).status();
        assert!(copied.unwrap().success());
        Self { home, _folder: folder }
    }

    fn shell(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {script}")]).current_dir(self.home.join("shop"));
        shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        shell.env("HOME", &self.home).env("INSPECT", env!("CARGO_BIN_EXE_inspect"));
        shell.envs([("TZ", "UTC"), ("COLUMNS", "100"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        for who in ["AUTHOR", "COMMITTER"] {
            let values = [("NAME", "Dev"), ("EMAIL", "dev@example.com"), ("DATE", COMMIT_DATE)];
            shell.envs(values.map(|(key, value)| (format!("GIT_{who}_{key}"), value)));
        }
        shell
    }

    /// What a terminal would show of a command line, with the home under its recorded name.
    fn run(&self, line: &str) -> String {
        if line == "inspect serve" {
            return self.serve();
        }
        let script = format!(r#"inspect() {{ "$INSPECT" --home "$HOME" "$@"; }}; {line}"#);
        let now = Timestamp::now().strftime("%F %R").to_string();
        let ended = self.shell(&script).output().unwrap();
        let printed = String::from_utf8(ended.stdout).unwrap();
        assert!(ended.status.success(), "{line}\n{printed}");
        let time = Regex::new(r"\d{4}-\d\d-\d\d \d\d:\d\d").unwrap();
        let printed = time.replace_all(&printed, |time: &Captures<'_>| {
            if time[0] >= *now { SHOWN_NOW } else { &time[0] }.to_owned()
        });
        printed.replace(self.home.to_str().unwrap(), "/home/dev")
    }

    /// The first line of `inspect serve`. It runs on a free port, since the usual one may be taken.
    fn serve(&self) -> String {
        let mut shell = self.shell(r#"exec "$INSPECT" --home "$HOME" serve --port 0"#);
        let mut server = shell.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next();
        server.kill().unwrap();
        server.wait().unwrap();
        Regex::new(r":\d+").unwrap().replace(&line.unwrap().unwrap(), ":7788").into_owned() + "\n"
    }
}

fn command_lines(block: &str) -> impl Iterator<Item = &str> {
    block.lines().filter_map(|line| line.strip_prefix("$ "))
}

/// Each `console` block of a page, and the text from its end to the next.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split(OPENING).skip(1).map(|part| part.split_once("```\n").unwrap())
}

#[test]
fn the_output_is_real() {
    for page in pages() {
        assert_current(&page, |text| {
            let Some((before, _)) = text.split_once(OPENING) else { return text.to_owned() };
            let (sample, mut rewritten) = (Sample::copy(), before.to_owned());
            for (block, after) in blocks(text) {
                let runs = command_lines(block).map(|line| match sample.run(line) {
                    printed if printed.is_empty() => format!("$ {line}\n"),
                    printed => format!("$ {line}\n{}\n\n", printed.trim_end()),
                });
                let runs = String::from_iter(runs);
                rewritten += &format!("{OPENING}{}\n```\n{after}", runs.trim_end());
            }
            rewritten
        });
    }
}

#[test]
fn every_command_has_an_example() {
    let texts = Vec::from_iter(pages().iter().map(|page| fs::read_to_string(page).unwrap()));
    let blocks = texts.iter().flat_map(|text| blocks(text));
    let lines = Vec::from_iter(blocks.flat_map(|(block, _)| command_lines(block)));

    let help = Sample::copy().run("inspect --help");
    let (list, _) = help.split_once("\nArguments:").unwrap();
    let listed = Regex::new(r"(?m)^  ([a-z-]+)  ").unwrap();
    let commands = Vec::from_iter(listed.captures_iter(list).map(|found| found[1].to_owned()));
    assert!(commands.len() > 20, "the commands were not found in:\n{help}");

    let is_shown = |name: &String| {
        lines.iter().any(|line| format!("{line} ").contains(&format!("inspect {name} ")))
    };
    let missing = Vec::from_iter(commands.iter().filter(|name| *name != "help" && !is_shown(name)));
    assert!(missing.is_empty(), "no `console` block of the manual runs {missing:?}");
}
