//! One session: a thread, and the threads of its sub-agents.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use jiff::Timestamp;

use super::contexts::Rebuilder;
use super::head::Head;
use super::history::Changes;
use super::home::{ARCHIVE, Home};
use super::replay::Replay;
use super::rollout::Rollout;
use super::{AGENT, liveness, sub_agents};
use crate::context::Contexts;
use crate::model::{Depth, FileHistory, Liveness, Session, Status};
use crate::reader::{Recording, any_raw_in};
use crate::records::last_lines;
use crate::{SessionRef, Stamp};

/// A thread and those that descend from it as sub-agents.
#[derive(Debug)]
pub(super) struct Family {
    home: Arc<Home>,
    /// The session's own thread, then its sub-agents', each after its parent's.
    threads: Vec<Range<usize>>,
    /// Listed when first asked for, since a fork lists all its ancestors'.
    files: OnceLock<Vec<PathBuf>>,
}

impl Family {
    /// Every thread of `home`, each in exactly one family. A sub-agent whose parent is gone heads a
    /// family of its own, and so does the first thread of a cycle of parents.
    pub fn all(home: &Arc<Home>) -> impl Iterator<Item = Self> {
        let places: Vec<_> = home.threads().collect();
        let first = |index: usize| &home.thread_at(&places[index])[0];
        let (mut heads, mut children) = (Vec::new(), HashMap::<&str, Vec<usize>>::new());
        for index in 0..places.len() {
            match first(index).parent.as_deref().filter(|id| !home.thread(id).is_empty()) {
                Some(parent) => children.entry(parent).or_default().push(index),
                None => heads.push(index),
            }
        }
        let (mut families, mut is_placed) = (Vec::new(), vec![false; places.len()]);
        for head in heads.into_iter().chain(0..places.len()) {
            let (mut threads, mut waiting) = (Vec::new(), vec![head]);
            while let Some(index) = waiting.pop() {
                if !std::mem::replace(&mut is_placed[index], true) {
                    threads.push(places[index].clone());
                    waiting.extend(children.get(&*first(index).thread).into_iter().flatten().rev());
                }
            }
            if !threads.is_empty() {
                families.push(Self { home: Arc::clone(home), threads, files: OnceLock::new() });
            }
        }
        families.into_iter()
    }

    /// The folder that the session was started in.
    pub fn workspace(&self) -> Option<&Path> {
        self.own().iter().find_map(|rollout| rollout.cwd.as_deref())
    }

    /// Whether the thread with this id is the session's or a sub-agent's.
    pub fn holds(&self, thread: &str) -> bool {
        self.rollouts().any(|rollout| rollout.thread == thread)
    }

    pub fn into_session(self) -> SessionRef {
        let aliases = self.sub_agents().map(|thread| thread[0].thread.clone()).collect();
        let (id, workspace) = (self.head().thread.clone(), self.workspace().map(Path::to_owned));
        let mut session = SessionRef::new(&AGENT, id, workspace, self);
        session.aliases = aliases;
        session
    }

    fn own(&self) -> &[Rollout] {
        self.home.thread_at(&self.threads[0])
    }

    /// The rollout that a new turn would be added to.
    pub fn head(&self) -> &Rollout {
        self.own().last().expect("a thread has a rollout")
    }

    fn sub_agents(&self) -> impl Iterator<Item = &[Rollout]> {
        self.threads[1..].iter().map(|place| self.home.thread_at(place))
    }

    /// The rollouts of all its threads, the head first.
    fn rollouts(&self) -> impl Iterator<Item = &Rollout> {
        self.threads.iter().flat_map(|place| self.home.thread_at(place).iter().rev())
    }

    /// The rollouts of the ancestors whose history it points at rather than copies.
    fn continued(&self) -> Vec<&Rollout> {
        let (mut found, mut fork) = (Vec::new(), &self.own()[0]);
        let mut seen = HashSet::default();
        while let (true, Some(id)) = (fork.is_paginated, &fork.forked_from) {
            let is_known = self.holds(id) || !seen.insert(id);
            let (false, ancestor @ [first, ..]) = (is_known, self.home.thread(id)) else { break };
            found.extend(ancestor);
            fork = first;
        }
        found
    }

    /// Its files, and those of every thread that one of them copies or continues.
    fn consulted(&self) -> Vec<PathBuf> {
        let mut files = self.files().to_vec();
        let mut waiting: Vec<&Rollout> = self.rollouts().chain(self.continued()).collect();
        let mut seen: HashSet<&Path> = waiting.iter().map(|rollout| &*rollout.path).collect();
        while let Some(rollout) = waiting.pop() {
            for id in rollout.ancestors() {
                let thread = self.home.rollout(id).map_or(id, |ancestor| &ancestor.thread);
                for ancestor in self.home.thread(thread) {
                    if seen.insert(&ancestor.path) {
                        files.extend(ancestor.paths().cloned());
                        waiting.push(ancestor);
                    }
                }
            }
        }
        files
    }

    fn assemble(&self, depth: Depth, changes: &mut Changes) -> Session {
        let mut replay = |rollouts| Replay::thread(&self.home, rollouts, depth, changes);
        let own = replay(self.own());
        let liveness = liveness::of(&self.home, self.head(), own.in_mid_turn);
        let mut session = sub_agents::fold(own, self.sub_agents().map(replay));

        let first = &self.own()[0];
        let role = || match &first.nickname {
            Some(name) => format!("Sub-agent {name}"),
            None => "Sub-agent".to_owned(),
        };
        let title = self.home.title(&first.thread);
        session.title = title.or_else(|| first.is_sub_agent.then(role));
        session.forked_from.clone_from(&first.forked_from);
        session.file_history = FileHistory::Edits;
        session.liveness = liveness;
        session.set_resume_command("codex resume");
        session.derive_uses();
        session.derive_status();
        let is_archived = self.head().path.parent().is_some_and(|folder| folder.ends_with(ARCHIVE));
        if is_archived && liveness != Liveness::Live {
            session.status = Some(Status::Archived);
        }
        session
    }
}

impl Recording for Family {
    fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| {
            let rollouts = self.rollouts().chain(self.continued());
            rollouts.flat_map(Rollout::paths).cloned().collect()
        })
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.consulted().into_iter().chain(self.home.index()).collect()
    }

    fn stamp(&self) -> Stamp {
        // The index changes when any thread is named, so only this one's name is taken from it.
        Stamp::of(self.consulted()).with(self.home.title(&self.head().thread))
    }

    fn read(&self, depth: Depth) -> Session {
        self.assemble(depth, &mut Changes::default())
    }

    fn open(&self, depth: Depth) -> (Session, Box<dyn Contexts>) {
        // Contexts are rebuilt from the inherited history too.
        let depth = if depth == Depth::OwnTotals { Depth::Totals } else { depth };
        let mut changes = Changes::kept();
        let session = self.assemble(depth, &mut changes);
        let contexts = Rebuilder::new(changes, &session);
        (session, Box::new(contexts))
    }

    fn any_raw(&self, test: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        self.home.title(&self.head().thread).is_some_and(|title| test(title.as_bytes()))
            || any_raw_in(self.files(), test)
    }

    fn last_active(&self) -> Option<Timestamp> {
        let latest = |path: &PathBuf| last_lines(path, |line| Head::scan(line, false)?.at);
        self.rollouts()
            .flat_map(Rollout::paths)
            .map(latest)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .max()
    }
}
