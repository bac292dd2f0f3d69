//! An agent's own account of its work, where it keeps one beside the events.
//!
//! A report can say more than the events, which may be lost, or disagree with them. It is never
//! added to them: totals of usage come from [calls](super::Call) alone.

use std::path::PathBuf;

use super::{Checkout, Usage};

/// Token counts as an agent wrote them: disjoint, and each one possibly absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReportedTokens {
    /// The input that was neither read from the cache nor written to it.
    pub uncached: Option<u64>,
    /// The input that was read from the cache.
    pub cache_read: Option<u64>,
    /// The input that was written to the cache.
    pub cache_write: Option<u64>,
    /// The reply.
    pub output: Option<u64>,
}

impl ReportedTokens {
    /// Whether all four counts are there.
    pub fn is_complete(&self) -> bool {
        self.counts().iter().all(Option::is_some)
    }

    /// The same counts with an absent one as 0, unless all are absent.
    pub fn usage(&self) -> Option<Usage> {
        let [uncached, read, write, output] = self.counts().map(Option::unwrap_or_default);
        self.counts().iter().any(Option::is_some).then(|| Usage {
            input_tokens: uncached.saturating_add(read).saturating_add(write),
            cache_read_tokens: read,
            cache_write_tokens: write,
            output_tokens: output,
            ..Usage::default()
        })
    }

    fn counts(&self) -> [Option<u64>; 4] {
        [self.uncached, self.cache_read, self.cache_write, self.output]
    }
}

impl From<Usage> for ReportedTokens {
    fn from(usage: Usage) -> Self {
        Self {
            uncached: Some(usage.uncached_tokens()),
            cache_read: Some(usage.cache_read_tokens),
            cache_write: Some(usage.cache_write_tokens),
            output: Some(usage.output_tokens),
        }
    }
}

/// What an agent wrote about a turn when it ended. Sub-agents are no part of its figures.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TurnReport {
    /// The agent's number of the turn, which a second attempt repeats.
    pub turn: Option<u32>,
    /// The agent's id of this attempt.
    pub run: Option<String>,
    /// The tokens that it used.
    pub tokens: ReportedTokens,
    /// How many calls it made.
    pub calls: Option<u64>,
    /// How its tool calls ended.
    pub tools: ToolCounts,
    /// How many tools were on offer.
    pub tools_offered: Option<u64>,
    /// How many different tools it used.
    pub tools_used: Option<u64>,
    /// How long it took.
    pub duration_ms: Option<u64>,
    /// The wait for the first token.
    pub first_token_ms: Option<u64>,
    /// The time spent on calls.
    pub model_ms: Option<u64>,
    /// The time spent in tools.
    pub tool_ms: Option<u64>,
    /// The time spent assembling the prompt.
    pub assembly_ms: Option<u64>,
    /// The time spent searching the agent's memory.
    pub recall_ms: Option<u64>,
    /// How hard the context pressed on its budget, from 0 to 1.
    pub budget_pressure: Option<f64>,
    /// The state of the repository.
    pub checkout: Checkout,
    /// The topic that the agent filed it under.
    pub topic: Option<String>,
    /// Whether the agent learnt nothing from it for want of a topic.
    pub unlearnt: Option<bool>,
}

/// How a turn's tool calls ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCounts {
    /// Those that succeeded.
    pub ok: u64,
    /// Those that failed or were refused.
    pub failed: u64,
    /// Those among the successes that did no new work, such as one answered from a cache.
    pub idle: u64,
    /// Those that entered a skill which was already loaded.
    pub skill_reentries: u64,
    /// Those refused because their skill was entered too often.
    pub skill_lockouts: u64,
}

/// Where an agent filed an event, and what more it said of it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct EventReport {
    /// The agent's number of the turn.
    pub turn: Option<u32>,
    /// The step of the agent's loop, from 0.
    pub step: Option<u32>,
    /// The call within the turn, by the agent's count from 0.
    pub round: Option<u32>,
    /// The run that wrote it. For the start of a sub-agent, that is its parent.
    pub run: Option<String>,
    /// The turn by that run's own count.
    pub run_turn: Option<u32>,
    /// Whether its turn's [report](TurnReport) leaves it out.
    pub unclaimed: bool,
    /// What sort of event it is.
    pub detail: ReportDetail,
}

/// What an agent said of one sort of event.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum ReportDetail {
    /// Nothing.
    #[default]
    None,
    /// Of a call.
    Call {
        /// The part of the agent that made it.
        source: Option<String>,
        /// Its tokens.
        tokens: ReportedTokens,
        /// How many tool calls its reply asked for.
        tools_requested: Option<u64>,
    },
    /// Of a tool call.
    Tool {
        /// The batch that it was run in.
        batch: Option<String>,
        /// Whether that batch ran in parallel.
        parallel: Option<bool>,
        /// The agent's category of its failure.
        category: Option<&'static str>,
    },
    /// Of a compaction.
    Compaction {
        /// How many turns it folded.
        turns: Option<u64>,
        /// How many facts it saved to memory.
        facts: Option<u64>,
        /// The [pressure](TurnReport::budget_pressure) that set it off.
        budget_pressure: Option<f64>,
    },
    /// JSON of no known shape, as recorded.
    Json(String),
}

/// How far a session's records cover its work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// How often a process took the session up.
    pub starts: u64,
    /// How often one closed it.
    pub ends: u64,
    /// The calls that are left out because their records contradict each other.
    pub conflicting_calls: u64,
    /// The events that the agent says it dropped before it could write them.
    pub dropped_events: u64,
    /// The files of other writers that were joined to the main one.
    pub joined: Vec<PathBuf>,
    /// Whether such a file is there and could not be read.
    pub join_failed: bool,
}
