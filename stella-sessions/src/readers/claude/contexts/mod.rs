//! What each call was sent.
//!
//! Where a request is [`recorded`], its hashes name every message and prove it. Elsewhere the
//! [`path`] through the conversation gives a [`chain`] of what must have been sent.

mod canonical;
mod chain;
mod index;
mod path;
mod recent;
mod recorded;
mod render;

use self::chain::Chain;
pub(super) use self::index::Index;
use self::index::Sort;
use self::path::Path;
use self::recorded::Requests;
use super::key::Key;
use super::lineage::Ancestor;
use super::record::Record;
use crate::context::{Context, Contexts, Role};
use crate::model::{CallRef, Fidelity};
use crate::records::unreadable;

/// The contexts of one session.
#[derive(Debug)]
pub(super) struct Rebuilder {
    /// The session's files, the main one first.
    files: Vec<File>,
    /// The transcripts that it was forked from, oldest first. Each is indexed when first needed.
    ancestors: Vec<(Ancestor, Option<File>)>,
}

impl Rebuilder {
    pub fn new(indexes: Vec<Index>, ancestors: Vec<Ancestor>) -> Self {
        Self {
            files: indexes.into_iter().map(File::new).collect(),
            ancestors: ancestors.into_iter().map(|ancestor| (ancestor, None)).collect(),
        }
    }

    /// The file and the node that record `call`.
    fn place_of(&self, call: CallRef<'_>) -> Option<(usize, usize)> {
        let origin = &call.event.origin;
        let file = self.files.iter().position(|file| file.index.path == origin.path)?;
        Some((file, self.files[file].index.on_line(origin.line?)?))
    }

    /// A fork has its parent's replies, and not the requests that they answer.
    fn inherited(&mut self, reply: Key) -> Option<Context> {
        self.ancestors.iter_mut().find_map(|(ancestor, file)| {
            if file.is_none() {
                *file = Index::of(&ancestor.path).map(File::new);
            }
            let file = file.as_mut()?;
            let node = *file.index.reply(reply).first()?;
            Some(file.before_reply(node))
        })
    }

    /// A call that compacts is sent the conversation up to some line, and then its own prompt.
    fn side_call(&mut self, file: usize, node: usize) -> Option<Context> {
        let source = self.files[file].index.open().ok()?;
        let (uuid, last) = source.node(node, |record| {
            let runs = record.attachment.get("sent").get("from").get("runs").items();
            let own = record.agent_id;
            let last = runs.into_iter().rfind(|run| run.get("agentId") != own);
            (Key::of(record.uuid), last.and_then(|run| Key::of(run.get("last"))))
        })?;
        let prompt = source.index.nodes.iter().position(|node| node.parent == uuid);
        let prompt = prompt.and_then(|prompt| source.node(prompt, render::message));
        let mut context = self.files.iter_mut().find_map(|File { index, chain, .. }| {
            let (node, source) = (index.with_uuid(last?)?, index.open().ok()?);
            Some(chain.rebuild(&source, &Path::through(&source, node), ""))
        })?;
        for message in prompt.into_iter().flatten() {
            render::append(&mut context.messages, message);
        }
        Some(context)
    }
}

impl Contexts for Rebuilder {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        let place = self.place_of(call);
        let reply = place.and_then(|(file, node)| self.files[file].index.nodes[node].reply);
        let inherited = reply.filter(|_| call.event.inherited);
        let context = inherited.and_then(|reply| self.inherited(reply)).or_else(|| {
            let (file, node) = place.filter(|_| call.call.has_context)?;
            match self.files[file].index.nodes[node].sort {
                Sort::Assistant => Some(self.files[file].before_reply(node)),
                _ => self.side_call(file, node),
            }
        });
        context
            .unwrap_or_else(|| Context::unknown("The records do not say what this call was sent."))
    }

    fn abridge(&mut self, earlier: CallRef<'_>, later: CallRef<'_>) -> Option<[Context; 2]> {
        let own = |call: CallRef<'_>| {
            self.place_of(call).filter(|_| call.call.has_context && !call.event.inherited)
        };
        let ((file, earlier), (other, later)) = (own(earlier)?, own(later)?);
        (file == other).then(|| self.files[file].abridge([earlier, later]))?
    }
}

/// One transcript, and what has been read from it.
#[derive(Debug)]
struct File {
    index: Index,
    requests: Requests,
    chain: Chain,
}

impl File {
    fn new(mut index: Index) -> Self {
        index.finish();
        Self { index, requests: Requests::default(), chain: Chain::default() }
    }

    /// What was sent to get each of two `replies`, abridged, if both must be rebuilt from the chain.
    fn abridge(&mut self, replies: [usize; 2]) -> Option<[Context; 2]> {
        let source = self.index.open().ok()?;
        let has_request = |node| source.node(node, |record| record.request_ref.is_present());
        let is_plain = |node: usize| {
            self.index.nodes[node].sort == Sort::Assistant && has_request(node) == Some(false)
        };
        let paths = replies.map(|node| is_plain(node).then(|| Path::before(&source, node)));
        let [Some(earlier), Some(later)] = paths else { return None };
        self.chain.abridge(&source, [earlier, later])
    }

    /// What was sent to get the reply that starts at `node`.
    fn before_reply(&mut self, node: usize) -> Context {
        let source = match self.index.open() {
            Ok(source) => source,
            Err(error) => {
                let problems = vec![unreadable(&self.index.path, &error)];
                return Context { problems, ..Context::unknown("The transcript cannot be read.") };
            }
        };
        let named = |record: &Record<'_>| (record.request_ref.string(), record.version.string());
        let (request, version) = source.node(node, named).unwrap_or_default();
        let oldest = || Path::before(&source, node).nodes.into_iter().min().unwrap_or(node);
        let mut recorded = request.and_then(|id| self.requests.rebuild(&source, &id, node, oldest));
        // One lost record is one gap. More mean that the file was rewritten, as by a redaction.
        if let Some(context) = recorded.take_if(|context| context.unresolved.len() <= 1) {
            return context;
        }
        let path = Path::before(&source, node);
        let context = self.chain.rebuild(&source, &path, &version.unwrap_or_default());
        match recorded {
            Some(recorded) if path.is_broken => recorded,
            Some(recorded) => with_messages_of(context, recorded),
            None if context.messages.is_empty() => {
                Context { fidelity: Fidelity::Unknown, ..context }
            }
            None => context,
        }
    }
}

/// A request whose messages cannot be found by their hashes, with those of the `chain` instead.
fn with_messages_of(chain: Context, mut recorded: Context) -> Context {
    let system = recorded.messages.first().filter(|first| first.role == Role::System);
    let said = chain.messages.into_iter().filter(|message| message.role != Role::System);
    recorded.messages = system.cloned().into_iter().chain(said).collect();
    recorded.notes.push("The messages are rebuilt from the conversation instead.".into());
    recorded.unresolved.clear();
    recorded
}
