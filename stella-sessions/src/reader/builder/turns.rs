//! Turns, calls and sub-agents.

use std::sync::Arc;

use super::{Builder, Place, Thread};
use crate::ProblemKind;
use crate::context::Role;
use crate::model::{Call, Compaction, EventKind, Follows, History, Note, Outcome, Steering};
use crate::model::{SubAgent, Text, Trigger, Turn, Usage};
use crate::reader::contexts::Part;
use crate::reader::wire::{self, Block};
use crate::reader::{Content, Json};

/// Records can make a sub-agent its own ancestor.
const DEEPEST_SUB_AGENT: usize = 16;

impl Builder {
    /// Starts a turn. Within a [sub-agent](Self::sub_agent), the first prompt is its brief and
    /// each later one a message to it.
    pub fn turn<'a>(&mut self, trigger: Trigger, prompt: impl Into<Content<'a>>) {
        let prompt = prompt.into();
        if self.thread > 0 && self.current().has_prompt {
            self.current().is_running = true;
            return self.injection("message", prompt);
        }
        let text = self.depth.keep(self.at, &prompt.text());
        self.send(Role::User, prompt);
        if self.thread == 0 {
            return self.open_turn(trigger, text);
        }
        (self.current().has_prompt, self.current().is_running) = (true, true);
        if let Some(sub_agent) = self.current_sub_agent() {
            sub_agent.brief = text;
        }
    }

    /// The latest turn, for its id, mode and recorded cost. There is none within a sub-agent.
    pub fn current_turn(&mut self) -> Option<&mut Turn> {
        self.session.turns.last_mut().filter(|_| self.thread == 0)
    }

    /// Whether a turn has started and not [ended](Self::end).
    pub fn is_running(&self) -> bool {
        self.threads[self.thread].is_running
    }

    /// Ends the turn or the sub-agent. A later [call](Self::call) or tool call takes it up again.
    pub fn end(&mut self, outcome: Outcome) {
        let at = self.at;
        (self.current().is_running, self.current().called_since_end) = (false, false);
        if let Some(sub_agent) = self.current_sub_agent() {
            (sub_agent.status, sub_agent.finished_at) = (Some(outcome.as_str().to_owned()), at);
        } else if let Some(turn) = self.current_turn() {
            (turn.outcome, turn.finished_at) = (Some(outcome), at);
        }
    }

    /// A message that a person typed while the turn ran.
    pub fn steering<'a>(&mut self, text: impl Into<Content<'a>>) {
        let text = text.into();
        self.event(|| {
            EventKind::Steering(Steering { text: Text::from(&*text.text()), by_person: true })
        });
        self.send(Role::User, text);
    }

    /// Text that the agent's program sent in the person's name, with a word for its sort. Between
    /// two turns, it belongs to the second.
    pub fn injection<'a>(&mut self, label: &str, text: impl Into<Content<'a>>) {
        let text = text.into();
        if let Some(note) = self.note(label, &text) {
            self.push_or_hold(EventKind::Injection(note));
        }
        self.send(Role::User, text);
    }

    /// The context was replaced by `summary`, and by the messages from the [mark](Self::mark)
    /// `keep_from` on. It gives the event to fill in, if the depth keeps it.
    pub fn compaction<'a>(
        &mut self,
        summary: impl Into<Content<'a>>,
        keep_from: Option<&str>,
    ) -> Option<&mut Compaction> {
        let summary = summary.into();
        self.restart_context(keep_from, |out| out.send(Role::User, summary.clone()));
        let summary = self.note("", &summary)?.text;
        let compaction = Box::new(Compaction { summary, ..Compaction::default() });
        match self.push_or_hold(EventKind::Compaction(compaction))? {
            EventKind::Compaction(compaction) => Some(compaction),
            _ => None,
        }
    }

    /// A request that does the work of a turn. It was sent all that has been described so far, and
    /// its reply is described next. One that no prompt set off starts a turn of its own.
    pub fn call(&mut self) -> &mut Call {
        if self.thread == 0 {
            let latest = self.session.turns.len().checked_sub(1);
            let continues = latest.is_some_and(|turn| self.is_inherited(turn) == self.inherited);
            if !continues || self.current().tip.turn != latest {
                self.open_turn(Trigger::Notification, Text::default());
            }
        }
        self.resume();
        let place = self.push_call(Call::WORKER, true);
        let thread = self.current();
        thread.reply = None;
        let position = thread.tip.context;
        if self.log.is_some() {
            self.calls.insert(place, position);
        }
        self.new_call(place)
    }

    /// A request in another `role`, such as [`Call::COMPACTION`], whose context is not recorded.
    pub fn side_call(&mut self, role: &str) -> &mut Call {
        let place = self.push_call(role, false);
        self.new_call(place)
    }

    /// The latest call of this conversation, for usage that is recorded after it.
    pub fn latest_call(&mut self) -> Option<&mut Call> {
        let place = self.current().latest_call?;
        self.call_at(place)
    }

    /// What a recorded `total` of the session's own calls holds beyond the calls described so far,
    /// as one [aggregate](Call::is_aggregate) outside any turn. With a `model`, the total is that
    /// model's alone. There is no call if nothing is left.
    pub fn rest_of(&mut self, total: Usage, model: Option<&str>) -> Option<&mut Call> {
        let mut counted = Usage::default();
        for call in self.session.own_events().filter_map(|event| event.call()) {
            if model.is_none() || call.model.as_deref() == model {
                counted += call.usage.unwrap_or_default();
            }
        }
        let left = |count: fn(&Usage) -> u64| count(&total).saturating_sub(count(&counted));
        let (read, written) = (left(|it| it.cache_read_tokens), left(|it| it.cache_write_tokens));
        let tokens = wire::Tokens::new(
            Some(left(Usage::uncached_tokens)),
            Some(left(|it| it.output_tokens)),
        );
        let tokens = tokens.cache_apart(Some(read), Some(written));
        if tokens.total() == 0 {
            return None;
        }
        let call = Call {
            role: Call::WORKER.to_owned(),
            model: model.map(str::to_owned),
            usage: tokens.kept_an_hour(Some(left(|it| it.cache_write_1h_tokens))).usage(),
            is_aggregate: true,
            ..Call::default()
        };
        let mut event = self.new_event(EventKind::Call(Box::new(call)));
        event.inherited = false;
        self.session.loose_events.push(event);
        self.call_at(Place { turn: None, index: self.session.loose_events.len() - 1 })
    }

    /// The latest call's reply, from any [provider's blocks](wire::blocks): its prose, its
    /// reasoning and its tool calls.
    pub fn answer(&mut self, content: Json<'_>) {
        for block in wire::blocks(content) {
            match block {
                Block::Text(text) => self.reply(text),
                Block::Reasoning(text) => self.reasoning("", text),
                Block::ToolCall { id, name, input } => {
                    self.tool(&id.text().unwrap_or_default(), name.word(), input);
                }
                _ => {}
            }
        }
    }

    /// Prose in the latest call's reply.
    pub fn reply<'a>(&mut self, text: impl Into<Content<'a>>) {
        let text = text.into();
        self.say("", &text, EventKind::Reply);
        self.send_in_reply(|out| Part::Content(out.store(&text)));
    }

    /// Reasoning in the latest call's reply, under a `heading` that can be empty. It is sent back
    /// only to the model that wrote it, unless it is [shared](Self::share_reasoning).
    pub fn reasoning<'a>(&mut self, heading: &str, text: impl Into<Content<'a>>) {
        let text = text.into();
        self.say(heading, &text, EventKind::Reasoning);
        if self.shares_reasoning {
            self.send_in_reply(|out| Part::Content(out.store(&text)));
        } else if self.log.is_some() {
            let model = self.latest_call().and_then(|call| call.model.clone());
            self.send_in_reply(|out| Part::Reasoning(model, out.store(&text)));
        }
    }

    /// Has `describe` describe the work of a sub-agent, which has a conversation of its own. Call
    /// it again with the same `id` to add more.
    ///
    /// The work goes into the turn of `tool_call`, the id of the tool call that asked for it, whose
    /// subject names the sub-agent and whose result is its summary. Without one it goes into the
    /// turn that had started by the [current time](Self::at).
    pub fn sub_agent(
        &mut self,
        id: &str,
        tool_call: Option<&str>,
        describe: impl FnOnce(&mut Self),
    ) -> Option<&mut SubAgent> {
        if self.nesting == DEEPEST_SUB_AGENT {
            self.problem(ProblemKind::TooLarge, "its sub-agents are nested too deeply to be read");
            return None;
        }
        let asked = tool_call.and_then(|tool| self.tool_by_id.get(&self.key(tool)));
        let asked = asked.map(|asked| asked.place);
        let outer = (self.thread, self.at, self.origin.clone(), self.inherited, self.unsent);
        match self.thread_by_id.get(id) {
            Some(&thread) => self.thread = thread,
            None => self.start_sub_agent(id, asked),
        }
        if let Some(asked) = asked {
            self.current().turn = asked.turn;
        }
        let (thread, start) = (self.thread, self.current().start);
        (self.nesting, self.unsent) = (self.nesting + 1, false);
        describe(self);
        self.nesting -= 1;
        (self.thread, self.at, self.origin, self.inherited, self.unsent) = outer;
        self.sub_agent_at(start.filter(|_| thread > 0)?)
    }

    fn start_sub_agent(&mut self, id: &str, asked: Option<Place>) {
        let mut sub_agent = SubAgent { id: id.to_owned(), ..SubAgent::default() };
        if let Some(EventKind::Tool(tool)) = asked.and_then(|place| self.event_at(place)) {
            sub_agent.name = Some(tool.subject.as_str().to_owned()).filter(|name| !name.is_empty());
            sub_agent.tool_call = Some(tool.id.clone());
        }
        let has_started = |turn: &Turn| self.at.is_none() || turn.started_at <= self.at;
        let turn = match asked {
            Some(asked) => asked.turn,
            None if self.thread > 0 => self.threads[self.thread].turn,
            None => self.session.turns.iter().rposition(has_started),
        };
        // Its start is an event of the conversation that asked for it.
        let own_turn = std::mem::replace(&mut self.current().turn, turn);
        let start = Some(self.push(EventKind::SubAgent(Box::new(sub_agent))));
        self.current().turn = own_turn;

        let actor = Arc::<str>::from(id);
        self.thread = self.threads.len();
        self.thread_by_id.insert(Arc::clone(&actor), self.thread);
        self.threads.push(Thread { actor: Some(actor), turn, start, ..Thread::default() });
    }

    /// Takes back the end of the turn or the sub-agent.
    pub(super) fn resume(&mut self) {
        self.current().is_running = self.current().turn.is_some() || self.thread > 0;
        if let Some(sub_agent) = self.current_sub_agent() {
            (sub_agent.status, sub_agent.finished_at) = (None, None);
        } else if let Some(turn) = self.current_turn() {
            (turn.outcome, turn.finished_at) = (None, None);
        }
    }

    fn open_turn(&mut self, trigger: Trigger, prompt: Text) {
        let index = self.session.turns.len();
        let parent = self.current().tip.turn;
        if let Some(ended) = self.session.turns.last_mut() {
            // What a fork's source did between its turns is none of the fork's.
            ended.events.extend(self.held.extract_if(.., |held| held.inherited && !self.inherited));
            ended.events.shrink_to_fit();
        }
        self.session.turns.push(Turn {
            trigger,
            prompt,
            origin: Some(self.origin.clone()),
            history: if self.inherited { History::Inherited } else { History::Own },
            follows: parent.map_or(Follows::Nothing, |turn| Follows::Turn(turn as u32 + 1)),
            started_at: self.at,
            events: std::mem::take(&mut self.held),
            ..Turn::default()
        });
        self.parents.push(parent);
        let thread = self.current();
        (thread.turn, thread.tip.turn, thread.is_running) = (Some(index), Some(index), true);
    }

    fn say(&mut self, label: &str, text: &Content<'_>, kind: fn(Note) -> EventKind) {
        if let Some(note) = self.note(label, text).filter(|note| !note.text.is_empty()) {
            self.push(kind(note));
        }
    }

    fn note(&self, label: &str, text: &Content<'_>) -> Option<Note> {
        self.depth.wants_events().then(|| Note {
            label: (!label.is_empty()).then(|| label.to_owned()),
            text: self.depth.keep(self.at, &text.text()),
        })
    }

    /// Adds an event to the turn, or holds it for the next one if nothing is being worked on.
    fn push_or_hold(&mut self, kind: EventKind) -> Option<&mut EventKind> {
        let Thread { is_running, called_since_end, turn, .. } = *self.current();
        if self.thread > 0 || is_running || called_since_end && turn.is_some() {
            let place = self.push(kind);
            return self.event_at(place);
        }
        self.held.push(self.new_event(kind));
        self.held.last_mut().map(|event| &mut event.kind)
    }

    fn push_call(&mut self, role: &str, has_context: bool) -> Place {
        let call = Call { role: role.to_owned(), has_context, ..Call::default() };
        let place = self.push(EventKind::Call(Box::new(call)));
        (self.current().latest_call, self.current().called_since_end) = (Some(place), true);
        if let Some(mark) = self.current().mark {
            self.marks[mark].call = Some(place);
        }
        place
    }

    fn new_call(&mut self, place: Place) -> &mut Call {
        self.call_at(place).expect("a call was just put there")
    }

    pub(super) fn call_at(&mut self, place: Place) -> Option<&mut Call> {
        match self.event_at(place)? {
            EventKind::Call(call) => Some(call),
            _ => None,
        }
    }

    fn current_sub_agent(&mut self) -> Option<&mut SubAgent> {
        let start = self.current().start?;
        self.sub_agent_at(start)
    }

    fn sub_agent_at(&mut self, place: Place) -> Option<&mut SubAgent> {
        match self.event_at(place)? {
            EventKind::SubAgent(sub_agent) => Some(sub_agent),
            _ => None,
        }
    }
}
