//! What was said, and by whom: a person, the model, another agent or Codex itself.

use super::{Replay, Stamp};
use crate::model::{Call, EventKind, Note, Steering, Trigger, Use, UseKind};
use crate::readers::codex::head::ItemKind;
use crate::readers::codex::item::{Item, SKILL, USER_SHELL, tagged, text_of};
use crate::readers::codex::output::Output;
use crate::readers::codex::payload::{Completed, UserMessage};
use crate::readers::codex::prompt::{self, GOAL_TAGS};
use crate::readers::codex::tool;

impl Replay<'_> {
    pub(super) fn user_message(&mut self, event: UserMessage, stamp: &Stamp) {
        if event.kind.is_none_or(|kind| kind == "plain") {
            self.typed(&event.message, stamp);
        }
    }

    pub(super) fn completed_prompt(&mut self, completed: &Completed<'_>, stamp: &Stamp) {
        // The record of its turn's start may be lost.
        let id = completed.turn_id.as_deref();
        let last = self.turns.list.last().and_then(|turn| turn.id.as_deref());
        if id.is_some_and(|id| last.is_some() && self.turns.find(id).is_none()) {
            self.close_turn();
        }
        self.typed(&text_of(completed.item.content), stamp);
    }

    /// A prompt, or a message in mid-turn. In a sub-agent's thread its parent wrote it.
    fn typed(&mut self, text: &str, stamp: &Stamp) {
        if !self.turns.is_announced() {
            self.imply_turn(stamp);
        }
        self.turns.count_typed();
        let (context, text) = prompt::split_editor_context(text);
        let notice = prompt::notice(text);
        let (label, text) = match &notice {
            Some((tag, words)) => (Some(*tag), &**words),
            None => (self.identity.is_sub_agent.then_some("brief"), text),
        };
        let trigger = if label.is_none() { Trigger::Prompt } else { Trigger::Notification };
        if !self.offer_prompt(text, trigger, stamp) {
            let text = self.keep(text, stamp);
            match label {
                None => {
                    let steering = Steering { text, by_person: true };
                    self.turns.add(stamp.event(EventKind::Steering(steering)));
                }
                // A notice is an item too.
                Some(_) if notice.is_some() => {}
                Some(label) => {
                    self.turns.add(stamp.event(EventKind::Injection(Note::labelled(label, text))));
                }
            }
        }
        if let Some(context) = context.filter(|context| !context.is_empty()) {
            self.inject("editor_context", context, stamp);
        }
    }

    /// Makes `text` the prompt of the open turn, unless that has one or is already at work.
    pub(super) fn offer_prompt(&mut self, text: &str, trigger: Trigger, stamp: &Stamp) -> bool {
        let (Some(open), Some(turn)) = (&mut self.turns.open, self.turns.list.last_mut()) else {
            return false;
        };
        if open.has_prompt || turn.calls().any(|(_, call)| call.role == Call::WORKER) {
            return false;
        }
        open.has_prompt = true;
        (turn.prompt, turn.trigger) = (self.depth.keep(stamp.at, text), trigger);
        true
    }

    /// An item in the person's name. What they typed is taken from its event, unless the file is
    /// so old that it has none.
    pub(super) fn user_item(&mut self, is_bare: bool, item: &Item<'_>, stamp: &Stamp) {
        // A review that was killed has no end.
        if self.is_reviewing() && item.is_prompt() {
            self.close_turn();
        }
        if is_bare && item.is_prompt() {
            return self.typed(&text_of(item.content), stamp);
        }
        for (source, text) in item.sourced_parts() {
            match source {
                None => continue,
                Some(USER_SHELL) => {
                    self.user_command(&text, stamp);
                    continue;
                }
                Some(SKILL) => {
                    let used = tagged(&text, "name").map(|n| Use::new(UseKind::Skill, n, stamp.at));
                    self.turns.last().into_iter().for_each(|turn| turn.uses.extend(used.clone()));
                }
                Some(tag) if GOAL_TAGS.contains(&tag) && text.contains("<objective>") => {
                    self.pursue_goal(stamp);
                }
                Some(_) => {}
            }
            if self.depth.wants_every_event() {
                let words = prompt::notice(&text).map(|(_, words)| words);
                self.inject(source.unwrap_or_default(), words.as_ref().unwrap_or(&text), stamp);
            }
        }
    }

    /// A command that the person ran with `!`: a turn of its own, unless one was running.
    fn user_command(&mut self, text: &str, stamp: &Stamp) {
        let command = tagged(text, "command").unwrap_or_default();
        self.ensure_turn(stamp);
        let is_turn = self.offer_prompt(&format!("!{command}"), Trigger::Shell, stamp);
        let mut tool = tool::named("", tool::USER_COMMAND.to_owned());
        tool.subject = self.keep(command, stamp);
        tool.input = tool.subject.clone();
        tool.signature = tool.subject.fingerprint();
        let output = Output::of_user_command(tagged(text, "result").unwrap_or_default());
        output.complete(&mut tool, self.depth, stamp.at, &stamp.origin);
        self.turns.add(stamp.event(EventKind::Tool(Box::new(tool))));
        self.turns.open.iter_mut().for_each(|open| open.is_answered = is_turn);
    }

    /// A message from another agent, which is how a sub-agent gets its brief.
    pub(super) fn letter(&mut self, item: &Item<'_>, stamp: &Stamp) {
        let text = text_of(item.content);
        let text = prompt::letter_body(&text);
        if !(self.identity.is_sub_agent && self.offer_prompt(text, Trigger::Notification, stamp)) {
            self.inject("agent_message", text, stamp);
        }
    }

    /// The model's reply or reasoning, or a developer message.
    pub(super) fn prose(&mut self, item: &Item<'_>, stamp: &Stamp) {
        let (text, kind): (_, fn(Note) -> EventKind) = match item.kind() {
            ItemKind::Assistant => (text_of(item.content), EventKind::Reply),
            ItemKind::Reasoning => (item.reasoning(), EventKind::Reasoning),
            _ => return self.inject("developer", &text_of(item.content), stamp),
        };
        if !text.is_empty() {
            self.turns.add(stamp.event(kind(Note::new(self.keep(&text, stamp)))));
        }
    }

    fn inject(&mut self, label: &str, text: &str, stamp: &Stamp) {
        if self.depth.wants_every_event() {
            let note = Note::labelled(label, self.keep(text, stamp));
            self.turns.add(stamp.event(EventKind::Injection(note)));
        }
    }
}
