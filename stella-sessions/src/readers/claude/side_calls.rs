//! Calls that the program makes for itself, such as to compact, and files apart from the rest.

use std::collections::HashMap;

use jiff::Timestamp;

use super::key::{Key, KeySet};
use super::record::Record;
use super::usage::WireUsage;
use crate::model::{Call, Event, EventKind, Origin};
use crate::records::elapsed_ms;

/// Where under a session's `subagents` folder they are.
pub(super) const FILE_NAME: &str = "calls.jsonl.record";

/// Each call is a chain of lines: what was `sent`, the prompt, and what `came`.
#[derive(Debug, Default)]
pub(super) struct SideCalls {
    /// The calls that have no answer yet, by the latest line of each.
    open: HashMap<Option<Key>, Sent>,
    latest: Option<Key>,
    requests: KeySet,
    pub events: Vec<Event>,
}

#[derive(Debug)]
struct Sent {
    model: Option<String>,
    at: Option<Timestamp>,
    origin: Origin,
}

impl SideCalls {
    pub fn take(&mut self, record: &Record<'_>, origin: Origin) {
        let (sent, came) = (record.attachment.get("sent"), record.attachment.get("came"));
        let call = if sent.is_present() {
            Some(Sent { model: sent.get("model").string(), at: record.at, origin: origin.clone() })
        } else {
            self.open.remove(&Key::of(record.parent)).or_else(|| self.open.remove(&self.latest))
        };
        if !came.is_present() {
            self.latest = Key::of(record.uuid);
            return self.open.extend(call.map(|call| (self.latest, call)));
        }
        let is_new = Key::of(came.get("requestId")).is_none_or(|id| self.requests.insert(id));
        let Some(usage) = WireUsage::of(came.get("usage")).filter(|_| is_new) else { return };
        let role = match record.attachment.get("source").string() {
            Some(source) if source != "compact" => source,
            _ => Call::COMPACTION.into(),
        };
        let duration_ms = call.as_ref().and_then(|sent| elapsed_ms(sent.at, record.at));
        let Sent { model, at, origin } =
            call.unwrap_or(Sent { model: None, at: record.at, origin });
        let (finish_reason, cut) =
            (came.get("stop_reason").string(), came.get("isAborted").is_true());
        let mut call = Call { role, model, duration_ms, finish_reason, cut, ..Call::default() };
        usage.bill(&mut call);
        self.events.push(Event::new(at, origin, EventKind::Call(Box::new(call))));
    }
}
