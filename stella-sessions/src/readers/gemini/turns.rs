//! Laying a chat's messages out as turns, with each sub-agent's work where it was asked for.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;

use jiff::Timestamp;

use super::chat::{Body, Chat, Entry, Step};
use super::contexts::Places;
use super::record::Speaker;
use super::tools::{Delegation, Used};
use crate::model::{Call, Compaction, Event, EventKind, Fact, Follows, History, Incident, Note};
use crate::model::{Outcome, Session, SubAgent, Text, ToolCall, ToolOutcome, Trigger, Turn};
use crate::{Problem, ProblemKind};

const CANCELLED: &str = "Request cancelled.";

/// An event, and for a call how many changes its chat's history had seen before it.
type Placed = (Event, usize);

#[derive(Default)]
struct Draft {
    turn: Turn,
    events: Vec<Placed>,
}

/// Fills in the session's turns, and says where in its chat's history each call stands.
pub(super) fn assemble(
    session: &mut Session,
    main: &mut Chat,
    sub_agents: &mut [(String, Chat)],
) -> Places {
    let mut layout = Layout {
        waiting: sub_agents.iter_mut().map(|(id, chat)| (id.as_str(), chat)).collect(),
        files_expected: session.records.has(Fact::SubAgents),
        problems: &mut session.problems,
    };
    let mut drafts = layout.turns(take(&mut main.entries));
    for (started, events) in layout.unasked() {
        match drafts.iter_mut().rfind(|draft| draft.turn.started_at <= started) {
            Some(draft) => draft.events.extend(events),
            None => session.loose_events.extend(events.into_iter().map(|(event, _)| event)),
        }
    }

    let mut places = Places::new();
    session.turns.reserve_exact(drafts.len());
    for Draft { mut turn, events } in drafts {
        let calls = events.iter().filter(|(event, _)| event.call().is_some());
        places.push(calls.map(|(_, place)| *place).collect());
        turn.events.reserve_exact(events.len());
        turn.events.extend(events.into_iter().map(|(event, _)| event));
        session.turns.push(turn);
    }
    places
}

struct Layout<'a> {
    /// The sub-agents' chats that no tool call has claimed yet.
    waiting: HashMap<&'a str, &'a mut Chat>,
    files_expected: bool,
    problems: &'a mut Vec<Problem>,
}

impl Layout<'_> {
    fn turns(&mut self, entries: Vec<Entry>) -> Vec<Draft> {
        let mut drafts: Vec<Draft> = Vec::new();
        // The turns that the conversation holds, each with the point at which it was rewound.
        let mut branch: Vec<(u32, Option<usize>)> = Vec::new();
        // What comes between two turns prepares the second.
        let mut early = Vec::new();
        let mut asked = false;
        for (index, entry) in entries.into_iter().enumerate() {
            let is_prompt = matches!(entry.body, Body::Prompt(_));
            let is_step = matches!(entry.body, Body::Step(_));
            if is_prompt || is_step && drafts.is_empty() {
                while branch.pop_if(|(_, gone)| gone.is_some_and(|at| at <= index)).is_some() {}
                let follows = branch.last().map_or(Follows::Nothing, |(n, _)| Follows::Turn(*n));
                if let Some(ended) = drafts.last_mut() {
                    ended.events.shrink_to_fit();
                }
                drafts.push(Draft { turn: opened(&entry, follows), events: Vec::new() });
                branch.push((drafts.len() as u32, entry.rewound_at));
            }
            let is_notice = matches!(entry.body, Body::Notice(..));
            let is_open = |draft: &&mut Draft| draft.turn.outcome.is_none() || is_step || is_notice;
            match drafts.last_mut().filter(is_open) {
                Some(draft) => {
                    note_ending(&mut draft.turn, &entry);
                    draft.events.append(&mut early);
                    draft.events.extend(self.events(entry, &mut asked));
                }
                None => early.extend(self.events(entry, &mut asked)),
            }
        }
        if let Some(last) = drafts.last_mut() {
            last.events.append(&mut early);
        }
        drafts
    }

    /// `asked` is whether the model has been sent something that it has not answered.
    fn events(&mut self, entry: Entry, asked: &mut bool) -> Vec<Placed> {
        let Entry { origin, at, changes_before, body, .. } = entry;
        let event = |kind| (Event::new(at, origin.clone(), kind), changes_before);
        *asked |= matches!(body, Body::Prompt(_) | Body::Results | Body::Injection(_));
        let kind = match body {
            Body::Prompt(_) | Body::Results | Body::Copy(_) => return Vec::new(),
            Body::Step(step) => return self.step(*step, take(asked), &event),
            Body::Injection(note) => EventKind::Injection(note),
            Body::Snapshot(summary) => {
                EventKind::Compaction(Box::new(Compaction { summary, ..Compaction::default() }))
            }
            Body::Notice(Speaker::Error, text) => EventKind::Error(Incident::new(text)),
            Body::Notice(_, text) if text.as_str() == CANCELLED => {
                EventKind::Interrupt(Incident::new(text))
            }
            Body::Notice(Speaker::Warning, text) => {
                EventKind::Note(Note::labelled("warning", text))
            }
            Body::Notice(_, text) => EventKind::Note(Note::labelled("info", text)),
        };
        vec![event(kind)]
    }

    fn step(
        &mut self,
        step: Step,
        asked: bool,
        event: &dyn Fn(EventKind) -> Placed,
    ) -> Vec<Placed> {
        let Step { model, usage, thoughts, reply, tools } = step;
        let mut events = Vec::new();
        // With no tokens and nothing new to answer, it is the rest of the reply before it.
        if usage.is_some() || asked && model.is_some() {
            let call = Call {
                role: Call::WORKER.to_owned(),
                provider: Some("google".to_owned()),
                model,
                usage,
                has_context: true,
                ..Call::default()
            };
            events.push(event(EventKind::Call(Box::new(call))));
        }
        events.extend(thoughts.into_iter().map(|note| event(EventKind::Reasoning(note))));
        if !reply.is_empty() {
            events.push(event(EventKind::Reply(Note::new(reply))));
        }
        let mut delegated = Vec::new();
        for Used { call, edit, delegation } in tools {
            let (mut result, _) = event(EventKind::Edit(Box::default()));
            result.at = call.finished_at.or(result.at);
            result.origin = call.result_origin.clone().unwrap_or(result.origin);
            if let Some(delegation) = delegation {
                delegated.extend(self.delegate(&call, delegation, event));
            }
            events.push(event(EventKind::Tool(call)));
            if let Some(edit) = edit {
                events.push((Event { kind: EventKind::Edit(edit), ..result }, 0));
            }
        }
        // Sub-agents of one reply run side by side.
        delegated.sort_by_key(|(event, _)| event.at);
        events.extend(delegated);
        events
    }

    /// The start and the work of the sub-agent that `call` asked for.
    fn delegate(
        &mut self,
        call: &ToolCall,
        Delegation { agent_id, brief, status }: Delegation,
        event: &dyn Fn(EventKind) -> Placed,
    ) -> Vec<Placed> {
        let (mut start, _) = event(EventKind::SubAgent(Box::default()));
        let unanswered = call.outcome == ToolOutcome::Unfinished;
        let by_brief = || self.briefed(&brief, start.at).filter(|_| unanswered);
        let Some(id) = agent_id.or_else(by_brief) else { return Vec::new() };
        let mut sub_agent = SubAgent {
            name: Some(call.subject.as_str().to_owned()).filter(|name| !name.is_empty()),
            tool_call: Some(call.id.clone()),
            finished_at: call.finished_at,
            summary: call.output.clone(),
            id,
            brief,
            status,
        };
        let work = self.work(&mut sub_agent).unwrap_or_else(|| {
            if self.files_expected {
                let why = format!("the chat of sub-agent {} is not there", sub_agent.id);
                let problem = Problem::new(ProblemKind::Missing, &start.origin.path, why);
                self.problems.push(Problem { line: start.origin.line, ..problem });
            }
            Vec::new()
        });
        start.kind = EventKind::SubAgent(Box::new(sub_agent));
        [(start, 0)].into_iter().chain(work).collect()
    }

    /// The first waiting sub-agent that was given `brief` since that time.
    fn briefed(&self, brief: &Text, since: Option<Timestamp>) -> Option<String> {
        let has_brief = |chat: &Chat| first_prompt(chat).is_some_and(|text| text == brief);
        let fits =
            self.waiting.iter().filter(|(_, chat)| chat.started_at >= since && has_brief(chat));
        fits.map(|(id, chat)| (chat.started_at, *id)).min().map(|(_, id)| id.to_owned())
    }

    /// Takes the events of a waiting sub-agent.
    fn work(&mut self, sub_agent: &mut SubAgent) -> Option<Vec<Placed>> {
        let chat = self.waiting.remove(sub_agent.id.as_str())?;
        if let Some(brief) = first_prompt(chat).filter(|_| sub_agent.brief.is_empty()) {
            sub_agent.brief = brief.clone();
        }
        let actor: Arc<str> = sub_agent.id.as_str().into();
        // The program lets no sub-agent start another, so none is looked for.
        let mut alone =
            Layout { waiting: HashMap::new(), files_expected: false, problems: self.problems };
        let mut asked = false;
        let entries = take(&mut chat.entries).into_iter();
        let mut events: Vec<_> =
            entries.flat_map(|entry| alone.events(entry, &mut asked)).collect();
        for (event, _) in &mut events {
            event.actor = Some(Arc::clone(&actor));
        }
        Some(events)
    }

    /// The start time and the events of each sub-agent that no tool call names.
    fn unasked(mut self) -> Vec<(Option<Timestamp>, Vec<Placed>)> {
        let starts = self.waiting.iter().filter_map(|(id, chat)| {
            let first = chat.entries.first()?;
            // Its summary is written when it ends.
            let ended = chat.updated_at.filter(|_| chat.summary.is_some());
            Some((first.at, (*id).to_owned(), first.origin.clone(), ended))
        });
        let mut starts: Vec<_> = starts.collect();
        starts.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
        let runs = starts.into_iter().map(|(at, id, origin, finished_at)| {
            let mut sub_agent = SubAgent { id, finished_at, ..SubAgent::default() };
            let work = self.work(&mut sub_agent).unwrap_or_default();
            let start = Event::new(at, origin, EventKind::SubAgent(Box::new(sub_agent)));
            (at, [(start, 0)].into_iter().chain(work).collect())
        });
        runs.collect()
    }
}

fn first_prompt(chat: &Chat) -> Option<&Text> {
    chat.entries.iter().find_map(Entry::prompt)
}

/// The turn that `entry` starts: a prompt, or a reply whose prompt is lost.
fn opened(entry: &Entry, follows: Follows) -> Turn {
    let (trigger, prompt) = match &entry.body {
        Body::Prompt(text) => (Trigger::Prompt, text.clone()),
        _ => (Trigger::Notification, Text::default()),
    };
    Turn {
        trigger,
        prompt,
        follows,
        origin: Some(entry.origin.clone()),
        history: if entry.rewound_at.is_some() { History::Abandoned } else { History::Own },
        started_at: entry.at,
        ..Turn::default()
    }
}

/// No record closes a turn, so it stands as its latest message leaves it: a reply that asks for
/// no tool is the last one.
fn note_ending(turn: &mut Turn, entry: &Entry) {
    let stopped = |used: &Used| used.call.outcome == ToolOutcome::Abandoned;
    let (outcome, at) = match &entry.body {
        Body::Step(step) if step.tools.is_empty() => (Some(Outcome::Completed), entry.at),
        Body::Step(step) if step.tools.iter().any(stopped) => {
            let at = step.tools.iter().filter_map(|used| used.call.finished_at).max();
            (Some(Outcome::Cancelled), at)
        }
        Body::Step(_) => (None, None),
        _ if turn.outcome.is_some() => return,
        Body::Notice(Speaker::Error, _) => (Some(Outcome::Failed), entry.at),
        Body::Notice(_, text) if text.as_str() == CANCELLED => (Some(Outcome::Cancelled), entry.at),
        _ => return,
    };
    (turn.outcome, turn.finished_at) = (outcome, at);
}
