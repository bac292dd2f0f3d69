//! Findings about tool calls: stalls, failures, denials and large results.

use std::collections::HashSet;

use stella_sessions::model::{EventKind, Loop, ToolCall, ToolOutcome, Turn};

use super::finding::{Finding, FindingKind, quoting};
use super::{Extent, Options, Seen, counted};
use crate::stalls::{Stall, Step};

pub(super) fn findings(extent: &Extent<'_>, options: &Options) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (turn, stalls) in &extent.turns {
        let mut turn = Trouble { extent, turn, findings: &mut findings };
        turn.stalls(stalls);
        turn.failures(stalls);
        turn.large_results(options);
    }
    findings
}

/// A tool call in a few words.
pub(super) fn label(tool: &ToolCall) -> String {
    match tool.subject.headline(60) {
        subject if subject.is_empty() => tool.name.clone(),
        subject => format!("{} `{subject}`", tool.name),
    }
}

/// The size of a tool's result as the model got it. One that only a script got has none.
pub(super) fn result_bytes(tool: &ToolCall) -> Option<u64> {
    tool.output_bytes.filter(|_| tool.parent.is_none())
}

pub(super) fn describe(stall: &Stall<'_>) -> String {
    let cycle = stall.steps().iter().take(stall.tools().len());
    let cycle: Vec<_> = cycle.map(|step| label(step.tool)).collect();
    format!("{} times with the same result: {}", stall.repeats(), cycle.join(" → "))
}

struct Trouble<'a> {
    extent: &'a Extent<'a>,
    turn: &'a Turn,
    findings: &'a mut Vec<Finding>,
}

impl Trouble<'_> {
    /// A finding that starts at the first of `steps`.
    fn about(&self, kind: FindingKind, steps: &[Step<'_>], message: String) -> Finding {
        let place = |step: &Step<'_>| self.extent.address(Some(self.turn), step.call);
        let first = &steps[0];
        let finding = Finding::new(kind, place(first), Some(first.event), message);
        Finding { tool: Some(first.tool.name.clone()), ..finding.across(steps.iter().map(place)) }
    }

    /// The stalls, and the loops that the agent recorded and that are none of them.
    fn stalls(&mut self, stalls: &[Stall<'_>]) {
        let recorded = Seen::in_turn(self.turn).filter_map(|seen| match &seen.event.kind {
            EventKind::Loop(found) => Some((seen, &**found)),
            _ => None,
        });
        let mut recorded: Vec<(Seen<'_>, &Loop)> = recorded.collect();
        for stall in stalls {
            let (first, tools) = (stall.steps()[0], stall.tools());
            let is_it = |(seen, found): &mut (Seen<'_>, &Loop)| {
                let names = |name: &String| tools.contains(&name.as_str());
                seen.event.actor == first.event.actor && found.pattern.iter().all(names)
            };
            let noticed = recorded.extract_if(.., is_it).count() > 0;
            let note = if noticed { " (the agent noticed)" } else { "" };
            let finding = self.about(FindingKind::Stall, stall.steps(), describe(stall) + note);
            self.findings.push(Finding { count: stall.repeats() as u64, ..finding });
        }
        for same in
            recorded.chunk_by(|(_, a), (_, b)| (&a.kind, &a.pattern) == (&b.kind, &b.pattern))
        {
            let (seen, found) = &same[0];
            let message =
                quoting(format!("the agent recorded {}", found.kind).trim_end(), &found.evidence);
            let finding = Finding::new(
                FindingKind::Stall,
                self.extent.address_of(seen),
                Some(seen.event),
                message,
            );
            let finding = finding.across(same.iter().map(|(seen, _)| self.extent.address_of(seen)));
            self.findings.push(Finding { tool: found.pattern.first().cloned(), ..finding });
        }
    }

    /// Each denial, and the first failure of each cascade. A stall stands for its own failures.
    fn failures(&mut self, stalls: &[Stall<'_>]) {
        let stalled =
            stalls.iter().flat_map(Stall::steps).map(|step| std::ptr::from_ref(step.event));
        let stalled: HashSet<_> = stalled.collect();
        let mut found = Vec::new();
        for steps in Step::by_actor(self.turn) {
            let denials = steps.iter().filter(|step| step.tool.outcome == ToolOutcome::Denied);
            let denials: Vec<_> = denials.copied().collect();
            let asks = |step: &Step<'_>| (step.tool.signature, step.tool.subject.fingerprint());
            for same in denials.chunk_by(|a, b| a.tool.name == b.tool.name && asks(a) == asks(b)) {
                let times =
                    if same.len() > 1 { format!(" ({} times)", same.len()) } else { String::new() };
                let message = quoting(label(same[0].tool) + &times, &same[0].tool.output);
                found.push((same[0].event, self.about(FindingKind::Denial, same, message)));
            }
            for run in steps.split(|step| step.tool.outcome == ToolOutcome::Ok) {
                let failed = run.iter().filter(|step| step.tool.outcome == ToolOutcome::Failed);
                let cascade: Vec<_> = failed
                    .filter(|step| !stalled.contains(&std::ptr::from_ref(step.event)))
                    .copied()
                    .collect();
                let Some(&Step { event, tool, .. }) = cascade.first() else { continue };
                let exit = tool.exit_code.map(|code| format!(" exited {code}")).unwrap_or_default();
                let lead = if cascade.len() > 1 {
                    format!("first of {}: ", cascade.len())
                } else {
                    String::new()
                };
                let message = quoting(format!("{lead}{}{exit}", label(tool)), &tool.output);
                found.push((event, self.about(FindingKind::ToolFailure, &cascade, message)));
            }
        }
        // A turn's events lie in order in one list.
        found.sort_by_key(|(event, _)| std::ptr::from_ref(*event));
        self.findings.extend(found.into_iter().map(|(_, finding)| finding));
    }

    fn large_results(&mut self, options: &Options) {
        for Seen { call, event, .. } in Seen::in_turn(self.turn) {
            if let Some(tool) = event.tool()
                && let Some(bytes) =
                    result_bytes(tool).filter(|&bytes| bytes >= options.large_result_bytes.max(1))
            {
                let message = format!("{} from {}", counted(bytes, "byte"), label(tool));
                self.findings.push(self.about(
                    FindingKind::LargeResult,
                    &[Step { call, event, tool }],
                    message,
                ));
            }
        }
    }
}
