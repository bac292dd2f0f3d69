//! What follows once every record has been described.

use std::iter::successors;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Builder, Place};
use crate::model::{Event, EventKind, History, Session};
use crate::reader::contexts::Rebuilder;
use crate::records::clocks;

impl Builder {
    pub(in crate::reader) fn finish(mut self) -> (Session, Rebuilder) {
        let last = self.session.turns.last_mut().map(|turn| &mut turn.events);
        last.unwrap_or(&mut self.session.loose_events).append(&mut self.held);
        self.abandon_turns();

        let mut positions = Vec::new();
        for (turn, events) in self.session.turns.iter_mut().map(|it| &mut it.events).enumerate() {
            let has_sub_agents = events
                .iter()
                .any(|event| event.actor.is_some() || matches!(event.kind, EventKind::SubAgent(_)));
            let order = if has_sub_agents { merge(events) } else { Vec::new() };
            add_summaries(events);
            if self.log.is_some() {
                let calls = (0..events.len()).filter(|&index| events[index].call().is_some());
                let described = calls.map(|index| order.get(index).copied().unwrap_or(index));
                let places = described.map(|index| Place { turn: Some(turn), index });
                positions.push(places.map(|place| self.calls.get(&place).copied()).collect());
            }
        }
        self.session.derive_uses();
        if self.session.status.is_none() {
            self.session.derive_status();
        }
        (self.session, Rebuilder::new(self.format, self.log.unwrap_or_default(), positions))
    }

    /// Marks the session's own turns that the conversation no longer holds.
    fn abandon_turns(&mut self) {
        let mut held = successors(self.threads[0].tip.turn, |&turn| self.parents[turn]).peekable();
        for (index, turn) in self.session.turns.iter_mut().enumerate().rev() {
            if held.next_if_eq(&index).is_none() && turn.history == History::Own {
                turn.history = History::Abandoned;
            }
        }
    }
}

/// Puts the events of agents that worked side by side in order of time, and gives the index that
/// each had. Every agent's events keep their own order.
fn merge(events: &mut Vec<Event>) -> Vec<usize> {
    let mut actors: Vec<(Option<&str>, Vec<usize>)> = Vec::new();
    let mut by_actor = HashMap::default();
    for (index, event) in events.iter().enumerate() {
        let actor = *by_actor.entry(event.actor.as_deref()).or_insert_with(|| {
            actors.push((event.actor.as_deref(), Vec::new()));
            actors.len() - 1
        });
        actors[actor].1.push(index);
    }
    let mut times: Vec<Option<Timestamp>> = vec![None; events.len()];
    // A sub-agent's clock starts at the tool call that asked for it.
    let mut starts = HashMap::default();
    for (actor, indexes) in &actors {
        let from = actor.and_then(|id| starts.get(id).copied()).flatten();
        let own = clocks(from, indexes.iter().map(|&index| &events[index]));
        let (mut tools, mut latest_call) = (HashMap::default(), from);
        for (&index, time) in indexes.iter().zip(own) {
            times[index] = time;
            match &events[index].kind {
                EventKind::Call(_) => latest_call = time,
                EventKind::Tool(tool) => _ = tools.insert(&tool.id, time),
                EventKind::SubAgent(sub_agent) => {
                    let asked = sub_agent.tool_call.as_ref().and_then(|id| tools.get(id));
                    times[index] = asked.copied().unwrap_or(events[index].at.or(latest_call));
                    starts.insert(sub_agent.id.as_str(), times[index]);
                }
                _ => {}
            }
        }
    }
    let mut timed: Vec<_> = std::mem::take(events).into_iter().enumerate().collect();
    timed.sort_by_key(|(index, _)| times[*index]);
    let order;
    (order, *events) = timed.into_iter().unzip();
    order
}

/// Gives each sub-agent the result of the tool call that asked for it.
fn add_summaries(events: &mut [Event]) {
    for index in 0..events.len() {
        let (earlier, rest) = events.split_at_mut(index);
        let Event { kind: EventKind::SubAgent(sub_agent), actor, .. } = &mut rest[0] else {
            continue;
        };
        let own = earlier.iter().rev().filter(|event| event.actor == *actor);
        let mut tools = own.filter_map(Event::tool);
        let Some(tool) = sub_agent.tool_call.as_ref().and_then(|id| tools.find(|it| it.id == *id))
        else {
            continue;
        };
        if sub_agent.summary.is_empty() {
            sub_agent.summary = tool.output.clone();
        }
        sub_agent.finished_at = sub_agent.finished_at.or(tool.finished_at);
    }
}
