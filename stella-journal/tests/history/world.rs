//! A home with a project in it, a clock, and a git that sees neither the machine's.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use jiff::{SignedDuration, Timestamp};
use stella_journal::blame::{Blamer, Line};
use stella_journal::history::{ChangeOptions, Changes, Contents, Files, Loader};
use stella_sessions::model::{Depth, Fidelity, Session};
use stella_sessions::reader::Recording;
use stella_sessions::{Environment, SessionRef, Workspace};
use tempfile::TempDir;

pub struct World {
    _folder: TempDir,
    pub environment: Environment,
    pub sessions: RefCell<Vec<Session>>,
    clock: Cell<Timestamp>,
}

impl World {
    /// A home whose folder `shop` is no repository.
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let environment = Environment::at(folder.path());
        fs::create_dir(environment.home().join("shop")).unwrap();
        let clock = Cell::new("2026-01-05T10:00:00.5Z".parse().unwrap());
        Self { _folder: folder, environment, sessions: RefCell::default(), clock }
    }

    /// A home whose `shop` is a repository with one commit of these files.
    pub fn with_commit(files: &[(&str, &str)]) -> Self {
        Self::with_hash("sha1", files)
    }

    pub fn with_hash(hash: &str, files: &[(&str, &str)]) -> Self {
        let world = Self::new();
        world.git("shop", &["init", "-qb", "main", "--template=", "--object-format", hash]);
        for (path, text) in files {
            world.write(&format!("shop/{path}"), text);
        }
        world.commit("shop");
        world
    }

    /// Commits everything in `folder`, and gives what git printed.
    pub fn commit(&self, folder: &str) -> String {
        self.wait(1);
        self.git(folder, &["add", "-A"]);
        self.git(folder, &["commit", "--allow-empty", "-m", "Work"])
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.environment.home().join(path)
    }

    pub fn now(&self) -> Timestamp {
        self.clock.get()
    }

    /// Moves the clock on, and gives the new time.
    pub fn wait(&self, seconds: i64) -> Timestamp {
        self.clock.set(self.now() + SignedDuration::from_secs(seconds));
        self.now()
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.path(path)).ok()
    }

    /// Writes a file, as a person or a program would.
    pub fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs::File::create(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.set_modified(self.wait(1).try_into().unwrap()).unwrap();
        self
    }

    /// Runs git in `folder`, and gives what it printed.
    pub fn git(&self, folder: &str, args: &[&str]) -> String {
        let output = self.try_git(folder, args, b"");
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn try_git(&self, folder: &str, args: &[&str], input: &[u8]) -> Output {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        git.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(self.path(folder));
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "dev");
            git.env(format!("GIT_{role}_EMAIL"), "dev@example.com");
            git.env(format!("GIT_{role}_DATE"), format!("@{} +0000", self.now().as_second()));
        }
        git.args(["-c", "maintenance.auto=false"]).args(args);
        let piped = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap()
    }

    pub fn found(&self) -> Vec<SessionRef> {
        let found = |session: &Session| {
            let workspace = session.workspace.clone();
            SessionRef::new(session.agent, &session.id, workspace, InMemory(session.clone()))
        };
        self.sessions.borrow().iter().map(found).collect()
    }

    /// Asks about the files of the session `id`.
    pub fn ask<R>(&self, id: &str, question: impl FnOnce(&Files<'_>) -> R) -> R {
        let (loader, found) = (Loader::new(&self.environment), self.found());
        let session = loader.read(found.iter().find(|found| found.id == id).unwrap());
        question(&loader.files(&session))
    }

    pub fn changes(&self, id: &str, turn: u32) -> Changes {
        self.ask(id, |files| files.changes(Some(turn), &ChangeOptions::default()))
    }

    /// What the editing tools alone did in a turn.
    pub fn edits(&self, id: &str, turn: u32) -> Changes {
        let mut options = ChangeOptions::default();
        options.edits_only = true;
        self.ask(id, |files| files.changes(Some(turn), &options))
    }

    /// A file after a turn, with `~` before it if it is approximate, `-` if it is absent, and `?`
    /// if it is unknown.
    pub fn cat(&self, id: &str, turn: u32, path: &str) -> String {
        let file = self.ask(id, |files| files.file_after(turn, path, &self.found()));
        match &file.contents {
            Contents::Bytes(bytes) => mark(file.fidelity) + str::from_utf8(bytes).unwrap(),
            Contents::Absent => mark(file.fidelity) + "-",
            _ => "?".to_owned(),
        }
    }

    /// The turn of each line of a file in `shop`, with `~` if it is approximate, or `-` for none.
    pub fn blamed(&self, path: &str) -> String {
        self.blamed_with(path, |blamer| blamer)
    }

    pub fn blamed_with(&self, path: &str, set_up: impl Fn(Blamer<'_>) -> Blamer<'_>) -> String {
        let workspace = Workspace::around(&self.environment, &self.path("shop"));
        let loader = Loader::new(&self.environment).with_workspace(&workspace);
        let (tree, found) = (loader.work_tree_around(workspace.root()), self.found());
        let is_here = |found: &&SessionRef| workspace.contains(found.workspace.as_ref().unwrap());
        let here: Vec<_> = found.iter().filter(is_here).cloned().collect();
        let blame =
            set_up(Blamer::new(&loader, &here).with_others(|| &found)).blame(&tree, path).unwrap();
        let label = |line: Line<'_>| match line.writer.zip(line.fidelity) {
            Some((writer, fidelity)) => format!("{}{}", writer.address, mark(fidelity)),
            None => "-".to_owned(),
        };
        blame.lines().map(label).collect::<Vec<_>>().join(" ")
    }

    pub fn rename(&self, from: &str, to: impl AsRef<Path>) {
        fs::rename(self.path(from), self.environment.home().join(to)).unwrap();
    }
}

fn mark(fidelity: Fidelity) -> String {
    if fidelity == Fidelity::Exact { "" } else { "~" }.to_owned()
}

/// The patch of `changes` without its headers, but for a line of `PATH FIDELITY` before each file.
pub fn shown(changes: &Changes) -> String {
    let mut text = String::new();
    for file in &changes.files {
        text += &format!("{} {}\n", String::from_utf8_lossy(&file.path), file.fidelity.as_str());
        for diff in file.patches.iter().filter_map(|patch| patch.diff()) {
            for line in diff.hunks.iter().flat_map(|hunk| &hunk.lines) {
                let sign = match line.op {
                    stella_diff::Op::Add => '+',
                    stella_diff::Op::Remove => '-',
                    stella_diff::Op::Equal => continue,
                };
                text += &format!("{sign}{}", String::from_utf8_lossy(line.text));
            }
        }
    }
    text
}

#[derive(Debug)]
struct InMemory(Session);

impl Recording for InMemory {
    fn files(&self) -> &[PathBuf] {
        &[]
    }

    fn read(&self, _: Depth) -> Session {
        self.0.clone()
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        test(format!("{:?}", self.0).as_bytes())
    }
}
