//! A session's files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::backups::Backups;
use super::events::{Events, FORKED_FROM};
use super::spending::Spending;
use super::{AGENT, FORMAT};
use crate::context::Contexts;
use crate::model::{Depth, Fact, FileHistory, Liveness, Session, Status};
use crate::reader::sqlite::Database;
use crate::reader::{Builder, Json, Recording, any_raw_in, last_lines, read_file};
use crate::{Environment, Stamp, process};

const DESCRIPTION: &str = "workspace.yaml";

#[derive(Debug)]
pub(super) struct Log {
    pub id: String,
    pub files: [PathBuf; 1],
    /// The session's own folder, which the earliest logs lack.
    pub folder: Option<PathBuf>,
    pub store: Arc<Database>,
    pub environment: Environment,
}

/// The value of one of the flat keys that describe the session in `folder`.
pub(super) fn described(folder: &Path, key: &str) -> Option<String> {
    let text = String::from_utf8(read_file(&folder.join(DESCRIPTION)).ok()?).ok()?;
    let mut lines = text.lines();
    let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))?;
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with(' '));
    let pieces = (!first.starts_with(['|', '>'])).then_some(first).into_iter().chain(rest);
    let value = Vec::from_iter(pieces.map(str::trim).filter(|it| !it.is_empty())).join(" ");
    match value.strip_prefix('\'').and_then(|value| value.strip_suffix('\'')) {
        Some(quoted) => Some(quoted.replace("''", "'")),
        None if value.starts_with('"') => Json::new(value.as_bytes()).string(),
        None => Some(value).filter(|value| !value.is_empty()),
    }
}

impl Log {
    fn describe(&self, out: &mut Builder) {
        out.session().title = self.title();
        let mut backups = Backups::default();
        if let Some(folder) = &self.folder {
            out.details(|out| backups = Backups::read(out, folder));
        }
        let spending = Spending::read(out, &self.store, &self.id);
        let mut events = Events::new(spending, backups, self.forks());
        out.each_line(&self.files[0], |out, line| events.line(out, line));
        let is_asking = events.finish(out);

        let liveness = self.liveness(out);
        let session = out.session();
        (session.liveness, session.file_history) = (liveness, FileHistory::Edits);
        session.status = (is_asking && liveness == Liveness::Live).then_some(Status::NeedsInput);
        session.set_resume_command("copilot --resume");
        for fact in AGENT.sometimes.iter() {
            let mut calls = session.own_events().filter_map(|event| event.call());
            let is_recorded = match fact {
                Fact::Cost => calls.any(|call| call.cost_usd.is_some()),
                Fact::CallDurations => calls.any(|call| call.duration_ms.is_some()),
                Fact::Liveness => liveness != Liveness::Unknown,
                _ => true,
            };
            drop(calls);
            if is_recorded {
                session.records = session.records.with(fact);
            }
        }
    }

    /// How many lines say that the session was forked. Its own lines follow the last.
    fn forks(&self) -> usize {
        let mut count = 0;
        let words = memchr::memmem::Finder::new(FORKED_FROM);
        let is_note = |line: &Json<'_>| {
            line.get("type").word() == "session.info" && Events::is_fork(line.get("data"))
        };
        any_raw_in(&self.files, &mut |piece| {
            if words.find(piece).is_some() {
                count += piece.split(|&byte| byte == b'\n').map(Json::new).filter(is_note).count();
            }
            false
        });
        count
    }

    /// A process keeps `inuse.<pid>.lock` while it has the session open, and removes it on exit.
    fn liveness(&self, out: &mut Builder) -> Liveness {
        let Some(folder) = &self.folder else { return Liveness::Unknown };
        let probe = self.environment.probe();
        let locks =
            out.files(folder, 0, |name| name.starts_with("inuse.") && name.ends_with(".lock"));
        let each = locks.iter().filter_map(|lock| {
            let pid = lock.file_stem()?.to_str()?.strip_prefix("inuse.")?.parse().ok()?;
            let hold = lock.with_extension("hold");
            if hold.exists() && probe.is_locked(&hold) == Some(false) {
                return Some(Liveness::Crashed);
            }
            let made = lock.metadata().and_then(|file| file.modified()).ok();
            Some(process::liveness(probe, pid, made.and_then(|made| made.try_into().ok())))
        });
        let each = Vec::from_iter(each);
        let by_weight = [Liveness::Live, Liveness::Unknown, Liveness::Crashed];
        by_weight.into_iter().find(|it| each.contains(it)).unwrap_or(Liveness::Ended)
    }

    fn title(&self) -> Option<String> {
        let folder = self.folder.as_ref()?;
        described(folder, "name").or_else(|| described(folder, "summary"))
    }

    fn own_inputs(&self) -> &PathBuf {
        self.folder.as_ref().unwrap_or(&self.files[0])
    }
}

impl Recording for Log {
    fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn inputs(&self) -> Vec<PathBuf> {
        [self.own_inputs().clone()].into_iter().chain(self.store.files()).collect()
    }

    /// Another session's rows in the store change nothing here.
    fn stamp(&self) -> Stamp {
        Stamp::of([self.own_inputs()]).with(Spending::latest_row(&self.store, &self.id))
    }

    fn read(&self, depth: Depth) -> Session {
        FORMAT.read(&self.id, depth, |out| self.describe(out))
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        FORMAT.open(&self.id, depth, |out| self.describe(out))
    }

    fn last_active(&self) -> Option<Timestamp> {
        last_lines(&self.files[0], |line| line.get("timestamp").time())
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        self.title().is_some_and(|title| test(title.as_bytes())) || any_raw_in(&self.files, test)
    }
}
