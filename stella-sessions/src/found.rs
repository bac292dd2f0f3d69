//! What a search of the agents' folders turns up.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde::Serialize;

use crate::context::{Context, Contexts};
use crate::copies::{BRANCH, Copies};
use crate::model::{Agent, CallRef, Checkout, Depth, Session};
use crate::reader::Recording;
use crate::{Environment, Error, Problem, Stamp, Stop, map_parallel};

/// The sessions that were found, and the account of the search.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Found {
    /// The sessions, in no order of time.
    pub sessions: Vec<SessionRef>,
    /// Where the readers looked.
    pub sources: Vec<Source>,
    /// The workspaces that an agent lists, with or without sessions.
    pub workspaces: Vec<KnownWorkspace>,
    /// How many records of sessions are too damaged to name one.
    pub damaged: usize,
    /// How many sessions were left out because they record no workspace.
    pub unplaced: usize,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

impl Found {
    /// The session with this id or alias, or else the one whose id starts or ends so.
    pub fn named(&self, name: &str) -> Result<&SessionRef, Error> {
        let tests: [fn(&str, &str) -> bool; 2] =
            [|id, name| id == name, |id, name| id.starts_with(name) || id.ends_with(name)];
        for (round, test) in tests.into_iter().enumerate() {
            let by_id = |session: &&SessionRef| test(&session.id, name);
            let by_alias = |session: &&SessionRef| session.aliases.iter().any(|a| test(a, name));
            let mut matches: Vec<_> = self.sessions.iter().filter(by_id).collect();
            if matches.is_empty() {
                matches.extend(self.sessions.iter().filter(by_alias));
            }
            // The start of an id is also that of its copies which went their own ways.
            if let [first, others @ ..] = &matches[..] {
                let is_branch =
                    |it: &&SessionRef| it.id.rsplit_once(BRANCH).is_some_and(|it| it.0 == first.id);
                matches.truncate(if others.iter().all(is_branch) { 1 } else { matches.len() });
            }
            match matches[..] {
                [] => {}
                // Two copies of one session cannot be told apart by any longer name.
                [session, ..] if matches.len() == 1 || round == 0 => return Ok(session),
                _ => {
                    let candidates = matches.iter().map(|session| session.id.clone()).collect();
                    return Err(Error::AmbiguousSession { name: name.to_owned(), candidates });
                }
            }
        }
        Err(Error::UnknownSession { name: name.to_owned() })
    }

    /// The sessions, the most recently active first.
    pub fn newest_first(&self) -> Vec<&SessionRef> {
        // Dating a session can take a pass over it.
        if let [only] = &self.sessions[..] {
            return vec![only];
        }
        let mut dated = map_parallel(&self.sessions, |session| (session.last_active(), session));
        dated.sort_by(|(at, a), (other, b)| other.cmp(at).then_with(|| b.id.cmp(&a.id)));
        dated.into_iter().map(|(_, session)| session).collect()
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.sessions.extend(other.sessions);
        self.sources.extend(other.sources);
        self.workspaces.extend(other.workspaces);
        self.damaged += other.damaged;
        self.unplaced += other.unplaced;
        self.problems.extend(other.problems);
    }
}

/// A session that was found and can be read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionRef {
    /// The agent that wrote it.
    pub agent: &'static Agent,
    /// The agent's id of it. Change it, and the session is read under that name.
    pub id: String,
    /// Other ids that lead to it, such as those of sub-agents that the agent files as sessions.
    pub aliases: Vec<String>,
    /// The folder that it was started in, as recorded.
    pub workspace: Option<PathBuf>,
    /// The folder that it later moved to, as recorded. It belongs to that workspace too.
    pub moved_to: Option<PathBuf>,
    /// The repository that it started in, where that is known without reading the session. It ties
    /// a worktree that is gone to its project.
    pub checkout: Option<Box<Checkout>>,
    /// The Stella execution ids of its turns.
    pub executions: Vec<i64>,
    /// Whether it belongs in a list of sessions. One that does not only holds work that the agent
    /// filed under no session, which still counts in totals.
    pub listed: bool,
    recording: Arc<dyn Recording>,
    /// The recording again, if several homes are read.
    copies: Option<Arc<Copies>>,
    last_active: OnceLock<Option<Timestamp>>,
}

impl SessionRef {
    /// A listed session, for a reader to return.
    pub fn new(
        agent: &'static Agent,
        id: impl Into<String>,
        workspace: Option<PathBuf>,
        recording: impl Recording + 'static,
    ) -> Self {
        Self {
            agent,
            id: id.into(),
            aliases: Vec::new(),
            workspace,
            moved_to: None,
            checkout: None,
            executions: Vec::new(),
            listed: true,
            recording: Arc::new(recording),
            copies: None,
            last_active: OnceLock::new(),
        }
    }

    /// The files that hold it, its main one first.
    pub fn files(&self) -> &[PathBuf] {
        self.recording.files()
    }

    /// Everything of the agent's that an answer about it can depend on: its files, and such things
    /// as a fork's parent, an index of titles, backups, task lists and journals. A folder stands for
    /// everything under it, and a path need not exist.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.recording.inputs()
    }

    /// While this stays the same, nothing about the session changes but its liveness. Once it
    /// differs, discover the session again: it may have gained a file.
    pub fn stamp(&self) -> Stamp {
        self.recording.stamp()
    }

    /// Reads it. What cannot be read is in [`Session::problems`].
    pub fn read(&self, depth: Depth) -> Session {
        self.settled(self.recording.read(depth), depth)
    }

    /// Its title, times, status and number of turns, if its records are too large for a list to
    /// [read](Self::read) and its reader can tell those without them.
    pub fn brief(&self) -> Option<Session> {
        let brief = Session { is_brief: true, ..self.recording.brief()? };
        Some(self.settled(brief, Depth::Totals))
    }

    /// Reads it, ready to rebuild what its calls were sent.
    pub fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let (session, contexts) = self.recording.open(depth);
        (self.settled(session, depth), Box::new(Stoppable(contexts)))
    }

    /// The time of its latest record, as of the first time of asking.
    pub fn last_active(&self) -> Option<Timestamp> {
        let find = || self.recording.last_active().or_else(|| self.read(Depth::Totals).updated_at);
        *self.last_active.get_or_init(find)
    }

    /// Whether `test` holds for some piece of its raw records: one or more whole records, as JSON
    /// or plain text. It is also `true` if some cannot be read.
    pub fn any_raw(&self, mut test: impl FnMut(&[u8]) -> bool) -> bool {
        self.recording.any_raw(&mut test)
    }

    pub(crate) fn recording(&self) -> &dyn Recording {
        &*self.recording
    }

    /// The same session, read from whichever of `copies` is best.
    pub(crate) fn read_from(self, copies: Arc<Copies>) -> Self {
        Self {
            recording: copies.clone(),
            copies: Some(copies),
            last_active: OnceLock::new(),
            ..self
        }
    }

    /// The session as each home has it. It was found in `environment`.
    pub(crate) fn copies<'a>(
        &'a self,
        environment: &'a Environment,
    ) -> Vec<(&'a Environment, &'a Self)> {
        match &self.copies {
            Some(copies) => copies.all.iter().map(|it| (&it.environment, &it.found)).collect(),
            None => vec![(environment, self)],
        }
    }

    fn settled(&self, mut session: Session, depth: Depth) -> Session {
        session.depth = depth;
        session.workspace = session.workspace.or_else(|| self.workspace.clone());
        if session.id != self.id {
            session.recorded_id = Some(std::mem::replace(&mut session.id, self.id.clone()));
        }
        session.settle();
        session
    }
}

/// A reader's contexts, with a [`Stop::check`] before each.
struct Stoppable(Box<dyn Contexts>);

impl Contexts for Stoppable {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        Stop::check();
        self.0.rebuild(call)
    }

    fn abridge(&mut self, earlier: CallRef<'_>, later: CallRef<'_>) -> Option<[Context; 2]> {
        Stop::check();
        self.0.abridge(earlier, later)
    }
}

/// A place where a reader looked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// The agent's [name](Agent::name).
    pub agent: &'static str,
    /// What the agent keeps there, such as `transcripts`.
    pub holds: &'static str,
    /// The file or folder.
    pub path: PathBuf,
    /// What was there.
    pub state: SourceState,
    /// How many sessions in scope it gave, if it is a place that gives sessions.
    pub sessions: Option<usize>,
}

impl Source {
    /// A place, in the state that the file system reports for it.
    pub fn look(agent: &Agent, holds: &'static str, path: &Path) -> Self {
        let readable = path
            .metadata()
            .and_then(|found| if found.is_dir() { path.read_dir().map(drop) } else { Ok(()) });
        let state = match readable {
            Ok(()) => SourceState::Present,
            Err(error) if error.kind() == ErrorKind::NotFound => SourceState::Absent,
            Err(_) => SourceState::Unreadable,
        };
        Self { agent: agent.name, holds, path: path.to_owned(), state, sessions: None }
    }
}

/// What was at a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SourceState {
    /// It was read, though it may be empty.
    Present,
    /// It does not exist.
    Absent,
    /// It exists and could not be read.
    Unreadable,
}

/// A workspace that an agent lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KnownWorkspace {
    /// The folder, as recorded.
    pub path: PathBuf,
    /// The organisation that it is registered under.
    pub organisation: Option<String>,
    /// The id of its repository.
    pub repository: Option<String>,
}
