//! Which lines were in the conversation when a call was made.

use foldhash::HashSet;

use super::index::{Sort, Source};
use crate::readers::claude::key::Key;

/// The lines that lead up to a call, oldest first.
#[derive(Debug, Default)]
pub(super) struct Path {
    pub nodes: Vec<usize>,
    /// Whether a parent was missing or led in a circle.
    pub is_broken: bool,
    /// Whether lines of parallel tool calls had to be added to it.
    pub has_side_branches: bool,
}

impl Path {
    /// The lines before the reply that starts at `node`.
    pub fn before(source: &Source<'_>, node: usize) -> Self {
        let mut path = Self::walk(source, node);
        let own = source.index.nodes[node].reply;
        path.nodes.retain(|&other| {
            other != node && (own.is_none() || source.index.nodes[other].reply != own)
        });
        path.with_whole_replies(source, node)
    }

    /// The lines up to and including `node`.
    pub fn through(source: &Source<'_>, node: usize) -> Self {
        Self::walk(source, node).with_whole_replies(source, node + 1)
    }

    fn walk(source: &Source<'_>, from: usize) -> Self {
        let index = source.index;
        let (mut path, mut visited) = (Self::default(), HashSet::from_iter([from]));
        let mut next = Some(from);
        while let Some(at) = next {
            let node = &index.nodes[at];
            if node.sort == Sort::Boundary {
                path.nodes.reverse();
                path.restore_preserved(source, at);
                return path;
            }
            path.nodes.push(at);
            let Some(parent) = node.parent else { break };
            let is_late = node.sort == Sort::LateError;
            next = index.with_uuid(parent).map(|it| summary_after(source, it, at).unwrap_or(it));
            next = next.filter(|&parent| !is_late && visited.insert(parent));
            if next.is_none() {
                // The line before it in the file is the best that can be said.
                path.is_broken |= !is_late;
                let mut earlier = (0..at).rev();
                next = earlier.find(|&other| index.nodes[other].is_sidechain == node.is_sidechain);
                next = next.filter(|&other| visited.insert(other));
            }
        }
        path.nodes.reverse();
        path
    }

    /// Puts the lines that a compaction kept after its summary.
    fn restore_preserved(&mut self, source: &Source<'_>, boundary: usize) {
        let index = source.index;
        source.node(boundary, |record| {
            let metadata = record.line.get("compactMetadata");
            let (listed, segment) =
                (metadata.get("preservedMessages"), metadata.get("preservedSegment"));
            let node = |uuid| index.with_uuid(Key::of(uuid)?);
            let mut kept: Vec<usize> =
                listed.get("uuids").items().into_iter().filter_map(node).collect();
            let ends = node(segment.get("headUuid")).zip(node(segment.get("tailUuid")));
            if let Some((head, tail)) = ends.filter(|_| kept.is_empty()) {
                let is_sidechain = index.nodes[boundary].is_sidechain;
                kept.extend(
                    (head..=tail).filter(|&at| index.nodes[at].is_sidechain == is_sidechain),
                );
            }
            let known: HashSet<usize> = self.nodes.iter().copied().collect();
            kept.retain(|node| !known.contains(node));
            let anchor = node(listed.get("anchorUuid")).or_else(|| node(segment.get("anchorUuid")));
            let summary = self.nodes.iter().position(|&at| match anchor {
                Some(anchor) => at == anchor,
                None => index.nodes[at].sort == Sort::User,
            });
            let place = summary.map_or(0, |summary| summary + 1);
            self.nodes.splice(place..place, kept);
        });
    }

    /// Parallel tool calls make a tree, of which a walk sees one branch. This puts each whole reply
    /// and then all its results where its first line stood, as far as they come before `end`.
    fn with_whole_replies(mut self, source: &Source<'_>, end: usize) -> Self {
        let (index, mut replies) = (source.index, HashSet::default());
        let walked = std::mem::take(&mut self.nodes);
        let on_path: HashSet<usize> = walked.iter().copied().collect();
        for &at in &walked {
            match index.nodes[at].reply {
                None => self.nodes.push(at),
                Some(reply) if replies.insert(reply) => {
                    let lines = index.reply(reply).iter().copied();
                    let lines = lines.filter(|line| *line < end || on_path.contains(line));
                    let (reply, results): (Vec<_>, Vec<_>) =
                        lines.partition(|&line| index.nodes[line].sort == Sort::Assistant);
                    self.nodes.extend(reply.into_iter().chain(results));
                }
                Some(_) => {}
            }
        }
        self.has_side_branches = self.nodes.len() > walked.len();
        self
    }
}

/// The summary that `child` really follows, if its `parent` is the last line that a compaction
/// between the two kept. The kept lines are sent after the summary.
fn summary_after(source: &Source<'_>, parent: usize, child: usize) -> Option<usize> {
    let index = source.index;
    // With a reply in between, it would be a rewind to before the compaction.
    let is_stop = |at: &usize| matches!(index.nodes[*at].sort, Sort::Boundary | Sort::Assistant);
    let nearest = (parent + 1..child).rev().find(is_stop)?;
    if index.nodes[nearest].sort != Sort::Boundary {
        return None;
    }
    source.node(nearest, |record| {
        let segment = record.line.get("compactMetadata").get("preservedSegment");
        let node = |key| index.with_uuid(Key::of(segment.get(key))?);
        node("anchorUuid").filter(|_| node("tailUuid") == Some(parent))
    })?
}
