//! Finding the bytes of the blocks that are stored only as digests: replies, tool calls and results.
//!
//! They are in the events of this or any earlier execution of the session. The search runs
//! backwards, stops once nothing is missing, and remembers what it has read.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::super::payload::Payload;
use super::super::tables;
use super::digest;
use crate::reader::sqlite::Transaction;
use crate::records::json;

/// The type of an event that holds the bytes of blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Text,
    ToolStart,
    ToolResult,
    /// It holds the results that it rewrote.
    Compaction,
}

impl Holder {
    /// Where a block of this kind first appears.
    pub fn of_block(kind: &str) -> Option<Self> {
        match kind {
            "assistant_text" => Some(Self::Text),
            "tool_call" => Some(Self::ToolStart),
            "tool_result" => Some(Self::ToolResult),
            _ => None,
        }
    }

    fn of_event(name: &str) -> Option<Self> {
        match name {
            "text" => Some(Self::Text),
            "tool_start" => Some(Self::ToolStart),
            "tool_result" => Some(Self::ToolResult),
            "compaction" => Some(Self::Compaction),
            _ => None,
        }
    }

    /// The call id in an event of this type, and its preimages. JSON is taken as it is stored,
    /// since writing it again could change its digest.
    fn contents<'a>(self, payload: &Payload<'a>) -> (Option<String>, Vec<Cow<'a, str>>) {
        let raw = |json: Option<&'a str>| json.map(Cow::Borrowed).into_iter().collect();
        match self {
            Self::Text => (None, vec![payload.text()]),
            Self::ToolStart => (payload.call.object().call_id.string(), raw(payload.call.raw())),
            Self::ToolResult => (payload.call_id.string(), raw(payload.output.raw())),
            Self::Compaction => {
                let rewrites: Vec<Payload<'a>> = payload.rewrites.get().unwrap_or_default();
                (None, rewrites.iter().map(|rewrite| rewrite.content.text()).collect())
            }
        }
    }
}

/// The blocks that are looked for.
#[derive(Debug, Default)]
pub(super) struct Wanted {
    /// The bytes of each digest, once they are found.
    bytes: HashMap<String, Option<String>>,
    /// The digests that are still missing, by the type of event that would hold them.
    missing: HashMap<Holder, HashSet<String>>,
    call_ids: HashSet<String>,
}

impl Wanted {
    pub fn add<'a>(
        &mut self,
        holder: Holder,
        digest: &str,
        call_ids: impl Iterator<Item = &'a str>,
    ) {
        self.bytes.insert(digest.to_owned(), None);
        self.missing.entry(holder).or_default().insert(digest.to_owned());
        self.call_ids.extend(call_ids.map(str::to_owned));
    }

    /// The bytes that were found for `digest`.
    pub fn found(&self, digest: &str) -> Option<&String> {
        self.bytes.get(digest)?.as_ref()
    }

    fn lacks(&self, digest: &str) -> bool {
        self.bytes.get(digest).is_some_and(Option::is_none)
    }

    fn could_be_in(&self, holder: Holder) -> bool {
        let holder = if holder == Holder::Compaction { Holder::ToolResult } else { holder };
        self.missing.get(&holder).is_some_and(|digests| !digests.is_empty())
    }

    fn is_complete(&self) -> bool {
        self.missing.values().all(HashSet::is_empty)
    }

    fn offer(&mut self, digest: &str, preimage: Cow<'_, str>) {
        if let Some(bytes @ None) = self.bytes.get_mut(digest) {
            *bytes = Some(preimage.into_owned());
            for digests in self.missing.values_mut() {
                digests.remove(digest);
            }
        }
    }
}

/// An event that holds the bytes of blocks, and what has been learnt of it.
#[derive(Debug)]
struct Candidate {
    seq: i64,
    holder: Holder,
    call_id: Option<String>,
    digests: Option<Vec<String>>,
}

impl Candidate {
    fn with_contents<T>(
        &self,
        store: &Transaction<'_>,
        execution: i64,
        mut read: impl FnMut(Option<String>, Vec<Cow<'_, str>>) -> T,
    ) -> Option<T> {
        store.search(&tables::PAYLOAD, &[execution.into(), self.seq.into()], |[payload]| {
            let mut repaired = Vec::new();
            let (call_id, preimages) =
                self.holder.contents(&json::parse(payload.bytes()?, &mut repaired).ok()?);
            Some(read(call_id, preimages))
        })
    }

    /// Hands over whatever it holds of `wanted`. With `by_call_id`, an event of another tool call
    /// is passed over without being hashed.
    fn examine(
        &mut self,
        store: &Transaction<'_>,
        execution: i64,
        wanted: &mut Wanted,
        by_call_id: bool,
    ) {
        let is_other = |id: &Option<String>, wanted: &Wanted| {
            by_call_id && id.as_ref().is_some_and(|id| !wanted.call_ids.contains(id))
        };
        let worth_reading = match &self.digests {
            Some(digests) => digests.iter().any(|digest| wanted.lacks(digest)),
            None => wanted.could_be_in(self.holder) && !is_other(&self.call_id, wanted),
        };
        if !worth_reading {
            return;
        }
        let learnt = self.with_contents(store, execution, |call_id, preimages| {
            let digests = (!is_other(&call_id, wanted)).then(|| {
                let offer = |preimage: Cow<'_, str>| {
                    let digest = digest::of(&preimage);
                    wanted.offer(&digest, preimage);
                    digest
                };
                preimages.into_iter().map(offer).collect()
            });
            (call_id, digests)
        });
        (self.call_id, self.digests) = learnt.unwrap_or((None, Some(Vec::new())));
    }
}

/// One execution of the session.
#[derive(Debug)]
pub(super) struct Execution {
    id: i64,
    /// The sequence number of its first call.
    first_call: i64,
    /// Its candidates in order, once they are listed.
    candidates: Option<Vec<Candidate>>,
    /// Sequence numbers between which nothing is listed yet.
    skipped: Option<(i64, i64)>,
}

impl Execution {
    pub fn new(id: i64, first_call: i64) -> Self {
        Self { id, first_call, candidates: None, skipped: None }
    }

    /// Its candidates. Before its first call an execution registers the whole conversation again,
    /// which in a long session is most of its events; those are listed only when `thorough`.
    fn candidates(&mut self, store: &Transaction<'_>, thorough: bool) -> &mut Vec<Candidate> {
        let (id, first_call) = (self.id, self.first_call);
        let list = |into: &mut Vec<Candidate>, (after, before): (i64, i64), until: Option<&str>| {
            store.search(
                &tables::EVENTS_BETWEEN,
                &[id.into(), after.into(), before.into()],
                |[seq, name]| {
                    let (seq, name) = (seq.int()?, name.text());
                    let candidate =
                        |holder| Candidate { seq, holder, call_id: None, digests: None };
                    into.extend(Holder::of_event(&name).map(candidate));
                    (until == Some(&name)).then_some(seq)
                },
            )
        };
        let candidates = self.candidates.get_or_insert_with(|| {
            let mut listed = Vec::new();
            let stop = list(&mut listed, (i64::MIN, first_call), Some("block_registered"));
            self.skipped = stop.map(|stop| (stop, first_call));
            list(&mut listed, (first_call.saturating_sub(1), i64::MAX), None);
            listed
        });
        if let Some(skipped) = self.skipped.take_if(|_| thorough) {
            list(candidates, skipped, None);
            candidates.sort_by_key(|candidate| candidate.seq);
        }
        candidates
    }
}

/// Looks for `wanted` in `executions`: first where the call ids point, then everywhere.
pub(super) fn find(store: &Transaction<'_>, executions: &mut [Execution], wanted: &mut Wanted) {
    for thorough in [false, true] {
        for execution in executions.iter_mut().rev() {
            if wanted.is_complete() {
                return;
            }
            let id = execution.id;
            for candidate in execution.candidates(store, thorough).iter_mut().rev() {
                candidate.examine(store, id, wanted, !thorough);
            }
        }
    }
}

/// The bytes of the last event of a tool call before `seq` in the last of `executions`, whatever
/// their digest. [`find`] must have looked for them in vain.
pub(super) fn by_call_id(
    store: &Transaction<'_>,
    executions: &[Execution],
    seq: i64,
    (holder, call_id): (Holder, &str),
) -> Option<String> {
    executions.iter().rev().enumerate().find_map(|(back, execution)| {
        let candidate = execution.candidates.iter().flatten().rev().find(|candidate| {
            (back > 0 || candidate.seq < seq)
                && candidate.holder == holder
                && candidate.call_id.as_deref() == Some(call_id)
        })?;
        candidate.with_contents(store, execution.id, |_, mut preimages| {
            preimages.pop().map(Cow::into_owned)
        })?
    })
}
