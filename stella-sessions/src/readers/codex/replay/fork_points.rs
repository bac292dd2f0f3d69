//! How things stood where forks begin, so that summing them reads their shared history once.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::calls::Calls;
use super::goals::Goal;
use super::tools::Tools;
use super::turns::{TRAILING_TURNS, Turns};
use super::{Replay, Settings};
use crate::model::title::can_title;
use crate::model::{History, Session, Trigger, Turn};
use crate::readers::codex::payload::Base;

/// A fork's first records can go on with the last turn before it, and join that to the one before.
const WHOLE_TURNS: usize = 2;

/// The fork points that reads at [`Depth::OwnTotals`](crate::model::Depth::OwnTotals) have passed.
#[derive(Default)]
pub(in crate::readers::codex) struct ForkPoints(Mutex<HashMap<Base, Arc<ForkPoint>>>);

impl ForkPoints {
    pub(super) fn get(&self, base: &Base) -> Option<Arc<ForkPoint>> {
        self.all().get(base).cloned()
    }

    fn all(&self) -> MutexGuard<'_, HashMap<Base, Arc<ForkPoint>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for ForkPoints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ForkPoints").finish_non_exhaustive()
    }
}

/// The state of a [`Replay`] that has read only inherited history.
pub(super) struct ForkPoint {
    session: Session,
    settings: Settings,
    calls: Calls,
    tools: Tools,
    goal: Goal,
    /// Its list is empty, and is made again from the next two fields.
    turns: Turns,
    turn_count: usize,
    /// What a fork can still need of its inherited turns, by their indexes.
    kept_turns: Vec<(usize, Turn)>,
}

impl Replay<'_> {
    /// Remembers how things stand, now that the history is read as far as `base`.
    pub(super) fn leave_fork_point(&mut self, base: &Base) {
        let list = std::mem::take(&mut self.turns.list);
        let titling = list.iter().position(can_title);
        let recent = list.len().saturating_sub(TRAILING_TURNS)..list.len();
        let kept =
            titling.filter(|index| !recent.contains(index)).into_iter().chain(recent.clone());
        let kept_turns = kept.map(|index| match &list[index] {
            turn if Some(index) == titling || index + WHOLE_TURNS >= list.len() => {
                (index, turn.clone())
            }
            turn => (index, Turn { id: turn.id.clone(), ..empty_turn() }),
        });
        let point = ForkPoint {
            session: self.session.clone(),
            settings: self.settings.clone(),
            calls: self.calls.clone(),
            tools: self.tools.clone(),
            goal: self.goal.clone(),
            turns: self.turns.clone(),
            turn_count: list.len(),
            kept_turns: kept_turns.collect(),
        };
        self.turns.list = list;
        self.home.fork_points.all().insert(base.clone(), Arc::new(point));
    }

    /// Goes on from `point`, in place of reading the history before it.
    pub(super) fn start_at(&mut self, point: &ForkPoint) {
        self.session = Session { id: self.identity.thread.clone(), ..point.session.clone() };
        self.settings = point.settings.clone();
        self.calls = point.calls.clone();
        self.tools = point.tools.clone();
        self.goal = point.goal.clone();
        self.turns = point.turns.clone();
        // Room for the fork's first turns spares a copy of the whole list.
        self.turns.list.reserve(point.turn_count + TRAILING_TURNS);
        self.turns.list.resize_with(point.turn_count, empty_turn);
        for (index, turn) in &point.kept_turns {
            self.turns.list[*index] = turn.clone();
        }
    }
}

fn empty_turn() -> Turn {
    Turn { history: History::Inherited, trigger: Trigger::Notification, ..Turn::default() }
}
