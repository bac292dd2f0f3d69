//! From a typed target to the session, turn and call that it names.

use std::path::Path;

use stella_sessions::model::{CallRef, Depth, Session, Turn};
use stella_sessions::{Address, Found, Position, SessionRef, SourceState, Target};

use super::Request;
use crate::error::{Error, Result};

/// A target whose session is found, and not yet read.
#[derive(Clone, Copy, Debug)]
pub struct Located<'a> {
    pub found: &'a SessionRef,
    pub execution: Option<i64>,
    pub turn: Option<Position>,
    pub call: Option<Position>,
}

/// What a question is about: a session, or one turn or call of it.
#[derive(Clone, Copy, Debug)]
pub struct Focus<'a> {
    pub found: &'a SessionRef,
    pub session: &'a Session,
    pub turn: Option<&'a Turn>,
    pub call: Option<CallRef<'a>>,
}

impl Request<'_> {
    /// Finds the session that `target` names: in scope if it can, and otherwise anywhere.
    pub fn locate(&self, target: &str) -> Result<Located<'_>> {
        let file = self.machine.folder.join(target);
        match target.parse() {
            Ok(Target::Execution(id)) => {
                let found = self.execution(id, target)?;
                Ok(Located { found, execution: Some(id), turn: None, call: None })
            }
            Ok(Target::Session { name, turn, call }) => {
                Ok(Located { found: self.session(&name)?, execution: None, turn, call })
            }
            // A file's name can look like a malformed target.
            _ if self.machine.may_name_files && file.is_file() => {
                Ok(Located::session(self.session(target)?))
            }
            Ok(_) => Err(Error::usage(format!("`{target}` is not a target"))),
            Err(error) => Err(error.into()),
        }
    }

    fn session(&self, name: &str) -> Result<&SessionRef> {
        if name == "last" {
            return self.last_session();
        }
        let here = self.found().named(name);
        if let Ok(found) = here.as_ref().map(|found| *found)
            && found.id == name
        {
            return Ok(found);
        }
        let anywhere = self.found_anywhere().named(name);
        let file = self.machine.folder.join(name);
        if self.machine.may_name_files && file.is_file() && anywhere.is_err() {
            return self.transcript(&file, name);
        }
        match (here, anywhere) {
            (_, Ok(found)) if found.id == name => Ok(found),
            (Ok(found), _) | (_, Ok(found)) => {
                if !found.id.starts_with(name) && !found.id.ends_with(name) {
                    self.hint(format!(
                        "`{name}` is a part of {}, and this is all of that",
                        found.id
                    ));
                }
                Ok(found)
            }
            (_, Err(error)) => {
                self.report(self.found_anywhere().problems.iter().cloned());
                Err(error.into())
            }
        }
    }

    /// The session in `file`. If no id leads to it, its addresses start with `typed`, its path.
    fn transcript(&self, file: &Path, typed: &str) -> Result<&SessionRef> {
        let mut found = self.catalog.claim_among(self.found_anywhere(), file)?;
        if !self.found_anywhere().named(&found.id).is_ok_and(|known| known.files() == found.files())
        {
            typed.clone_into(&mut found.id);
        }
        let mut slots = self.claimed.iter();
        let slot = slots.find(|slot| slot.get().is_none_or(|known| known.id == found.id));
        let slot =
            slot.ok_or_else(|| Error::usage("a question can name at most two transcripts"))?;
        Ok(slot.get_or_init(|| found))
    }

    /// The most recently active session that has a turn, or failing that any.
    fn last_session(&self) -> Result<&SessionRef> {
        let sessions = self.newest_first();
        let is_active = |found: &&&SessionRef| {
            if sessions.len() == 1 && self.window.is_open() {
                return true;
            }
            let session = found.read(Depth::Totals);
            !session.turns.is_empty() && self.window.saw(&session)
        };
        let any = || sessions.first().filter(|_| self.window.is_open());
        sessions.iter().find(is_active).or_else(any).copied().ok_or_else(|| {
            self.hint_at_scope();
            Error::not_found("there is no last session")
        })
    }

    /// The session that holds an execution. Ids repeat across stores, so the nearest store wins.
    fn execution(&self, id: i64, typed: &str) -> Result<&SessionRef> {
        let sessions = &self.found().sessions;
        let mut holders: Vec<_> = sessions.iter().filter(|s| s.executions.contains(&id)).collect();
        if holders.len() > 1 {
            let environment = self.catalog.environment();
            let folder = environment.locate(&self.folder());
            let nearness = |found: &SessionRef| {
                let root = environment.locate(found.workspace.as_deref()?);
                folder.starts_with(&root).then(|| root.components().count())
            };
            let nearest = holders.iter().map(|found| nearness(found)).max().flatten();
            holders.retain(|found| nearness(found) == nearest);
        }
        match holders[..] {
            [found] => Ok(found),
            [] => Err(self.no_execution(id, typed)),
            _ => Err(Error::not_found(format!(
                "{} workspaces have an execution {id}",
                holders.len()
            ))
            .hint("name one with -C DIR")),
        }
    }

    fn no_execution(&self, id: i64, typed: &str) -> Error {
        let Found { sources, problems, .. } = self.found();
        let is_unreadable = |path: &Path| {
            sources
                .iter()
                .any(|source| source.path == path && source.state == SourceState::Unreadable)
        };
        if let Some(problem) = problems.iter().find(|problem| is_unreadable(&problem.path)) {
            return Error::failed(format!("cannot look for execution {id}: {problem}"));
        }
        let ids = || self.found().sessions.iter().flat_map(|found| &found.executions);
        let names_session = typed.len() >= 4 && self.found().named(typed).is_ok();
        let hint = match ids().min().zip(ids().max()) {
            _ if names_session => {
                format!("digits name a session only before a colon: try `{typed}:`")
            }
            Some((first, last)) => {
                format!("they run from {first} to {last}; `inspect` lists the latest")
            }
            None => "a bare number names an execution in this workspace's Stella store; \
                     `inspect last:TURN` names a turn of any agent"
                .to_owned(),
        };
        Error::not_found(format!("there is no execution {id}")).hint(hint)
    }
}

impl<'a> Located<'a> {
    pub fn session(found: &'a SessionRef) -> Self {
        Self { found, execution: None, turn: None, call: None }
    }

    /// The turn that it names in `session`, or else the last one.
    pub fn turn_in<'s>(&self, session: &'s Session) -> Result<&'s Turn> {
        let (mut turns, position) = (session.turns.iter(), self.turn.unwrap_or(Position::Last));
        let turn = match self.execution {
            Some(id) => turns.find(|turn| turn.execution == Some(id)),
            None => position.pick(turns),
        };
        let within = Address::session(&session.id);
        turn.ok_or_else(|| missing("turn", position, &within, session.turns.len()))
    }

    /// Finds the turn and the call in `session`, which is this target's as it was read.
    pub fn focus<'s>(&self, session: &'s Session) -> Result<Focus<'s>>
    where
        'a: 's,
    {
        if self.execution.is_none() && self.turn.is_none() {
            return Ok(Focus::whole(self.found, session));
        }
        let turn = self.turn_in(session)?;
        let call = self.call.map(|position| {
            let within = Address::turn(&session.id, turn.number);
            let call = position.pick(session.calls_of(turn));
            call.ok_or_else(|| missing("call", position, &within, turn.calls().count()))
        });
        Ok(Focus { found: self.found, session, turn: Some(turn), call: call.transpose()? })
    }
}

fn missing(what: &str, position: Position, within: &Address, count: usize) -> Error {
    Error::not_found(match count {
        0 => format!("{within} has no {what}s"),
        _ => format!("{within} has no {what} {position}: its last is {count}"),
    })
    .hint(format!("`inspect {within}` shows what it has"))
}

impl<'a> Focus<'a> {
    pub fn whole(found: &'a SessionRef, session: &'a Session) -> Self {
        Self { found, session, turn: None, call: None }
    }

    /// The turn that is named, or else all of the session's.
    pub fn turns(&self) -> &'a [Turn] {
        self.turn.map_or(&self.session.turns, std::slice::from_ref)
    }

    pub fn address(&self) -> Address {
        let (id, call) = (&self.session.id, self.call.map(|at| at.call.number));
        self.turn.map_or_else(|| Address::session(id), |turn| Address::call(id, turn.number, call))
    }

    /// The address for an answer that is about whole turns.
    pub fn address_without_call(&self) -> Address {
        Self { call: None, ..*self }.address()
    }

    /// The call that is named, or else the last one, preferring one whose context is recorded.
    pub fn last_call(&self) -> Option<CallRef<'a>> {
        let session = self.session;
        let calls = || self.turns().iter().flat_map(|turn| session.calls_of(turn)).rev();
        self.call.or_else(|| calls().find(|at| at.call.has_context)).or_else(|| calls().next())
    }
}
