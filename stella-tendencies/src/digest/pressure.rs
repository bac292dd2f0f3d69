//! Findings about prompts that came near the model's context window.

use std::collections::{BTreeMap, HashMap};

use stella_sessions::model::{Call, EventKind, Session};

use super::finding::{Finding, FindingKind};
use super::{Extent, Options, Seen};
use crate::prices::listed_window;

/// The context windows of one session's calls.
pub(super) struct Windows<'a> {
    /// The listed window of each model, unless a prompt of the session shows that it had more.
    listed: HashMap<&'a str, Option<u64>>,
}

impl<'a> Windows<'a> {
    pub(super) fn of(session: &'a Session) -> Self {
        let mut listed = HashMap::new();
        for call in session.calls().map(|at| at.call) {
            if let (Some(model), None) = (call.model.as_deref(), call.context_window) {
                let window = listed.entry(model).or_insert_with(|| listed_window(call));
                window.take_if(|window| call.context_size() > Some(*window));
            }
        }
        Self { listed }
    }

    /// The window of `call`: as recorded, or else as listed.
    pub(super) fn get(&self, call: &Call) -> Option<u64> {
        call.context_window.map(u64::from).or_else(|| *self.listed.get(call.model.as_deref()?)?)
    }
}

/// A call whose prompt is near its window.
struct Pressed<'a> {
    seen: Seen<'a>,
    size: u64,
    window: u64,
}

impl Pressed<'_> {
    fn share(&self) -> f64 {
        self.size as f64 / self.window as f64
    }
}

/// One finding for each stretch of an actor's calls that stay near the window, over any number of
/// turns. A turn with no such call has the agent's own measure instead.
pub(super) fn findings(extent: &Extent<'_>, options: &Options) -> Vec<Finding> {
    let (mut findings, mut stretches) = (Vec::new(), BTreeMap::<_, Vec<Pressed<'_>>>::new());
    for (turn, _) in &extent.turns {
        let mut is_pressed = false;
        for seen in Seen::in_turn(turn) {
            let actor = &seen.event.actor;
            if matches!(seen.event.kind, EventKind::Compaction(_)) {
                // Making room is the event to read; the pressure only led to it.
                let ended = stretches.remove(actor).and_then(|calls| finding(extent, &calls));
                findings.extend(ended.map(|finding| finding.minor_if(true)));
            }
            let Some(call) = seen.event.call().filter(|call| call.role != Call::COMPACTION) else {
                continue;
            };
            let Some((size, window)) = call.context_size().zip(extent.windows.get(call)) else {
                continue;
            };
            let pressed = Pressed { seen, size, window };
            if pressed.share() >= options.context_share {
                is_pressed = true;
                stretches.entry(actor).or_default().push(pressed);
            } else if call.role == Call::WORKER {
                findings.extend(stretches.remove(actor).and_then(|calls| finding(extent, &calls)));
            }
        }
        let reported = turn.report.as_ref().and_then(|report| report.budget_pressure);
        if let Some(pressure) = reported.filter(|&it| !is_pressed && it >= options.budget_pressure)
        {
            let message = format!("the agent's budget pressure was {pressure}");
            let address = extent.address(Some(turn), None);
            let finding = Finding::new(FindingKind::ContextPressure, address, None, message);
            findings.push(Finding { at: turn.finished_at, ..finding });
        }
    }
    findings.extend(stretches.values().filter_map(|calls| finding(extent, calls)));
    findings
}

/// The finding of a stretch of calls, at the fullest.
fn finding(extent: &Extent<'_>, calls: &[Pressed<'_>]) -> Option<Finding> {
    let fullest = calls.iter().max_by(|a, b| a.share().total_cmp(&b.share()))?;
    let Pressed { seen, size, window } = fullest;
    let is_recorded = seen.event.call()?.context_window.is_some();
    let whose = if is_recorded { "the" } else { "the model's listed" };
    let percent = fullest.share() * 100.0;
    let message = format!("{percent:.0}% of {whose} window: {size} of {window} tokens");
    let address = extent.address_of(seen);
    let finding = Finding::new(FindingKind::ContextPressure, address, Some(seen.event), message);
    Some(finding.across(calls.iter().map(|call| extent.address_of(&call.seen))))
}
