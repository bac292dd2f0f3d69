//! What calls were sent, where the events do not show it.

use super::Builder;
use crate::context::{Role, ToolDefinition};
use crate::reader::contexts::{Change, Part, Setup};
use crate::reader::{Content, Json};
use crate::records::json;

impl Builder {
    /// Sets one `section` of the system prompt for the calls from now on, or with `None` removes
    /// it. Sections are joined by a blank line in the order that they first came. A prompt that
    /// is recorded whole is one section, of any name.
    pub fn system<'a>(&mut self, section: &str, text: Option<impl Into<Content<'a>>>) {
        self.change_setup(|setup| {
            setup.set_section(section, text.map(|text| (*text.into().text()).into()));
        });
    }

    /// Offers a tool to the calls from now on, by its definition in any provider's shape.
    pub fn offer_tool(&mut self, definition: Json<'_>) {
        self.change_setup(|setup| {
            let tool = definition.get("function").or(definition);
            let name = tool.get("name").text().unwrap_or_default();
            setup.offer(ToolDefinition::new(name, json::tool_definition(tool.0)));
        });
    }

    /// Stops offering the tool of this name.
    pub fn withdraw_tool(&mut self, name: &str) {
        self.change_setup(|setup| setup.withdraw(name));
    }

    /// Runs `describe`, which then changes no context: what it describes is not sent, and going
    /// back only abandons turns.
    pub fn unsent<T>(&mut self, describe: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.unsent, true);
        let answer = describe(self);
        self.unsent = outer;
        answer
    }

    /// Adds a message to the contexts from now on, with no event. Each tool result among its
    /// blocks becomes a message of its own, and reasoning is left out.
    pub fn send<'a>(&mut self, role: Role, content: impl Into<Content<'a>>) {
        self.log_change(|out| Change::Add(role, vec![Part::Content(out.store(&content.into()))]));
    }

    /// From now on, sends `content` in place of what the [marked](Self::mark) record `id` said, in
    /// the same role. Empty content takes it out.
    pub fn rewrite<'a>(&mut self, id: &str, content: impl Into<Content<'a>>) {
        if let Some(mark) = self.log.as_ref().and_then(|_| self.mark_named(id)) {
            self.log_change(|out| Change::Rewrite(mark, out.store(&content.into())));
        }
    }

    /// Starts the context anew, with what `describe` sends, and then the messages from the
    /// [mark](Self::mark) `keep_from` on. The system prompt and the tools stay.
    pub fn restart_context(&mut self, keep_from: Option<&str>, describe: impl FnOnce(&mut Self)) {
        let opening_from = self.log.as_ref().map_or(0, |log| log.len());
        let kept = keep_from.and_then(|id| self.mark_named(id));
        let keep_from = kept.map(|mark| self.marks[mark].first_entry);
        self.current().reply = None;
        describe(self);
        self.log_change(|_| Change::Restart { opening_from, keep_from });
    }

    /// From now on, sends the results of a reply's tool calls in the order of the calls, and not
    /// in the order that they are described.
    pub fn send_results_as_asked(&mut self) {
        self.results_as_asked = true;
    }

    /// Sets whether the [reasoning](Self::reasoning) that is described from now on is also sent to
    /// other models than the one that wrote it.
    pub fn share_reasoning(&mut self, shares: bool) {
        self.shares_reasoning = shares;
    }

    /// Adds a part to the latest call's reply, even if results have been added since.
    pub(super) fn send_in_reply(&mut self, part: impl FnOnce(&Self) -> Part) {
        if self.log.is_none() || self.unsent {
            return;
        }
        let part = part(self);
        match (self.current().reply, &mut self.log) {
            (Some(reply), Some(log)) => log.extend(reply, part),
            _ => {
                self.current().reply = self.log_change(|_| Change::Add(Role::Assistant, vec![part]))
            }
        }
    }

    /// Adds a change to the log, if there is one, and gives its place there.
    pub(super) fn log_change(&mut self, change: impl FnOnce(&Self) -> Change) -> Option<usize> {
        if self.log.is_none() || self.unsent {
            return None;
        }
        let change = change(self);
        let thread = &mut self.threads[self.thread];
        if matches!(change, Change::Add(Role::User, _)) {
            thread.reply = None;
        }
        Some(self.log.as_mut()?.push(&mut thread.tip.context, thread.mark, change))
    }

    fn change_setup(&mut self, change: impl FnOnce(&mut Setup)) {
        if let Some(log) = &mut self.log {
            log.change_setup(&mut self.threads[self.thread].tip.context, change);
        }
    }
}
