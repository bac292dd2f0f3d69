//! Following each conversation of a session through its events.

mod step;

use foldhash::HashMap;
use stella_sessions::context::Contexts;
use stella_sessions::model::{Call, CallRef, Event, EventKind, Session, Text, ToolCall};
use stella_sessions::model::{ToolOutcome, Trigger, Turn};

use super::chain::{Chains, Held, NodeId};
use super::item::{ItemId, Items, Source, has_image, result_bytes};
use super::sizing::Scale;
use super::{Attribution, Basis, Kind, event_key};

/// One conversation, as it stands between two events.
#[derive(Clone, Debug, Default)]
struct Thread<'a> {
    /// The role of its calls; `None` for a sub-agent that has made none.
    role: Option<&'a str>,
    /// What its latest call of known size was sent.
    tip: NodeId,
    /// That call.
    measured: Option<&'a Call>,
    /// What has been added since.
    fresh: Vec<ItemId>,
    /// The context of a later call of unknown size, and how many of the fresh items it holds.
    guess: Option<(NodeId, usize)>,
    is_compacted: bool,
    /// Whether the latest call was made beside the conversation, which its reply is no part of.
    is_aside: bool,
}

struct Fold<'a, 'c> {
    out: Attribution<'a>,
    contexts: &'c mut dyn Contexts,
    /// The latest result of each content, to find the ones that are repeated.
    results: HashMap<(u64, u64), ItemId>,
    /// The item that stands for the whole input of calls of which nothing else is known.
    opaque: Option<ItemId>,
}

/// Follows all of `session`, or only the actor of the call `until`, as far as that call.
pub(super) fn run<'a>(
    session: &'a Session,
    contexts: &mut dyn Contexts,
    until: Option<CallRef<'a>>,
) -> Attribution<'a> {
    let out = Attribution {
        session,
        items: Items::default(),
        chains: Chains::new(),
        scale: Scale::of(session),
        tips: HashMap::default(),
        problems: Vec::new(),
    };
    let mut fold = Fold { out, contexts, results: HashMap::default(), opaque: None };
    let (mut branches, mut sub_agents) = (Branches::of(session), HashMap::default());
    for turn in &session.turns {
        let mut main = branches.start_of(turn);
        if turn.trigger != Trigger::Housekeeping {
            let is_typed = turn.trigger != Trigger::Notification;
            let kind = if is_typed { Kind::Prompt } else { Kind::Injected };
            fold.add_text(&mut main, kind, (!is_typed).then_some("notification"), &turn.prompt);
        }
        let mut calls = session.calls_of(turn);
        for event in &turn.events {
            let at = event.call().and_then(|_| calls.next());
            if let EventKind::SubAgent(started) = &event.kind {
                let thread = sub_agents.entry(started.id.as_str()).or_default();
                fold.add_text(thread, Kind::Prompt, None, &started.brief);
            } else if until.is_none_or(|until| until.event.actor == event.actor) {
                let thread = match event.actor.as_deref() {
                    Some(actor) => sub_agents.entry(actor).or_default(),
                    None => &mut main,
                };
                match at {
                    Some(at) => fold.call(thread, at),
                    None => fold.event(thread, event),
                }
            }
            if until.is_some_and(|until| std::ptr::eq(until.event, event)) {
                return fold.out;
            }
        }
        branches.end(turn, main);
    }
    session.loose_events.iter().for_each(|event| fold.opaque_call(event, None));
    fold.out
}

impl<'a> Fold<'a, '_> {
    fn event(&mut self, thread: &mut Thread<'a>, event: &'a Event) {
        match &event.kind {
            EventKind::Reply(note) if !thread.is_aside => {
                self.add_text(thread, Kind::Reply, None, &note.text);
            }
            EventKind::Reasoning(note) if !thread.is_aside => {
                self.add_text(thread, Kind::Reasoning, None, &note.text);
            }
            // Only the script that made a nested call sees its result.
            EventKind::Tool(tool) if tool.parent.is_none() => self.add_tool(thread, tool),
            EventKind::Steering(steering) => {
                let kind = if steering.by_person { Kind::Prompt } else { Kind::Injected };
                self.add_text(thread, kind, None, &steering.text);
            }
            EventKind::Injection(note) => {
                let sort = note.label.as_deref();
                let is_summary = sort.is_some_and(|sort| sort.ends_with("summary"));
                let kind = if is_summary { Kind::Summary } else { Kind::Injected };
                self.add_text(thread, kind, sort, &note.text);
            }
            EventKind::Compaction(compaction) => {
                thread.is_compacted = true;
                if compaction.summary.is_empty() {
                    let unreadable =
                        self.out.items.add_textless(Kind::Summary, Source::Unknown, None);
                    thread.fresh.push(unreadable);
                }
                self.add_text(thread, Kind::Summary, None, &compaction.summary);
            }
            _ => {}
        }
    }

    fn add_text(
        &mut self,
        thread: &mut Thread<'a>,
        kind: Kind,
        sort: Option<&'a str>,
        text: &'a Text,
    ) {
        // A sub-agent's brief can be recorded both by its parent and in its own transcript.
        let is_brief_again = match thread.fresh.first().map(|&id| &self.out.items.all[id].source) {
            Some(Source::Text(_, first)) => thread.role.is_none() && *first == text,
            _ => false,
        };
        if !text.as_str().trim().is_empty() && !is_brief_again {
            let item = self.out.items.add(kind, Source::Text(sort, text), text.whole_len() as u64);
            self.add(thread, item, kind == Kind::Prompt && has_image(text));
        }
    }

    fn add_tool(&mut self, thread: &mut Thread<'a>, tool: &'a ToolCall) {
        let length = tool.name.len() + tool.input.whole_len();
        let input = self.out.items.add(Kind::ToolInput, Source::Tool(tool), length as u64);
        self.add(thread, input, false);
        if tool.outcome != ToolOutcome::Unfinished {
            let result =
                self.out.items.add(Kind::ToolResult, Source::Tool(tool), result_bytes(tool));
            self.add(thread, result, has_image(&tool.output));
        }
    }

    fn add(&mut self, thread: &mut Thread<'a>, item: ItemId, has_image: bool) {
        thread.fresh.push(item);
        if has_image {
            let source = self.out.items.all[item].source.clone();
            thread.fresh.push(self.out.items.add_textless(Kind::Image, source, Some(item)));
        }
    }

    fn call(&mut self, thread: &mut Thread<'a>, at: CallRef<'a>) {
        let role = at.call.role.as_str();
        let is_own = at.turn.trigger != Trigger::Housekeeping
            && role != Call::COMPACTION
            && *thread.role.get_or_insert(role) == role;
        thread.is_aside = !is_own;
        let tip = if at.call.is_aggregate || !is_own && !at.call.has_context {
            return self.opaque_call(at.event, Some(at));
        } else if is_own {
            self.advance(thread, at)
        } else if role == Call::COMPACTION {
            self.advance(&mut Thread { is_compacted: true, ..thread.clone() }, at)
        } else {
            self.advance(&mut Thread::default(), at)
        };
        self.out.tips.insert(event_key(at.event), tip);
    }

    /// Counts all of a call's input as unrecorded.
    fn opaque_call(&mut self, event: &Event, at: Option<CallRef<'_>>) {
        let Some(usage) = event.call().and_then(|call| call.usage) else { return };
        let add = || self.out.items.add_textless(Kind::Unrecorded, Source::Unknown, None);
        let item = *self.opaque.get_or_insert_with(add);
        let held = Held { item, tokens: usage.input_tokens, basis: Basis::Measured };
        let tip = self.extend(Chains::ROOT, [held], at);
        self.out.tips.insert(event_key(event), tip);
    }

    /// The context of `tip` and then `more`, as the call `at` was sent it.
    fn extend(
        &mut self,
        mut tip: NodeId,
        more: impl IntoIterator<Item = Held>,
        at: Option<CallRef<'_>>,
    ) -> NodeId {
        for held in more.into_iter().filter(|held| held.tokens > 0) {
            let Attribution { items, chains, .. } = &mut self.out;
            let item = &items.all[held.item];
            if let (Kind::ToolResult, Source::Tool(tool)) = (item.kind, &item.source) {
                let content = (tool.subject.fingerprint(), tool.output.fingerprint());
                let is_held = |&earlier: &ItemId| {
                    items.all[earlier].node.is_some_and(|node| chains.holds(tip, node))
                };
                let earlier = self.results.insert(content, held.item);
                if item.entered.is_none() {
                    items.all[held.item].repeats = earlier.filter(is_held);
                }
            }
            tip = chains.push(tip, held);
            let item = &mut items.all[held.item];
            item.node = Some(tip);
            item.entered = item.entered.or(at.map(|at| (at.turn.number, at.call.number)));
        }
        tip
    }
}

/// The session's own conversation at the end of each turn that a later one continues.
struct Branches<'a> {
    session: &'a Session,
    /// By a turn's number: how many turns are yet to continue it, and how it ended.
    ends: HashMap<u32, (usize, Thread<'a>)>,
}

impl<'a> Branches<'a> {
    fn of(session: &'a Session) -> Self {
        let mut ends = HashMap::<_, (usize, _)>::default();
        for before in session.turns.iter().filter_map(|turn| session.turn_before(turn)) {
            ends.entry(before.number).or_default().0 += 1;
        }
        Self { session, ends }
    }

    fn start_of(&mut self, turn: &Turn) -> Thread<'a> {
        let before = self.session.turn_before(turn);
        match before.and_then(|before| self.ends.get_mut(&before.number)) {
            Some((1, thread)) => std::mem::take(thread),
            Some((waiting, thread)) => {
                *waiting -= 1;
                thread.clone()
            }
            None => Thread { role: Some(Call::WORKER), ..Thread::default() },
        }
    }

    fn end(&mut self, turn: &Turn, thread: Thread<'a>) {
        if let Some((_, end)) = self.ends.get_mut(&turn.number) {
            *end = thread;
        }
    }
}
