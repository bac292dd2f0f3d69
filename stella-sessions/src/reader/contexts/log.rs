//! Every change to what a session's conversations held, as a tree that calls point into.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Part, Stored};
use crate::context::{Role, ToolDefinition};

/// A conversation as it stood at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::reader) struct Position {
    entry: Option<usize>,
    setup: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(in crate::reader) struct Log {
    entries: Vec<Entry>,
    setups: Vec<Setup>,
}

#[derive(Clone, Debug)]
struct Entry {
    /// Always an earlier entry.
    parent: Option<usize>,
    /// The record that made it.
    mark: Option<usize>,
    change: Change,
}

#[derive(Clone, Debug)]
pub(in crate::reader) enum Change {
    Add(Role, Vec<Part>),
    /// One message takes the place of those of a mark.
    Rewrite(usize, Stored),
    /// The context becomes the entries from `opening_from` on, and then the earlier ones from
    /// `keep_from` on.
    Restart {
        opening_from: usize,
        keep_from: Option<usize>,
    },
}

impl Log {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Adds `change` at `position`, which moves on, and gives its entry.
    pub fn push(&mut self, position: &mut Position, mark: Option<usize>, change: Change) -> usize {
        let entry = self.entries.len();
        self.entries.push(Entry { parent: position.entry.replace(entry), mark, change });
        entry
    }

    /// Adds a part to the message of an entry.
    pub fn extend(&mut self, entry: usize, part: Part) {
        if let Change::Add(_, parts) = &mut self.entries[entry].change {
            parts.push(part);
        }
    }

    pub fn change_setup(&mut self, position: &mut Position, change: impl FnOnce(&mut Setup)) {
        let mut setup = self.setup(*position).clone();
        change(&mut setup);
        position.setup = Some(self.setups.len());
        self.setups.push(setup);
    }

    pub fn setup(&self, position: Position) -> &Setup {
        static NONE: Setup = Setup { sections: None, tools: None };
        position.setup.map_or(&NONE, |setup| &self.setups[setup])
    }

    /// The messages at `position` in order, each with its entry.
    pub fn messages(&self, position: Position) -> Vec<(usize, Role, Cow<'_, [Part]>)> {
        // Each is gathered from its end: what a restart opened with, and all that follows that.
        let (mut opening, mut rest) = (Vec::new(), Vec::new());
        let mut rewrites = HashMap::default();
        let mut restart: Option<(usize, Option<usize>)> = None;
        // An earlier restart among the kept entries adds nothing, from this entry on.
        let mut skipped_from = usize::MAX;
        let mut next = position.entry;
        while let Some(index) = next {
            let Entry { parent, mark, change } = &self.entries[index];
            next = *parent;
            let is_opening = restart.is_some_and(|(opening_from, _)| index >= opening_from);
            let is_kept = restart.is_none_or(|(_, from)| from.is_some_and(|from| index >= from));
            if !is_opening && !is_kept {
                break;
            }
            match *change {
                _ if index >= skipped_from => {}
                Change::Restart { opening_from, .. } if restart.is_some() => {
                    skipped_from = opening_from;
                }
                Change::Restart { opening_from, keep_from } => {
                    restart = Some((opening_from, keep_from));
                }
                Change::Rewrite(mark, ref content) => {
                    rewrites.entry(mark).or_insert(Some((index, content)));
                }
                Change::Add(role, ref parts) => {
                    let message = match mark.and_then(|mark| rewrites.get_mut(&mark)) {
                        Some(rewrite) => rewrite.take().map(|(index, content)| {
                            (index, role, vec![Part::rewritten(parts, content)].into())
                        }),
                        None => Some((index, role, parts.into())),
                    };
                    if is_opening { opening.extend(message) } else { rest.extend(message) }
                }
            }
        }
        rest.append(&mut opening);
        rest.reverse();
        rest
    }
}

/// What a call is sent besides messages. A part that is `None` is not recorded.
#[derive(Clone, Debug, Default)]
pub(in crate::reader) struct Setup {
    sections: Option<Vec<(Arc<str>, Arc<str>)>>,
    tools: Option<Vec<Arc<ToolDefinition>>>,
}

impl Setup {
    pub fn set_section(&mut self, name: &str, text: Option<Arc<str>>) {
        let sections = self.sections.get_or_insert_default();
        match (sections.iter().position(|(known, _)| **known == *name), text) {
            (Some(index), Some(text)) => sections[index].1 = text,
            (Some(index), None) => drop(sections.remove(index)),
            (None, text) => sections.extend(text.map(|text| (name.into(), text))),
        }
    }

    pub fn offer(&mut self, tool: ToolDefinition) {
        let tools = self.tools.get_or_insert_default();
        match tools.iter_mut().find(|known| known.name == tool.name) {
            Some(known) => *known = Arc::new(tool),
            None => tools.push(Arc::new(tool)),
        }
    }

    pub fn withdraw(&mut self, name: &str) {
        self.tools.get_or_insert_default().retain(|tool| tool.name != name);
    }

    pub(super) fn system_prompt(&self) -> Option<String> {
        let texts = self.sections.as_ref()?.iter().map(|(_, text)| &**text);
        Some(Vec::from_iter(texts).join("\n\n"))
    }

    pub(super) fn tools(&self) -> Option<Vec<ToolDefinition>> {
        Some(self.tools.as_ref()?.iter().map(|tool| (**tool).clone()).collect())
    }
}
