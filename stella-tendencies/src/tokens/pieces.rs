//! Recognising a session's items in the messages of a rebuilt context.

use std::hash::BuildHasher;

use foldhash::HashMap;
use stella_sessions::context::{Block, Message, Role, ToolDefinition};
use stella_sessions::model::Text;

use super::Kind;
use super::item::{ItemId, Items, LABEL_CHARS, Source, result_bytes};

/// Less text than this beside a known item is a tag or a stand-in, and no item of its own.
const FRAMING_BYTES: usize = 64;

/// The items of each of `messages`. Each of `candidates` is used at most once, and text that is
/// none of them becomes an item. A stand-in for what has no text is none.
pub(super) fn of_messages<'a>(
    items: &mut Items<'a>,
    candidates: impl Iterator<Item = ItemId>,
    messages: &[Message],
) -> Vec<Vec<ItemId>> {
    let (mut tools, mut texts) = (HashMap::<_, Vec<_>>::default(), HashMap::<_, Vec<_>>::default());
    let mut prompt = None;
    for id in candidates.filter(|&id| items.all[id].bytes > 0) {
        let item = &items.all[id];
        match item.source {
            Source::Tool(tool) => tools.entry((item.kind, &*tool.id)).or_default().push(id),
            Source::Text(_, text) => {
                texts.entry(first_line(text.as_str())).or_default().push((id, text));
                if item.kind == Kind::Prompt && item.entered.is_none() {
                    prompt = Some((id, text));
                }
            }
            _ => {}
        }
    }
    let blocks: Vec<_> = messages.iter().map(Message::blocks).collect();
    let names = blocks.iter().flatten().filter_map(|block| match *block {
        Block::ToolCall { id, name, .. } => Some((id, name)),
        _ => None,
    });
    let mut matcher = Matcher { items, tools, texts, prompt, names: names.collect() };
    // From the end, so that of two equal items a compaction keeps the later.
    let from_the_end = messages.iter().zip(&blocks).rev();
    let mut found: Vec<_> = from_the_end.map(|(it, blocks)| matcher.message(it, blocks)).collect();
    found.reverse();
    found
}

/// The item of a tool's definition.
pub(super) fn of_definition(items: &mut Items<'_>, tool: &ToolDefinition) -> ItemId {
    // It was sent without the layout that it has here.
    let length = tool.name.len() + tool.definition.lines().map(|l| l.trim().len()).sum::<usize>();
    let source = || Source::Definition(tool.name.clone());
    rebuilt(items, Kind::Tools, [&tool.name, &tool.definition], length, source)
}

/// The one item of this kind and identity, however many contexts hold it.
fn rebuilt<'a>(
    items: &mut Items<'a>,
    kind: Kind,
    identity: [&str; 2],
    length: usize,
    source: impl FnOnce() -> Source<'a>,
) -> ItemId {
    let hash = foldhash::quality::FixedState::default().hash_one((kind, identity));
    if let Some(&known) = items.rebuilt.get(&hash) {
        return known;
    }
    let item = items.add(kind, source(), length as u64);
    items.rebuilt.insert(hash, item);
    item
}

fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default().trim_end()
}

/// Whether a line is what a reader puts in the place of something that has no recorded text.
fn is_stand_in(line: &str) -> bool {
    line.len() < 2 * FRAMING_BYTES && line.starts_with('[') && line.trim_end().ends_with(']')
}

fn headline(text: &str) -> String {
    Text::from(&text[..text.floor_char_boundary(8 * LABEL_CHARS)]).headline(LABEL_CHARS)
}

struct Matcher<'m, 'a: 'm> {
    items: &'m mut Items<'a>,
    /// Inputs and results, by the id of their tool call.
    tools: HashMap<(Kind, &'m str), Vec<ItemId>>,
    /// Other items, by their first line.
    texts: HashMap<&'m str, Vec<(ItemId, &'a Text)>>,
    /// A prompt that no call has been sent yet. An agent can send it within tags of its own.
    prompt: Option<(ItemId, &'a Text)>,
    /// The tools that the context calls, by the id of the call.
    names: HashMap<&'m str, &'m str>,
}

impl<'m> Matcher<'m, '_> {
    fn message(&mut self, message: &Message, blocks: &[Block<'m>]) -> Vec<ItemId> {
        let mut found = Vec::new();
        for block in blocks {
            match *block {
                Block::ToolCall { id, input, .. } => {
                    found.push(self.tool(Kind::ToolInput, id, input))
                }
                Block::ToolResult { id, output, .. } => {
                    let result = self.tool(Kind::ToolResult, id, output);
                    found.push(result);
                    // An agent can send its reminders at the end of a result.
                    if let Source::Tool(tool) = self.items.all[result].source
                        && output.len() > tool.output.whole_len() + FRAMING_BYTES
                    {
                        // It can have trimmed the result's end.
                        let end = tool.output.whole_len().saturating_sub(FRAMING_BYTES);
                        self.find_known(&output[output.floor_char_boundary(end)..], &mut found);
                    }
                }
                Block::Text(text) => self.text(message.role, text, blocks.len() > 1, &mut found),
                _ => {}
            }
        }
        found
    }

    fn tool(&mut self, kind: Kind, id: &'m str, text: &str) -> ItemId {
        let name = self.names.get(id).copied();
        let mut cleared = None;
        if let Some(item) = self.tools.get_mut(&(kind, id)).and_then(Vec::pop) {
            match self.items.all[item].source {
                Source::Tool(tool)
                    if kind == Kind::ToolResult
                        && (2 * text.len() + FRAMING_BYTES) < result_bytes(tool) as usize =>
                {
                    cleared = Some(format!("{}, shortened: {}", tool.name, headline(text)));
                }
                _ => return item,
            }
        }
        rebuilt(self.items, kind, [id, text], text.len(), || Source::Rebuilt {
            tool: name.map(str::to_owned),
            label: cleared.unwrap_or_else(|| format!("{} {}", name.unwrap_or(id), headline(text))),
        })
    }

    /// Finds the items that start on a line of `text`, and gives what lies between them.
    fn find_known(&mut self, text: &'m str, found: &mut Vec<ItemId>) -> String {
        let (mut rest, mut between) = (text.trim_start(), String::new());
        while !rest.is_empty() {
            let length = match self.take_known(rest) {
                Some((item, length)) => {
                    found.push(item);
                    rest.floor_char_boundary(length)
                }
                None => {
                    let line = rest.split_inclusive('\n').next().unwrap_or(rest);
                    between.push_str(line);
                    line.len()
                }
            };
            rest = rest[length..].trim_start();
        }
        between
    }

    /// Finds the known items in `text`. The rest of it is one item more.
    fn text(&mut self, role: Role, text: &'m str, has_more: bool, found: &mut Vec<ItemId>) {
        let mut between = self.find_known(text, found);
        let wraps = |(_, prompt): &mut (_, &Text)| between.contains(prompt.as_str());
        if role == Role::User {
            found.extend(self.prompt.take_if(wraps).map(|(item, prompt)| {
                between = between.replacen(prompt.as_str(), "", 1);
                item
            }));
        }
        let kind = kind_of(role, &between);
        let between: String = between.split_inclusive('\n').filter(|it| !is_stand_in(it)).collect();
        let is_alone = !has_more && found.is_empty();
        if between.len() >= FRAMING_BYTES || is_alone && !between.is_empty() {
            let label =
                || if kind == Kind::System { kind.label().into() } else { headline(&between) };
            let source = || Source::Rebuilt { tool: None, label: label() };
            found.push(rebuilt(self.items, kind, ["", &between], between.len(), source));
        }
    }

    /// The candidate that `text` starts with, and its length there.
    fn take_known(&mut self, text: &'m str) -> Option<(ItemId, usize)> {
        let alike = self.texts.get_mut(first_line(text))?;
        let index = alike.iter().rposition(|(_, known)| text.starts_with(known.as_str().trim()))?;
        let (item, known) = alike.remove(index);
        self.prompt.take_if(|(prompt, _)| *prompt == item);
        let kept = known.as_str();
        let start = if known.is_whole() { kept.trim() } else { kept.trim_start() };
        Some((item, start.len() + known.whole_len() - kept.len()))
    }
}

/// The kind of a text that is none of the session's items.
pub(super) fn kind_of(role: Role, text: &str) -> Kind {
    let stand_in = first_line(text).strip_prefix('[').unwrap_or_default();
    match role {
        Role::System => Kind::System,
        Role::Tool => Kind::ToolResult,
        _ if stand_in.starts_with("image") => Kind::Image,
        _ if stand_in.ends_with("summary]") => Kind::Summary,
        Role::Assistant if stand_in.contains("thinking") || stand_in.contains("reasoning") => {
            Kind::Reasoning
        }
        Role::Assistant => Kind::Reply,
        _ => Kind::Injected,
    }
}
