//! A work tree and a git that sees no configuration and no clock.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jiff::Timestamp;
use stella_journal::{
    Change, ChangeKind, FileReport, Id, Journal, Repository, State, TurnChanges, TurnReport,
};
use tempfile::TempDir;

pub const SESSION: &str = "ses-1";
const EPOCH: i64 = 1_800_000_000;

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(EPOCH + second).unwrap()
}

pub struct Repo {
    folder: TempDir,
    pub second: Cell<i64>,
    pub zone: Cell<&'static str>,
    pub user: Cell<&'static str>,
}

impl Repo {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let repo = Self { folder, second: 0.into(), zone: "+0000".into(), user: "dev".into() };
        repo.git(&["init", "-qb", "main", "--template="]);
        repo
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn git_dir(&self) -> PathBuf {
        self.root().join(".git")
    }

    pub fn journal(&self) -> Journal {
        Journal::open(self.git_dir()).unwrap().unwrap()
    }

    pub fn repository(&self) -> Repository {
        Repository::open(self.root()).unwrap().unwrap()
    }

    pub fn git(&self, args: &[&str]) -> String {
        String::from_utf8_lossy(&self.feed(args, b"")).trim_end().to_owned()
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Vec<u8> {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        git.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(self.root());
        for role in ["AUTHOR", "COMMITTER"] {
            let date = format!("@{} {}", EPOCH + self.second.get(), self.zone.get());
            git.env(format!("GIT_{role}_NAME"), self.user.get());
            git.env(format!("GIT_{role}_EMAIL"), format!("{}@example.com", self.user.get()));
            git.env(format!("GIT_{role}_DATE"), date);
        }
        git.args(["-c", "maintenance.auto=false"]).args(args);
        let piped = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn remove(&self, path: &str) -> &Self {
        fs::remove_file(self.root().join(path)).unwrap();
        self
    }

    pub fn commit(&self, second: i64, message: &str) -> Id {
        self.second.set(second);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.id("HEAD")
    }

    pub fn snapshot(&self, second: i64) -> Id {
        self.record(second, "tree", "turn snapshot")
    }

    pub fn mark(&self, second: i64, number: u32) -> Id {
        self.record(second, &format!("turn/{number}"), "stella: turn checkpoint")
    }

    fn record(&self, second: i64, name: &str, message: &str) -> Id {
        let id = self.commit(second, message);
        self.git(&["update-ref", &format!("refs/stella/{SESSION}/{name}"), "HEAD"]);
        id
    }

    pub fn id(&self, revision: &str) -> Id {
        Id::from_hex(&self.git(&["rev-parse", revision])).unwrap()
    }

    /// Overwrites a loose object.
    pub fn damage(&self, revision: &str) {
        let hex = self.id(revision).to_string();
        let path = self.git_dir().join("objects").join(&hex[..2]).join(&hex[2..]);
        fs::remove_file(&path).unwrap();
        fs::write(path, "not zlib").unwrap();
    }
}

pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    files
}

/// A turn that ran tools and ended normally.
pub fn turn<'a>(from: i64, to: i64, files: impl Into<Vec<FileReport<'a>>>) -> TurnReport<'a> {
    let mut turn = TurnReport::default();
    turn.files = files.into();
    turn.span = Some((at(from), at(to)));
    (turn.can_be_marked, turn.ran_tools) = (true, true);
    turn
}

pub fn modified(path: &str) -> FileReport<'_> {
    FileReport::new(path, ChangeKind::Modified)
}

pub fn added(path: &str) -> FileReport<'_> {
    FileReport::new(path, ChangeKind::Added)
}

/// `path: before > after`, with `-` for absent, `?` for unknown and `~` before inexact content.
pub fn show(journal: &Journal, changes: &[Change]) -> String {
    let state = |state: &State| match state {
        State::Absent => "-".to_owned(),
        State::Unknown => "?".to_owned(),
        State::Present(file) => {
            let content = String::from_utf8(journal.read(file).unwrap()).unwrap();
            format!("{}{content}", if file.exact { "" } else { "~" })
        }
    };
    let line = |change: &Change| {
        let path = String::from_utf8_lossy(&change.path);
        format!("{path}: {} > {}", state(&change.before), state(&change.after))
    };
    changes.iter().map(line).collect::<Vec<_>>().join(", ")
}

pub fn show_turns(journal: &Journal, turns: &[TurnChanges]) -> Vec<String> {
    let line = |turn: &TurnChanges| format!("{:?} {}", turn.coverage, show(journal, &turn.changes));
    turns.iter().map(|turn| line(turn).trim_end_matches(' ').to_owned()).collect()
}
