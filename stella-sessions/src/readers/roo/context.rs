//! Which of a task's messages each request was sent. A compaction hides messages where they are.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;

use crate::reader::{Builder, Json, wire};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    #[serde(skip)]
    whole: Json<'a>,
    role: Json<'a>,
    pub content: Json<'a>,
    ts: Json<'a>,
    is_summary: Json<'a>,
    is_truncation_marker: Json<'a>,
    /// The compaction that it stands for.
    #[serde(rename = "condenseId", alias = "truncationId")]
    compaction: Json<'a>,
    /// The compactions that hide it.
    condense_parent: Json<'a>,
    truncation_parent: Json<'a>,
}

impl Message<'_> {
    pub fn time(&self) -> Option<Timestamp> {
        self.ts.time()
    }

    fn is_marker(&self) -> bool {
        self.is_summary.or(self.is_truncation_marker).flag() == Some(true)
    }

    fn is_reply(&self) -> bool {
        self.role.word() == "assistant" && !self.is_marker()
    }
}

pub(super) struct Sent<'a> {
    messages: Vec<Message<'a>>,
    /// How many of them the context has taken.
    next: usize,
    /// The compactions whose rows are still to come. A summary is put among older messages.
    pub to_come: HashSet<&'a str>,
    /// The summaries and markers of the compactions that the context has had.
    markers: Vec<usize>,
    /// All of them, whether it has had them or not.
    every_marker: Vec<usize>,
}

impl<'a> Sent<'a> {
    pub fn new(messages: Json<'a>) -> Self {
        let parse = |whole: Json<'a>| Some(Message { whole, ..whole.parse()? });
        let mut messages = Vec::from_iter(messages.items().into_iter().filter_map(parse));
        messages.retain(|message| message.role.is_present());
        let every_marker = (0..messages.len()).filter(|&at| messages[at].is_marker()).collect();
        Self { messages, next: 0, to_come: HashSet::new(), markers: Vec::new(), every_marker }
    }

    pub fn replies(&self) -> usize {
        self.messages.iter().filter(|message| message.is_reply()).count()
    }

    /// The index of the next reply that is not from before `since`.
    pub fn next_reply(&self, since: Option<Timestamp>) -> Option<usize> {
        let is_it =
            |it: &Message<'_>| it.is_reply() && it.time().is_none_or(|at| Some(at) >= since);
        Some(self.next + self.messages[self.next..].iter().position(is_it)?)
    }

    pub fn get(&self, index: usize) -> Option<&Message<'a>> {
        self.messages.get(index)
    }

    /// The content of the messages between the reply at `index` and the next, which has its results.
    pub fn after(&self, index: usize) -> Vec<Json<'a>> {
        let later = self.messages[index + 1..].iter().take_while(|it| !it.is_reply());
        later.filter(|it| !it.is_marker()).map(|it| it.content).collect()
    }

    /// Sends the messages before the reply at `index`, or with `None` those up to the next reply.
    /// Gives the content of the last.
    pub fn request(&mut self, out: &mut Builder, reply: Option<usize>) -> Option<Json<'a>> {
        let end = reply.or_else(|| self.next_reply(None)).unwrap_or(self.messages.len());
        let is_past =
            |&&at: &&usize| at < end && !self.to_come.contains(self.messages[at].compaction.word());
        let markers = Vec::from_iter(self.every_marker.iter().filter(is_past).copied());
        if markers == self.markers {
            (self.next..end).for_each(|index| self.send(out, index));
        } else {
            self.markers = markers;
            // Before summaries had ids, each took the place of all that came before it.
            let has_no_id = |&&at: &&usize| !self.messages[at].compaction.is_present();
            let start = self.markers.iter().rfind(has_no_id).copied().unwrap_or(0);
            out.restart_context(None, |out| (start..end).for_each(|index| self.send(out, index)));
        }
        self.next = end + usize::from(reply.is_some());
        self.messages[..end].iter().rfind(|it| !it.is_marker()).map(|it| it.content)
    }

    fn send(&self, out: &mut Builder, index: usize) {
        let message = &self.messages[index];
        let hides = |&marker: &usize| {
            let id = self.messages[marker].compaction;
            id.is_present() && [message.condense_parent, message.truncation_parent].contains(&id)
        };
        let is_early = message.is_marker() && !self.markers.contains(&index);
        if !is_early && !self.markers.iter().any(hides) {
            out.send(wire::role(message.whole), message.content);
        }
    }
}
