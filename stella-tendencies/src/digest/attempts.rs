//! One turn as a row of the digest, and its calls as rounds.

use std::collections::{BTreeSet, HashMap};

use stella_sessions::model::{Event, EventKind, Fact, Outcome, ReportDetail, ReportedTokens};
use stella_sessions::model::{ToolCall, ToolOutcome, Turn, TurnReport, Usage, UseKind};

use super::v2::{Attempt, Extras, FailedToolCall, Round, Tokens, ToolGroup};
use super::{Extent, Seen, preview, sum};

/// Whether `turn` ended in an error, and so is a row of `turn_errors`.
pub(super) fn has_failed(turn: &Turn) -> bool {
    matches!(turn.outcome, Some(Outcome::Failed | Outcome::Aborted))
}

/// The event that says why `turn` failed.
pub(super) fn fatal_error(turn: &Turn) -> Option<&Event> {
    let mut errors = turn.own_events().rev().filter(|_| has_failed(turn));
    errors.find(|event| event.actor.is_none() && matches!(event.kind, EventKind::Error(_)))
}

/// Why `turn` failed, in the agent's words.
pub(super) fn error_of(turn: &Turn) -> Option<&str> {
    let is_cause = |event: &&Event| match &event.kind {
        EventKind::Loop(found) => found.aborted,
        kind => matches!(kind, EventKind::RetriesExhausted(_)),
    };
    let cause = fatal_error(turn).or_else(|| turn.own_events().rev().find(is_cause))?;
    Some(cause.texts().next()?.as_str())
}

impl Extent<'_> {
    /// Whether the figures of the turn that holds `event` cover it.
    fn is_claimed(&self, event: &Event) -> bool {
        let is_reported = self.session.records.has(Fact::TurnReports);
        event.actor.is_none()
            && event.report.as_ref().map_or(!is_reported, |report| !report.unclaimed)
    }

    /// The row of `turn`, and its failed tool calls.
    pub(super) fn attempt(&self, turn: &Turn, seq: u64) -> (Attempt, Vec<FailedToolCall>) {
        let events: Vec<_> =
            Seen::in_turn(turn).filter(|seen| self.is_claimed(seen.event)).collect();
        let rounds = self.rounds(&events);
        let report =
            turn.report.as_deref().cloned().unwrap_or_else(|| self.report(turn, &events, &rounds));
        let llm_rounds = report.calls.or((!rounds.is_empty()).then_some(rounds.len() as u64));
        let is_every_round = llm_rounds == Some(rounds.len() as u64)
            && rounds
                .iter()
                .zip(0..)
                .all(|(round, nth)| report.calls.is_some() || round.round == Some(nth));
        let skills = turn.uses.iter().filter(|used| used.kind == UseKind::Skill);
        let failed = has_failed(turn);
        let attempt = Attempt {
            address: self.address(Some(turn), None),
            seq,
            ts: turn.finished_at,
            turn_id: report.turn.filter(|_| !failed),
            turn: report.turn.filter(|_| failed),
            attempt_run_id: report.run,
            model: turn.model.clone(),
            outcome: turn.outcome.clone(),
            error: failed.then(|| error_of(turn).unwrap_or_default().to_owned()),
            extras: Extras {
                user_input_preview: Some(preview(turn.prompt.as_str(), 120)),
                selected_skills: skills.map(|skill| skill.name.clone()).collect(),
                routing_domain_hint: report.topic,
                entity_learn_skipped_no_domain: report.unlearnt,
                memoria_ms: report.recall_ms,
            },
            tokens: Tokens(report.tokens),
            usage_source: report.tokens.usage().map_or("unavailable", |_| "terminal_qualified"),
            observed_round_usage: total(&rounds).filter(|_| is_every_round).map(Tokens),
            duration_ms: report.duration_ms,
            ttft_ms: report.first_token_ms,
            context_ms: report.assembly_ms,
            total_llm_ms: report.model_ms,
            total_tool_ms: report.tool_ms,
            git_head: report.checkout.commit,
            git_branch: report.checkout.branch,
            budget_pressure: report.budget_pressure,
            llm_rounds,
            visible_tools_count: report.tools_offered,
            tools_used_count: report.tools_used,
            tool_calls_ok: report.tools.ok,
            tool_calls_fail: report.tools.failed,
            tool_calls_fresh: report.tools.ok.saturating_sub(report.tools.idle),
            tool_calls_noop_or_cached: report.tools.idle,
            skill_reentry_calls: report.tools.skill_reentries,
            skill_locked_out_calls: report.tools.skill_lockouts,
            tool_groups: self.groups(&events),
            llm_round_details: rounds,
        };
        let failures = tools(&events).filter(|(_, tool)| tool.outcome.is_error());
        let failures = failures.map(|(seen, tool)| FailedToolCall {
            address: self.address_of(seen),
            seq,
            turn_id: report.turn,
            tool: tool.name.clone(),
            error_category: category(seen.event, tool),
            error_preview: preview(tool.output.as_str(), 200),
            args_preview: [&tool.subject, &tool.input]
                .into_iter()
                .find(|text| !text.is_empty())
                .map(|text| preview(text.as_str(), 200)),
        });
        (attempt, failures.collect())
    }

    /// The report that the agent would have written, from the turn's events.
    fn report(&self, turn: &Turn, events: &[Seen<'_>], rounds: &[Round]) -> TurnReport {
        let count = |test: fn(ToolOutcome) -> bool| {
            tools(events).filter(|(_, tool)| test(tool.outcome)).count() as u64
        };
        let records = |fact| self.session.records.has(fact);
        let span = turn.started_at.zip(turn.finished_at).or_else(|| turn.span());
        let mut report = TurnReport::default();
        report.turn = Some(turn.number);
        report.run.clone_from(&turn.id);
        report.tokens = total(rounds).unwrap_or_default();
        report.calls = Some(rounds.len() as u64);
        report.tools.ok = count(|outcome| outcome == ToolOutcome::Ok);
        report.tools.failed = count(ToolOutcome::is_error);
        report.tools_used =
            Some(BTreeSet::from_iter(tools(events).map(|(_, tool)| &tool.name)).len() as u64);
        report.duration_ms =
            span.and_then(|(from, to)| to.duration_since(from).as_millis().try_into().ok());
        report.model_ms = records(Fact::CallDurations)
            .then(|| sum(rounds.iter().filter_map(|round| round.duration_ms)));
        let outermost = tools(events).filter(|(_, tool)| tool.parent.is_none());
        report.tool_ms = records(Fact::ToolDurations)
            .then(|| sum(outermost.filter_map(|(_, tool)| tool.duration_ms)));
        report
    }

    /// The calls among `events`, which are all of one actor.
    pub(super) fn rounds(&self, events: &[Seen<'_>]) -> Vec<Round> {
        let place = |seen: &Seen<'_>| (seen.turn.map(|turn| turn.number), seen.call);
        let mut requested = HashMap::<_, u64>::new();
        for (seen, _) in tools(events).filter(|(_, tool)| tool.parent.is_none()) {
            *requested.entry(place(seen)).or_default() += 1;
        }
        let calls = events.iter().filter_map(|seen| Some((seen, seen.event.call()?)));
        let rounds = calls.zip(0..).map(|((seen, call), nth)| {
            let mut round = Round {
                address: self.address_of(seen),
                ts: seen.event.at,
                round: Some(nth),
                agentic_step: None,
                source: Some(call.role.clone()),
                run_id: seen.event.actor.as_deref().map(str::to_owned),
                local_turn: None,
                finish_reason: call.finish_reason.clone(),
                tool_calls_returned: seen
                    .call
                    .map(|_| requested.get(&place(seen)).copied().unwrap_or(0)),
                tokens: Tokens(call.usage.map(ReportedTokens::from).unwrap_or_default()),
                duration_ms: call.duration_ms,
            };
            if let Some(report) = &seen.event.report
                && let ReportDetail::Call { source, tokens, tools_requested } = &report.detail
            {
                (round.round, round.agentic_step) = (report.round, report.step);
                (round.run_id, round.local_turn) = (report.run.clone(), report.run_turn);
                (round.source, round.tokens) = (source.clone(), Tokens(*tokens));
                round.tool_calls_returned = *tools_requested;
            }
            round
        });
        rounds.collect()
    }

    /// Adjacent tool calls of one batch, or where the agent names no batches, of one reply.
    fn groups(&self, events: &[Seen<'_>]) -> Vec<ToolGroup> {
        let mut groups: Vec<ToolGroup> = Vec::new();
        let mut rounds: u32 = 0;
        for seen in events {
            rounds += u32::from(seen.event.call().is_some());
            let Some(tool) = seen.event.tool() else { continue };
            let (round, batch_id, parallel, may_join) = match seen.event.report.as_deref() {
                Some(report) => match &report.detail {
                    ReportDetail::Tool { batch, parallel, .. } => (
                        report.round,
                        batch.clone(),
                        Some(parallel.unwrap_or(false)),
                        batch.is_some(),
                    ),
                    _ => (report.round, None, None, false),
                },
                None => (rounds.checked_sub(1), None, None, true),
            };
            let joins = |group: &mut ToolGroup| {
                may_join && (group.round, &group.batch_id) == (round, &batch_id)
            };
            let mut group = groups.pop_if(joins).unwrap_or_else(|| ToolGroup {
                address: self.address_of(seen),
                round,
                batch_id,
                parallel,
                call_count: 0,
                ok_count: 0,
                fail_count: 0,
                tools: Vec::new(),
            });
            group.parallel = group.parallel.max(parallel);
            group.call_count += 1;
            group.ok_count += u64::from(tool.outcome == ToolOutcome::Ok);
            group.fail_count += u64::from(tool.outcome.is_error());
            group.tools.push(tool.name.clone());
            groups.push(group);
        }
        groups
    }
}

fn tools<'s, 'a>(events: &'s [Seen<'a>]) -> impl Iterator<Item = (&'s Seen<'a>, &'a ToolCall)> {
    events.iter().filter_map(|seen| Some((seen, seen.event.tool()?)))
}

/// The agent's own category of a failure, or else whether it was a denial.
fn category(event: &Event, tool: &ToolCall) -> &'static str {
    match event.report.as_ref().map(|report| &report.detail) {
        Some(ReportDetail::Tool { category: Some(category), .. }) => category,
        _ if tool.outcome == ToolOutcome::Denied => "permission_denied",
        _ => "tool_error",
    }
}

/// The sum of the rounds' tokens, if any has some.
fn total(rounds: &[Round]) -> Option<ReportedTokens> {
    rounds.iter().filter_map(|round| round.tokens.0.usage()).reduce(add).map(ReportedTokens::from)
}

pub(super) fn add(mut sum: Usage, more: Usage) -> Usage {
    sum += more;
    sum
}
