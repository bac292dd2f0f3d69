//! Reading one session's files into the model.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkpoints::Checkpoints;
use super::contexts::Index;
use super::head::{is_start_of, sub_agent_id};
use super::inline::InlineSubAgents;
use super::lineage::{Ancestor, Inheritance, Lineage};
use super::progress::{self, Reported};
use super::record::{Kind, Reach, Record};
use super::registry::Presence;
use super::residue::Labels;
use super::seen::Seen;
use super::side_calls::SideCalls;
use super::thread::{Conversation, Thread};
use super::transcript::{Installation, Transcript};
use super::weave::{Delegate, weave};
use super::{AGENT, spilled};
use crate::model::{Depth, Fact, FileHistory, Liveness, Origin, Session};
use crate::records::{Lines, Span};
use crate::{Problem, ProblemKind};

/// The other sessions' files that a read drew on.
pub(super) struct Borrowed {
    pub ancestors: Vec<Ancestor>,
    pub title_file: Option<PathBuf>,
}

/// One read of a session.
pub(super) struct Pass<'a> {
    transcript: &'a Transcript,
    depth: Depth,
    indexes: Option<&'a mut Vec<Index>>,
    presence: Option<Presence>,
    session: Session,
    seen: Seen,
    /// Whether a version since 2.1 wrote the latest message.
    is_recent: bool,
    has_requests: bool,
    /// Whether any reply has a `usage`, sound or not.
    has_usage: bool,
    delegates: Vec<Delegate>,
    reported: Reported,
    title_file: Option<PathBuf>,
}

impl<'a> Pass<'a> {
    pub fn new(
        transcript: &'a Transcript,
        depth: Depth,
        indexes: Option<&'a mut Vec<Index>>,
    ) -> Self {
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
            has_usage: false,
            delegates: Vec::new(),
            reported: Reported::default(),
            title_file: None,
        }
    }

    pub fn run(mut self) -> (Session, Borrowed) {
        let Transcript { files, member, project, .. } = self.transcript;
        let (copies, others) = files.split_at(self.transcript.copies());
        let lineage = member.and_then(|member| Lineage::new(project, member));
        let main = lineage.and_then(|lineage| self.main_files(copies, lineage));
        let (mut main, inheritance) = main.unwrap_or_default();
        let mut side_calls = SideCalls::default();
        for files in others.chunk_by(|a, b| a.file_name() == b.file_name()) {
            match sub_agent_id(&files[0]) {
                Some(id) => self.sub_agent_files(files, id),
                None => {
                    for file in files {
                        self.stream(file, true, |_, record, path, line| {
                            side_calls.take(record, Origin::line(path, line));
                        });
                    }
                }
            }
        }
        self.add_reported(&inheritance);
        let ids: HashSet<_> = self.delegates.iter().map(|delegate| delegate.id.clone()).collect();
        weave(&mut main, std::mem::take(&mut self.delegates), side_calls.events);
        self.report_lost_sub_agents(&main, &ids, &inheritance);
        self.declare(&main);
        let limits = main.limits.drain(..).filter(|(origin, _)| !inheritance.holds(origin));
        self.session.limits.reached = limits.map(|(_, limit)| limit).collect();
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
            depth if depth.wants_every_event() => Reach::Everything,
            _ if needs_attachments || index.is_some() => Reach::Chain,
            _ => Reach::Messages,
        };
        let mut last_at = None;
        while let Some(line) = lines.next_line() {
            let (number, span) = (line.number, Span::of(&line));
            Record::read(line, reach, |record| {
                match record.kind {
                    Kind::Unknown => {
                        self.session
                            .count_unknown(&record.line.get("type").text().unwrap_or_default());
                    }
                    Kind::Progress => self.reported.take(record, &path, number, self.depth),
                    Kind::Request => self.has_requests = true,
                    kind if kind.is_message() => last_at = record.at.or(last_at),
                    _ => {}
                }
                self.has_usage |= record.message.usage.is_some();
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

    /// Reads the main transcript, after any other copies of it that went their own way.
    fn main_files(
        &mut self,
        copies: &[PathBuf],
        mut lineage: Lineage<'_>,
    ) -> Option<(Conversation, Inheritance)> {
        let (transcript, depth) = (self.transcript, self.depth);
        let (latest, others) = copies.split_first()?;
        let diverged = others.iter().filter(|copy| !is_start_of(copy, latest));
        let files: Vec<&PathBuf> = diverged.chain([latest]).collect();
        let mut thread = Thread::new(&files[0].as_path().into(), depth);
        let (mut inline, mut labels) = (InlineSubAgents::default(), Labels::default());
        let backups = transcript.own_folder("file-history").filter(|_| depth.wants_every_event());
        let mut checkpoints = backups.map(Checkpoints::new);
        let mut is_any_read = false;
        for (index, file) in files.iter().enumerate() {
            let read = self.stream(file, false, |pass, record, path, line| {
                // What a fork copied is at the start, which every copy shares.
                if index == 0 {
                    lineage.take(record, line);
                }
                match (record.kind, &mut checkpoints) {
                    (Kind::Label, _) => labels.take(record),
                    // Totals do not read as far as its id, so nothing may follow it.
                    (Kind::Unknown | Kind::Ignored, _) => {}
                    (Kind::Snapshot | Kind::SnapshotDelta, Some(checkpoints)) => {
                        checkpoints.take(record, &Origin::line(path, line));
                    }
                    _ if record.on_sidechain() && !transcript.is_all_sidechain => {
                        pass.feed(inline.thread_of(record, path, depth), record, path, line);
                    }
                    _ => {
                        pass.describe(record);
                        pass.feed(&mut thread, record, path, line);
                    }
                }
            });
            is_any_read |= read.is_some();
        }
        if !is_any_read {
            return None;
        }
        let inheritance = lineage.resolve(files[0], &transcript.installation.root.join("projects"));
        let mut main = thread.finish(self.was_working());
        inheritance.mark(&mut main.turns);
        inheritance.mark_events(&mut main.loose_events);
        if let Some(checkpoints) = checkpoints {
            checkpoints.place(&mut main.turns, &mut self.session.problems);
        }
        for (id, thread) in inline.threads {
            let mut conversation = thread.finish(self.was_working());
            inheritance.mark(&mut conversation.turns);
            self.delegates.push(Delegate { id, conversation, tool_call: None });
        }
        self.label(labels);
        Some((main, inheritance))
    }

    fn feed(&mut self, thread: &mut Thread, record: &Record<'_>, path: &Arc<Path>, line: u64) {
        thread.move_to(path);
        thread.take(record, line, self.seen.is_repeat(record, line));
    }

    /// Reads each copy of a sub-agent's transcript.
    fn sub_agent_files(&mut self, copies: &[PathBuf], id: &str) {
        let mut thread = Thread::new(&copies[0].as_path().into(), self.depth);
        self.seen.enter(id);
        for file in copies {
            self.stream(file, false, |pass, record, path, line| {
                pass.feed(&mut thread, record, path, line);
            });
        }
        let conversation = thread.finish(self.was_working());
        self.delegates.push(Delegate { id: id.to_owned(), conversation, tool_call: None });
    }

    /// Adds the work of sub-agents that only `progress` records still hold.
    fn add_reported(&mut self, inheritance: &Inheritance) {
        let mut reported: Vec<_> = std::mem::take(&mut self.reported).finish().collect();
        for delegate in &mut reported {
            inheritance.mark(&mut delegate.conversation.turns);
        }
        for id in progress::fill_in(&mut self.delegates, reported) {
            let message = format!(
                "sub-agent {id} is counted from progress records, which lack its last reply"
            );
            let file = &self.transcript.files[0];
            self.session.problems.push(Problem::new(ProblemKind::Missing, file, message));
        }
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

    /// Reports the launches of sub-agents other than those that were `found`.
    fn report_lost_sub_agents(
        &mut self,
        main: &Conversation,
        found: &HashSet<String>,
        inheritance: &Inheritance,
    ) {
        for spawn in main.spawns.iter().filter(|spawn| !inheritance.holds(&spawn.origin)) {
            // A sub-agent that is resumed has several launches and one file.
            if let Some(id) = spawn.agent_id.as_ref().filter(|id| !found.contains(*id)) {
                let message =
                    format!("sub-agent {id} has no transcript, so its calls are not counted");
                self.session.problems.push(problem_at(
                    &spawn.origin,
                    ProblemKind::Missing,
                    message,
                ));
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
            self.transcript.own_folder("tasks").filter(|_| self.depth.wants_every_event())
        {
            main.board.read_files(&folder, &mut self.session.problems);
        }
        let mut session = self.session;
        session.residue.tasks = main.board.tasks;
        (session.turns, session.loose_events) = (main.turns, main.loose_events);
        session.file_history = FileHistory::Edits;
        if self.depth.wants_every_event() {
            spilled::restore(&mut session, &self.transcript.side_folders(), self.depth);
        }
        if self.transcript.is_resumable() {
            session.set_resume_command("claude --resume");
        }
        if self.has_usage {
            report_unknown_usage(&mut session);
        }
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

/// Reports the calls whose counts are absent, `null` or no numbers, at the first of them.
fn report_unknown_usage(session: &mut Session) {
    let unknown =
        session.own_events().filter(|event| event.call().is_some_and(|call| call.usage.is_none()));
    let unknown: Vec<_> = unknown.collect();
    let message = match unknown.len() {
        0 => return,
        1 => "this reply's token counts are missing or not numbers, so it is left out of the sums"
            .into(),
        count => format!(
            "the token counts of {count} replies, from this one on, are missing or not numbers, so they are left out of the sums"
        ),
    };
    let problem = problem_at(&unknown[0].origin, ProblemKind::Missing, message);
    session.problems.push(problem);
}

fn problem_at(origin: &Origin, kind: ProblemKind, message: String) -> Problem {
    Problem { line: origin.line, ..Problem::new(kind, &origin.path, message) }
}
