//! Reading one session's files into the model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::AGENT;
use super::checkpoints::Checkpoints;
use super::contexts::{Index, Rebuilder};
use super::head::{last_message_at, sub_agent_id};
use super::inline::InlineSubAgents;
use super::lineage::{Ancestor, Inheritance, Lineage, Project};
use super::record::{Kind, Reach, Record};
use super::registry::{Presence, Registry};
use super::residue::Labels;
use super::seen::Seen;
use super::side_calls::SideCalls;
use super::thread::{Conversation, Thread};
use super::weave::{Delegate, weave};
use crate::context::Contexts;
use crate::model::{Call, Depth, EventKind, Fact, FileHistory, Liveness, Origin, Session};
use crate::reader::Recording;
use crate::records::{Lines, Span, is_safe_id};
use crate::{Environment, Problem, ProblemKind, Stamp};

/// One of Claude Code's folders of records.
#[derive(Debug)]
pub(super) struct Installation {
    pub environment: Environment,
    pub root: PathBuf,
    pub registry: Registry,
}

/// The files of one session.
#[derive(Debug)]
pub(super) struct Transcript {
    pub id: String,
    /// The main transcript, if there is one, and then the sub-agents' and the side calls'.
    pub files: Vec<PathBuf>,
    /// For each of the files, the time of its last message if it is known to be finished.
    pub ended_at: Vec<Option<Timestamp>>,
    /// Which of the project's members the main transcript is.
    pub member: Option<usize>,
    /// Whether the main transcript is a sub-agent's, read by itself.
    pub is_all_sidechain: bool,
    pub project: Arc<Project>,
    pub installation: Arc<Installation>,
}

impl Transcript {
    /// The session's folder among those of one sort.
    fn own_folder(&self, sort: &str) -> Option<PathBuf> {
        is_safe_id(&self.id).then(|| self.installation.root.join(sort).join(&self.id))
    }

    /// The folder beside the main transcript, for its sub-agents and its large results.
    fn side_folder(&self) -> Option<PathBuf> {
        let first = self.files.first().filter(|_| is_safe_id(&self.id))?;
        let above = first.ancestors().find(|above| above.ends_with(&self.id));
        let beside = || first.with_file_name(&self.id);
        Some(above.filter(|_| self.member.is_none()).map_or_else(beside, Path::to_owned))
    }

    /// The inputs that no other session has.
    fn own_inputs(&self) -> Vec<PathBuf> {
        let mut inputs = self.files.clone();
        inputs.extend(self.side_folder());
        inputs.extend(["file-history", "tasks"].iter().filter_map(|sort| self.own_folder(sort)));
        inputs.extend_from_slice(self.installation.registry.entries(&self.id));
        inputs
    }
}

impl Recording for Transcript {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let (_, borrowed) = Pass::new(self, Depth::Totals, None).run();
        let mut inputs = self.own_inputs();
        inputs.extend(borrowed.ancestors.into_iter().map(|ancestor| ancestor.path));
        inputs.extend(borrowed.title_file.filter(|file| !self.files.contains(file)));
        inputs
    }

    /// Naming the inputs takes a read of the session. So this looks at its likely ancestors, and at
    /// whether any file has come to or gone from the project's folder.
    fn stamp(&self) -> Stamp {
        let projects = self.installation.root.join("projects");
        let mut inputs = self.own_inputs();
        inputs.extend(self.member.iter().flat_map(|&own| self.project.relatives(own, &projects)));
        let folder = self.files.first().and_then(|file| file.parent()?.metadata().ok());
        let listed_at = folder.and_then(|folder| folder.modified().ok());
        Stamp::of(inputs).with((
            listed_at,
            self.project.members.len(),
            self.project.summaries.len(),
        ))
    }

    fn read(&self, depth: Depth) -> Session {
        Pass::new(self, depth, None).run().0
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let mut indexes = Vec::new();
        let (mut session, borrowed) = Pass::new(self, depth, Some(&mut indexes)).run();
        let events = session.turns.iter_mut().flat_map(|turn| &mut turn.events);
        for event in events.chain(&mut session.loose_events) {
            if let EventKind::Call(call) = &mut event.kind {
                call.has_context = call.role == Call::COMPACTION || call.role == Call::WORKER;
            }
        }
        (session, Box::new(Rebuilder::new(indexes, borrowed.ancestors)))
    }

    fn last_active(&self) -> Option<Timestamp> {
        let files = self.files.iter().zip(&self.ended_at);
        files.filter_map(|(file, ended_at)| ended_at.or_else(|| last_message_at(file))).max()
    }
}

/// The other sessions' files that a read drew on.
struct Borrowed {
    ancestors: Vec<Ancestor>,
    title_file: Option<PathBuf>,
}

/// One read of a session.
struct Pass<'a> {
    transcript: &'a Transcript,
    depth: Depth,
    indexes: Option<&'a mut Vec<Index>>,
    presence: Option<Presence>,
    session: Session,
    seen: Seen,
    /// Whether a version since 2.1 wrote the latest message.
    is_recent: bool,
    has_requests: bool,
    delegates: Vec<Delegate>,
    title_file: Option<PathBuf>,
}

impl<'a> Pass<'a> {
    fn new(transcript: &'a Transcript, depth: Depth, indexes: Option<&'a mut Vec<Index>>) -> Self {
        let Installation { environment, registry, .. } = &*transcript.installation;
        Self {
            transcript,
            depth,
            indexes,
            presence: registry.presence(&transcript.id, environment.probe()),
            session: Session::new(&AGENT, &transcript.id),
            seen: Seen::default(),
            is_recent: false,
            has_requests: false,
            delegates: Vec::new(),
            title_file: None,
        }
    }

    fn run(mut self) -> (Session, Borrowed) {
        let Transcript { files, member, project, .. } = self.transcript;
        let mut files = files.iter();
        let lineage = member.and_then(|member| Lineage::new(project, member));
        let main = lineage.and_then(|lineage| self.main_file(files.next()?, lineage));
        let (mut main, inheritance) = main.unwrap_or_default();
        let mut side_calls = SideCalls::default();
        for file in files {
            match sub_agent_id(file) {
                Some(id) => self.sub_agent_file(file, id),
                None => {
                    _ = self.stream(file, true, |_, record, path, line| {
                        side_calls.take(record, Origin::line(path, line));
                    })
                }
            }
        }
        weave(&mut main, std::mem::take(&mut self.delegates), side_calls.events);
        self.report_lost_sub_agents(&main, &inheritance);
        self.declare(&main);
        self.session.forked_from = inheritance.forked_from;
        let title_file = self.title_file.take();
        (self.settle(main), Borrowed { ancestors: inheritance.ancestors, title_file })
    }

    /// Hands `take` each record of a file with the number of its line. `None` if it cannot be opened.
    fn stream(
        &mut self,
        file: &Path,
        needs_attachments: bool,
        mut take: impl FnMut(&mut Self, &Record<'_>, &Arc<Path>, u64),
    ) -> Option<()> {
        let lines = Lines::open(file).map_err(|lost| self.session.problems.push(lost)).ok()?;
        let mut lines = lines.checked_for(self.depth);
        let path = Arc::clone(lines.path());
        let mut index = self.indexes.is_some().then(|| Index::new(&path));
        let reach = match self.depth {
            Depth::Totals if needs_attachments || index.is_some() => Reach::Chain,
            Depth::Totals => Reach::Messages,
            _ => Reach::Everything,
        };
        let mut last_at = None;
        self.seen.file += 1;
        while let Some(line) = lines.next_line() {
            let (number, span) = (line.number, Span::of(&line));
            Record::read(line, reach, |record| {
                match record.kind {
                    Kind::Unknown => self.session.lines.unknown += 1,
                    Kind::Request => self.has_requests = true,
                    kind if kind.is_message() => last_at = record.at.or(last_at),
                    _ => {}
                }
                if let Some(index) = &mut index {
                    index.take(record, number, span);
                }
                take(self, record, &path, number);
            });
        }
        lines.finish(&mut self.session.lines, &mut self.session.problems);
        self.session.updated_at = self.session.updated_at.max(last_at);
        if let Some(indexes) = &mut self.indexes {
            indexes.extend(index);
        }
        Some(())
    }

    fn main_file(
        &mut self,
        file: &Path,
        mut lineage: Lineage<'_>,
    ) -> Option<(Conversation, Inheritance)> {
        let (transcript, depth) = (self.transcript, self.depth);
        let mut thread = Thread::new(&file.into(), depth);
        let (mut inline, mut labels) = (InlineSubAgents::default(), Labels::default());
        let backups = transcript.own_folder("file-history").filter(|_| depth.wants_events());
        let mut checkpoints = backups.map(Checkpoints::new);
        self.stream(file, false, |pass, record, path, line| {
            lineage.take(record, line);
            match (record.kind, &mut checkpoints) {
                (Kind::Label, _) => labels.take(record),
                (Kind::Snapshot | Kind::SnapshotDelta, Some(checkpoints)) => {
                    checkpoints.take(record, &Origin::line(path, line));
                }
                _ if record.on_sidechain() && !transcript.is_all_sidechain => {
                    let is_repeat = pass.seen.is_repeat(record, line);
                    inline.thread_of(record, path, depth).take(record, line, is_repeat);
                }
                _ => {
                    pass.describe(record);
                    thread.take(record, line, pass.seen.is_repeat(record, line));
                }
            }
        })?;
        let inheritance = lineage.resolve(&transcript.installation.root.join("projects"));
        let mut main = thread.finish(self.was_working());
        inheritance.mark(&mut main.turns);
        inheritance.mark_events(&mut main.loose_events);
        if let Some(checkpoints) = checkpoints {
            checkpoints.place(&mut main.turns, &mut self.session.problems);
        }
        for (id, thread) in inline.threads {
            let mut conversation = thread.finish(self.was_working());
            inheritance.mark(&mut conversation.turns);
            self.delegates.push(Delegate { id, conversation });
        }
        self.label(labels);
        Some((main, inheritance))
    }

    fn sub_agent_file(&mut self, file: &Path, id: &str) {
        let mut thread = Thread::new(&file.into(), self.depth);
        self.stream(file, false, |pass, record, _, line| {
            thread.take(record, line, pass.seen.is_repeat(record, line));
        });
        let conversation = thread.finish(self.was_working());
        self.delegates.push(Delegate { id: id.to_owned(), conversation });
    }

    /// Notes the version that wrote a message, and the branch that the first was written on.
    fn describe(&mut self, record: &Record<'_>) {
        let (session, version) = (&mut self.session, record.version.word());
        let is_known = session.version.as_ref().is_some_and(|known| known.as_bytes() == version);
        if record.kind.is_message() && !version.is_empty() && !is_known {
            session.version = record.version.string();
            session.checkout.branch = session.checkout.branch.take().or(record.git_branch.string());
            self.is_recent = record.is_since(2, 1);
        }
    }

    fn label(&mut self, labels: Labels) {
        let all = [&labels.summaries, &self.transcript.project.summaries];
        let own = all.into_iter().flat_map(|summaries| self.seen.summaries_among(summaries));
        let (summary, leaf) = own.max().map(|(_, summary, leaf)| (summary, leaf)).unzip();
        let files = &self.transcript.project.summary_files;
        self.title_file = leaf.and_then(|leaf| files.get(&leaf)).cloned();
        self.session.title = labels.title().or(summary).cloned();
        self.session.residue.pull_requests = labels.pull_requests;
    }

    fn report_lost_sub_agents(&mut self, main: &Conversation, inheritance: &Inheritance) {
        let files = &self.transcript.files;
        for spawn in main.spawns.iter().filter(|spawn| !inheritance.holds(Some(spawn.line))) {
            // A sub-agent that is resumed has several launches and one file.
            let is_lost = |id: &&str| files.iter().all(|file| sub_agent_id(file) != Some(id));
            if let Some(id) = spawn.agent_id.as_deref().filter(is_lost) {
                let message =
                    format!("sub-agent {id} has no transcript, so its calls are not counted");
                let problem = Problem::new(ProblemKind::Missing, &files[0], message);
                self.session.problems.push(problem.on_line(spawn.line));
            }
        }
    }

    /// Says what this session's records can tell, and how it stands.
    fn declare(&mut self, main: &Conversation) {
        let keeps_registry = self.is_recent && self.transcript.installation.registry.exists;
        let unregistered = if keeps_registry { Liveness::Ended } else { Liveness::Unknown };
        let session = &mut self.session;
        session.liveness = self.presence.map_or(unregistered, |presence| presence.liveness);
        session.registered = self.presence.is_some();
        // A session that began on an older version has turns whose retries left no trace.
        let has_every_request =
            main.calls_without_request == 0 && (self.has_requests || main.calls_with_request > 0);
        let mut calls = main.turns.iter().flat_map(|turn| turn.calls()).peekable();
        let is_priced = calls.peek().is_some() && calls.all(|(_, call)| call.cost_usd.is_some());
        let facts: [(bool, &[Fact]); 5] = [
            (self.has_requests, &[Fact::Requests, Fact::SystemPrompt, Fact::ToolDefinitions]),
            (has_every_request, &[Fact::Retries, Fact::CallDurations, Fact::IncompleteUsage]),
            (self.is_recent, &[Fact::Steering]),
            (keeps_registry || session.registered, &[Fact::Liveness]),
            (is_priced, &[Fact::Cost]),
        ];
        for fact in facts.into_iter().filter(|(holds, _)| *holds).flat_map(|(_, facts)| facts) {
            session.records = session.records.with(*fact);
        }
    }

    fn settle(mut self, mut main: Conversation) -> Session {
        if let Some(folder) =
            self.transcript.own_folder("tasks").filter(|_| self.depth.wants_events())
        {
            main.board.read_files(&folder, &mut self.session.problems);
        }
        let mut session = self.session;
        session.residue.tasks = main.board.tasks;
        (session.turns, session.loose_events) = (main.turns, main.loose_events);
        session.file_history = FileHistory::Edits;
        if session.turns.is_empty() {
            session.started_at = session.loose_events.iter().filter_map(|event| event.at).min();
        }
        session.derive_uses();
        session.derive_status();
        session.status = self.presence.and_then(|presence| presence.status).or(session.status);
        session
    }

    fn was_working(&self) -> bool {
        self.presence.is_some_and(|presence| presence.was_working)
    }
}
