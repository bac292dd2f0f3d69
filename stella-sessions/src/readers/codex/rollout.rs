//! Learning whose a rollout is from its name and its first bytes.

use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use jiff::Timestamp;
use memchr::memchr;
use memchr::memmem::Finder;
use serde::Deserialize;

use super::head::{Head, ItemKind, Kind};
use super::item::Item;
use super::payload::{Meta, TurnContext};
use super::record::{self, NoRecord, Record};
use crate::model::{Depth, LineTally};
use crate::records::{UUID_LENGTH, is_uuid, json, open_regular, skim, unreadable};
use crate::{Problem, ProblemKind};

/// What precedes the instructions in the first line fits in this, unless its paths are very long.
const OPENING_BYTES: usize = 2048;
/// How far to look for the workspace when the first line does not give it.
const OPENING_RECORDS: usize = 64;

/// One file of one thread.
#[derive(Debug, Default)]
pub(super) struct Rollout {
    pub path: PathBuf,
    /// The other files with its id, which syncing or a person copied.
    pub duplicates: Vec<PathBuf>,
    /// The last UUID in its name, by which other rollouts refer to it.
    pub id: String,
    pub thread: String,
    pub cwd: Option<PathBuf>,
    pub forked_from: Option<String>,
    pub is_sub_agent: bool,
    /// The thread that started this sub-agent.
    pub parent: Option<String>,
    pub nickname: Option<String>,
    /// Whether its lines are numbered, so that it can continue another file rather than copy it.
    pub is_paginated: bool,
    /// When it began, if it is the thread of a `/review`.
    pub reviews_at: Option<Timestamp>,
    ancestors: OnceLock<Vec<String>>,
}

impl Rollout {
    /// The rollout in the file at `path`; `None` if the file is empty.
    pub fn identify(path: &Path) -> Result<Option<Self>, Problem> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.split(".json").next().unwrap_or_default();
        let (named_thread, named_rollout) = ids_in(stem);
        let mut rollout = Self { path: path.to_owned(), ..Self::default() };
        if !rollout.skim()? && !rollout.search(named_thread)? {
            return Ok(None);
        }
        if rollout.thread.is_empty() {
            named_thread.unwrap_or(stem).clone_into(&mut rollout.thread);
        }
        rollout.id = named_rollout.unwrap_or(&rollout.thread).to_owned();
        Ok(Some(rollout))
    }

    /// Each file that holds it, or some of it.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.path].into_iter().chain(&self.duplicates)
    }

    pub fn is_reviewer(&self) -> bool {
        self.nickname.as_deref() == Some("review")
    }

    /// The first record, which describes it.
    pub fn meta(&self) -> Option<Meta> {
        let mut meta = None;
        record::glance(&self.path, |record| {
            if record.head.kind == Kind::Meta {
                match record.try_parse::<Meta>() {
                    Ok(parsed) => meta = parsed,
                    Err(NoRecord) => return ControlFlow::Continue(()),
                }
            }
            ControlFlow::Break(())
        });
        meta.filter(|meta| meta.id == self.thread)
    }

    /// Whether Codex could have named this file.
    pub fn is_named_as_one(path: &Path) -> bool {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"rollout-"))
    }

    /// Sorts a thread's rollouts together and oldest first, since their ids start with the time.
    pub fn order(&self) -> (&str, bool, &str) {
        (&self.thread, self.id != self.thread, &self.id)
    }

    /// The ids of the threads and rollouts that it copies or continues.
    pub fn ancestors(&self) -> &[String] {
        self.ancestors.get_or_init(|| {
            let (mut ids, mut seen) = (Vec::from_iter(self.forked_from.clone()), 0);
            // A copy starts on the second line, with its source's first.
            record::glance(&self.path, |record| {
                seen += 1;
                if record.head.kind == Kind::Meta
                    && let Some(meta) = record.parse::<Meta>()
                {
                    ids.extend(meta.history_base.map(|base| base.rollout));
                    ids.extend(Some(meta.id).filter(|id| *id != self.thread));
                }
                if seen < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            ids
        })
    }

    /// Learns what it can from the start of the first line, before the long instructions. `false`
    /// if that is not laid out as Codex does it.
    fn skim(&mut self) -> Result<bool, Problem> {
        #[derive(Deserialize)]
        struct Opening<'a> {
            r#type: &'a str,
            ordinal: Option<u64>,
            payload: Meta,
        }
        static INSTRUCTIONS: LazyLock<Finder<'_>> =
            LazyLock::new(|| Finder::new(br#","base_instructions":"#));

        let mut buffer = [0; OPENING_BYTES + 2];
        let read = open_regular(&self.path)
            .and_then(|(mut file, _)| file.read(&mut buffer[..OPENING_BYTES]))
            .map_err(|error| unreadable(&self.path, &error))?;
        let mut end = memchr(b'\n', &buffer[..read]).unwrap_or(read);
        if let Some(cut) = INSTRUCTIONS.find(&buffer[..end]) {
            end = cut + 2;
            buffer[cut..end].copy_from_slice(b"}}");
        }
        match skim(&buffer[..end]) {
            Some(Opening { r#type: "session_meta", ordinal, payload })
                if payload.cwd.is_some() && payload.source.is_some() =>
            {
                self.is_paginated = ordinal.is_some();
                self.adopt(payload);
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Reads whole records until one gives the workspace. `false` if the file is empty.
    fn search(&mut self, named_thread: Option<&str>) -> Result<bool, Problem> {
        let path = self.path.clone();
        let (mut tally, mut problems) = (LineTally::default(), Vec::new());
        let (mut is_rollout, mut seen) = (false, 0);
        record::for_each(&path, Depth::Totals, &mut tally, &mut problems, |record| {
            seen += 1;
            let is_first = record.line.is_none_or(|line| line == 1);
            is_rollout |= self.learn(record, named_thread.filter(|_| !is_first));
            let is_done = self.cwd.is_some() || seen == OPENING_RECORDS;
            if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if is_rollout || seen == 0 && problems.is_empty() {
            return Ok(is_rollout);
        }
        let foreign = || Problem::new(ProblemKind::Malformed, &path, "it is not a Codex rollout");
        Err(problems.into_iter().next().unwrap_or_else(foreign))
    }

    /// Takes what `record` says of the rollout, and tells whether only Codex writes such a record.
    fn learn(&mut self, record: Record<'_>, named_thread: Option<&str>) -> bool {
        let Head { kind, is_bare, ordinal, .. } = record.head;
        self.is_paginated |= ordinal.is_some();
        match kind {
            Kind::Meta => match record.parse::<Meta>() {
                // Past a damaged first line, it may be the copy of a parent's.
                Some(meta) if named_thread.is_some_and(|id| id != meta.id) => self.cwd = meta.cwd,
                Some(meta) if self.thread.is_empty() => self.adopt(meta),
                _ => return false,
            },
            Kind::TurnContext => self.cwd = record.parse().and_then(|c: TurnContext| c.cwd),
            Kind::Item(ItemKind::User) => {
                self.cwd = record.parse().and_then(|item: Item<'_>| item.announced_cwd());
            }
            _ => {}
        }
        match kind {
            Kind::Meta => true,
            Kind::Unknown => false,
            _ => !is_bare || Self::is_named_as_one(&self.path),
        }
    }

    fn adopt(&mut self, meta: Meta) {
        let spawn = meta.source.and_then(|source| source.0);
        self.parent = meta.parent_thread_id.or(spawn.as_ref().and_then(|s| s.parent.clone()));
        self.is_sub_agent = spawn.is_some() || self.parent.is_some();
        self.nickname = spawn.and_then(|spawn| spawn.name);
        if self.is_reviewer() {
            self.reviews_at = meta.timestamp.as_deref().and_then(json::timestamp);
        }
        self.forked_from = meta.forked_from_id;
        self.cwd = meta.cwd;
        self.thread = meta.id;
    }
}

/// The ids in `rollout-<time>-<thread>` or `rollout-<time>-<thread>_<rollout>`. In the name of a
/// copy, more can follow.
fn ids_in(stem: &str) -> (Option<&str>, Option<&str>) {
    const USUAL_START: usize = "rollout-2026-01-02T03-04-05-".len();
    let uuid_at = |at: usize| stem.get(at..at + UUID_LENGTH).filter(|id| is_uuid(id));
    let mut starts = [USUAL_START].into_iter().chain(0..stem.len());
    let Some(start) = starts.find(|&at| uuid_at(at).is_some()) else { return (None, None) };
    let end = start + UUID_LENGTH;
    (uuid_at(start), uuid_at(end + 1).filter(|_| stem[end..].starts_with('_')))
}

/// Whether the id `one` was made before `other`, if both are UUIDs that start with their time.
pub(super) fn is_older(one: &str, other: &str) -> Option<bool> {
    let is_version_7 = |id: &str| is_uuid(id) && id.as_bytes()[14] == b'7';
    (is_version_7(one) && is_version_7(other)).then(|| one < other)
}
