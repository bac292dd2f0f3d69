//! One request to a model.

use std::hash::BuildHasher;
use std::num::NonZeroU64;
use std::ops::AddAssign;

use serde::Serialize;

use super::{Credits, Event, Session, Turn};
use crate::Address;

/// One request to a model. A cut or interrupted reply is a call; a failed HTTP attempt is not.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// Its place among its turn's calls, from 1. It is 0 outside any turn.
    pub number: u32,
    /// What it was for: [`WORKER`](Self::WORKER), [`COMPACTION`](Self::COMPACTION), or another
    /// word of the agent's. Baselines stay within one role.
    pub role: String,
    /// Who served it.
    pub provider: Option<String>,
    /// The model, as recorded.
    pub model: Option<String>,
    /// The provider's id of the reply. A relay can give many replies one id, so tell calls apart
    /// by their [identity](Self::identity).
    pub response_id: Option<String>,
    /// Differs between calls that share a response id, and is the same in every copy of one. It is
    /// part of the keys that exports store, so a reader must work it out alike in every release.
    #[serde(skip)]
    pub(crate) discriminator: u32,
    /// Its token counts, if they were recorded.
    pub usage: Option<Usage>,
    /// Its cost, if the agent recorded one.
    pub cost_usd: Option<f64>,
    /// What it cost in the agent's own credits, if that is how the agent charges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credits: Option<Credits>,
    /// The service tier, if it is not the standard one and so has prices of its own.
    pub tier: Option<String>,
    /// Where it was asked to run, such as `us`, if that was not left to the provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Box<str>>,
    /// How many web searches the provider ran for it, and bills apart from its tokens.
    #[serde(skip_serializing_if = "is_zero")]
    pub web_searches: u32,
    /// Why the cache missed, if the provider said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_miss_reason: Option<CacheMissReason>,
    /// How long it took.
    pub duration_ms: Option<u64>,
    /// How many failed attempts came before it, if that is recorded with its usage. Totals read
    /// this at [`Depth::Totals`](super::Depth::Totals), which has no retry events.
    pub retries: Option<u32>,
    /// Why the model stopped, in the provider's word.
    pub finish_reason: Option<String>,
    /// Whether the reply was cut or interrupted before its end.
    pub cut: bool,
    /// Whether [`usage`](Self::usage) was written before the reply ended, which makes its output
    /// count a lower bound.
    pub output_is_partial: bool,
    /// Whether [`usage`](Self::usage) is the sum of several calls that are not recorded one by
    /// one. It counts in totals, but is not the size of any one prompt.
    pub is_aggregate: bool,
    /// The size of the context at about this call, where the agent records that in place of
    /// [`usage`](Self::usage). It is not what was spent, and is in no total.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<NonZeroU64>,
    /// The most tokens that the model takes.
    pub context_window: Option<NonZeroU64>,
    /// Whether the records say anything of what it was sent. Settled by
    /// [`SessionRef::open`](crate::SessionRef::open).
    pub has_context: bool,
    /// Stella's coordinates of it. Settled by [`SessionRef::open`](crate::SessionRef::open).
    pub receipt: Option<Box<Receipt>>,
}

impl Call {
    /// The role of a call that does the work of a turn, a sub-agent's included.
    pub const WORKER: &str = "worker";
    /// The role of a call that summarises the context to make room.
    pub const COMPACTION: &str = "summarization";

    /// A call in this role, of which nothing more is known yet.
    pub fn new(role: &str) -> Self {
        Self { role: role.to_owned(), ..Self::default() }
    }

    /// A hash that every copy of this call has, and no other call of its agent. `None` if it has no
    /// [response id](Self::response_id). It is not the same from one build to the next.
    pub fn identity(&self) -> Option<u64> {
        let id = self.response_id.as_ref().filter(|id| !id.is_empty())?;
        Some(foldhash::quality::FixedState::default().hash_one((id, self.discriminator)))
    }

    /// The [identity](Self::identity) as a text, which is the same in every build and release.
    pub fn lasting_identity(&self) -> Option<String> {
        let id = self.response_id.as_ref().filter(|id| !id.is_empty())?;
        Some(format!("{id}/{}", self.discriminator))
    }

    /// Its usage, if that is of one prompt and not a [sum](Self::is_aggregate).
    pub fn prompt_usage(&self) -> Option<Usage> {
        self.usage.filter(|_| !self.is_aggregate)
    }

    /// How full the context was: the size of its prompt, or what the agent
    /// [records in its place](Self::context_tokens).
    pub fn context_size(&self) -> Option<u64> {
        let sent = self.prompt_usage().map(|usage| usage.input_tokens);
        sent.filter(|&size| size > 0).or(self.context_tokens.map(u64::from))
    }
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// A provider's reason for not reading a prompt from its cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CacheMissReason {
    /// The model differs from the last call's.
    ModelChanged,
    /// The system prompt differs.
    SystemChanged,
    /// The tools on offer differ.
    ToolsChanged,
    /// An earlier message differs.
    MessagesChanged,
    /// The provider no longer held the last call's prompt.
    Expired,
}

/// Token counts, with one meaning for every agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input_tokens: u64,
    /// The part of the input that was read from the cache.
    pub cache_read_tokens: u64,
    /// The part of the input that was written to the cache.
    pub cache_write_tokens: u64,
    /// The part of the cache writes that is kept for an hour, and costs more.
    pub cache_write_1h_tokens: u64,
    /// The reply, reasoning included.
    pub output_tokens: u64,
}

impl Usage {
    /// The input that was neither read from the cache nor written to it.
    pub fn uncached_tokens(&self) -> u64 {
        let cached = self.cache_read_tokens.saturating_add(self.cache_write_tokens);
        self.input_tokens.saturating_sub(cached)
    }
}

impl AddAssign for Usage {
    /// Saturates, since a damaged record can hold any count.
    fn add_assign(&mut self, other: Self) {
        for (sum, more) in [
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.cache_read_tokens, other.cache_read_tokens),
            (&mut self.cache_write_tokens, other.cache_write_tokens),
            (&mut self.cache_write_1h_tokens, other.cache_write_1h_tokens),
            (&mut self.output_tokens, other.output_tokens),
        ] {
            *sum = sum.saturating_add(more);
        }
    }
}

/// Where Stella files a call within an execution.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// The engine run within the execution; 0 except in goal mode.
    pub turn_instance: u32,
    /// The step within that run, from 0.
    pub step: u32,
    /// 0 for the step's main call, and higher for the calls that serve it.
    pub call_seq: u32,
    /// Stella's estimate of the prompt's size.
    pub estimated_input_tokens: Option<u64>,
    /// The compiled frame that the call was built from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiled_frame_id: Option<String>,
    /// That frame's hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame_hash: Option<String>,
}

/// A call together with where it stands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CallRef<'a> {
    /// Its session.
    pub session: &'a Session,
    /// Its turn.
    pub turn: &'a Turn,
    /// Its event, which has its time, origin and actor.
    pub event: &'a Event,
    /// The call itself.
    pub call: &'a Call,
}

impl CallRef<'_> {
    /// Its `SESSION:TURN:CALL` address.
    pub fn address(&self) -> Address {
        Address::call(&self.session.id, self.turn.number, self.call.number)
    }
}
