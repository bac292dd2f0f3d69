//! Calls that paid again for a prefix which the call before them had sent.
//!
//! Finding a [`Loss`] takes only the recorded usage. [Explaining](Loss::explain) one rebuilds two
//! contexts, so the work follows the misses and not the calls.
//!
//! ```
//! use stella_sessions::SessionRef;
//! use stella_sessions::model::Depth;
//! use stella_tendencies::Prices;
//! use stella_tendencies::cache::{Loss, Options};
//!
//! fn print_misses(found: &SessionRef) {
//!     let (session, mut contexts) = found.open(Depth::Outline);
//!     let (prices, options) = (Prices::embedded(), Options::default());
//!     for loss in Loss::in_session(&session).filter(|loss| loss.is_miss(&options)) {
//!         let miss = loss.explain(&mut *contexts, &prices, &options);
//!         println!("{}: {} tokens, {}", miss.address, miss.lost_tokens, miss.cause.as_str());
//!     }
//! }
//! ```

mod change;
mod compare;

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use stella_sessions::context::Contexts;
use stella_sessions::model::{CallRef, EventKind, Fidelity, History, Session, Trigger, Usage};
use stella_sessions::{Address, Problem};

use crate::prompt::prompt_usage;
use crate::{Prices, Usd};
pub use change::{Change, ChangedLine, Section};
use compare::Comparison;

/// The thresholds of the diagnosis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The fewest lost tokens that are a miss. Caches work in blocks, so fewer are rounding.
    pub min_lost: u64,
    /// How long an unused prefix is taken to stay cached. One that was written to the one-hour
    /// cache stays at least that long.
    pub expiry: SignedDuration,
}

impl Default for Options {
    /// 256 tokens and five minutes.
    fn default() -> Self {
        Self { min_lost: 256, expiry: SignedDuration::from_mins(5) }
    }
}

/// Why a call missed the cache. Of those that apply, the first is its cause.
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
    /// The previous call was longer ago than the [expiry](Options::expiry).
    Expired,
    /// The records prove that the tools, the system prompt and the messages were the same.
    PrefixUnchanged,
    /// The records show no change, but do not hold enough to prove that there was none.
    NotRecorded,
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
        }
    }
}

/// A call, the one before it, and how much of what they could share was not read from the cache.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Loss<'a> {
    /// The call.
    pub at: CallRef<'a>,
    /// The nearest of its [predecessors](CallRef::predecessors) whose usage is recorded.
    pub previous: CallRef<'a>,
    /// The smaller of the two calls' inputs, less this call's cache read.
    pub lost_tokens: u64,
    usage: Usage,
}

/// A call that missed the cache, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Miss {
    /// The call.
    pub address: Address,
    /// When it was recorded.
    pub at: Option<Timestamp>,
    /// The first cause that applies.
    pub cause: Cause,
    /// The later causes that apply too, and would have lost tokens without the first.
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

impl<'a> Loss<'a> {
    /// The loss of each call of `session` that could have read from the cache, most often 0.
    ///
    /// The first call of a session, a fork or a sub-agent has none, nor has housekeeping.
    pub fn in_session(session: &'a Session) -> impl Iterator<Item = Self> {
        // Looking for the predecessor of a first call would walk the whole session.
        let mut begun = HashSet::new();
        let follows_one = move |at: &CallRef<'a>| !begun.insert((&at.event.actor, &at.call.role));
        session.calls().filter(follows_one).filter_map(Self::of)
    }

    fn of(at: CallRef<'a>) -> Option<Self> {
        if at.event.inherited || at.turn.trigger == Trigger::Housekeeping {
            return None;
        }
        let usage = prompt_usage(at.call)?;
        let has_prompt = |call: &CallRef<'_>| call.call.usage.is_some_and(|u| u.input_tokens > 0);
        let previous = at.predecessors().find(has_prompt).filter(|call| !call.event.inherited)?;
        let shared = usage.input_tokens.min(prompt_usage(previous.call)?.input_tokens);
        let lost_tokens = shared.saturating_sub(usage.cache_read_tokens);
        Some(Self { at, previous, lost_tokens, usage })
    }

    /// Whether enough was lost to be more than rounding.
    pub fn is_miss(&self, options: &Options) -> bool {
        self.lost_tokens >= options.min_lost.max(1)
    }

    /// Finds the cause. The session must have been opened with `contexts`, and deeper than
    /// `Depth::Totals`, which has no compactions.
    pub fn explain(&self, contexts: &mut dyn Contexts, prices: &Prices, options: &Options) -> Miss {
        let (call, previous) = (self.at.call, self.previous.call);
        let (before, after) = (contexts.rebuild(self.previous), contexts.rebuild(self.at));
        let compacted = self.follows_compaction();
        let comparison = Comparison::of(&before, &after, compacted);
        let times = self.at.event.at.zip(self.previous.event.at);
        let idle = times.map(|(at, previous)| at.duration_since(previous));
        let models = call.model.as_ref().zip(previous.model.as_ref());
        let tests = [
            (Cause::ModelChanged, models.is_some_and(|(now, then)| now != then)),
            (Cause::ToolsChanged, comparison.changed(Section::Tools)),
            (Cause::SystemChanged, comparison.changed(Section::System)),
            (Cause::Compaction, compacted && !comparison.proves_same(Section::Messages)),
            (Cause::MessageChanged, !compacted && comparison.changed(Section::Messages)),
            (Cause::Expired, idle.is_some_and(|idle| self.has_expired(idle, options))),
        ];
        let mut causes = tests.into_iter().filter_map(|(cause, applies)| applies.then_some(cause));
        let proved = models.is_some() && Section::ALL.iter().all(|&s| comparison.proves_same(s));
        let no_change = if proved { Cause::PrefixUnchanged } else { Cause::NotRecorded };
        Miss {
            address: self.at.address(),
            at: self.at.event.at,
            cause: causes.next().unwrap_or(no_change),
            also: causes.collect(),
            lost_tokens: self.lost_tokens,
            cost_usd: prices.rates(call).map(|rates| rates.premium(&self.usage, self.lost_tokens)),
            input_tokens: self.usage.input_tokens,
            cache_read_tokens: self.usage.cache_read_tokens,
            model: call.model.clone(),
            previous: self.previous.address(),
            previous_model: previous.model.clone(),
            idle_seconds: idle.and_then(|idle| idle.as_secs().try_into().ok()),
            fidelity: comparison.fidelity,
            not_recorded: comparison.not_recorded(),
            first_change: comparison.first_change(),
            problems: [before.problems, after.problems].concat(),
        }
    }

    /// Whether this call's actor compacted its context since the previous call.
    fn follows_compaction(&self) -> bool {
        let Self { at, previous, .. } = *self;
        let between = (previous.turn.number..=at.turn.number).filter_map(|n| at.session.turn(n));
        let on_branch = between.filter(|turn| {
            let dead = turn.history == History::Abandoned && at.turn.history != turn.history;
            let is_end = [previous.turn.number, at.turn.number].contains(&turn.number);
            is_end || !dead && turn.trigger != Trigger::Lane
        });
        on_branch
            .flat_map(|turn| &turn.events)
            .skip_while(|event| !std::ptr::eq(*event, previous.event))
            .take_while(|event| !std::ptr::eq(*event, at.event))
            .any(|e| e.actor == at.event.actor && matches!(e.kind, EventKind::Compaction(_)))
    }

    fn has_expired(&self, idle: SignedDuration, options: &Options) -> bool {
        let was_written_for_an_hour = || {
            let mut earlier = self.at.predecessors().filter_map(|earlier| earlier.call.usage);
            let last_write = earlier.find(|usage| usage.cache_write_tokens > 0);
            last_write.is_some_and(|usage| usage.cache_write_1h_tokens >= usage.cache_write_tokens)
        };
        idle > options.expiry
            && (idle > SignedDuration::from_hours(1) || !was_written_for_an_hour())
    }
}
