//! A session written event by event, with the workspace and the commits that go with it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use stella_sessions::edits::{ChangedFile, Content, Doubt, Replay};
use stella_sessions::model::{
    Agent, Backup, Checkpoint, Edit, EditAction, Event, EventKind, Facts,
};
use stella_sessions::model::{FileText, Origin, Session, Sighting};
use stella_sessions::model::{ToolCall, ToolKind, ToolOutcome, Turn};
use tempfile::TempDir;

static AGENT: Agent = Agent::new("test", "Test", Facts::of(&[]), Facts::of(&[]));

pub const BASE: &str = "ba5e";

pub struct Script {
    pub session: Session,
    pub commits: HashMap<String, HashMap<String, String>>,
    /// Whose the next events are.
    pub actor: Option<Arc<str>>,
    pub now: Timestamp,
    home: TempDir,
    copies: usize,
}

impl Script {
    pub fn new() -> Self {
        let mut session = Session::new(&AGENT, "s");
        session.workspace = Some("/recorded/shop".into());
        let home = tempfile::tempdir().unwrap();
        for folder in ["shop", "backups"] {
            fs::create_dir(home.path().join(folder)).unwrap();
        }
        let now = "2026-01-01T00:00:00.5Z".parse().unwrap();
        Self { session, commits: HashMap::new(), actor: None, now, home, copies: 0 }
    }

    /// A session that starts from a commit of these files.
    pub fn from_commit(files: &[(&str, &str)]) -> Self {
        let mut script = Self::new();
        script.session.checkout.commit = Some(BASE.into());
        script.commit(BASE, files);
        script
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn replay(&self) -> Replay<'_> {
        let blob = |commit: &str, path: &str| match self.commits.get(commit) {
            Some(files) => content(files.get(path).map(String::as_str)),
            None => Content::Unknown,
        };
        Replay::new(&self.session).with_workspace(self.home().join("shop")).with_blobs(blob)
    }

    /// The one file that a turn changed.
    pub fn change(&self, turn: u32) -> ChangedFile {
        let mut files = self.replay().turn(turn).files;
        assert_eq!(files.len(), 1, "{files:?}");
        files.remove(0)
    }

    pub fn tick(&mut self) -> Timestamp {
        self.now += SignedDuration::from_secs(1);
        self.now
    }

    pub fn turn(&mut self) -> &mut Self {
        let mut turn = Turn::default();
        turn.number = self.session.turns.len() as u32 + 1;
        turn.started_at = Some(self.tick());
        self.session.turns.push(turn);
        self
    }

    pub fn event(&mut self, kind: EventKind) -> &mut Self {
        let at = self.tick();
        let line = self.session.turns.iter().map(|turn| turn.events.len() as u64).sum::<u64>() + 1;
        let mut event = Event::new(Some(at), Origin::line(&Path::new("log").into(), line), kind);
        event.actor.clone_from(&self.actor);
        self.session.turns.last_mut().unwrap().events.push(event);
        self
    }

    pub fn tool(&mut self, kind: ToolKind, subject: &str, outcome: ToolOutcome) -> &mut Self {
        let mut tool = ToolCall::default();
        (tool.id, tool.name) = (subject.into(), "tool".into());
        (tool.kind, tool.subject, tool.outcome) = (kind, subject.into(), outcome);
        tool.finished_at = Some(self.now + SignedDuration::from_secs(1));
        self.event(EventKind::Tool(Box::new(tool)))
    }

    pub fn shell(&mut self, command: &str) -> &mut Self {
        self.tool(ToolKind::Shell, command, ToolOutcome::Ok)
    }

    /// The latest event, which is a tool call.
    pub fn last_tool(&mut self) -> &mut ToolCall {
        match &mut self.session.turns.last_mut().unwrap().events.last_mut().unwrap().kind {
            EventKind::Tool(tool) => tool,
            other => panic!("{other:?} is no tool call"),
        }
    }

    pub fn edit(&mut self, edit: Edit) -> &mut Self {
        self.event(EventKind::Edit(Box::new(edit)))
    }

    pub fn read(&mut self, path: &str, content: FileText) -> &mut Self {
        self.event(EventKind::Sighting(Box::new(Sighting::new(path, content))))
    }

    pub fn backup(&mut self, path: &str, text: Option<&str>) -> Backup {
        self.copies += 1;
        let copy = self.home().join("backups").join(self.copies.to_string());
        Backup::new(path, text.map(|text| fs::write(&copy, text).map(|()| copy).unwrap()))
    }

    pub fn checkpoint(&mut self, files: &[(&str, Option<&str>)]) -> &mut Self {
        let backups = files.iter().map(|(path, text)| self.backup(path, *text)).collect();
        self.event(EventKind::Checkpoint(Box::new(Checkpoint::TurnStart { backups })))
    }

    pub fn snapshot(&mut self, files: &[(&str, &str)]) -> &mut Self {
        let commit = format!("{:04x}", self.commits.len());
        self.commit(&commit, files);
        self.event(EventKind::Checkpoint(Box::new(Checkpoint::Commit { commit })))
    }

    /// Puts a file in the workspace, modified long after the session.
    pub fn leave(&mut self, path: &str, text: &str) -> &mut Self {
        self.leave_at(path, text, self.now + SignedDuration::from_hours(1))
    }

    pub fn leave_at(&mut self, path: &str, text: &str, modified: Timestamp) -> &mut Self {
        let path: PathBuf = self.home().join("shop").join(path);
        fs::write(&path, text).unwrap();
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(modified.try_into().unwrap()).unwrap();
        self
    }

    fn commit(&mut self, commit: &str, files: &[(&str, &str)]) {
        let files = files.iter().map(|(path, text)| (path.to_string(), text.to_string()));
        self.commits.insert(commit.into(), files.collect());
    }
}

pub fn content(text: Option<&str>) -> Content {
    text.map_or(Content::Absent, |text| Content::Bytes(text.as_bytes().into()))
}

pub fn verbatim(text: &str) -> FileText {
    FileText::Verbatim(text.into())
}

pub fn folded(text: &str) -> FileText {
    FileText::Folded(text.replace("\r\n", "\n").into())
}

pub fn write(path: &str, text: &str, existed: Option<bool>) -> Edit {
    Edit::new(path, EditAction::Write { content: verbatim(text), existed })
}

pub fn create(path: &str, text: &str) -> Edit {
    write(path, text, Some(false))
}

/// A replacement in a file that the record shows as `before`, if it does.
pub fn replace(path: &str, before: Option<&str>, old: &str, new: &str) -> Edit {
    let action = EditAction::Replace { old: old.into(), new: new.into(), all: false };
    let mut edit = Edit::new(path, action);
    edit.before = before.map(folded);
    edit
}

/// The hunks from `before` to `after`, with one line of context.
pub fn hunks(path: &str, before: &str, after: &str) -> Edit {
    let hunks = stella_diff::unified_diff(before, after, 1).to_string().into();
    Edit::new(path, EditAction::Hunks { hunks })
}

pub fn delete(path: &str, before: Option<&str>) -> Edit {
    let mut edit = Edit::new(path, EditAction::Delete);
    edit.before = before.map(verbatim);
    edit
}

/// Both sides of a change, with `-` for no file and `?` for an unknown one, and its doubt.
pub fn sides(file: &ChangedFile) -> (&str, &str, Option<Doubt>) {
    (shown(&file.before), shown(&file.after), file.doubt)
}

pub fn shown(content: &Content) -> &str {
    match content {
        Content::Bytes(bytes) => str::from_utf8(bytes).unwrap(),
        Content::Absent => "-",
        Content::Unknown => "?",
    }
}
