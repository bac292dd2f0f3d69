//! Which of a task's messages each request was sent.

use jiff::Timestamp;

use crate::reader::{Builder, Json, wire};

/// New text for one block of a message, from some time on.
struct Override<'a> {
    at: Option<Timestamp>,
    message: usize,
    block: usize,
    text: Json<'a>,
}

pub(super) struct Sent<'a> {
    messages: Vec<Json<'a>>,
    /// In order of time.
    overrides: Vec<Override<'a>>,
    /// How many overrides the context has taken, and how many messages.
    applied: usize,
    next: usize,
    /// The first and the last message that are left out.
    deleted: Option<(usize, usize)>,
}

impl<'a> Sent<'a> {
    /// `history` is a list of `[message, [sort, [[block, [[time, "text", [text]]]]]]]`.
    pub fn new(messages: Vec<Json<'a>>, history: Json<'a>) -> Self {
        let item =
            |list: Json<'a>, index: usize| list.items().get(index).copied().unwrap_or_default();
        let mut overrides = Vec::new();
        for message in history.items() {
            for block in item(item(message, 1), 1).items() {
                overrides.extend(item(block, 1).items().into_iter().filter_map(|update| {
                    let (message, block) = (item(message, 0).parse()?, item(block, 0).parse()?);
                    let text = Some(item(item(update, 2), 0)).filter(|text| text.is_present())?;
                    Some(Override { at: item(update, 0).time(), message, block, text })
                }));
            }
        }
        overrides.sort_by_key(|it| it.at);
        Self { messages, overrides, applied: 0, next: 0, deleted: None }
    }

    pub fn is_cut_anew(&self, deleted: Option<(usize, usize)>) -> bool {
        deleted.is_some() && deleted != self.deleted
    }

    /// Sends the messages up to `last`, or else the next one, as they stood `at` that time. It
    /// gives the index of the last.
    pub fn request(
        &mut self,
        out: &mut Builder,
        last: Option<usize>,
        deleted: Option<(usize, usize)>,
        at: Option<Timestamp>,
    ) -> usize {
        let last = last.unwrap_or(self.next);
        let applied = self.overrides.partition_point(|it| at.is_none() || it.at <= at);
        let end = (last + 1).min(self.messages.len());
        if applied != self.applied || self.is_cut_anew(deleted) || end < self.next {
            (self.applied, self.deleted) = (applied, deleted.or(self.deleted));
            out.restart_context(None, |out| (0..end).for_each(|index| self.send(out, index)));
        } else {
            (self.next..end).for_each(|index| self.send(out, index));
        }
        self.next = end;
        last
    }

    /// The content of the reply to message `last`, and of the message after that.
    pub fn reply(&self, last: usize) -> Option<(Json<'a>, Json<'a>)> {
        let reply =
            self.messages.get(last + 1).filter(|it| it.get("role").word() == "assistant")?;
        let results = self.messages.get(last + 2).copied().unwrap_or_default();
        Some((reply.get("content"), results.get("content")))
    }

    /// Notes that the builder has been given the message at `index` in another way.
    pub fn passed(&mut self, index: usize) {
        self.next = index + 1;
    }

    fn send(&self, out: &mut Builder, index: usize) {
        if self.deleted.is_some_and(|(first, last)| (first..=last).contains(&index)) {
            return;
        }
        let (role, content) =
            (wire::role(self.messages[index]), self.messages[index].get("content"));
        let overrides = self.overrides[..self.applied].iter().filter(|it| it.message == index);
        if overrides.clone().next().is_none() {
            return out.send(role, content);
        }
        let mut blocks = content.items();
        for Override { block, text, .. } in overrides {
            // A bare string is a block of text too.
            let is_text = |it: &&mut Json<'_>| matches!(it.get("type").word(), "text" | "");
            blocks.get_mut(*block).filter(is_text).into_iter().for_each(|block| *block = *text);
        }
        let list = Vec::from_iter(blocks.into_iter().map(Json::bytes)).join(&b',');
        out.send(role, Json::new(&[b"[", &*list, b"]"].concat()));
    }
}
