//! The turn and the call that a target names within its session.

use super::{Address, Position};
use crate::context::Contexts;
use crate::model::{CallRef, Depth, Event, Session, Text, Turn};
use crate::{Error, SessionRef};

/// A target whose session is found, and not yet read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Located<'a> {
    /// The session.
    pub found: &'a SessionRef,
    /// The execution id that names the turn.
    pub execution: Option<i64>,
    /// The turn.
    pub turn: Option<Position>,
    /// The call within the turn.
    pub call: Option<Position>,
}

impl<'a> Located<'a> {
    /// A whole session.
    pub fn session(found: &'a SessionRef) -> Self {
        Self { found, execution: None, turn: None, call: None }
    }

    /// The turn that it names in `session`, or else the last one.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] if the session has no such turn.
    pub fn turn_in<'s>(&self, session: &'s Session) -> Result<&'s Turn, Error> {
        let (mut turns, position) = (session.turns.iter(), self.turn.unwrap_or(Position::Last));
        let turn = match self.execution {
            Some(id) => turns.find(|turn| turn.execution == Some(id)),
            None => position.pick(turns),
        };
        let (within, count) = (Address::session(&session.id), session.turns.len());
        turn.ok_or(Error::OutOfRange { within, position, count })
    }

    /// Finds the turn and the call in `session`, which is this target's as it was read.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] if the session has no such turn, or the turn no such call.
    pub fn select<'s>(&self, session: &'s Session) -> Result<Selection<'s>, Error>
    where
        'a: 's,
    {
        if self.execution.is_none() && self.turn.is_none() {
            return Ok(Selection::whole(self.found, session));
        }
        let turn = self.turn_in(session)?;
        let call = self.call.map(|position| {
            let (within, count) = (Address::turn(&session.id, turn.number), turn.calls().count());
            position.pick(session.calls_of(turn)).ok_or(Error::OutOfRange {
                within,
                position,
                count,
            })
        });
        Ok(Selection { found: self.found, session, turn: Some(turn), call: call.transpose()? })
    }

    /// [Opens](SessionRef::open) the session so that every text of [the turn](Self::turn_in) is
    /// whole, and keeps as little of the other turns as it can.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] if the session has no such turn.
    pub fn open_turn(&self) -> Result<(Session, Box<dyn Contexts>), Error> {
        let is_whole = |turn: &Turn| {
            turn.prompt.is_whole() && turn.events.iter().flat_map(Event::texts).all(Text::is_whole)
        };
        let mut opened = self.found.open(Depth::Outline);
        let during = self.turn_in(&opened.0)?.span().map(|(from, to)| Depth::During(from, to));
        for depth in during.into_iter().chain([Depth::Full]) {
            if is_whole(self.turn_in(&opened.0)?) {
                break;
            }
            opened = self.found.open(depth);
        }
        Ok(opened)
    }
}

/// What a question is about: a session that was read, or one turn or call of it.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// The session, as it was found.
    pub found: &'a SessionRef,
    /// The session, as it was read.
    pub session: &'a Session,
    /// The turn, if one is named.
    pub turn: Option<&'a Turn>,
    /// The call, if one is named.
    pub call: Option<CallRef<'a>>,
}

impl<'a> Selection<'a> {
    /// A whole session.
    pub fn whole(found: &'a SessionRef, session: &'a Session) -> Self {
        Self { found, session, turn: None, call: None }
    }

    /// The turn that is named, or else all of the session's.
    pub fn turns(&self) -> &'a [Turn] {
        self.turn.map_or(&self.session.turns, std::slice::from_ref)
    }

    /// Its address.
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

    /// The turn's call at Stella's coordinates: the engine run, the step (`None` is the last) and
    /// the call's place in the step. Where a sub-agent shares them, they mean its parent's call.
    pub fn call_at(&self, instance: u32, step: Option<u32>, seq: u32) -> Option<CallRef<'a>> {
        let is_named = |at: &CallRef<'_>| {
            at.call.receipt.as_ref().is_some_and(|receipt| {
                (receipt.turn_instance, receipt.call_seq) == (instance, seq)
                    && step.is_none_or(|step| step == receipt.step)
            })
        };
        self.session.calls_of(self.turn?).filter(is_named).max_by_key(|at| at.event.actor.is_none())
    }
}
