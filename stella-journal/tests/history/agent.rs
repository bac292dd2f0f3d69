//! An agent that really changes files, and records as much of that as a real one does.

use stella_diff::Op;
use stella_sessions::model::{
    Agent, ChangeKind, Checkpoint, Edit, EditAction, Event, EventKind, Facts,
};
use stella_sessions::model::{FileChange, FileHistory, FileText, Note, Origin, Outcome, Session};
use stella_sessions::model::{ToolCall, ToolKind, ToolOutcome, Trigger, Turn};

use crate::world::World;

static AGENT: Agent = Agent::new("test", "Test", Facts::of(&[]), Facts::of(&[]));

/// What an agent records of its changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Replacements, with the whole file before them but not its line endings.
    Replacements,
    /// Replacements, with hunks that show tabs as spaces.
    Pictures,
    /// Numbered hunks alone.
    Hunks,
    /// Hunks without numbers.
    Patches,
    /// Replacements, and a tree in a store of its own at the start and the end of each turn.
    Trees,
    /// Replacements, and a stash in the repository at the start of each turn.
    Stashes,
    /// A snapshot in a work journal after each tool.
    Journal,
}

/// One session. Its paths are counted from its folder.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub world: &'a World,
    pub folder: &'a str,
    index: usize,
    style: Style,
}

impl World {
    /// Starts a session in `shop`.
    pub fn start(&self, id: &str, style: Style) -> Run<'_> {
        self.start_in("shop", id, style)
    }

    pub fn start_in<'a>(&'a self, folder: &'a str, id: &str, style: Style) -> Run<'a> {
        let mut session = Session::new(&AGENT, id);
        session.workspace = Some(self.path(folder));
        session.started_at = Some(self.wait(10));
        session.file_history = match style {
            Style::Journal => FileHistory::Journal(self.path("store.git")),
            Style::Trees => FileHistory::Snapshots(vec![self.path("store.git")]),
            Style::Stashes => FileHistory::Snapshots(Vec::new()),
            _ => FileHistory::Edits,
        };
        self.sessions.borrow_mut().push(session);
        let run = Run { world: self, folder, index: self.sessions.borrow().len() - 1, style };
        if matches!(style, Style::Journal | Style::Trees) {
            self.git("", &["init", "-q", "--bare", "--template=", "store.git"]);
        }
        if style == Style::Journal {
            run.journal();
        } else if style == Style::Trees {
            self.write(
                "store.git/objects/info/alternates",
                self.path("shop/.git/objects").to_str().unwrap(),
            );
        }
        run
    }
}

impl Run<'_> {
    pub fn session<R>(self, change: impl FnOnce(&mut Session) -> R) -> R {
        change(&mut self.world.sessions.borrow_mut()[self.index])
    }

    pub fn last_turn<R>(self, change: impl FnOnce(&mut Turn) -> R) -> R {
        self.session(|session| change(session.turns.last_mut().unwrap()))
    }

    pub fn turn(self) -> Self {
        let mut turn = Turn::default();
        turn.started_at = Some(self.world.wait(10));
        self.session(|session| session.turns.push(turn));
        if self.style == Style::Stashes {
            return self.stash();
        }
        self.tree()
    }

    /// Starts a turn that runs as a lane.
    pub fn lane(self) -> Self {
        self.turn().last_turn(|turn| turn.trigger = Trigger::Lane);
        self
    }

    pub fn end(self) -> Self {
        self.event(EventKind::Reply(Note::new("Done.".into()))).tree().report_snapshot();
        let now = self.world.wait(1);
        self.world.write("log", "");
        self.last_turn(|turn| {
            (turn.finished_at, turn.outcome) = (Some(now), Some(Outcome::Completed))
        });
        self
    }

    /// A whole turn that gives one file this text.
    pub fn turn_writing(self, path: &str, text: &str) -> Self {
        self.turn().write(path, text).end()
    }

    /// Gives a file this text, with an editing tool.
    pub fn write(self, path: &str, text: &str) -> Self {
        let whole = self.world.path(self.folder).join(path).to_str().unwrap().to_owned();
        let before = self.world.read(&whole);
        let id = self.tool(ToolKind::Edit, path, || {
            self.world.write(&whole, text);
            String::new()
        });
        if self.style == Style::Journal {
            return self;
        }
        let mut edit = self.describe(path, before.as_deref(), text);
        edit.tool_call = Some(id);
        self.event(EventKind::Edit(Box::new(edit)))
    }

    /// Runs a command, whose effect is that of `work`.
    pub fn shell<R>(self, command: &str, work: impl FnOnce(&World) -> R) -> Self {
        self.tool(ToolKind::Shell, command, || {
            work(self.world);
            String::new()
        });
        self
    }

    /// Runs git, as a command of the agent's.
    pub fn git(self, args: &[&str]) -> Self {
        self.tool(ToolKind::Shell, &format!("git {}", args.join(" ")), || {
            self.world.git(self.folder, args)
        });
        self
    }

    /// Commits everything.
    pub fn commit(self) -> Self {
        self.tool(ToolKind::Shell, "git add -A && git commit -m Work", || {
            self.world.commit(self.folder)
        });
        self
    }

    fn tree(self) -> Self {
        if self.style != Style::Trees {
            return self;
        }
        self.store(&["add", "-A"]);
        self.event(EventKind::Checkpoint(Box::new(Checkpoint::Tree {
            id: self.store(&["write-tree"]),
        })))
    }

    fn stash(self) -> Self {
        let git = |args: &[&str]| self.world.git(self.folder, args);
        let checkpoint = if git(&["stash", "-u"]).starts_with("Saved") {
            let commit = git(&["rev-parse", "stash"]);
            git(&["stash", "pop"]);
            Checkpoint::Stash { commit }
        } else {
            Checkpoint::Tree { id: git(&["rev-parse", "HEAD"]) }
        };
        self.event(EventKind::Checkpoint(Box::new(checkpoint)))
    }

    pub fn event(self, kind: EventKind) -> Self {
        let event = Event::new(
            Some(self.world.now()),
            Origin::line(&self.world.path("log").into(), 1),
            kind,
        );
        self.last_turn(|turn| turn.events.push(event));
        self
    }

    fn describe(self, path: &str, before: Option<&str>, text: &str) -> Edit {
        let path = self.world.path(self.folder).join(path);
        let Some(before) = before.filter(|before| !before.is_empty()) else {
            let tells = !matches!(self.style, Style::Hunks | Style::Patches);
            return Edit::write(
                path,
                FileText::Verbatim(text.into()),
                tells.then_some(before.is_some()),
            );
        };
        let hunks = |context| stella_diff::unified_diff(before, text, context).to_string();
        let folded = |text: &str| text.replace("\r\n", "\n");
        match self.style {
            Style::Hunks => Edit::hunks(path, hunks(1)),
            Style::Patches => {
                let hunks = hunks(2);
                let lines = hunks
                    .split_inclusive('\n')
                    .map(|line| if line.starts_with("@@") { "@@\n" } else { line });
                Edit::new(path, EditAction::LoosePatch { hunks: lines.collect::<String>().into() })
            }
            Style::Pictures => {
                let diff = stella_diff::unified_diff(before, text, 1);
                let [old, new] = [Op::Add, Op::Remove].map(|absent| {
                    let lines = diff.hunks[0].lines.iter().filter(|line| line.op != absent);
                    lines.map(|line| line.text).collect::<String>()
                });
                Edit::replace(path, old, new, false)
                    .with_shown(Some(hunks(3).replace('\t', "  ").into()))
            }
            _ => Edit::replace(path, folded(before), folded(text), false)
                .with_before(FileText::Folded(folded(before).into())),
        }
    }

    /// Records a tool whose effect and output are those of `work`, and gives its id.
    pub fn tool(self, kind: ToolKind, subject: &str, work: impl FnOnce() -> String) -> String {
        let mut tool = ToolCall::default();
        let started = self.world.wait(1);
        (tool.id, tool.name) = (started.to_string(), "tool".into());
        (tool.kind, tool.subject, tool.outcome) = (kind, subject.into(), ToolOutcome::Ok);
        self.world.wait(1);
        tool.output = work().into();
        tool.finished_at = Some(self.world.wait(1));
        let id = tool.id.clone();
        self.event(EventKind::Tool(Box::new(tool)));
        self.last_turn(|turn| turn.events.last_mut().unwrap().at = Some(started));
        self.report_snapshot();
        id
    }

    fn report_snapshot(self) {
        if self.style != Style::Journal || self.last_turn(|turn| turn.trigger == Trigger::Lane) {
            return;
        }
        for line in self.journal().lines() {
            let (status, path) = line.split_once('\t').unwrap();
            let mut change = FileChange::default();
            change.path = path.to_owned();
            change.kind = match status {
                "A" => ChangeKind::Added,
                "D" => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            self.event(EventKind::FileChange(Box::new(change)));
        }
    }

    /// Runs git on the agent's own store of the folder.
    fn store(self, args: &[&str]) -> String {
        let store = self.world.path("store.git");
        let own = ["--git-dir", store.to_str().unwrap(), "--work-tree=."];
        self.world.git(self.folder, &[&own, args].concat())
    }

    /// Commits the folder to the journal, and gives what changed as git lists it.
    fn journal(self) -> String {
        let name = self.session(|session| format!("refs/stella/{}/tree", session.id));
        self.store(&["add", "-A"]);
        let tree = self.store(&["write-tree"]);
        let parent = self.store(&["for-each-ref", "--format=%(objectname)", &name]);
        let mut commit = vec!["commit-tree", "-m", "turn snapshot", &tree];
        let mut changed = String::new();
        if !parent.is_empty() {
            changed = self.store(&["diff-tree", "-r", "--name-status", &parent, &tree]);
            commit.extend(["-p", &parent]);
        }
        if parent.is_empty() || !changed.is_empty() {
            self.store(&["update-ref", &name, &self.store(&commit)]);
        }
        changed
    }
}
