//! Every context of a session, as one tree.
//!
//! A context is the path from the root to a node. Calls share the nodes of their common prefix, so
//! the tree grows with what was added and not with what was sent, and a rewind is another branch.

use super::Basis;
use super::item::ItemId;

pub(super) type NodeId = usize;

/// An item with its size in one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Held {
    pub item: ItemId,
    pub tokens: u64,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub held: Held,
    /// Always an earlier node.
    pub parent: NodeId,
    /// The tokens of the context that it ends.
    pub end: u64,
    depth: usize,
    /// An ancestor, spaced so that a search takes a logarithmic number of steps.
    jump: NodeId,
}

#[derive(Debug)]
pub(super) struct Chains {
    pub nodes: Vec<Node>,
}

impl Chains {
    /// The empty context. It holds no item.
    pub const ROOT: NodeId = 0;

    pub fn new() -> Self {
        let held = Held { item: 0, tokens: 0, basis: Basis::Measured };
        Self { nodes: vec![Node { held, parent: Self::ROOT, end: 0, depth: 0, jump: Self::ROOT }] }
    }

    /// The context of `parent` with `held` after it.
    pub fn push(&mut self, parent: NodeId, held: Held) -> NodeId {
        let above = self.nodes[parent];
        let near = self.nodes[above.jump];
        let is_even = above.depth - near.depth == near.depth - self.nodes[near.jump].depth;
        self.nodes.push(Node {
            held,
            parent,
            end: above.end.saturating_add(held.tokens),
            depth: above.depth + 1,
            jump: if is_even { near.jump } else { parent },
        });
        self.nodes.len() - 1
    }

    /// The tokens of the context that ends at `tip`.
    pub fn size(&self, tip: NodeId) -> u64 {
        self.nodes[tip].end
    }

    /// The first node on the way to `tip` that ends at or after `offset`.
    pub fn reaching(&self, tip: NodeId, offset: u64) -> NodeId {
        let mut id = tip;
        loop {
            let Node { parent, jump, .. } = self.nodes[id];
            if id == Self::ROOT || self.size(parent) < offset {
                return id;
            }
            id = if self.size(jump) >= offset { jump } else { parent };
        }
    }

    /// Whether the context that ends at `tip` has `node` in it.
    pub fn holds(&self, tip: NodeId, node: NodeId) -> bool {
        self.reaching(tip, self.size(node)) == node
    }

    /// Splits the context of `tip` into a start, and the end of it for which `takes` holds. That is
    /// asked of each node, from the last.
    pub fn split(&self, tip: NodeId, mut takes: impl FnMut(&Node) -> bool) -> (NodeId, Vec<Held>) {
        let (mut start, mut end) = (tip, Vec::new());
        while start != Self::ROOT && takes(&self.nodes[start]) {
            end.push(self.nodes[start].held);
            start = self.nodes[start].parent;
        }
        end.reverse();
        (start, end)
    }

    /// All that the context of `tip` holds, in order.
    pub fn all(&self, tip: NodeId) -> Vec<Held> {
        self.split(tip, |_| true).1
    }
}
