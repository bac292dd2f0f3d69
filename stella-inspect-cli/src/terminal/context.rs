//! What one call was sent.

use super::cell::Cell;
use super::{Render, Screen, format, heads, replay, style};
use crate::query::context::Sent;

/// The lines of one message that are shown without `--full`.
const MESSAGE_LINES: usize = 60;

impl Render for Sent {
    fn text(&self, screen: &mut Screen<'_>) {
        screen.cells(&replay::call_cells(&self.call));
        let count = match &self.tools {
            Some(tools) => format::counted(tools.len(), "tool definition"),
            None => format::counted(self.messages.len(), "message"),
        };
        let offered = self.tool_names.as_ref().filter(|_| self.tools.is_none());
        let offered = offered.map(|tools| format::counted(tools.len(), "tool") + " (--only tools)");
        screen.cells(&[
            heads::fidelity(self.fidelity),
            Cell::text(format::dotted([Some(count), offered])),
        ]);
        self.notes.iter().for_each(|note| screen.wrapped(style::FAINT, note));
        let messages = self.messages.iter().map(|m| (m.role.as_str(), m.content.as_str()));
        let tools = self.tools.iter().flatten().map(|t| (t.name.as_str(), t.definition.as_str()));
        for (heading, body) in messages.chain(tools) {
            screen.newline();
            screen.line(style::ACCENT.bold(), format!("── {heading} ──"));
            screen.block("", style::PLAIN, body, MESSAGE_LINES);
        }
        screen.suggest(format!(
            "what changed: inspect {} --diff",
            screen.address(&self.call.address)
        ));
    }
}
