//! A context from the record of its request, which lists the hash of every message.

use std::collections::HashSet;
use std::ops::Range;

use serde::Deserialize;

use super::canonical;
use super::index::{Sort, Source};
use super::recent::Recent;
use super::render::{self, Preamble};
use crate::context::{Context, Message, Role};
use crate::model::Fidelity;
use crate::readers::claude::key::{Key, KeyMap};
use crate::readers::claude::record::Block;
use crate::records::scan::Raw;

/// An `api-request`. Its messages are the first `keep` of the request `base`, and then `tail`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    shape_hash: Option<String>,
    base: Option<String>,
    #[serde(default)]
    keep: usize,
    tail: Vec<String>,
    thread: Option<Thread>,
}

#[derive(Debug, Deserialize)]
struct Thread {
    r#type: Option<String>,
}

/// Something that a hash names, and whether it really has that hash.
#[derive(Debug)]
struct Named<T> {
    value: T,
    is_proved: bool,
}

/// What has been learnt of one file's requests.
#[derive(Debug, Default)]
pub(super) struct Requests {
    /// The latest request that was expanded, and its hashes. The next one usually builds on it.
    latest: Option<(String, Vec<String>)>,
    shape: Option<(String, Named<Preamble>)>,
    messages: Recent<Key, Named<Vec<Message>>>,
    chain: ChainHashes,
}

impl Requests {
    /// What request `id` sent, if its record and those that it builds on are there. It was answered
    /// at the node `reply`, and `oldest` says how far back its conversation goes.
    pub fn rebuild(
        &mut self,
        source: &Source<'_>,
        id: &str,
        reply: usize,
        oldest: impl Fn() -> usize,
    ) -> Option<Context> {
        let request = read_request(source, id)?;
        let hashes = self.hashes(source, id)?;
        let mut context = Context::default();
        let mut oldest_node = None;
        self.messages.turn_over();
        for hash in &hashes {
            let key = Key::new(hash.as_bytes());
            let found = self.messages.get_or(key, || {
                let blob = blob(source, hash);
                if blob.as_ref().is_some_and(|blob| blob.is_proved) {
                    return blob;
                }
                let nodes = *oldest_node.get_or_insert_with(&oldest)..reply;
                self.chain.find(source, key, nodes).or(blob)
            });
            match found {
                Some(found) => context.messages.extend_from_slice(&found.value),
                None => context
                    .messages
                    .push(render::gap(&format!("message {hash:.12} is not in the records"))),
            }
            match found.map(|found| found.is_proved) {
                Some(true) => {}
                Some(false) => context.digest_mismatches.push(hash.clone()),
                None => context.unresolved.push(hash.clone()),
            }
        }
        self.latest = Some((id.to_owned(), hashes));
        if !context.unresolved.is_empty() {
            let count = context.unresolved.len();
            context
                .notes
                .push(format!("{count} of the request's messages are not in the records."));
        }
        self.add_preamble(source, request.shape_hash, &mut context);
        if !context.digest_mismatches.is_empty() {
            let count = context.digest_mismatches.len();
            context.notes.push(format!("{count} parts of the request do not match their hashes."));
        }
        if request.thread.and_then(|thread| thread.r#type).is_some_and(|kind| kind != "none") {
            context.notes.push("The request is part of a thread that the provider keeps.".into());
        }
        context.fidelity =
            if context.notes.is_empty() { Fidelity::Exact } else { Fidelity::Approximate };
        Some(context)
    }

    fn hashes(&mut self, source: &Source<'_>, id: &str) -> Option<Vec<String>> {
        let (mut requests, mut visited) = (Vec::new(), HashSet::new());
        let mut next = Some(id.to_owned());
        let mut hashes = Vec::new();
        while let Some(id) = next.take() {
            if let Some((_, known)) = self.latest.take_if(|(latest, _)| *latest == id) {
                hashes = known;
                break;
            }
            let request = read_request(source, &id).filter(|_| visited.insert(id))?;
            next = request.base.filter(|_| request.keep > 0);
            requests.push((request.keep, request.tail));
        }
        for (keep, tail) in requests.into_iter().rev() {
            if keep > hashes.len() {
                return None;
            }
            hashes.splice(keep.., tail);
        }
        Some(hashes)
    }

    fn add_preamble(&mut self, source: &Source<'_>, hash: Option<String>, context: &mut Context) {
        let hash = hash.unwrap_or_default();
        self.shape = self.shape.take().filter(|(known, _)| *known == hash).or_else(|| {
            source.record(source.index.piece(&hash)?, |record| {
                let shape = record.line.get("shape");
                let is_proved = canonical::hash(shape) == hash;
                (hash.clone(), Named { value: Preamble::of_shape(shape), is_proved })
            })
        });
        let Some((_, shape)) = &self.shape else {
            let lost = "The record of the system prompt and the tool definitions is missing.";
            context.unresolved.push(hash);
            return context.notes.push(lost.into());
        };
        shape.value.clone().apply(context);
        context.digest_mismatches.extend((!shape.is_proved).then_some(hash));
    }
}

fn read_request(source: &Source<'_>, id: &str) -> Option<Request> {
    source.record(source.index.piece(id)?, |record| record.line.parse())?
}

fn blob(source: &Source<'_>, hash: &str) -> Option<Named<Vec<Message>>> {
    source.record(source.index.piece(hash)?, |record| Named {
        value: render::message(record),
        is_proved: canonical::message_hashes(record.message.whole).any(|own| own == hash),
    })
}

/// The hashes of the chain's own messages. One that was sent as it is written there has no blob.
#[derive(Debug, Default)]
struct ChainHashes {
    nodes: KeyMap<usize>,
    /// The nodes that have been hashed.
    done: Range<usize>,
}

impl ChainHashes {
    /// The message with this hash, for which the nodes `within` that range are hashed if need be.
    fn find(
        &mut self,
        source: &Source<'_>,
        hash: Key,
        within: Range<usize>,
    ) -> Option<Named<Vec<Message>>> {
        if !self.nodes.contains_key(&hash) {
            let done = self.done.clone();
            for node in within.clone().filter(|node| !done.contains(node)) {
                let Some(message) = as_sent(source, node) else { continue };
                let hashes = canonical::message_hashes(Raw::new(&message));
                self.nodes.extend(hashes.map(|hash| (Key::new(hash.as_bytes()), node)));
            }
            let touches = within.start <= done.end && done.start <= within.end;
            self.done = if touches {
                done.start.min(within.start)..done.end.max(within.end)
            } else {
                within
            };
        }
        let node = *self.nodes.get(&hash)?;
        let message = as_sent(source, node)?;
        let role =
            if source.index.nodes[node].sort == Sort::User { Role::User } else { Role::Assistant };
        let value = render::blocks(role, &Block::all(Raw::new(&message).get("content")));
        Some(Named { value, is_proved: true })
    }
}

/// The JSON of a `user` line's message, or of the whole reply that `node` is the first line of.
fn as_sent(source: &Source<'_>, node: usize) -> Option<Vec<u8>> {
    let nodes = &source.index.nodes;
    match nodes[node].sort {
        Sort::User => source.node(node, |record| record.message.whole.bytes().to_vec()),
        Sort::Assistant => {
            let reply = nodes[node].reply.map(|reply| source.index.reply(reply));
            let lines = reply.unwrap_or(std::slice::from_ref(&node));
            if lines.first() != Some(&node) {
                return None;
            }
            let mut blocks = Vec::new();
            for &line in lines.iter().filter(|&&line| nodes[line].sort == Sort::Assistant) {
                source.node(line, |record| {
                    blocks.extend(record.message.blocks.iter().map(|b| b.whole.bytes().to_vec()));
                })?;
            }
            Some([br#"{"role":"assistant","content":["#, &*blocks.join(&b','), b"]}"].concat())
        }
        _ => None,
    }
}
