//! Targets, and what to try when one names nothing.

use stella_sessions::context::Contexts;
use stella_sessions::model::{Depth, Session};
use stella_sessions::{Error as Unresolved, Located, Target};

use super::{Request, lock};
use crate::error::{Error, Result};

impl Request<'_> {
    /// Finds the session that `target` names.
    pub fn locate(&self, target: &str) -> Result<Located<'_>> {
        let located = self.finder.resolve(target).map_err(|error| self.advise(error, target))?;
        lock(&self.named_files).extend_from_slice(located.found.files());
        if let Ok(Target::Session { name, .. }) = target.parse() {
            let fits = |id: &String| id.starts_with(&name) || id.ends_with(&name);
            let id = &located.found.id;
            if name != "last" && !fits(id) && located.found.aliases.iter().any(fits) {
                self.hint(format!("`{name}` is a part of {id}, and this is all of that"));
            }
        }
        Ok(located)
    }

    /// Opens the session of `target`, or with none the session of the newest call in scope.
    pub fn open_call(
        &self,
        target: Option<&str>,
        depth: Depth,
    ) -> Result<(Located<'_>, Session, Box<dyn Contexts>)> {
        if let Some(target) = target {
            let located = self.locate(target)?;
            let (session, contexts) = self.open(located.found, depth);
            return Ok((located, session, contexts));
        }
        let newest = self.finder.open_newest_call(depth);
        let (found, session, contexts) = newest.map_err(|error| self.advise(error, ""))?;
        self.report(session.problems.iter().cloned());
        lock(&self.named_files).extend_from_slice(found.files());
        Ok((Located::session(found), session, contexts))
    }

    /// Adds to `error` the hints that depend on what is in scope.
    fn advise(&self, error: Unresolved, typed: &str) -> Error {
        match error {
            Unresolved::UnknownExecution { .. } => {
                return Error::not_found(error.to_string()).hint(self.executions(typed));
            }
            Unresolved::NothingRecorded { .. } => self.hint_at_scope(),
            Unresolved::UnknownSession { .. } | Unresolved::AmbiguousSession { .. } => {
                self.report(self.found_anywhere().problems.iter().cloned());
            }
            _ => {}
        }
        error.into()
    }

    /// What to type in place of a number that is no execution's.
    fn executions(&self, typed: &str) -> String {
        if typed.len() >= 4 && self.found().named(typed).is_ok() {
            return format!("digits name a session only before a colon: try `{typed}:`");
        }
        let ids = || self.found().sessions.iter().flat_map(|found| &found.executions);
        match ids().min().zip(ids().max()) {
            Some((first, last)) => {
                format!("they run from {first} to {last}; `inspect` lists the latest")
            }
            None => "a bare number names an execution in this workspace's Stella store; \
                     `inspect last:TURN` names a turn of any agent"
                .to_owned(),
        }
    }
}
