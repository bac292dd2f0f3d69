//! What is there to say of one call, before its context?

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::{CallRef, Compaction, Depth};

use super::timeline::calls_with_compactions;
use crate::commands::cache::{self, CacheQuery};
use crate::commands::replay::CallRow;
use crate::error::Result;
use crate::query::{Coordinates, MarkRow, Query, Request};

/// A call's figures and neighbours, its cache miss, and the compaction before it.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
pub struct CallQuery {
    pub target: String,
}

#[derive(Debug, Serialize)]
pub struct CallFacts {
    #[serde(flatten)]
    pub row: CallRow,
    /// How many calls its turn has.
    pub turn_calls: usize,
    /// The calls beside it in the session, which can be in other turns.
    pub previous: Option<Address>,
    pub next: Option<Address>,
    /// The compaction since its conversation's call before. Its summary is only the start.
    pub compaction: Option<Compaction>,
    pub miss: Option<ExplainedMiss>,
    /// The marks on its session and within it.
    pub marks: Vec<MarkRow>,
}

/// A cache miss, with the words that `inspect cache` has for it.
#[derive(Debug, Serialize)]
pub struct ExplainedMiss {
    #[serde(flatten)]
    pub row: cache::Row,
    /// What happened since the previous call, as a clause.
    pub reasons: String,
    /// Where its first change is.
    pub place: Option<String>,
}

impl Query for CallQuery {
    type Answer = CallFacts;

    fn answer(&self, request: &Request<'_>) -> Result<CallFacts> {
        let (located, session, mut contexts) =
            request.open_call(Some(&self.target), Depth::Outline)?;
        let at = Coordinates::default().call(&located.select(&session)?, &mut *contexts)?;
        let is_before = |(other, _): &(CallRef<'_>, _)| !std::ptr::eq(other.call, at.call);
        let mut calls = calls_with_compactions(&session).peekable();
        let previous = std::iter::from_fn(|| calls.next_if(is_before)).last();
        let (compaction, next) = (calls.next().and_then(|(_, it)| it), calls.next());

        let misses = CacheQuery { target: Some(self.target.clone()), ..CacheQuery::default() };
        let mut misses = misses.answer(request)?.rows.into_iter();
        let explain = |row: cache::Row| ExplainedMiss {
            reasons: cache::reasons(&row.miss),
            place: row.miss.first_change.as_ref().map(cache::place),
            row,
        };
        Ok(CallFacts {
            row: CallRow::of(at, request.prices()),
            turn_calls: at.turn.calls().count(),
            previous: previous.map(|(call, _)| call.address()),
            next: next.map(|(call, _)| call.address()),
            compaction: compaction.cloned(),
            miss: misses.find(|row| row.miss.address == at.address()).map(explain),
            marks: request.marks_of(&session),
        })
    }
}
