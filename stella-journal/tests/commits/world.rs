//! A home with a repository in it, a clock, and an agent that really runs its commands.

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use stella_journal::commits::{Commits, FileWork, Linker, TurnCommit, file_work};
use stella_journal::history::Loader;
use stella_sessions::model::{Agent, Depth, Edit, EditAction, Event, EventKind, Facts};
use stella_sessions::model::{FileHistory, FileText, Origin, Session, ToolCall, ToolKind};
use stella_sessions::model::{ToolOutcome, Turn};
use stella_sessions::reader::Recording;
use stella_sessions::{Environment, SessionRef};
use tempfile::TempDir;

static AGENT: Agent = Agent::new("test", "Test", Facts::of(&[]), Facts::of(&[]));

pub struct World {
    _folder: TempDir,
    environment: Environment,
    sessions: RefCell<Vec<Session>>,
    clock: Cell<Timestamp>,
}

impl World {
    /// A home whose folder `shop` is a repository with one commit.
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let environment = Environment::at(folder.path());
        let clock = Cell::new("2026-01-05T10:00:00.5Z".parse().unwrap());
        let world = Self { _folder: folder, environment, sessions: RefCell::default(), clock };
        let start = "echo 'the first line' > a && git add a && git commit -m Start";
        world.sh("dev", "", &format!("git init -b main --template= shop && cd shop && {start}"));
        world
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.environment.home().join(path)
    }

    /// Moves the clock on, and gives the new time.
    pub fn wait(&self, seconds: i64) -> Timestamp {
        self.clock.set(self.clock.get() + SignedDuration::from_secs(seconds));
        self.clock.get()
    }

    /// Runs a command that no session records, two seconds from now, and gives its output.
    pub fn sh(&self, user: &str, folder: &str, command: &str) -> String {
        let date = format!("@{} +0000", self.wait(2).as_second());
        let mut sh = Command::new("sh");
        sh.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        sh.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_EDITOR", "true")]);
        sh.env("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false'");
        for role in ["AUTHOR", "COMMITTER"] {
            sh.env(format!("GIT_{role}_NAME"), user).env(format!("GIT_{role}_DATE"), &date);
            sh.env(format!("GIT_{role}_EMAIL"), format!("{user}@example.com"));
        }
        let output = sh.current_dir(self.path(folder)).args(["-c", command]).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{command}: {text}");
        text
    }

    /// The same, as the owner of `shop`.
    pub fn by_hand(&self, command: &str) -> String {
        self.sh("dev", "shop", command)
    }

    /// Leaves `shop` as a new clone of it would be: no reflogs, and nothing unreachable.
    pub fn forget(&self) {
        self.by_hand("rm -rf .git/logs .git/ORIG_HEAD && git gc -q --prune=now");
    }

    /// A whole turn of the session `id`, which is started in `shop` if it is new.
    pub fn turn(&self, id: &str, work: impl FnOnce(&mut Run<'_>)) -> u32 {
        self.turn_in("shop", id, work)
    }

    pub fn turn_in(&self, folder: &str, id: &str, work: impl FnOnce(&mut Run<'_>)) -> u32 {
        let mut run = Run { world: self, folder, turn: Turn::default() };
        run.turn.started_at = Some(self.wait(10));
        work(&mut run);
        run.turn.finished_at = Some(self.wait(2));
        let mut sessions = self.sessions.borrow_mut();
        if sessions.iter().all(|session| session.id != id) {
            let mut session = Session::new(&AGENT, id);
            (session.workspace, session.started_at) =
                (Some(self.path(folder)), run.turn.started_at);
            session.file_history = FileHistory::Edits;
            sessions.push(session);
        }
        let session = sessions.iter_mut().find(|session| session.id == id).unwrap();
        session.updated_at = run.turn.finished_at;
        run.turn.number = session.turns.len() as u32 + 1;
        session.turns.push(run.turn);
        session.turns.len() as u32
    }

    fn found(&self) -> Vec<SessionRef> {
        let found = |session: &Session| {
            let workspace = session.workspace.clone();
            SessionRef::new(session.agent, &session.id, workspace, InMemory(session.clone()))
        };
        self.sessions.borrow().iter().map(found).collect()
    }

    /// `TURN PATH WRITTEN SURVIVING` for each file of each turn.
    pub fn lines(&self) -> Vec<String> {
        let count = |count: Option<u64>| count.map_or("?".to_owned(), |count| count.to_string());
        let line = |work: &FileWork| {
            let (written, surviving) = (count(work.lines_written), count(work.lines_surviving));
            format!("{} {} {written} {surviving}", work.address, work.path)
        };
        file_work(&Loader::new(&self.environment), &self.found()).iter().map(line).collect()
    }

    pub fn ask(&self, question: impl FnOnce(&Linker<'_>, &[SessionRef]) -> Commits) -> Commits {
        let found = self.found();
        let loader = Loader::new(&self.environment);
        let commits = question(&Linker::new(&loader, &found), &found);
        assert_eq!(loader.take_problems(), []);
        commits
    }

    /// Every link, oldest first.
    pub fn links(&self) -> Vec<String> {
        shown(&self.ask(|linker, _| linker.all()))
    }
}

/// `SUBJECT TURN EVIDENCE`, oldest first, with `!` after the subject of an unreachable commit.
pub fn shown(commits: &Commits) -> Vec<String> {
    let line = |TurnCommit { commit, address, evidence, .. }: &TurnCommit| {
        let mark = if commit.reachable { "" } else { "!" };
        format!("{}{mark} {address} {}", commit.subject, evidence.as_str())
    };
    commits.links.iter().rev().map(line).collect()
}

/// A turn under way.
pub struct Run<'a> {
    world: &'a World,
    folder: &'a str,
    turn: Turn,
}

impl Run<'_> {
    /// Runs a command, and records it with its output.
    pub fn sh(&mut self, command: &str) -> &mut Self {
        let started = self.world.wait(1);
        let output = self.world.sh("dev", self.folder, command);
        self.tool(ToolKind::Shell, command, &output, started)
    }

    /// Adds lines to the end of a file with an editing tool.
    pub fn append(&mut self, path: &str, lines: &str) -> &mut Self {
        let (file, started) = (self.world.path(self.folder).join(path), self.world.wait(1));
        let before = fs::read_to_string(&file).ok();
        let after = format!("{}{lines}\n", before.as_deref().unwrap_or_default());
        fs::write(&file, &after).unwrap();
        let action = match before {
            Some(before) => EditAction::Hunks {
                hunks: stella_diff::unified_diff(&before, &after, 1).to_string().into(),
            },
            None => EditAction::Write {
                content: FileText::Verbatim(after.into()),
                existed: Some(false),
            },
        };
        self.tool(ToolKind::Edit, path, "", started);
        self.event(self.world.wait(0), EventKind::Edit(Box::new(Edit::new(file, action))))
    }

    /// Records that the last command added lines to a file.
    pub fn noticed(&mut self, path: &str, lines: &str) -> &mut Self {
        let mut edit = Edit::hunks(path, stella_diff::unified_diff("", lines, 0).to_string());
        edit.by_command = true;
        self.event(self.world.wait(0), EventKind::Edit(Box::new(edit)))
    }

    fn tool(&mut self, kind: ToolKind, subject: &str, output: &str, at: Timestamp) -> &mut Self {
        let mut tool = ToolCall::default();
        (tool.kind, tool.outcome) = (kind, ToolOutcome::Ok);
        (tool.subject, tool.output) = (subject.into(), output.into());
        tool.finished_at = Some(self.world.wait(1));
        self.event(at, EventKind::Tool(Box::new(tool)))
    }

    fn event(&mut self, at: Timestamp, kind: EventKind) -> &mut Self {
        self.turn.events.push(Event::new(
            Some(at),
            Origin::line(&Path::new("log").into(), 1),
            kind,
        ));
        self
    }
}

#[derive(Debug)]
struct InMemory(Session);

impl Recording for InMemory {
    fn files(&self) -> &[PathBuf] {
        &[]
    }

    fn read(&self, depth: Depth) -> Session {
        let mut session = self.0.clone();
        for event in session.turns.iter_mut().flat_map(|turn| &mut turn.events) {
            let texts = match &mut event.kind {
                EventKind::Tool(tool) => vec![&mut tool.subject, &mut tool.output],
                EventKind::Edit(edit) => match &mut edit.action {
                    EditAction::Hunks { hunks: text }
                    | EditAction::Write { content: FileText::Verbatim(text), .. } => vec![text],
                    _ => Vec::new(),
                },
                _ => Vec::new(),
            };
            texts.into_iter().for_each(|text| *text = depth.keep(event.at, text.as_str()));
        }
        session
    }
}
