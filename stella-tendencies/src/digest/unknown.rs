//! What the records cannot tell.

use serde::Serialize;
use stella_sessions::model::{Call, Fact, Turn};

use super::{Evidence, Extent, counted};

/// What a finding rests on, with its key and its name in prose.
const FACTS: [(Fact, &str, &str); 7] = [
    (Fact::Usage, "usage", "token counts"),
    (Fact::ToolCalls, "tool_calls", "tool calls"),
    (Fact::Retries, "retries", "retries"),
    (Fact::Denials, "denials", "denials"),
    (Fact::Compactions, "compactions", "compactions"),
    (Fact::Interrupts, "interruptions", "interruptions"),
    (Fact::SubAgents, "sub_agents", "sub-agents"),
];

/// Something that the records cannot tell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unknown {
    /// A word for it, such as `retries` or `malformed_lines`.
    pub kind: &'static str,
    /// How many records it is about; `None` for what the agent does not reliably record at all.
    pub count: Option<u64>,
    /// The same in a few words.
    pub what: String,
}

impl Unknown {
    pub(super) fn of(extent: &Extent<'_>, evidence: &Evidence) -> Vec<Self> {
        let session = extent.session;
        let lacking = FACTS.into_iter().filter(|(fact, ..)| !session.records.has(*fact));
        let mut lacking: Vec<_> = lacking
            .map(|(fact, kind, what)| match fact {
                Fact::ToolCalls if session.records.has_tool_calls() => {
                    ("tool_results", "how tool calls ended")
                }
                _ => (kind, what),
            })
            .collect();
        if !session.depth.wants_events() {
            lacking.push(("events", "what went wrong, since only totals were read"));
        }
        let is_measured = |(turn, _): &(&Turn, _)| {
            turn.report.as_ref().is_some_and(|report| report.budget_pressure.is_some())
        };
        let has_no_window =
            evidence.peak_context.as_ref().is_some_and(|peak| peak.context_window.is_none());
        if has_no_window && !extent.turns.iter().any(is_measured) {
            lacking.push(("context_window", "the context window"));
        }
        let lacking = lacking.into_iter().map(|(kind, what)| Self {
            kind,
            count: None,
            what: what.to_owned(),
        });

        let calls = |test: fn(&Call) -> bool| {
            extent.events().filter(|seen| seen.event.call().is_some_and(test)).count() as u64
        };
        let coverage = session.coverage.clone().unwrap_or_default();
        let gaps = [
            (
                "calls_without_usage",
                calls(|call| call.usage.is_none()),
                "call",
                "with no token counts",
            ),
            (
                "aggregate_calls",
                calls(|call| call.is_aggregate),
                "turn",
                "with calls that are not recorded one by one",
            ),
            (
                "conflicting_calls",
                coverage.conflicting_calls,
                "call",
                "left out for contradicting records",
            ),
            ("dropped_events", coverage.dropped_events, "event", "that the agent dropped"),
            ("malformed_lines", session.lines.malformed, "record", "that could not be read"),
        ];
        let gaps = gaps.into_iter().filter(|(_, count, ..)| *count > 0).map(
            |(kind, count, noun, rest)| Self {
                kind,
                count: Some(count),
                what: format!("{} {rest}", counted(count, noun)),
            },
        );
        lacking.chain(gaps).collect()
    }
}
