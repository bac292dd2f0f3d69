//! Calls that paid again for a prefix which the call before them had sent.
//!
//! Finding a [`Loss`] takes only the recorded usage. [Explaining](Loss::explain) one rebuilds two
//! contexts, so the work follows the misses and not the calls.
//!
//! ```
//! use stella_sessions::SessionRef;
//! use stella_sessions::model::Depth;
//! use stella_tendencies::Prices;
//! use stella_tendencies::cache::{Loss, Options, explain_all};
//!
//! fn print_misses(found: &SessionRef) {
//!     let (session, mut contexts) = found.open(Depth::Actions);
//!     let (prices, options) = (Prices::embedded(), Options::default());
//!     let losses = Vec::from_iter(Loss::in_session(&session).filter(|it| it.is_miss(&options)));
//!     for miss in explain_all(&losses, &mut *contexts, &prices, &options) {
//!         println!("{}: {} tokens, {}", miss.address, miss.lost_tokens, miss.cause.as_str());
//!     }
//! }
//! ```

mod change;
mod compare;
mod explain;
mod loss;
mod sum;

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use stella_sessions::model::Fidelity;
use stella_sessions::{Address, Problem};

use crate::Usd;
pub use change::{Change, ChangedLine, Section};
pub use explain::explain_all;
pub use loss::Loss;
pub use sum::Sum;

/// The thresholds of the diagnosis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The fewest lost tokens that are a miss. Caches work in blocks, so fewer are rounding.
    pub min_lost: u64,
    /// A cache often lacks the last block of a prompt. Unless the provider gives a reason or the
    /// model changed, a loss of this many tokens is rounding
    /// if it is at most an eighth of what was read, or a fiftieth for a
    /// call that writes to the cache, whose provider caches more exactly.
    pub block_tokens: u64,
    /// How long an unused prefix is taken to stay cached. One that was written to the one-hour
    /// cache stays at least that long.
    pub expiry: SignedDuration,
}

impl Default for Options {
    /// 256 tokens, 2,048 tokens and five minutes.
    fn default() -> Self {
        Self { min_lost: 256, block_tokens: 2048, expiry: SignedDuration::from_mins(5) }
    }
}

/// Why a call missed the cache. The provider's own reason is its cause, or else the first of these
/// that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// It went to another model.
    ModelChanged,
    /// The tool definitions changed.
    ToolsChanged,
    /// The system prompt changed.
    SystemChanged,
    /// The context was compacted since the previous call.
    Compaction,
    /// A message that had been sent was changed or dropped.
    MessageChanged,
    /// The previous call was longer ago than the [expiry](Options::expiry), and at least half of
    /// the prefix was lost.
    Expired,
    /// The records prove that the tools, the system prompt and the messages were the same.
    PrefixUnchanged,
    /// The records show no change, but do not hold enough to prove that there was none.
    NotRecorded,
    /// The contexts were not compared: see [`explain_all`].
    NotCompared,
}

impl Cause {
    /// The word as it is serialised.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ModelChanged => "model_changed",
            Self::ToolsChanged => "tools_changed",
            Self::SystemChanged => "system_changed",
            Self::Compaction => "compaction",
            Self::MessageChanged => "message_changed",
            Self::Expired => "expired",
            Self::PrefixUnchanged => "prefix_unchanged",
            Self::NotRecorded => "not_recorded",
            Self::NotCompared => "not_compared",
        }
    }
}

/// A call that missed the cache, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Miss {
    /// The call.
    pub address: Address,
    /// When it was recorded.
    pub at: Option<Timestamp>,
    /// Its main cause.
    pub cause: Cause,
    /// Whether the provider stated that cause, rather than it being inferred from the records.
    pub cause_is_stated: bool,
    /// The other causes that apply too, and would have lost tokens without the first.
    pub also: Vec<Cause>,
    /// See [`Loss::lost_tokens`].
    pub lost_tokens: u64,
    /// What those tokens cost above reading them from the cache; `None` if the model is unpriced.
    pub cost_usd: Option<Usd>,
    /// The call's whole prompt.
    pub input_tokens: u64,
    /// The part of it that was read from the cache.
    pub cache_read_tokens: u64,
    /// The call's model.
    pub model: Option<String>,
    /// The call before it.
    pub previous: Address,
    /// That call's model.
    pub previous_model: Option<String>,
    /// The time between the two.
    pub idle_seconds: Option<u64>,
    /// Where what the previous call had sent first differs.
    pub first_change: Option<Change>,
    /// How far the two rebuilt contexts, and so any change between them, can be trusted.
    pub fidelity: Fidelity,
    /// The sections that could not be compared.
    pub not_recorded: Vec<Section>,
    /// What could not be read while rebuilding the contexts.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

impl Miss {
    /// What sorts misses the costliest first, then by the tokens lost, then the newest first.
    pub fn rank(&self) -> impl Ord + use<> {
        Reverse((self.cost_usd, self.lost_tokens, self.at))
    }
}
