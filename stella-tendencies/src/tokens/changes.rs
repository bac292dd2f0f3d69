//! What entered, left or changed between two contexts, message by message.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::context::{Block, Contexts, Part, Role, Side};
use stella_sessions::model::{CallRef, Text};

use super::chain::Held;
use super::item::{ItemId, LABEL_CHARS};
use super::{Attribution, Basis, Kind, pieces};

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// Only the new context has it.
    Added,
    /// Only the old context has it.
    Dropped,
    /// Both have it, with different text.
    Changed,
}

impl Change {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Dropped => "dropped",
            Self::Changed => "changed",
        }
    }
}

/// A message, or a tool's definition, that two contexts do not have alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedMessage {
    /// What became of it.
    pub change: Change,
    /// The kind of its largest part.
    pub kind: Kind,
    /// What that part is.
    pub label: String,
    /// Its size: in the new context, unless it was dropped.
    pub tokens: u64,
    /// Its size in the old context, if it changed.
    pub tokens_before: Option<u64>,
    /// Where its size comes from.
    pub basis: Basis,
    /// The first call that was sent it.
    pub address: Address,
}

/// All the messages of which the same became.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangeSum {
    /// What became of them.
    pub change: Change,
    /// How many there are.
    pub messages: usize,
    /// Their [tokens](ChangedMessage::tokens).
    pub tokens: u64,
}

impl ChangeSum {
    /// One sum for each sort of change that is among `rows`.
    pub fn of(rows: &[ChangedMessage]) -> Vec<Self> {
        let sums = [Change::Added, Change::Dropped, Change::Changed].map(|change| {
            let sizes = || rows.iter().filter(|row| row.change == change).map(|row| row.tokens);
            Self { change, messages: sizes().count(), tokens: sizes().fold(0, u64::saturating_add) }
        });
        sums.into_iter().filter(|sum| sum.messages > 0).collect()
    }
}

/// The messages of one side of a comparison, each with its size.
#[derive(Clone, Debug)]
pub struct Messages(Vec<SizedMessage>);

#[derive(Clone, Debug)]
struct SizedMessage {
    row: ChangedMessage,
    /// A hash of the text.
    text: u64,
    /// The same, without its white space.
    words: u64,
    /// A hash of what stays the same when it is rewritten: a tool call's id, or a kind and label.
    identity: u64,
}

impl Messages {
    /// One `part` of the context that `side` holds. `contexts` are those of its session, which must
    /// have been opened deeper than `Depth::Totals`. A side that is a prompt is that of `target`.
    pub fn of(
        side: &Side<'_>,
        target: CallRef<'_>,
        part: Part,
        contexts: &mut dyn Contexts,
    ) -> Self {
        let Some(call) = side.call else {
            return Self::of_prompt(side.document.as_deref().unwrap_or_default(), target, part);
        };
        let mut attribution = Attribution::up_to(call, contexts);
        let context = contexts.rebuild(call);
        let held = attribution.chains.all(attribution.tip(call.event));
        let sizes = Sizes::of(&attribution, &held);
        let mut messages = Vec::new();
        if part == Part::Tools {
            for tool in context.tools.iter().flatten() {
                let item = pieces::of_definition(&mut attribution.items, tool);
                let row = row(&attribution, &sizes.parts(&attribution, &[item]), call);
                messages.push(SizedMessage::new(row, None, &tool.definition, None));
            }
        }
        let known = held.iter().map(|held| held.item);
        let items = pieces::of_messages(&mut attribution.items, known, &context.messages);
        let mut parts: Vec<_> =
            items.iter().map(|items| sizes.parts(&attribution, items)).collect();
        // What cannot be read can still be a message of its own. Reasoning is held with its reply.
        for (index, message) in context.messages.iter().enumerate() {
            let kind = pieces::kind_of(message.role, &message.content);
            let is_it = |held: &Held| attribution.items.all[held.item].kind == kind;
            match (kind, &mut parts[index..]) {
                (Kind::Reasoning, [own, reply, ..]) if own.is_empty() => {
                    own.extend(reply.extract_if(.., |held| is_it(held)));
                }
                (Kind::Summary, [own, ..]) if own.is_empty() => {
                    own.extend(held.iter().copied().rfind(is_it));
                }
                _ => {}
            }
        }
        for (message, parts) in context.messages.iter().zip(parts).filter(|it| part.holds(it.0)) {
            let blocks = message.blocks();
            let id = blocks.iter().find_map(|block| match *block {
                Block::ToolCall { id, .. } | Block::ToolResult { id, .. } => Some(id),
                _ => None,
            });
            let mut row = row(&attribution, &parts, call);
            if parts.is_empty() {
                row.label = Text::from(&*message.content).headline(LABEL_CHARS);
                row.kind = pieces::kind_of(message.role, &message.content);
            }
            messages.push(SizedMessage::new(row, Some(message.role), &message.content, id));
        }
        Self(messages)
    }

    fn of_prompt(prompt: &str, target: CallRef<'_>, part: Part) -> Self {
        let text = prompt.strip_suffix('\n').unwrap_or(prompt);
        if text.is_empty() || ![Part::Messages, Part::Role(Role::User)].contains(&part) {
            return Self(Vec::new());
        }
        let row = ChangedMessage {
            change: Change::Added,
            kind: Kind::Prompt,
            label: target.turn.prompt.headline(LABEL_CHARS),
            tokens: super::Scale::of(target.session).tokens(text.len() as u64),
            tokens_before: None,
            basis: Basis::Estimated,
            address: Address::turn(&target.session.id, target.turn.number),
        };
        Self(vec![SizedMessage::new(row, Some(Role::User), text, None)])
    }

    /// How these differ from the `old` ones, the largest first. A message that only moved is no
    /// change, nor with `ignores_space` is one that differs only in white space.
    pub fn since(&self, old: &Self, ignores_space: bool) -> Vec<ChangedMessage> {
        let text =
            |message: &SizedMessage| if ignores_space { message.words } else { message.text };
        let (mut dropped, mut added) = (Vec::from_iter(&old.0), Vec::from_iter(&self.0));
        take_pairs(&mut dropped, &mut added, text);
        let changed = take_pairs(&mut dropped, &mut added, |message| message.identity);
        let mut rows: Vec<_> = added.into_iter().map(|new| new.row.clone()).collect();
        rows.extend(changed.into_iter().map(|(old, new)| {
            // A result that was cleared is known by what it was.
            let named = if new.row.kind == Kind::ToolResult { old } else { new };
            let (tokens, tokens_before) = (new.row.tokens, Some(old.row.tokens));
            let (change, basis) = (Change::Changed, new.row.basis);
            ChangedMessage { change, tokens, tokens_before, basis, ..named.row.clone() }
        }));
        let as_dropped =
            |old: &SizedMessage| ChangedMessage { change: Change::Dropped, ..old.row.clone() };
        rows.extend(dropped.into_iter().map(as_dropped));
        rows.sort_by_key(|row| Reverse(row.tokens.max(row.tokens_before.unwrap_or(0))));
        rows
    }
}

/// Takes out the old and new messages that have the same `key`, in pairs.
fn take_pairs<'m>(
    old: &mut Vec<&'m SizedMessage>,
    new: &mut Vec<&'m SizedMessage>,
    key: impl Fn(&SizedMessage) -> u64,
) -> Vec<(&'m SizedMessage, &'m SizedMessage)> {
    let mut places = HashMap::<_, Vec<_>>::default();
    for (place, message) in old.iter().enumerate().rev() {
        places.entry(key(message)).or_default().push(place);
    }
    let (mut left, mut pairs) = (Vec::from_iter(old.drain(..).map(Some)), Vec::new());
    new.retain(|&message| {
        let place = places.get_mut(&key(message)).and_then(Vec::pop);
        pairs.extend(place.and_then(|place| left[place].take()).map(|old| (old, message)));
        place.is_none()
    });
    old.extend(left.into_iter().flatten());
    pairs
}

impl SizedMessage {
    fn new(row: ChangedMessage, role: Option<Role>, text: &str, tool_call: Option<&str>) -> Self {
        let hasher = foldhash::quality::FixedState::default();
        let hash = |text: &str| hasher.hash_one((role.map(Role::as_str), text));
        let squeezed = |line: &str| line.split_ascii_whitespace().chain(["\n"]).collect::<String>();
        let words = hash(&text.split('\n').map(squeezed).collect::<String>());
        let identity = tool_call.map_or_else(|| hasher.hash_one((row.kind, &row.label)), hash);
        Self { row, text: hash(text), words, identity }
    }
}

/// What a context holds of each item, and of the textless ones that came with it.
struct Sizes(HashMap<ItemId, Vec<Held>>);

impl Sizes {
    fn of(attribution: &Attribution<'_>, held: &[Held]) -> Self {
        let mut sizes = HashMap::<_, Vec<_>>::default();
        for held in held {
            let item = &attribution.items.all[held.item];
            if item.kind != Kind::Unrecorded {
                sizes.entry(item.host.unwrap_or(held.item)).or_default().push(*held);
            }
        }
        Self(sizes)
    }

    /// The sizes of `items`, with an estimate for any that the context was not known to hold.
    fn parts(&self, of: &Attribution<'_>, items: &[ItemId]) -> Vec<Held> {
        let parts = items.iter().flat_map(|&item| {
            let tokens = of.scale.tokens(of.items.all[item].bytes);
            let estimate = || vec![Held { item, tokens, basis: Basis::Estimated }];
            self.0.get(&item).cloned().unwrap_or_else(estimate)
        });
        parts.collect()
    }
}

/// The row of a message of `call` that is made of `parts`, as if it was added.
fn row(of: &Attribution<'_>, parts: &[Held], call: CallRef<'_>) -> ChangedMessage {
    let sum = |basis| {
        let sizes = parts.iter().filter(|part| part.basis == basis).map(|part| part.tokens);
        sizes.fold(0, u64::saturating_add)
    };
    let estimated = sum(Basis::Estimated);
    let tokens = sum(Basis::Measured).saturating_add(estimated);
    let largest = parts.iter().max_by_key(|part| part.tokens).map(|it| &of.items.all[it.item]);
    let entered = largest.filter(|item| item.entered.is_some());
    ChangedMessage {
        change: Change::Added,
        kind: largest.map_or(Kind::Injected, |item| item.kind),
        label: largest.map(|item| item.label(of.session)).unwrap_or_default(),
        tokens,
        tokens_before: None,
        basis: if parts.is_empty() { Basis::Estimated } else { Basis::of_sum(tokens, estimated) },
        address: entered.map_or_else(|| call.address(), |item| item.address(of.session)),
    }
}
