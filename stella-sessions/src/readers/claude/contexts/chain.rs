//! A context from the conversation itself, where no request is recorded.

use super::index::{Sort, Source};
use super::path::Path;
use super::recent::Recent;
use super::render::{self, Preamble};
use crate::context::{Block, Context, MOST_CACHED_BYTES, Message, Role};
use crate::model::Fidelity;
use crate::readers::claude::key::Key;
use crate::readers::claude::record::{Kind, Record};
use crate::readers::claude::thread::injected_texts;

/// What one line adds to a context.
#[derive(Debug)]
enum Piece {
    Said {
        messages: Vec<Message>,
        is_only_thinking: bool,
    },
    /// Text that the program puts before the prompt that it came with.
    Attached(Vec<Message>),
    Snapshot(Preamble),
}

impl Piece {
    fn of(record: &Record<'_>) -> Self {
        if record.kind != Kind::Attachment {
            let is_only_thinking = record.message.blocks.iter().all(|block| block.is_thinking());
            return Self::Said { messages: render::message(record), is_only_thinking };
        }
        let kind = record.attachment.get("type").text().unwrap_or_default();
        let mut texts = injected_texts(record);
        match &*kind {
            "prompt_snapshot" => return Self::Snapshot(Preamble::of_snapshot(record.attachment)),
            "command_permissions" | "deferred_tools_record" | "model_call" => texts.clear(),
            _ if record.rendered.is_present() => {}
            _ => texts.insert(0, format!("[{kind}: the wording that was sent is not recorded]")),
        }
        Self::Attached(texts.into_iter().map(|text| Message::new(Role::User, text)).collect())
    }

    /// Whether later attachments go after its line, so that nothing before that can move.
    fn settles(&self, sort: Sort) -> bool {
        match self {
            Self::Said { is_only_thinking, .. } if sort == Sort::Assistant => !is_only_thinking,
            Self::Said { messages, .. } => messages.iter().any(|it| it.role == Role::Tool),
            _ => false,
        }
    }
}

/// What has been learnt of one file's chain.
#[derive(Debug, Default)]
pub(super) struct Chain {
    pieces: Recent<usize, Piece>,
}

impl Chain {
    /// The context that `path` makes, for a call that this `version` sent.
    pub fn rebuild(&mut self, source: &Source<'_>, path: &Path, version: &str) -> Context {
        self.pieces.turn_over();
        let mut draft = Draft::default();
        let (mut preamble, mut is_broken) = (None, path.is_broken);
        let bytes = path.nodes.iter().map(|&node| source.index.nodes[node].span.len());
        let is_too_large_to_keep = bytes.sum::<usize>() > MOST_CACHED_BYTES;
        for &node in &path.nodes {
            if is_too_large_to_keep {
                self.pieces = Recent::default();
            }
            let sort = source.index.nodes[node].sort;
            if sort == Sort::Clearing {
                draft.clear(&source.node(node, cleared_ids).unwrap_or_default());
            }
            if !matches!(sort, Sort::User | Sort::Assistant | Sort::Attachment) {
                continue;
            }
            let Some(piece) = self.pieces.get_or(node, || source.node(node, Piece::of)) else {
                is_broken = true;
                continue;
            };
            match piece {
                Piece::Said { messages, is_only_thinking } if sort == Sort::Assistant => {
                    draft.reply(source.index.nodes[node].reply, messages, *is_only_thinking);
                }
                Piece::Said { messages, .. } => draft.said.extend_from_slice(messages),
                Piece::Attached(messages) => draft.attach(messages),
                Piece::Snapshot(snapshot) => preamble = Some((node, snapshot.clone())),
            }
            if piece.settles(sort) {
                draft.flush();
            }
        }
        let mut context = Context { fidelity: Fidelity::Approximate, ..Context::default() };
        context.messages = draft.finish();
        let mut notes =
            vec!["The request is not recorded, so this is rebuilt from the conversation."];
        match preamble {
            Some((node, snapshot)) => {
                fuller_snapshot(source, node, snapshot).apply(&mut context);
                notes.push("The system prompt is from the program's last snapshot of it.");
                notes.extend(
                    context.tools.is_none().then_some("The tool definitions are not recorded."),
                );
            }
            None => notes.push(
                "The system prompt, the tool definitions, CLAUDE.md and most reminders that the \
                 program adds are not recorded.",
            ),
        }
        if is_broken {
            notes.push("A line of the conversation is missing or damaged, so messages may be too.");
        }
        if path.has_side_branches && version.starts_with("2.0.") {
            notes.push("After a resume, this version no longer sent some parallel tool calls.");
        }
        context.notes.extend(notes.into_iter().map(String::from));
        context
    }

    /// The contexts of two `paths`, if the second continues the first, without the messages that no
    /// later line can change.
    pub fn abridge(&mut self, source: &Source<'_>, paths: [Path; 2]) -> Option<[Context; 2]> {
        let sort = |node: usize| source.index.nodes[node].sort;
        let added = paths[1].nodes.strip_prefix(&paths[0].nodes[..])?;
        let mut may_change = |node| match sort(node) {
            Sort::Attachment => {
                let piece = self.pieces.get_or(node, || source.node(node, Piece::of));
                matches!(piece, Some(Piece::Snapshot(_)))
            }
            other => other == Sort::Clearing,
        };
        if added.iter().any(|&node| may_change(node)) {
            return None;
        }
        let settled = paths[0].nodes.iter().rposition(|&node| {
            let piece = || source.node(node, Piece::of);
            matches!(sort(node), Sort::User | Sort::Assistant)
                && self.pieces.get_or(node, piece).is_some_and(|piece| piece.settles(sort(node)))
        })?;
        Some(paths.map(|mut path| {
            let mut places = 0..;
            let is_said = |node| matches!(sort(node), Sort::User | Sort::Assistant);
            path.nodes.retain(|&node| places.next() >= Some(settled) || !is_said(node));
            self.rebuild(source, &path, "")
        }))
    }
}

/// The tool calls whose results a line clears from the context.
fn cleared_ids(record: &Record<'_>) -> Vec<String> {
    let ids = record.line.get("microcompactMetadata").get("compactedToolIds").items();
    ids.into_iter().filter_map(|id| id.string()).collect()
}

/// The snapshot before a process's first call lacks parts that the one after it has.
fn fuller_snapshot(source: &Source<'_>, node: usize, snapshot: Preamble) -> Preamble {
    /// The first call's own lines lie between the two.
    const NEARBY: usize = 64;

    if snapshot.has_tools() {
        return snapshot;
    }
    let nodes = source.index.nodes.iter().enumerate().skip(node + 1).take(NEARBY);
    let mut later = nodes.filter(|(_, node)| node.sort == Sort::Attachment);
    let next = later.find_map(|(node, _)| match source.node(node, Piece::of)? {
        Piece::Snapshot(next) => Some(next),
        _ => None,
    });
    next.filter(Preamble::has_tools).unwrap_or(snapshot)
}

/// Messages in the order that the program sends them.
#[derive(Debug, Default)]
struct Draft {
    done: Vec<Message>,
    /// What was said since the last reply or tool result. Attachments go before it.
    said: Vec<Message>,
    /// The start of a reply, which is not sent if nothing but thinking comes of it.
    thinking: Vec<Message>,
    reply: Option<Key>,
}

impl Draft {
    fn reply(&mut self, reply: Option<Key>, messages: &[Message], is_only_thinking: bool) {
        if std::mem::replace(&mut self.reply, reply) != reply {
            self.thinking.clear();
        }
        self.thinking.extend_from_slice(messages);
        if !is_only_thinking {
            self.said.append(&mut self.thinking);
        }
    }

    fn attach(&mut self, messages: &[Message]) {
        for message in messages {
            render::append(&mut self.done, message.clone());
        }
    }

    /// Puts a stand-in in place of the results of these tool calls.
    fn clear(&mut self, ids: &[String]) {
        for message in self.done.iter_mut().filter(|message| message.role == Role::Tool) {
            let Some(Block::ToolResult { id, .. }) = message.blocks().first().copied() else {
                continue;
            };
            if let Some(id) = ids.iter().find(|cleared| *cleared == id) {
                *message = Message::new(Role::Tool, "");
                message.push_tool_result(
                    id,
                    "[cleared; what is sent in its place is not recorded]",
                    false,
                );
            }
        }
    }

    fn flush(&mut self) {
        for message in self.said.drain(..) {
            render::append(&mut self.done, message);
        }
    }

    fn finish(mut self) -> Vec<Message> {
        self.flush();
        self.done
    }
}
