//! Findings about tool calls: stalls, failures, denials and large results.

use std::collections::HashSet;

use stella_sessions::edits::only_reads;
use stella_sessions::model::{Event, EventKind, Loop, Outcome, Text, Turn};
use stella_sessions::model::{ToolCall, ToolKind, ToolOutcome};
use stella_sessions::shell::{Command, Script};

use super::finding::{Finding, FindingKind};
use super::{Extent, Options, Seen, counted, failures, output};
use crate::stalls::{Stall, Step};

/// The most characters of a tool call's subject that a finding shows.
const SUBJECT_CHARS: usize = 60;

pub(super) fn findings(extent: &Extent<'_>, options: &Options) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (turn, stalls) in &extent.turns {
        let trouble = Trouble { extent, turn };
        findings.extend(trouble.stalls(stalls));
        findings.extend(trouble.errors(stalls));
        findings.extend(trouble.large_results(options));
    }
    findings
}

/// A tool call in a few words. A path loses its start, and a command its end.
pub(super) fn label(tool: &ToolCall) -> String {
    let whole = tool.subject.as_str().trim();
    let is_path = matches!(tool.kind, ToolKind::Read | ToolKind::Edit)
        && whole.contains(['/', '\\'])
        && !whole.contains(['\n', '|']);
    let subject = match whole.char_indices().rev().nth(SUBJECT_CHARS - 1) {
        Some((cut @ 1.., first)) if is_path => format!("…{}", &whole[cut + first.len_utf8()..]),
        _ => Text::from(without_cd(whole)).headline(SUBJECT_CHARS),
    };
    if subject.is_empty() { tool.name.clone() } else { format!("{} `{subject}`", tool.name) }
}

/// `command` without a leading `cd FOLDER &&`, which would fill a label.
fn without_cd(command: &str) -> &str {
    match command.split_once(" && ") {
        Some((first, rest)) if first.starts_with("cd ") && !first.contains([';', '\n']) => rest,
        _ => command,
    }
}

/// The size of a tool's result as the model got it. One that only a script got has none.
pub(super) fn result_bytes(tool: &ToolCall) -> Option<u64> {
    tool.output_bytes.filter(|_| tool.parent.is_none())
}

pub(super) fn recorded_loop(found: &Loop) -> String {
    format!("the agent recorded {}", if found.kind.is_empty() { "a stall" } else { &found.kind })
}

pub(super) fn describe(stall: &Stall<'_>) -> String {
    let cycle = stall.steps().iter().take(stall.tools().len());
    let cycle: Vec<_> = cycle.map(|step| label(step.tool)).collect();
    format!("{} times with the same result: {}", stall.repeats(), cycle.join(" → "))
}

/// One turn of an extent.
pub(super) struct Trouble<'a> {
    extent: &'a Extent<'a>,
    turn: &'a Turn,
}

impl Trouble<'_> {
    /// A finding that starts at the first of `steps`.
    pub(super) fn about(&self, kind: FindingKind, steps: &[Step<'_>], message: String) -> Finding {
        let place = |step: &Step<'_>| self.extent.address(Some(self.turn), step.call);
        let first = &steps[0];
        let finding = Finding::new(kind, place(first), Some(first.event), message);
        Finding { tool: Some(first.tool.name.clone()), ..finding.across(steps.iter().map(place)) }
    }

    /// The stalls, and the loops that the agent recorded and that are none of them.
    fn stalls(&self, stalls: &[Stall<'_>]) -> Vec<Finding> {
        let mut findings = Vec::new();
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
            let finding = match stall.steps().iter().find(|step| step.tool.outcome.is_error()) {
                Some(failed) => finding.quoting(output::command_error(&failed.tool.output)),
                None => finding,
            };
            let is_polling = !noticed && stall.steps().iter().take(tools.len()).any(sleeps);
            findings
                .push(Finding { count: stall.repeats() as u64, ..finding.minor_if(is_polling) });
        }
        for same in
            recorded.chunk_by(|(_, a), (_, b)| (&a.kind, &a.pattern) == (&b.kind, &b.pattern))
        {
            let (seen, found) = &same[0];
            let message = recorded_loop(found);
            let finding = Finding::new(
                FindingKind::Stall,
                self.extent.address_of(seen),
                Some(seen.event),
                message,
            );
            let finding = finding.across(same.iter().map(|(seen, _)| self.extent.address_of(seen)));
            let finding = finding.citing(&found.evidence);
            findings.push(Finding { tool: found.pattern.first().cloned(), ..finding });
        }
        findings
    }

    /// The denials and the failures, in order. A stall stands for its own.
    fn errors(&self, stalls: &[Stall<'_>]) -> Vec<Finding> {
        let stalled = stalls.iter().flat_map(Stall::steps);
        let stalled: HashSet<*const Event> = stalled.map(|step| step.event as _).collect();
        let actors: Vec<_> = Step::by_actor(self.turn).collect();
        let mut found = failures::cascades(self, &actors, &stalled);
        let stopped = stopping_denial(self.turn);
        for steps in &actors {
            let mut denials = steps.clone();
            denials.retain(|step| step.tool.outcome == ToolOutcome::Denied);
            // Stopping a sub-agent refuses its last tool call too.
            let is_last =
                |step: &Step<'_>| steps.last().is_some_and(|it| std::ptr::eq(it.event, step.event));
            denials.pop_if(|step| stopped.is_some() && step.event.actor.is_some() && is_last(step));
            for same in denials.chunk_by(is_one_refusal) {
                let has_stopped = same.iter().any(|step| Some(step.event as *const _) == stopped);
                if has_stopped || !same.iter().all(|step| stalled.contains(&(step.event as _))) {
                    found.push((same[0].event, self.denial(same, has_stopped)));
                }
            }
        }
        // A turn's events lie in order in one list.
        found.sort_by_key(|(event, _)| std::ptr::from_ref(*event));
        found.into_iter().map(|(_, finding)| finding).collect()
    }

    fn denial(&self, same: &[Step<'_>], has_stopped: bool) -> Finding {
        let tool = same[0].tool;
        let mut facts = label(tool);
        if same.len() > 1 {
            facts += &format!(" ({} times)", same.len());
        }
        let reason = same.iter().find_map(|step| step.tool.refusal_reason.as_deref());
        let quote = if let Some(reason) = reason {
            facts += " was refused by a person";
            output::opening(&reason.into())
        } else if has_stopped {
            facts += " was refused, which stopped the turn";
            None
        } else {
            output::opening(&tool.output)
        };
        self.about(FindingKind::Denial, same, facts).quoting(quote)
    }

    fn large_results(&self, options: &Options) -> impl Iterator<Item = Finding> {
        let least = options.large_result_bytes.max(1);
        Seen::in_turn(self.turn).filter_map(move |Seen { call, event, .. }| {
            let tool = event.tool()?;
            let bytes = result_bytes(tool).filter(|&bytes| bytes >= least)?;
            let reads = tool.kind == ToolKind::Read
                || tool.kind == ToolKind::Shell && only_reads(tool.subject.as_str());
            let ordinary =
                if reads { least.saturating_mul(5) } else { least.saturating_mul(3) / 2 };
            let message = format!("{} from {}", counted(bytes, "byte"), label(tool));
            let step = Step { call, event, tool };
            Some(self.about(FindingKind::LargeResult, &[step], message).minor_if(bytes < ordinary))
        })
    }
}

/// Whether two denials in a row are of the same request, or are one answer to one reply.
fn is_one_refusal(a: &Step<'_>, b: &Step<'_>) -> bool {
    let asks = |tool: &ToolCall| (tool.signature, tool.subject.fingerprint());
    let is_same_request = a.tool.name == b.tool.name && asks(a.tool) == asks(b.tool);
    let has_new_reason = b.tool.refusal_reason.is_some() && a.tool.output != b.tool.output;
    let is_same_answer = a.call == b.call && a.tool.output == b.tool.output;
    is_same_request && !has_new_reason || is_same_answer
}

fn sleeps(step: &Step<'_>) -> bool {
    let is_sleep = |command: &Command| command.program() == "sleep";
    step.tool.kind == ToolKind::Shell
        && Script::parse(step.tool.subject.as_str()).commands().iter().any(is_sleep)
}

/// The refusal with which a person stopped `turn`: a denial in its last reply.
pub(super) fn stopping_denial(turn: &Turn) -> Option<*const Event> {
    let is_interrupt = |event: &Event| matches!(event.kind, EventKind::Interrupt(_));
    if turn.outcome != Some(Outcome::Cancelled) && !turn.own_events().any(is_interrupt) {
        return None;
    }
    let own = turn.own_events().rev().filter(|event| event.actor.is_none());
    let mut last_reply = own.take_while(|event| event.call().is_none());
    let is_denied = |tool: &ToolCall| tool.outcome == ToolOutcome::Denied;
    last_reply.find(|event| event.tool().is_some_and(is_denied)).map(std::ptr::from_ref)
}
