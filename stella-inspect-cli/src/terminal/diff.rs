//! What changed in a call's context.

use stella_sessions::Address;

use super::cell::Cell;
use super::{Render, Screen, heads, hunks, style};
use crate::query::diff::{Base, ContextDiff};

impl Render for ContextDiff {
    fn text(&self, screen: &mut Screen<'_>) {
        side(screen, "---", self.base_address.as_ref(), &self.base_label);
        let actor = self.actor.as_ref().map(|id| format!(" of sub-agent {id}")).unwrap_or_default();
        side(screen, "+++", Some(&self.address), &format!("{}{actor}", self.target_label));
        let scope = &self.scope;
        let summary = match self.added.zip(self.removed) {
            None => format!("{scope}: not recorded, so the records cannot tell what changed"),
            Some((0, 0)) => format!("no change in {scope}"),
            Some((added, removed)) => format!("+{added} added, -{removed} removed in {scope}"),
        };
        screen.cells(&[Cell::text(summary), heads::fidelity(self.fidelity)]);
        if let Some((old, new)) = &self.model_changed {
            screen.wrapped(style::WARNING, &format!("The model changed from {old} to {new}."));
        }
        if self.tools_changed == Some(true) && !scope.starts_with("tool definitions") {
            screen.wrapped(style::WARNING, "The tool definitions changed: --only tools shows how.");
        }
        if !self.minimal {
            screen.wrapped(style::FAINT, "The diff is right, but a shorter one may exist.");
        }
        self.notes.iter().for_each(|note| screen.wrapped(style::FAINT, note));
        hunks::write(screen, &self.hunks);
        if self.changed == Some(false) && self.base == Base::Prev {
            screen.suggest("--diff first compares with the first call of the conversation");
        }
    }
}

fn side(screen: &mut Screen<'_>, mark: &str, address: Option<&Address>, label: &str) {
    screen.put(style::STRONG, format!("{mark} "));
    if let Some(address) = address {
        screen.put(style::ADDRESS, screen.address(address));
        screen.put(style::PLAIN, "  ");
    }
    screen.line(style::STRONG, label);
}
