//! One session's records: its entry in the registry, and its executions in a store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;

use super::contexts::Rebuilder;
use super::late_calls::Ends;
use super::places::{MARKER, Marker};
use super::tables::{self, Abilities};
use super::turns::TurnReader;
use super::{AGENT, events, residue};
use crate::context::Contexts;
use crate::model::{Depth, Fact, Facts, FileHistory, Liveness, Session};
use crate::reader::Recording;
use crate::reader::sqlite::{Cell, Database, Transaction};
use crate::records::{is_safe_id, sha256_hex};
use crate::registry::Record;
use crate::{Environment, Problem, Stamp};

/// A workspace's store, shared by its sessions.
#[derive(Debug)]
pub(super) struct Store {
    pub database: Database,
    ends: Ends,
    /// Each session's latest call, where that is later than the start or end of all its turns.
    late_calls: OnceLock<HashMap<Subject, Timestamp>>,
}

impl Store {
    pub fn new(database: Database, ends: Ends) -> Self {
        Self { database, ends, late_calls: OnceLock::new() }
    }

    fn late_call(&self, subject: &Subject) -> Option<Timestamp> {
        let find = || self.database.read(&mut Vec::new(), |store| self.ends.late_calls(store));
        self.late_calls.get_or_init(|| find().unwrap_or_default()).get(subject).copied()
    }
}

/// What the sessions of one workspace share.
#[derive(Debug)]
pub(super) struct Site {
    environment: Environment,
    /// The folder, as recorded.
    pub workspace: Option<PathBuf>,
    pub store: Option<Arc<Store>>,
    /// Why its store could not be read.
    pub loss: Option<Problem>,
    pub journal: Option<PathBuf>,
    files: Vec<PathBuf>,
    /// The folder of the registry's records.
    registry: PathBuf,
    /// Tells its executions from those of other stores.
    tag: String,
}

impl Site {
    pub fn new(
        environment: &Environment,
        data: &Path,
        workspace: Option<PathBuf>,
        store: Option<Arc<Store>>,
        marker: Option<Marker>,
    ) -> Self {
        let files = store.as_ref().map(|store| store.database.files()).unwrap_or_default();
        let journal = marker.as_ref().map(|marker| marker.journal(data));
        let mut tag = marker.map(|marker| marker.id).unwrap_or_else(|| {
            let place = workspace.as_ref().or(files.first());
            sha256_hex(place.map_or(&[], |path| path.as_os_str().as_encoded_bytes()))
        });
        tag.truncate(8);
        let (environment, registry) = (environment.clone(), data.join("sessions"));
        Self { environment, workspace, store, loss: None, journal, files, registry, tag }
    }

    pub fn id_of(&self, subject: &Subject) -> String {
        match subject {
            Subject::Session(id) => id.clone(),
            Subject::Execution(id) => format!("execution-{id}-{}", self.tag),
        }
    }
}

/// Which executions of a store are read as one session.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Session(String),
    /// One that was filed under no session.
    Execution(i64),
}

impl Subject {
    /// Gives `visit` the row of each execution, in order.
    pub fn each_execution(&self, store: &Transaction<'_>, visit: impl FnMut([Cell<'_>; 9])) {
        match self {
            Self::Session(id) => store.each(&tables::SESSION_TURNS, &[id.as_str().into()], visit),
            Self::Execution(id) => store.each(&tables::LONE_TURN, &[(*id).into()], visit),
        }
    }
}

#[derive(Debug)]
pub(super) struct StellaRecording {
    site: Arc<Site>,
    subject: Subject,
    /// The registry's record when the session was found, and all the files that hold the session.
    registered: Option<Box<(Record, Vec<PathBuf>)>>,
    /// The latest start or end of an execution.
    latest: Option<Timestamp>,
}

impl StellaRecording {
    pub fn new(
        site: Arc<Site>,
        subject: Subject,
        record: Option<Record>,
        latest: Option<Timestamp>,
    ) -> Self {
        let registered = record.map(|record| {
            let files = site.files.iter().chain([&record.path]).cloned().collect();
            Box::new((record, files))
        });
        Self { site, subject, registered, latest }
    }

    fn record(&self) -> Option<&Record> {
        self.registered.as_deref().map(|(record, _)| record)
    }

    /// The session's id, if it can name a file or a ref.
    fn safe_id(&self) -> Option<&str> {
        match &self.subject {
            Subject::Session(id) if is_safe_id(id) => Some(id),
            _ => None,
        }
    }

    /// Its inputs, but for the work journal and the usage hub.
    fn records(&self) -> Vec<PathBuf> {
        let Site { environment, workspace, registry, loss, .. } = &*self.site;
        let mut paths = self.files().to_vec();
        paths.extend(loss.as_ref().map(|loss| loss.path.clone()));
        paths.extend(
            workspace.as_ref().map(|folder| environment.locate_records(folder).join(MARKER)),
        );
        if self.record().is_none() {
            paths.extend(self.safe_id().map(|id| registry.join(format!("{id}.json"))));
        }
        paths
    }

    /// Reads the session, and runs `then` on it within the same transaction.
    fn read_with<T>(
        &self,
        depth: Depth,
        then: impl Fn(&Transaction<'_>, &mut Session) -> T,
    ) -> (Session, Option<T>) {
        let blank = || Session {
            records: Facts::default(),
            ..Session::new(&AGENT, self.site.id_of(&self.subject))
        };
        let mut problems = Vec::from_iter(self.site.loss.clone());
        let stored = self.site.store.as_ref().and_then(|store| {
            store.database.read(&mut problems, |transaction| {
                let mut session = blank();
                self.read_stored(transaction, store.database.path(), depth, &mut session);
                let more = then(transaction, &mut session);
                (session, more)
            })
        });
        let (session, more) = stored.unzip();
        let mut session = Session { problems, ..session.unwrap_or_else(blank) };
        if let (Some(_), Some(journal)) = (self.safe_id(), &self.site.journal) {
            session.file_history = FileHistory::Journal(journal.clone());
            session.records = session.records.with(Fact::Edits).with(Fact::ShellEdits);
        }
        self.read_registered(&mut session);
        (session, more)
    }

    fn read_stored(
        &self,
        store: &Transaction<'_>,
        path: &Arc<Path>,
        depth: Depth,
        session: &mut Session,
    ) {
        let abilities = Abilities::of(store);
        if !abilities.sessions && matches!(self.subject, Subject::Session(_)) {
            return;
        }
        session.records = abilities.facts;
        let mut reader = TurnReader::new(store, path, abilities, depth);
        self.subject.each_execution(store, |row| session.turns.extend(reader.turn(row)));
        if depth.wants_events() {
            session.lines = reader.tally;
            residue::link_journal_turns(store, &session.id, &mut session.turns);
            session.residue = residue::read(store, &self.subject, &session.turns);
        }
    }

    fn read_registered(&self, session: &mut Session) {
        let Some(found) = self.record() else {
            session.started_at = start_in_id(&session.id);
            return;
        };
        let current = || Record::read(&found.path).unwrap_or_else(|_| found.clone());
        let probe = self.site.environment.probe();
        let mut record = current();
        let mut standing = record.standing(probe);
        // A process that exits between the two looks has written its last status by then.
        if standing.liveness == Liveness::Crashed {
            record = current();
            standing = record.standing(probe);
        }
        (session.status, session.liveness) = (standing.status, standing.liveness);
        (session.title, session.summary) = (record.title, record.summary);
        (session.started_at, session.updated_at) = (record.started_at, record.updated_at);
        (session.registered, session.supervised) = (true, record.supervised);
        session.records = session.records.with(Fact::Liveness);
    }
}

/// The time in an id of the form `ses-<milliseconds>-<pid>`.
fn start_in_id(id: &str) -> Option<Timestamp> {
    let (milliseconds, _) = id.strip_prefix("ses-")?.split_once('-')?;
    Timestamp::from_millisecond(milliseconds.parse().ok()?).ok()
}

impl Recording for StellaRecording {
    fn files(&self) -> &[PathBuf] {
        self.registered.as_deref().map_or(&self.site.files, |(_, files)| files)
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let hub = self.site.registry.with_file_name("usage.db");
        self.records().into_iter().chain(self.site.journal.clone()).chain([hub]).collect()
    }

    /// The journal's objects are many and never change, so the session's refs stand for them.
    fn stamp(&self) -> Stamp {
        let mut paths = self.records();
        if let (Some(id), Some(journal)) = (self.safe_id(), &self.site.journal) {
            paths.extend([journal.join("refs/stella").join(id), journal.join("packed-refs")]);
        }
        Stamp::of(paths)
    }

    fn read(&self, depth: Depth) -> Session {
        self.read_with(depth, |_, _| ()).0
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        let (session, index) = self.read_with(depth, super::contexts::index);
        (session, Box::new(Rebuilder::new(self.site.store.clone(), index.unwrap_or_default())))
    }

    fn last_active(&self) -> Option<Timestamp> {
        let late_call = self.site.store.as_ref().and_then(|store| store.late_call(&self.subject));
        self.latest.max(late_call).max(self.record().and_then(|record| record.updated_at))
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        let title = self.record().and_then(|record| record.title.as_ref());
        if title.is_some_and(|title| test(title.as_bytes())) {
            return true;
        }
        let Some(store) = &self.site.store else { return false };
        let mut problems = Vec::new();
        let hit = store.database.read(&mut problems, |store| {
            let mut hit = false;
            self.subject.each_execution(store, |[id, _, prompt, ..]| {
                hit = hit
                    || prompt.bytes().is_some_and(&mut *test)
                    || id.int().is_some_and(|execution| events::any_raw(store, execution, test));
            });
            hit
        });
        hit != Some(false) || !problems.is_empty()
    }
}
