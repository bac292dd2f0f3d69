//! The default contexts: the messages that a reader described, as they stood at each call.

mod log;
mod render;

use foldhash::HashMap;

pub(super) use self::log::{Change, Log, Position, Setup};
use self::render::Files;
pub(super) use self::render::{Part, Stored};
use super::Format;
use crate::context::{Context, Contexts, Message, Role};
use crate::model::{CallRef, Fidelity};

/// Rebuilds the contexts of one session, each in time that follows its own size.
#[derive(Debug)]
pub(super) struct Rebuilder {
    format: &'static Format,
    log: Log,
    /// For each call of each turn.
    positions: Vec<Vec<Option<Position>>>,
    /// The messages of the last context, by their entries of the log.
    cache: HashMap<usize, Vec<Message>>,
    /// The model that they were written out for.
    model: Option<String>,
}

impl Rebuilder {
    pub fn new(format: &'static Format, log: Log, positions: Vec<Vec<Option<Position>>>) -> Self {
        Self { format, log, positions, cache: HashMap::default(), model: None }
    }

    fn position(&self, call: CallRef<'_>) -> Option<Position> {
        let index = |number: u32| (number as usize).checked_sub(1);
        *self.positions.get(index(call.turn.number)?)?.get(index(call.call.number)?)?
    }
}

impl Contexts for Rebuilder {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        let agent = self.format.agent.title;
        let Some(position) = self.position(call).filter(|_| call.call.has_context) else {
            return Context::unknown(format!("{agent} does not record what this call was sent."));
        };
        let setup = self.log.setup(position);
        let (system, tools) = (setup.system_prompt(), setup.tools());
        let lacking = match (&system, &tools) {
            (None, None) => Some("the system prompt or the tool definitions"),
            (None, Some(_)) => Some("the system prompt"),
            (Some(_), None) => Some("the tool definitions"),
            (Some(_), Some(_)) => None,
        };
        let mut notes =
            Vec::from_iter(lacking.map(|what| format!("{agent} did not record {what}.")));
        notes.push("The messages are rebuilt from the records, which do not prove them.".into());
        notes.extend(self.format.context_notes.iter().map(|note| (*note).to_owned()));
        let mut context = Context {
            system_recorded: system.is_some(),
            messages: Vec::from_iter(system.map(|text| Message::new(Role::System, text))),
            tools,
            fidelity: Fidelity::Approximate,
            notes,
            ..Context::default()
        };

        if self.model != call.call.model {
            (self.model, self.cache) = (call.call.model.clone(), HashMap::default());
        }
        let (mut known, mut files) = (std::mem::take(&mut self.cache), Files::default());
        for (entry, role, parts) in self.log.messages(position) {
            match known.remove(&entry).map_or_else(|| files.render(role, &parts, &self.model), Ok) {
                Ok(messages) => {
                    context.messages.extend_from_slice(&messages);
                    self.cache.insert(entry, messages);
                }
                Err(problem) => {
                    context.unresolved.push(format!("message {}", context.messages.len() + 1));
                    context.messages.push(Message::new(role, "[unreadable]"));
                    context.problems.push(problem);
                }
            }
        }
        if self.format.joins_user_messages {
            context.messages.dedup_by(|later, earlier| {
                let joins = later.role == Role::User && earlier.role == Role::User;
                if joins {
                    earlier.push_text(&later.content);
                }
                joins
            });
        }
        context.problems.dedup();
        context
    }
}
