//! Rebuilding what a call was sent, by replaying the changes that led to it.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};
use serde::Deserialize;

use super::head::ItemKind;
use super::history::{Change, Changes, Node, Version};
use super::item::Item;
use super::message::{Entry, Part, placeholder, tool_result};
use super::payload::Compacted;
use super::record::Envelope;
use crate::Problem;
use crate::context::{Context, Contexts, MOST_CACHED_BYTES, Message, Role, ToolDefinition};
use crate::model::{Call, CallRef, Fidelity, Session};
use crate::records::scan::Raw;
use crate::records::{Excerpts, Span, json, malformed, unreadable};

/// Past this, decoded items that the latest context did not need are let go.
const CACHE_BYTES: usize = 32 << 20;
/// How much of the person's latest messages Codex keeps beside a summary: 20,000 tokens.
const KEPT_PROMPT_BYTES: usize = 80_000;

/// The contexts of one session.
pub(super) struct Rebuilder {
    changes: Changes,
    /// What each call of each turn was sent.
    sent: Vec<Vec<Version>>,
    open: HashMap<usize, Excerpts>,
    instructions: HashMap<usize, Option<String>>,
    decoded: HashMap<Version, Vec<Arc<Entry>>>,
    decoded_bytes: usize,
}

impl Rebuilder {
    /// `session` must not be numbered yet: see [`Replay`](super::replay::Replay).
    pub fn new(changes: Changes, session: &Session) -> Self {
        let versions = session
            .turns
            .iter()
            .map(|turn| turn.calls().map(|(_, call)| Version::from_number(call.number)).collect());
        Self {
            changes,
            sent: versions.collect(),
            open: HashMap::new(),
            instructions: HashMap::new(),
            decoded: HashMap::new(),
            decoded_bytes: 0,
        }
    }

    /// The nodes that led to what `call` was sent.
    fn path_of(&self, call: CallRef<'_>) -> Vec<(Version, Node)> {
        let index = |number: u32| (number as usize).checked_sub(1);
        let version = || self.sent.get(index(call.turn.number)?)?.get(index(call.call.number)?);
        self.changes.path_to(version().copied().unwrap_or_default())
    }

    /// The history that `path` makes.
    fn replay(&mut self, path: &[(Version, Node)], context: &mut Context) -> Vec<Arc<Entry>> {
        let mut history = Vec::new();
        for &(version, node) in path {
            match node.change {
                Change::Append(..) | Change::Replace => {
                    history.extend(self.entries(version, node, context));
                }
                Change::Summarise => {
                    history = kept_beside_summary(history);
                    history.extend(self.entries(version, node, context));
                    note(
                        context,
                        "What compaction kept is worked out; its instructions may differ.",
                    );
                }
                Change::RollBack(count) => roll_back(&mut history, count),
                Change::Gap => {
                    let gap = placeholder(Role::User, "earlier history, whose file is gone");
                    history.push(Arc::new(Entry::made(gap, Part::Other)));
                    note(context, "The history that it continues is in a file that is gone.");
                }
            }
        }
        history
    }

    /// The items that `node` adds.
    fn entries(&mut self, version: Version, node: Node, context: &mut Context) -> Vec<Arc<Entry>> {
        if let Some(known) = self.decoded.get(&version) {
            return known.clone();
        }
        let is_bare = self.changes.files[node.file].is_bare;
        match self.read(node.file, node.span, |bytes| decode(bytes, node.change, is_bare)) {
            Ok(entries) => {
                let entries: Vec<_> = entries.into_iter().map(Arc::new).collect();
                self.decoded.insert(version, entries.clone());
                entries
            }
            Err(problem) => {
                if !context.problems.contains(&problem) {
                    context.problems.push(problem);
                }
                let gap = placeholder(Role::User, "an item that could not be read");
                vec![Arc::new(Entry::made(gap, Part::Unreadable))]
            }
        }
    }

    /// The system prompt that the first record of `file` holds.
    fn instructions(&mut self, file: usize) -> Option<String> {
        #[derive(Deserialize)]
        struct Meta {
            base_instructions: Instructions,
        }
        #[derive(Deserialize)]
        struct Instructions {
            text: String,
        }
        if !self.instructions.contains_key(&file) {
            let span = self.changes.files[file].instructions?;
            let meta = self.read(file, span, json::parse_owned::<Envelope<Meta>>).ok();
            self.instructions.insert(file, meta.map(|meta| meta.payload.base_instructions.text));
        }
        self.instructions.get(&file)?.clone()
    }

    fn read<T>(
        &mut self,
        file: usize,
        span: Span,
        parse: impl FnOnce(&[u8]) -> serde_json::Result<T>,
    ) -> Result<T, Problem> {
        let path = &self.changes.files[file].path;
        let unreadable = |error| unreadable(path, &error);
        let source = match self.open.remove(&file) {
            Some(source) => source,
            None => Excerpts::open(path).map_err(unreadable)?,
        };
        let bytes = source.read(span).map_err(unreadable)?;
        self.open.insert(file, source);
        self.decoded_bytes += bytes.len();
        parse(&bytes).map_err(|error| malformed(path, &error))
    }

    fn forget_all_but(&mut self, path: &[(Version, Node)]) {
        if path.iter().map(|(_, node)| node.span.len()).sum::<usize>() > MOST_CACHED_BYTES {
            self.decoded.clear();
        } else if self.decoded_bytes > CACHE_BYTES {
            let needed: HashSet<Version> = path.iter().map(|(version, _)| *version).collect();
            self.decoded.retain(|version, _| needed.contains(version));
            self.decoded_bytes = 0;
        }
    }

    /// What `call` was sent, if `path` led to it.
    fn context(&mut self, call: CallRef<'_>, path: &[(Version, Node)]) -> Context {
        let Some(&(_, last)) = path.last() else {
            return Context::unknown("Nothing of what this call was sent is recorded.");
        };
        let mut context = Context { fidelity: Fidelity::Approximate, ..Context::default() };
        note(
            &mut context,
            "Rebuilt from the recorded history: Codex records no request to prove it.",
        );
        let instructions = self.instructions(last.file);
        let history = self.replay(path, &mut context);
        self.forget_all_but(path);

        context.system_recorded = history.iter().any(|entry| entry.part == Part::Preamble);
        if let (false, Some(instructions)) = (context.system_recorded, instructions) {
            context.system_recorded = true;
            context.messages.push(Message::new(Role::System, instructions));
            note(
                &mut context,
                "The system prompt is the thread's first; Codex can trim it when sending.",
            );
        }
        context.tools = tools(&history);
        let is_damaged = history.iter().any(|entry| entry.part == Part::Unreadable);
        context.messages.extend(messages(history));
        for (applies, sentence) in [
            (!context.system_recorded, "The system prompt is not recorded."),
            (context.tools.is_none(), "The tool definitions are not recorded."),
            (call.call.role == Call::COMPACTION, "The request for a summary is not recorded."),
            (is_damaged, "Some items could not be read."),
        ] {
            if applies {
                note(&mut context, sentence);
            }
        }
        context
    }
}

impl Contexts for Rebuilder {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        self.context(call, &self.path_of(call))
    }

    fn abridge(&mut self, earlier: CallRef<'_>, later: CallRef<'_>) -> Option<[Context; 2]> {
        let [before, after] = [earlier, later].map(|call| self.path_of(call));
        let (shared, added) = after.split_at_checked(before.len())?;
        if shared.last()?.0 != before.last()?.0 || !added.iter().all(is_appended) {
            return None;
        }
        let settled = settled(shared);
        Some([(earlier, before), (later, after)].map(|(call, mut path)| {
            let mut places = 0..;
            path.retain(|(_, node)| {
                places.next().is_some_and(|at| !settled.contains(&at)) || !is_work(node)
            });
            self.context(call, &path)
        }))
    }
}

/// Whether `node` adds something that the model wrote, or a tool's output.
fn is_work(node: &Node) -> bool {
    use ItemKind::{Assistant, Call, HostedCall, Output, Reasoning};
    matches!(node.change, Change::Append(Assistant | Call | HostedCall | Output | Reasoning, _))
}

fn is_appended((_, node): &(Version, Node)) -> bool {
    matches!(node.change, Change::Append(..))
}

/// The places in `path` of the items that no later one can change: each call among them has its
/// output among them. The last item is not one.
fn settled(path: &[(Version, Node)]) -> Range<usize> {
    let start = path.iter().rposition(|node| !is_appended(node)).map_or(0, |place| place + 1);
    let (mut end, mut unanswered) = (start, HashSet::default());
    for (place, (_, node)) in path.iter().enumerate().skip(start) {
        if unanswered.is_empty() {
            end = place;
        }
        match node.change {
            Change::Append(ItemKind::Call, id) => _ = unanswered.insert(id),
            Change::Append(ItemKind::Output, id @ Some(_)) => _ = unanswered.remove(&id),
            _ => {}
        }
    }
    start..end
}

fn note(context: &mut Context, sentence: &str) {
    if !context.notes.iter().any(|note| note == sentence) {
        context.notes.push(sentence.to_owned());
    }
}

fn decode(record: &[u8], change: Change, is_bare: bool) -> serde_json::Result<Vec<Entry>> {
    let repaired = &mut Vec::new();
    if let Change::Append(..) = change {
        let item: Item<'_> = match is_bare {
            true => json::parse_quickly(record, repaired)?,
            false => json::parse_quickly::<Envelope<_>>(record, repaired)?.payload,
        };
        return Ok(vec![Entry::of(&item)]);
    }
    let Envelope::<Compacted<'_, Vec<Raw<'_>>>> { payload } = json::parse(record, repaired)?;
    let Some(items) = payload.replacement_history else {
        let summary = Message::new(Role::User, payload.message.text().unwrap_or_default());
        return Ok(vec![Entry::made(summary, Part::Other)]);
    };
    let entry = |raw: Raw<'_>| {
        json::parse_quickly(raw.bytes(), &mut Vec::new()).map(|item| Entry::of(&item))
    };
    items.into_iter().map(entry).collect()
}

/// What a compaction keeps where it records only its summary: the opening instructions, and the
/// person's latest messages.
fn kept_beside_summary(mut history: Vec<Arc<Entry>>) -> Vec<Arc<Entry>> {
    let opening = history.iter().take_while(|entry| entry.part == Part::Injection).count();
    let mut bytes = 0;
    let prompts = history.split_off(opening).into_iter().filter(|e| e.part == Part::Prompt);
    let latest = prompts.rev().take_while(|prompt| {
        let has_room = bytes < KEPT_PROMPT_BYTES;
        bytes += prompt.message.as_ref().map_or(0, |message| message.content.len());
        has_room
    });
    history.extend(latest);
    history[opening..].reverse();
    history
}

fn roll_back(history: &mut Vec<Arc<Entry>>, count: u32) {
    let prompts = history.iter().enumerate().rev().filter(|(_, entry)| entry.part == Part::Prompt);
    if let Some((earliest, _)) = prompts.take(count as usize).last() {
        history.truncate(earliest);
    }
}

/// The messages of `history`. Codex answers a call that has no output with one that is not saved.
fn messages(history: Vec<Arc<Entry>>) -> Vec<Message> {
    let outputs = history.iter().filter_map(|entry| match &entry.part {
        Part::Output(id) => Some(id),
        _ => None,
    });
    let answered: HashSet<&String> = outputs.collect();
    let stand_ins = Vec::from_iter(history.iter().map(|entry| match &entry.part {
        Part::Call(id) if !answered.contains(id) => Some(tool_result(id, "aborted")),
        _ => None,
    }));
    let own = history.into_iter().map(|entry| match Arc::try_unwrap(entry) {
        Ok(entry) => entry.message,
        Err(cached) => cached.message.clone(),
    });
    own.zip(stand_ins).flat_map(|(own, stand_in)| own.into_iter().chain(stand_in)).collect()
}

/// The tools that `history` defines. A later definition takes the place of an earlier one.
fn tools(history: &[Arc<Entry>]) -> Option<Vec<ToolDefinition>> {
    let (mut tools, mut places) = (Vec::new(), HashMap::new());
    for tool in history.iter().flat_map(|entry| &entry.tools) {
        let place = *places.entry(&tool.name).or_insert(tools.len());
        match tools.get_mut(place) {
            Some(earlier) => *earlier = tool.clone(),
            None => tools.push(tool.clone()),
        }
    }
    (!tools.is_empty()).then_some(tools)
}
