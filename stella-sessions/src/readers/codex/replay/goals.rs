//! A `/goal`, whose objective is the prompt of the first turn that pursues it.

use super::{Replay, Stamp};
use crate::model::{ToolOutcome, Trigger};
use crate::readers::codex::payload::GoalUpdate;

#[derive(Clone, Default)]
pub(super) struct Goal {
    objective: String,
    /// Whether a person set it, and no turn has pursued it yet.
    is_new: bool,
}

impl Replay<'_> {
    /// The event is written again whenever the goal's status or cost changes.
    pub(super) fn goal_updated(&mut self, update: GoalUpdate) {
        let Some(objective) = update.goal.and_then(|goal| goal.objective) else { return };
        if objective == self.goal.objective {
            return;
        }
        // The model can set a goal too, with a tool.
        let running = self.turns.list.last().filter(|_| self.turns.is_running());
        let mut tools = running.into_iter().flat_map(|turn| turn.tools());
        let by_model = tools.any(|(_, tool)| {
            tool.outcome == ToolOutcome::Unfinished && matches!(&*tool.name, "create_goal" | "exec")
        });
        self.goal = Goal { objective, is_new: !by_model && !self.identity.is_sub_agent };
    }

    /// Codex has reminded the model of the goal.
    pub(super) fn pursue_goal(&mut self, stamp: &Stamp) {
        let is_unprompted = self.turns.open.as_ref().is_some_and(|open| !open.has_prompt);
        if let (true, Some(turn)) = (is_unprompted, self.turns.last()) {
            turn.mode.get_or_insert_with(|| "goal".to_owned());
        }
        self.offer_goal(stamp);
    }

    /// Makes a new objective the prompt of the open turn, if that has none.
    pub(super) fn offer_goal(&mut self, stamp: &Stamp) {
        if self.goal.is_new {
            self.goal.is_new =
                !self.offer_prompt(&self.goal.objective.clone(), Trigger::Prompt, stamp);
        }
    }
}
