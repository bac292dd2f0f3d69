//! What a call was sent: its chat's messages as they stood when its reply first appeared.

use std::collections::HashMap;
use std::sync::Arc;

use super::record::{Record, Speaker, arguments, parts};
use crate::Problem;
use crate::context::{Context, Contexts, Message, Role};
use crate::model::{CallRef, Fidelity};
use crate::records::Site;

const NOTES: [&str; 2] = [
    "Gemini CLI does not record the system prompt or the tool definitions.",
    "The messages are rebuilt from the chat's log. It lacks thought signatures, and can spell \
     the ids of tool calls otherwise than the request did.",
];

/// For each call of each turn, how many changes its chat's history had seen before it.
pub(super) type Places = Vec<Vec<usize>>;

/// How a chat's list of messages changed, without their text.
#[derive(Debug, Default)]
pub(super) struct History {
    /// Each entry's id.
    pub ids: Vec<Arc<str>>,
    /// Where each record is.
    pub records: Vec<Site>,
    pub changes: Vec<Change>,
}

#[derive(Debug)]
pub(super) enum Change {
    /// An entry is added, or written again where it is.
    Put {
        entry: usize,
        record: usize,
    },
    /// An entry's content is replaced.
    Rewrite {
        entry: usize,
        record: usize,
    },
    /// These entries go. They are in order.
    Remove(Box<[usize]>),
    /// An entry goes, with all that follows it.
    Rewind(usize),
    Clear,
}

/// The records that hold one state of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Version {
    entry: usize,
    record: usize,
    rewrite: Option<usize>,
}

impl History {
    pub fn clear(&mut self) {
        self.ids.clear();
        self.records.clear();
        self.changes.clear();
    }

    /// The messages after that many changes.
    fn after(&self, changes: usize) -> Vec<Version> {
        let mut order: Vec<usize> = Vec::new();
        let mut latest = foldhash::HashMap::<usize, Version>::default();
        for change in self.changes.iter().take(changes) {
            let gone: Vec<usize> = match *change {
                Change::Put { entry, record } => {
                    if latest.insert(entry, Version { entry, record, rewrite: None }).is_none() {
                        order.push(entry);
                    }
                    continue;
                }
                Change::Rewrite { entry, record } => {
                    latest.entry(entry).and_modify(|version| version.rewrite = Some(record));
                    continue;
                }
                Change::Remove(ref ids) => {
                    order.extract_if(.., |id| ids.binary_search(id).is_ok()).collect()
                }
                Change::Rewind(entry) => {
                    let from = order.iter().rposition(|held| *held == entry);
                    order.split_off(from.unwrap_or(order.len()))
                }
                Change::Clear => std::mem::take(&mut order),
            };
            for entry in gone {
                latest.remove(&entry);
            }
        }
        order.iter().filter_map(|entry| latest.get(entry).copied()).collect()
    }
}

/// One recorded message, written out.
#[derive(Debug, Default)]
struct Written {
    speaker: Option<Speaker>,
    /// Its text and tool calls.
    content: String,
    /// The tool results that it holds.
    results: Vec<Message>,
}

/// Rebuilds the contexts of one session.
#[derive(Debug)]
pub(super) struct Rebuilder {
    /// By sub-agent.
    histories: HashMap<Option<String>, History>,
    places: Places,
    /// The messages of the records that the last context needed, by record and by id.
    cache: HashMap<Site, HashMap<String, Written>>,
}

impl Rebuilder {
    pub fn new(histories: HashMap<Option<String>, History>, places: Places) -> Self {
        Self { histories, places, cache: HashMap::new() }
    }
}

impl Contexts for Rebuilder {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        let index = |number: u32| (number as usize).checked_sub(1);
        let place = || self.places.get(index(call.turn.number)?)?.get(index(call.call.number)?);
        let history = self.histories.get(&call.event.actor.as_deref().map(str::to_owned));
        let (Some(history), Some(&place)) = (history, place()) else {
            return Context::unknown("The call is not in this session's chats.");
        };
        let mut context = Context {
            fidelity: Fidelity::Approximate,
            notes: NOTES.map(str::to_owned).into(),
            ..Context::default()
        };
        let versions = history.after(place);
        let mut known = std::mem::take(&mut self.cache);
        for record in versions.iter().flat_map(|version| [Some(version.record), version.rewrite]) {
            let Some(site) = record.map(|record| &history.records[record]) else { continue };
            self.cache.entry(site.clone()).or_insert_with(|| {
                known.remove(site).map_or_else(|| messages_at(site), Ok).unwrap_or_else(|problem| {
                    context.problems.push(problem);
                    HashMap::new()
                })
            });
        }

        let mut sent = Vec::new();
        for version in versions {
            let id = &*history.ids[version.entry];
            let written = |record: usize| self.cache.get(&history.records[record])?.get(id);
            match written(version.record) {
                Some(first) => sent.push((first, version.rewrite.and_then(written))),
                None => context.unresolved.push(id.to_owned()),
            }
        }
        context.messages = conversation(&sent);
        context
    }
}

/// The messages as the model got them. Each comes with its rewritten content, if it has one.
fn conversation(sent: &[(&Written, Option<&Written>)]) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for (index, &(first, rewritten)) in sent.iter().enumerate() {
        let latest = rewritten.unwrap_or(first);
        if first.speaker == Some(Speaker::User) {
            messages.extend_from_slice(&latest.results);
            match messages.last_mut() {
                _ if latest.content.is_empty() => {}
                // The program joins them, as it does its preamble and the first prompt.
                Some(last) if last.role == Role::User => last.push_text(&latest.content),
                _ => messages.push(Message::new(Role::User, &latest.content)),
            }
            continue;
        }
        if !latest.content.is_empty() {
            messages.push(Message::new(Role::Assistant, &latest.content));
        }
        // Older versions keep results only beside their calls.
        let repeated = sent.get(index + 1).is_some_and(|(next, _)| {
            next.speaker == Some(Speaker::User) && !next.results.is_empty()
        });
        if !repeated {
            messages.extend_from_slice(&first.results);
        }
    }
    messages
}

/// Every message that the record at `site` writes or rewrites, by id.
fn messages_at(site: &Site) -> Result<HashMap<String, Written>, Problem> {
    let mut buffers = Default::default();
    let mut record: Record<'_> = site.parse(&mut buffers)?;
    let listed = record.set.take().map_or(record.messages.take(), |set| set.messages);
    let listed =
        listed.into_iter().flatten().filter_map(|raw| serde_json::from_slice(raw.bytes()).ok());
    let updates = record.patch.take().into_iter().flat_map(|patch| patch.updates);
    let messages = listed.chain(updates).chain([record]);
    Ok(messages.filter_map(|message| Some((message.id.clone()?, write(&message)))).collect())
}

fn write(record: &Record<'_>) -> Written {
    let mut message = Message::new(Role::User, "");
    let mut results = Vec::new();
    let mut answer = |id: &str, (text, is_error): (std::borrow::Cow<'_, str>, bool)| {
        let mut result = Message::new(Role::Tool, "");
        result.push_tool_result(id, &text, is_error);
        results.push(result);
    };
    let parts = parts(record.content);
    for part in &parts {
        if let Some(call) = &part.function_call {
            message.push_tool_call(&call.id, &call.name, &arguments(call.args));
        } else if let Some(result) = &part.function_response {
            answer(&result.id, result.response());
        } else if let Some(attachment) = &part.inline_data {
            message.push_placeholder(&attachment.mime_type);
        } else if let Some(text) = part.text().filter(|text| !text.is_empty()) {
            message.push_text(&text);
        }
    }
    let has_calls = parts.iter().any(|part| part.function_call.is_some());
    for tool in record.tool_calls.iter().flatten() {
        if !has_calls && !tool.name.is_empty() {
            message.push_tool_call(&tool.id, &tool.name, &arguments(tool.args));
        }
        if let Some(response) = tool.response() {
            answer(&tool.id, response);
        }
    }
    Written { speaker: record.speaker, content: message.content, results }
}
