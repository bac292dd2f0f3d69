//! How did a session's context grow, call by call?

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Call, CallRef, Compaction, Depth, EventKind, Session};

use crate::error::Result;
use crate::query::{Query, Request};

/// The size of the context at each of a session's calls, and where it was compacted.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
pub struct TimelineQuery {
    pub target: String,
}

#[derive(Debug, Serialize)]
pub struct Timeline {
    /// The calls that have recorded usage, in order. Inherited ones are left out.
    pub rows: Vec<Point>,
}

#[derive(Debug, Serialize)]
pub struct Point {
    pub address: Address,
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    /// Whether it is of the conversation itself, rather than a sub-agent's or a summariser's.
    pub main: bool,
    /// Whether the context was compacted since the conversation's call before.
    pub compacted: bool,
}

impl Query for TimelineQuery {
    type Answer = Timeline;

    fn answer(&self, request: &Request<'_>) -> Result<Timeline> {
        let session = request.read(request.locate(&self.target)?.found, Depth::Outline);
        let point = |(at, compaction): (CallRef<'_>, Option<&Compaction>)| {
            let usage = at.call.usage.filter(|_| !at.event.inherited)?;
            let main = at.event.actor.is_none() && at.call.role == Call::WORKER;
            Some(Point {
                address: at.address(),
                input_tokens: usage.input_tokens,
                cache_read_tokens: usage.cache_read_tokens,
                main,
                compacted: main && compaction.is_some(),
            })
        };
        Ok(Timeline { rows: calls_with_compactions(&session).filter_map(point).collect() })
    }
}

/// Each call, with the compaction that its conversation had since its last call with a usage.
pub fn calls_with_compactions(
    session: &Session,
) -> impl Iterator<Item = (CallRef<'_>, Option<&Compaction>)> {
    let (mut calls, mut latest) = (session.calls(), HashMap::new());
    session.turns.iter().flat_map(|turn| &turn.events).filter_map(move |event| {
        if let EventKind::Compaction(compaction) = &event.kind {
            latest.insert(&event.actor, &**compaction);
        }
        let call = event.call()?;
        let compaction = match (call.role == Call::WORKER, call.usage) {
            (true, Some(_)) => latest.remove(&event.actor),
            (true, None) => latest.get(&event.actor).copied(),
            (false, _) => None,
        };
        Some((calls.next()?, compaction))
    })
}
