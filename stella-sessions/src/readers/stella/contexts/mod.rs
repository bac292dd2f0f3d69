//! Rebuilding what a call was sent, from its manifest of blocks.
//!
//! A manifest names each block by the digest of its bytes, so a context in which every block is
//! found under its digest is exact.

mod blocks;
mod digest;
mod preimages;
mod receipts;

use std::collections::HashMap;
use std::sync::Arc;

use blocks::Block;
use preimages::{Execution, Holder, Wanted};
use receipts::Entry;

use super::recording::Store;
use super::tables;
use crate::context::{Context, Contexts, Message, Role};
use crate::model::{CallRef, Event, Fact, Fidelity, Receipt, Session, Trigger};
use crate::reader::sqlite::Transaction;

/// The first call of each execution: its id, and the call's sequence number.
pub(super) type Index = Vec<(i64, i64)>;

/// Gives the session's calls their receipts, and notes where its executions' calls begin.
pub(super) fn index(store: &Transaction<'_>, session: &mut Session) -> Index {
    let executions = session.turns.iter_mut().filter_map(|turn| {
        let execution = turn.execution?;
        receipts::attach(store, execution, turn);
        Some((execution, turn.calls().next().and_then(|(event, _)| seq_of(event)).unwrap_or(0)))
    });
    executions.collect()
}

fn seq_of(event: &Event) -> Option<i64> {
    event.origin.row.map(|(_, seq)| seq)
}

/// Rebuilds the contexts of one session.
pub(super) struct Rebuilder {
    store: Option<Arc<Store>>,
    index: Index,
    memory: Option<Memory>,
}

/// What earlier rebuilds have learnt.
struct Memory {
    executions: Vec<Execution>,
    /// The proved blocks of the last context, most of which the next one will have too.
    blocks: HashMap<String, Block>,
    /// The execution and the sequence number of that context's call.
    row: (i64, i64),
}

impl Rebuilder {
    pub fn new(store: Option<Arc<Store>>, index: Index) -> Self {
        Self { store, index, memory: None }
    }
}

impl Contexts for Rebuilder {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        let (Some(store), Some(receipt), Some((execution, seq))) =
            (&self.store, &call.call.receipt, call.event.origin.row)
        else {
            return Context::unknown(why_unrecorded(call));
        };
        let earlier =
            call.turn.calls().filter(|(_, other)| !other.cut && other.number < call.call.number);
        let after = earlier.filter_map(|(event, _)| seq_of(event)).next_back().unwrap_or(-1);
        let request =
            Request { execution, after, seq, receipt, delegated: call.event.actor.is_some() };

        // If a read is made again, what its first attempt learnt is not trusted.
        let (mut memory, mut problems) = (self.memory.take(), Vec::new());
        let rebuilt = store.database.read(&mut problems, |store| {
            let mut memory = memory.take().unwrap_or_else(|| Memory {
                executions: self
                    .index
                    .iter()
                    .map(|&(id, first_call)| Execution::new(id, first_call))
                    .collect(),
                blocks: HashMap::new(),
                row: (execution, seq),
            });
            // What a later call was sent must not fill a gap in an earlier one's records.
            if std::mem::replace(&mut memory.row, (execution, seq)) > (execution, seq) {
                memory.blocks.clear();
            }
            let through = self.index.partition_point(|(id, _)| *id <= execution);
            let context =
                request.rebuild(store, &mut memory.executions[..through], &mut memory.blocks);
            (context, memory)
        });
        let (context, memory) = rebuilt.unzip();
        self.memory = memory;
        Context {
            problems,
            ..context.unwrap_or_else(|| Context::unknown("The store could not be read."))
        }
    }
}

fn why_unrecorded(call: CallRef<'_>) -> &'static str {
    if !call.session.records.has(Fact::Requests) {
        "This store is too old to hold receipts of what a call was sent; \
         replay the turn instead, or upgrade Stella to have new calls recorded."
    } else if call.call.cut {
        "Stella keeps no receipt of a call that was cut short; try the next call, which repeated it."
    } else if call.turn.trigger == Trigger::Housekeeping {
        "Stella keeps no receipt of its own housekeeping calls; try a call of a session's turn."
    } else {
        "Stella kept no receipt of this call; try another call of the turn."
    }
}

/// The call to rebuild.
struct Request<'a> {
    execution: i64,
    /// The sequence numbers of the usage events of the call before, and of this one.
    after: i64,
    seq: i64,
    receipt: &'a Receipt,
    delegated: bool,
}

impl Request<'_> {
    /// `executions` ends with the call's own. `known` holds proved blocks, before and after.
    fn rebuild(
        &self,
        store: &Transaction<'_>,
        executions: &mut [Execution],
        known: &mut HashMap<String, Block>,
    ) -> Context {
        let manifest =
            receipts::manifest(store, [self.execution, self.after, self.seq], self.receipt);
        if manifest.is_empty() {
            return Context::unknown(
                "The call has a receipt, but its list of blocks is lost; try another call of the turn.",
            );
        }
        // A sub-agent's conversation starts within its execution.
        let first = if self.delegated { executions.len().saturating_sub(1) } else { 0 };
        let executions = &mut executions[first..];
        let era = store.search(&tables::ERA, &[self.execution.into()], |[era]| era.int::<i64>());
        let rewrites_recorded = era == Some(1);

        let mut blocks = self.blocks(store, &manifest, std::mem::take(known));
        resolve(store, executions, &manifest, &mut blocks);
        self.fall_back_on_call_ids(store, executions, &manifest, &mut blocks, rewrites_recorded);
        let context = assemble(&manifest, &blocks, rewrites_recorded);
        blocks.retain(|_, block| block.proved);
        *known = blocks;
        context
    }

    fn blocks(
        &self,
        store: &Transaction<'_>,
        manifest: &[Entry],
        mut known: HashMap<String, Block>,
    ) -> HashMap<String, Block> {
        let mut blocks = HashMap::new();
        let mut registered = None;
        for Entry { block_id: id, call_id, .. } in manifest {
            if blocks.contains_key(id) {
                continue;
            }
            // Where the manifest names no call, a result takes the id in this execution's row.
            let kept =
                known.remove(id).filter(|block| call_id.is_some() || block.call_id.is_none());
            let block = kept.or_else(|| Block::read(store, self.execution, id)).or_else(|| {
                registered
                    .get_or_insert_with(|| Block::from_events(store, self.execution))
                    .remove(id)
            });
            blocks.extend(block.map(|block| (id.clone(), block)));
        }
        blocks
    }

    /// Gives a tool call or result that was not found the bytes recorded under its call id. A
    /// writer that logged no rewrites leaves nothing better. With any other writer the record has
    /// been altered, and is shown only if the id cannot be another call's.
    fn fall_back_on_call_ids(
        &self,
        store: &Transaction<'_>,
        executions: &[Execution],
        manifest: &[Entry],
        blocks: &mut HashMap<String, Block>,
        rewrites_recorded: bool,
    ) {
        if blocks.values().all(|block| block.content.is_some()) {
            return;
        }
        let keyed = manifest.iter().filter_map(|entry| {
            let block = blocks.get(&entry.block_id)?;
            let call_id = entry.call_id.as_ref().or(block.call_id.as_ref())?;
            Some((&entry.block_id, (Holder::of_block(&block.kind)?, call_id.clone())))
        });
        let keyed: Vec<_> = keyed.collect();
        let mut uses: HashMap<&(Holder, String), usize> = HashMap::new();
        keyed.iter().for_each(|(_, key)| *uses.entry(key).or_default() += 1);
        for (id, key) in keyed.iter().filter(|(_, key)| !rewrites_recorded || uses[key] == 1) {
            if let Some(block) = blocks.get_mut(*id).filter(|block| block.content.is_none()) {
                block.content = preimages::by_call_id(store, executions, self.seq, (key.0, &key.1));
            }
        }
    }
}

/// Finds, by digest, the bytes of the blocks that have none.
fn resolve(
    store: &Transaction<'_>,
    executions: &mut [Execution],
    manifest: &[Entry],
    blocks: &mut HashMap<String, Block>,
) {
    let mut wanted = Wanted::default();
    for entry in manifest {
        if let Some(block) = blocks.get(&entry.block_id).filter(|block| block.content.is_none())
            && let Some(holder) = Holder::of_block(&block.kind)
        {
            let call_ids =
                [&entry.call_id, &block.call_id].into_iter().filter_map(Option::as_deref);
            wanted.add(holder, &block.content_digest, call_ids);
        }
    }
    preimages::find(store, executions, &mut wanted);
    for block in blocks.values_mut().filter(|block| block.content.is_none()) {
        block.content = wanted.found(&block.content_digest).cloned();
        block.proved = block.content.is_some();
    }
}

fn assemble(
    manifest: &[Entry],
    blocks: &HashMap<String, Block>,
    rewrites_recorded: bool,
) -> Context {
    let mut context = Context {
        system_recorded: true,
        rewrites_recorded: Some(rewrites_recorded),
        ..Context::default()
    };
    let mut current = None;
    for Entry { block_id: id, message_index, call_id } in manifest {
        let block = blocks.get(id);
        let role = block.map_or(Role::User, Block::role);
        // The oldest receipts do not number their messages, and a change of role stands in.
        let place = (*message_index, message_index.is_none().then_some(role));
        if current.replace(place) != Some(place) {
            context.messages.push(Message::new(role, ""));
        }
        let Some(message) = context.messages.last_mut() else { continue };
        match block {
            Some(block) => block.write(id, call_id.as_deref(), message),
            None => message.push_placeholder(&format!("block {id} is not in the records")),
        }
        match block.filter(|block| block.content.is_some()) {
            Some(block) if block.proved => {}
            Some(_) => context.digest_mismatches.push(id.clone()),
            None => context.unresolved.push(id.clone()),
        }
    }
    let unnumbered = manifest.iter().any(|entry| entry.message_index.is_none());
    context.notes = doubts(&context, rewrites_recorded, unnumbered);
    context.fidelity =
        if context.notes.is_empty() { Fidelity::Exact } else { Fidelity::Approximate };
    context
}

/// What keeps a context from being exact, a sentence each.
fn doubts(context: &Context, rewrites_recorded: bool, unnumbered: bool) -> Vec<String> {
    let blocks = |count| if count == 1 { "1 block".to_owned() } else { format!("{count} blocks") };
    let mut notes = Vec::new();
    if !context.unresolved.is_empty() {
        let count = blocks(context.unresolved.len());
        notes.push(format!("The records lack the text of {count}; a placeholder marks each gap."));
    }
    if !context.digest_mismatches.is_empty() {
        let count = blocks(context.digest_mismatches.len());
        let cause = match rewrites_recorded {
            true => "the store was altered or is damaged",
            false => "this Stella did not record how compaction rewrote tool results",
        };
        notes.push(format!("The text shown for {count} is not what was sent: {cause}."));
    }
    if unnumbered {
        notes.push(
            "The receipt does not say where one message ends and the next begins.".to_owned(),
        );
    }
    notes
}
