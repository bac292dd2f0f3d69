//! Putting the work of sub-agents, and the calls that compact, into the turns that they served.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use super::thread::{Conversation, Spawn};
use super::utterance::WARM_UP;
use crate::model::{Call, Event, EventKind, History, Note, SubAgent, ToolOutcome, Turn};
use crate::records::scan::Raw;
use crate::records::{Clocked, clocked, interleave, read_small};

/// A sub-agent's conversation.
#[derive(Debug)]
pub(super) struct Delegate {
    pub id: String,
    pub conversation: Conversation,
    /// The tool call that started it, if its own records say.
    pub tool_call: Option<String>,
}

/// A tool call that started a sub-agent, and whose it is.
#[derive(Debug)]
struct Launch {
    spawn: Spawn,
    /// The index of the session's turn that it is in.
    turn: Option<usize>,
    actor: Option<Arc<str>>,
}

/// The index of the turn that was under way `at` that time.
pub(super) fn turn_at(turns: &[Turn], at: Option<Timestamp>) -> Option<usize> {
    let started = turns.partition_point(|turn| at.is_none() || turn.started_at <= at);
    started.checked_sub(1)
}

/// Adds `delegates` and `side_calls` to the session's own conversation. Its spawns are then those
/// of which no sub-agent was found.
pub(super) fn weave(main: &mut Conversation, mut delegates: Vec<Delegate>, side_calls: Vec<Event>) {
    let mut merger = Merger { main, launches: Launches::default(), additions: BTreeMap::new() };
    for spawn in std::mem::take(&mut merger.main.spawns) {
        merger.launches.add(Launch { turn: Some(spawn.turn), spawn, actor: None });
    }
    // A sub-agent starts after the one that started it.
    delegates.sort_by_key(|delegate| delegate.conversation.turns.first()?.started_at);
    for delegate in delegates {
        merger.add_delegate(delegate);
    }
    for event in side_calls {
        let compacts = event.call().is_some_and(|call| call.role == Call::COMPACTION);
        let turn = turn_at(&merger.main.turns, event.at).filter(|_| compacts);
        merger.add_events(turn, event.at, vec![event]);
    }
    let Merger { main, launches, additions } = merger;
    let unmatched = launches.all.into_iter().flatten().filter(|launch| launch.actor.is_none());
    main.spawns = unmatched.map(|launch| launch.spawn).collect();
    for (turn, additions) in additions {
        interleave(&mut main.turns[turn].events, additions);
    }
}

struct Merger<'a> {
    main: &'a mut Conversation,
    launches: Launches,
    /// The events to merge into each turn.
    additions: BTreeMap<usize, Vec<Clocked>>,
}

impl Merger<'_> {
    fn add_delegate(&mut self, delegate: Delegate) {
        let Delegate { id, conversation, tool_call } = delegate;
        let Conversation { turns: mut runs, spawns, task_ends, limits, .. } = conversation;
        self.main.task_ends.extend(task_ends);
        self.main.limits.extend(limits);
        // A side question replays its parent's prompts, with none of their work left.
        let first = runs.iter().position(|run| run.calls().next().is_some()).unwrap_or(0);
        let Some(opening) = runs.get(first) else { return };
        let launch = self.launches.claim(&id, tool_call.as_deref(), opening);
        let role = role(&id, opening).filter(|_| launch.is_none());
        let is_loose = role.is_some_and(|role| role != Call::COMPACTION);
        let mut start =
            self.start_event(&id, launch.as_ref(), &runs[first..]).filter(|_| role.is_none());
        let actor: Arc<str> = id.into();
        let mut homes = vec![None; first];
        for mut run in runs.drain(first..) {
            let launch = launch.as_ref().filter(|_| homes.len() == first);
            let by_time = || turn_at(&self.main.turns, run.started_at).filter(|_| !is_loose);
            let turn = launch.map_or_else(by_time, |launch| launch.turn);
            let from = run.started_at.max(launch.and_then(|launch| launch.spawn.at));
            let follow_up = run.origin.take().filter(|_| homes.len() > first).map(|origin| {
                let note = Note::labelled("message", std::mem::take(&mut run.prompt));
                Event::new(run.started_at, origin, EventKind::Injection(note))
            });
            let events = follow_up.into_iter().chain(run.events).map(|mut event| {
                if let (EventKind::Call(call), Some(role)) = (&mut event.kind, role) {
                    call.role = role.into();
                }
                Event { actor: Some(Arc::clone(&actor)), ..event }
            });
            self.add_events(turn, from, start.take().into_iter().chain(events).collect());
            homes.push(turn);
        }
        for spawn in spawns {
            let turn = homes.get(spawn.turn).copied().flatten();
            self.launches.add(Launch { spawn, turn, actor: Some(Arc::clone(&actor)) });
        }
    }

    fn start_event(&self, id: &str, launch: Option<&Launch>, runs: &[Turn]) -> Option<Event> {
        let (first, last) = (runs.first()?, runs.last()?);
        let spawn = launch.map(|launch| &launch.spawn);
        let own_end = last.outcome.as_ref().map(|end| (end.as_str().to_owned(), last.finished_at));
        let call_end = spawn.and_then(|spawn| spawn.end).map(|(outcome, at)| match outcome {
            ToolOutcome::Ok => ("completed".to_owned(), at),
            ToolOutcome::Failed => ("failed".to_owned(), at),
            _ => ("cancelled".to_owned(), at),
        });
        let (status, finished_at) =
            own_end.or_else(|| self.main.task_ends.get(id).cloned()).or(call_end).unzip();
        let summary = last.events.iter().rev().find_map(|event| match &event.kind {
            EventKind::Reply(reply) if status.is_some() => Some(reply.text.clone()),
            _ => None,
        });
        let sub_agent = SubAgent {
            id: id.to_owned(),
            name: spawn.and_then(|spawn| spawn.agent_type.clone()),
            tool_call: spawn.map(|spawn| spawn.tool_call.clone()),
            brief: first.prompt.clone(),
            status,
            finished_at: finished_at.flatten(),
            summary: summary.unwrap_or_default(),
        };
        let kind = EventKind::SubAgent(Box::new(sub_agent));
        let actor = launch.and_then(|launch| launch.actor.clone());
        Some(Event { actor, ..Event::new(first.started_at, first.origin.clone()?, kind) })
    }

    /// Work that this session paid for cannot go into a turn that counts elsewhere, unless it was
    /// copied along with that turn.
    fn add_events(&mut self, turn: Option<usize>, from: Option<Timestamp>, events: Vec<Event>) {
        let is_copy = events.iter().all(|event| event.inherited || event.call().is_none());
        match turn.filter(|&turn| is_copy || self.main.turns[turn].history != History::Inherited) {
            Some(turn) => self.additions.entry(turn).or_default().extend(clocked(from, events)),
            None => self.main.loose_events.extend(events),
        }
    }
}

/// What the program started a sub-agent for, if it did so for its own ends.
fn role(id: &str, opening: &Turn) -> Option<&'static str> {
    purpose(id).or_else(|| (opening.prompt.as_str() == WARM_UP).then_some("warmup"))
}

/// The role that a sub-agent's id gives it. Such a one is sent the session's own conversation.
pub(super) fn purpose(id: &str) -> Option<&'static str> {
    match id.split_once('-') {
        Some(("acompact", _)) => Some(Call::COMPACTION),
        Some(("aprompt_suggestion", _)) => Some("suggestion"),
        Some(("aside_question", _)) => Some("side_question"),
        _ => None,
    }
}

/// The launches that have no sub-agent yet.
#[derive(Debug, Default)]
struct Launches {
    all: Vec<Option<Launch>>,
    by_agent: HashMap<String, usize>,
    by_tool_call: HashMap<String, usize>,
    /// Those that name no sub-agent, in order.
    by_brief: HashMap<u64, Vec<usize>>,
}

impl Launches {
    fn add(&mut self, launch: Launch) {
        let (index, spawn) = (self.all.len(), &launch.spawn);
        match &spawn.agent_id {
            Some(agent) => _ = self.by_agent.entry(agent.clone()).or_insert(index),
            None => self.by_brief.entry(spawn.brief).or_default().push(index),
        }
        self.by_tool_call.insert(spawn.tool_call.clone(), index);
        self.all.push(Some(launch));
    }

    /// Takes the launch of a sub-agent, by the best evidence that its version recorded.
    fn claim(&mut self, id: &str, tool_call: Option<&str>, opening: &Turn) -> Option<Launch> {
        let by_tool_call = || self.by_tool_call.get(tool_call?);
        let by_meta = || {
            let origin = opening.origin.as_ref().filter(|_| role(id, opening).is_none())?;
            let meta = read_small(&origin.path.with_extension("meta.json")).ok()?;
            self.by_tool_call.get(&Raw::new(&meta).get("toolUseId").string()?)
        };
        let by_brief = || {
            // A call that had ended by then was refused, or had a sub-agent of its own.
            self.by_brief.get(&opening.prompt.fingerprint())?.iter().find(|&&index| {
                let end = self.all[index].as_ref().map(|launch| launch.spawn.end);
                end.is_some_and(|end| end.is_none_or(|(_, at)| at >= opening.started_at))
            })
        };
        let index =
            *self.by_agent.get(id).or_else(by_tool_call).or_else(by_meta).or_else(by_brief)?;
        self.all[index].take()
    }
}
