//! A session, reduced to one part for each turn and model.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use stella_sessions::model::{Fact, FileHistory, Session, Turn};
use stella_sessions::{Address, SessionRef};

use super::{Counter, PullRequest, TracedCommit, TracedFile, pulls};
use crate::Spend;
use crate::spend::is_incomplete;
use crate::usage::Paid;

/// What one model cost in one turn. The model that led the turn also has what came of it.
#[derive(Clone, Debug, Default)]
pub(super) struct Part<'a> {
    pub session: String,
    pub is_listed: bool,
    pub agent: &'static str,
    pub title: Option<String>,
    pub turn: Option<u32>,
    pub started_at: Option<Timestamp>,
    pub model: Option<String>,
    pub spend: Spend,
    pub leads: bool,
    /// The tool calls, and the errors among them.
    pub tools: Option<(u64, u64)>,
    pub records_files: bool,
    pub has_repository: bool,
    pub files: Vec<&'a TracedFile>,
    pub commits: Vec<&'a TracedCommit>,
    pub pulls: Vec<PullRequest>,
}

impl<'a> Part<'a> {
    pub fn address(&self) -> Option<Address> {
        Some(Address::turn(&self.session, self.turn.filter(|_| self.is_listed)?))
    }

    /// Its files, but for those that it only failed to edit.
    pub fn changed_files(&self) -> impl Iterator<Item = &&'a TracedFile> {
        self.files.iter().filter(|file| !file.edits.is_empty() || file.lines_written != Some(0))
    }

    /// One part for each of its files, with no cost.
    pub fn by_file(&self) -> impl Iterator<Item = Self> {
        self.files.iter().map(|&file| Self {
            session: self.session.clone(),
            title: None,
            model: None,
            spend: Spend::default(),
            tools: None,
            files: vec![file],
            commits: self
                .commits
                .iter()
                .copied()
                .filter(|c| c.paths.contains(&file.path))
                .collect(),
            pulls: self.pulls.clone(),
            ..*self
        })
    }
}

impl<'a> Counter<'a> {
    pub(super) fn parts(&self, found: &SessionRef, session: &Session) -> Vec<Part<'a>> {
        let lacks_calls = is_incomplete(session) || !session.records.has(Fact::Usage);
        let empty = |&(number, model): &(Option<u32>, Option<&str>)| {
            let mut spend = Spend::default();
            spend.records_incomplete = lacks_calls;
            Part {
                session: session.id.clone(),
                is_listed: found.listed,
                agent: session.agent.name,
                title: session.title.clone(),
                turn: number,
                started_at: number.and_then(|number| session.turn(number)?.started_at),
                model: model.map(String::from),
                spend,
                records_files: found.listed && session.file_history != FileHistory::Unrecorded,
                has_repository: self.trace.searched.contains(&session.id),
                ..Part::default()
            }
        };
        let mut parts = BTreeMap::new();
        for paid in Paid::in_session(session).filter(|paid| self.window.contains(paid.at())) {
            let key = (paid.turn.map(|turn| turn.number), paid.call.model.as_deref());
            let part = parts.entry(key).or_insert_with_key(empty);
            part.spend.merge(&Spend::of_call(paid.call, self.prices));
        }
        let mut opened = pulls::of_turns(session);
        for turn in session.own_turns().filter(|turn| self.counts(session, turn)) {
            let part = parts.entry((Some(turn.number), leader(turn))).or_insert_with_key(empty);
            let tools = || turn.own_events().filter_map(|event| event.tool());
            let errors = tools().filter(|tool| tool.outcome.is_error()).count();
            part.leads = true;
            part.tools = session
                .records
                .has(Fact::ToolCalls)
                .then(|| (tools().count() as u64, errors as u64));
            part.pulls = opened.remove(&turn.number).unwrap_or_default();
        }
        parts.into_values().collect()
    }

    /// Whether `turn` is in the window, and is not a copy of one that counts elsewhere.
    fn counts(&self, session: &Session, turn: &Turn) -> bool {
        match turn.calls().next() {
            None => self.window.contains(turn.started_at),
            Some(_) => Paid::in_turn(session, turn).any(|paid| {
                self.window.contains(paid.at()) || self.window.contains(turn.started_at)
            }),
        }
    }

    /// Gives each turn its files, its commits, and what the forge says of its pull requests.
    pub(super) fn attach(&self, parts: &mut [Part<'a>]) {
        let leading = parts.iter_mut().filter(|part| part.leads);
        let mut turns: HashMap<_, _> =
            leading.map(|part| ((part.session.clone(), part.turn), part)).collect();
        let key = |address: &Address| (address.session.clone(), address.turn);
        for file in &self.trace.files {
            turns.entry(key(&file.address)).and_modify(|part| part.files.push(file));
        }
        for commit in &self.trace.commits {
            turns.entry(key(&commit.address)).and_modify(|part| part.commits.push(commit));
        }
        let Some(known) = self.pulls else { return };
        for part in turns.into_values() {
            part.pulls.iter_mut().for_each(|pull| known.update(pull));
            part.pulls
                .extend(part.commits.iter().flat_map(|commit| known.with_commit(&commit.sha)));
        }
    }
}

/// The model that made most of the turn's own calls, rather than a sub-agent's.
fn leader(turn: &Turn) -> Option<&str> {
    let mut calls: BTreeMap<&str, usize> = BTreeMap::new();
    let own = turn.calls().filter(|(event, _)| event.actor.is_none());
    for model in own.filter_map(|(_, call)| call.model.as_deref()) {
        *calls.entry(model).or_default() += 1;
    }
    let most = calls.into_iter().max_by_key(|&(_, count)| count);
    most.map(|(model, _)| model).or(turn.model.as_deref())
}
