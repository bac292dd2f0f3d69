//! Where in a transcript each piece of a context is. Bodies are read when they are asked for.

use std::cmp::Reverse;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::model::Origin;
use crate::readers::claude::key::{Key, KeyMap};
use crate::readers::claude::record::{Kind, Reach, Record};
use crate::readers::claude::reply_keys::ReplyKeys;
use crate::records::{Excerpts, Lines, Span};

/// What a line of the chain is to a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    User,
    Assistant,
    Attachment,
    /// A compaction, before which nothing is sent.
    Boundary,
    /// Names tool results that are no longer sent.
    Clearing,
    /// Its parent can be from before its turn.
    LateError,
    /// Is sent to no model.
    Silent,
}

/// A line of the chain.
#[derive(Debug)]
pub(super) struct Node {
    pub line: u64,
    pub span: Span,
    pub sort: Sort,
    pub parent: Option<Key>,
    pub is_sidechain: bool,
    /// The reply that it is a part of, or whose tool call it answers.
    pub reply: Option<Key>,
}

/// The index of one file.
#[derive(Debug)]
pub(in crate::readers::claude) struct Index {
    pub(super) path: Arc<Path>,
    /// In the order of the file.
    pub(super) nodes: Vec<Node>,
    /// The node with each id, in the order of the ids once it is [finished](Self::finish).
    by_uuid: Vec<(Key, usize)>,
    /// The nodes that are in a reply, by reply. Filled by [`finish`](Self::finish).
    by_reply: Vec<usize>,
    /// The reply of each tool call that has no result yet.
    running: KeyMap<Key>,
    reply_keys: ReplyKeys,
    /// Requests by their ids, and their shapes and messages by their hashes.
    pieces: Vec<(Key, Span)>,
}

impl Index {
    pub fn new(path: &Arc<Path>) -> Self {
        Self {
            path: Arc::clone(path),
            nodes: Vec::new(),
            by_uuid: Vec::new(),
            by_reply: Vec::new(),
            running: KeyMap::default(),
            reply_keys: ReplyKeys::default(),
            pieces: Vec::new(),
        }
    }

    /// Indexes a file that is not one of the session's own.
    pub(super) fn of(path: &Path) -> Option<Self> {
        let mut lines = Lines::open(path).ok()?;
        let mut index = Self::new(lines.path());
        while let Some(line) = lines.next_line() {
            let (number, span) = (line.number, Span::of(&line));
            Record::read(line, Reach::Chain, |record| index.take(record, number, span));
        }
        Some(index)
    }

    pub fn take(&mut self, record: &Record<'_>, line: u64, span: Span) {
        let name = match record.kind {
            Kind::Request => "id",
            Kind::RequestShape => "shapeHash",
            Kind::RequestBlob => "hash",
            kind if kind.is_chained() => return self.add_node(record, line, span),
            _ => return,
        };
        self.pieces.extend(Key::of(record.line.get(name)).map(|key| (key, span)));
    }

    fn add_node(&mut self, record: &Record<'_>, line: u64, span: Span) {
        self.by_uuid.extend(Key::of(record.uuid).map(|uuid| (uuid, self.nodes.len())));
        let sort = match record.kind {
            Kind::User => Sort::User,
            Kind::Assistant if !record.is_api_error => Sort::Assistant,
            Kind::Attachment => Sort::Attachment,
            _ if record.is_system("compact_boundary") => Sort::Boundary,
            _ if record.is_system("microcompact_boundary") => Sort::Clearing,
            _ if record.is_system("api_error") => Sort::LateError,
            _ => Sort::Silent,
        };
        let mut reply = self.reply_keys.take(record, line).filter(|_| sort == Sort::Assistant);
        for block in &record.message.blocks {
            let Some(tool_call) = Key::of(block.tool_id) else { continue };
            if block.is_tool_use() {
                self.running.extend(reply.map(|reply| (tool_call, reply)));
            } else {
                reply = reply.or(self.running.remove(&tool_call));
            }
        }
        let (parent, is_sidechain) = (Key::of(record.parent), record.on_sidechain());
        self.nodes.push(Node { line, span, sort, parent, is_sidechain, reply });
    }

    /// Makes it ready for questions. Sorting once is quicker than keeping large hash tables.
    pub(super) fn finish(&mut self) {
        self.by_uuid.sort_unstable();
        self.drop_repeats();
        let replies = self.nodes.iter().zip(0..).filter_map(|(node, at)| Some((node.reply?, at)));
        let mut replies: Vec<_> = replies.collect();
        replies.sort_unstable();
        self.by_reply = replies.into_iter().map(|(_, node)| node).collect();
        self.pieces.sort_unstable_by_key(|(key, span)| (*key, Reverse(span.offset())));
    }

    /// Keeps only the first of the lines that have one id.
    fn drop_repeats(&mut self) {
        let mut repeats = Vec::new();
        self.by_uuid.dedup_by(|(uuid, node), (first, _)| {
            repeats.extend((uuid == first).then_some(*node));
            uuid == first
        });
        repeats.sort_unstable();
        let mut indexes = 0..;
        self.nodes.retain(|_| indexes.next().is_some_and(|at| repeats.binary_search(&at).is_err()));
        for (_, node) in &mut self.by_uuid {
            *node -= repeats.partition_point(|repeat| repeat < node);
        }
    }

    pub(super) fn on_line(&self, line: u64) -> Option<usize> {
        self.nodes.binary_search_by_key(&line, |node| node.line).ok()
    }

    /// Whether the record at `origin` only repeats a sub-agent's, or is sent to no model.
    pub fn is_silent(&self, origin: &Origin) -> bool {
        let node =
            origin.line.filter(|_| origin.path == self.path).and_then(|line| self.on_line(line));
        node.is_some_and(|node| matches!(self.nodes[node].sort, Sort::Silent | Sort::Clearing))
    }

    pub(super) fn with_uuid(&self, uuid: Key) -> Option<usize> {
        let at = self.by_uuid.binary_search_by_key(&uuid, |(uuid, _)| *uuid).ok()?;
        Some(self.by_uuid[at].1)
    }

    /// The lines of a reply and of its tools' results.
    pub(super) fn reply(&self, reply: Key) -> &[usize] {
        let reply_of = |node: &usize| self.nodes[*node].reply;
        let from =
            &self.by_reply[self.by_reply.partition_point(|node| reply_of(node) < Some(reply))..];
        &from[..from.partition_point(|node| reply_of(node) == Some(reply))]
    }

    /// The latest record of this name.
    pub(super) fn piece(&self, name: &str) -> Option<Span> {
        let name = Key::new(name.as_bytes());
        let (key, span) = self.pieces.get(self.pieces.partition_point(|(key, _)| *key < name))?;
        (*key == name).then_some(*span)
    }

    pub(super) fn open(&self) -> io::Result<Source<'_>> {
        Ok(Source { index: self, file: Excerpts::open(&self.path)? })
    }
}

/// An index with its file open.
#[derive(Debug)]
pub(super) struct Source<'a> {
    pub index: &'a Index,
    file: Excerpts,
}

impl Source<'_> {
    /// What `pick` makes of the record at `span`, if that can still be read.
    pub fn record<T>(&self, span: Span, pick: impl FnOnce(&Record<'_>) -> T) -> Option<T> {
        let bytes = self.file.read(span).ok()?;
        Some(pick(&Record::parse(&bytes, Reach::Everything)?))
    }

    pub fn node<T>(&self, node: usize, pick: impl FnOnce(&Record<'_>) -> T) -> Option<T> {
        self.record(self.index.nodes.get(node)?.span, pick)
    }
}
