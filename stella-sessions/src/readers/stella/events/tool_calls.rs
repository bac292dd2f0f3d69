//! Pairing the starts and results of tool calls with their rows.

use super::super::payload::{Output, Payload};
use super::super::tools;
use super::{LOOK_AHEAD, Mark, Walk};
use crate::model::{Event, EventKind, Origin, ToolCall, ToolKind, ToolOutcome};

impl Walk<'_, '_> {
    /// Places the row of the tool call that the event at `mark` starts, or makes up for the lack
    /// of a table, and says where the call is.
    fn open_tool(&mut self, mark: Mark, id: &str, name: &str) -> Option<usize> {
        if !self.tool_rows {
            self.push(mark, EventKind::Tool(Box::new(tools::named(id, name))));
            return Some(self.events.len() - 1);
        }
        let is_it = |(seq, event): &(Option<i64>, Event)| match (seq, event.tool()) {
            (None, Some(tool)) => tool.id == id && tool.name == name,
            _ => *seq == Some(mark.seq),
        };
        // Rows stay in their order, so one whose start is lost goes ahead of this one.
        let ahead = self.tools.iter().take(LOOK_AHEAD).position(is_it)?;
        let index = (0..=ahead).filter_map(|_| self.place_tool()).last()?;
        self.events[index].origin = Origin::row(self.reader.path, self.execution, mark.seq);
        Some(index)
    }

    pub(super) fn start_tool(&mut self, mark: Mark, call: &Payload<'_>) {
        let Some(index) = self.open_tool(mark, &call.call_id.text(), &call.name.text()) else {
            return;
        };
        if let (EventKind::Tool(tool), Some(input)) =
            (&mut self.events[index].kind, call.input.raw())
            && self.depth.wants_events()
            && tool.input.whole_len() != input.len()
        {
            tools::set_input(tool, self.depth, mark.at, input);
        }
    }

    /// The oldest call with this id that awaits its result. A sub-agent can reuse the id of the
    /// very call that started it, so the current actor's calls come first.
    fn take_awaited(&mut self, id: &str) -> Option<usize> {
        let actor = self.actor().cloned();
        let awaited = self.awaited.get_mut(id).filter(|awaited| !awaited.is_empty())?;
        let own = awaited.iter().position(|&index| self.events[index].actor == actor);
        Some(awaited.remove(own.unwrap_or(0)))
    }

    pub(super) fn finish_tool(&mut self, mark: Mark, payload: &Payload<'_>) {
        let id = payload.call_id.text();
        let Some(index) = self.take_awaited(&id).or_else(|| {
            self.open_tool(mark, &id, tools::UNKNOWN)?;
            self.take_awaited(&id)
        }) else {
            return;
        };
        // A delegation's result ends its sub-agent, even if the event that says so is damaged.
        let delegated = |tool: &ToolCall| tool.kind == ToolKind::SubAgent;
        if self.events[index].tool().is_some_and(delegated) {
            let owner = self.events[index].actor.clone();
            while self.actor() != owner.as_ref() && self.actors.pop().is_some() {}
        }
        let EventKind::Tool(tool) = &mut self.events[index].kind else { return };
        tool.finished_at = mark.at;
        tool.result_origin = Some(Origin::row(self.reader.path, self.execution, mark.seq));
        let wanted = self.depth.wants_events() || !self.tool_rows;
        let Some((text, failure)) = payload.output.raw().filter(|_| wanted).map(Output::read)
        else {
            return;
        };
        tool.output = self.depth.keep(mark.at, &text);
        tool.exit_code = tools::exit_code(&text).filter(|_| tool.kind == ToolKind::Shell);
        if !self.tool_rows {
            tool.outcome = failure
                .as_ref()
                .map_or(ToolOutcome::Ok, |failure| tools::failure(failure.class.as_deref()));
            tool.error_class = failure.and_then(|failure| failure.class);
            (tool.duration_ms, tool.output_bytes) =
                (payload.duration_ms.get(), Some(text.len() as u64));
        }
    }
}
