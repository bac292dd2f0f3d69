//! Findings about calls, compactions, sub-agents and how turns ended.

use std::collections::{BTreeSet, HashMap};

use stella_sessions::Address;
use stella_sessions::model::{Call, Event, EventKind, Liveness, Outcome, SubAgent, Text};
use stella_sessions::model::{ToolOutcome, Trigger, Turn};

use super::attempts::{error_of, fatal_error, has_failed};
use super::finding::{Finding, FindingKind};
use super::tool_trouble::{label, recorded_loop, stopping_denial};
use super::{Extent, Seen, counted, output};
use crate::prompt::prompt_size;

pub(super) fn findings(extent: &Extent<'_>) -> Vec<Finding> {
    let (mut findings, mut lone) = (Vec::new(), Vec::new());
    for (turn, _) in &extent.turns {
        let view = View::new(extent, turn);
        let fatal = fatal_error(turn);
        let others = view
            .events
            .iter()
            .filter(|seen| !fatal.is_some_and(|fatal| std::ptr::eq(fatal, seen.event)));
        lone.extend(others.filter_map(|seen| lone_event(extent, seen)));
        findings.extend([view.retries(), view.compactions(), view.ending()].into_iter().flatten());
        findings.extend(view.cut_replies().chain(view.sub_agents()));
    }
    lone.extend(extent.loose().filter_map(|seen| lone_event(extent, &seen)));
    findings.extend(join_repeats(lone));
    findings
}

/// The finding that one event is by itself.
fn lone_event(extent: &Extent<'_>, seen: &Seen<'_>) -> Option<Finding> {
    let finding =
        |kind, facts| Finding::new(kind, extent.address_of(seen), Some(seen.event), facts);
    Some(match &seen.event.kind {
        EventKind::Error(error) => {
            let (facts, quote) = output::agent_error(&error.reason);
            finding(FindingKind::Error, facts).quoting(quote)
        }
        EventKind::ProviderFallback(switch) => {
            let facts = format!("switched from {} to {}", switch.from, switch.to);
            finding(FindingKind::Fallback, facts).citing(&switch.reason)
        }
        EventKind::Policy(verdict) if blocks_prompt(seen) => {
            finding(FindingKind::Denial, "the prompt was blocked".into()).citing(&verdict.outcome)
        }
        EventKind::BudgetDenied(denial) => {
            let facts = match denial.spent_usd.zip(denial.limit_usd) {
                Some((spent, limit)) => format!("${spent:.4} spent of ${limit:.4}"),
                None => "the budget was spent".to_owned(),
            };
            finding(FindingKind::BudgetDenial, facts)
        }
        // In a turn, these are told together with what they belong to.
        EventKind::Loop(found) if seen.turn.is_none() => {
            finding(FindingKind::Stall, recorded_loop(found)).citing(&found.evidence)
        }
        EventKind::Interrupt(incident) if seen.turn.is_none() => {
            finding(FindingKind::Interruption, "stopped".into()).citing(&incident.reason)
        }
        _ => return None,
    })
}

fn blocks_prompt(seen: &Seen<'_>) -> bool {
    matches!(&seen.event.kind, EventKind::Policy(it) if it.kind == "blocked" && it.subject == "prompt")
}

/// Makes one finding of errors or fallbacks that say the same, as a broken hook does in each turn.
fn join_repeats(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut joined, mut places) = (Vec::<Finding>::new(), HashMap::new());
    for finding in findings {
        let mut place = joined.len();
        if matches!(finding.kind, FindingKind::Error | FindingKind::Fallback) {
            place = *places.entry((finding.kind, finding.message.clone())).or_insert(place);
        }
        let Some(first) = joined.get_mut(place) else {
            joined.push(finding);
            continue;
        };
        first.count += 1;
        if first.evidence.last() != Some(&finding.address) {
            first.evidence.push(finding.address);
        }
    }
    for finding in joined.iter_mut().filter(|finding| finding.count > 1) {
        let gap = if finding.facts().is_empty() { ": " } else { ", " };
        finding.message = format!("{} times{gap}{}", finding.count, finding.message);
    }
    joined
}

struct View<'a> {
    extent: &'a Extent<'a>,
    turn: &'a Turn,
    events: Vec<Seen<'a>>,
}

impl<'a> View<'a> {
    fn new(extent: &'a Extent<'a>, turn: &'a Turn) -> Self {
        Self { extent, turn, events: Seen::in_turn(turn).collect() }
    }

    fn finding(&self, kind: FindingKind, seen: Option<&Seen<'_>>, message: String) -> Finding {
        let address = self.extent.address(Some(self.turn), seen.and_then(|seen| seen.call));
        let finding = Finding::new(kind, address, seen.map(|seen| seen.event), message);
        Finding { at: finding.at.or(self.turn.finished_at), ..finding }
    }

    /// The calls among `events` that the actor of `event` made.
    fn calls_by(event: &Event, events: &[Seen<'a>]) -> impl DoubleEndedIterator<Item = &'a Call> {
        let same = events.iter().filter(move |seen| seen.event.actor == event.actor);
        same.filter_map(|seen| seen.event.call())
    }

    /// A finding that starts at the first of these events, each with the call that it led to.
    fn leading_to(
        &self,
        kind: FindingKind,
        events: &[(&Event, Option<u32>)],
        message: String,
    ) -> Option<Finding> {
        let place = |(_, call): &(&Event, Option<u32>)| -> Address {
            self.extent.address(Some(self.turn), *call)
        };
        let first = events.first()?;
        Some(
            Finding::new(kind, place(first), Some(first.0), message)
                .across(events.iter().map(place)),
        )
    }

    fn retries(&self) -> Option<Finding> {
        let (mut retried, mut statuses, mut first_reason) = (Vec::new(), BTreeSet::new(), None);
        for (index, seen) in self.events.iter().enumerate() {
            if let EventKind::Retry(retry) = &seen.event.kind {
                let next = Self::calls_by(seen.event, &self.events[index..]).next();
                retried.push((seen.event, next.map(|call| call.number)));
                statuses.extend(retry.status.map(|status| status.to_string()));
                first_reason.get_or_insert(&retry.reason);
            }
        }
        let statuses = Vec::from_iter(statuses).join(", ");
        let is_said = first_reason?.as_str().contains(&statuses);
        let after = if is_said { String::new() } else { format!(" (HTTP {statuses})") };
        let facts = format!("{} sent again{after}", counted(retried.len(), "request"));
        let went_through = retried.iter().all(|(_, next)| next.is_some());
        let finding = self.leading_to(FindingKind::Retries, &retried, facts)?;
        // Retries that did not go through are told by the turn's error.
        Some(finding.citing(first_reason?).minor_if(went_through || has_failed(self.turn)))
    }

    /// Compactions with work before and after them, each at the first call to see the result.
    fn compactions(&self) -> Option<Finding> {
        let (mut compacted, mut first_sizes) = (Vec::new(), None);
        let is_work = |call: &&Call| call.role != Call::COMPACTION;
        for (index, seen) in self.events.iter().enumerate() {
            let (before, after) = self.events.split_at(index);
            if let EventKind::Compaction(compaction) = &seen.event.kind
                && Self::calls_by(seen.event, before).any(|call| is_work(&call))
                && let Some(next) = Self::calls_by(seen.event, after).find(is_work)
            {
                compacted.push((seen.event, Some(next.number)));
                let last = Self::calls_by(seen.event, before).rfind(is_work);
                let measured = last.and_then(prompt_size).zip(prompt_size(next));
                first_sizes.get_or_insert(
                    measured.or(compaction.before_tokens.zip(compaction.after_tokens)),
                );
            }
        }
        let sizes = first_sizes?.map(|(before, after)| format!("from {before} to {after} tokens"));
        let sizes = sizes.unwrap_or_else(|| "before this call".to_owned());
        let message = match compacted.len() {
            1 => format!("compacted {sizes}"),
            count => format!("compacted {count} times, first {sizes}"),
        };
        self.leading_to(FindingKind::MidTurnCompaction, &compacted, message)
    }

    /// Replies that ended early. The last one is left to how the turn ended, if that is a finding.
    fn cut_replies(&self) -> impl Iterator<Item = Finding> {
        let last = self.turn.calls().next_back().map(|(_, call)| call.number);
        let ran_to_end = self.turn.outcome.as_ref().is_some_and(Outcome::is_resolved);
        let cut = self.events.iter().filter(|seen| seen.event.call().is_some_and(|call| call.cut));
        cut.filter(move |seen| seen.call != last || ran_to_end).map(move |seen| {
            let message = "the reply ended before it was complete".to_owned();
            self.finding(FindingKind::CutReply, Some(seen), message).minor_if(seen.call != last)
        })
    }

    fn sub_agents(&self) -> impl Iterator<Item = Finding> {
        let mut last_calls = HashMap::new();
        for seen in self.events.iter().filter(|seen| seen.event.call().is_some()) {
            last_calls.extend(seen.event.actor.as_deref().map(|actor| (actor, seen.event.at)));
        }
        self.events.iter().filter_map(move |seen| {
            let EventKind::SubAgent(sub) = &seen.event.kind else { return None };
            let SubAgent { id, name, status, finished_at, .. } = &**sub;
            let end = self.turn.finished_at?;
            let latest = finished_at.max(last_calls.get(id.as_str()).unwrap_or(&None));
            let facts = match latest.filter(|latest| *latest > end) {
                Some(latest) => format!(
                    "ran for {:.1}s after its turn ended",
                    latest.duration_since(end).as_secs_f64()
                ),
                None if status.is_none() && finished_at.is_none() => {
                    "has no recorded end".to_owned()
                }
                None => return None,
            };
            let message = format!("{} {facts}", name.as_ref().unwrap_or(id));
            let finding = self.finding(FindingKind::UnfinishedSubAgent, Some(seen), message);
            Some(Finding { actor: Some(id.clone()), ..finding.citing(&sub.brief) })
        })
    }

    /// How the turn ended, unless it ran to its end or still runs.
    fn ending(&self) -> Option<Finding> {
        let Self { turn, extent, events } = self;
        let with_tool = |outcome| {
            events
                .iter()
                .rfind(|seen| seen.event.tool().is_some_and(|tool| tool.outcome == outcome))
        };
        let during = |seen: Option<&Seen<'_>>| {
            seen.and_then(|seen| seen.event.tool()).map(|tool| format!(" during {}", label(tool)))
        };
        let interrupt =
            events.iter().find(|seen| matches!(seen.event.kind, EventKind::Interrupt(_)));
        if events.iter().any(blocks_prompt) {
            return None;
        }
        if has_failed(turn) {
            let word = turn.outcome.as_ref().map(Outcome::as_str).unwrap_or_default();
            let attempts = events.iter().rev().find_map(|seen| match &seen.event.kind {
                EventKind::RetriesExhausted(retry) => retry.attempt.filter(|&count| count > 1),
                _ => None,
            });
            let after =
                attempts.map(|count| format!(" after {count} attempts")).unwrap_or_default();
            let finding = self.finding(FindingKind::TurnError, None, format!("{word}{after}"));
            return Some(finding.citing(&Text::from(error_of(turn).unwrap_or_default())));
        }
        if stopping_denial(turn).is_some() {
            return None;
        }
        if interrupt.is_some() || turn.outcome == Some(Outcome::Cancelled) {
            let stopped = with_tool(ToolOutcome::Abandoned);
            let message = format!("a person stopped it{}", during(stopped).unwrap_or_default());
            let next = extent.session.turn(turn.number + 1);
            let said = next.filter(|next| next.trigger == Trigger::Prompt);
            let said = said.and_then(|next| output::opening(&next.prompt));
            let message = if said.is_some() { message + ", then said" } else { message };
            let finding = self.finding(FindingKind::Interruption, stopped.or(interrupt), message);
            return Some(finding.quoting(said));
        }
        let is_last = extent.session.turns.last().is_some_and(|last| last.number == turn.number);
        let may_run =
            extent.session.liveness == Liveness::Live && (is_last || turn.trigger == Trigger::Lane);
        if turn.outcome.is_some() || may_run {
            return None;
        }
        let waiting = with_tool(ToolOutcome::Unfinished);
        let crashed = is_last && extent.session.liveness == Liveness::Crashed;
        let lead = if crashed { "the process died" } else { "the records stop" };
        let message = format!(
            "{lead}{}",
            during(waiting).unwrap_or_else(|| " before the turn's end".to_owned())
        );
        // No work was lost if another prompt came before any reply, or the model gave its answer.
        let is_overtaken = !is_last && turn.calls().next().is_none();
        let loses_nothing = is_overtaken || waiting.is_none() && self.ends_with_answer();
        Some(self.finding(FindingKind::UnfinishedTurn, waiting, message).minor_if(loses_nothing))
    }

    /// Whether the last reply of the session's own agent is whole, has prose and calls no tool.
    fn ends_with_answer(&self) -> bool {
        let mut has_prose = false;
        for seen in self.events.iter().rev().filter(|seen| seen.event.actor.is_none()) {
            match &seen.event.kind {
                EventKind::Reply(_) => has_prose = true,
                EventKind::Tool(_) | EventKind::Retry(_) => return false,
                EventKind::Call(call) => return has_prose && !call.cut,
                _ => {}
            }
        }
        false
    }
}
