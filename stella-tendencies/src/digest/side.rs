//! The digest's compactions, stalls, interruptions and errors.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use stella_sessions::Address;
use stella_sessions::model::{EventKind, Fact, ReportDetail};

use super::attempts::fatal_error;
use super::tool_trouble::describe;
use super::{Extent, Seen, preview};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct SideEvent {
    address: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    ts: Option<Timestamp>,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agentic_step: Option<u32>,
    detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Detail {
    Compaction {
        #[serde(skip_serializing_if = "Option::is_none")]
        turns_compacted: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        facts_stored: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        budget_pressure: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        summary_preview: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        before_tokens: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        after_tokens: Option<u64>,
    },
    Stall {
        #[serde(skip_serializing_if = "Option::is_none")]
        stall_type: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    Message {
        message: String,
    },
    /// Of no known shape.
    Recorded(Value),
}

#[derive(Default)]
pub(super) struct SideEvents {
    pub compactions: Vec<SideEvent>,
    pub stalls: Vec<SideEvent>,
    pub interruptions: Vec<SideEvent>,
    pub errors: Vec<SideEvent>,
}

impl SideEvents {
    pub fn of(extent: &Extent<'_>) -> Self {
        let mut all = Self::default();
        for (turn, stalls) in &extent.turns {
            let fatal = fatal_error(turn);
            let is_fatal =
                |seen: &Seen<'_>| fatal.is_some_and(|fatal| std::ptr::eq(fatal, seen.event));
            Seen::in_turn(turn)
                .filter(|seen| !is_fatal(seen))
                .for_each(|seen| all.add(extent, &seen));
            // An agent that records its loops keeps its own count of them.
            for stall in stalls.iter().filter(|_| !extent.session.records.has(Fact::Loops)) {
                let first = stall.steps()[0];
                let stall_type =
                    if stall.tools().len() == 1 { "exact_repeat" } else { "short_cycle" };
                let detail = Detail::Stall {
                    stall_type: Some(stall_type.to_owned()),
                    error: Some(describe(stall)),
                };
                let seen = Seen { turn: Some(turn), call: first.call, event: first.event };
                all.stalls.push(SideEvent::new(extent, &seen, "stall", detail));
            }
        }
        extent.loose().for_each(|seen| all.add(extent, &seen));
        all
    }

    fn add(&mut self, extent: &Extent<'_>, seen: &Seen<'_>) {
        let reported = seen.event.report.as_ref().map(|report| &report.detail);
        let unless_empty = |text: String| Some(text).filter(|text| !text.is_empty());
        let (list, kind, detail) = match &seen.event.kind {
            EventKind::Compaction(compaction) => {
                let (turns_compacted, facts_stored, budget_pressure) = match reported {
                    Some(&ReportDetail::Compaction { turns, facts, budget_pressure }) => {
                        (turns, facts, budget_pressure)
                    }
                    _ => (None, None, None),
                };
                let detail = Detail::Compaction {
                    turns_compacted,
                    facts_stored,
                    budget_pressure,
                    summary_preview: unless_empty(preview(compaction.summary.as_str(), 500)),
                    before_tokens: compaction.before_tokens,
                    after_tokens: compaction.after_tokens,
                };
                (&mut self.compactions, "compact", detail)
            }
            EventKind::Loop(found) => {
                let error = unless_empty(found.evidence.as_str().to_owned());
                (
                    &mut self.stalls,
                    "stall",
                    Detail::Stall { stall_type: unless_empty(found.kind.clone()), error },
                )
            }
            EventKind::Interrupt(incident) => {
                let detail = match reported {
                    Some(ReportDetail::Json(json)) => {
                        serde_json::from_str(json).ok().map(Detail::Recorded)
                    }
                    _ => None,
                };
                let message = || Detail::Message { message: incident.reason.as_str().to_owned() };
                (&mut self.interruptions, "interruption", detail.unwrap_or_else(message))
            }
            EventKind::Error(incident) => (
                &mut self.errors,
                "error",
                Detail::Message { message: incident.reason.as_str().to_owned() },
            ),
            _ => return,
        };
        list.push(SideEvent::new(extent, seen, kind, detail));
    }
}

impl SideEvent {
    fn new(extent: &Extent<'_>, seen: &Seen<'_>, kind: &'static str, detail: Detail) -> Self {
        let report = seen.event.report.as_deref();
        Self {
            address: extent.address_of(seen),
            ts: seen.event.at,
            kind,
            turn: report.map_or(seen.turn.map(|turn| turn.number), |report| report.turn),
            agentic_step: report.and_then(|report| report.step),
            detail,
        }
    }
}
