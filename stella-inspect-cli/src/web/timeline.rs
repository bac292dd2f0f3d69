//! How did a session's context grow, call by call?

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{Call, Depth, EventKind};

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
        let (mut rows, mut compacted) = (Vec::new(), false);
        for turn in &session.turns {
            for event in turn.own_events() {
                let is_own = event.actor.is_none();
                compacted |= is_own && matches!(event.kind, EventKind::Compaction(_));
                if let Some(call @ Call { usage: Some(usage), .. }) = event.call() {
                    let main = is_own && call.role == Call::WORKER;
                    rows.push(Point {
                        address: Address::call(&session.id, turn.number, call.number),
                        input_tokens: usage.input_tokens,
                        cache_read_tokens: usage.cache_read_tokens,
                        main,
                        compacted: main && std::mem::take(&mut compacted),
                    });
                }
            }
        }
        Ok(Timeline { rows })
    }
}
