//! The figures to read findings against.

use std::cmp::Reverse;

use serde::Serialize;
use stella_sessions::Address;
use stella_sessions::model::{EventKind, Fact, ToolCall, ToolKind, ToolOutcome};

use super::tool_trouble::{label, result_bytes};
use super::{Digest, Extent, sum};

const LARGEST_RESULTS: usize = 3;

/// The figures to read findings against, with the work of sub-agents included. What the records
/// cannot tell is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The turns.
    pub turns: u64,
    /// The tool calls, with or without a result.
    pub tool_calls: u64,
    /// Those that failed by themselves.
    pub tool_failures: u64,
    /// Those that a rule or a person refused.
    pub tool_denials: Option<u64>,
    /// The requests that failed and were sent again.
    pub retries: Option<u64>,
    /// The compactions, between turns too.
    pub compactions: Option<u64>,
    /// The sub-agents.
    pub sub_agents: Option<u64>,
    /// The call with the largest prompt.
    pub peak_context: Option<PeakContext>,
    /// The three largest tool results, largest first.
    pub largest_results: Vec<LargeResult>,
}

/// The call with the largest prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PeakContext {
    /// The call.
    pub address: Address,
    /// Its whole prompt, or the size of the context where only that is recorded.
    pub input_tokens: u64,
    /// The most that its model takes.
    pub context_window: Option<u64>,
    /// Whether the agent recorded that window. If not, it is the one listed for the model.
    pub context_window_is_recorded: bool,
}

/// A tool's result, by its size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LargeResult {
    /// The call that asked for it.
    pub address: Address,
    /// The tool and the start of its subject.
    pub label: String,
    /// Its size as the model got it.
    pub bytes: u64,
}

impl Evidence {
    pub(super) fn of(extent: &Extent<'_>, digest: &Digest) -> Self {
        let tools = || extent.events().filter_map(|seen| Some((seen, seen.event.tool()?)));
        let (mut tool_calls, mut errors) = tally(tools().map(|(_, tool)| tool));
        // A turn's own report can count tool calls that have no record.
        for (turn, _) in &extent.turns {
            let Some(report) = &turn.report else { continue };
            let own = turn.own_events().filter(|event| event.actor.is_none());
            let (seen, seen_errors) = tally(own.filter_map(|event| event.tool()));
            let reported = sum([report.tools.ok, report.tools.failed]);
            tool_calls = sum([tool_calls, reported.saturating_sub(seen)]);
            errors = sum([errors, report.tools.failed.saturating_sub(seen_errors)]);
        }
        let denials =
            tools().filter(|(_, tool)| tool.outcome == ToolOutcome::Denied).count() as u64;
        let retries = extent.events().filter(|seen| matches!(seen.event.kind, EventKind::Retry(_)));
        let known = |fact, count: u64| extent.session.records.has(fact).then_some(count);
        let has_events = extent.session.depth.wants_events();
        let records_sub_agents = has_events && extent.session.records.has(Fact::SubAgents);
        let totals = &digest.aggregates;
        // A sub-agent whose own records are gone still shows as the tool call that started it.
        let is_start =
            |tool: &ToolCall| (tool.kind, tool.outcome) == (ToolKind::SubAgent, ToolOutcome::Ok);
        let started = tools().filter(|(_, tool)| is_start(tool)).count() as u64;
        let sub_agents = totals.subrun_count.max(started);

        let prompts = extent.events().filter_map(|seen| {
            let call = seen.event.call()?;
            Some((seen, call.context_size()?, call))
        });
        let peak = prompts.min_by_key(|(_, size, _)| Reverse(*size));
        let results = tools().filter_map(|(seen, tool)| {
            Some((seen, tool, result_bytes(tool).filter(|&bytes| bytes > 0)?))
        });
        let mut results: Vec<_> = results.collect();
        results.sort_by_key(|(.., bytes)| Reverse(*bytes));
        let largest = results.iter().take(LARGEST_RESULTS).map(|(seen, tool, bytes)| LargeResult {
            address: extent.address_of(seen),
            label: label(tool),
            bytes: *bytes,
        });
        Self {
            turns: extent.turns.len() as u64,
            tool_calls,
            tool_failures: errors - denials,
            tool_denials: known(Fact::Denials, denials),
            retries: known(Fact::Retries, retries.count() as u64).filter(|_| has_events),
            compactions: totals.compact_count,
            sub_agents: (sub_agents > 0 || records_sub_agents).then_some(sub_agents),
            peak_context: peak.map(|(seen, input_tokens, call)| PeakContext {
                address: extent.address_of(&seen),
                input_tokens,
                context_window: extent.windows.get(call),
                context_window_is_recorded: call.context_window.is_some(),
            }),
            largest_results: largest.collect(),
        }
    }
}

/// How many tool calls there are, and how many of them gave an error.
fn tally<'a>(tools: impl Iterator<Item = &'a ToolCall>) -> (u64, u64) {
    tools.fold((0, 0), |(all, errors), tool| (all + 1, errors + u64::from(tool.outcome.is_error())))
}
