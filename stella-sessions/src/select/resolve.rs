//! Finding the session that a typed target names.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Finder, Located, Target};
use crate::model::Depth;
use crate::{Error, Found, SessionRef, SourceState};

impl Finder {
    /// Finds the session that a [`Target`] names: in scope if it can, and otherwise anywhere.
    /// `last` is the most recently active session in scope that has a turn.
    ///
    /// # Errors
    ///
    /// If the text is no target, or names no session or several.
    pub fn resolve(&self, target: &str) -> Result<Located<'_>, Error> {
        let resolved = match target.parse() {
            Ok(Target::Execution(id)) => {
                let found = self.execution(id)?;
                return Ok(Located { execution: Some(id), ..Located::session(found) });
            }
            Ok(Target::Session { name, turn, call }) => {
                self.session(&name).map(|found| Located { turn, call, ..Located::session(found) })
            }
            Err(error) => Err(error),
        };
        // A file's name or a whole id can look like another target, or like a malformed one.
        let is_id = || self.found_anywhere().sessions.iter().any(|found| found.id == target);
        if resolved.is_err() && (self.file(target).is_some() || is_id()) {
            return self.session(target).map(Located::session);
        }
        resolved
    }

    /// The file that `name` is the path of, where a target may be one.
    fn file(&self, name: &str) -> Option<PathBuf> {
        Some(self.paths_from.as_ref()?.join(name)).filter(|file| file.is_file())
    }

    fn session(&self, name: &str) -> Result<&SessionRef, Error> {
        if name == "last" {
            return self.last_session();
        }
        let here = self.found().named(name).ok();
        if let Some(found) = here.filter(|found| found.id == name) {
            return Ok(found);
        }
        match self.found_anywhere().named(name) {
            Ok(found) if found.id == name => Ok(found),
            Ok(found) => Ok(here.unwrap_or(found)),
            Err(error) => match self.file(name) {
                Some(file) => self.transcript(&file, name),
                None => here.ok_or(error),
            },
        }
    }

    /// The session in `file`. If no id leads to it, its addresses start with `typed`, its path.
    fn transcript(&self, file: &Path, typed: &str) -> Result<&SessionRef, Error> {
        let anywhere = self.found_anywhere();
        let mut found = self.catalog.claim_among(anywhere, file)?;
        if !anywhere.named(&found.id).is_ok_and(|known| known.files() == found.files()) {
            typed.clone_into(&mut found.id);
        }
        Ok(self.claimed.keep(found))
    }

    fn last_session(&self) -> Result<&SessionRef, Error> {
        let (mut sessions, window) = (self.newest_first(), self.window());
        sessions.retain(|found| found.listed);
        if let [only] = sessions[..]
            && window.is_open()
        {
            return Ok(only);
        }
        let is_active = |found: &&&SessionRef| {
            let session = found.read(Depth::Totals);
            !session.turns.is_empty() && window.saw(&session)
        };
        match (sessions.iter().find(is_active), sessions.first()) {
            (Some(active), _) => Ok(active),
            (None, Some(newest)) if window.is_open() => Ok(newest),
            _ => Err(Error::NothingRecorded { why: "there is no last session" }),
        }
    }

    /// The session that holds an execution. Ids repeat across stores, so the nearest store wins.
    fn execution(&self, id: i64) -> Result<&SessionRef, Error> {
        let Found { sessions, sources, problems, .. } = self.found();
        let mut holders: Vec<_> = sessions.iter().filter(|s| s.executions.contains(&id)).collect();
        let environment = self.catalog.environment();
        if let Some(folder) = environment.folder() {
            let nearness = |found: &SessionRef| {
                let root = environment.locate(found.workspace.as_deref()?);
                folder.starts_with(&root).then(|| root.components().count())
            };
            let nearest = holders.iter().map(|found| nearness(found)).max().flatten();
            holders.retain(|found| nearness(found) == nearest);
        }
        match holders[..] {
            [found] => Ok(found),
            [] => {
                let unreadable = || sources.iter().filter(|s| s.state == SourceState::Unreadable);
                match problems.iter().find(|it| unreadable().any(|source| source.path == it.path)) {
                    Some(problem) => Err(Error::UnreadableStore { id, problem: problem.clone() }),
                    None => Err(Error::UnknownExecution { id }),
                }
            }
            _ => Err(Error::AmbiguousExecution { id, workspaces: holders.len() }),
        }
    }
}

/// The sessions that were named by their paths: a list that grows while its items are borrowed.
#[derive(Default)]
pub(super) struct Claimed(OnceLock<Box<(SessionRef, Claimed)>>);

impl Claimed {
    fn keep(&self, found: SessionRef) -> &SessionRef {
        let mut list = self;
        loop {
            let (kept, rest) = &**list.0.get_or_init(|| Box::new((found.clone(), Self::default())));
            if kept.id == found.id {
                return kept;
            }
            list = rest;
        }
    }
}
