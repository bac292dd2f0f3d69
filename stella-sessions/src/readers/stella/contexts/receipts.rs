//! Which receipt and manifest belong to which call.
//!
//! A sub-agent shares its parent's coordinates, so their rows in the receipt tables replace each
//! other. The manifest events survive, each just before its call's usage event, but they are long.
//! So the tables are used where they plainly fit the calls, and the events everywhere else.

use std::collections::HashMap;

use serde::Deserialize;

use super::super::payload::Payload;
use super::super::tables;
use crate::model::{Call, EventKind, Receipt, Turn};
use crate::reader::sqlite::Transaction;
use crate::records::json;

/// A call that ran to its end, and so can have a receipt.
pub(super) struct Slot<'a> {
    /// The sequence number of its usage event.
    pub seq: i64,
    /// That of the call before it. Its manifest event is between the two.
    after: i64,
    delegated: bool,
    call: &'a mut Call,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    turn_instance: u32,
    step: u32,
    call_seq: u32,
    role: Option<String>,
    estimated_input_tokens: Option<u64>,
    #[serde(deserialize_with = "json::lenient")]
    compiled_frame: Frame,
    compiled_frame_id: Option<String>,
    frame_hash: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Frame {
    compiled_frame_id: Option<String>,
    frame_hash: Option<String>,
}

/// One block of a manifest.
#[derive(Debug, Deserialize)]
pub(super) struct Entry {
    pub block_id: String,
    pub message_index: Option<i64>,
    pub call_id: Option<String>,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    turn_instance: u32,
    #[serde(default)]
    step: u32,
    #[serde(default)]
    call_seq: u32,
    blocks: Vec<Entry>,
}

/// Gives each call of an execution its receipt, if it has one.
pub(super) fn attach(store: &Transaction<'_>, execution: i64, turn: &mut Turn) {
    let mut slots = slots(turn);
    let mut rows = rows(store, execution);
    let mut calls_in_role: HashMap<&str, usize> = HashMap::new();
    for slot in &slots {
        *calls_in_role.entry(&slot.call.role).or_default() += 1;
    }
    let one_each =
        calls_in_role.iter().all(|(role, calls)| rows.get(*role).map(Vec::len) == Some(*calls));
    if one_each && !slots.iter().any(|slot| slot.delegated) {
        for slot in slots.iter_mut().rev() {
            slot.call.receipt = rows.get_mut(&slot.call.role).and_then(Vec::pop).map(Box::new);
        }
    } else {
        // Backwards, since a row belongs to the last call that had its coordinates.
        for slot in slots.iter_mut().rev() {
            let rows = rows.entry(slot.call.role.clone()).or_default();
            let receipt = match from_event(store, execution, slot) {
                Some(receipt) => {
                    rows.retain(|row| coordinates(row) != coordinates(&receipt));
                    Some(receipt)
                }
                None => by_step(store, execution, slot, rows),
            };
            slot.call.receipt = receipt.map(Box::new);
        }
    }
    for slot in slots {
        slot.call.has_context = slot.call.receipt.is_some();
    }
}

fn slots(turn: &mut Turn) -> Vec<Slot<'_>> {
    let mut after = -1;
    let slots =
        turn.events.iter_mut().filter_map(|event| match (&mut event.kind, event.origin.row) {
            (EventKind::Call(call), Some((_, seq))) if !call.cut => {
                let after = std::mem::replace(&mut after, seq);
                Some(Slot { seq, after, delegated: event.actor.is_some(), call })
            }
            _ => None,
        });
    slots.collect()
}

/// The rows of the receipt table, in order within each role.
fn rows(store: &Transaction<'_>, execution: i64) -> HashMap<String, Vec<Receipt>> {
    let mut rows: HashMap<String, Vec<Receipt>> = HashMap::new();
    store.each(
        &tables::RECEIPTS,
        &[execution.into()],
        |[instance, step, call_seq, role, estimate, frame, hash]| {
            rows.entry(role.string().unwrap_or_else(|| Call::WORKER.to_owned())).or_default().push(
                Receipt {
                    turn_instance: instance.int().unwrap_or(0),
                    step: step.int().unwrap_or(0),
                    call_seq: call_seq.int().unwrap_or(0),
                    estimated_input_tokens: estimate.int(),
                    compiled_frame_id: frame.string(),
                    frame_hash: hash.string(),
                },
            );
        },
    );
    rows.values_mut().for_each(|receipts| receipts.sort_by_key(coordinates));
    rows
}

fn coordinates(receipt: &Receipt) -> (u32, u32, u32) {
    (receipt.turn_instance, receipt.step, receipt.call_seq)
}

/// What `read` makes of the last manifest event between two sequence numbers that it accepts.
fn search_manifests<T>(
    store: &Transaction<'_>,
    [execution, after, before]: [i64; 3],
    read: impl Fn(&[u8]) -> Option<T>,
) -> Option<T> {
    store.search(
        &tables::EVENTS_BACKWARDS,
        &[execution.into(), after.into(), before.into()],
        |[seq, name]| {
            (name.text() == "step_manifest").then_some(())?;
            store.search(
                &tables::PAYLOAD,
                &[execution.into(), seq.int::<i64>()?.into()],
                |[payload]| read(payload.bytes()?),
            )
        },
    )
}

fn from_event(store: &Transaction<'_>, execution: i64, slot: &Slot<'_>) -> Option<Receipt> {
    search_manifests(store, [execution, slot.after, slot.seq], |payload| {
        let header: Header = json::parse_owned(payload).ok()?;
        header.role.is_none_or(|role| role == slot.call.role).then_some(Receipt {
            turn_instance: header.turn_instance,
            step: header.step,
            call_seq: header.call_seq,
            estimated_input_tokens: header.estimated_input_tokens,
            compiled_frame_id: header.compiled_frame.compiled_frame_id.or(header.compiled_frame_id),
            frame_hash: header.compiled_frame.frame_hash.or(header.frame_hash),
        })
    })
}

/// Takes the last of `rows` that has the step which the call's usage event names.
fn by_step(
    store: &Transaction<'_>,
    execution: i64,
    slot: &Slot<'_>,
    rows: &mut Vec<Receipt>,
) -> Option<Receipt> {
    let step: u32 =
        store.search(&tables::PAYLOAD, &[execution.into(), slot.seq.into()], |[payload]| {
            json::parse::<Payload<'_>>(payload.bytes()?, &mut Vec::new()).ok()?.step.get()
        })?;
    let position = rows.iter().rposition(|row| row.step == step)?;
    Some(rows.remove(position))
}

/// The blocks that the call with this receipt was sent. Its usage event is at `seq`, and that of
/// the call before it at `after`.
pub(super) fn manifest(
    store: &Transaction<'_>,
    [execution, after, seq]: [i64; 3],
    receipt: &Receipt,
) -> Vec<Entry> {
    let from_event = search_manifests(store, [execution, after, seq], |payload| {
        let Manifest { turn_instance, step, call_seq, blocks } = json::parse_owned(payload).ok()?;
        ((turn_instance, step, call_seq) == coordinates(receipt)).then_some(blocks)
    });
    from_event.unwrap_or_else(|| {
        let key = [execution, receipt.turn_instance.into(), receipt.step.into()];
        let (mut entries, mut next) = (Vec::new(), 0);
        store.each(
            &tables::MANIFEST,
            &key.map(Into::into),
            |[call_seq, ordinal, block, message, call_id]| {
                if call_seq.int().unwrap_or(0) != receipt.call_seq {
                    return;
                }
                let ordinal: i64 = ordinal.int().unwrap_or(next);
                // A row that is lost is a block that cannot be found, and so a gap.
                if ordinal > next {
                    let block_id = format!("ordinal-{next}");
                    entries.push(Entry { block_id, message_index: None, call_id: None });
                }
                next = ordinal.saturating_add(1);
                let block_id = block.text().into_owned();
                entries.push(Entry {
                    block_id,
                    message_index: message.int(),
                    call_id: call_id.string(),
                });
            },
        );
        entries
    })
}
