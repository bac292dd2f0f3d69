//! Whether one context is a prefix of the next, section by section.

use stella_sessions::context::{Context, Message, Part, Role, ToolDefinition};
use stella_sessions::model::Fidelity;

use super::change::{Change, Section};

/// How each [`Section`] of a call's context stands to that of the previous call.
pub(super) struct Comparison<'a> {
    pub fidelity: Fidelity,
    /// In the order of [`Section::ALL`].
    sections: [Standing<'a>; 3],
}

enum Standing<'a> {
    NotRecorded,
    Same,
    ToolsDiffer(&'a [ToolDefinition], &'a [ToolDefinition]),
    /// The messages at this index of the previous context and of the new one; either can be
    /// missing from a system prompt.
    MessageDiffers(usize, Option<&'a Message>, Option<&'a Message>),
}

impl<'a> Comparison<'a> {
    pub(super) fn of(before: &'a Context, after: &'a Context, compacted: bool) -> Self {
        let both_record = |part| before.records(part) && after.records(part);
        let tools = match before.tools.as_deref().zip(after.tools.as_deref()) {
            None => Standing::NotRecorded,
            Some((before, after)) if before == after => Standing::Same,
            Some((before, after)) => Standing::ToolsDiffer(before, after),
        };
        let (old_system, old_rest) = split_system(before);
        let (new_system, new_rest) = split_system(after);
        // Compaction drops or moves the developer messages that follow the prompt itself.
        let (old_len, new_len) = (old_system.len(), new_system.len());
        let compared = if compacted && old_len != new_len { 1 } else { old_len.max(new_len) };
        let system = match (0..compared).find(|&i| old_system.get(i) != new_system.get(i)) {
            _ if !both_record(Part::Role(Role::System)) => Standing::NotRecorded,
            Some(i) => Standing::MessageDiffers(i, old_system.get(i), new_system.get(i)),
            None => Standing::Same,
        };
        let messages = if !both_record(Part::Messages) {
            Standing::NotRecorded
        } else if matches!(system, Standing::Same) {
            first_difference(&before.messages, &after.messages, 0)
        } else {
            first_difference(old_rest, new_rest, old_len)
        };
        Self { fidelity: before.fidelity.min(after.fidelity), sections: [tools, system, messages] }
    }

    pub(super) fn changed(&self, section: Section) -> bool {
        !matches!(self.sections[section as usize], Standing::Same | Standing::NotRecorded)
    }

    pub(super) fn proves_same(&self, section: Section) -> bool {
        self.fidelity == Fidelity::Exact
            && matches!(self.sections[section as usize], Standing::Same)
    }

    pub(super) fn not_recorded(&self) -> Vec<Section> {
        let lacks = |s: &Section| matches!(self.sections[*s as usize], Standing::NotRecorded);
        Section::ALL.into_iter().filter(lacks).collect()
    }

    pub(super) fn first_change(&self) -> Option<Change> {
        Section::ALL.into_iter().zip(&self.sections).find_map(|(section, standing)| match *standing
        {
            Standing::NotRecorded | Standing::Same => None,
            Standing::ToolsDiffer(old, new) => Some(Change::of_tools(old, new)),
            Standing::MessageDiffers(index, old, new) => {
                Some(Change::of_message(section, index, old, new))
            }
        })
    }
}

/// The system messages that open a context, and the rest.
fn split_system(context: &Context) -> (&[Message], &[Message]) {
    let messages = &context.messages;
    messages.split_at(messages.iter().take_while(|message| message.role == Role::System).count())
}

/// Compares as far as both lists go, since a cache serves any prefix of what was sent. For the
/// same reason the last of them may have grown.
fn first_difference<'a>(old: &'a [Message], new: &'a [Message], skipped: usize) -> Standing<'a> {
    let differs = |&(index, (was, is)): &(usize, (&Message, &Message))| {
        let grew = index + 1 == old.len() && is.content.starts_with(&was.content);
        was.role != is.role || !grew && was.content != is.content
    };
    match old.iter().zip(new).enumerate().find(differs) {
        Some((index, (was, is))) => Standing::MessageDiffers(skipped + index, Some(was), Some(is)),
        None => Standing::Same,
    }
}
