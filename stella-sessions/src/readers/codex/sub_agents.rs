//! Moving each sub-agent's work into the turn of the session that it was done for.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::replay::{Spawned, Thread};
use crate::model::{Event, EventKind, History, Note, Session, SubAgent, Turn};
use crate::records::{Clocked, clocked, interleave};

/// The session of the thread `own`, with the work of its `sub_agents`. Each comes after its parent.
pub(super) fn fold(own: Thread, sub_agents: impl Iterator<Item = Thread>) -> Session {
    let Thread { mut session, mut spawned, .. } = own;
    let mut additions = BTreeMap::<usize, Vec<Clocked>>::new();
    for mut thread in sub_agents {
        let mut start = introduction(&thread, spawned.remove(&thread.session.id));
        spawned.extend(std::mem::take(&mut thread.spawned));
        let Thread { session: sub, mut root_turns, .. } = thread;
        let actor: Arc<str> = sub.id.as_str().into();
        // Its copy of its parent's history is context, and no work of its own.
        for turn in sub.turns.into_iter().filter(|turn| turn.history != History::Inherited) {
            let root = turn.id.as_ref().and_then(|id| root_turns.remove(id));
            let host = host_of(&session.turns, root.as_deref(), turn.started_at);
            let opening = start.take().or_else(|| follow_up(&turn, &actor));
            let mut events = turn.events;
            events.iter_mut().for_each(|event| event.actor = Some(Arc::clone(&actor)));
            let events = opening.into_iter().chain(events);
            match host {
                Some(host) => {
                    session.turns[host].uses.extend(turn.uses);
                    additions.entry(host).or_default().extend(clocked(None, events.collect()));
                }
                None => session.loose_events.extend(events),
            }
        }
        session.updated_at = session.updated_at.max(sub.updated_at);
        session.problems.extend(sub.problems);
        session.lines.total += sub.lines.total;
        session.lines.malformed += sub.lines.malformed;
        session.lines.unknown += sub.lines.unknown;
        session.unknown_types.merge(&sub.unknown_types);
        session.limits.readings.extend(sub.limits.readings);
        session.limits.reached.extend(sub.limits.reached);
    }
    session.limits.readings.sort_by_key(|reading| reading.at);
    session.limits.reached.sort_by_key(|reached| reached.at);
    for (host, added) in additions {
        interleave(&mut session.turns[host].events, added);
    }
    session
}

/// The event that announces a sub-agent, with how its latest turn ended.
fn introduction(thread: &Thread, spawned: Option<Spawned>) -> Option<Event> {
    let first = thread.session.own_turns().next()?;
    let last = thread.session.own_turns().next_back()?;
    let summary = last.events.iter().rev().find_map(|event| match &event.kind {
        EventKind::Reply(reply) if last.outcome.is_some() => Some(reply.text.clone()),
        _ => None,
    });
    let (tool_call, brief, actor) = match spawned {
        Some(Spawned { tool_call, brief, by }) => (Some(tool_call), brief, by),
        None => (None, None, None),
    };
    let sub_agent = SubAgent {
        id: thread.session.id.clone(),
        name: thread.nickname.clone(),
        tool_call,
        brief: brief.unwrap_or_else(|| first.prompt.clone()),
        status: last.outcome.as_ref().map(|outcome| outcome.as_str().to_owned()),
        finished_at: last.finished_at,
        summary: summary.unwrap_or_default(),
    };
    let kind = EventKind::SubAgent(Box::new(sub_agent));
    Some(Event { actor, ..Event::new(first.started_at, first.origin.clone()?, kind) })
}

/// The message that set off a later turn of a sub-agent.
fn follow_up(turn: &Turn, actor: &Arc<str>) -> Option<Event> {
    let kind = EventKind::Injection(Note::labelled("brief", turn.prompt.clone()));
    let event = Event::new(turn.started_at, turn.origin.clone()?, kind);
    (!turn.prompt.is_empty()).then(|| Event { actor: Some(Arc::clone(actor)), ..event })
}

/// The turn with the id `root`, or else the last one to start before the time `at`.
fn host_of(turns: &[Turn], root: Option<&str>, at: Option<Timestamp>) -> Option<usize> {
    let own = || turns.iter().enumerate().filter(|(_, turn)| turn.history != History::Inherited);
    let named = root.and_then(|root| own().rfind(|(_, turn)| turn.id.as_deref() == Some(root)));
    let running = || own().rfind(|(_, turn)| turn.started_at <= at);
    named.or_else(running).or_else(|| own().next()).map(|(index, _)| index)
}
